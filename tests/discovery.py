"""What the tests of discovery and of the arena share."""

import functools
import json
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).parents[1]
COMMAND = [sys.executable, "-m", "tensure"]


def tensure(*words, status=0, **keywords):
    done = subprocess.run([*COMMAND, *map(str, words)], capture_output=True, text=True, **keywords)
    assert done.returncode == status, done.stderr
    return done


def discover(*words):
    return json.loads(tensure("discover", *words, "--json").stdout)


def admitted(report):
    """The arithmetic of each admitted law, by its statement."""
    laws = [verdict["law"] for verdict in report["verdicts"] if verdict["fell"] is None]
    return {law["statement"]: law["arithmetic"] for law in laws}


def write(directory, **programs):
    """Writes each program as NAME.tsr, and gives the directory."""
    directory.mkdir(exist_ok=True)
    for name, program in programs.items():
        (directory / f"{name}.tsr").write_text(str(program))
    return directory


@functools.cache
def _made():
    directory = tempfile.TemporaryDirectory()
    subprocess.run([sys.executable, ROOT / "tools" / "make_corpus.py", directory.name], check=True)
    return directory


def corpus():
    """The directory of the whole corpus, which is made once."""
    return Path(_made().name)
