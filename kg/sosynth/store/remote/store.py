"""A SPARQL 1.1 server, through the query, update and Graph Store protocols."""

import io
import re
import time
from collections.abc import Collection, Iterable, Iterator

import httpx
import pyarrow as pa
import pyoxigraph as ox

from sosynth.rdf.namespaces import ROOT
from sosynth.sparql import library
from sosynth.sparql.columns import QueryResult
from sosynth.sparql.control import QueryControl
from sosynth.sparql.guard import QueryError
from sosynth.sparql.outline import Outline, declarations, guarded_outline, outline
from sosynth.sparql.results import CHUNK_BYTES, count_rows, read_tsv
from sosynth.sparql.scope import Scope
from sosynth.sparql.terms import triples_text
from sosynth.sparql.tsv import write_tsv
from sosynth.store.remote.canonical import canonical
from sosynth.store.remote.connection import Connection
from sosynth.store.remote.dialect import Dialect, Services
from sosynth.store.remote.endpoint import Endpoint
from sosynth.store.remote.errors import RefusedError, ServerError, TruncatedResultError
from sosynth.store.remote.uploads import in_chunks, last_statement

_NO_GRAPH = f"{ROOT}graph/none"
"""Stands in for an empty list of graphs, which to a server means all of them."""
_TSV, _JSON, _NTRIPLES = "text/tab-separated-values", "application/sparql-results+json", "application/n-triples"
_EARLY_ESCAPE = re.compile(r"(?<!\\)(?:\\\\)*\\(?:u+|U0000)00(?i:0[ad]|2[27]|3e|5c)")
_DUMP_ROWS = 100_000
_BULK_BYTES = 2**20
_TRIES = 5
"""Another client may write between a query and its count."""


