"""The command line reads arrays and tables as NumPy and people save them."""

import json

import numpy as np
import pytest

from checks import cli, close, normal


@pytest.fixture
def run(tmp_path):
    (program := tmp_path / "p.tsr").write_text("(def main ((x (f64 r c))) (reduce sum x (0)))")
    return lambda path, *options: cli("run", program, f"x={path}", *options)


@pytest.mark.parametrize(
    "text",
    [
        "1.5,2\n3,4\n",
        "\ufeffa,b\r\n1.5,2\r\n\r\n3,4\r\n",
        "a;b\n1,5;2\n3;4\n",
        "Runs\n\na\tb\n1.5\t2\n3\t4",
    ],
)
def test_tables_as_people_save_them(tmp_path, run, text):
    (table := tmp_path / "x.csv").write_bytes(text.encode())
    assert run(table, "-o", tmp_path / "out.npz").returncode == 0
    close(*np.load(tmp_path / "out.npz").values(), [4.5, 6])


def test_arrays_as_numpy_saves_them(tmp_path, run):
    x = normal(3, 2)
    np.save(tmp_path / "odd.npy", np.asfortranarray(x.astype(">f4")))
    np.savez_compressed(tmp_path / "small.npz", x=np.asfortranarray(x), other=np.array([None]))
    for name in ("odd.npy", "small.npz"):
        close(json.loads(run(tmp_path / name, "--json").stdout)[0], x.sum(0))


def test_a_pickled_array_is_never_loaded(tmp_path, run):
    np.save(tmp_path / "x.npy", np.array([[1.0, None]]))
    done = run(tmp_path / "x.npy")
    assert done.returncode == 1 and "BAD_FILE" in done.stderr and "pickled" in done.stderr
