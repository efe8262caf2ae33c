"""The stand-in for an array while a function is traced, with the interface of a NumPy array."""

import math
from collections.abc import Callable, Iterator
from types import ModuleType
from typing import Any

import numpy as np

import tensure
from tensure._contents import Contents, View, link, read_only_view
from tensure._dim import Dim
from tensure._dtypes import to_dtype
from tensure._errors import fail
from tensure._native import apply, lift
from tensure._operators import Operator, Operators, is_operand
from tensure._updates import store

_BRANCH = "use ts.cond or tnp.where, make the value a static argument, or run eagerly on a ts.Tape"
_CONVERT = (
    "index a plain array with tnp.take, make an array to assign into with tnp.zeros, "
    "and join traced values with tnp.array; to branch, use ts.cond or a ts.Tape"
)


def _in_place(name: str) -> Operator:
    def update(self: "Tracer", other: Any) -> Any:
        if not is_operand(other):
            return NotImplemented
        result = apply(name, self, other)
        return result if self._is_scalar and self._node.ndim == 0 else store(self, result)

    return update


def _method(name: str) -> Callable[..., Any]:
    """The method that is NumPy's function of the same name."""
    function = getattr(np, name)
    return lambda *args, **keywords: function(*args, **keywords)


def _is_position(item: Any) -> bool:
    if isinstance(item, Tracer):
        return item._is_scalar and item._node.ndim == 0 and item._node.kind in "iu"
    return isinstance(item, int | np.integer | Dim) and not isinstance(item, bool)


def _is_whole(item: Any) -> bool:
    return item is ... or (isinstance(item, slice) and item.start is item.stop is item.step is None)


def _keeps_rows_dense(items: tuple[Any, ...]) -> bool:
    """Whether a basic index of a dense array picks one block of its memory."""
    ranges = [item for item in items if item is not None]
    while ranges and _is_position(ranges[0]):
        del ranges[0]
    is_block = not ranges or ranges[0] is ... or ranges[0].step is None
    return is_block and all(map(_is_whole, ranges[1:]))


