"""Discovery finds again the laws that are taken away, and its store loses nothing."""

import hashlib
import json
import shutil
import sqlite3
import subprocess
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from multiprocessing import get_context

import numpy as np
import pytest

import tensure as ts
from discovery import COMMAND, ROOT, admitted, corpus, discover, tensure, write
from tensure import _discover
from tensure.hartley import fht

WIDE = " :when (is result f32 f64 integer)"
# The law that is taken away, and the law that is found in its place.
AGAIN = {
    "log-exp": ("(log (exp x)) => x", "real"),
    "max-max": ("(amax (amax x)) => (amax x)", "exact"),
    "add-neg": ("(add (neg x) y) => (sub y x)", "exact"),
    "contract-factor": (
        f"(add (contract x y) (contract x z)) => (contract (add y z) x){WIDE}",
        "reorder",
    ),
    "div-two": ("(div x 2) => (mul x 0.5)", "exact"),
}


def program(f, *specs):
    return ts.trace(f, *map(ts.spec, specs))


def test_five_laws_are_found_again_in_the_corpus(tmp_path):
    assert len(list(corpus().glob("*.grad.tsr"))) >= 20
    options = [word for law in AGAIN for word in ("--without", law)]
    report = discover(corpus(), "--store", tmp_path / "db", "--emit", tmp_path / "laws", *options)
    assert dict(AGAIN.values()).items() <= admitted(report).items()
    gains = [each["gain"]["time"] for each in report["verdicts"] if each["fell"] is None]
    assert gains == sorted(gains, reverse=True)

    # Whatever else was found must load, and must not change what the programs compute.
    random = np.random.default_rng(0)
    for name in ["lora", "point_net.grad", "variational_autoencoder.grad", "neural_operator"]:
        source = ts.load(corpus() / f"{name}.tsr")
        header = str(source).split("(def main")[1].split("\n")[0]
        shapes = [map(int, part.split(")")[0].split()) for part in header.split("(f32")[1:]]
        args = [np.float32(0.3 * random.normal(size=tuple(shape))) for shape in shapes]
        found = source.compile(laws=[tmp_path / "laws"], math="real")(*args)
        wanted = source.compile(backend="reference")(*args)
        for ours, theirs in zip(ts.tree.leaves(found), ts.tree.leaves(wanted), strict=True):
            np.testing.assert_allclose(ours, theirs, atol=1e-4 * abs(theirs).max())


M, MASK = "f32[48, 40]", "bool[48, 40]"
WEIGHTS = np.linspace(-1, 1, 1280, dtype=np.float32).reshape(40, 32)
OTHERS = {
    "self-cancel": (lambda i: i - i, ["i32[48, 40]"], "(sub x x) => 0 :when (is result integer)"),
    "div-two": (lambda x: x / 2, [M], "(div x 2) => (mul x 0.5)"),
    "where-not": (lambda c, x, y: np.where(~c, x, y), [MASK, M, M], "=> (where x z y)"),
    "slice-unary": (lambda x: np.exp(x)[:5], [M], "(slice (exp x)) => (exp (slice x))"),
    "slice-slice": (lambda x: x[4:][3::2], [M], ":when (within slice"),
    "slice-concat": (lambda x, y: np.concatenate([x, y])[50:60], [M, M], "=> (slice y :start"),
    "fold-reverse": (lambda x: x[::-1].sum(0), [M], "(within reverse sum)"),
    "sum-broadcast": (
        lambda v: np.broadcast_to(v, (50, 40)).sum(0),
        ["f32[40]"],
        "=> (mul (sum x) (size sum broadcast))",
    ),
    "view-contract": (lambda a, b: (a @ b)[:3], [M, "f32[40, 56]"], "(slice x) (slice y))"),
    "hartley-weights": (lambda x: fht(x @ WEIGHTS, 1), [M], ":when (apart hartley x)"),
    "mul-div": (lambda x, y: x * y / y, [M, M], "(div (mul x y) y) => x :when (is result float)"),
    "exp-add": (lambda x, y: np.exp(x) * np.exp(y), [M, M], "=> (exp (add x y))"),
}


