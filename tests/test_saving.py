"""Saved programs, and the files of earlier releases."""

import collections
import dataclasses
import json
import os
import sys
import zlib
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest

import tensure as ts
import tensure.numpy as tnp
from checks import agree, cli, close, f32, fails, normal, same

SAMPLES = Path(__file__).parent / "samples"


class Pair(NamedTuple):
    low: object
    high: object


@dataclasses.dataclass(frozen=True)
class Layer:
    w: object
    name: str = dataclasses.field(metadata={"static": True})


@pytest.fixture
def reloaded(tmp_path):
    def reload(program):
        program.save(tmp_path / "program")
        return ts.load(tmp_path / "program")

    return reload


def test_weights_are_stored_raw_and_once(tmp_path):
    w, x, path = normal(300, 300), normal(300), tmp_path / "model"
    program = ts.trace(lambda x: w @ tnp.tanh(w.copy() @ x), x)
    program.save(path)
    assert w.tobytes() in path.read_bytes()
    assert path.stat().st_size < w.nbytes + 1000
    same(ts.load(path)(x), program(x))
    assert list(ts.load(path).open_weights()[1]) == list(program.open_weights()[1])


def test_a_damaged_file_is_refused(tmp_path):
    w, path = normal(40, 40), tmp_path / "model"
    ts.trace(lambda x: w @ x, w).save(path)
    whole = path.read_bytes()
    flipped = whole[:5000] + bytes([whole[5000] ^ 1]) + whole[5001:]
    for damaged in (whole[:-100], whole[:3], b"", flipped, whole.replace(b"\r\n", b"\n", 1)):
        path.write_bytes(damaged)
        with fails("BAD_FILE", "model"):
            ts.load(path)
    for missing in (tmp_path / "absent", tmp_path):
        with fails("BAD_FILE"):
            ts.load(missing)
    with fails("INVALID_ARGUMENT"):
        ts.load(3)


def test_a_failed_save_leaves_the_old_file(tmp_path):
    resource = pytest.importorskip("resource")
    w, path = normal(100, 100), tmp_path / "model"
    path.write_text("1.5")
    program, limits = ts.trace(lambda x: w @ x, w), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, limits[1]))
    try:
        with fails("BAD_FILE", "cannot write"):
            program.save(path)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert os.listdir(tmp_path) == ["model"]
    assert ts.load(path)() == 1.5


def test_containers_names_and_sizes_survive(reloaded):
    def f(layers, x, options):
        y = x @ layers[0].w + options[1, "b"]
        ordered = collections.OrderedDict(z=y, a=None)
        return {"range": Pair(y.min(), y.max()), "both": ts.GradResult(y, [ordered])}

    layers, options = [Layer(normal(3, 2), "first")], {(1, "b"): normal(2), (2, "b"): None}
    program = reloaded(ts.trace(f, layers, ts.spec("f64[b, 3] > 0"), options, requires="b > 1"))
    agree(program(layers, options=options, x=np.ones((4, 3))), f(layers, np.ones((4, 3)), options))
    for x in (np.ones((1, 3)), -np.ones((4, 3))):
        with fails("REQUIRES_VIOLATED"):
            program(layers, x, options)
    with fails("INVALID_ARGUMENT", "shaped"):
        program([Layer(normal(3, 2), "second")], np.ones((4, 3)), options)


def test_a_class_that_is_not_at_hand_gets_a_stand_in(reloaded):
    Point = collections.namedtuple("Point", "x y")

    @dataclasses.dataclass
    class Box:
        corner: object

    program = reloaded(ts.trace(lambda box: Box(Point(*box.corner[::-1])), Box(Point(1.0, 2.0))))
    once = program(Box(Point(3.0, 4.0)))
    assert (once.corner.x, once.corner.y) == (4, 3)
    assert program(once).corner == (3, 4)
    with fails("INVALID_ARGUMENT", "shaped"):
        program(Box((3.0, 4.0)))


def test_what_a_file_cannot_hold_is_named(tmp_path):
    program = ts.trace(lambda x: {frozenset([1]): x}, 1.0)
    with fails("UNSUPPORTED", "frozenset"):
        program.save(tmp_path / "program")
    assert os.listdir(tmp_path) == []


def forged(path, old, new):
    contents = path.read_bytes()[:-4]
    assert old in contents and len(old) == len(new)
    contents = contents.replace(old, new)
    path.write_bytes(contents + zlib.crc32(contents).to_bytes(4, "little"))


def test_loading_imports_nothing(tmp_path):
    path, module = tmp_path / "program", Pair.__module__.encode()
    ts.trace(lambda x: Pair(x, x), 1.0).save(path)
    forged(path, b'"' + module + b'"', b'"this"'.ljust(len(module) + 2))
    assert ts.load(path)(2.0).high == 2
    assert "this" not in sys.modules
    forged(path, b'["array"]]]', b'["tuple"]]]')
    with fails("BAD_FILE"):
        ts.load(path)