class Tracer(Contents, Operators):
    """An array whose type is known, and whose elements will be when the program runs."""

    __slots__ = ("__weakref__",)
    __module__ = "tensure"
    __hash__ = None  # type: ignore[assignment]

    @property
    def shape(self) -> tuple[Any, ...]:
        """Each size is an `int`, or a `Dim` if it is symbolic."""
        return self._node.shape

    @property
    def dtype(self) -> np.dtype[Any]:
        return self._node.dtype

    @property
    def _weak(self) -> bool:
        """Whether it stands for a Python number, and so takes the dtype of the arrays it meets."""
        return self._node.weak

    @property
    def ndim(self) -> int:
        return self._node.ndim

    @property
    def size(self) -> Any:
        return math.prod(self._node.shape)

    @property
    def itemsize(self) -> int:
        return self.dtype.itemsize

    @property
    def nbytes(self) -> Any:
        return self.size * self.itemsize

    @property
    def T(self) -> Any:
        return np.transpose(self)

    @property
    def mT(self) -> Any:
        return np.matrix_transpose(self)

    @property
    def real(self) -> "Tracer":
        return self

    @property
    def imag(self) -> Any:
        return np.zeros_like(self)

    @property
    def device(self) -> str:
        return "cpu"

    @property
    def at(self) -> "_At":
        """`x.at[i].set(v)` and its like give an updated copy, and leave `x` as it is."""
        return _At(self, ())

    def __repr__(self) -> str:
        return f"Tracer({self._node}{', weak' * self._weak})"

    def __len__(self) -> int:
        if self.ndim == 0:
            raise fail("INVALID_ARGUMENT", f"a {self._node} has no axis to count or iterate over")
        return int(self.shape[0])

    def __iter__(self) -> Iterator[Any]:
        return map(self._index, range(len(self)))

    def __reversed__(self) -> Iterator[Any]:
        return map(self._index, reversed(range(len(self))))

    def _index(self, key: Any) -> Any:
        items = key if isinstance(key, tuple) else (key,)
        result = apply("getitem", self, *items)
        keeps_array = result._node.ndim > 0
        for item in items:
            if item is ...:
                keeps_array = True
            elif not (item is None or isinstance(item, slice) or _is_position(item)):
                # A copy, whose axes NumPy lays out with the picked ones first.
                if len(items) > 1 and result._node.ndim > 1:
                    result._node = result._node.stored(True)
                return result
        if keeps_array:
            seen = self._read()
            view = View(self, seen, lambda base: apply("getitem", base, *items), index=items)
            link(result, view, seen.scrambled or not _keeps_rows_dense(items))
        return result

    def __setitem__(self, key: Any, value: Any) -> None:
        items = key if isinstance(key, tuple) else (key,)
        # `y[i] += v` has already updated `y`, through the view that it now assigns back.
        tie = value._link if isinstance(value, Tracer) else None
        if not (isinstance(tie, View) and tie.is_at(self, items)) or self._why_read_only():
            if all(map(_is_whole, items)):
                self._discard(value)
            self._write(apply("setitem", self, value, *items))

    __iadd__ = _in_place("add")
    __isub__ = _in_place("subtract")
    __imul__ = _in_place("multiply")
    __itruediv__ = _in_place("divide")
    __ifloordiv__ = _in_place("floor_divide")
    __imod__ = _in_place("remainder")
    __ipow__ = _in_place("power")
    __imatmul__ = _in_place("matmul")
    __iand__ = _in_place("bitwise_and")
    __ior__ = _in_place("bitwise_or")
    __ixor__ = _in_place("bitwise_xor")
    __ilshift__ = _in_place("left_shift")
    __irshift__ = _in_place("right_shift")

    def _elements(self, use: str, help: str, *, is_explicit: bool = False) -> Any:
        """The NumPy array of the elements, for Python to `use`.

        A use `is_explicit` if nobody could expect a derivative to pass through it.
        """
        lift(self)  # That it has leaked is the more useful thing to say.
        message = f"cannot {use} a traced {self._node}: it has no value while tracing"
        raise fail("NOT_SPECIALIZABLE", message, help)

    def __bool__(self) -> bool:
        return bool(self._elements("branch on", _BRANCH, is_explicit=True))

    def __index__(self) -> int:
        index: int = self._elements("count or index with", _CONVERT).__index__()
        return index

    def __int__(self) -> int:
        return int(self._elements("make an int of", _CONVERT))

    def __float__(self) -> float:
        return float(self._elements("make a float of", _CONVERT))

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        return np.asarray(self._elements("make a NumPy array of", _CONVERT), dtype)

    def __format__(self, specification: str) -> str:
        if not specification:
            return repr(self)
        help = "return it and print the result, or run eagerly on a ts.Tape"
        return format(self._elements("format", help, is_explicit=True), specification)

    def item(self, *index: int) -> Any:
        return self._elements("read", _BRANCH, is_explicit=True).item(*index)

    def tolist(self) -> Any:
        return self._elements("read", _BRANCH, is_explicit=True).tolist()

    def __array_namespace__(self, *, api_version: str | None = None) -> ModuleType:
        return tensure.numpy

    def copy(self, order: str = "C") -> Any:
        result = lift(self)
        result._is_scalar = self._is_scalar
        if order != "C":
            result._node = result._node.stored(order == "F" or self._node.scrambled)
        return result

    def __copy__(self) -> Any:
        return self.copy("K")

    def __deepcopy__(self, memo: object) -> Any:
        return self.copy("K")

    def astype(self, dtype: Any, *, copy: bool = True) -> Any:
        return tensure.numpy.astype(self, dtype, copy=copy)

    @read_only_view
    def view(self, dtype: Any = None) -> Any:
        """The same bits as another dtype of the same width."""
        return lift(self) if dtype is None else apply("bitcast", self, to_dtype(dtype))

    def reshape(self, *shape: Any, **keywords: Any) -> Any:
        return np.reshape(self, shape[0] if len(shape) == 1 else shape, **keywords)

    def transpose(self, *axes: Any) -> Any:
        return np.transpose(self, axes[0] if len(axes) == 1 else axes or None)

    def flatten(self, *args: Any, **keywords: Any) -> Any:
        return lift(np.ravel(self, *args, **keywords))

    def clip(self, min: Any = None, max: Any = None, **keywords: Any) -> Any:
        return np.clip(self, min, max, **keywords)

    def conj(self) -> Any:
        return self

    conjugate = conj

    def fill(self, value: Any) -> None:
        self[...] = value

    def sort(self, *args: Any, **keywords: Any) -> None:
        self[...] = np.sort(self, *args, **keywords)

    def __round__(self, digits: int | None = None) -> Any:
        rounded = np.round(self, digits or 0)
        return rounded.astype(np.int64) if digits is None else rounded

    all = _method("all")
    any = _method("any")
    argmax = _method("argmax")
    argmin = _method("argmin")
    argsort = _method("argsort")
    choose = _method("choose")
    cumprod = _method("cumprod")
    cumsum = _method("cumsum")
    diagonal = _method("diagonal")
    dot = _method("dot")
    max = _method("max")
    mean = _method("mean")
    min = _method("min")
    nonzero = _method("nonzero")
    prod = _method("prod")
    put = _method("put")
    ravel = _method("ravel")
    repeat = _method("repeat")
    round = _method("round")
    searchsorted = _method("searchsorted")
    squeeze = _method("squeeze")
    std = _method("std")
    sum = _method("sum")
    swapaxes = _method("swapaxes")
    take = _method("take")
    trace = _method("trace")
    var = _method("var")


def _pure_update(name: str) -> Operator:
    return lambda self, value: apply(name, self._array, value, *self._items)


class _At:
    """Places in an array. Unlike with `+=`, a place that is named twice is updated twice."""

    def __init__(self, array: Tracer, items: tuple[Any, ...]) -> None:
        self._array, self._items = array, items

    def __getitem__(self, key: Any) -> "_At":
        return _At(self._array, key if isinstance(key, tuple) else (key,))

    def get(self) -> Any:
        return apply("getitem", self._array, *self._items)

    set = _pure_update("at_set")
    add = _pure_update("at_add")
    multiply = _pure_update("at_multiply")
    max = _pure_update("at_max")
    min = _pure_update("at_min")
