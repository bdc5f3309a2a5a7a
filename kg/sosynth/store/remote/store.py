"""A SPARQL 1.1 server, through the query, update and Graph Store protocols."""

import io
import time
from collections.abc import Collection, Iterable, Iterator
from functools import cached_property

import httpx
import pyarrow as pa
import pyoxigraph as ox

from sosynth.rdf.namespaces import ROOT
from sosynth.sparql.guard import QueryError, QueryTimeout
from sosynth.sparql.outline import Outline, declarations, guarded_outline, outline
from sosynth.sparql.results import PIECE_BYTES, count_rows, read_tsv
from sosynth.sparql.scope import Scope
from sosynth.sparql.tsv import write_tsv
from sosynth.store.remote.canonical import canonical
from sosynth.store.remote.connection import Connection
from sosynth.store.remote.endpoint import DIALECTS, Dialect, Endpoint, RefusedError, ServerError
from sosynth.store.remote.uploads import in_parts, last_statement

_NO_GRAPH = f"{ROOT}graph/none"
"""Stands in for an empty list of graphs, which to a server means all of them."""
_TSV, _JSON, _NTRIPLES = "text/tab-separated-values", "application/sparql-results+json", "application/n-triples"
_DUMP_ROWS = 100_000
_BULK_BYTES = 2**20
_TRIES = 5
"""Another client may write between a query and its count."""


class CutShortError(QueryError):
    def __init__(self, limit: int) -> None:
        super().__init__(f"the server cuts results at {limit:,} rows; ask for fewer, or raise its limit")
        self.limit = limit


