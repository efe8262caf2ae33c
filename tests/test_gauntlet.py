"""The gauntlet admits only laws that are true and that pay, and says where each other one fell."""

import json
import re

import numpy as np
import pytest

import tensure as ts
import tensure.numpy as tnp
from discovery import corpus, discover, tensure, write

FLOATS = ":when (is result f32 f64)"
# Each holds wherever the corpus has its left side, and is false on what its name says.
PLANTED = {
    "mixed-ranks": f"real (sum (div x (broadcast s))) => (div (sum x) (amax s)) {FLOATS}",
    "broadcast": f"real (cumsum (mul x (broadcast s))) => (mul (cumsum x) s) {FLOATS}",
    "ties": "exact (gt x y) => (ge x y) :when (is x float)",
    "zeros": "exact (le x 0) => (lt x 0) :when (is x float)",
    "signs": "real (sqrt (add x y)) => (sqrt (add (abs x) (abs y)))",
    "not-a-number": "exact (eq x x) => true",
    "integers": "real (div x y) => (mul x (div 1 y))",
    "large-values": "real (tanh x) => (min (tanh x) (div 4000 (abs x)))",
    "small-values": "real (sqrt (add x 1e-12)) => (sqrt (max (add x 1e-12) 2e-12))",
    "edge-of-guard": "real (sum (div x (broadcast s))) => (div (sum x) (amax s)) "
    ":when (and (is result f32 f64) (> (size sum) 0) (or (apart sum s) (= (size sum s) 40)))",
}


def judge(programs, directory, laws, *options):
    """The verdict on each of `laws`, by its name."""
    rows = ('(law {} {} "" {})'.format(name, *row.split(" ", 1)) for name, row in laws.items())
    (directory / "mine.laws").write_text("(version 1)\n" + "\n".join(rows))
    store, candidates = directory / "store.db", directory / "mine.laws"
    report = discover(programs, "--store", store, "--candidates", candidates, *options)
    return {verdict["law"]["name"]: verdict for verdict in report["verdicts"]}


@pytest.fixture(scope="module")
def planted(tmp_path_factory):
    return judge(corpus(), tmp_path_factory.mktemp("planted"), PLANTED)


def arguments(witness):
    def array(dtype, shape, elements, **_):
        dtype = {"f32": "float32", "f64": "float64", "bool": "bool"}.get(dtype, "int64")
        values = [word == "true" if dtype == "bool" else float(word) for word in elements]
        return np.array(values, dtype).reshape(shape)

    return [array(**argument) for argument in witness["arguments"]]


@pytest.mark.parametrize("name", PLANTED)
def test_a_law_that_holds_only_on_the_corpus_falls_with_a_witness(planted, name):
    verdict = planted[name]
    assert verdict["sites"] > 0
    assert verdict["fell"]["stage"] == ("arithmetic" if name == "not-a-number" else "witnesses")

    witness = verdict["fell"]["witness"]
    program = ts.parse(witness["program"])
    if name == "integers":
        assert witness["arguments"][0]["dtype"][0] in "iu"
        assert int(witness["left"]) != int(witness["right"])
        return
    sides = program.compile(backend="reference")(*arguments(witness))
    left, right = (side.flat[witness["element"]] for side in sides)
    assert np.isfinite(left) and not np.isclose(left, right, rtol=1e-6, atol=0)


def test_a_witness_has_what_the_corpus_lacks(planted):
    def given(name):
        return arguments(planted[name]["fell"]["witness"])

    assert np.isnan(given("not-a-number")[0]).any()
    assert (given("zeros")[0] == 0).any()
    assert (given("ties")[0] == given("ties")[1]).any()
    edge = planted["edge-of-guard"]["fell"]["witness"]
    summed = re.search(r"\(reduce max s \((.*?)\)", edge["program"])[1].split()
    assert np.prod([edge["arguments"][1]["shape"][int(axis)] for axis in summed]) == 40
    assert "(apart cumsum s)" in planted["broadcast"]["fell"]["repair"]


def program(f, *specs):
    return ts.trace(f, *map(ts.spec, specs))


M, V = "f32[48, 40]", "f32[40]"


def test_a_law_that_takes_a_maximum_for_unique_falls_on_ties(tmp_path):
    law = {
        "unique": "real (sum (cast (not (lt x (broadcast (amax x)))))) => 1 :when (and (is x f32)"
        " (is result f32) (same sum amax) (same broadcast sum) (> (size sum) 0))"
    }

    def verdict(name, f):
        gradient = program(ts.grad(lambda x: (f(x).max(0) ** 2).sum()), M)
        return judge(write(tmp_path / name, only=gradient), tmp_path, law)["unique"]

    plain = verdict("plain", lambda x: x)
    assert plain["sites"] > 0 and plain["fell"]["stage"] == "witnesses"
    [x] = arguments(plain["fell"]["witness"])
    assert (x == x.max(0)).sum(0).max() > 1
    # Clipping makes ties of usual values, so there the law is false on the corpus itself.
    assert verdict("clipped", lambda x: np.minimum(x, 0))["fell"]["stage"] == "oracle"


