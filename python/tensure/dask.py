"""Work on a Dask cluster. It needs the extra `tensure[dask]`, which is imported on first use."""

import contextlib
import itertools
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from tensure import _discover, tree
from tensure._errors import fail, require_package
from tensure._jit import Jitted
from tensure._options import Path, Paths
from tensure._program import Compiled, Program

__all__ = ["data_parallel", "discover"]

#: How often a step is tried, if it keeps losing workers.
_ATTEMPTS = 4
#: The seconds between two looks at which workers are left, and the longest wait for a first one.
_PATROL, _PATIENCE = 0.5, 60


def data_parallel(
    f: Callable[..., Any], client: Any, shards: Iterable[Any]
) -> Callable[[Any], Any]:
    """Gives the function `params ↦ Σ f(params, shard)`, which runs on the workers of `client`.

    A shard is a tree of arrays, or a Dask future or delayed value of one. Shards stay on the
    workers, and each worker compiles `f` once for each signature. Results are summed in a tree that
    the number of shards alone fixes, so the bits do not depend on the workers, nor on losing one.
    A shard that is given as arrays is sent again if its worker dies, so leave it unchanged.
    """
    return _DataParallel(f, _checked(client), list(shards))


def discover(
    client: Any,
    corpus: Paths,
    store: Path,
    *,
    without: str | Iterable[str] = (),
    laws: Paths = (),
    math: str = "real",
    ops: int = 3,
    sizes: Mapping[str, int] | None = None,
) -> str:
    """Runs `tensure discover` with its candidates spread over the workers of `client`.

    Gives the text of the law file. Only this process needs the corpus and the store.
    """
    _checked(client)
    from distributed import as_completed

    def spread(perform: Callable[[str], str], tasks: list[str]) -> Iterator[str]:
        futures = client.map(perform, tasks, pure=False)
        return (outcome for _, outcome in as_completed(futures, with_results=True))

    return _discover.discover(
        corpus, store, map=spread, without=without, laws=laws, math=math, ops=ops, sizes=sizes
    ).laws


def _checked(client: Any) -> Any:
    require_package("distributed", "'tensure[dask]'")
    from distributed import Client

    if not isinstance(client, Client) or client.asynchronous:
        message = f"the client must be a synchronous distributed.Client, not {client!r}"
        raise fail("INVALID_ARGUMENT", message)
    return client


class _Resident:
    """The function on one worker, whose threads take turns, so that only the first compiles."""

    def __init__(self, f: Callable[..., Any]) -> None:
        self.f, self.lock = f, threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        return _Resident, (self.f,)


def _evaluate(resident: _Resident, params: tuple[Any], shard: Any) -> Any:
    with resident.lock:
        return resident.f(params[0], shard)


def _add(left: Any, right: Any) -> Any:
    def add(a: np.ndarray, b: np.ndarray) -> np.ndarray:
        if (a.shape, a.dtype) != (b.shape, b.dtype):
            message = f"one shard gives {a.dtype}{list(a.shape)}, another {b.dtype}{list(b.shape)}"
            raise fail("SHAPE_MISMATCH", message, "results are summed, so reduce over the shard")
        return np.asarray(a + b)

    return tree.map(add, left, right)


class _WorkerLost(Exception):
    pass


class _DataParallel:
    def __init__(self, f: Callable[..., Any], client: Any, shards: list[Any]) -> None:
        from dask.delayed import Delayed

        if not shards:
            raise fail("INVALID_ARGUMENT", "there are no shards")
        self._f = f if isinstance(f, Jitted | Program | Compiled) else Jitted(f)
        self._client = client
        self._shards = [client.compute(s) if isinstance(s, Delayed) else s for s in shards]
        #: For each shard that is in place, its future and its worker.
        self._placed: dict[int, tuple[Any, str]] = {}
        self._residents: dict[str, Any] = {}
        # The first step tries again.
        with contextlib.suppress(_WorkerLost):
            self._place()

    def __call__(self, params: Any) -> Any:
        from distributed import CancelledError, KilledWorker

        for attempt in itertools.count(1):
            try:
                self._place()
                return self._step(params)
            except (_WorkerLost, CancelledError, KilledWorker, OSError) as loss:
                # A broken connection is an `OSError`, but so is a file that `f` could not open.
                if getattr(loss, "filename", None):
                    raise
                if attempt == _ATTEMPTS:
                    message = f"the step lost a worker or a shard {attempt} times: {loss!r}"
                    help = "see the workers' logs; a future that was scattered cannot be made again"
                    raise fail("LIMIT", message, help) from loss

    def _workers(self) -> list[str]:
        return sorted(self._client.nthreads())

    def _place(self) -> None:
        """Gives each shard a living worker. Neighbours go together, so most sums stay local."""
        from distributed import Future, wait

        client = self._client
        client.wait_for_workers(1, timeout=_PATIENCE)
        workers = self._workers()
        self._placed = {
            number: (future, home)
            for number, (future, home) in self._placed.items()
            if home in workers and future.status == "finished"
        }
        homeless = [number for number in range(len(self._shards)) if number not in self._placed]
        for position, number in enumerate(homeless):
            future = self._shards[number]
            if isinstance(future, Future):
                wait(future)
                if future.status == "error":
                    future.result()
                holders = client.who_has([future]).get(future.key)
                if not holders:
                    raise _WorkerLost(future.key)
                home = min(holders)
            else:
                home = workers[position * len(workers) // len(homeless)]
                [future] = client.scatter([future], workers=[home], hash=False)
            self._placed[number] = future, home
        known, self._residents = self._residents, {}
        for home in {home for _, home in self._placed.values()}:
            self._residents[home] = known.get(home) or self._on(home, _Resident, self._f)

    def _on(self, worker: str, f: Callable[..., Any], *args: Any) -> Any:
        return self._client.submit(f, *args, workers=[worker], pure=False)

    def _step(self, params: Any) -> Any:
        placed = [self._placed[number] for number in range(len(self._shards))]
        # One worker gets the parameters, and the others fetch them from any that has them.
        [sent] = self._client.scatter([(params,)], workers=[placed[0][1]], hash=False)
        sums = [
            (self._on(home, _evaluate, self._residents[home], sent, shard), home)
            for shard, home in placed
        ]
        while len(sums) > 1:
            pairs = zip(sums[::2], sums[1::2], strict=False)
            added = [(self._on(home, _add, a, b), home) for (a, home), (b, _) in pairs]
            sums = added + sums[2 * len(added) :]
        while True:
            try:
                return sums[0][0].result(timeout=_PATROL)
            except TimeoutError:
                # A task that is tied to a dead worker would wait for ever.
                if lost := self._residents.keys() - self._workers():
                    raise _WorkerLost(*lost) from None