class RemoteStore:
    """An update may arrive twice, and only a single operation is all or nothing on every server."""

    def __init__(self, server: Endpoint, has_answered: bool = False) -> None:
        """`has_answered` says that another client reached the server, so that a broken connection is tried again."""
        self.server = server
        self._connection = Connection(server, has_answered)

    @property
    def dialect(self) -> Dialect:
        return self._connection.dialect

    def read(self, query: str, scope: Scope) -> pa.Table:
        """Run one of sosynth's own short queries. The cells are those of `QueryResult.terms`."""
        return self._execute(outline(query, scope), QueryControl())

    def read_graph(self, query: str, scope: Scope) -> ox.Store:
        rows, graph = self.read(query, scope), ox.Store()
        graph.load(triples_text(rows["subject"], rows["predicate"], rows["object"]), ox.RdfFormat.N_TRIPLES)
        return graph

    def query(self, query: str, scope: Scope, control: QueryControl | None = None) -> QueryResult:
        """A server is not told of a cancellation, and may work on until its own time limit."""
        # Some servers decode escapes before they parse, and would see another query than the guard did.
        if _EARLY_ESCAPE.search(query):
            raise QueryError(r"the query has a \u escape for a quote, backslash, > or line end; write the character")
        control = control or QueryControl()
        guarded = guarded_outline(query, scope, control)
        return QueryResult.of_terms(control.run(lambda: self._execute(guarded, control)))

    def update(self, update: str) -> None:
        def read(response: httpx.Response) -> None:
            if self.dialect.timed_out(response):
                raise ServerError(f"{self.server}: the server's time limit stopped an update; raise the limit")
            response.read()

        text = self.dialect.update_text(declarations(update) + update)
        self._connection.send("POST", self._required(self._urls.update, "--update-url"), read, data={"update": text})

    def load(self, graph: str, ntriples: Iterable[bytes]) -> None:
        """Ends by asking for a triple of each chunk, because a server that restarts may lose one that it had taken."""
        url = str(httpx.URL(self._required(self._urls.graph_store, "--graph-store-url")).copy_add_param("graph", graph))
        samples = set()
        for index, chunk in enumerate(in_chunks(ntriples, self.dialect.upload_bytes)):
            if (
                index == 0 and self._connection.expects_challenge
            ):  # A server may hang up on a large request without one.
                self.drop([_NO_GRAPH])
            target = url + self.dialect.bulk_parameter if len(chunk) > _BULK_BYTES else url
            headers = {"Content-Type": _NTRIPLES}
            self._connection.send("POST", target, httpx.Response.read, content=chunk, headers=headers)
            samples.update(last_statement(chunk))
        for subject, predicate in samples:
            if not len(
                self.read(library.query("graphs/any-object", subject=subject, predicate=predicate), Scope((graph,)))
            ):
                raise ServerError(f"{self.server}: the server lost a part of the upload; see its log, and try again")

    def dump(self, graph: str) -> Iterator[bytes]:
        """By queries, whose results are known to be whole. A large graph is read one predicate at a time."""
        scope = Scope((graph,))
        counts = self.read(library.query("graphs/predicate-counts"), scope)
        if sum(map(int, counts["n"].to_pylist())) <= _DUMP_ROWS:
            rows = self.read(library.query("graphs/triples"), scope)
            yield triples_text(rows["s"], rows["p"], rows["o"])
            return
        for predicate in sorted(counts["p"].to_pylist()):
            rows = self.read(library.query("graphs/predicate-triples", predicate=predicate), scope)
            for start in range(0, len(rows), _DUMP_ROWS):
                batch = rows.slice(start, _DUMP_ROWS)
                yield triples_text(batch["s"], predicate, batch["o"])

    def drop(self, graphs: Collection[str]) -> None:
        if graphs and (batch := self.dialect.drop_batch):
            sizes = self.read(library.query("graphs/sizes"), Scope((), (*graphs,)))
            for row in sizes.to_pylist():
                for _ in range(int(row["n"]) // batch):
                    self.update(library.query("updates/delete-batch", graph=row["g"], size=str(batch)))
        if graphs:
            drops = (library.query("updates/drop-graph", graph=str(ox.NamedNode(graph))) for graph in graphs)
            self.update(";\n".join(drops))

    def close(self) -> None:
        self._connection.close()

    @property
    def _urls(self) -> Services:
        return self.server.urls(self.dialect, self._connection.signed_in)

    def _required(self, url: str | None, flag: str) -> str:
        if url:
            return url
        raise ServerError(f"{self.server}: cannot tell where this server takes writes; pass --server, or {flag}")

    def _execute(self, query: Outline, control: QueryControl) -> pa.Table:
        def select(body: str) -> pa.Table:
            return self._request(query._replace(body=body), control, raw=True)

        if query.form != "select":
            return self._request(query, control)
        try:
            for _ in range(_TRIES):
                started, table = time.monotonic(), self._request(query, control)
                is_trusted = time.monotonic() - started < self.dialect.recount_after
                if is_trusted or count_rows(select, query.body) == len(table):
                    return table.select([name for name in query.names if name in table.column_names])
            raise TruncatedResultError(len(table))
        except TruncatedResultError as error:
            return self.dialect.read_past_limit(select, query, error)

    def _request(self, query: Outline, control: QueryControl, raw: bool = False) -> pa.Table:
        graphs = {f"{kind}-graph-uri": list(each or [_NO_GRAPH]) for kind, each in query.scope._asdict().items()}
        text, parameters = self.dialect.query_request(f"{query.prologue}\n{query.body}", graphs)
        control.check()
        seconds = control.seconds_left()
        if seconds and self.dialect.timeout_unit:
            parameters["timeout"] = [str(int(seconds + 2) * self.dialect.timeout_unit)]
        wanted = {"select": _TSV if self.dialect.has_tsv else _JSON, "ask": _JSON, "graph": _NTRIPLES}[query.form]

        def read(response: httpx.Response) -> pa.Table:
            if self.dialect.timed_out(response):
                raise QueryError(f"{self.server}: the server's time limit cut the result short; raise the limit")
            if limit := self.dialect.row_limit(response):
                raise TruncatedResultError(limit)
            try:
                chunks = _whole_lines(response, control) if wanted == _TSV else [_as_tsv(response.read(), wanted)]
                table = read_tsv(chunks)
                return table if raw else canonical(table, self.dialect.has_decimals)
            except (ValueError, SyntaxError):
                raise ServerError(
                    f"{self.server}: the answer is not a whole SPARQL result; check the URL, and the server's "
                    "log and time limit"
                ) from None

        try:
            return self._connection.send(
                "POST", self._urls.query, read, seconds, data={"query": text, **parameters}, headers={"Accept": wanted}
            )
        except RefusedError as error:
            if limit := self.dialect.row_limit(error):
                raise TruncatedResultError(limit) from error
            raise


def _whole_lines(response: httpx.Response, control: QueryControl) -> Iterator[bytes]:
    """TSV has no closing mark. A server that gives up midway writes a message, which is no row, or breaks off."""
    if not response.headers.get("content-type", "").startswith(_TSV):
        raise ValueError
    pending, size = bytearray(), 0
    for chunk in response.iter_bytes():
        control.check()
        pending += chunk
        size += len(chunk)
        if len(pending) > CHUNK_BYTES and (end := pending.rfind(b"\n") + 1):
            yield bytes(pending[:end])
            del pending[:end]
    if not size or pending[-1:] not in (b"", b"\n"):
        raise ValueError
    yield bytes(pending)


def _as_tsv(answer: bytes, media_type: str) -> bytes:
    output = io.BytesIO()
    if media_type == _NTRIPLES:
        write_tsv(ox.parse(answer, ox.RdfFormat.N_TRIPLES), output)
    else:
        write_tsv(ox.parse_query_results(answer, ox.QueryResultsFormat.JSON), output)
    return output.getvalue()
