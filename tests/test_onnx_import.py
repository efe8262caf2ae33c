"""An imported ONNX model is an ordinary program, whatever its shapes depend on."""

import copy
import json
import pickle
import subprocess
import sys

import numpy as np
import pytest

import tensure as ts
from checks import agree, cli, close, f32, fails, normal, same
from onnx_graphs import function, load, matches_peer, model, onnx

LAYER = "g (float[n, 3] x) => (float[n, 2] y) { h = MatMul(x, w)\n y = Tanh(h) }"
RESHAPE = "g (float[n] x, int64[2] shape) => (float[?, ?] y) { y = Reshape(x, shape) }"
W = normal(3, 2, dtype=f32)


def floats(*shape):
    return normal(*shape, dtype=f32)


def ints(*values):
    return np.array(values, np.int64)


def test_a_model_loads_from_a_path_bytes_or_a_proto(tmp_path):
    proto, path, x = model(LAYER, w=W), tmp_path / "layer.onnx", floats(4, 3)
    onnx.save(proto, path)
    sources = (path, str(path), proto.SerializeToString(), proto)
    for program in (*map(ts.onnx.load, sources), ts.load(path)):
        assert isinstance(program, ts.Program)
        assert program.result_types == ["f32[n, 2]"]
        agree(program(x), (np.tanh(x @ W),))
    with fails("INVALID_ARGUMENT", "not a int"):
        ts.onnx.load(3)


def test_importing_tensure_does_not_import_onnx():
    check = "import sys, tensure; tensure.onnx.load; sys.exit('onnx' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check]).returncode == 0


def test_inputs_go_by_position_or_name():
    program = load("g (float[2] a, float[2] b) => (float[2] y) { y = Sub(a, b) }")
    a, b = f32([5, 7]), f32([1, 2])
    for got in (program(a, b), program(a, b=b), program(b=b, a=a)):
        agree(got, (a - b,))
    for args, named, problem in [
        ((a,), {}, "b is missing"),
        ((a, b, b), {}, "too many"),
        ((a, b), {"a": a}, "a is given twice"),
        ((a, b), {"c": a}, "no input `c`"),
    ]:
        with fails("INVALID_ARGUMENT", problem):
            program(*args, **named)
    with fails("DTYPE", r"input b is f64\[2\], but must be f32\[2\]"):
        program(a, np.zeros(2))
    with fails("SHAPE_MISMATCH", r"input b is f32\[1\]"):
        program(a, b[:1])


def test_an_initializer_that_is_also_an_input_is_optional():
    text = "g (float[3, 2] w, float[n, 3] x) => (float[n, 2] y) { y = MatMul(x, w) }"
    program, x = load(text, w=W), floats(4, 3)
    agree(program(x), (x @ W,))
    agree(program(x, w=2 * W), (x @ (2 * W),))
    close(ts.grad(lambda w: program(x, w=w)[0].sum())(W), x.T @ np.ones((4, 2)))


def test_transforms_work_through_a_model():
    program, x = load(LAYER, w=W), floats(5, 4, 3)

    def slopes(f):
        return ts.jit(ts.vmap(ts.grad(lambda x: f(x).sum())))(x)

    close(slopes(lambda x: program(x)[0]), slopes(lambda x: np.tanh(x @ W)))
    traced = ts.trace(lambda x: program(x)[0].T, ts.spec("f32[2*k, 3]"))
    assert traced.result_types == ["f32[2, 2*k]"]
    tape = ts.Tape()
    variable = tape.var(x[0])
    tape.backward(program(variable)[0].sum())
    close(tape.grad(variable), slopes(lambda x: np.tanh(x @ W))[0])


def test_a_model_is_optimized_certified_saved_and_opened(tmp_path):
    text = "g (float[n, 3] x) => (float[n, 3] y) { h = MatMul(x, w)\n y = MatMul(h, v) }"
    weights, x = {"w": floats(3, 40), "v": floats(40, 3)}, floats(4, 3)
    program = load(text, **weights)
    found = program.optimize()
    assert found.after.flops < found.before.flops
    ts.verify(found.certificate, program, found.program)
    program.save(tmp_path / "saved")
    opened, named = program.open_weights()
    agree(named, weights)
    for got in (found.program(x), ts.load(tmp_path / "saved")(x), opened(named, x)):
        agree(got, program(x), 1e-4)
    compiled = program.compile(math="exact")
    compiled(x)
    assert compiled.stats.kernels >= 1


