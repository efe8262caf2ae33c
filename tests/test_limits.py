"""Absurd input and exhausted memory are errors, in a process that may use 1 GiB."""

import os
import subprocess
import sys

import numpy as np
import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs RLIMIT_AS")

# Each thread reserves address space, and a large machine would start many.
ENVIRONMENT = os.environ | {"OPENBLAS_NUM_THREADS": "1", "TENSURE_THREADS": "2"}

HARNESS = """
import sys, numpy as np, tensure as ts, tensure.numpy as tnp

def nested(depth, wrap, core):
    for _ in range(depth):
        core = wrap(core)
    return core

def sparse(name, start, size):
    with open(name, "wb") as file:
        file.write(start)
        file.truncate(size)
    return name

def text(name, contents):
    with open(name, "w") as file:
        file.write(contents)
    return name

def doubling(count):
    link = "(def f{} ((x f64)) (f{} (f{} x)))".format
    links = "".join(link(at + 1, at, at) for at in range(count))
    return f"(def f0 ((x f64)) (sin x)) {links} (def main f{count})"

for case in sys.argv[1:]:
    try:
        eval(case)
        print("nothing")
    except ts.Error as error:
        print(error.code)
    assert ts.jit(tnp.sum)(np.ones(3)) == 3
"""

CASES = [
    # Nesting.
    'ts.parse("(neg " * 10**6 + "1.0" + ")" * 10**6)',
    'ts.spec("f32[" + "(" * 10**6 + "n" + ")" * 10**6 + "]")',
    "ts.jit(lambda x: x)(nested(10**4, lambda x: [x], 1.0))",
    "ts.jit(nested(120, lambda f: lambda x: ts.cond(x > 0, f, abs, x), abs))(1.0)",
    'ts.jit(abs, laws=[text("deep.laws", "(" * 10**6)])',
    # Rank and size.
    "ts.jit(lambda x: x.reshape((1,) * 65))(1.0)",
    "ts.jit(lambda x: tnp.broadcast_to(x, (10**9, 10**9)) + 1)(1.0)",
    "tnp.eye(10**10)",
    'ts.parse("(iota 99999999999999999999)")',
    "ts.parse(doubling(60))",
    'ts.load(sparse("long.tsr", b"(add 1 2)", 1 << 33))',
    'ts.jit(abs, laws=[sparse("long.laws", b"(laws 1)", 1 << 33)])',
    # Within the limits, but past the memory.
    "ts.jit(lambda x: x + tnp.ones(1 << 28))(1.0)",
    'ts.jit(lambda x: tnp.sum(x + tnp.ones((1, 1 << 26)), 0), backend="reference")(1.0)',
    "ts.jit(lambda x: tnp.sort(x * tnp.arange(1 << 28))[0])(1.0)",
    "ts.jit(lambda x: x * np.ones(40_000_000))(1.0)",
    "ts.jit(lambda x: x)(np.broadcast_to(1.0, (1 << 28,)))",
    "ts.hartley.fht(np.zeros(30_000_001))",
    'ts.parse("(tuple " + "1 " * 30_000_000 + ")")',
    'ts.verify("[" + "[0]," * 10**7 + "0]", *[ts.parse("1")] * 2)',
]


def limit_memory():
    import resource

    resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))


def test_input_files_that_outgrow_the_memory(tmp_path):
    (tmp_path / "p.tsr").write_text("(def main ((x (f64 n))) x)")
    (tmp_path / "x.csv").write_text("1\n" * 10_000_000)
    np.lib.format.open_memmap(tmp_path / "x.npy", "w+", np.float64, (1 << 28,))
    for name in ("x.csv", "x.npy"):
        command = [sys.executable, "-m", "tensure", "run", "p.tsr", f"x={name}"]
        done = subprocess.run(
            command, capture_output=True, cwd=tmp_path, env=ENVIRONMENT, preexec_fn=limit_memory
        )
        assert done.returncode == 1 and b"LIMIT" in done.stderr, done.stderr


def test_each_is_refused_and_the_process_goes_on(tmp_path):
    command = [sys.executable, "-u", "-c", HARNESS, *CASES]
    done = subprocess.run(
        command,
        capture_output=True,
        text=True,
        cwd=tmp_path,
        preexec_fn=limit_memory,
        env=ENVIRONMENT,
    )
    codes = dict(zip(CASES, done.stdout.split(), strict=False))
    assert {case: codes.get(case) for case in CASES if codes.get(case) != "LIMIT"} == {}, (
        done.stderr
    )
