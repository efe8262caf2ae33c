"""Exported models pass `onnx.checker`, and give on ONNX Runtime what the interpreter gives."""

import collections

import numpy as np
import pytest

import outside
import tensure as ts
import tensure.numpy as tnp
from checks import cli, close, f32, f64, fails, inf, nan, normal, same

onnx, ort = outside.package("onnx"), outside.package("onnxruntime")


def session(model):
    onnx.checker.check_model(model, full_check=True)
    options = ort.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    runtime = ort.InferenceSession(model, options, ["CPUExecutionProvider"])
    names = [value.name for value in runtime.get_inputs()]
    return lambda *args: runtime.run(None, dict(zip(names, map(np.asarray, args), strict=True)))


def op_counts(model):
    return collections.Counter(node.op_type for node in onnx.load_from_string(model).graph.node)


def exported(f, *calls, specs=None, requires=(), tolerance=1e-5):
    """Holds the model of `f` to the interpreter on each call, and gives the counts of its ops."""
    program = ts.trace(f, *(map(ts.spec, specs) if specs else calls[0]), requires=requires)
    model, reference = program.to_onnx(), program.compile(backend="reference")
    run = session(model)
    for args in calls:
        for got, want in zip(run(*args), ts.tree.leaves(reference(*args)), strict=True):
            assert got.dtype == want.dtype
            close(got, want, tolerance) if want.dtype.kind == "f" else same(got, want)
    return op_counts(model)


def single(*shape, seed=0):
    return normal(*shape, dtype=f32, seed=seed)


SYMBOLIC = {
    "reshape": lambda x: (x.reshape(-1), x.T.reshape(x.shape), x.reshape(x.shape[1], -1)),
    "slices": lambda x: (x[1:], x[:, ::2], x[::-1, :-1], x[-1], x[2:, 1:].reshape(-1)),
    "empty folds": lambda x: (x[1:].sum(0), x[1:].prod(0), x[:, 2:].max(1, initial=-inf)),
    "integers": lambda x: [
        f((x[:, 1:] * 9).astype("i2"), 1) for f in (np.sum, np.prod, np.cumprod)
    ],
    "running": lambda x: (x.cumsum(0), x[1:].cumprod(0), np.maximum.accumulate(x, 1)),
    "products": lambda x: (x @ x.T, x[1:].T @ x[1:], np.einsum("ij,ij->j", x, x)),
    "sizes": lambda x: x.mean() + x.shape[0] // 2 + (x.shape[0] - 4) // x.shape[1] + x.size % 3,
    "joins": lambda x: (np.concatenate([x, x[1:]]), np.pad(x, 1), np.tril(x), np.tile(x, 2)),
    "sort": lambda x: (np.sort(x, 0), np.argsort(x[1:]), np.argmax(x, 1)),
    "indexing": lambda x: (x[np.argmin(x, 0)], x.at[np.argmin(x, 0)].set(x[0] * 2)),
    "strided gradient": ts.grad(lambda x: (x[1::2, ::3] ** 2).sum() + x[np.argmax(x, 0)].sum()),
    "hartley": lambda x: (ts.hartley.fht(x), ts.hartley.ifht(x, axes=[0])),
    "solve": lambda x: tnp.linalg.solve(x @ x.T + tnp.eye(x.shape[0]), x),
    "scan": lambda x: ts.scan(lambda h, row: (h * 0.5 + row, h), x[0], x[1:], reverse=True),
}


@pytest.mark.parametrize("name", SYMBOLIC)
def test_one_model_serves_every_size(name):
    calls = [(normal(*shape),) for shape in [(1, 1), (2, 7), (5, 1), (6, 4)]]
    exported(SYMBOLIC[name], *calls, specs=["f64[n, m]"], tolerance=1e-11)


