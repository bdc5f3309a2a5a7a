"""Reads the store for a request. No read outlasts its time limit or its client, whatever the store does."""

import asyncio
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import anyio
import pyarrow as pa
from starlette.requests import Request

from sosynth.catalog.catalog import Catalog
from sosynth.errors import SosynthError, UsageError
from sosynth.repository.backend import Backend
from sosynth.repository.session import Session
from sosynth.services.query import scope_of
from sosynth.sparql import lexer, library
from sosynth.sparql.control import QueryCancelled, QueryControl
from sosynth.sparql.diagnostics import located_errors
from sosynth.sparql.guard import QueryTimeout
from sosynth.sparql.scope import Scope
from sosynth.web.errors import StoreTimeout
from sosynth.web.formats import MAX_RESULT_BYTES

CONCURRENT_QUERIES = 8
_LEAST_CATALOG_SECONDS = 5
"""A short limit on queries is not meant for the page's own views."""


@dataclass(frozen=True)
class QueryRequest:
    query: str
    graphs: Scope
    """From `default-graph-uri` and `named-graph-uri`."""
    origin: str | None
    datasets: Sequence[str]


@dataclass(frozen=True)
class QueryOutcome:
    terms: pa.Table
    scope: Scope
    catalog: Catalog


class QueryRunner:
    def __init__(self, backend: Backend, seconds: float) -> None:
        self.backend, self.seconds = backend, seconds
        # Queries have threads of their own, so that slow ones do not hold up the page's views.
        self._limiter = anyio.CapacityLimiter(CONCURRENT_QUERIES)

    def catalog(self) -> Catalog:
        seconds = max(self.seconds, _LEAST_CATALOG_SECONDS)
        try:
            return QueryControl(seconds).run(self.backend.catalog)
        except QueryTimeout:
            raise StoreTimeout(seconds) from None

    async def run(
        self, request: Request, query: QueryRequest, notify: Callable[[str], None] | None = None
    ) -> QueryOutcome:
        """The request's body must have been read. Waiting for a thread, a lock or a server counts as running."""
        control, is_open = QueryControl(self.seconds, notify, MAX_RESULT_BYTES), threading.Event()

        def execute() -> QueryOutcome:
            with located_errors(query.query):
                text = library.expanded(query.query)
                if any(query.graphs):  # The Protocol puts the request's graphs in the place of the query's own.
                    text = lexer.without_from(text)
                with self.backend.reading() as session:
                    scope = _scope(session, query)
                    is_open.set()
                    return QueryOutcome(session.store.query(text, scope, control).terms(), scope, session.catalog)

        disconnect = asyncio.ensure_future(request.receive())
        disconnect.add_done_callback(lambda _: control.cancel())
        try:
            return await anyio.to_thread.run_sync(control.run, execute, limiter=self._limiter)
        except (QueryTimeout, QueryCancelled):
            # At the time limit the store also cancels the control, and either error may be the first to arrive.
            if disconnect.done():
                raise
            raise (QueryTimeout if is_open.is_set() else StoreTimeout)(self.seconds) from None
        finally:
            disconnect.cancel()


def _scope(session: Session, query: QueryRequest) -> Scope:
    try:
        published = scope_of(session, query.origin, query.datasets)
    except SosynthError as error:
        raise UsageError(str(error)) from error
    if not any(query.graphs):
        return published
    return Scope(*(tuple(graph for graph in published.named if graph in own) for own in query.graphs))