@pytest.mark.parametrize("law", OTHERS)
def test_a_law_of_any_structure_is_found_again_with_its_guard(tmp_path, law):
    f, specs, wanted = OTHERS[law]
    programs = write(tmp_path / "corpus", only=program(f, *specs))
    found = admitted(_discover.discover(programs, tmp_path / "db", without=law).report)
    assert any(wanted in statement for statement in found), found
    assert not admitted(_discover.discover(programs, tmp_path / "db").report)


@pytest.fixture
def small(tmp_path):
    """A few programs in which there are laws to find."""
    return write(
        tmp_path / "corpus",
        norm=program(lambda x: x * (1 / np.sqrt((x * x).sum(0) + 1)), M),
        loop=program(lambda xs: ts.scan(lambda h, x: (-(x - np.cos(h)), None), xs[0], xs)[0], M),
        sizes=program(lambda x, y: np.exp(np.tanh(x)) / np.exp(-y) / 4, "f32[n, 9]", "f32[n, 9]"),
    )


def answers(store):
    with closing(sqlite3.connect(store, timeout=60)) as database:
        return database.execute("SELECT question, answer FROM evidence").fetchall()


def findings(report):
    return report | {"performed": None}


def test_a_warm_run_does_no_work_and_another_key_does(small, tmp_path):
    store = tmp_path / "db"
    cold, warm = (discover(small, "--store", store) for _ in range(2))
    assert cold["performed"] > 0 == warm["performed"] and findings(cold) == findings(warm)
    assert "(neg (sub x y)) => (sub y x)" in admitted(cold), "the body of a loop is searched"

    moved = shutil.copytree(small, tmp_path / "moved")
    assert discover(*sorted(moved.iterdir(), reverse=True), "--store", store)["performed"] == 0
    for other in (["--without", "log-exp"], ["--size", "n=7"], ["--math", "exact"]):
        assert discover(small, "--store", store, "--ops", 1, *other)["performed"] > 0
    assert discover(small, "--store", store, "--ops", 1)["performed"] == 0


def test_a_killed_run_resumes_with_nothing_lost(small, tmp_path):
    programs = [small, corpus() / "logistic_regression.grad.tsr"]
    whole, store = discover(*programs, "--store", tmp_path / "whole"), tmp_path / "db"
    words = [*COMMAND, "discover", *programs, "--store", store, "--threads", "1"]
    with subprocess.Popen(words, stdout=subprocess.DEVNULL) as run:
        # A store grows by whole pages, and this is a few more than an empty one has.
        while run.poll() is None and not (store.exists() and store.stat().st_size > 28_000):
            time.sleep(0.001)
        run.kill()
    kept = answers(store)
    assert 0 < len(kept) < whole["performed"]

    resumed = discover(*programs, "--store", store)
    assert resumed["performed"] == whole["performed"] - len(kept)
    assert findings(resumed) == findings(whole) and set(kept) < set(answers(store))


def test_two_runs_share_a_store(small, tmp_path):
    words = [*COMMAND, "discover", small, "--store", tmp_path / "db", "--json", "--threads", "1"]
    runs = [subprocess.Popen(words, stdout=subprocess.PIPE) for _ in range(2)]
    first, second = (json.loads(run.communicate()[0]) for run in runs)
    alone = discover(small, "--store", tmp_path / "alone")
    assert findings(first) == findings(second) == findings(alone)
    assert len(answers(tmp_path / "db")) == len(answers(tmp_path / "alone"))


def test_a_store_of_the_first_version_keeps_its_evidence(small, tmp_path):
    store = shutil.copy(ROOT / "tests" / "samples" / "version1.store", tmp_path)
    old = answers(store)
    assert discover(small, "--store", store, "--ops", 1)["performed"] > 0
    assert old and set(old) < set(answers(store))


def database(*statements):
    def make(path):
        with closing(sqlite3.connect(path)) as connection:
            connection.executescript(";".join(statements))

    return make


def newer(path):
    shutil.copy(ROOT / "tests" / "samples" / "version1.store", path)
    database("PRAGMA user_version = 2")(path)