def test_sizes_are_solved_from_derived_axes():
    def f(x, y):
        return x.reshape(2, -1).sum(0), y.shape[0] + x.shape[0]

    calls = [(normal(2 * n), normal(m * m + n)) for n, m in [(1, 1), (3, 4)]]
    exported(f, *calls, specs=["f64[2*n]", "f64[m*m + n]"])
    run = session(ts.trace(f, ts.spec("f64[2*n]"), ts.spec("f64[m*m + n]")).to_onnx())
    with pytest.raises(Exception, match=r"SHAPE_MISMATCH: axis 0 of y must have size m\*m \+ n"):
        run(normal(2), normal(3))


def test_requirements_and_checks_stop_the_model():
    specs = ts.spec("f32[n] > 0"), ts.spec("i64[]")
    run = session(ts.trace(lambda x, i: x[i], *specs, requires="n % 2 == 0").to_onnx())
    same(run(f32([1, 2]), -1)[0], 2)
    for args, code in [
        ((f32([1, 2]), 2), "INDEX_OUT_OF_RANGE"),
        ((f32([1, 2, 3]), 0), "REQUIRES_VIOLATED: n % 2 == 0"),
        ((f32([1, -2]), 0), "REQUIRES_VIOLATED"),
    ]:
        with pytest.raises(Exception, match=code):
            run(*args)


def test_sizes_that_the_program_does_not_admit_stop_the_model():
    specs = ts.spec("f32[n]"), ts.spec("f32[n]")
    run = session(ts.trace(lambda x, y: np.mean(x * y), *specs).to_onnx())
    same(run(f32([1, 2]), f32([4, 1]))[0], 3)
    for args, code in [
        ((f32([1]), f32([1, 2, 3])), "SHAPE_MISMATCH: axis 0 of . must have size n"),
        ((f32([]), f32([])), "REQUIRES_VIOLATED: n must be at least 1"),
    ]:
        with pytest.raises(Exception, match=code):
            run(*args)


def test_a_check_fails_only_in_the_branch_that_runs():
    def f(x, i):
        return ts.cond(i < 3, lambda: x[i], lambda: x[i - 3]), ts.cond(i > 9, lambda: x[i], x.sum)

    exported(f, (normal(3), np.int64(1)), (normal(3), np.int64(5)))


def test_gradients_of_loops_with_any_number_of_trips():
    def f(x):
        y = ts.while_loop(lambda y: (y * y).sum() < 50, lambda y: y * 1.5 + np.sin(y), x)
        return ts.scan(lambda h, row: (np.tanh(h + row), None), y[0], y)[0] ** 2

    calls = [(f64([9, 9]),), (f64([5]),), (normal(4),)]
    exported(ts.value_and_grad(f), *calls, specs=["f64[n]"], tolerance=1e-11)
    exported(ts.hessian(f), calls[2], tolerance=1e-10)


def test_a_switch_clamps_its_index():
    branches = [np.sin, np.cos, np.tanh, np.abs, np.exp]
    exported(
        lambda i, x: ts.switch(i, branches, x), *[(np.int64(i), normal(3)) for i in range(-1, 7)]
    )


@pytest.mark.parametrize("dtype", [f32, f64])
def test_factorizations_spoil_only_the_matrix_that_fails(dtype):
    def f(a, b):
        triangular = [ts.linalg.solve_triangular(a, b, lower=lower) for lower in (True, False)]
        linalg = tnp.linalg
        return linalg.solve(a, b), linalg.cholesky(a), linalg.det(a), linalg.slogdet(a), triangular

    square, pivoting = normal(4, 4), np.eye(4)[[1, 2, 3, 0]] * [1, -2, 3, 4] + 0.01
    a = np.stack([square @ square.T + np.eye(4), pivoting, np.diag([1, 0, 2, 3]), square * nan])
    a[0, 0, 3] = 0.5
    exported(
        f,
        (a.astype(dtype), normal(4, 4, 2, dtype=dtype)),
        tolerance=1e-4 if dtype == f32 else 1e-11,
    )


def test_a_determinant_survives_a_partial_product_that_overflows():
    exported(tnp.linalg.det, (np.diag([1e200, 1e200, 1e-300, -1e-99]),), tolerance=1e-11)


