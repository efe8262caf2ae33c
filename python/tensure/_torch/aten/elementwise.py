"""Arithmetic, comparisons and activations, element by element."""

from typing import Any

from tensure._torch.aten.table import Operands, cast, fixed, library, rule, rules
from tensure._torch.tensors import Dtype, is_float
from tensure._tracing import Tracer, apply

_SAME_NAME = """
    abs acos acosh asin asinh atan atan2 atanh cos cosh digamma erf erfc erfinv exp exp2 expm1 fmax
    fmin hypot log log10 log1p log2 logaddexp logaddexp2 maximum minimum reciprocal relu rsqrt
    sigmoid silu sin sinh sqrt tan tanh
"""
_RENAMED = {
    "neg": "negative",
    "lgamma": "gammaln",
    "special_ndtri": "ndtri",
    "special_log_ndtr": "log_ndtr",
    "mul.Tensor mul.Scalar": "multiply",
    "div.Tensor div.Scalar": "divide",
    "fmod.Tensor fmod.Scalar": "fmod",
    "remainder.Tensor remainder.Scalar remainder.Scalar_Tensor": "remainder",
    "pow.Tensor_Tensor pow.Tensor_Scalar pow.Scalar": "power",
    "copysign.Tensor copysign.Scalar": "copysign",
    "clamp clamp.Tensor hardtanh": "clip",
    "leaky_relu": "leaky_relu",
    "polygamma": "polygamma",
}
_BITWISE = {
    "bitwise_not": "invert",
    "bitwise_and.Tensor bitwise_and.Scalar bitwise_and.Scalar_Tensor": "bitwise_and",
    "bitwise_or.Tensor bitwise_or.Scalar bitwise_or.Scalar_Tensor": "bitwise_or",
    "bitwise_xor.Tensor bitwise_xor.Scalar bitwise_xor.Scalar_Tensor": "bitwise_xor",
    "bitwise_left_shift.Tensor bitwise_left_shift.Tensor_Scalar": "left_shift",
    "bitwise_right_shift.Tensor bitwise_right_shift.Tensor_Scalar": "right_shift",
    "__lshift__.Tensor __lshift__.Scalar": "left_shift",
    "__rshift__.Tensor __rshift__.Scalar": "right_shift",
    "gcd": "gcd",
    "lcm": "lcm",
    "nextafter": "nextafter",
}
_TESTS = "isnan isinf signbit logical_not logical_and logical_or logical_xor"
_COMPARISONS = {
    "eq": "equal",
    "ne": "not_equal",
    "lt": "less",
    "le": "less_equal",
    "gt": "greater",
    "ge": "greater_equal",
}

rules({name: library(name) for name in _SAME_NAME.split()}, Operands.WIDENED)
rules({ops: library(name) for ops, name in _RENAMED.items()}, Operands.WIDENED)
rules({ops: library(name) for ops, name in _BITWISE.items()}, Operands.PROMOTED)
rules({name: library(name) for name in _TESTS.split()} | {"frexp.Tensor": library("frexp")})
rules(
    {f"{op}.Tensor {op}.Scalar": library(name) for op, name in _COMPARISONS.items()},
    Operands.COMPARED,
)


def scaled(x: Any, factor: Any) -> Any:
    return x if not isinstance(factor, Tracer) and factor == 1 else apply("multiply", x, factor)


@rule("div.Tensor_mode div.Scalar_mode", Operands.WIDENED)
def divide(x: Any, y: Any, rounding: str | None, *, dtype: Dtype) -> Any:
    if rounding is None:
        return apply("divide", x, y)
    x, y = fixed(x), fixed(y)
    if rounding == "floor":
        return apply("floor_divide", x, y)
    return apply("trunc", cast(x / y, dtype)) if is_float(dtype) else (x - apply("fmod", x, y)) // y


@rule("sign")
def sign(x: Any, *, dtype: Dtype) -> Any:
    """Unlike NumPy's, it is 0 at NaN."""
    if is_float(dtype):
        return cast(x > 0, dtype) - cast(x < 0, dtype)
    return x if dtype.kind == "b" else apply("sign", x)


@rule("where.self")
def where(condition: Any, x: Any, y: Any, *, dtype: Dtype) -> Any:
    return apply("where", condition, cast(x, dtype), cast(y, dtype))


@rule("elu", Operands.WIDENED)
def elu(x: Any, alpha: float, scale: float, input_scale: float) -> Any:
    if input_scale == 1:
        return scaled(apply("elu", x, alpha), scale)
    return scaled(apply("where", x > 0, x, apply("expm1", x * input_scale) * alpha), scale)


rules(
    {
        "add.Tensor add.Scalar": lambda x, y, alpha: apply("add", x, scaled(y, alpha)),
        "sub.Tensor sub.Scalar": lambda x, y, alpha: apply("subtract", x, scaled(y, alpha)),
        "ldexp.Tensor": lambda x, exponent: x * apply("exp2", exponent),
        "floor": lambda x: apply("floor", fixed(x)),
        "ceil": lambda x: apply("ceil", fixed(x)),
        "trunc": lambda x: apply("trunc", fixed(x)),
        "round round.decimals": lambda x, decimals=0: apply("round", fixed(x), decimals),
        "floor_divide": lambda x, y, *, dtype: divide(x, y, "floor", dtype=dtype),
        "gelu": lambda x, approximate: apply("gelu", x, approximate == "tanh"),
    },
    Operands.WIDENED,
)