def test_a_failure_points_to_the_line_that_was_traced(reloaded):
    def f(x, i):
        return tnp.log(x)[i]

    program, line = reloaded(ts.trace(f, normal(3), np.int64(0))), f.__code__.co_firstlineno + 1
    with fails("INDEX_OUT_OF_RANGE") as caught:
        program(normal(3), np.int64(5))
    assert (caught.value.file, caught.value.line) == (__file__, line)
    with fails("NOT_FINITE") as caught:
        program.compile(debug_nans=True)(-np.ones(3), np.int64(0))
    assert (caught.value.file, caught.value.line) == (__file__, line)


def test_an_inner_function_keeps_its_exact_math(reloaded):
    x, y = normal(64), normal(64, seed=1)
    exact = ts.jit(lambda x, y, z: x * y - z, math="exact")
    same(reloaded(ts.trace(exact, x, y, x))(x, y, x * y), np.zeros(64))


@pytest.mark.parametrize(
    ("backend", "device"),
    [("reference", "cpu"), ("mlir", "cpu"), ("iree", "cpu"), ("iree", "vulkan")],
)
def test_an_inner_function_keeps_its_backend(tmp_path, backend, device):
    first, second = tmp_path / "first", tmp_path / "second"
    ts.trace(ts.jit(tnp.exp, backend=backend, device=device), normal(2)).save(first)
    ts.load(first).save(second)
    assert backend.encode() in second.read_bytes()
    assert (b"vulkan" in second.read_bytes()) == (device == "vulkan")


def test_custom_rules_are_saved_or_their_loss_is_an_error(reloaded):
    @ts.custom_jvp
    def doubling(x):
        return x

    doubling.defjvp(lambda xs, dxs: (doubling(*xs), 2 * doubling(*xs) * dxs[0]))
    derivative = reloaded(ts.trace(doubling, np.float64(1)))
    for order in (1, 2, 3):
        derivative = ts.grad(derivative)
        close(derivative(np.float64(1)), 2.0**order)
    with fails("NOT_DIFFERENTIABLE", "up to order 3"):
        ts.grad(derivative)(np.float64(1))

    clipped = ts.custom_vjp(lambda x: x)
    ruleless = reloaded(ts.trace(clipped, 1.0))
    with fails("NOT_DIFFERENTIABLE", "has no rule"):
        ts.grad(ruleless)(1.0)
    clipped.defvjp(lambda x: (x, None), lambda _, g: (tnp.clip(g, -1, 1),))
    assert ts.grad(reloaded(ts.trace(lambda x: 5 * clipped(x), 1.0)))(1.0) == 1


def test_a_certificate_holds_of_the_saved_programs(reloaded):
    a, b = normal(40, 40), normal(40, 40, seed=1)
    source = ts.trace(lambda x: a @ (b @ x), normal(40, 50))
    result = source.optimize()
    assert result.laws
    ts.verify(result.certificate, reloaded(source), reloaded(result.program))


def test_every_command_takes_a_saved_program(tmp_path):
    a, source, fast = normal(2, 2), tmp_path / "source.tsr", tmp_path / "fast"
    ts.trace(lambda x: {"y": a @ (a @ x)}, ts.spec("f64[2, n]")).save(source)
    close(json.loads(cli("run", source, "x=[[1],[2]]", "--json").stdout)[0], a @ a @ [[1], [2]])
    assert cli("check", source).stdout == "main(x: f64[2, n]) -> f64[2, n]\n"
    assert "test_saving.py" in cli("explain", source, "-o", tmp_path / "page.html").stdout
    assert cli("opt", source, "-o", fast, "--certificate", tmp_path / "proof").returncode == 0
    assert cli("verify", tmp_path / "proof", source, fast).returncode == 0
    close(ts.load(fast)(np.eye(2))["y"], a @ a)
    close(ts.parse(cli("emit", fast).stdout)(np.eye(2)), a @ a)


def test_text_is_loaded_as_editors_save_it(tmp_path):
    text = "; é\r\n(def main ((größe (f32 n)))\r\n  (add größe 1))\r\n"
    for encoding in ("utf-8", "utf-8-sig", "utf-16", "latin-1"):
        (path := tmp_path / "größe.txt").write_bytes(text.encode(encoding))
        same(ts.load(path)(größe=f32([1, 2])), [2, 3])
    path.write_text("\n(add 1 nothing)")
    with fails("SYNTAX") as caught:
        ts.load(path)
    assert (caught.value.file, caught.value.line) == (str(path), 2)


def test_a_program_saved_in_version_1_still_opens():
    program, x = ts.load(SAMPLES / "version1.tsp"), f32([[1, 2], [3, 4]])
    result = program({"x": x}, steps=np.int64(2))
    close(result.value, 4 * (x @ f32([[1, 2], [3, 4]]) + 1).sum(0))
    close(result.grads["rows"], np.cumsum(x, 0))
    close(ts.grad(lambda x: program({"x": x}, np.int64(0)).grads["clipped"].sum() * 5)(x), x / x)