def test_sorting_is_stable_and_puts_nan_last():
    x = f32([[nan, 0, inf, -0.0, 1, nan, 0, -inf, 1]])
    exported(np.argsort, (x,))
    exported(np.argsort, (np.uint64([2**63, 1, 2**64 - 1, 1]),))


def test_the_last_update_wins_and_nan_spreads():
    def f(x, i, updates):
        return x.at[i].set(updates), x.at[i].max(updates), updates.max(), np.minimum(x, nan)

    exported(f, (single(4), np.int64([1, 2, 1, 1]), f32([5, nan, 7, 6])))


def test_random_numbers_keep_their_bits():
    def f(key):
        first, second = ts.random.split(key)
        return ts.random.randint(first, (9,), 0, 1000), ts.random.normal(second, (9,))

    exported(f, (ts.random.key(7),), tolerance=1e-13)


@pytest.mark.parametrize(
    ("shape", "kernel", "options"),
    [
        ("f32[b, 4, h, w]", (6, 4, 3, 3), {"padding": 1, "stride": 2}),
        ("f32[b, 4, h, w]", (4, 1, 3, 2), {"padding": "same", "groups": 4, "dilation": 2}),
        ("f32[b, 4, h]", (6, 2, 3), {"padding": 2, "stride": 3, "groups": 2}),
    ],
)
def test_a_convolution_and_its_gradients_are_convolutions(shape, kernel, options):
    def f(x, weight):
        return ts.nn.conv(x, weight, **options)

    specs = [shape, f"f32{list(kernel)}"]
    calls = [
        (single(*sizes[: len(kernel)]), single(*kernel)) for sizes in [(1, 4, 5, 6), (3, 4, 8, 7)]
    ]
    forward = exported(f, *calls, specs=specs)
    assert forward["Conv"] == 1
    assert not forward.keys() & {"Transpose", "Pad", "MatMul"}
    loss = ts.grad(lambda x, weight: np.sin(f(x, weight)).sum(), (0, 1))
    backward = exported(loss, *calls, specs=specs, tolerance=1e-4)
    assert (backward["Conv"], backward["ConvTranspose"], backward["MatMul"]) == (2, 1, 0)


def test_pooling_is_pooling_and_keeps_nan_and_infinity():
    def f(x):
        return ts.nn.max_pool(x, 3, 2, 1), ts.nn.avg_pool(x, 2, 2, 1)

    x = single(2, 3, 6, 5)
    odd = x.copy()
    odd[0, 0], odd[1, 1, 2, 2] = -inf, nan
    counts = exported(f, (x,), (odd,))
    assert (counts["MaxPool"], counts["AveragePool"]) == (1, 1)
    assert not counts.keys() & {"Gather", "Pad", "Concat", "Div"}


def test_layers_become_the_ops_that_runtimes_are_quick_at():
    weight, gain, bias = single(8, 8), single(8), single(8, seed=1)

    def f(x, mask):
        y = ts.nn.layer_norm(ts.nn.relu(x @ weight.T + bias), (8,), gain, bias)
        return ts.nn.softmax(ts.nn.gelu(y, approximate=False) + mask), ts.nn.relu6(y * 9).mean(1)

    masks = np.zeros((2, 5, 8), f32)
    masks[1, 0], masks[1, 1, 2:], masks[1, 2, 0] = -inf, -inf, inf
    counts = exported(
        f, *[(single(3, 5, 8), mask) for mask in masks], specs=["f32[b, n, 8]", "f32[n, 8]"]
    )
    wanted = ["MatMul", "Relu", "LayerNormalization", "Gelu", "Softmax", "Clip", "ReduceMean"]
    assert [counts[op] for op in wanted] == [1] * len(wanted)
    assert not counts.keys() & {"Expand", "Transpose", "Exp", "Sqrt", "Where", "Reshape"}


def test_gelu_is_found_as_models_spell_it():
    def f(x):
        cubic = np.tanh((x + x**3 * 0.044715) * 0.7978845608028654)
        return x * (ts.special.erf(x / 2**0.5) + 1) * 0.5, x * 0.5 * (cubic + 1)

    assert exported(f, (single(20) * 3,)) == {"Gelu": 2}