def test_shape_subgraphs_become_arithmetic_on_symbols():
    text = """g (float[b, s, 6] x) => (float[?, ?, ?] y, int64 count) {
        shape = Shape(x)
        b = Gather(shape, zero)
        s = Gather(shape, one)
        rows = Mul(b, s)
        first = Unsqueeze(rows, axes)
        target = Concat<axis = 0>(first, rest)
        y = Reshape(x, target)
        count = Size(y)
    }"""
    proto = model(text, zero=np.int64(0), one=np.int64(1), axes=ints(0), rest=ints(2, -1))
    program = matches_peer(proto, [floats(2, 3, 6)], [floats(1, 5, 6)])
    assert program.result_types == ["f32[b*s, 2, 3]", "i64[]"]
    assert "concat" not in str(program)


def test_sizes_computed_in_floats_and_by_remainders_stay_symbolic():
    text = """g (float[n] x) => (float[?] y, float[?] z) {
        shape = Shape(x)
        length = Cast<to = 1>(shape)
        scaled = Mul(length, two)
        whole = Floor(scaled)
        doubled = Cast<to = 7>(whole)
        y = ConstantOfShape(doubled)
        rest = Mod(shape, four)
        z = ConstantOfShape(rest)
    }"""
    program = matches_peer(model(text, two=f32(2), four=ints(4)), [floats(7)], [floats(4)])
    assert program.result_types == ["f32[2*n]", "f32[n % 4]"]


def test_unnamed_dimensions_get_symbols_that_the_ops_tie_together():
    text = "g (float[?, ?] a, float[rows, ?] b) => (float[] y) { h = Add(a, b) y = MatMul(h, w) }"
    program = load(text, w=W)
    assert repr(program) == "<Program (f32[rows, 3], f32[rows, 3]) -> f32[rows, 2]>"


def test_calls_outside_the_general_program_are_imported_for_their_sizes():
    add = model("g (float[n, 2] a, float[m, 2] b) => (float[?, 2] y) { y = Add(a, b) }")
    program = matches_peer(add, [floats(3, 2)] * 2, [floats(1, 2), floats(3, 2)])
    with fails("SHAPE_MISMATCH", r"(?s)sizes 3 and 2 must be equal.*<model>\[y\]:1"):
        program(floats(2, 2), floats(3, 2))
    join = "g (float[past, 2] a, float[n, 2] b) => (float[?, 2] y) { y = Concat<axis = 0>(a, b) }"
    matches_peer(model(join), [floats(0, 2), floats(3, 2)])
    squeeze = model("g (float[n, 1, 2] x) => (float[] y) { y = Squeeze(x) }")
    matches_peer(squeeze, [floats(3, 1, 2)], [floats(1, 1, 2)])


def test_one_name_is_one_size():
    program = load("g (float[n] a, float[n] b) => (float[n] y) { y = Add(a, b) }")
    with fails("SHAPE_MISMATCH", "with n = 3"):
        program(floats(3), floats(1))


def test_a_table_that_is_sliced_to_a_length_bounds_it():
    text = """g (float[n] x) => (float[n] y) {
        n = Shape(x)
        part = Slice(table, zero, n)
        y = Add(part, x)
    }"""
    program = matches_peer(model(text, table=floats(8), zero=ints(0)), [floats(8)], [floats(2)])
    assert program.result_types == ["f32[n]"]
    assert "(<= n 8)" in str(program)
    with fails("SHAPE_MISMATCH"):
        program(floats(9))


def test_an_input_that_supplies_a_shape_is_specialized_on():
    x = floats(6)
    program = matches_peer(model(RESHAPE), [x, ints(2, 3)], [x, ints(3, -1)], [x, ints(2, 3)])
    close(ts.jit(ts.grad(lambda x: program(x, ints(2, 3))[0][0].sum()))(x), [1, 1, 1, 0, 0, 0])
    fixed = ts.trace(lambda x: program(x, ints(-1, 1)), ts.spec("f32[k]"))
    assert fixed.result_types == ["f32[k, 1]"]
    with fails("NOT_SPECIALIZABLE", "input shape supplies a shape"):
        ts.jit(program)(x, ints(2, 3))
    with fails("NOT_SPECIALIZABLE", "depends on shape"):
        program.optimize()
    with fails("SHAPE_MISMATCH", "6 elements"):
        program(x, ints(4, 4))
    assert "specialized at each call" in repr(program)


