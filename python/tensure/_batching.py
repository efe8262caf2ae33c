"""`vmap`: a function of one example, run on many at once."""

from typing import Any

from tensure import _native
from tensure._calls import Chosen, Function, Leaves, integers, read_only, spread, wraps
from tensure._native import flatten
from tensure._pickling import pickled_by_recipe


def _axes(prefix: Any, tree: Any, name: str) -> list[int | None]:
    return [
        None if axis is None else integers(axis, name)[0] for axis in spread(prefix, tree, name)
    ]


@pickled_by_recipe
def vmap(f: Function, in_axes: Any = 0, out_axes: Any = 0) -> Function:
    """The function that maps `f` over an axis of its arguments, and stacks the results.

    `in_axes` and `out_axes` are an axis, `None` for a value that all examples share, or a tree of
    those that matches the top of the tuple of arguments and of the result. Keyword arguments are
    mapped over their first axis.
    """
    in_axes = tuple(in_axes) if isinstance(in_axes, list) else in_axes

    @wraps(f)
    def batched(*args: Any, **keywords: Any) -> Any:
        leaves, arguments = flatten((args, keywords))
        axes = _axes(in_axes, args, "in_axes") + _axes(0, keywords, "in_axes")
        # A shared array is traced too, so that an example can index it. Anything else that is
        # shared reaches `f` as it is.
        positions = [
            position
            for position, (leaf, axis) in enumerate(zip(leaves, axes, strict=True))
            if axis is not None or (hasattr(leaf, "__dlpack__") and getattr(leaf, "ndim", 1) > 0)
        ]
        traced, structures = Chosen(leaves, positions, "in_axes"), []

        def example(tracers: Leaves) -> tuple[Leaves, list[int | None]]:
            args, keywords = arguments.unflatten(traced.replaced(read_only(tracers)))
            result = f(*args, **keywords)
            results, structure = flatten(result)
            structures.append(structure)
            return results, _axes(out_axes, result, "out_axes")

        results = _native.vmap(example, traced.values, [axes[position] for position in positions])
        return structures[0].unflatten(results)

    return batched
