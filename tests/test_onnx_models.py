"""MiniLM, in floats and quantized, matches ONNX Runtime, and so does its certified form."""

import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np

import outside
import tensure as ts
from onnx_graphs import peer

outside.package("huggingface_hub")
zoo = runpy.run_path(Path(__file__).parents[1] / "bench" / "zoo.py")


def results(name):
    """Inputs of several sizes, with our result and ONNX Runtime's for each."""
    path = zoo["onnx_file"](name)
    source, expected = ts.onnx.load(path), peer(path)
    assert source.result_types == ["f32[batch_size, sequence_length, 384]"]
    found = source.optimize({"batch_size": 2, "sequence_length": 32})
    ts.verify(found.certificate, source, found.program)
    sizes = [(source, 1, 1), (source, 3, 17), (found.program, 1, 128), (found.program, 8, 9)]
    for program, batch, length in sizes:
        inputs = zoo["inputs"](name, batch, length)
        yield inputs, program(**inputs)[0], expected(**inputs)[0]


def distance(got, want):
    assert got.shape == want.shape
    return np.linalg.norm(got - want) / np.linalg.norm(want)


def test_minilm_matches_onnx_runtime():
    for _, got, want in results("minilm"):
        assert distance(got, want) <= 1e-5


def test_quantized_minilm_matches_onnx_runtime_to_its_rounding():
    # A last bit can move an activation to the next of its 256 levels, and each later layer then
    # rounds otherwise. So the measure is what quantizing costs ONNX Runtime itself.
    unquantized, gaps = peer(zoo["onnx_file"]("minilm")), []
    for inputs, got, want in results("minilm-quantized"):
        (exact,) = unquantized(**inputs)
        gaps.append(distance(got, want))
        assert gaps[-1] <= distance(want, exact)
        assert distance(got, exact) <= 1.1 * distance(want, exact)
    # Where no level moves, as in the smallest call, the two agree as floats do.
    assert min(gaps) <= 1e-5


def test_loading_holds_each_weight_once():
    path = zoo["onnx_file"]("minilm")
    script = """if True:
        import re, sys, tensure
        peak = lambda: int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
        before, model = peak(), tensure.load(sys.argv[1])
        print(1024 * (peak() - before))
    """
    grown = int(subprocess.check_output([sys.executable, "-c", script, path]))
    assert 0.9 <= grown / path.stat().st_size <= 1.3
