"""Who does the parts of a job that do not depend on each other: this process, or the workers of a Dask cluster."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from importlib.metadata import version
from typing import Any, TypeVar

from sosynth.errors import SosynthError

Item = TypeVar("Item")
Result = TypeVar("Result")

_CONNECT_SECONDS = 30
_WORKERLESS_SECONDS = 60
_MAX_THREADS = 4
"""Each holds a batch in memory, and more would mostly wait for the interpreter."""


@dataclass(frozen=True)
class Executor:
    scheduler: str | None = None
    """A Dask scheduler's address. Without one, the work is done here."""

    def map(self, job: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
        """Each item's result, in order. A job whose worker dies is run again, so it must be safe to repeat."""
        if not self.scheduler:
            yield from map(job, items)
            return
        with _connected(self.scheduler) as client:
            submit, window = partial(client.submit, job, pure=False), 2 * sum(client.nthreads().values())
            yield from _windowed(submit, partial(_result, client), items, window)

    def map_in_threads(self, job: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
        """As `map`, for a job that is safe in threads and spends its time in NumPy or Arrow."""
        import pyarrow

        # Arrow's count heeds OMP_NUM_THREADS.
        threads = min(pyarrow.cpu_count(), _MAX_THREADS)
        if self.scheduler or threads == 1:
            yield from self.map(job, items)
            return
        with ThreadPoolExecutor(threads) as pool:
            yield from _windowed(lambda item: pool.submit(job, item), Future.result, items, threads + 1)


LOCAL = Executor()


def _windowed(
    submit: Callable[[Item], Any], wait: Callable[[Any], Result], items: Iterable[Item], window: int
) -> Iterator[Result]:
    """Only a few items are under way at a time, which bounds memory."""
    running = deque[Any]()
    for item in items:
        running.append(submit(item))
        if len(running) >= window:
            yield wait(running.popleft())
    while running:
        yield wait(running.popleft())


@contextmanager
def _connected(address: str) -> Iterator[Any]:
    try:
        import distributed
    except ImportError as error:
        raise SosynthError("--scheduler needs the extra `cluster`; install sosynth with it") from error
    try:
        with distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False) as client:
            client.wait_for_workers(1, timeout=_WORKERLESS_SECONDS)
            if set(client.run(version, "sosynth", on_error="return").values()) != {version("sosynth")}:
                raise SosynthError(f"{address}: some workers lack sosynth {version('sosynth')}; install it on each")
            yield client
    except distributed.KilledWorker as error:
        raise SosynthError(f"{address}: one task killed several workers; give each more memory") from error
    except (OSError, distributed.client.FutureCancelledError) as error:
        raise SosynthError(f"{address}: {error}; check that the scheduler and its workers are running") from error


def _result(client: Any, future: Any) -> Any:
    """Dask itself would wait for ever once the last worker is gone."""
    while True:
        try:
            return future.result(timeout=5)
        except TimeoutError:
            if future.status == "error":
                raise
            client.wait_for_workers(1, timeout=_WORKERLESS_SECONDS)
