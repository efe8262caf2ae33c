"""Each op means what it means in PyTorch, and so does its gradient.

The expressions of a family are traced as one graph, since PyTorch's tracing is most of the time.
"""

import re
from pathlib import Path

import pytest

import tensure as ts
from torch_checks import matches, torch

NAMES = {"torch": torch, "F": torch.nn.functional, "aten": torch.ops.aten, "inf": torch.inf}


def operands():
    normal = torch.randn
    return {
        "x": normal(3, 4),
        "y": normal(3, 4),
        "p": torch.rand(3, 4) * 0.8 + 0.1,
        "v": normal(4),
        "s": normal((), dtype=torch.float64),
        "m": normal(4, 4),
        "image": normal(2, 4, 5, 7),
        "volume": normal(1, 2, 4, 5, 3),
        "w": normal(4, 2, 3, 2),
        "h": normal(3, 4).bfloat16(),
        "odd": torch.tensor([torch.nan, -torch.inf, -0.0, 2.5]),
        "i": torch.tensor([[3, -7, 0, 5], [-2, 9, 4, -1], [6, 1, -8, 2]]),
        "j": torch.tensor([2, -3, 4, 5], dtype=torch.int32),
        "u": torch.tensor([0, 200, 255, 7], dtype=torch.uint8),
        "b": torch.tensor([[True, False, True, True], [False] * 4, [True] * 4]),
        "k": torch.tensor([[2, 0, 2], [1, 1, 0]]),
    }