def test_a_model_without_one_program_is_copied_but_neither_saved_nor_pickled(tmp_path):
    program = load(RESHAPE)
    for each in program, program.compile(), ts.no_grad(program):
        assert copy.deepcopy(each)(floats(6), ints(2, 3))[0].shape == (2, 3)
        with fails("NOT_SPECIALIZABLE", "trace a call"):
            pickle.dumps(each)
    with fails("NOT_SPECIALIZABLE", "trace a call"):
        program.save(tmp_path / "model.tsp")
    assert not list(tmp_path.iterdir())


def test_an_input_of_unknown_rank_is_typed_at_the_call():
    matches_peer(model("g (float[] x) => (float[] y) { y = Relu(x) }"), [floats(2)], [floats(2, 3)])


def test_a_shape_that_depends_on_data_is_refused():
    with fails("UNSUPPORTED", r"(?s)NonZero.*depends on data"):
        load("g (float[100] x) => (int64[1, ?] y) { y = NonZero(x) }")


def test_an_index_out_of_range_names_its_node():
    program = load("g (int64[n] i) => (float[n, 2] y) { [lookup] y = Gather(w, i) }", w=W)
    same(program(ints(-1, 0))[0], W[[-1, 0]])
    with fails("INDEX_OUT_OF_RANGE", r"(?s)index 3 .*<model>\[lookup\]"):
        program(ints(3))


@pytest.mark.parametrize(
    ("opset", "nodes"),
    [
        (11, "y = Softmax(x)"),
        (13, "y = Softmax(x)"),
        (12, "y = LogSoftmax<axis = 0>(x)"),
        (11, "y = Hardmax(x)"),
        (11, "y = ReduceSum<axes = [1], keepdims = 0>(x)"),
        (13, "y = ReduceSum(x, one)"),
        (17, "y = ReduceMax<axes = [-1, 0]>(x)"),
        (18, "y = ReduceMean(x, one)"),
        (11, "h = Unsqueeze<axes = [0, -1]>(x)\n y = Squeeze<axes = [0]>(h)"),
        (11, "y, rest = Split<axis = 2, split = [1, 3]>(x)"),
        (18, "rest, y = Split<axis = 1, num_outputs = 2>(x)"),
        (9, "y = Slice<starts = [1], ends = [100], axes = [2]>(x)"),
        (13, "y = Slice(x, far, farther, one, back)"),
        (10, "y = Clip<min = -0.5>(x)"),
        (13, "y = Clip(x, , half)"),
        (10, "y = Pad<pads = [0, 1, 0, 0, 0, 2], value = 1.5>(x)"),
        (11, "y = Pad(x, pads, half)"),
        (9, "y, i = TopK<k = 2>(x)"),
        (11, 'y = MaxPool<kernel_shape = [2], strides = [3], auto_pad = "SAME_LOWER">(x)'),
        (11, "y = AveragePool<kernel_shape = [3], strides = [2], pads = [0, 1], ceil_mode = 1>(x)"),
        (11, "all = SplitToSequence<axis = 1, keepdims = 0>(x)\n y = SequenceAt(all, last)"),
        (11, "all = SplitToSequence<axis = 2>(x)\n y = ConcatFromSequence<axis = 0>(all)"),
    ],
)
def test_an_op_is_read_by_the_rules_of_its_opset(opset, nodes):
    constants = {"one": ints(1), "back": ints(-1), "far": ints(-9), "farther": ints(-(2**63))}
    constants |= {"half": f32(0.5), "pads": ints(0, -1, 2, 1, 0, -1), "last": np.int64(-1)}
    for shape in ("2, 3, 4", "n, 3, 4", "n, 3, w"):
        proto = model(f"g (float[{shape}] x) => (float[] y) {{ {nodes} }}", opset, **constants)
        matches_peer(proto, [floats(2, 3, 4)])