class RemoteStore:
    """An update may arrive twice, and only a single operation is all or nothing on every server."""

    def __init__(self, server: Endpoint) -> None:
        self.server = server
        self._connection = Connection(server)

    @cached_property
    def _name(self) -> str:
        return self.server.make or self._connection.make()

    @property
    def make(self) -> Dialect:
        return DIALECTS[self._name]

    def read(self, query: str, scope: Scope) -> pa.Table:
        return self._answer(outline(query, scope), None)

    def query(self, query: str, scope: Scope, seconds: float | None = None) -> pa.Table:
        deadline = seconds and time.monotonic() + seconds
        try:
            return self._answer(guarded_outline(query, scope, seconds), deadline)
        except (ServerError, QueryError, TimeoutError) as error:
            if seconds and deadline and time.monotonic() >= deadline:
                raise QueryTimeout(seconds) from error
            raise

    def update(self, update: str) -> None:
        def read(response: httpx.Response) -> None:
            if "x-sql-state" in response.headers:
                raise ServerError(f"{self.server}: the server's time limit stopped an update; raise the limit")
            response.read()

        # A Virtuoso thread keeps the mode that any earlier client set, in which it may commit row by row.
        text = "define sql:log-enable 1\n" * (self._name == "virtuoso") + declarations(update) + update
        self._connection.send("POST", self._url(1, "--update-url"), read, data={"update": text})

    def load(self, graph: str, ntriples: Iterable[bytes | pa.Buffer]) -> None:
        """Ends by asking for a triple of each part, because a server that restarts may lose one that it had taken."""
        url = str(httpx.URL(self._url(2, "--graph-store-url")).copy_add_param("graph", graph))
        samples = set()
        for at, part in enumerate(in_parts(ntriples, self.make.part_bytes)):
            if not at and self._connection.expects_challenge:  # A server may hang up on a large request without one.
                self.drop([_NO_GRAPH])
            to = url + self.make.bulk * (len(part) > _BULK_BYTES)
            self._connection.send("POST", to, httpx.Response.read, content=part, headers={"Content-Type": _NTRIPLES})
            samples.update(last_statement(part))
        for sample in samples:
            if not len(self.read(f"SELECT ?object {{ {sample} ?object }} LIMIT 1", Scope((graph,)))):
                raise ServerError(f"{self.server}: the server lost a part of the upload; see its log, and try again")

    def dump(self, graph: str) -> Iterator[bytes]:
        """By queries, whose results are known to be whole. A large graph is read one predicate at a time."""
        from sosynth.sparql.terms import triples_text

        scope = Scope((graph,))
        counts = self.read("SELECT ?p (COUNT(*) AS ?n) { ?s ?p ?o } GROUP BY ?p", scope)
        if sum(map(int, counts["n"].to_pylist())) <= _DUMP_ROWS:
            rows = self.read("SELECT ?s ?p ?o { ?s ?p ?o }", scope)
            yield triples_text(rows["s"], rows["p"], rows["o"])
            return
        for predicate in sorted(counts["p"].to_pylist()):
            rows = self.read(f"SELECT ?s ?o {{ ?s {predicate} ?o }}", scope)
            for start in range(0, len(rows), _DUMP_ROWS):
                some = rows.slice(start, _DUMP_ROWS)
                yield triples_text(some["s"], predicate, some["o"])

    def drop(self, graphs: Collection[str], erase: bool = False) -> None:
        if graphs and (batch := self.make.drop_batch):
            sizes = self.read("SELECT ?g (COUNT(*) AS ?n) { GRAPH ?g { ?s ?p ?o } } GROUP BY ?g", Scope((), (*graphs,)))
            for row in sizes.to_pylist():
                triples = f"GRAPH {row['g']} {{ ?s ?p ?o }}"
                for _ in range(int(row["n"]) // batch):
                    self.update(f"DELETE {{ {triples} }} WHERE {{ SELECT * {{ {triples} }} LIMIT {batch} }}")
        if graphs:
            self.update(" ;\n".join(f"DROP SILENT GRAPH {ox.NamedNode(graph)}" for graph in graphs))

    def close(self) -> None:
        self._connection.close()

    def _url(self, service: int, flag: str) -> str:
        if url := self.server.urls(self._name, self._connection.signed_in)[service]:
            return url
        raise ServerError(f"{self.server}: cannot tell where this server takes writes; pass --server, or {flag}")

    def _answer(self, query: Outline, deadline: float | None) -> pa.Table:
        def select(body: str) -> pa.Table:
            return self._ask(query._replace(body=body), deadline, raw=True)

        if query.form != "select":
            return self._ask(query, deadline)
        try:
            for _ in range(_TRIES):
                started, table = time.monotonic(), self._ask(query, deadline)
                is_sure = time.monotonic() - started < self.make.recount_after
                if is_sure or count_rows(select, query.body) == len(table):
                    return table.select([name for name in query.names if name in table.column_names])
            raise CutShortError(len(table))
        except CutShortError as error:
            if self._name != "virtuoso":
                raise
            from sosynth.store.remote.virtuoso import read_whole

            return read_whole(select, query.body, query.names, error.limit)

    def _ask(self, query: Outline, deadline: float | None, raw: bool = False) -> pa.Table:
        text = f"{query.prologue}\n{query.body}"
        graphs = {f"{kind}-graph-uri": list(each or [_NO_GRAPH]) for kind, each in query.scope._asdict().items()}
        if self._name == "virtuoso":  # It repeats parameters in a header, which many graphs would overflow.
            text = "".join(f"define input:{kind} <{graph}>\n" for kind in graphs for graph in graphs[kind]) + text
            graphs = {}
        seconds = deadline and max(deadline - time.monotonic(), 0.001)
        if seconds and self.make.time_unit:
            graphs["timeout"] = [str(int(seconds + 2) * self.make.time_unit)]
        wanted = {"select": _JSON if self._name == "other" else _TSV, "ask": _JSON, "graph": _NTRIPLES}[query.form]

        def read(response: httpx.Response) -> pa.Table:
            if "x-sql-state" in response.headers:
                raise QueryError(f"{self.server}: the server's time limit cut the result short; raise the limit")
            if limit := response.headers.get("x-sparql-maxrows"):
                raise CutShortError(int(limit))
            try:
                pieces = _whole_lines(response, deadline) if wanted == _TSV else [_as_tsv(response.read(), wanted)]
                table = read_tsv(pieces)
                return table if raw else canonical(table, has_decimals=self._name != "virtuoso")
            except (ValueError, SyntaxError):
                raise ServerError(
                    f"{self.server}: the answer is not a whole SPARQL result; check the URL, and the server's "
                    "log and time limit"
                ) from None

        try:
            return self._connection.send(
                "POST", self._url(0, ""), read, seconds, data={"query": text, **graphs}, headers={"Accept": wanted}
            )
        except RefusedError as error:
            if "SR353" in str(error):  # Virtuoso will not sort past this many rows.
                raise CutShortError(10_000) from error
            raise


def _whole_lines(response: httpx.Response, deadline: float | None) -> Iterator[bytes]:
    """TSV has no closing mark. A server that gives up midway writes a message, which is no row, or breaks off."""
    if not response.headers.get("content-type", "").startswith(_TSV):
        raise ValueError
    pending, size = bytearray(), 0
    for chunk in response.iter_bytes():
        if deadline and time.monotonic() > deadline:
            raise TimeoutError
        pending += chunk
        size += len(chunk)
        if len(pending) > PIECE_BYTES and (end := pending.rfind(b"\n") + 1):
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
