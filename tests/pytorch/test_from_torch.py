"""`from_torch`: a module as an ordinary program."""

import collections
import dataclasses
import inspect
import pickle
import subprocess
import sys

import numpy as np
import pytest

import tensure as ts
from checks import fails, same
from torch_checks import matches, torch

nn, Dim = torch.nn, torch.export.Dim
ONES = torch.ones(2)


def test_importing_tensure_does_not_import_torch():
    code = "import sys, tensure; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_a_transformer_layer_serves_any_size_and_is_certified_differentiated_and_batched():
    layer = nn.TransformerEncoderLayer(8, 2, 16, batch_first=True).eval()
    axes = {0: Dim("batch"), 1: Dim("length", max=40)}
    program = ts.from_torch(layer, (torch.randn(2, 5, 8),), (axes,))
    assert program.result_types == ["f32[batch, length, 8]"]
    result = program.optimize({"batch": 4, "length": 16})
    ts.verify(result.certificate, program, result.program)
    for x in torch.randn(1, 1, 8), torch.randn(3, 7, 8):
        matches(result.program(x), layer(x))
    matches(ts.vmap(program)(x[:, None].numpy())[:, 0], layer(x))
    with fails("REQUIRES_VIOLATED", "length <= 40"):
        program(torch.zeros(1, 41, 8))

    model, weights = program.open_weights()
    (layer(x) ** 3).sum().backward()
    grads = ts.grad(lambda weights: (model(weights, x.numpy()) ** 3).sum())(weights)
    assert set(grads) == set(dict(layer.named_parameters()))
    matches(grads, {name: weight.grad for name, weight in layer.named_parameters()}, 1e-4)


def test_derived_and_automatic_sizes_become_symbols():
    n = Dim("n")
    args = torch.ones(6), torch.ones(3, 4)
    shapes = {0: 2 * n}, {0: n, 1: Dim.AUTO}
    program = ts.from_torch(lambda x, y: x.view(-1, 2).T @ y / x.shape[0], args, shapes)
    assert program.result_types == ["f32[2, y_1]"]
    same(program(torch.ones(10), torch.ones(5, 3)), np.full((2, 3), 0.5))
    with fails("SHAPE_MISMATCH"):
        program(torch.ones(10), torch.ones(4, 3))


def test_what_the_export_assumed_is_required():
    def f(x):
        return x.view(-1, 4).sum(1) if x.shape[0] % 4 == 0 else -x

    program = ts.from_torch(f, (torch.ones(12),), ({0: Dim.AUTO},))
    same(program(torch.ones(8)), [4, 4])
    with fails("REQUIRES_VIOLATED"):
        program(torch.ones(9))
    second = ts.from_torch(lambda x: x[1], (torch.ones(3),), ({0: Dim("n")},))
    with fails("REQUIRES_VIOLATED"):
        second(torch.ones(1))


def test_images_may_have_any_size():
    net = nn.Sequential(nn.Conv2d(1, 2, 3, 2), nn.MaxPool2d(2), nn.ConvTranspose2d(2, 1, 3, 2))
    program = ts.from_torch(net, torch.randn(1, 1, 20, 24), ({2: Dim.AUTO, 3: Dim.AUTO},))
    x = torch.randn(1, 1, 17, 30)
    matches(program(x), net(x))


Pair = collections.namedtuple("Pair", "low high")


class Nested(nn.Module):
    def forward(self, parts, power, bias=None, *, scale):
        total = (parts["z"] - parts["a"][0]) ** power * scale
        return {"total": total, "ends": Pair(total.min(), total.max()), "nothing": bias}


def test_arguments_and_results_keep_their_trees_and_keywords():
    parts, scale = {"z": torch.randn(3), "a": [torch.randn(3)]}, torch.randn(3)
    program = ts.from_torch(Nested(), (parts, 2, None), kwargs={"scale": scale})
    got = program(parts, 2, scale=scale, bias=None)
    assert isinstance(got["ends"], Pair) and got["nothing"] is None
    matches(got, Nested()(parts, 2, scale=scale))
    with fails("REQUIRES_VIOLATED", "power must be 2"):
        program(parts, 3, None, scale)


@dataclasses.dataclass
class Output(collections.OrderedDict):
    """As the outputs of `transformers` are."""

    logits: object = None


torch.utils._pytree.register_pytree_node(
    Output, lambda output: ([output.logits], ["logits"]), lambda values, _: Output(*values)
)


def test_a_model_output_is_read_by_attribute_key_or_position():
    program = ts.from_torch(lambda x: Output(x + 1), (np.ones(2),))
    output = pickle.loads(pickle.dumps(program))(np.ones(2))
    assert output.logits is output["logits"] is output[0]
    same(output.logits, [2, 2])


