"""NumPy's own ufuncs and functions on traced values: each goes to its namesake in this package."""

import functools
import inspect
from collections.abc import Callable
from typing import Any

import numpy as np

import tensure
from tensure import _updates
from tensure._dtypes import to_dtype
from tensure._errors import Error, fail
from tensure._native import apply, describe

_DATA_DEPENDENT = {"intersect1d", "place", "setdiff1d", "setxor1d", "trim_zeros", "union1d"}
_REDUCTIONS = {
    "add": "sum",
    "multiply": "prod",
    "maximum": "max",
    "minimum": "min",
    "logical_and": "all",
    "logical_or": "any",
}
_ACCUMULATIONS = {"add": "cumsum", "multiply": "cumprod"}
_SCATTERS = {"add": "at_add", "multiply": "at_multiply", "maximum": "at_max", "minimum": "at_min"}


def _unsupported(what: str) -> Error:
    message = f"{what} is not supported on traced values"
    return fail("UNSUPPORTED", message, "write it with the functions of tensure.numpy")


def _call(function: Callable[..., Any], name: str, args: Any, keywords: dict[str, Any]) -> Any:
    try:
        return function(*args, **keywords)
    except TypeError as error:
        # NumPy has accepted these arguments, so the namesake lacks one of them.
        if isinstance(error, Error) or "argument" not in str(error):
            raise
        raise _unsupported(f"this call of {name} ({error})") from None


@functools.cache
def _parameters(function: Callable[..., Any]) -> tuple[str, ...]:
    try:
        return tuple(inspect.signature(function).parameters)
    except ValueError:
        return ()


def call_function(function: Any, args: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
    name, module = function.__name__, function.__module__
    if name in _updates.FUNCTIONS:
        return _call(_updates.FUNCTIONS[name], name, args, keywords)
    namespace = tensure.numpy.linalg if module == "numpy.linalg" else tensure.numpy
    is_ours = module in ("numpy", "numpy.linalg", "numpy.lib.stride_tricks")
    namesake = getattr(namespace, name, None) if is_ours else None
    if namesake is None and name in _DATA_DEPENDENT:
        raise fail(
            "NOT_SPECIALIZABLE",
            f"the shape of the result of {name} depends on traced values",
            "keep the shape and mask with tnp.where, or pick a fixed number with tnp.take",
        )
    if namesake is None:
        raise _unsupported(f"{module}.{name}")
    if len(args) > 2 and "out" in (names := _parameters(function)) and name != "einsum":
        position = names.index("out")
        keywords = keywords | dict(zip(names[position:], args[position:], strict=False))
        args = args[:position]
    if "out" not in keywords:
        return _call(namesake, name, args, keywords)
    keywords = dict(keywords)
    out = keywords.pop("out")
    result = _call(namesake, name, args, keywords)
    if out is not None and describe(result).shape != _updates.traced(out).shape:
        raise fail("SHAPE_MISMATCH", f"{name} gives {describe(result)}, but out is {out._node}")
    return result if out is None else _updates.store(out, result)


def call_ufunc(
    ufunc: np.ufunc, method: str, inputs: tuple[Any, ...], keywords: dict[str, Any]
) -> Any:
    name = ufunc.__name__
    # SciPy's special functions are ufuncs too.
    namespace = tensure.numpy if getattr(np, name, None) is ufunc else tensure.special
    function = getattr(namespace, name, None)
    if function is None:
        raise _unsupported(f"the ufunc {name}")
    if method == "__call__" and not keywords:
        return function(*inputs)
    outs, casting = keywords.pop("out", ()), keywords.pop("casting", "same_kind")
    where = True if method == "reduce" else keywords.pop("where", True)
    if method == "__call__":
        result = _elementwise(function, name, inputs, keywords)
    elif method == "outer":
        a, b = (tensure.numpy.asarray(x) for x in inputs)
        result = _elementwise(function, name, (a[(...,) + (None,) * b.ndim], b), keywords)
    elif method == "reduce":
        result = _call(_reduce, name, (function, name, *inputs), keywords)
    elif method == "accumulate":
        result = _call(_accumulate, name, (function, name, *inputs), keywords)
    elif method == "at" and name in (*_SCATTERS, "subtract"):
        return _scatter(name, *inputs)
    else:
        raise _unsupported(f"{name}.{method}")
    if not outs:
        return result
    parts = zip(outs, result if ufunc.nout > 1 else (result,), strict=True)
    stored = [x if out is None else _updates.store(out, x, where, casting) for out, x in parts]
    return tuple(stored) if ufunc.nout > 1 else stored[0]


def _elementwise(
    function: Callable[..., Any], name: str, inputs: Any, keywords: dict[str, Any]
) -> Any:
    dtype = keywords.pop("dtype", None)
    if name == "vecdot":
        function = functools.partial(function, axis=keywords.pop("axis", -1))
    if keywords:
        raise _unsupported(f"{name} with {min(keywords)}=")
    if dtype is None:
        return function(*inputs)
    dtype = to_dtype(dtype)
    # A comparison gives bool, but does not compute in it.
    if dtype != np.bool_:
        inputs = [apply("astype", x, dtype) for x in inputs]
    return apply("astype", function(*inputs), dtype)


def _reduce(function: Callable[..., Any], name: str, x: Any, axis: Any = 0, **keywords: Any) -> Any:
    if keywords.get("dtype", 0) is None:
        del keywords["dtype"]
    if name in _REDUCTIONS:
        return getattr(tensure.numpy, _REDUCTIONS[name])(x, axis=axis, **keywords)
    keepdims, x = keywords.pop("keepdims", False), tensure.numpy.asarray(x)
    axes = range(x.ndim) if axis is None else axis if isinstance(axis, tuple) else (axis,)
    for each in axes:
        running = _accumulate(function, name, x, each, **keywords)
        x = tensure.numpy.take(running, [-1], axis=each)
    return x if keepdims else apply("squeeze", x, tuple(axes))


def _accumulate(
    function: Callable[..., Any], name: str, x: Any, axis: int = 0, dtype: Any = None
) -> Any:
    if name in _ACCUMULATIONS:
        return getattr(tensure.numpy, _ACCUMULATIONS[name])(x, axis=axis, dtype=dtype)
    if name in ("maximum", "minimum") and dtype is None:
        return apply("cum" + name[:3], x, axis)
    rows = apply("moveaxis", x, axis, 0)
    rows = apply("astype", rows, to_dtype(dtype or describe(function(rows[0], rows[0])).dtype))
    rest = tensure.scan(lambda total, row: (function(total, row),) * 2, rows[0], rows[1:])[1]
    return apply("moveaxis", apply("concatenate", [rows[:1], rest], 0), 0, axis)


def _scatter(name: str, target: Any, key: Any, values: Any) -> None:
    if name == "subtract":
        name, values = "add", apply("negative", values)
    items = key if isinstance(key, tuple) else (key,)
    _updates.traced(target)._write(apply(_SCATTERS[name], target, values, *items))
