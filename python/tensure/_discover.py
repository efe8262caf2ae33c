"""Runs discovery with the caller's `map`, so that its tasks can be spread over other processes.

A task and its outcome are strings, and `perform` needs nothing else: no corpus, store or law file.
Only the calling process opens the store, and it commits each outcome as it arrives.
"""

import json
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

from tensure import _native
from tensure._options import Path, Paths, read_laws, read_path, read_sizes, read_strings

Map = Callable[[Callable[[str], str], list[str]], Iterable[str]]


class Discovered(NamedTuple):
    report: dict[str, Any]
    """What `tensure discover --json` prints."""
    laws: str
    """The text of the law file."""


def perform(task: str) -> str:
    """Does one task. It pickles by name, and releases the GIL."""
    return _native.perform(task)


def ground(
    corpus: Paths,
    sizes: Mapping[str, int] | None,
    laws: Paths,
    without: str | Iterable[str],
    math: str,
) -> "_native.Ground":
    """What a search stands on: its corpus, and the laws that it knows."""
    taken_away = read_strings(without, "without", "a list of names of laws")
    return read_strings(corpus, "corpus"), read_sizes(sizes), read_laws(laws), taken_away, str(math)


def discover(
    corpus: Paths,
    store: Path,
    *,
    map: Map | None = None,
    without: str | Iterable[str] = (),
    laws: Paths = (),
    math: str = "real",
    ops: int = 3,
    sizes: Mapping[str, int] | None = None,
    progress: Callable[[str, int, int], None] | None = None,
) -> Discovered:
    """`map(perform, tasks)` is called once for each phase, and may give its results in any order.

    Without it, this process's threads do the work. `progress` gets a phase, how many of its tasks
    are done, and how many it has. The other options are those of `tensure discover`.
    """
    spread = None if map is None else lambda tasks: map(perform, tasks)
    known = ground(corpus, sizes, laws, without, math)
    report, text = _native.discover(known, read_path(store), ops, spread, progress)
    return Discovered(json.loads(report), text)