def test_a_convolution_takes_symbolic_images():
    text = """g (float[n, 4, h, w] x) => (float[] y) {
        c = Conv<group = 2, pads = [1, 0, 2, 1], strides = [2, 1], dilations = [1, 2]>(x, k, b)
        z = BatchNormalization(c, b, b, b, variance)
        p = MaxPool<kernel_shape = [2, 2], strides = [2, 2], ceil_mode = 1>(z)
        y = GlobalAveragePool(p)
    }"""
    proto = model(text, k=floats(6, 2, 3, 2), b=floats(6), variance=floats(6) ** 2 + 1)
    program = matches_peer(proto, [floats(2, 4, 9, 8)], [floats(1, 4, 6, 5)])
    assert program.result_types == ["f32[n, 6, 1, 1]"]


def test_a_quantized_product_contracts_its_8_bit_operands():
    text = """g (float[n, 5] x) => (int32[n, 3] y) {
        q, scale, zero = DynamicQuantizeLinear(x)
        y = MatMulInteger(q, w, zero, zeros)
    }"""
    weights = {"w": np.uint8(np.arange(15).reshape(5, 3) * 17), "zeros": np.uint8([3, 200, 0])}
    matches_peer(model(text, **weights), [floats(4, 5)], [np.zeros((1, 5), f32)])


def test_functions_take_attributes_defaults_and_omitted_inputs():
    text = """g (float[n] x) => (float[n] y, float[n] z) {
        y = local.Outer<slope = 0.5>(x)
        z = local.Outer(x)
    }"""
    text += function(
        "Outer", "<slope: float = 3.0> (a) => (b) { b = local.Inner<k: float = @slope>(a) }"
    )
    text += function(
        "Inner", "<k> (a, low) => (b) { c = LeakyRelu<alpha: float = @k>(a)\n b = Clip(c, low) }"
    )
    x = f32([-2, 1])
    agree(load(text)(x), (f32([-1, 1]), f32([-6, 1])))


def test_a_function_has_its_own_opset():
    text = "g (float[2, 3, 4] x) => (float[] y) { y = local.Old(x) }"
    x = floats(2, 3, 4)
    (got,) = load(text + function("Old", "(a) => (b) { b = Softmax(a) }", opset=11))(x)
    close(got, np.exp(x) / np.exp(x).sum((1, 2), keepdims=True))


def test_a_branch_on_data_is_a_region():
    text = """g (float[n] x) => (float[n] y) {
        total = ReduceSum<keepdims = 0>(x)
        positive = Greater(total, zero)
        y = If(positive) <
            then_branch = a () => (float[] r) { s = Shape(x) t = Expand(total, s) r = Mul(x, t) },
            else_branch = b () => (float[] r) { r = Neg(x) }>
    }"""
    program = matches_peer(model(text, zero=f32(0)), [f32([1, 2])], [f32([-1, -2, 1])])
    assert "switch" in str(program)
    close(ts.grad(lambda x: program(x)[0].sum())(f32([1, 2])), [6, 6])


def test_a_branch_on_sizes_may_change_the_rank():
    text = """g (float[n, 2] x) => (float[] y) {
        rows = Shape<end = 1>(x)
        single = Equal(rows, one)
        y = If(single) <
            then_branch = a () => (float[] r) { r = Squeeze(x, zero) },
            else_branch = b () => (float[] r) { r = Identity(x) }>
    }"""
    matches_peer(model(text, one=ints(1), zero=ints(0)), [floats(1, 2)], [floats(3, 2)])


def test_a_loop_on_data_is_a_while():
    text = """g (int64 most, float[n] x) => (float[n] y) {
        y = Loop(most, yes, x) <body = b (int64 i, bool c, float[n] h) => (again, next) {
            next = Add(h, x)
            total = ReduceSum<keepdims = 0>(next)
            again = Less(total, limit)
        }>
    }"""
    x = f32([1, 2])
    calls = [[np.array(most), x] for most in (100, 2, 0, -1)]
    program = matches_peer(model(text, yes=np.array(True), limit=f32(20)), *calls)
    assert "while" in str(program)
    close(ts.grad(lambda x: program(100, x)[0].sum())(x), [7, 7])


