"""Virtuoso's pragmas, headers and error codes."""

from typing import TYPE_CHECKING

from sosynth.store.remote.dialect import Dialect, Parameters, Select, Services
from sosynth.store.remote.errors import RefusedError, TruncatedResultError

if TYPE_CHECKING:
    import httpx
    import pyarrow as pa

    from sosynth.sparql.outline import Outline

_DEADLOCK = "Virtuoso 40001"
_SORT_REFUSED, _MAX_SORTED_ROWS = "SR353", 10_000


class VirtuosoDialect(Dialect):
    def service_paths(self, query_path: str, signed_in: bool) -> Services | None:
        return Services("/sparql-auth", "/sparql-auth", "/sparql-graph-crud-auth") if signed_in else self.paths

    def update_text(self, update: str) -> str:
        """A server thread keeps the mode that any earlier client set, in which it may commit row by row."""
        return f"define sql:log-enable 1\n{update}"

    def query_request(self, query: str, graphs: Parameters) -> tuple[str, Parameters]:
        """Virtuoso repeats a request's parameters in a header, which many graphs would overflow."""
        pragmas = "".join(f"define input:{kind} <{graph}>\n" for kind in graphs for graph in graphs[kind])
        return pragmas + query, {}

    def timed_out(self, response: "httpx.Response") -> bool:
        return "x-sql-state" in response.headers

    def row_limit(self, outcome: "httpx.Response | RefusedError") -> int | None:
        if isinstance(outcome, RefusedError):
            return _MAX_SORTED_ROWS if _SORT_REFUSED in str(outcome) else None
        return int(outcome.headers.get("x-sparql-maxrows", 0)) or None

    def read_past_limit(self, select: Select, query: "Outline", error: TruncatedResultError) -> "pa.Table":
        from sosynth.store.remote.virtuoso.packing import read_packed

        return read_packed(select, query.body, query.names, error.limit)

    def error_message(self, body: str) -> str:
        """Without the query, which Virtuoso repeats."""
        return body.partition("\n\nSPARQL query:")[0]

    def is_transient(self, body: str) -> bool:
        return _DEADLOCK in body


VIRTUOSO = VirtuosoDialect(
    paths=Services("/sparql", "/sparql", "/sparql-graph-crud"),
    upload_bytes=8 * 2**20,
    timeout_unit=1000,
    snapshot_isolation=False,
    change_limit=9000,
    recount_after=0.9,
    has_decimals=False,
)
