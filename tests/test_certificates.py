"""Certificates, and the laws that users add."""

import json
from pathlib import Path

import numpy as np
import pytest

import tensure as ts
import tensure.numpy as tnp
from checks import cli, close, fails, normal, same

SAMPLES = Path(__file__).parent / "samples"
LAWS = SAMPLES / "version1.laws"


def chain(f=lambda a, v: a @ a @ v):
    return ts.trace(f, normal(50, 50), normal(50))


def test_a_certificate_fits_only_its_own_programs():
    source, other = chain(), chain(lambda a, v: a @ (a.T @ v))
    result = source.optimize()
    emptied = json.dumps({**json.loads(result.certificate), "steps": []})
    for claim in [
        (result.certificate, source, other),
        (result.certificate, other, result.program),
        (result.certificate, result.program, source),
        (emptied, source, result.program),
    ]:
        with fails("CERTIFICATE_REJECTED"):
            ts.verify(*claim)


def test_a_law_weaker_than_the_math_is_rejected_at_its_step():
    source = ts.trace(lambda x: tnp.log(tnp.exp(x)), normal(9))
    result = source.optimize(math="real")
    assert ts.verify(result.certificate, source, result.program, math="real") is None
    with fails("CERTIFICATE_REJECTED", f"step 0 .*{result.laws[0]}") as caught:
        ts.verify(result.certificate, source, result.program)
    assert isinstance(caught.value, ValueError) and caught.value.file == __file__


def test_a_program_that_is_left_alone_has_a_certificate_without_steps():
    source = ts.trace(tnp.sin, normal(3))
    result = source.optimize()
    assert json.loads(result.certificate)["steps"] == [] and str(result.program) == str(source)
    ts.verify(result.certificate, source, result.program, math="exact")


def test_the_same_program_gets_the_same_certificate():
    assert chain().optimize().certificate == chain().optimize().certificate


@pytest.mark.parametrize("text", ["", "null", "[]", "{}", "\ud800", "[" * 100_000], ids=range(6))
def test_damaged_text_is_rejected(text):
    with fails("CERTIFICATE_REJECTED"):
        ts.verify(text, chain(), chain())


def test_verify_checks_its_arguments():
    result = chain().optimize()
    for claim in [(result, chain(), result.program), (result.certificate, chain(), result)]:
        with fails("INVALID_ARGUMENT"):
            ts.verify(*claim)


def test_the_doors_accept_each_others_certificates(tmp_path):
    source, out, proof = (tmp_path / name for name in ("p.tsr", "q.tsr", "c.json"))
    result = chain().optimize()
    source.write_text(str(chain()))
    out.write_text(str(result.program))
    proof.write_text(result.certificate)
    assert cli("verify", proof, source, out).returncode == 0
    assert cli("opt", source, "-o", out, "--certificate", proof).returncode == 0
    ts.verify(proof.read_text(), chain(), ts.parse(out.read_text()))


def test_a_certificate_of_the_first_release_is_accepted():
    source, optimized = (
        ts.parse((SAMPLES / name).read_text())
        for name in ("version1.tsr", "version1.optimized.tsr")
    )
    ts.verify((SAMPLES / "version1.json").read_text(), source, optimized, math="real", laws=[LAWS])


def test_a_users_law_is_used_and_must_be_listed_to_verify():
    x = normal(100)
    source = ts.trace(lambda x: tnp.sin(x) * tnp.cos(x), x)
    for laws in ([LAWS], [str(LAWS), LAWS], LAWS, SAMPLES.glob("*.laws")):
        result = source.optimize(math="real", laws=laws)
        assert "sample-double-angle" in result.laws
    close(result.program(x), source(x), 1e-12)
    ts.verify(result.certificate, source, result.program, math="real", laws=[LAWS])
    with fails("CERTIFICATE_REJECTED", "sample-double-angle"):
        ts.verify(result.certificate, source, result.program, math="real")
    assert "sample-double-angle" not in source.optimize(laws=[LAWS]).laws


