"""`torch.compile(model, backend="tensure")`."""

import copy
import functools

import pytest

from checks import fails
from torch_checks import matches, torch

nn = torch.nn
compiled = functools.partial(torch.compile, backend="tensure", fullgraph=True)


def test_training_follows_eager_mode_through_changes_of_batch_size():
    layers = nn.Conv2d(2, 4, 3), nn.BatchNorm2d(4), nn.ReLU(True), nn.MaxPool2d(2), nn.Flatten()
    eager = nn.Sequential(*layers, nn.Linear(16, 3))
    ours = copy.deepcopy(eager)
    batches = [(torch.randn(n, 2, 6, 6), torch.randint(3, (n,))) for n in (4, 6, 3, 6)]
    for model in eager, compiled(ours):
        optimizer = torch.optim.SGD(model.parameters(), 0.1)
        for x, labels in batches:
            optimizer.zero_grad()
            nn.functional.cross_entropy(model(x), labels).backward()
            optimizer.step()
    matches(dict(ours.state_dict()), dict(eager.state_dict()), 1e-4)


def test_weights_are_read_in_place_forward_and_backward(monkeypatch):
    from tensure._torch import backend

    calls, jitted = [], backend.Jitted

    def spied(*args, **keywords):
        function = jitted(*args, **keywords)
        return lambda *arrays: calls.append(arrays[2:]) or function(*arrays)

    monkeypatch.setattr(backend, "Jitted", spied)
    layer, x = nn.Linear(5, 3), torch.randn(2, 5, requires_grad=True)
    model = compiled(layer)
    model(x).sum().backward()
    assert len(calls) == 2
    for arrays in calls:
        (weight,) = [each for each in arrays if each.ctypes.data == layer.weight.data_ptr()]
        assert weight.flags.c_contiguous
    layer.weight.data.mul_(3)
    layer.bias.data = torch.randn(3)
    matches(model(x), layer(x))


def test_the_fused_layers_of_inference_run():
    first = nn.TransformerEncoderLayer(8, 2, 16, batch_first=True).eval()
    second = nn.TransformerEncoderLayer(8, 2, 16, 0, "gelu", batch_first=True, norm_first=True)
    attention, x = first.self_attn, torch.randn(2, 3, 8)
    padding, causal = torch.tensor([[0, 0, 1], [0, 0, 0]]) > 0, torch.ones(3, 3).triu(1) > 0
    projections = attention.in_proj_weight, attention.in_proj_bias, *attention.out_proj.parameters()

    def f(x):
        y = second(first(x, src_key_padding_mask=padding), src_mask=causal)
        return y, torch._native_multi_head_attention(y, y, y, 8, 2, *projections)

    second.eval()
    with torch.no_grad():
        matches(compiled(f)(x), f(x))


def test_results_have_the_strides_and_the_aliases_of_eager_mode():
    def f(x, image):
        x.add_(1)
        y = x.exp()
        return y, y[1:].T, x[:, 1], image.relu(), x.shape[0] * 2

    image = torch.randn(2, 3, 4, 5).to(memory_format=torch.channels_last)
    model = compiled(f)
    for rows in 3, 5, 6:
        x = torch.randn(4, rows).T
        mine = x.clone()
        (*got, size), (*want, _) = model(mine, image), f(x, image)
        matches((got, mine), (want, x))
        assert size == rows * 2 and [y.stride() for y in got] == [y.stride() for y in want]
        got[0].zero_(), mine.zero_()
        assert not got[1].any() and not got[2].any()
    gaps = torch.randn(6, 8)[1::2, ::2]
    matches(compiled(torch.exp)(gaps), gaps.exp())


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16, "autocast"])
def test_narrow_floats_train(dtype):
    model, x = nn.Sequential(nn.Linear(8, 8), nn.LayerNorm(8), nn.GELU()), torch.randn(4, 8)
    if dtype != "autocast":
        model, x = model.to(dtype), x.to(dtype)
    with torch.autocast("cpu", enabled=dtype == "autocast"):
        results = compiled(model)(x), model(x)
    matches(*results, 3e-2)
    matches(*(torch.autograd.grad(y.sum(), list(model.parameters())) for y in results), 6e-2)


@pytest.mark.parametrize("checkpointed", [False, True])
def test_dropout_is_fresh_seeded_and_the_same_backward(checkpointed):
    def twice(x):
        return nn.functional.dropout(nn.functional.dropout(x, 0.5), 0.5)

    again = functools.partial(torch.utils.checkpoint.checkpoint, twice, use_reentrant=False)
    model, x = compiled(again if checkpointed else twice), torch.ones(4000, requires_grad=True)
    torch.manual_seed(1)
    first, second = model(x), model(x)
    assert set(first.tolist()) == {0, 4} and abs(first.mean() - 1) < 0.1
    assert not first.equal(second)
    first.sum().backward()
    matches(x.grad, first, 0)
    torch.manual_seed(1)
    matches(model(x), first, 0)


def test_random_tensors_have_their_distributions():
    def f():
        n = (4000,)
        return torch.rand(n), torch.randn(n), torch.randint(2, 5, n), torch.randperm(50)

    uniform, normal, whole, order = compiled(f)()
    moments = [uniform.mean(), uniform.max(), normal.mean(), normal.std()]
    matches(torch.stack(moments), torch.tensor([0.5, 1, 0, 1]), 0.05)
    assert set(whole.tolist()) == {2, 3, 4}
    assert sorted(order.tolist()) == list(range(50)) != order.tolist()


def test_changing_numbers_and_branches_are_followed():
    def f(x, rate, count):
        return torch.cond(x.sum() > 0, torch.sin, torch.cos, (x[:count] * rate,))

    model = compiled(f)
    for rate, count in (0.5, 2), (0.25, 3), (2.0, 4):
        x = torch.randn(5)
        matches(model(x, rate, count), (torch.sin if x.sum() > 0 else torch.cos)(x[:count] * rate))


def test_failures_are_named_and_located():
    def f(x, index):
        return x[index]

    with fails("INDEX_OUT_OF_RANGE") as caught:
        compiled(f, options={"math": "exact"})(torch.ones(3), torch.tensor([3]))
    assert (caught.value.file, caught.value.line) == (__file__, f.__code__.co_firstlineno + 1)
    with fails("REQUIRES_VIOLATED", "cannot be factored"):
        compiled(lambda a: torch.linalg.cholesky(a))(-torch.eye(2))
    failed = torch._dynamo.exc.BackendCompilerFailed
    with pytest.raises(failed, match=r"UNSUPPORTED.*i0.*igamma"):
        compiled(lambda x: torch.igamma(x.i0(), x))(torch.ones(3))
    with pytest.raises(failed, match="there is no option speed"):
        compiled(lambda x: -x, options={"speed": 11})(torch.ones(3))