def cut_short(path):
    path.write_bytes((ROOT / "tests" / "samples" / "version1.store").read_bytes()[:2000])


@pytest.mark.parametrize(
    ("make", "code", "words"),
    [
        (lambda path: path.write_text("my notes\n"), "BAD_FILE", "is not an evidence store"),
        (database("PRAGMA journal_mode = WAL", "CREATE TABLE runs (x)"), "BAD_FILE", "is not an"),
        (newer, "UNSUPPORTED", "has version 2"),
        (cut_short, "BAD_FILE", "cannot use the evidence store"),
    ],
)
def test_a_file_that_is_no_store_of_ours_is_refused_and_untouched(
    small, tmp_path, make, code, words
):
    def contents():
        return {path.name: hashlib.sha256(path.read_bytes()).digest() for path in place.iterdir()}

    (place := tmp_path / "place").mkdir()
    make(place / "precious.db")
    before = contents()
    with pytest.raises(ts.Error, match=words) as refusal:
        _discover.discover(small, place / "precious.db")
    assert refusal.value.code == code and "precious.db" in str(refusal.value)
    assert contents() == before


@pytest.mark.parametrize(
    ("words", "code"),
    [
        (["--without", "no-such-law"], "INVALID_ARGUMENT"),
        (["--without", "contraction-order"], "INVALID_ARGUMENT"),
        (["--size", "m=3"], "INVALID_ARGUMENT"),
        (["--emit", "db"], "BAD_FILE"),
        (["--emit", "corpus/norm.tsr"], "BAD_FILE"),
        (["--candidates", "corpus/norm.tsr"], "SYNTAX"),
        (["missing.tsr"], "BAD_FILE"),
    ],
)
def test_bad_input_is_refused_before_anything_is_written(small, tmp_path, words, code):
    before = (small / "norm.tsr").read_text()
    assert (
        code in tensure("discover", small, "--store", "db", *words, cwd=tmp_path, status=1).stderr
    )
    assert not (tmp_path / "db").exists() and (small / "norm.tsr").read_text() == before


def test_every_kind_of_file_is_a_program_of_the_corpus(tmp_path):
    program(lambda x: np.log(np.exp(x)), M).save(tmp_path / "saved.tsp")
    (tmp_path / "model.onnx").write_bytes(program(lambda x: abs(abs(x)), M).to_onnx())
    write(tmp_path / "nested", text=program(lambda x: np.negative(-x), M))
    without = ["log-exp", "abs-abs", "involution"]
    report = _discover.discover(tmp_path, tmp_path / "db", without=without).report
    best = {each["gain"]["best"] for each in report["verdicts"] if each["fell"] is None}
    assert best == {"saved.tsp", "model.onnx", "text.tsr"}


def test_tasks_are_done_by_any_map_in_any_order(small, tmp_path):
    seen = []
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        spread = _discover.discover(
            small,
            tmp_path / "spread",
            map=lambda perform, tasks: pool.map(perform, reversed(tasks)),
            progress=lambda *step: seen.append(step),
            ops=2,
        )
    assert spread == _discover.discover(small, tmp_path / "alone", ops=2)
    assert {phase.split(",")[0] for phase, *_ in seen} >= {"census", "proposing", "judging"}
    assert all(0 < done <= total for _, done, total in seen)


def test_a_map_that_fails_loses_no_outcome(small, tmp_path):
    def failing(perform, tasks):
        yield from map(perform, tasks[:3])
        raise ConnectionError("a worker is gone")

    with pytest.raises(ConnectionError):
        _discover.discover(small, tmp_path / "db", map=failing)
    assert len(answers(tmp_path / "db")) == 3
    with pytest.raises(ts.Error, match="left a task undone"):
        _discover.discover(small, tmp_path / "db", map=lambda perform, tasks: [])

    def stale(perform, tasks):
        return [perform(json.dumps(json.loads(tasks[0]) | {"revision": "0.0.0"}))]

    with pytest.raises(ts.Error, match=r"for revision 0\.0\.0"):
        _discover.discover(small, tmp_path / "db", map=stale)