def test_compiled_code_follows_the_contents_of_a_law_file(tmp_path):
    def f(x):
        return tnp.sin(x) * tnp.cos(x)

    # Twice this overflows, which shows whether the law was used.
    path, huge = tmp_path / "my.laws", np.array([1e308])
    for text, expected in [(LAWS.read_text(), [np.nan]), ("(version 1)", f(huge))] * 2:
        path.write_text(text)
        close(ts.jit(f, math="real", laws=[path])(huge), expected)
        close(ts.trace(f, huge).compile(math="real", laws=iter([path]))(huge), expected)


def test_a_false_law_is_refused_before_use_at_its_line(tmp_path):
    path = tmp_path / "my.laws"
    path.write_text(LAWS.read_text().replace("cosh", "sinh"))
    with fails("INVALID_ARGUMENT", "sample-abs-sinh.*counterexample") as caught:
        ts.jit(tnp.sin, laws=[path])
    assert (caught.value.file, caught.value.line) == (str(path), 6)


def test_a_law_file_may_be_missing_damaged_or_saved_on_windows(tmp_path):
    path = tmp_path / "my.laws"
    with fails("BAD_FILE", "my.laws"):
        ts.jit(tnp.sin, laws=[path])
    for contents, code in [(b"\xff\x00", "BAD_FILE"), (b"(version 1) (law", "SYNTAX")]:
        path.write_bytes(contents)
        with fails(code):
            ts.jit(tnp.sin, laws=[path])
    path.write_bytes(LAWS.read_text().replace("\n", "\r\n").encode("utf-8-sig"))
    same(ts.jit(lambda x: abs(tnp.cosh(x)), laws=[path])(0.0), 1)


def test_a_function_cannot_be_set_against_its_approximation(tmp_path):
    """The steps find tanh(0.5) both above 0.45 and equal to it, and conclude that a is b."""
    laws = tmp_path / "line.laws"
    line = "(tanh x) => (mul 0.9 (max (min x 1) -1)) :when (is x f64) :error 0.2"
    laws.write_text(f'(version 1) (law line bounded "" {line})')
    options = {"laws": [laws], "tolerance": 0.2, "math": "exact"}

    def program(body):
        return f"(def main ((a f64) (b f64)) {body})"

    true_value = float(ts.parse(program("(tanh a)")).compile(backend="reference")(0.5, 0.0))
    numbers = {"h": 0.5, "one": 1.0, "m1": -1.0, "k": 0.9, "q": 0.45, "n": true_value}
    terms = {name: f"(tensor f64 () ({value!r}))" for name, value in numbers.items()}
    terms |= {"T": "(tensor bool () (true))", "F": "(tensor bool () (false))", "th": "(tanh h)"}
    terms |= {"mn": "(min h one)", "mx": "(max mn m1)", "r": "(mul k mx)", "mx2": "(max h m1)"}
    terms |= {"r2": "(mul k h)", "c1": "(lt q n)", "c2": "(lt n n)"}
    terms |= {"w1": "(where T a b)", "w2": "(where F a b)"}
    steps = (
        "where-true w1 a, where-false w2 b, fold th n, line th r, fold mn h, congruence mx mx2, "
        "fold mx2 h, congruence r r2, fold r2 q, fold c1 T, fold c2 F, congruence c1 c2, "
        "congruence w1 w2"
    )
    names = [*terms, "a", "b"]

    def step(reason, left, right):
        by = {"by": reason} if reason in ("fold", "congruence") else {"by": "law", "name": reason}
        return by | {"equal": [[names.index(left), names.index(right)]]}

    honest = ts.parse(program("(tuple (tanh a) (where true a b) (where false (sin a) b))"))
    found = honest.optimize(**options)
    assert "line" in found.laws
    ts.verify(found.certificate, honest, found.program, **options)

    a, b = (ts.parse(program(name)) for name in "ab")
    bindings = " ".join(f"({name} {term})" for name, term in terms.items())
    forged = json.loads(found.certificate) | {
        "terms": program(f"(let ({bindings}) (tuple {' '.join(names)}))"),
        "steps": [step(*words.split()) for words in steps.split(", ")],
        "source": json.loads(a.optimize().certificate)["source"],
        "result": json.loads(b.optimize().certificate)["source"],
    }
    with fails("CERTIFICATE_REJECTED", "step 2 fails on what is approximated"):
        ts.verify(json.dumps(forged), a, b, **options)
