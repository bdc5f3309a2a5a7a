"""The query operation of the SPARQL 1.1 Protocol."""

from collections.abc import Sequence
from dataclasses import dataclass
from urllib.parse import parse_qs

import mimeparse
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

from sosynth.errors import SosynthError, UsageError
from sosynth.repository.backend import Backend
from sosynth.repository.session import Session
from sosynth.services.query import scope_of
from sosynth.sparql import lexer, library
from sosynth.sparql.control import QueryControl
from sosynth.sparql.guard import MAX_QUERY_BYTES
from sosynth.sparql.scope import Scope
from sosynth.web import formats

MAX_REQUEST_BYTES = 4 * MAX_QUERY_BYTES
"""Room for the longest query with every byte percent-encoded."""
_FORM, _QUERY, _UPDATE = "application/x-www-form-urlencoded", "application/sparql-query", "application/sparql-update"


@dataclass(frozen=True)
class Asked:
    query: str
    accept: str
    graphs: Scope
    """From `default-graph-uri` and `named-graph-uri`."""
    origin: str | None
    datasets: Sequence[str]


async def read(request: Request) -> Asked:
    encoded, direct = request.scope["query_string"], []
    kind = request.headers.get("content-type", "").partition(";")[0].strip().lower()
    if request.method == "POST":
        if kind not in (_FORM, _QUERY, _UPDATE):
            raise HTTPException(415, f"cannot read this Content-Type; send {_QUERY} or {_FORM}")
        if kind == _FORM:
            encoded += b"&" + await request.body()
        else:
            direct.append(await request.body())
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
    return Asked(
        queries[0].removeprefix("\N{BYTE ORDER MARK}"),
        ",".join(request.headers.getlist("accept")) or "*/*",
        Scope(*(tuple(fields.get(f"{each}-graph-uri", [])) for each in ("default", "named"))),
        fields.get("origin", [None])[0],
        fields.get("dataset", []),
    )


def answer(backend: Backend, asked: Asked, offer: formats.Offer, seconds: float) -> Response:
    """The whole answer is ready before any is sent, so a failure never looks like a short result."""
    query = library.expanded(asked.query)
    if any(asked.graphs):  # The Protocol puts the request's graphs in the place of the query's own.
        query = lexer.without_from(query)
    writers = offer(lexer.form_of(query))
    media_type = _negotiated(list(writers), asked.accept)
    with backend.reading() as session:
        control = QueryControl(seconds, max_bytes=formats.MAX_RESULT_BYTES)
        result = session.store.query(query, _scope(session, asked), control).terms()
    return Response(writers[media_type](result), media_type=media_type, headers={"Vary": "Accept"})


def _negotiated(offered: list[str], accept: str) -> str:
    try:
        chosen: str = mimeparse.best_match(offered[::-1], accept.lower())  # Of equals, it takes the last.
    except ValueError as error:
        raise UsageError(f"cannot read the Accept header; send one such as {offered[0]}") from error
    if not chosen:
        raise HTTPException(406, f"this kind of query has no such format; accept one of {', '.join(offered)}")
    return chosen


def _scope(session: Session, asked: Asked) -> Scope:
    try:
        published = scope_of(session, asked.origin, asked.datasets)
    except SosynthError as error:
        raise UsageError(str(error)) from error
    if not any(asked.graphs):
        return published
    return Scope(*(tuple(graph for graph in published.named if graph in own) for own in asked.graphs))
