"""ONNX's own node tests, as they are and mutated, and the manual's list of what is refused."""

import random
import re
import warnings
from pathlib import Path

import numpy as np
import pytest

import outside
import tensure as ts
from tensure import _native

onnx = outside.package("onnx")

MANUAL = (Path(__file__).parents[1] / "docs" / "onnx.md").read_text()
# The cases that give other numbers than their references do. docs/onnx.md has the reasons.
KNOWN_WRONG = re.compile(
    "test_(cast(like)?_FLOAT(16)?_to_INT4(_expanded)?|dft_inverse(_opset19)?"
    "|attention_4d_causal_fp16_expanded"
    "|averagepool_3d_dilations_large_count_include_pad_is_1_ceil_mode_is_True)"
)


def array(value):
    is_proto = isinstance(value, onnx.TensorProto)
    return onnx.numpy_helper.to_array(value) if is_proto else np.asarray(value)


def is_in_scope(case):
    graph = case.model.graph
    kinds = {port.type.tensor_type.elem_type for port in (*graph.input, *graph.output)}
    outside_ops = re.compile("Random|Bernoulli|Multinomial|Optional|String|Regex|TfIdf")
    return (
        not kinds & {onnx.TensorProto.UNDEFINED, onnx.TensorProto.STRING}
        and not any(node.domain or outside_ops.search(node.op_type) for node in graph.node)
        and "training_dropout" not in case.name
    )


@pytest.fixture(scope="module")
def cases():
    with warnings.catch_warnings(action="ignore"):
        made = outside.package("onnx.backend.test.loader").load_model_tests(kind="node")
    return list(filter(is_in_scope, made))


def matches(got, want, case):
    if (got.shape, got.dtype) != (want.shape, want.dtype):
        return False
    if want.dtype.kind in "biu":
        return np.array_equal(got, want)
    rtol = max(case.rtol, 2**-6 if want.dtype.name == "bfloat16" else 0)
    return np.allclose(got.astype("f8"), want.astype("f8"), rtol, case.atol, equal_nan=True)


def passes(case):
    run = ts.onnx.Backend.prepare(case.model).run
    return all(
        matches(got, array(want), case)
        for inputs, outputs in case.data_sets
        for got, want in zip(run(list(map(array, inputs))), outputs, strict=True)
    )


def test_each_node_test_passes_or_is_unsupported(cases):
    wrong, refused = set(), {}
    for case in cases:
        try:
            wrong |= set() if passes(case) else {case.name}
        except ts.Error as error:
            refused[case.name] = error
    assert {name for name in wrong if not KNOWN_WRONG.fullmatch(name)} == set()
    assert len(wrong) <= len(cases) / 100
    assert {name: error for name, error in refused.items() if error.code != "UNSUPPORTED"} == {}
    assert len(wrong) + len(refused) <= 0.08 * len(cases)


def test_the_manual_lists_exactly_the_operators_that_are_refused():
    schemas = onnx.defs.get_all_schemas_with_history()
    known = {s.name for s in schemas if not s.domain and s.since_version <= _native.NEWEST_OPSET}
    supported = set(_native.onnx_operators())
    section = MANUAL.split("### Operators that are refused")[1].split("###")[0]
    assert supported <= known
    assert set(re.findall(r"`(\w+)`", section)) == known - supported


EXTREMES = [0, 1, -1, 2, 3, 5, -7, 64, 2**31 - 1, 2**31, 2**62, 2**63 - 1, -(2**63)]


def mutate(model, rng):
    """Changes one thing in the model that the protobuf decoder has no quarrel with."""
    graph, extreme = model.graph, rng.choice(EXTREMES)
    node = rng.choice(graph.node)
    attribute = rng.choice(node.attribute or [node.attribute.add(name="axis", type=2)])
    dims = rng.choice(graph.input).type.tensor_type.shape.dim if graph.input else []
    match rng.randrange(9):
        case 0 if attribute.ints:
            attribute.ints[rng.randrange(len(attribute.ints))] = extreme
        case 0 | 1:
            attribute.i, attribute.f = extreme, rng.choice([0, -1, np.inf, np.nan])
            del attribute.ints[:1]
        case 2 if dims:
            rng.choice(dims).dim_value = extreme
        case 3 if dims:
            rng.choice(dims).dim_param = rng.choice("ab")
        case 4:
            del dims[: rng.randrange(1, 4)]
        case 5 if graph.input:
            rng.choice(graph.input).type.tensor_type.elem_type = rng.choice([1, 2, 7, 9, 10])
        case 6 if node.input:
            node.input[rng.randrange(len(node.input))] = rng.choice([*node.input, ""])
        case 7:
            node.op_type = rng.choice(_native.onnx_operators())
        case _:
            model.opset_import[0].version = rng.randrange(7, 30)


def mutant(case, rng):
    """The bytes of the case's model, with some inputs made constants, and then damaged."""
    model = onnx.ModelProto.FromString(case.model.SerializeToString())
    for port, value in zip(model.graph.input, map(array, case.data_sets[0][0]), strict=False):
        if value.size <= 16 and rng.random() < 0.8:
            value = value.copy()
            if value.dtype == np.int64 and value.size and rng.random() < 0.3:
                value.flat[rng.randrange(value.size)] = rng.choice(EXTREMES)
            model.graph.initializer.append(onnx.numpy_helper.from_array(value, port.name))
    if rng.random() < 0.8:
        for _ in range(rng.randrange(1, 3)):
            mutate(model, rng)
        return model.SerializeToString()
    data = bytearray(model.SerializeToString())
    for _ in range(rng.randrange(1, 4)):
        data[rng.randrange(len(data))] = rng.randrange(256)
    return bytes(data)


def test_a_mutated_model_loads_or_gets_a_named_error(cases):
    small = [case for case in cases if len(case.model.graph.node) <= 12]
    codes = set()
    for seed in range(6000):
        rng = random.Random(seed)
        case = rng.choice(small)
        try:
            ts.onnx.load(mutant(case, rng))
            codes.add("loaded")
        except ts.Error as error:
            assert error.code != "INTERNAL", (seed, case.name, error)
            codes.add(error.code)
    assert codes >= {"loaded", "BAD_FILE", "UNSUPPORTED", "SHAPE_MISMATCH", "DTYPE", "LIMIT"}
