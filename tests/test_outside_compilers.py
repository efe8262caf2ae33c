"""MLIR text, standalone libraries and IREE, as users reach them. Each op is tested in Rust."""

import ctypes
import importlib.util
import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import outside
import tensure as ts
import tensure.numpy as tnp
from checks import agree, cli, close, f32, f64, fails, normal, same

ROOT = Path(__file__).parent.parent
LEAST_SQUARES = ROOT / "examples/least_squares.tsr"


@pytest.fixture
def mlir():
    outside.program("mlir-opt-19", "mlir-opt")


@pytest.fixture
def iree():
    """The folder of IREE's packages."""
    package = importlib.util.find_spec("iree") or outside.missing("IREE")
    return Path(next(iter(package.submodule_search_locations)))


@pytest.fixture
def vulkan(iree):
    if "vulkan://" not in run(iree / "_runtime_libs/iree-run-module", "--list_devices"):
        outside.missing("a Vulkan device")


def loss(w, x):
    return np.mean(np.tanh(x @ w) ** 2)


def run(*command, **keywords):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **keywords)
    assert done.returncode == 0, done.stderr
    return done.stdout


def wrap_iree(iree, folder, before_compiling):
    """Makes `folder` hold IREE's tools, with a line of shell ahead of the compiler."""
    compiler = folder / "iree-compile"
    real = iree / "compiler/_mlir_libs/iree-compile"
    compiler.write_text(f'#!/bin/bash\n{before_compiling}\nexec "{real}" "$@"\n')
    compiler.chmod(0o755)
    (folder / "iree-run-module").symlink_to(iree / "_runtime_libs/iree-run-module")


def test_every_door_prints_the_golden_text():
    golden = (ROOT / "crates/mlir/tests/golden/least_squares.mlir").read_text()
    assert ts.load(LEAST_SQUARES).to_mlir() == golden
    assert cli("emit", LEAST_SQUARES, "--to", "mlir").stdout == golden
    fixed = cli("emit", LEAST_SQUARES, "--to", "mlir", "--size", "n=3", "--size", "b=5").stdout
    assert "%x: tensor<5x3xf32>" in fixed and "?" not in fixed


@pytest.mark.parametrize("backend", ["mlir", "iree"])
def test_a_gradient_and_its_errors_are_those_of_native_code(backend, request):
    request.getfixturevalue(backend)

    def f(w, x, row):
        return loss(w, x) + x[row].sum()

    args = (normal(3), normal(5, 3))
    theirs, ours = (ts.jit(ts.value_and_grad(f), backend=it) for it in (backend, "native"))
    agree(theirs(*args, 2), ours(*args, 2), 1e-12)
    with fails("INDEX_OUT_OF_RANGE", "7") as caught:
        theirs(*args, 7)
    assert (caught.value.file, caught.value.line) == (__file__, f.__code__.co_firstlineno + 1)


def test_a_back_end_holds_through_an_outer_transform(monkeypatch, tmp_path):
    monkeypatch.setenv("TENSURE_MLIR_BIN", str(tmp_path))
    with fails("UNSUPPORTED", "mlir-opt"):
        ts.grad(ts.jit(np.sinh, backend="mlir"))(0.25)


