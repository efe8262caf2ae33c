"""Atoms of each kind, minted from the corpus and used in programs."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import tensure as ts

ROOT = Path(__file__).parents[1]


def python(*words):
    command = [sys.executable, *map(str, words)]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


@pytest.fixture(scope="module")
def minted(tmp_path_factory):
    """The law file, and its atoms by the pattern that each stands for."""
    folder = tmp_path_factory.mktemp("minting")
    corpus, laws = folder / "corpus", folder / "atoms.laws"
    python(ROOT / "tools/make_corpus.py", corpus)
    report = python("-m", "tensure", "mint", corpus, "--most=2", "--json", "--emit", laws)
    atoms = [atom for atom in json.loads(report)["atoms"] if atom["fell"] is None]
    return laws, atoms


def call(atom, laws, *shapes):
    params = [f"(x{i} (f32 {' '.join(map(str, shape))}))" for i, shape in enumerate(shapes)]
    names = " ".join(f"x{i}" for i in range(len(shapes)))
    return ts.parse(f"(def main ({' '.join(params)}) ({atom['name']} {names}))", laws=[laws])


def values(*shapes):
    rng = np.random.default_rng(0)
    return [rng.normal(scale=2, size=shape).astype(np.float32) for shape in shapes]


@pytest.mark.parametrize(
    ("kind", "form", "pattern", "expected"),
    [
        ("definitional", ":means", "(add x (mul y z))", lambda x, y, z: x + y * z),
        ("handled", "(elementwise", "(mul (div 1.0 x) (mul y 0.5))", lambda x, y: y / 2 / x),
        ("handled", "(fold", "(sum (mul x y))", lambda x, y: (x * y).sum(-1)),
        ("algebraic", ":laws", "(sum (mul x x))", lambda x: (x * x).sum(-1)),
    ],
)
def test_an_exact_atom_compiles_runs_and_differentiates(minted, kind, form, pattern, expected):
    laws, atoms = minted
    (atom,) = [atom for atom in atoms if (atom["kind"], atom["pattern"]) == (kind, pattern)]
    assert form in atom["record"] and atom["saved"] > 0
    shapes = [(3, 5)] * expected.__code__.co_argcount
    program, args = call(atom, laws, *shapes), values(*shapes)
    np.testing.assert_allclose(program.compile()(*args), expected(*args), rtol=1e-5, atol=1e-5)
    slopes = [ts.grad(lambda *xs, f=f: f(*xs).sum())(*args) for f in (program, expected)]
    np.testing.assert_allclose(*slopes, rtol=1e-5)


def test_a_contraction_handler_is_an_einsum(minted):
    laws, atoms = minted
    atom = next(atom for atom in atoms if "(contraction" in atom["record"])
    subscripts = atom["pattern"].split()[1]
    shapes = [[2 + ord(c) % 3 for c in axes] for axes in subscripts.split("->")[0].split(",")]
    args = values(*shapes)
    expected = np.einsum(subscripts, *args)
    np.testing.assert_allclose(call(atom, laws, *shapes)(*args), expected, rtol=1e-4, atol=1e-4)


def test_an_induced_atom_replaces_its_function_only_within_a_tolerance(minted):
    laws, atoms = minted
    atom = next(atom for atom in atoms if atom["kind"] == "induced")
    source = ts.parse(f"(def main ((x (f32 4001))) {atom['pattern']})")
    x = np.linspace(-20, 20, 4001, dtype=np.float32)
    law = atom["laws"][0]["law"]["name"]
    assert law not in source.optimize(math="real", laws=[laws]).laws
    found = source.optimize(tolerance=0.01, laws=[laws])
    assert law in found.laws
    ts.verify(found.certificate, source, found.program, tolerance=0.01, laws=[laws])
    for approximation in (found.program, call(atom, laws, x.shape)):
        assert 1e-5 < np.abs(approximation(x) - source(x)).max() <= 0.01


def test_the_loader_fences_a_minted_approximation(minted, tmp_path):
    laws, atoms = minted
    name = next(atom["name"] for atom in atoms if atom["kind"] == "induced")
    leak = tmp_path / "leak.laws"
    leak.write_text(f'(version 1) (law leak exact "" ({name} x) => ({name} x))')
    with pytest.raises(ts.Error, match="only on the right of a `bounded` law"):
        ts.jit(lambda x: x, laws=[laws, leak])


def test_the_manuals_atoms_load_for_a_program_in_a_file(tmp_path):
    example = (ROOT / "docs/minting.md").read_text().split("```lisp")[1].split("```")[0]
    (tmp_path / "atoms.laws").write_text(example)
    (tmp_path / "p.tsr").write_text("(def main ((x (f64 b n))) (energy (centre x)))")
    program = ts.load(tmp_path / "p.tsr", laws=[tmp_path / "atoms.laws"])
    np.testing.assert_array_equal(program(np.array([[1.0, 3.0], [5.0, 2.0]])), [4, 9])
