"""Where a SPARQL server is, and how each make of server differs. Holds no credentials, so it can be sent to workers."""

import math
from dataclasses import dataclass
from typing import NamedTuple
from urllib.parse import urlsplit

from sosynth.errors import SosynthError, UsageError


class ServerError(SosynthError):
    """A server cannot be reached, or refuses what it is asked."""


class UnreachableError(ServerError):
    """No answer came, so what was asked may or may not have been done."""


class RefusedError(ServerError):
    """The server answered with an error."""


class Dialect(NamedTuple):
    paths: tuple[str, str, str] | None
    """Of the query, update and graph-store services, from the server's or data set's URL."""
    part_bytes: int
    """The size of one upload."""
    time_unit: int = 0
    """Its `timeout` parameter for one second, where it has one."""
    snapshots: bool = True
    """A query sees the store as it was at one moment."""
    change_limit: int | None = None
    """How many triples one update that deletes may touch."""
    bulk: str = ""
    """The parameter that asks for its faster loader."""
    drop_batch: int | None = None
    """How many triples to delete at a time, where a transaction is held in memory."""
    recount_after: float = math.inf
    """A result that took this many seconds may have been cut short with no sign of it, so its rows are counted."""


DIALECTS = {
    "fuseki": Dialect(("", "", ""), 32 * 2**20, time_unit=1),
    "oxigraph": Dialect(("/query", "/update", "/store"), 32 * 2**20, bulk="&no_transaction", drop_batch=500_000),
    "virtuoso": Dialect(("/sparql", "/sparql", "/sparql-graph-crud"), 8 * 2**20, 1000, False, 9000, recount_after=0.9),
    "other": Dialect(None, 8 * 2**20, snapshots=False, recount_after=0),
}


@dataclass(frozen=True)
class Endpoint:
    endpoint: str
    make: str | None = None
    """Without it, the server is asked."""
    update_url: str | None = None
    graph_store_url: str | None = None

    def __post_init__(self) -> None:
        if self.make not in (None, *DIALECTS):
            raise UsageError(f"--server {self.make}: choose from {', '.join(DIALECTS)}")
        for flag in ("endpoint", "update_url", "graph_store_url"):
            if (url := getattr(self, flag)) is not None:
                _check(f"--{flag.replace('_', '-')}", url)

    def __str__(self) -> str:
        """Without the URL's parameters, which may hold a key."""
        return self.endpoint.partition("?")[0]

    def urls(self, make: str, signed_in: bool) -> tuple[str, str | None, str | None]:
        """Of the query, update and graph-store services. Beside another explicit URL, the endpoint is taken as is."""
        paths = DIALECTS[make].paths
        if paths is None:
            return self.endpoint, self.update_url, self.graph_store_url
        address, mark, parameters = self.endpoint.partition("?")
        root, _, last = address.rstrip("/").rpartition("/")
        if last not in ("sparql", "sparql-auth", "query") or root.endswith("/"):
            root = f"{root}/{last}"
        elif make == "fuseki":
            paths = (f"/{last}", "/update", "/data")
        suffix = "-auth" * (make == "virtuoso" and signed_in)
        query, update, graph_store = (f"{root}{path}{suffix}{mark}{parameters}" for path in paths)
        explicit = self.update_url or self.graph_store_url
        return self.endpoint if explicit else query, self.update_url or update, self.graph_store_url or graph_store


def _check(flag: str, url: str) -> None:
    """No message repeats the URL, which may hold a password."""
    if "@" in url.partition("?")[0]:
        raise UsageError(f"{flag}: a URL must not hold credentials; set SOSYNTH_USER and SOSYNTH_PASSWORD instead")
    try:
        parts = urlsplit(url)
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and url.isprintable()
    except ValueError:
        valid = False
    if not valid:
        raise UsageError(f"{flag}: not an HTTP URL; give one such as http://localhost:3030/study")
