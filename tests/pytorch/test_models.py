"""Public models match their own runtimes at several sizes, with certificates that verify."""

import re
import runpy
import types
from pathlib import Path

import pytest

import outside
import tensure as ts
from torch_checks import torch

outside.package("transformers")
ROOT = Path(__file__).parents[2]
zoo = types.SimpleNamespace(**runpy.run_path(str(ROOT / "bench" / "zoo.py")))

SIZES = {"distilgpt2": [(1, 1), (3, 17)], "resnet-50": [(1, 224), (3, 224)]}


def check(name, source, reference):
    """The source runs at the first size, and the certified program at the others."""
    result = source.optimize({"batch": 2})
    ts.verify(result.certificate, source, result.program)
    for program, size in zip((source, result.program), SIZES[name], strict=True):
        inputs = zoo.inputs(name, *size)
        (ours,) = ts.tree.leaves(program(*inputs.values()))
        assert zoo.agree(name, ours, reference(inputs)), size


@pytest.mark.parametrize("name", SIZES)
def test_a_module_matches_pytorch(name):
    module = torch.no_grad()(zoo.module(name))
    program = ts.from_torch(zoo.module(name), *zoo.example(name))
    check(name, program, lambda inputs: module(*map(torch.from_numpy, inputs.values())).numpy())


@pytest.mark.parametrize("name", SIZES)
def test_its_onnx_export_matches_onnx_runtime(name):
    outside.package("onnxscript")
    path = zoo.onnx_file(name)
    session = outside.package("onnxruntime").InferenceSession(path)
    check(name, ts.load(path), lambda inputs: session.run(None, inputs)[0])


def test_the_example_fine_tunes_an_onnx_model(tmp_path, monkeypatch, capsys):
    path = tmp_path / "tuned.onnx"
    monkeypatch.setattr("sys.argv", ["finetune_onnx.py", "--output", str(path)])
    example = runpy.run_path(str(ROOT / "examples" / "finetune_onnx.py"), run_name="__main__")
    printed = capsys.readouterr().out
    losses = [float(loss) for loss in re.findall(r"loss: ([\d.]+)", printed)]
    before, after = map(int, re.findall(r"accuracy: (\d+)%", printed))
    assert losses[-1] < losses[0] / 3 and before < after
    inputs, signs = example["encode"](example["TRAINING"])
    (states,) = outside.package("onnxruntime").InferenceSession(path).run(None, inputs)
    assert (signs * (states[..., 0] * inputs["attention_mask"]).sum(1) > 0).all()