class Tied(nn.Module):
    def __init__(self):
        super().__init__()
        self.table, self.head = nn.Embedding(5, 3), nn.Linear(3, 5, bias=False)
        self.head.weight = self.table.weight
        self.first, self.second = nn.Parameter(torch.zeros(5)), nn.Parameter(torch.zeros(5))
        self.heat = nn.Parameter(torch.tensor(1.0))
        self.register_buffer("offset", torch.randn(5), persistent=False)

    def forward(self, ids):
        return (self.head(self.table(ids)) + self.first - self.second + self.offset) * self.heat


def test_parameters_are_copied_as_weights_and_buffers_are_not_weights():
    module, ids = Tied(), torch.tensor([4, 0])
    program, before = ts.from_torch(torch.export.export(module, (ids,))), module(ids)
    model, weights = program.open_weights()
    assert list(weights) == ["first", "heat", "second", "table.weight"]
    for weight in module.parameters():
        weight.data.normal_()
    matches(program(ids), before)
    matches(model({name: x.detach() for name, x in module.named_parameters()}, ids), module(ids))
    for stray in 5, -1:
        with fails("INDEX_OUT_OF_RANGE") as caught:
            program(torch.tensor([0, stray]))
        assert caught.value.line == inspect.getsourcelines(Tied.forward)[1] + 1


class Running(nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("total", torch.zeros(2))

    def forward(self, x):
        self.total += x
        return self.total * 2


def test_buffers_that_carry_state_are_taken_and_returned():
    x = torch.ones(2)
    with fails("UNSUPPORTED", "total.*\n.*\n.*state=True"):
        ts.from_torch(Running(), (x,))
    result, state = ts.from_torch(Running(), (x,), state=True)({"total": x * 5}, x)
    matches((result, state), (x * 12, {"total": x * 6}))


def test_running_statistics_do_not_stand_in_the_way():
    norm, x = nn.BatchNorm1d(2), torch.randn(5, 2)
    plain, stateful = (ts.from_torch(norm, (x,), state=state) for state in (False, True))
    result, state = stateful(dict(norm.named_buffers()), x)
    matches(plain(x), result)
    matches((result, state), (norm(x), dict(norm.named_buffers())))


def test_branches_and_loops_stay_in_the_program():
    def f(x):
        y = torch.cond(x.sum() > 0, lambda x: x * x.shape[0], lambda x: x.cos(), (x,))
        return torch.while_loop(lambda y: y.sum() < 100, lambda y: (y.abs() * 2,), (y,))[0]

    program = ts.from_torch(f, (torch.ones(3),), ({0: Dim("n")},))
    same(program(torch.ones(2)), [64, 64])
    matches(program(-torch.ones(4)), torch.ones(4).cos() * 64)


def test_no_gradient_flows_out_of_a_no_grad_block():
    def f(x):
        with torch.no_grad():
            y = x * 2
        return (y * x).sum()

    exported = torch.export.export(type("F", (nn.Module,), {"forward": staticmethod(f)})(), (ONES,))
    text = str(exported)
    with torch.no_grad():
        programs = ts.from_torch(f, (ONES,)), ts.from_torch(exported)
    for program in programs:
        same(ts.grad(program)(ONES.numpy()), [2, 2])
    assert str(exported) == text


def test_one_error_lists_all_that_is_missing_at_the_users_line():
    def f(x):
        y = torch.special.i0(x)
        return torch.fft.rfft(y), torch.nonzero(x)

    with fails("UNSUPPORTED", "i0.*_fft_r2c.*complex64.*nonzero") as caught:
        ts.from_torch(f, (torch.ones(4),))
    assert (caught.value.file, caught.value.line) == (__file__, f.__code__.co_firstlineno + 1)


@pytest.mark.parametrize(
    ("code", "words", "module"),
    [
        ("UNSUPPORTED", "module.eval", nn.Dropout()),
        ("READ_ONLY", "updates its argument", nn.ReLU(inplace=True)),
        ("NOT_SPECIALIZABLE", "torch.cond", lambda x: x if x.sum() > 0 else -x),
        ("NOT_SPECIALIZABLE", "mask", lambda x: x[x > 0]),
        ("INVALID_ARGUMENT", "torch.export failed", nn.Linear(3, 3)),
        ("INVALID_ARGUMENT", "not a str", "model.pt"),
    ],
)
def test_what_no_program_can_do_is_a_named_error(code, words, module):
    with fails(code, words) as caught:
        ts.from_torch(module, (torch.ones(4),))
    assert caught.value.file == __file__
