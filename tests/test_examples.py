"""The examples run, and reach what they promise."""

import re
import subprocess
import sys
from pathlib import Path

import numpy as np

ROOT = Path(__file__).parent.parent


def run(name, *args):
    command = [sys.executable, ROOT / "examples" / name, *map(str, args)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stderr
    return done


def numbers(pattern, text):
    return np.array(re.findall(pattern, text), float)


def is_png(path):
    return path.read_bytes().startswith(b"\x89PNG")


def test_digits_are_read_with_a_progress_bar():
    done = run("digits.py")
    assert numbers(r"accuracy: ([\d.]+)%", done.stdout).item() >= 95
    assert "30/30" in done.stderr


def test_the_rates_of_an_ode_are_recovered(tmp_path):
    done = run("fit_ode.py", "--plot", tmp_path / "fit.png")
    fitted, true = numbers(r"fitted ([\d.]+), true ([\d.]+)", done.stdout).T
    np.testing.assert_allclose(fitted, true, rtol=0.05)
    assert len(fitted) == 4 and is_png(tmp_path / "fit.png")


def test_a_blurred_image_is_restored(tmp_path):
    done = run("deconvolve.py", "--plot", tmp_path / "image.png", "--steps", 80)
    observed, restored = numbers(r"error: ([\d.]+)", done.stdout)
    assert restored < observed / 3 and is_png(tmp_path / "image.png")
