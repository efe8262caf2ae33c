"""Programs and transformed functions cross to other processes."""

import copy
import pickle
import subprocess
import sys
from typing import NamedTuple

import numpy as np
import pytest

import tensure as ts
import tensure.numpy as tnp
from checks import agree, close, f32, fails, normal, same


class Moments(NamedTuple):
    mean: object
    spread: object


def energy(x, scale=1.0):
    return tnp.sum(tnp.sin(x) * scale)


@ts.vmap
@ts.grad
def slope(x):
    return x**3


@ts.custom_jvp
def steep(x):
    return x


@steep.defjvp
def steep_rule(primals, tangents):
    return steep(*primals), 7 * tangents[0]


class Model:
    factor = 3

    @staticmethod
    @ts.jit
    def double(x):
        return 2 * x

    @ts.no_grad
    def scaled(self, x):
        return x


def again(thing):
    return pickle.loads(pickle.dumps(thing))


def test_a_program_keeps_its_weights_and_its_classes():
    w, x = normal(300, 300), normal(300)
    program = ts.trace(lambda d: Moments((w @ d["x"]).mean(), d["x"].std()), {"x": x})
    for clone in (again(program), copy.deepcopy(program), again(program.optimize()).program):
        agree(clone(d={"x": x}), program({"x": x}), 1e-12)
    assert len(pickle.dumps(program)) < w.nbytes + 2000


def test_a_compiled_program_keeps_its_options():
    compiled = again(ts.trace(tnp.log, ts.spec("f32[n]")).compile(debug_nans=True))
    same(compiled(f32([1])), [0])
    with fails("NOT_FINITE"):
        compiled(f32([-1]))


def test_a_spec_keeps_its_refinement():
    text = "f32[b, 2*n + 1] > 0.5 and finite"
    assert str(again(ts.spec(text))) == text


def test_the_structure_of_a_tree_pickles():
    structure = ts.tree.structure({"a": [1.0, None], "b": Moments(2.0, (3.0,))})
    assert again(structure) == structure


def test_decorated_functions_go_by_name():
    for function in (slope, steep, Model.double, Model.scaled):
        assert again(function) is function


@pytest.mark.parametrize(
    "function",
    [
        ts.jit(ts.vmap(ts.value_and_grad(energy), in_axes=1), math="exact"),
        ts.hessian(ts.checkpoint(energy)),
        ts.jit(ts.jacrev(f=ts.no_grad(energy), argnums=(0,))),
        ts.fuse(energy),
        ts.jacfwd(steep),
        ts.jit(ts.trace(energy, ts.spec("f64[m, n]"))),
    ],
    ids=repr,
)
def test_stacks_of_transforms(function):
    agree(again(function)(normal(2, 3)), function(normal(2, 3)), 0)


SCRIPT = """
import pickle, sys, cloudpickle, tensure as ts

offset = 2.0

@ts.custom_jvp
def steep(x):
    return x

steep.defjvp(lambda xs, dxs: (steep(*xs), 7 * dxs[0]))

@ts.jit
@ts.vmap
@ts.grad
def slope(x):
    return steep(x) + offset * x**2

assert pickle.loads(pickle.dumps(slope)) is slope
sys.stdout.buffer.write(cloudpickle.dumps([slope, ts.jit(ts.grad(lambda x: offset * x))]))
assert pickle.loads(pickle.dumps(slope)) is slope
"""


def test_cloudpickle_carries_lambdas_and_the_functions_of_a_script():
    done = subprocess.run([sys.executable, "-c", SCRIPT], capture_output=True, timeout=120)
    assert done.returncode == 0, done.stderr.decode()
    slope, linear = pickle.loads(done.stdout)
    close(slope(np.array([1.0, 2.0])), [11, 15])
    assert linear(1.0) == 2
    assert slope.__qualname__ == "slope"
