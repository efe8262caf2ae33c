"""Times `tensure discover` on an empty store and on a full one, and then the laws that it finds.

    python bench/discover.py [--need RATIO] [--laws] [ARCHITECTURE…]

Each time is that of the whole command, with the start of Python and the loading of the corpus.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

TOOLS = Path(__file__).parents[1] / "tools"
COMMAND = [sys.executable, "-m", "tensure"]


def run(*words: str | Path) -> tuple[float, Any]:
    start = time.perf_counter()
    done = subprocess.run([*COMMAND, *words, "--json"], check=True, stdout=subprocess.PIPE)
    return time.perf_counter() - start, json.loads(done.stdout)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("names", nargs="*", metavar="ARCHITECTURE", help="default: all of them")
    parser.add_argument("--need", type=float, default=10, help="the least ratio of cold to warm")
    parser.add_argument("--laws", action="store_true", help="also time the programs that gain 2%%")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as directory:
        corpus, store, laws = (Path(directory, name) for name in ("corpus", "store", "found.laws"))
        subprocess.run(
            [sys.executable, TOOLS / "make_corpus.py", corpus, *options.names], check=True
        )
        words = "discover", corpus, "--store", store, "--emit", laws
        cold, report = run(*words)
        warm = min(run(*words)[0] for _ in range(3))
        admitted = sum(verdict["fell"] is None for verdict in report["verdicts"])
        print(f"{report['programs']} programs, {report['patterns']} patterns, ", end="")
        print(f"{len(report['verdicts'])} candidates, {admitted} admitted")
        print(f"cold {cold:.2f} s, warm {warm:.3f} s: {cold / warm:.0f} times faster")

        for effect in report["effects"] if options.laws else []:
            if effect["saved"] >= 0.02:
                bench = "bench", corpus / effect["program"], "--math", effect["math"]
                old, new = (
                    run(*bench, *more)[1]["best_seconds"] for more in ([], ["--laws", laws])
                )
                print(f"{effect['program']:36} {effect['math']:8}", end="")
                print(f"estimated {1 / (1 - effect['saved']):5.2f}x, timed {old / new:5.2f}x")
    return int(cold / warm < options.need)


if __name__ == "__main__":
    sys.exit(main())
