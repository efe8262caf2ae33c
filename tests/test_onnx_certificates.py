"""A certificate for an exported model holds of the graph and weights that a runtime executes."""

import json
from pathlib import Path

import numpy as np
import pytest

import outside
import tensure as ts
from checks import cli, close, f32, fails, normal

onnx, ort = outside.package("onnx"), outside.package("onnxruntime")
SAMPLES = Path(__file__).parent / "samples"


def network():
    model = onnx.parser.parse_model("""
        <ir_version: 8, opset_import: ["": 17]>
        net (float[batch, 12] features) => (float[batch, 6] scores, float[batch, 6] logits) {
            hidden = MatMul(features, first)
            product = MatMul(hidden, second)
            logits = Add(product, bias)
            scores = Softmax(logits)
        }""")
    for name, shape in {"first": (12, 30), "second": (30, 6), "bias": (6,)}.items():
        model.graph.initializer.append(
            onnx.numpy_helper.from_array(normal(*shape, dtype=f32), name)
        )
    return model


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("certified")
    proof, source, fast = (folder / name for name in ["c.json", "model.onnx", "fast.onnx"])
    onnx.save(network(), source)
    done = cli("opt", source, "-o", fast, "--certificate", proof)
    assert done.returncode == 0, done.stderr
    return proof, source, fast


def assert_rejected(*paths, match="CERTIFICATE_REJECTED"):
    done = cli("verify", *paths)
    assert done.returncode == 1
    assert "CERTIFICATE_REJECTED" in done.stderr
    assert match in done.stderr


def test_the_optimized_model_replaces_its_source(files):
    feed = {"features": normal(5, 12, dtype=f32)}
    before, after = (
        ort.InferenceSession(path).run(["scores", "logits"], feed) for path in files[1:]
    )
    close(after, before, 1e-4)
    assert [node.op_type for node in onnx.load(files[2]).graph.node].count("MatMul") == 1
    assert cli("verify", *files).returncode == 0
    ts.verify(files[0].read_text(), ts.onnx.load(files[1]), ts.onnx.load(files[2]))


def test_a_description_may_be_added(files, tmp_path):
    model = onnx.load(files[2])
    model.doc_string, model.producer_name = "Faster.", "someone"
    onnx.helper.set_model_props(model, {"licence": "MIT"})
    onnx.save(model, tmp_path / "described.onnx")
    assert cli("verify", *files[:2], tmp_path / "described.onnx").returncode == 0


def change_weight(model):
    weight = max(model.graph.initializer, key=lambda tensor: len(tensor.raw_data))
    weight.raw_data = bytes([weight.raw_data[0] ^ 1]) + weight.raw_data[1:]


def change_node(model):
    next(node for node in model.graph.node if node.op_type == "Add").op_type = "Sub"


def change_branch(model):
    branches = next(node for node in model.graph.node if node.op_type == "If").attribute
    branches[0].g.node[0].op_type = "Neg"


def swap_outputs(model):
    swapped = {"scores": "logits", "logits": "scores"}
    for value in model.graph.output:
        value.name = swapped[value.name]


def declare_shape(model):
    name = model.graph.node[0].output[0]
    model.graph.value_info.append(onnx.helper.make_tensor_value_info(name, 1, [1, 6]))


def change_opset(model):
    model.opset_import[0].version += 1


@pytest.mark.parametrize(
    ("change", "match"),
    [
        (change_weight, "initializer"),
        (change_node, "(Sub)"),
        (change_branch, "(If)"),
        (swap_outputs, "outputs"),
        (declare_shape, "further"),
        (change_opset, "opsets"),
    ],
)
def test_a_changed_model_is_rejected(files, tmp_path, change, match):
    model = onnx.load(files[2])
    change(model)
    onnx.save(model, tmp_path / "changed.onnx")
    assert_rejected(*files[:2], tmp_path / "changed.onnx", match=match)
    if change not in (declare_shape, change_opset):
        with fails("CERTIFICATE_REJECTED"):
            ts.verify(files[0].read_text(), ts.onnx.load(files[1]), ts.onnx.load(model))


def test_a_second_graph_cannot_be_merged_in(files, tmp_path):
    extra = onnx.ModelProto()
    extra.graph.initializer.append(onnx.load(files[2]).graph.initializer[0])
    (tmp_path / "merged.onnx").write_bytes(files[2].read_bytes() + extra.SerializeToString())
    assert_rejected(*files[:2], tmp_path / "merged.onnx")


def test_a_changed_source_is_rejected(files, tmp_path):
    model = network()
    change_weight(model)
    onnx.save(model, tmp_path / "other.onnx")
    assert_rejected(files[0], tmp_path / "other.onnx", files[2])
    assert_rejected(files[0], files[1], files[1])


def test_the_program_that_a_certificate_spells_is_not_trusted(files):
    source, fast, text = ts.onnx.load(files[1]), ts.onnx.load(files[2]), files[0].read_text()
    for field, forge in [
        ("terms", lambda terms: terms.replace("(add ", "(sub ")),
        ("constants", lambda constants: constants[::-1]),
        ("revision", lambda revision: revision + 1),
    ]:
        forged = json.loads(text)
        forged["onnx"][field] = forge(forged["onnx"][field])
        assert forged != json.loads(text)
        with fails("CERTIFICATE_REJECTED"):
            ts.verify(json.dumps(forged), source, fast)
    with fails("CERTIFICATE_REJECTED", "math"):
        ts.verify(text, source, fast, math="exact")


def test_python_certifies_the_model_that_it_exports(files, tmp_path):
    source = ts.onnx.load(network())
    found = source.optimize()
    ts.verify(found.certificate, source, found.program)
    (tmp_path / "c.json").write_text(found.certificate)
    (tmp_path / "fast.onnx").write_bytes(found.program.to_onnx())
    assert cli("verify", tmp_path / "c.json", files[1], tmp_path / "fast.onnx").returncode == 0


def test_text_is_certified_as_a_model_that_could_not_be_imported(tmp_path):
    proof, source, fast = (tmp_path / name for name in ["c.json", "loop.tsr", "fast.onnx"])
    source.write_text("""
        (def f ((x (f64 n)) (a (f64 n n)))
          (reduce sum (loop ((y (matmul (matmul a a) x))) (lt (reduce max y (0)) 9) (mul y 2)) (0)))
        (def main (grad f))""")
    assert cli("opt", source, "-o", fast, "--certificate", proof).returncode == 0
    assert cli("verify", proof, source, fast).returncode == 0
    feed = {"x": np.ones(2), "a": np.eye(2)}
    close(ort.InferenceSession(fast).run(None, feed)[0], [16, 16])


@pytest.mark.parametrize("source", ["network.onnx", "every_op.tsr"])
def test_stored_certificates_still_verify(source):
    """A change to any exported graph needs a new revision: see docs/onnx-export.md."""
    stem = SAMPLES / "export1" / Path(source).stem
    done = cli("verify", f"{stem}.json", stem.parent / source, f"{stem}.fast.onnx")
    assert done.returncode == 0, done.stderr
