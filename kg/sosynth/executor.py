"""Who does the parts of a job that do not depend on each other: this process, or the workers of a Dask cluster."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any, TypeVar

from sosynth.errors import SosynthError

Item = TypeVar("Item")
Result = TypeVar("Result")

_CONNECT_SECONDS = 30
_WORKERLESS_SECONDS = 60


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
            # Only a few items are under way at a time, which bounds memory on both sides.
            window, running = 2 * sum(client.nthreads().values()), deque[Any]()
            for item in items:
                running.append(client.submit(job, item, pure=False))
                if len(running) >= window:
                    yield _result(client, running.popleft())
            while running:
                yield _result(client, running.popleft())


LOCAL = Executor()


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
