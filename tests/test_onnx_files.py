"""A damaged or hostile ONNX file gets a named error, and takes no more than its size."""

import numpy as np
import pytest

import tensure as ts
from checks import agree, f32, fails, normal, same
from onnx_graphs import function, load, model, onnx

ADD = "g (float[3] x) => (float[3] y) { y = Add(x, w) }"
W = f32([1, 2, 3])
Tensor = onnx.TensorProto


def constant(tensor):
    """The value of a model that returns `tensor`, which is named `w`."""
    proto = model("g () => (float[] y) { y = Identity(w) }", 25)
    proto.graph.output[0].ClearField("type")
    is_sparse = isinstance(tensor, onnx.SparseTensorProto)
    (proto.graph.sparse_initializer if is_sparse else proto.graph.initializer).append(tensor)
    return ts.onnx.load(proto)()[0]


def test_every_truncation_is_a_bad_file(tmp_path):
    whole, path = model(ADD, w=W).SerializeToString(), tmp_path / "cut.onnx"
    # The last 11 bytes import the domain of functions, which this model does not use.
    for length in range(len(whole) - 11):
        path.write_bytes(whole[:length])
        for source in (path, whole[:length]):
            with fails("BAD_FILE"):
                ts.onnx.load(source)


def test_what_is_no_model_is_a_bad_file(tmp_path):
    for source in (tmp_path / "absent.onnx", tmp_path, b"<html>", b"\xff" * 64):
        with fails("BAD_FILE"):
            ts.onnx.load(source)


def test_a_file_longer_than_the_read_buffer_loads_and_is_let_go(tmp_path):
    w, path = normal(30011, dtype=f32), tmp_path / "long.onnx"
    proto = model("g (float x) => (float[] y) { y = Add(x, w) }", w=w)
    proto.doc_string = proto.graph.node[0].name = "skipped or read " * 2000
    onnx.save(proto, path)
    program = ts.onnx.load(path)
    path.write_bytes(b"")
    same(program(f32(0))[0], w)


@pytest.mark.parametrize(
    ("nodes", "problem"),
    [
        ("a = Add(x, b)\n b = Relu(a)\n y = Relu(b)", "cycle"),
        ("y = Add(x, y)", "cycle"),
        (
            "y = If(x) <then_branch = a () => (float r) { r = Relu(y) },"
            " else_branch = b () => (float r) { r = Relu(x) }>",
            "cycle",
        ),
        ("y = Add(x, ghost)", 'nothing defines the value "ghost"'),
        ("z = Relu(x)", 'nothing defines the value "y"'),
        ("y = Relu(x)\n y = Neg(x)", "defined twice"),
        ("y = Add(x)", "input 1 is missing"),
        ("y, z = Relu(x)", '"z" has no value'),
        ("y = Concat(x, x)", "`axis` is missing"),
        ("y = Concat<axis = 0.5>(x, x)", "`axis` must be an integer"),
        ("[join] y = Concat<axis = 7>(x, x)", r"(?s)axis 7 is out of range.*\[join\]:1"),
        ("y = Cast<to = 7>(x)", "declared f32"),
    ],
)
def test_a_malformed_graph_is_a_bad_file(nodes, problem):
    with fails("BAD_FILE", problem):
        load(f"g (float[3] x) => (float[3] y) {{ {nodes} }}")


def test_nodes_may_come_in_any_order():
    program = load("g (float[3] x) => (float[3] y) { y = Neg(b)\n b = Add(a, a)\n a = Relu(x) }")
    same(program(W)[0], -2 * W)


def test_one_error_lists_all_that_is_missing():
    text = """g (float x, complex64 z) => (float y) {
        a = Frobnicate(x)
        b = com.example.Fused(a)
        c = local.Inner(b)
        y = If(c) <then_branch = t () => (float r) { r = RandomNormalLike(x) },
                   else_branch = e () => (float r) { r = Frobnicate(x) }>
    }"""
    listed = "Frobnicate, RandomNormalLike, Unique, com.example.Fused, the element type complex64"
    with fails("UNSUPPORTED", listed):
        load(text + function("Inner", "(a) => (b) { b = Unique(a) }"))
    for opset in (6, 1000):
        with fails("UNSUPPORTED", f"opset {opset}"):
            load(ADD, opset, w=W)


def chain(depth, calls):
    """A model of functions, each of which calls the next so many times."""
    text = "g (float x) => (float y) { y = local.F0(x) }"
    for level in range(depth):
        body = "".join(f"v{i + 1} = local.F{level + 1}(v{i})\n" for i in range(calls))
        text += function(f"F{level}", f"(v0) => (v{calls}) {{ {body} }}")
    return text


def test_functions_are_bounded():
    with fails("BAD_FILE", "calls itself"):
        load(chain(3, 1) + function("F3", "(a) => (b) { b = local.F1(a) }"))
    with fails("LIMIT", "nest past 64"):
        load(chain(5000, 1) + function("F5000", "(a) => (b) { b = Neg(a) }"))
    with fails("LIMIT", "expands to over"):
        load(chain(50, 2) + function("F50", "(a) => (b) { b = Neg(a) }"))
    assert load(chain(60, 1) + function("F60", "(a) => (b) { b = Neg(a) }"))(f32(2)) == (-2,)