def test_quantization_saturates():
    def f(x, scale, zero):
        return (np.rint(x / scale) + zero.astype(f32)).astype("u1")

    x = np.tile(f32([nan, inf, -inf, 1e9, -9, 0.25, 0.75, 125.8, -1.25]), 5)
    assert exported(f, (x, f32(0.5), np.uint8(3))) == {"QuantizeLinear": 1}


def test_products_of_bytes_are_exact():
    def f(a, b):
        return a.astype("i4") @ b.astype("i4"), a.astype("i4").sum(1)

    args = np.full((3, 64), 255, "u1"), np.int8([[127, -128]] * 64)
    assert exported(f, args)["MatMulInteger"] == 1


def test_work_on_constants_is_done_while_exporting():
    a, b = single(40, 30), single(30, 20)
    program = ts.trace(lambda x: x @ a @ b * 2, ts.spec("f32[5, 40]")).optimize().program
    model = program.to_onnx()
    assert op_counts(model) == {"MatMul": 1}
    assert len(model) < 40 * 20 * 4 + 500
    close(session(model)(single(5, 40))[0], single(5, 40) @ a @ b * 2, 1e-4)


def test_a_weight_is_stored_once_and_never_widened():
    table, narrow = single(100, 50), single(50, 200).astype("f2")

    def tied(i):
        shared = tnp.asarray(table)
        return shared[i] @ shared.T

    program = ts.trace(tied, np.int64([1]))
    assert len(program.to_onnx()) < 1.1 * table.nbytes
    assert len(ts.trace(lambda x: x @ narrow.T, narrow).to_onnx()) < 1.1 * narrow.nbytes


def test_names_survive_and_never_collide():
    program = ts.trace(
        lambda result0, tree: (result0, result0, 1.0), ts.spec("f32[n, 2]"), [1.0, 2]
    )
    graph = onnx.load_from_string(program.to_onnx()).graph
    assert [value.name for value in graph.input] == ["result0", "tree_0", "tree_1"]
    assert [value.name for value in graph.output] == ["result0", "result1", "result2"]
    assert [
        dim.dim_param or dim.dim_value for dim in graph.output[1].type.tensor_type.shape.dim
    ] == ["n", 2]
    same(session(program.to_onnx())(single(3, 2), 1.0, 2)[1], single(3, 2))
    exported(lambda result0: -result0, (normal(2),))


def test_an_export_is_imported_again():
    def f(x):
        _, rows = ts.scan(lambda h, row: (np.tanh(h + row),) * 2, x[0], x)
        return ts.nn.softmax(rows @ x.T)[np.argmax(x, 0)], ts.cond(x.sum() > 0, np.sin, np.cos, x)

    program = ts.trace(f, ts.spec("f32[n, 3]"))
    again = ts.onnx.load(program.to_onnx())
    assert again.result_types == program.result_types
    for got, want in zip(again(single(4, 3)), program(single(4, 3)), strict=True):
        close(got, want)


def test_what_a_model_cannot_hold_is_refused():
    with fails("UNSUPPORTED", "needs an output"):
        ts.trace(lambda x: None, normal(2)).to_onnx()

    def nested(depth):
        return lambda x: ts.cond(x > depth, nested(depth - 1), np.sin, x) if depth else x

    exported(nested(30), (f64(99),))
    with fails("LIMIT", "30 levels"):
        ts.trace(nested(31), f64(0)).to_onnx()


def test_emit_writes_a_model_for_all_sizes_or_for_one(tmp_path):
    source, model = tmp_path / "norm.tsr", tmp_path / "norm.onnx"
    source.write_text("(def main ((x (f64 n))) (sqrt (reduce sum (mul x x) (0))))")
    for options, size in [((), "n"), (("--size", "n=2"), 2)]:
        assert cli("emit", source, "--to", "onnx", "-o", model, *options).returncode == 0
        (dim,) = onnx.load(model).graph.input[0].type.tensor_type.shape.dim
        assert (dim.dim_param or dim.dim_value) == size
        same(session(model.read_bytes())(f64([3, 4]))[0], 5)
