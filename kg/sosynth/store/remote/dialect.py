"""How one server product differs from another. The defaults assume nothing beyond the SPARQL 1.1 protocols."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from sosynth.store.remote.errors import RefusedError, TruncatedResultError

if TYPE_CHECKING:
    import httpx
    import pyarrow as pa

    from sosynth.sparql.outline import Outline

Parameters = dict[str, list[str]]
Select = Callable[[str], "pa.Table"]
"""Runs the body of a SELECT with the prologue and the graphs of the query at hand."""


class Services(NamedTuple):
    """A URL or a path for each of a server's three services."""

    query: str
    update: str | None
    graph_store: str | None


@dataclass(frozen=True)
class Dialect:
    paths: Services | None
    """From the server's or data set's URL. `None` where the user must give each URL."""
    upload_bytes: int
    """The size of one upload."""
    timeout_unit: int = 0
    """Its `timeout` parameter for one second, where it has one."""
    snapshot_isolation: bool = True
    """A query sees the store as it was at one moment."""
    change_limit: int | None = None
    """How many triples one update that deletes may touch."""
    bulk_parameter: str = ""
    """Asks for its faster loader."""
    drop_batch: int | None = None
    """How many triples to delete at a time, where a transaction is held in memory."""
    recount_after: float = math.inf
    """A result that took this many seconds may have been truncated with no sign of it, so its rows are counted."""
    has_tsv: bool = True
    """Its TSV results are known to be complete terms."""
    has_decimals: bool = True
    """A bare `1.5` in a result is a decimal, as the standard says, and not a double."""

    def service_paths(self, query_path: str, signed_in: bool) -> Services | None:
        """`query_path` is such as `/sparql` where the user gave the query service's URL, and otherwise empty."""
        return self.paths

    def update_text(self, update: str) -> str:
        return update

    def query_request(self, query: str, graphs: Parameters) -> tuple[str, Parameters]:
        """The text and the other parameters that run a query on these graphs."""
        return query, graphs

    def timed_out(self, response: "httpx.Response") -> bool:
        """Whether a response that reports success was cut off by the server's time limit."""
        return False

    def row_limit(self, outcome: "httpx.Response | RefusedError") -> int | None:
        """The limit that a result ran into, if the server says that it did."""
        return None

    def read_past_limit(self, select: Select, query: "Outline", error: TruncatedResultError) -> "pa.Table":
        raise error

    def error_message(self, body: str) -> str:
        return body

    def is_transient(self, body: str) -> bool:
        """Whether a request that failed with this message is worth repeating."""
        return False


class FusekiDialect(Dialect):
    def service_paths(self, query_path: str, signed_in: bool) -> Services | None:
        """A data set's own URL takes every operation, and its named services take one each."""
        return Services(query_path, "/update", "/data") if query_path else self.paths
