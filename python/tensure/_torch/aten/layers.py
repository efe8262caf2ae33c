"""Softmax, normalizations and attention, in the forms that the optimizer's lifts match."""

from typing import TYPE_CHECKING, Any

import numpy as np

from tensure._torch.aten.creation import dropout
from tensure._torch.aten.layout import is_size
from tensure._torch.aten.products import linear
from tensure._torch.aten.reductions import norm
from tensure._torch.aten.table import Operands, cast, fixed, pulled_back, rule, vector
from tensure._tracing import apply

if TYPE_CHECKING:
    from tensure._torch.walk import Walk


def _shifted(x: Any, axis: int) -> tuple[Any, Any]:
    """Logits less their maximum, and the sum of their powers.

    `ts.nn.softmax` is PyTorch's `_safe_softmax`. The plain one makes NaN of a row of `-inf`.
    """
    x = vector(x)
    if not is_size(x.shape[axis], 0):
        x = x - apply("max", fixed(x), axis, True)
    return x, apply("sum", apply("exp", x), axis, True)


@rule("_softmax", Operands.WIDENED)
def softmax(x: Any, axis: int) -> Any:
    x, total = _shifted(x, axis)
    return apply("exp", x) / total


@rule("_log_softmax", Operands.WIDENED)
def log_softmax(x: Any, axis: int) -> Any:
    x, total = _shifted(x, axis)
    return x - apply("log", total)


rule("_safe_softmax", Operands.WIDENED)(lambda x, axis: apply("softmax", vector(x), axis))


def _wide(x: Any) -> Any:
    """The statistics of narrow floats are in float32, and so may their weights be."""
    return x if x is None or x.dtype.itemsize >= 4 else cast(x, np.dtype(np.float32))


@rule("native_layer_norm")
def layer_norm(x: Any, shape: list[Any], weight: Any, bias: Any, eps: float) -> tuple[Any, ...]:
    x, axes = _wide(x), list(range(-len(shape), 0))
    y = apply("layer_norm", x, shape, _wide(weight), _wide(bias), eps)
    return y, apply("mean", x, axes, True), apply("rsqrt", apply("var", x, axes, True) + eps)


@rule("_native_batch_norm_legit_no_training")
def batch_norm(
    x: Any, weight: Any, bias: Any, mean: Any, variance: Any, _: float, eps: float
) -> tuple[Any, ...]:
    def per_channel(values: Any) -> Any:
        return apply("expand_dims", _wide(values), list(range(1, x.ndim - 1)))

    gain = apply("rsqrt", _wide(variance) + eps)
    y = (_wide(x) - per_channel(mean)) * per_channel(gain if weight is None else gain * weight)
    nothing = apply("zeros", [0])
    return y if bias is None else y + per_channel(bias), nothing, nothing


@rule("_weight_norm_interface_backward")
def weight_norm_backward(grad: Any, direction: Any, length: Any, _norms: Any, axis: int) -> Any:
    others = [other for other in range(grad.ndim) if other != axis % grad.ndim]

    def weight(direction: Any, length: Any) -> Any:
        return direction * (
            length / (norm(direction, 2, others, True) if others else abs(direction))
        )

    return pulled_back(weight, grad, direction, length)


def _scores(q: Any, k: Any, mask: Any, is_causal: bool, scale: float | None) -> Any:
    scores = apply("matmul", q, _for_heads(k, q).mT)
    scores = _wide(scores) * (q.shape[-1] ** -0.5 if scale is None else scale)
    if is_causal:
        mask = apply("tri", *scores.shape[-2:], 0, np.dtype(bool))
    if mask is None:
        return scores
    return apply("where", mask, scores, -np.inf) if mask.dtype == bool else scores + mask


def _for_heads(x: Any, q: Any) -> Any:
    """Keys or values, of which a group of query heads may share one."""
    heads = [each.shape[-3] if each.ndim > 2 else 1 for each in (q, x)]
    if all(isinstance(count, int) for count in heads) and 1 < heads[1] < heads[0]:
        return apply("repeat", x, heads[0] // heads[1], -3)
    return x


@rule("scaled_dot_product_attention")
def attention(
    q: Any, k: Any, v: Any, mask: Any, p: float, is_causal: bool, scale: Any, *, walk: "Walk"
) -> Any:
    q, k, v = map(_wide, (q, k, v))
    weights = apply("softmax", _scores(q, k, mask, is_causal, scale), -1)
    return apply("matmul", dropout(weights, p, True, walk=walk)[0], _for_heads(v, q))


@rule("_scaled_dot_product_flash_attention_for_cpu")
def flash_attention(
    q: Any, k: Any, v: Any, p: float, is_causal: bool, mask: Any, scale: Any, *, walk: "Walk"
) -> tuple[Any, Any]:
    result = attention(q, k, v, mask, p, is_causal, scale, walk=walk)
    return result, apply("logsumexp", _scores(_wide(q), _wide(k), mask, is_causal, scale), -1)


@rule("_scaled_dot_product_flash_attention_for_cpu_backward")
def flash_attention_backward(grad: Any, q: Any, k: Any, v: Any, *rest: Any, walk: "Walk") -> Any:
    _result, _logsumexp, *settings = rest
    return pulled_back(lambda *qkv: flash_attention(*qkv, *settings, walk=walk)[0], grad, q, k, v)


_KEY_PADDING = 1


@rule("_native_multi_head_attention")
def multi_head_attention(
    query: Any, key: Any, value: Any, width: int, heads: int, *rest: Any
) -> tuple[Any, Any]:
    """What `nn.MultiheadAttention` runs without gradients. Its mask is true at hidden keys."""
    in_weight, in_bias, out_weight, out_bias, mask, needs_weights, averages, mask_kind = rest
    parts = zip(
        (query, key, value), *(apply("split", x, 3, 0) for x in (in_weight, in_bias)), strict=True
    )
    q, k, v = (
        apply("swapaxes", apply("reshape", y, [*y.shape[:2], heads, width // heads]), 1, 2)
        for y in (linear(*part) for part in parts)
    )
    if mask is not None:
        mask = apply("expand_dims", mask, [1, 2] if mask_kind == _KEY_PADDING else []) == 0
    weights = softmax(_scores(q, k, mask, False, None), -1)
    mixed = apply("swapaxes", apply("matmul", cast(weights, v.dtype), v), 1, 2)
    result = linear(apply("reshape", mixed, query.shape), out_weight, out_bias)
    if not needs_weights:
        return result, None
    return result, apply("mean", weights, 1) if averages else weights


@rule("_transformer_encoder_layer_fwd")
def encoder_layer(x: Any, width: int, heads: int, *rest: Any) -> Any:
    """What `nn.TransformerEncoderLayer` runs without gradients."""
    projections, (uses_gelu, norms_first, eps), (mask, mask_kind) = rest[:4], rest[4:7], rest[15:]
    first_norm, second_norm, up, down = (rest[at : at + 2] for at in range(7, 15, 2))

    def attend(x: Any) -> Any:
        settings = mask, False, False, mask_kind
        return multi_head_attention(x, x, x, width, heads, *projections, *settings)[0]

    def feed(x: Any) -> Any:
        hidden = linear(x, *up)
        return linear(apply("gelu", hidden, False) if uses_gelu else apply("relu", hidden), *down)

    for block, (gain, bias) in (attend, first_norm), (feed, second_norm):
        if norms_first:
            x = x + block(apply("layer_norm", x, [width], gain, bias, eps))
        else:
            x = apply("layer_norm", x + block(x), [width], gain, bias, eps)
    return x
