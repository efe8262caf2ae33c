"""NumPy's ways of writing into an existing array."""

from collections.abc import Callable
from typing import Any

from tensure._contents import Contents
from tensure._errors import fail
from tensure._native import apply, describe, is_tracing

# NumPy's "same_kind" casts go only rightward.
_KINDS = "buif"


def traced(target: Any) -> Any:
    """`target`, which must be able to hold a traced value."""
    if isinstance(target, Contents):
        return target
    makers = "tnp.zeros or tnp.asarray" if is_tracing() else "tnp.zeros_like(var)"
    raise fail(
        "NOT_SPECIALIZABLE",
        f"a plain {type(target).__name__} cannot be assigned a traced value",
        f"make the array with {makers}, or write y = y + v for y += v",
    )


def store(out: Any, value: Any, where: Any = True, casting: str = "same_kind") -> Any:
    """Writes the result of an op into `out`, as `out=` and `+=` do, and gives `out`."""
    before, after = traced(out)._read(), describe(value)
    is_number = after.weak and after.kind == "i" and before.kind == "u"
    if casting != "unsafe" and not is_number and _KINDS.find(after.kind) > _KINDS.find(before.kind):
        raise fail(
            "DTYPE",
            f"cannot write a result of type {after} into {before}",
            "cast the result with astype, or bind it to a new name",
        )
    if after.ndim > before.ndim:
        message = f"a result of type {after} does not fit in {before}"
        raise fail("SHAPE_MISMATCH", message, "bind it to a new name")
    if not isinstance(value, Contents) or str(after) != str(before):
        value = apply("setitem", out, value, ...)
    out._write(value if where is True else apply("where", where, value, out))
    return out


def _copyto(dst: Any, src: Any, casting: str = "same_kind", where: Any = True) -> None:
    store(dst, src, where, casting)


def _put(a: Any, ind: Any, v: Any) -> None:
    flat, positions = apply("ravel", traced(a)), apply("ravel", ind)
    flat = apply("setitem", flat, apply("resize", v, positions.shape), positions)
    a._write(apply("reshape", flat, a.shape))


def _putmask(a: Any, mask: Any, values: Any) -> None:
    store(a, apply("resize", values, traced(a).shape), apply("reshape", mask, a.shape), "unsafe")


def _put_along_axis(arr: Any, indices: Any, values: Any, axis: int | None) -> None:
    traced(arr)._write(apply("put_along_axis", arr, indices, values, axis))


def _fill_diagonal(a: Any, val: Any) -> None:
    traced(a)._write(apply("fill_diagonal", a, val))


FUNCTIONS: dict[str, Callable[..., None]] = {
    "copyto": _copyto,
    "put": _put,
    "putmask": _putmask,
    "put_along_axis": _put_along_axis,
    "fill_diagonal": _fill_diagonal,
}
