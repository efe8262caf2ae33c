"""Time Tensure on public models beside ONNX Runtime and torch.compile, and check that they agree.

Each contender runs each model in a process of its own, in turns. A time is the median call of the
best round, and "speed" is a peer's time over Tensure's. The second table has the time from loading
a model to its first result, the process's peak memory over the size of the ONNX file, and the time
and the memory that a first call at one more size takes. The tables are Markdown.
"""

import argparse
import os
import statistics
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import zoo
from isolation import alone, resident_mib

Size = tuple[int, int]
Runner = Callable[[dict[str, np.ndarray]], np.ndarray]
#: Given a model's name and its ONNX file, makes its imports and gives the function that loads it.
Contender = Callable[[str, Path], Callable[[], Runner]]

#: The batch, and the tokens or the pixels of a side. The last size is called once, as a new one.
SIZES: dict[str, list[Size]] = {
    "minilm": [(1, 16), (4, 64), (8, 128), (1, 23)],
    "minilm-quantized": [(1, 16), (4, 64), (8, 128), (1, 23)],
    "distilgpt2": [(1, 16), (4, 64), (1, 23)],
    "resnet-50": [(1, 224), (8, 224), (2, 224)],
}
SECONDS_PER_SIZE = 1.0
LEAST_CALLS = 5
#: How many elements of each result are compared, at most.
SAMPLE = 100_000


def tensure(_: str, path: Path) -> Callable[[], Runner]:
    import tensure as ts

    def load() -> Runner:
        program = ts.load(path)
        return lambda inputs: program(**inputs)[0]

    return load


def onnxruntime(_: str, path: Path) -> Callable[[], Runner]:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads()

    def load() -> Runner:
        session = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
        return lambda inputs: session.run(None, inputs)[0]

    return load


def through_torch(prepare: Callable[[str, Any], Any]) -> Contender:
    """A contender that starts from the PyTorch module, which is in memory before it loads."""

    def contender(model: str, _: Path) -> Callable[[], Runner]:
        import torch

        torch.set_num_threads(threads())
        module = zoo.module(model)

        def load() -> Runner:
            function = torch.no_grad()(prepare(model, module))
            return lambda inputs: function(*map(torch.from_numpy, inputs.values())).numpy()

        return load

    return contender


def compiled(backend: str) -> Callable[[str, Any], Any]:
    def prepare(_: str, module: Any) -> Any:
        import torch

        # Each size gets code of its own, as it does in Tensure.
        return torch.compile(module, backend=backend, dynamic=False)

    return prepare


def exported(model: str, module: Any) -> Any:
    import tensure as ts

    return ts.from_torch(module, *zoo.example(model)).to_torch()


CONTENDERS: dict[str, Contender] = {
    "tensure": tensure,
    "onnxruntime": onnxruntime,
    "inductor": through_torch(compiled("inductor")),
    "torch": through_torch(lambda _, module: module),
    "from_torch": through_torch(exported),
    "backend": through_torch(compiled("tensure")),
}


def threads() -> int:
    return int(os.environ.get("TENSURE_THREADS") or len(os.sched_getaffinity(0)))


@dataclass
class Timing:
    first: float
    peak_mib: float
    new_seconds: float
    new_mib: float
    calls: dict[Size, float]
    results: dict[Size, np.ndarray]


def timed(f: Callable[..., Any], *args: Any) -> float:
    start = time.perf_counter()
    f(*args)
    return time.perf_counter() - start