# Expressions are separated by semicolons.
VALUES = {
    "promotion": """
        i + 0.5; j + i; j * s; x * s; h + s; h * 0.1; h + x; u + 300; u - 1; j + u; b + b; b * 3
        i / j; b / b; j ** 2; 2 ** j.abs(); j ** 0.5; j.sin(); b.sum(); j.sum(); u.cumsum(0)
        j.prod(); i == 0.0; u < 7.5; h == 0.1; j > s; torch.where(b, j, x); torch.cat([i, x])
        torch.clamp(j, -1.5, 4); torch.maximum(j, v); (x * 9).to(torch.int8); x.sum(dtype=s.dtype)
        (-p * 9).to(torch.uint8); torch.add(i, j, alpha=2); x.half() * j; h.softmax(1); h.mean(0)
    """,
    "arithmetic": """
        i // j; i % j; i.fmod(j); torch.div(i, j, rounding_mode="trunc"); x // y; x % -0.7
        torch.div(x, y, rounding_mode="trunc"); odd.sign(); i.sign(); odd.round(); odd.isnan()
        odd.isinf(); odd.relu(); odd.clamp(0, 1); odd.max(); odd.argmin(); odd.sort(descending=True)
        ~i; ~b; i & 6; i | j; i ^ j; j << 2; b & ~b; torch.logical_xor(x, i); x.floor(); x.ceil()
        x.trunc(); x.view(torch.int32); (odd - inf).nan_to_num(-inf, 0, -inf).softmax(0)
        torch.full((2, 3), -inf).log_softmax(1); torch.addmm(odd, x, m, beta=0); i @ i.T
        F.conv_transpose1d(i, i[:, None], stride=2)
    """,
    "creation and layout": """
        torch.arange(5); torch.arange(1, 2, 0.25); torch.arange(7, -3, -3, dtype=torch.int32)
        torch.full((2,), 3); torch.zeros_like(b); torch.eye(3); torch.linspace(0, 1, 4); x.tril(1)
        x[1:, ::2].as_strided((2, 2), (1, 4)); x.T.clone().as_strided((3,), (2,), 1); x[:0].sum(0)
        torch.cat([torch.zeros(0), x]); s.sum(0); s.max(0); s.squeeze(0); aten.resize(x, [2, 3])
        b.any(1); b.all(); u.any(); i.argmax(0, keepdim=True); i.cummax(1); x.median(1)
        torch.searchsorted(m.sort()[0], m); k[0].repeat_interleave(k[0], output_size=4)
        torch.as_strided_scatter(x, v[:2], (2,), (5,), 1); torch.linalg.solve(m, x.T); m.det()
    """,
}
GRADIENTS = {
    "elementwise": """
        x.abs(); p.acos(); (p + 1).acosh(); p.asin(); x.asinh(); x.atan(); x.atan2(y); p.atanh()
        x.cos(); x.cosh(); x.erf(); x.exp(); x.expm1(); p.log(); p.log10(); p.log1p(); p.log2(); -x
        p.reciprocal(); p.rsqrt(); x.sigmoid(); x.sin(); x.sinh(); p.sqrt(); p.tan(); x.tanh()
        p ** x; x ** 3; x.minimum(y); x.clamp(v, None); F.gelu(x); F.gelu(x, approximate="tanh")
        F.elu(x, 0.5); F.celu(x, 2); F.selu(x); F.hardtanh(x); F.leaky_relu(x, 0.2); F.silu(x)
        F.softplus(x); x.detach() * x; x.round() + x; torch.sub(x, y, alpha=3); p.lgamma()
    """,
    "reductions and products": """
        x.amax(1); x.amin(); x.max(0)[0]; x.mean(); x.prod(1); x.var(1); x.std(correction=0)
        x.cumsum(1); x.sort(0)[0]; x.topk(2, largest=False)[0]; x.logsumexp(0); (x * b).norm(dim=1)
        x.softmax(0); x.log_softmax(1); F.linear(image[..., :4], m, v); image @ image.mT
        torch.addmm(v, x, m, beta=2, alpha=3); torch.cdist(x, m, 3); F.pdist(m); m.inverse()
        torch.linalg.cholesky(m @ m.T + torch.eye(4)); F.cross_entropy(x, k[0], ignore_index=0)
    """,
    "indexing": """
        x[-1]; x[:, 1::2]; x.flip(0, 1); x.expand(2, 3, -1); x.repeat(2, 1, 2); x.split([1, 3], 1)
        image.diagonal(1, 1, 3); x.unfold(1, 2, 2); x[k - 3]; image[:, k, :, k[0]]; x.gather(1, k)
        x.index_select(1, k[0]); x.scatter(1, k[:, 1:], y[:2, :2]); x.scatter(0, k, 2.0)
        x.scatter_add(1, k, y[:2, :3]); x.scatter_reduce(1, k, y[:2, :3], "amax")
        x.scatter_reduce(1, k, y[:2, :3], "mean", include_self=False); x.select_scatter(v, 0, 1)
        x.index_put((k[0],), y, accumulate=True); x.masked_scatter(b, m); x.masked_fill(b, 2)
        x.slice_scatter(y[:, :2], 1, 0, 4, 2); m.diagonal_scatter(v[1:], -1)
        F.embedding(k, x, padding_idx=1); F.embedding(k, x, scale_grad_by_freq=True)
        F.embedding_bag(k.ravel(), x, torch.tensor([0, 2, 2]), mode="mean", padding_idx=1)
        F.embedding_bag(k, x, mode="max"); F.pad(x, (2, -1, 0, 1), value=3)
        F.pad(image, (2, 1, 3, -1), "reflect"); F.pad(volume, (1, 2, 0, 1, 2, 0), "replicate")
    """,
    "windows": """
        F.conv2d(image, w, v, (2, 1), 1, (1, 2), 2); F.conv1d(image[0, :2, :2], w[..., 0])
        F.conv_transpose2d(image, w, v, 2, 1, (1, 0), 2); F.conv3d(volume, w[..., None], padding=1)
        F.conv_transpose2d(image, w, None, 1, 0, 1, 1, 2); F.max_pool2d(image, 3, 2, 1, 1, True)
        F.max_pool2d(image[0], 2, 1, 0, 2); F.max_pool3d(volume, 2); F.avg_pool1d(x, 2)
        F.avg_pool2d(image, 3, 2, 1, True, False); F.avg_pool3d(volume, 2, divisor_override=3)
        F.adaptive_avg_pool2d(image, (3, 9)); F.adaptive_avg_pool3d(volume, (2, 2, 1))
        F.adaptive_max_pool2d(image, (2, 3)); F.interpolate(image, scale_factor=1.5)
        F.interpolate(image, (4, 9), mode="bilinear"); F.fold(m, (3, 3), 2); F.unfold(image, 2)
    """,
    "layers": """
        F.layer_norm(x, (4,), v, m[0]); F.layer_norm(image, (5, 7)); F.group_norm(image, 2, v, m[0])
        F.batch_norm(image, x[0].detach(), x[1].detach() ** 2, v, m[0]); F.instance_norm(image)
        F.batch_norm(image, None, None, v, m[0], True); F.rms_norm(x, (4,), v)
        torch._weight_norm(m, v[:, None], 0)
        F.scaled_dot_product_attention(image, image[:, :2] * 2, image[:, 2:], enable_gqa=True)
        F.scaled_dot_product_attention(image, image, image, is_causal=True, scale=0.3)
        F.scaled_dot_product_attention(x[None], m[None], m[None], b)
    """,
}
VALUES["sampling"] = "F.grid_sample(image, volume[0, ..., :2], align_corners=False)"


