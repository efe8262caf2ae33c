"""Programs from functions and from text, and the command line."""

import json

import numpy as np
import pytest

import tensure as ts
import tensure.numpy as tnp
from checks import (
    agree,
    cli,
    close,
    f32,
    fails,
    normal,
    same,
)


def model(p, x):
    return {"y": tnp.tanh(p["w"] @ x), "size": None}, tnp.sum(x)


def test_a_program_is_called_like_its_function():
    p, x = {"w": normal(2, 3)}, normal(3)
    program = ts.trace(model, p, x)
    assert program.result_types == ["f64[2]", "f64[]"]
    for call in (program, program.compile(backend="reference"), ts.jit(program)):
        agree(call(p, x), model(p, x))
        agree(call(x=x, p=p), model(p, x))


def test_a_program_works_inside_any_transform():
    program, x = ts.trace(lambda x: tnp.sum(x**3), ts.spec("f64[n]")), normal(4, 2)
    close(ts.vmap(ts.grad(program))(x), 3 * x**2)
    close(ts.scan(lambda c, row: (c + program(row), None), 0.0, x)[0], np.sum(x**3))
    twice = ts.trace(lambda x: program(tnp.concatenate([x, x])), ts.spec("f64[m]"))
    close(twice(x[0]), 2 * np.sum(x[0] ** 3))
    tape = ts.Tape()
    variable = tape.var(x[0])
    tape.backward(program(variable))
    close(tape.grad(variable), 3 * x[0] ** 2)


def test_a_python_number_takes_the_dtype_of_its_parameter():
    agree(ts.trace(lambda x, k: x * k, f32([1]), f32(1))(f32([2]), 3), f32([6]))
    agree(ts.trace(lambda x, k: x * k, f32([1]), 1.0)(f32([2]), 0.5), f32([1]))


@pytest.mark.parametrize(
    "code, args, keywords",
    [
        ("SHAPE_MISMATCH", (normal(4),), {}),
        ("SHAPE_MISMATCH", (normal(3, 1),), {}),
        ("DTYPE", (normal(3, dtype=f32),), {}),
        ("INVALID_ARGUMENT", (), {}),
        ("INVALID_ARGUMENT", ([normal(3)],), {}),
        ("INVALID_ARGUMENT", (), {"y": normal(3)}),
        ("INVALID_ARGUMENT", (normal(3),), {"x": normal(3)}),
    ],
)
def test_a_program_refuses_other_arguments(code, args, keywords):
    with fails(code):
        ts.trace(lambda x: x, normal(3))(*args, **keywords)


def test_text_round_trips():
    x = normal(3)
    program = ts.trace(ts.value_and_grad(lambda x: tnp.sum(tnp.tanh(x * normal(3)) ** 2)), x)
    again = ts.parse(str(program))
    assert str(again) == str(program)
    agree(again(x=x), tuple(program(x)), 0)
    same(ts.parse("(add (tensor f32 (2) (1 2)) 1)")(), [2, 3])


def test_bad_text_is_located():
    with fails("SYNTAX") as caught:
        ts.parse("(def main ((x (f32 2)))\n  (add x y))")
    assert (caught.value.line, caught.value.column) == (2, 10)
    with fails("LIMIT"):
        ts.parse("(neg " * 10**6 + "1.0" + ")" * 10**6)
    with fails("INVALID_ARGUMENT"):
        ts.parse(b"1")


def test_the_statistics_of_a_symbolic_program_are_those_of_its_latest_call():
    compiled = ts.trace(lambda x: tnp.tanh(x @ x) @ x, ts.spec("f64[n, n]")).compile()
    with fails("NOT_SPECIALIZABLE"):
        _ = compiled.stats
    sizes = [(compiled(normal(n, n)), compiled.stats.temporary_bytes)[1] for n in (64, 128, 64)]
    assert sizes[0] == sizes[2] < sizes[1]


def test_the_command_line_runs_text_and_reports_errors(tmp_path):
    path = tmp_path / "square.tsr"
    path.write_text(
        "(def f ((x (f32 n))) (reduce sum (mul x x) (0)))\n(def main (value_and_grad f))"
    )
    assert json.loads(cli("run", path, "x=[1,2]", "--json").stdout) == [5, [2, 4]]
    path.write_text("(def main ((x (f32 2)))\n  (add x y))")
    refused = cli("run", path, "x=[1,2]")
    assert refused.returncode == 1 and "square.tsr:2:10" in refused.stderr
    assert cli("fly").returncode == 2


def test_a_transformed_program_shows_its_signature():
    program = ts.trace(np.sum, ts.spec("f32[n]"))
    assert repr(ts.jit(ts.grad(program))) == "jit(grad(<Program (f32[n]) -> f32[]>))"