def measure(name: str, model: str, path: Path) -> Timing:
    *sizes, new = SIZES[model]
    load = CONTENDERS[name](model, path)
    inputs = {size: zoo.inputs(model, *size) for size in SIZES[model]}
    start = time.perf_counter()
    run = load()
    run(inputs[sizes[0]])
    first, before = time.perf_counter() - start, resident_mib("VmRSS")
    new_seconds = timed(run, inputs[new])
    new_mib = resident_mib("VmRSS") - before
    calls, results = {}, {}
    for size in sizes:
        result = run(inputs[size])
        results[size] = result.ravel()[:: 1 + result.size // SAMPLE].copy()
        del result
        times, deadline = [], time.perf_counter() + SECONDS_PER_SIZE
        while len(times) < LEAST_CALLS or time.perf_counter() < deadline:
            times.append(timed(run, inputs[size]))
        calls[size] = statistics.median(times)
    return Timing(first, resident_mib("VmHWM"), new_seconds, new_mib, calls, results)


def race(model: str, path: Path, names: list[str], rounds: int) -> dict[str, Timing]:
    # PyTorch has no module for the quantized file.
    names = [n for n in names if n in ("tensure", "onnxruntime") or "quantized" not in model]
    best: dict[str, Timing] = {}
    for name in names * rounds:
        timing = alone(measure, name, model, path)
        # Only the first round's start counts: a later one may find a disk cache.
        kept = best.setdefault(name, timing)
        kept.calls = {size: min(call, timing.calls[size]) for size, call in kept.calls.items()}
    return best


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|")


def report_calls(best: dict[str, dict[str, Timing]], names: list[str]) -> None:
    row("Model", "Size", *(f"{n}, ms" for n in names), *(f"Speed, {n}" for n in names[1:]))
    print("|---|" + "--:|" * 2 * len(names))
    for model, timings in best.items():
        for size, ours in timings["tensure"].calls.items():
            calls = [timings[name].calls[size] if name in timings else None for name in names]
            times = [f"{call * 1e3:.4g}" if call else "-" for call in calls]
            speeds = [f"{call / ours:.2f}" if call else "-" for call in calls[1:]]
            row(model, f"{size[0]} x {size[1]}", *times, *speeds)


def report_starts(best: dict[str, dict[str, Timing]], files: dict[str, Path]) -> None:
    row("Model", "Contender", "First result, s", "Peak / file", "New size, ms", "New size, MiB")
    print("|---|---|" + "--:|" * 4)
    for model, timings in best.items():
        for name, t in timings.items():
            start = f"{t.first:.2f}", f"{t.peak_mib * 2**20 / files[model].stat().st_size:.2f}"
            row(model, name, *start, f"{t.new_seconds * 1e3:.0f}", f"{t.new_mib:.1f}")


def disagreements(best: dict[str, dict[str, Timing]]) -> list[str]:
    return [
        f"{name} on {model} at {size}"
        for model, timings in best.items()
        for name, timing in timings.items()
        for size, result in timing.results.items()
        if not zoo.agree(model, result, timings["onnxruntime"].results[size])
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default=",".join(SIZES), help="models, separated by commas")
    parser.add_argument(
        "--peers",
        default="inductor",
        help="inductor is torch.compile; from_torch and backend are Tensure's PyTorch doors; "
        "onnxruntime, the reference, always runs",
    )
    parser.add_argument("--rounds", type=int, default=2)
    parser.add_argument("--need", type=float, default=0, help="least speed beside ONNX Runtime")
    options = parser.parse_args()
    models = options.only.split(",")
    names = list(dict.fromkeys(["tensure", "onnxruntime", *options.peers.split(",")]))
    if not (set(models) <= set(SIZES) and set(names) <= set(CONTENDERS) and options.rounds > 0):
        parser.error(f"the models are {list(SIZES)}, and the peers {list(CONTENDERS)}")
    files = {model: alone(zoo.onnx_file, model) for model in models}
    best = {model: race(model, files[model], names, options.rounds) for model in models}
    report_calls(best, names)
    print()
    report_starts(best, files)
    if wrong := disagreements(best):
        sys.exit(f"results differ from ONNX Runtime's: {', '.join(wrong)}")
    for timings in best.values():
        ours, theirs = timings["tensure"].calls, timings["onnxruntime"].calls
        if min(theirs[size] / ours[size] for size in ours) < options.need:
            sys.exit("short of the speed asked for")


if __name__ == "__main__":
    main()