def family(text):
    expressions = [each.strip() for each in re.split(r"[;\n]", text) if each.strip()]
    given = {name: x for name, x in operands().items() if re.search(rf"\b{name}\b", text)}
    source = f"lambda {', '.join(given)}: [{', '.join(expressions)}]"
    return expressions, eval(source, NAMES), tuple(given.values())


@pytest.mark.parametrize("name", VALUES)
def test_values_are_pytorchs(name):
    expressions, f, args = family(VALUES[name])
    got = ts.from_torch(f, args).to_torch()(*args)
    for expression, ours, theirs in zip(expressions, got, f(*args), strict=True):
        theirs = tuple(theirs) if isinstance(theirs, tuple) else theirs
        is_narrow = getattr(theirs, "itemsize", 4) == 2
        matches(ours, theirs, 1e-2 if is_narrow else 1e-5, expression)


@pytest.mark.parametrize("door", ["from_torch", "torch.compile"])
@pytest.mark.parametrize("name", GRADIENTS)
def test_values_and_gradients_are_pytorchs(name, door):
    """One door differentiates with Tensure's rules, and the other runs PyTorch's backward ops."""
    expressions, f, args = family(GRADIENTS[name])
    if door == "from_torch":
        compiled = ts.from_torch(f, args).to_torch()
    else:
        compiled = torch.compile(f, backend="tensure", fullgraph=True)
    inputs = [x.requires_grad_() for x in args if x.is_floating_point()]
    got, want = compiled(*args), f(*args)
    for expression, ours, theirs in zip(expressions, got, want, strict=True):
        matches(ours, theirs, 2e-5, expression)
    cotangents = [torch.randn_like(x) for x in ts.tree.leaves(want)]
    grads = [torch.autograd.grad(ts.tree.leaves(ys), inputs, cotangents) for ys in (got, want)]
    matches(*grads, 2e-4)


def test_the_manual_lists_the_core_ops_that_are_refused():
    from tensure._torch.aten import RULES
    from tensure._torch.walk import decompositions, name_of

    schemas = torch._C._dispatch_get_all_op_names()
    names = [
        name.removeprefix("aten::").split(".") for name in schemas if name.startswith("aten::")
    ]
    ops = [getattr(getattr(torch.ops.aten, name), (*rest, "default")[0]) for name, *rest in names]
    table = decompositions(torch.export.default_decompositions().materialize())
    lacking = {name_of(op) for op in ops if torch.Tag.core in op.tags and op not in table}
    # Updates in place never reach a rule, since PyTorch first makes them pure.
    lacking -= {*RULES, "resize_", "atan2.out"}
    page = (Path(__file__).parents[2] / "docs" / "pytorch.md").read_text()
    assert lacking == set(re.findall(r"`(\w+)`", re.search(r"Of Core ATen, .*?\.", page, re.S)[0]))