def test_a_missing_tool_says_what_to_install(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("TENSURE_IREE_BIN", str(tmp_path))
    with fails("UNSUPPORTED", "apt install mlir-19-tools"):
        ts.jit(np.cbrt, backend="mlir")(2.0)
    with fails("UNSUPPORTED", "pip install iree-base-compiler"):
        ts.jit(np.cbrt, backend="iree")(2.0)
    done = cli("build", LEAST_SQUARES, "-o", tmp_path / "lib.so")
    assert done.returncode == 1 and "mlir-19-tools" in done.stderr
    assert not list(tmp_path.iterdir())


def test_only_iree_has_other_devices():
    with fails("INVALID_ARGUMENT", "only the iree backend"):
        ts.jit(np.sin, device="vulkan")
    with fails("INVALID_ARGUMENT", "not a device"):
        ts.jit(np.sin, backend="iree", device="tpu")


def test_iree_is_found_among_the_packages(iree, monkeypatch):
    monkeypatch.setenv("PATH", "")
    arguments = ["w=[1,2]", "x=[[1,0],[0,1],[1,1]]", "y=[1,2,6]", "--json"]
    assert cli("run", LEAST_SQUARES, *arguments, "--backend", "iree").stdout.startswith("[3.0")


def test_iree_compiles_once_for_many_calls(iree, monkeypatch, tmp_path):
    wrap_iree(iree, tmp_path, f'echo >> "{tmp_path}/log"')
    monkeypatch.setenv("TENSURE_IREE_BIN", str(tmp_path))
    f = ts.jit(lambda x: x / 3, backend="iree")
    for seed in range(3):
        same(f(normal(4, seed=seed)), normal(4, seed=seed) / 3)
    assert (tmp_path / "log").read_text() == "\n"


def test_a_dtype_that_a_device_gets_wrong_is_refused_by_name(iree, vulkan, monkeypatch, tmp_path):
    # This stands for a device that narrows each sum of f64 in silence.
    steps = [
        r"%wide\1 = \2",
        r"%narrow\1 = arith.truncf %wide\1 : f64 to f32",
        r"%\1 = arith.extf %narrow\1 : f32 to f64",
    ]
    edit = f"s/%([0-9]+) = (arith.addf .* : f64)/{' '.join(steps)}/"
    wrap_iree(iree, tmp_path, f"sed -E -i '{edit}' program.mlir")
    monkeypatch.setenv("TENSURE_IREE_BIN", str(tmp_path))
    script = """
import numpy as np, tensure as ts
f = ts.jit(lambda x: x + x, backend="iree", device="vulkan")
print(f(np.float16([1.5])))
try:
    f(np.float64([1.5]))
except ts.Error as error:
    print(error.code, error)
"""
    printed = run(sys.executable, "-c", script)
    assert printed.startswith("[3.]\nUNSUPPORTED") and "vulkan device gets f64 wrong" in printed


def test_long_folds_on_vulkan_take_every_term(vulkan):
    # Lavapipe ends a shader's loops after 65,535 trips.
    def f(x, bins):
        counts = tnp.zeros(3, np.int32).at[bins].add(1)
        return x.sum(), x.astype(f32).max(axis=1), x @ x.T, counts, x - x.max(1)[:, None]

    x, bins = np.arange(3 * 70_001, dtype=np.int32).reshape(3, -1) % 7, np.ones(70_001, np.int64)
    x[:, -1], bins[5] = 9, 2
    expected = x.sum(), x.astype(f32).max(axis=1), x @ x.T, np.int32([0, 70_000, 1]), x - 9
    results = ts.jit(f, backend="iree", device="vulkan")(x, bins)
    for found, wanted in zip(results, expected, strict=True):
        same(found, wanted)


def test_the_c_example_fits_a_line_with_a_built_gradient(mlir, tmp_path):
    library = tmp_path / "libleast_squares.so"
    assert cli("build", LEAST_SQUARES, "-o", library).returncode == 0
    flags = ["-std=c99", "-Wall", "-Wextra", "-Werror", f"-I{tmp_path}", f"-Wl,-rpath,{tmp_path}"]
    run("cc", ROOT / "examples/c/fit.c", library, *flags, "-o", tmp_path / "fit")
    assert run(tmp_path / "fit", env={}).splitlines() == [
        "y = 3.000 x -2.000, with a mean squared error of 0.000000",
        "REQUIRES_VIOLATED: m == n is required, but m = 2, n = 3",
    ]
    needed = [line for line in run("readelf", "-d", library).splitlines() if "NEEDED" in line]
    assert all(any(name in line for name in ("libc.", "libm.", "ld-linux")) for line in needed)
    assert run("nm", "-D", "--defined-only", "-j", library).split() == ["least_squares_call"]


class Failure(ctypes.Structure):
    _fields_ = (
        ("code", ctypes.c_char_p),
        ("message", ctypes.c_char * 512),
        ("file", ctypes.c_char_p),
        ("line", ctypes.c_int),
    )


def test_a_library_holds_its_weights_and_reports_failures(mlir, tmp_path):
    weights = normal(40, 30, dtype=f32)

    # None of these is a name that the header can use.
    def f(tensure_error, float, error):
        return tnp.take(tensure_error @ weights, float, axis=0) * error

    program = ts.trace(f, ts.spec("f32[b, k]"), np.int64(0), ts.spec("f32[]"), requires="k == 40")
    program.build(tmp_path / "libmy-model.so", sizes={"k": 40})
    run("cc", "-fsyntax-only", "-Werror", "-x", "c", tmp_path / "libmy-model.h")
    function = ctypes.CDLL(tmp_path / "libmy-model.so").my_model_call
    x, out, failure = normal(3, 40, dtype=f32), np.empty(30, f32), Failure()

    def call(size, row):
        arrays = (x, np.array(row), np.array(2, f32), out)
        return function(ctypes.c_int64(size), *(a.ctypes for a in arrays), ctypes.byref(failure))

    assert call(3, -1) == 0
    close(out, 2 * x[2] @ weights, 1e-4)
    assert (call(3, 5), failure.code) == (3, b"INDEX_OUT_OF_RANGE")
    assert (failure.file.decode(), failure.line) == (__file__, f.__code__.co_firstlineno + 1)
    assert b"5" in failure.message
    assert (call(0, 0), failure.message) == (1, b"a symbol is at least 1, but b = 0")
    assert (call(2**62, 0), failure.code) == (4, b"LIMIT")


def test_a_library_cannot_take_the_place_of_its_header_or_source(tmp_path):
    with fails("INVALID_ARGUMENT", "cannot name a library"):
        ts.load(LEAST_SQUARES).build(tmp_path / "lib.h")
    source = tmp_path / "p.tsr"
    source.write_text("(+ 1 2)")
    assert cli("build", source, "-o", source).returncode == 1 and source.read_text() == "(+ 1 2)"


def test_neither_long_loops_nor_many_calls_leak(mlir):
    script = """
import resource, numpy as np, tensure as ts, tensure.numpy as tnp

def step(i, x):
    y = ts.cond(i % 2 == 0, lambda: np.cumsum(x) / x.size, lambda: x[::-1])
    return y / np.abs(y).max() + tnp.take(x, i % x.size)

f = ts.jit(lambda x, trips: ts.fori_loop(0, trips, step, x).sum(), backend="mlir")
x = np.linspace(0.1, 0.9, 10_000)
f(x, 4)
before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
f(x, 700)
for _ in range(700):
    f(x, 2)
print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before)
"""
    # One array lost at each trip or call would be 56 MB.
    assert int(run(sys.executable, "-c", script)) < 10_000


def test_a_library_serves_several_threads_and_can_be_interrupted(mlir):
    def settle(x, trips):
        return ts.while_loop(lambda s: s[1] != trips, lambda s: (np.sort(-s[0]), s[1] + 1), (x, 0))

    f = ts.jit(settle, backend="mlir")
    inputs = [normal(300, dtype=f64, seed=seed) for seed in range(8)]
    f(inputs[0], 0)
    with ThreadPoolExecutor(4) as pool:
        for x, (y, _) in zip(inputs, pool.map(lambda x: f(x, 50), inputs), strict=True):
            same(y, np.sort(x))

    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            threading.Timer(0.1, os.kill, (os.getpid(), signal.SIGINT)).start()
            f(inputs[0], -1)
    finally:
        signal.signal(signal.SIGINT, previous)
    same(f(inputs[0], 2)[0], np.sort(inputs[0]))
