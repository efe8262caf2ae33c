"""Races each model, after `tensure opt`, against its own file, both on ONNX Runtime.

    python bench/onnx_export.py [NAME=FILE or NAME …]

A ratio above 1 means that the optimized file is quicker. Its certificate is verified first.
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import onnxruntime as ort
import zoo

BATCH, ROUNDS = 4, 7


def tensure(*args: object) -> float:
    start = time.perf_counter()
    command = [sys.executable, "-m", "tensure", *map(str, args)]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - start


def race(files: list[Path], feed: dict[str, np.ndarray]) -> tuple[list[float], float]:
    """The best time of each file, and the greatest difference between their first outputs."""
    options = ort.SessionOptions()
    # An idle session must not spin on the cores that the other is timed on.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    sessions = [ort.InferenceSession(file, options, ["CPUExecutionProvider"]) for file in files]
    before, after = (session.run(None, feed)[0] for session in sessions)
    best = [np.inf] * len(files)
    for _ in range(ROUNDS):
        for position, session in enumerate(sessions):
            start = time.perf_counter()
            session.run(None, feed)
            best[position] = min(best[position], time.perf_counter() - start)
    return best, float(np.abs(after - before).max())


def main() -> None:
    print("| Model | `opt` | `verify` | Source | Optimized | Ratio | Difference |")
    print("|---|---|---|---|---|---|---|")
    for name, _, file in (word.partition("=") for word in sys.argv[1:] or zoo.MODELS):
        source = Path(file) if file else zoo.onnx_file(name)
        with tempfile.TemporaryDirectory() as folder:
            fast, proof = Path(folder, "fast.onnx"), Path(folder, "c.json")
            optimizing = tensure("opt", source, "-o", fast, "--certificate", proof)
            verifying = tensure("verify", proof, source, fast)
            feed = zoo.inputs(name, BATCH, 224 if name == "resnet-50" else 64)
            (before, after), difference = race([source, fast], feed)
        times = f"{optimizing:.1f} s | {verifying:.1f} s | "
        times += f"{before * 1e3:.1f} ms | {after * 1e3:.1f} ms"
        print(f"| {name} | {times} | {before / after:.2f} | {difference:.0e} |", flush=True)


if __name__ == "__main__":
    main()
