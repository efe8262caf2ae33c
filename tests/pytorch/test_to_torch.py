"""`Program.to_torch`: a program as a module under autograd."""

import copy
import pickle

import numpy as np

import tensure as ts
from checks import fails
from torch_checks import matches, torch


def test_derivatives_of_the_first_and_second_order_flow_through():
    def f(x, parts, scale):
        return {"y": np.tanh(x @ parts["w"]) * scale, "best": x.argmax(), "step": np.floor(x)}

    program = ts.trace(f, ts.spec("f64[n, 3]"), {"w": ts.spec("f64[3]")}, 1.0)
    module = program.to_torch()
    x, w = (torch.randn(*shape, dtype=torch.float64, requires_grad=True) for shape in [(2, 3), [3]])
    assert isinstance(module, torch.nn.Module) and not list(module.parameters())
    results = module(x, scale=2.0, parts={"w": w})
    matches(results, {"y": (x @ w).tanh() * 2, "best": x.argmax(), "step": x.floor()})
    assert not results["best"].requires_grad
    assert torch.autograd.gradcheck(lambda x, w: module(x, {"w": w}, 2.0)["y"], (x, w))
    assert torch.autograd.gradgradcheck(lambda x, w: module(x, {"w": w}, 2.0)["y"], (x, w))
    with fails("NOT_DIFFERENTIABLE"):
        results["step"].sum().backward()


def test_a_trainable_module_has_the_state_of_the_one_that_it_came_from():
    nn, x = torch.nn, torch.randn(5, 3)
    original = nn.Sequential(nn.Linear(3, 4), nn.Tanh(), nn.Sequential(nn.Linear(4, 1)))
    module = ts.from_torch(original, (x,)).to_torch(trainable=True)
    for each in original, module:
        optimizer = torch.optim.SGD(each.parameters(), 0.1)
        for _ in range(3):
            optimizer.zero_grad()
            each(x).square().mean().backward()
            optimizer.step()
    matches(dict(module.state_dict()), dict(original.state_dict()))
    twins = copy.deepcopy(module), pickle.loads(pickle.dumps(module))
    module.load_state_dict({name: w * 0 for name, w in original.state_dict().items()})
    matches(module(x), torch.zeros(5, 1))
    for twin in twins:
        matches(twin(x), original(x))


def test_strided_and_narrow_tensors_go_in_and_wrong_ones_are_refused():
    module = ts.trace(lambda x: x + x, ts.spec("bf16[m, n]")).to_torch(math="exact")
    x = torch.randn(4, 6).bfloat16().T[::2]
    matches(module(x), x + x, 0)
    with fails("DTYPE") as caught:
        module(x.float())
    assert caught.value.file == __file__
    with fails("UNSUPPORTED", "device meta"):
        module(x.to("meta"))