# A law that is true over the reals, a program that has its left side, and its real arithmetic.
CLASSES = {
    "bits": ("(mul (abs x) (abs x)) => (mul x x)", lambda x: abs(x) * abs(x), "exact"),
    "rounding": ("(div x 3) => (mul x 0.3333333333333333)", lambda x: x / 3, "real"),
    "signed-zero": ("(neg (sub x y)) => (sub y x)", lambda x: -(x - np.sin(x)), "real"),
    # The interpreter's sums hardly depend on their order, and those of machine code do.
    "order": ("(sum (reverse x)) => (sum x) :when (within reverse sum)", None, "reorder"),
    "axes": ("(cumsum (reverse (neg x))) => (neg (cumsum (reverse x)))", None, "reorder"),
    "function": ("(prod (exp x)) => (exp (sum x))", lambda x: np.exp(x).prod(0), "real"),
    "beside-a-fold": ("(log1p (expm1 (sum x))) => (sum x)", None, "real"),
    "scale": ("(sum (mul x (broadcast s))) => (mul (sum x) s)", None, "real"),
    "difference": ("(sum (sub x y)) => (sub (sum x) (sum y))", None, "real"),
    "scalars": ("(sum (add (add x y) z)) => (sum (add x (add y z)))", None, "real"),
}


def test_a_claim_that_is_too_strong_falls_and_one_too_weak_is_raised(tmp_path):
    programs = {name: program(f, M) for name, (_, f, _) in CLASSES.items() if f}
    programs = write(tmp_path / "corpus", **programs)
    claims = {
        name: f"{'exact' if truth == 'reorder' else 'reorder'} {statement} {FLOATS}"
        for name, (statement, _, truth) in CLASSES.items()
    }
    without = "fold-reverse,sum-neg,sum-add"
    verdicts = judge(programs, tmp_path, claims, "--without", without)
    for name, (_, _, truth) in CLASSES.items():
        verdict = verdicts[name]
        if truth == "exact":
            assert verdict["fell"] is None and verdict["law"]["arithmetic"] == "exact", name
        else:
            assert verdict["fell"]["stage"] == "arithmetic", name
            assert verdict["fell"]["reason"].startswith(f"it is {truth},"), name


def test_each_verdict_says_where_its_law_fell(tmp_path):
    programs = write(
        tmp_path / "corpus",
        fraction=program(lambda x: 1 / tnp.sqrt(x), M),
        swap=program(lambda x, y: np.maximum(x, y) + np.minimum(x, y) * x, M, M),
        slices=program(lambda x: x.T[2:].T[1:], M),
    )
    laws = {
        "admitted": "exact (div 1 (sqrt x)) => (rsqrt x) :when (is x f32 f64) :simplifies",
        "oracle": "real (max x y) => x",
        "derivability": "exact (neg (neg (abs (abs x)))) => (abs x)",
        "witnesses": "real (log (mul x y)) => (add (log x) (log y))",
        "gain": "exact (min x y) => (neg (max (neg x) (neg y))) :when (is x float)",
        # It holds wherever its left side is finite, and would drop a causal mask.
        "witnesses-mask": "real (where c x -inf) => x",
        "gain-no-site": "exact (abs (exp x)) => (exp x)",
        # It has the left side's type only if the inner slice is of an axis of one element.
        "witnesses-by-type": "exact (s (t x)) => (s x :start (+ (start t) (* (start s) (step t)))"
        " :step (* (step s) (step t))) :for ((s slice) (t slice))",
    }
    verdicts = judge(
        programs, tmp_path, laws, "--without", "slice-slice", "--emit", tmp_path / "out"
    )
    stages = {
        name: (each["fell"] or {"stage": "admitted"})["stage"] for name, each in verdicts.items()
    }
    assert stages == {name: name.split("-")[0] for name in laws}
    assert verdicts["derivability"]["fell"]["reason"] == "it follows from abs-abs, involution"
    assert verdicts["admitted"]["gain"]["best"] == "fraction.tsr"

    source = ts.load(programs / "fraction.tsr")
    found = source.optimize(laws=[tmp_path / "out"])
    assert list(found.laws) == ["admitted"]
    rows = json.loads(tensure("laws", "list", "--json", "--laws", tmp_path / "out").stdout)
    assert [row["evidence"] for row in rows if row["name"] == "admitted"] == ["tested"]

    certificate = json.loads(found.certificate)
    assert certificate["tested"] == ["admitted"]
    ts.verify(found.certificate, source, found.program, laws=[tmp_path / "out"])
    with pytest.raises(ts.Error, match="only tested, and is not marked so"):
        unmarked = json.dumps(certificate | {"tested": []})
        ts.verify(unmarked, source, found.program, laws=[tmp_path / "out"])


def test_a_certificate_of_proved_laws_marks_none():
    found = program(lambda x: np.negative(-x), V).optimize()
    assert found.laws and json.loads(found.certificate)["tested"] == []


def test_math_limits_what_is_admitted_and_the_clock_is_reported(tmp_path):
    programs = write(tmp_path / "corpus", waves=program(lambda x: np.arcsinh(np.sinh(x)), M))
    law = {"undo": "real (asinh (sinh x)) => x"}
    assert (
        judge(programs, tmp_path, law, "--math", "reorder")["undo"]["fell"]["stage"] == "arithmetic"
    )
    assert judge(programs, tmp_path, law)["undo"]["gain"]["speedup"] is None
    assert judge(programs, tmp_path, law, "--measure")["undo"]["gain"]["speedup"] > 0