def test_a_loop_over_a_size_is_a_scan_with_outputs():
    text = """g (float[n, 2] x) => (float[2] y, float[n, 2] sums) {
        shape = Shape(x)
        n = Gather(shape, zero)
        y, sums = Loop(n, , start) <body = b (int64 i, bool c, float[2] h) => (d, a, e) {
            d = Identity(c)
            row = Gather(x, i)
            a = Add(h, row)
            e = Identity(a)
        }>
    }"""
    proto = model(text, zero=np.int64(0), start=f32([0, 1]))
    program = matches_peer(proto, [floats(5, 2)], [floats(1, 2)])
    assert program.result_types == ["f32[2]", "f32[n, 2]"]


def test_a_loop_whose_shapes_vary_is_unrolled():
    text = """g (int64 trips, float[2] x) => (float[?] y) {
        y = Loop(trips, , x) <body = b (int64 i, bool c, float[?] h) => (bool d, float[?] next) {
            d = Identity(c)
            next = Concat<axis = 0>(h, x)
        }>
    }"""
    program = matches_peer(model(text), *([np.array(trips), floats(2)] for trips in (0, 3)))
    with fails("LIMIT", "unrolled"):
        program(10**9, floats(2))


def test_a_scan_follows_its_axes_and_directions():
    text = """g (float[2] start, float[2, n] a, float[n, 2] b) => (float[2] y, float[2, n] all) {
        y, all = Scan(start, a, b) <
            num_scan_inputs = 2, scan_input_axes = [1, 0], scan_input_directions = [1, 0],
            scan_output_axes = [-1], scan_output_directions = [1],
            body = s (float[2] h, float[2] p, float[2] q) => (float[2] next, float[2] out) {
                scaled = Mul(h, p)
                next = Add(scaled, q)
                out = Sub(next, start)
            }>
    }"""
    matches_peer(model(text), [floats(2), floats(2, 4), floats(4, 2)])


def test_the_backend_runs_models_and_nodes():
    backend, x = ts.onnx.Backend, floats(4, 3)
    assert backend.supports_device("CPU") and not backend.supports_device("CUDA:0")
    proto = model(LAYER, w=W)
    assert backend.is_compatible(proto) and not backend.is_compatible(proto, "CUDA")
    assert not backend.is_compatible(model("g (float x) => (float y) { y = Frobnicate(x) }"))
    prepared = backend.prepare(proto, math="exact")
    for got in (*map(prepared.run, ([x], {"x": x}, x)), backend.run_model(proto, [x])):
        close(got["y"], np.tanh(x @ W))
        close(got[0], np.tanh(x @ W))
    node = onnx.helper.make_node("Clip", ["x", "", "high"], ["y"])
    same(backend.run_node(node, [x, f32(0)])[0], np.minimum(x, 0))
    node = onnx.helper.make_node("Softmax", ["x"], ["y"], axis=0)
    close(backend.run_node(node, [x], opset_version=11)[0].sum(), 1)


def test_every_command_takes_a_model(tmp_path):
    layer, fast, proof = (tmp_path / name for name in ("layer.onnx", "fast.tsp", "proof.json"))
    onnx.save(model(LAYER, w=W), layer)
    assert cli("check", layer).stdout == "main(x: f32[n, 3]) -> f32[n, 2]\n"
    close(json.loads(cli("run", layer, "x=[[1, 0, 0]]", "--json").stdout), [np.tanh(W[:1])])
    for words in [
        ("opt", layer, "-o", fast, "--certificate", proof),
        ("verify", proof, layer, fast),
        ("explain", layer),
        ("emit", layer, "--to", "text"),
        ("bench", layer),
    ]:
        done = cli(*words)
        assert done.returncode == 0, done.stderr


def test_the_command_line_specializes_a_model_on_its_inputs(tmp_path):
    path = tmp_path / "reshape.onnx"
    onnx.save(model(RESHAPE), path)
    done = cli("run", path, "x=[1, 2, 3, 4]", "shape=[2, 2]", "--json")
    assert json.loads(done.stdout) == [[[1, 2], [3, 4]]]
    assert "(reshape x (2 3))" in cli("emit", path, "shape=[2, 3]", "--to", "text").stdout
    done = cli("check", path)
    assert done.returncode == 1 and "NOT_SPECIALIZABLE" in done.stderr
