"""The query editor's own endpoint: notices while a query runs, then its first rows, and later all of them as CSV."""

import asyncio
import json
import secrets
from collections import OrderedDict
from collections.abc import AsyncIterator, Callable
from typing import Any

import pandas as pd
import pyarrow as pa
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response, StreamingResponse

from sosynth.errors import SosynthError
from sosynth.io.csv_writer import cell_text, csv_text
from sosynth.rdf.namespaces import CATALOG_GRAPH, ONTOLOGY_GRAPH
from sosynth.rdf.triples import join
from sosynth.sparql import diagnostics
from sosynth.sparql.columns import QueryResult
from sosynth.sparql.terms import Terms
from sosynth.web import ontology
from sosynth.web.errors import message_of
from sosynth.web.formats import MAX_RESULT_BYTES, within_limit
from sosynth.web.protocol import parse_request
from sosynth.web.runner import QueryOutcome, QueryRequest, QueryRunner

PAGE_ROWS = 50_000
_CACHED_RESULTS = 16

Event = dict[str, Any]


class EditorEndpoint:
    def __init__(self, runner: QueryRunner) -> None:
        self._runner = runner
        self._results = OrderedDict[str, QueryOutcome]()

    async def query(self, request: Request) -> Response:
        """Lines of JSON: any number with a `notice`, and then one with an `error` or with the result."""
        query, events, loop = await parse_request(request), asyncio.Queue[Event](), asyncio.get_running_loop()

        def notify(text: str) -> None:
            loop.call_soon_threadsafe(events.put_nowait, {"notice": text})

        async def run() -> None:
            events.put_nowait(await self._last_event(request, query, notify))

        async def lines() -> AsyncIterator[str]:
            task = asyncio.create_task(run())
            try:
                while "notice" in (event := await events.get()):
                    yield json.dumps(event) + "\n"
                yield json.dumps(event) + "\n"
            finally:
                task.cancel()

        return StreamingResponse(lines(), media_type="application/x-ndjson")

    def csv(self, request: Request) -> Response:
        """The rows that the page shows, since the query need not give the same ones again."""
        outcome = self._results.get(request.path_params["result"])
        if not outcome:
            raise HTTPException(410, "this result is no longer kept; run the query again, and save that")
        if set(outcome.scope.named) - {CATALOG_GRAPH, ONTOLOGY_GRAPH} - self._runner.catalog().listed_graphs():
            self._results.pop(request.path_params["result"], None)
            raise HTTPException(410, "data of this result has since been removed; run the query again, and save that")
        table = QueryResult.of_terms(within_limit(outcome.terms)).to_pandas()
        return Response("".join(csv_text(table)), media_type="text/csv")

    async def _last_event(self, request: Request, query: QueryRequest, notify: Callable[[str], None]) -> Event:
        try:
            outcome = await self._runner.run(request, query, notify)
            return await run_in_threadpool(_result_event, query.query, outcome) | {"id": self._cache(outcome)}
        except Exception as error:  # The status line has been sent.
            if not isinstance(error, SosynthError):
                asyncio.get_running_loop().call_exception_handler({"message": "query failed", "exception": error})
            located = [error.diagnostic] if isinstance(error, diagnostics.LocatedError) else []
            return {"error": message_of(error), "marks": [_mark(query.query, each) for each in located]}

    def _cache(self, outcome: QueryOutcome) -> str:
        """The newest result is always kept, and older ones as far as there is room."""
        results, identifier = self._results, secrets.token_hex(8)
        results[identifier] = outcome
        while len(results) > 1 and (
            len(results) > _CACHED_RESULTS or sum(each.terms.nbytes for each in [*results.values()]) > MAX_RESULT_BYTES
        ):
            results.popitem(last=False)
        return identifier


def _result_event(typed: str, outcome: QueryOutcome) -> Event:
    warnings = diagnostics.warnings(typed, ontology.own_terms(outcome.catalog.vocabulary()))
    return {
        "rows": len(outcome.terms),
        "columns": first_rows(outcome.terms),
        "marks": [_mark(typed, each) for each in warnings],
    }


def first_rows(result: pa.Table) -> list[dict[str, Any]]:
    """By column. Cells are text, because a number in JavaScript is not always exact."""
    columns = []
    for name, cells in zip(result.column_names, within_limit(result[:PAGE_ROWS]).columns, strict=True):
        values = Terms(pa.chunked_array([join(cells).dictionary_encode()])).column(_prefixed)
        columns.append({"name": name, "numeric": values.dtype.kind in "fi", "cells": cell_text(values).tolist()})
    return columns


def _prefixed(iris: pd.Series) -> pd.Series:
    return iris.map(ontology.prefixed)


def _mark(typed: str, diagnostic: diagnostics.Diagnostic) -> dict[str, Any]:
    """JavaScript counts UTF-16 code units."""
    start, end = (len(typed[:offset].encode("utf-16-le")) // 2 for offset in (diagnostic.start, diagnostic.end))
    return {"from": start, "to": end, "message": str(diagnostic)}
