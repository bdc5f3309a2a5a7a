"""Stops a running query: at its time limit, on Ctrl-C, or when another thread says so."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import TypeVar

from sosynth.sparql.guard import QueryError, QueryTimeout

Outcome = TypeVar("Outcome")

_POLL_SECONDS = 0.05
_STOP_POLLS = 20
"""How long to wait for an interrupted job before leaving it to end by itself."""


class QueryCancelled(QueryError):
    def __init__(self) -> None:
        super().__init__("the query was cancelled")


class QueryControl:
    """For one query. The time limit runs from now, and `notify` is told when the query will be slow."""

    def __init__(
        self, seconds: float | None = None, notify: Callable[[str], None] | None = None, max_bytes: int | None = None
    ) -> None:
        self._seconds, self._notify, self._max_bytes = seconds, notify, max_bytes
        self._started, self._cancelled = time.monotonic(), threading.Event()

    def cancel(self) -> None:
        """From any thread. The call that runs the query then raises `QueryCancelled`."""
        self._cancelled.set()

    def notify(self, text: str) -> None:
        if self._notify:
            self._notify(text)

    def seconds_left(self) -> float | None:
        return self._started + self._seconds - time.monotonic() if self._seconds else None

    def check(self) -> None:
        """Raise if the query should stop."""
        if self._cancelled.is_set():
            raise QueryCancelled
        if self._seconds and time.monotonic() - self._started >= self._seconds:
            raise QueryTimeout(self._seconds)

    def check_bytes(self, size: int) -> None:
        """Raise if a result that is still growing has passed `max_bytes`."""
        if self._max_bytes and size > self._max_bytes:
            remedy = "add a LIMIT, or use `sosynth query` or `sosynth export`"
            raise QueryError(f"the result is over {self._max_bytes // 2**20} MiB; {remedy}")

    def run(self, job: Callable[[], Outcome], interrupt: Callable[[], object] | None = None) -> Outcome:
        """Run the job in a thread, since Python sees no signal during a library call. `interrupt` makes it end."""
        outcome = Future[Outcome]()

        def work() -> None:
            try:
                outcome.set_result(job())
            except BaseException as error:
                outcome.set_exception(error)

        self.check()
        try:
            threading.Thread(target=work, daemon=True).start()
            while not wait([outcome], _POLL_SECONDS).done:
                self.check()
        except BaseException:
            self.cancel()
            for _ in range(_STOP_POLLS):
                if not interrupt or outcome.done():
                    break
                interrupt()
                wait([outcome], _POLL_SECONDS)
            raise
        if outcome.exception():
            self.check()
        return outcome.result()