def test_subgraphs_are_bounded():
    def nested(depth):
        nodes = "r0 = Neg(x)"
        for level in range(depth):
            then = f"then_branch = a () => (float r{level}) {{ {nodes} }}"
            nodes = (
                f"r{level + 1} = If(c) <{then}, else_branch = b () => (float s) {{ s = Abs(x) }}>"
            )
        return f"g (bool c, float x) => (float r{depth}) {{ {nodes} }}"

    assert load(nested(25))(True, f32(2)) == (-2,)

    def field(tag, inner):
        length, size = len(inner), b""
        while length >= 128:
            size, length = size + bytes([length & 127 | 128]), length >> 7
        return bytes([tag << 3 | 2]) + size + bytes([length]) + inner

    graph = b""
    for _ in range(3000):
        graph = field(1, field(5, field(6, graph)))
    with fails("BAD_FILE", "recursion"):
        ts.onnx.load(field(7, graph))


@pytest.mark.parametrize("dims", [[2**40], [2**62, 4], [-3], [2], [1] * 100 + [3]])
def test_a_declared_shape_is_held_to_the_data(dims):
    for data in ({"raw_data": W.tobytes()}, {"float_data": W}):
        with fails("BAD_FILE", 'tensor "w"'):
            constant(Tensor(name="w", data_type=Tensor.FLOAT, dims=dims, **data))


def test_a_huge_declared_result_takes_no_memory_to_load():
    text = "g () => (float[] y) { y = ConstantOfShape(shape) }"
    assert load(text, shape=np.array([2**20, 2**20])).result_types == [f"f32[{2**20}, {2**20}]"]
    with fails("LIMIT"):
        load(text, shape=np.array([2**40, 2**40]))


@pytest.mark.parametrize("code", [1, 2, 3, 4, 5, 6, 7, 9, 10, 11, 12, 13, 16, 17, 19, 22])
def test_tensors_are_read_raw_and_listed(code):
    values = np.array([0, 1, -2, 3, -4]).astype(onnx.helper.tensor_dtype_to_np_dtype(code))
    raw = onnx.numpy_helper.from_array(values, "w")
    for tensor in (raw, onnx.helper.make_tensor("w", code, [5], values)):
        got = constant(tensor)
        assert (got.dtype, got.tolist()) == (values.dtype, values.tolist())


def test_a_sparse_initializer_is_scattered():
    values = onnx.numpy_helper.from_array(f32([5, 7]), "w")
    for indices in ([1, 5], [[0, 1], [1, 2]]):
        places = onnx.numpy_helper.from_array(np.array(indices))
        same(
            constant(onnx.helper.make_sparse_tensor(values, places, [2, 3])), [[0, 5, 0], [0, 0, 7]]
        )


def external(folder, **entries):
    """The path of a model in `folder` whose weight lies where `entries` say."""
    proto = model(ADD)
    tensor = proto.graph.initializer.add(name="w", data_type=Tensor.FLOAT, dims=[3])
    tensor.data_location = Tensor.EXTERNAL
    for key, value in entries.items():
        tensor.external_data.add(key=key, value=str(value))
    (folder / "data").mkdir(parents=True, exist_ok=True)
    (folder / "data" / "w.bin").write_bytes(b"skip" + W.tobytes())
    (folder / "model.onnx").write_bytes(proto.SerializeToString())
    return folder / "model.onnx"


def test_external_data_is_read_from_the_models_folder(tmp_path, monkeypatch):
    path = external(tmp_path, location="data/w.bin", offset=4, length=12)
    agree(ts.onnx.load(path)(W), (2 * W,))
    monkeypatch.chdir(tmp_path)
    agree(ts.load("model.onnx")(W), (2 * W,))
    with fails("BAD_FILE", "load the model by its path"):
        ts.onnx.load(path.read_bytes())


def test_a_linked_model_may_link_to_data_beside_its_target(tmp_path):
    target = external(tmp_path / "blobs", location="w.bin", offset=4)
    (tmp_path / "model.onnx").symlink_to(target)
    (tmp_path / "view").mkdir()
    (tmp_path / "view" / "model.onnx").symlink_to(target)
    (tmp_path / "view" / "w.bin").symlink_to(target.parent / "data" / "w.bin")
    agree(ts.onnx.load(tmp_path / "view" / "model.onnx")(W), (2 * W,))


def test_external_data_never_comes_from_elsewhere(tmp_path):
    other, folder = tmp_path / "other.bin", tmp_path / "model"
    other.write_bytes(W.tobytes())
    folder.mkdir()
    (folder / "link.bin").symlink_to(other)
    (folder / "up").symlink_to(tmp_path)
    for location in (other, "../other.bin", "data/../../other.bin", "link.bin", "up/other.bin"):
        with fails("BAD_FILE", "outside the model's folder"):
            ts.onnx.load(external(folder, location=location))


@pytest.mark.parametrize(
    "entries",
    [
        {"location": "absent.bin"},
        {"location": "data"},
        {"location": ""},
        {"offset": 5},
        {"offset": 2**64 - 1},
        {"offset": -1},
        {"length": 2**40},
        {"length": "many"},
    ],
)
def test_bad_external_data_is_a_bad_file(tmp_path, entries):
    with fails("BAD_FILE", 'tensor "w"'):
        ts.onnx.load(external(tmp_path, **{"location": "data/w.bin"} | entries))
