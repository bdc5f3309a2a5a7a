"""The query operation of the SPARQL 1.1 Protocol."""

from urllib.parse import parse_qs

import mimeparse
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

from sosynth.errors import UsageError
from sosynth.sparql import lexer
from sosynth.sparql.guard import MAX_QUERY_BYTES
from sosynth.sparql.scope import Scope
from sosynth.web import formats
from sosynth.web.runner import QueryRequest, QueryRunner

MAX_REQUEST_BYTES = 4 * MAX_QUERY_BYTES
"""Room for the longest query with every byte percent-encoded."""
_FORM, _QUERY, _UPDATE = "application/x-www-form-urlencoded", "application/sparql-query", "application/sparql-update"


class SparqlEndpoint:
    def __init__(self, runner: QueryRunner) -> None:
        self._runner = runner

    async def query(self, request: Request) -> Response:
        """The whole response is ready before any is sent, so a failure never looks like a short result."""
        query = await parse_request(request)
        serializers = formats.serializers(await run_in_threadpool(lexer.form_of, query.query))
        media_type = _negotiate(list(serializers), ",".join(request.headers.getlist("accept")) or "*/*")
        outcome = await self._runner.run(request, query)
        content = await run_in_threadpool(serializers[media_type], outcome.terms)
        return Response(content, media_type=media_type, headers={"Vary": "Accept"})


async def parse_request(request: Request) -> QueryRequest:
    encoded, body, direct = request.scope["query_string"], await request.body(), []
    kind = request.headers.get("content-type", "").partition(";")[0].strip().lower()
    if request.method == "POST":
        if kind not in (_FORM, _QUERY, _UPDATE):
            raise HTTPException(415, f"cannot read this Content-Type; send {_QUERY} or {_FORM}")
        if kind == _FORM:
            encoded += b"&" + body
        else:
            direct.append(body)
    try:
        fields = parse_qs(encoded.decode(), errors="strict")
        queries = [*fields.get("query", []), *(each.decode() for each in direct)]
    except UnicodeDecodeError as error:
        raise UsageError("the request is not in UTF-8; send it as UTF-8") from error
    if kind == _UPDATE or "update" in fields:
        raise HTTPException(403, "this endpoint is read-only; change data with sosynth's commands")
    if len(queries) != 1:
        raise UsageError(f"the request has {len(queries)} queries; send one, as the parameter `query`")
    if len(fields.get("origin", [])) > 1:
        raise UsageError("the request has several origins; send one, or none for both")
    return QueryRequest(
        queries[0].removeprefix("\N{BYTE ORDER MARK}"),
        Scope(*(tuple(fields.get(f"{each}-graph-uri", [])) for each in ("default", "named"))),
        fields.get("origin", [None])[0],
        fields.get("dataset", []),
    )


def _negotiate(offered: list[str], accept: str) -> str:
    try:
        chosen: str = mimeparse.best_match(offered[::-1], accept.lower())  # Of equals, it takes the last.
    except ValueError as error:
        raise UsageError(f"cannot read the Accept header; send one such as {offered[0]}") from error
    if not chosen:
        raise HTTPException(406, f"this kind of query has no such format; accept one of {', '.join(offered)}")
    return chosen
