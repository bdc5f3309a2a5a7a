"""Where a SPARQL server is. Holds no credentials, so it can be sent to workers."""

from dataclasses import dataclass
from urllib.parse import urlsplit

from sosynth.errors import UsageError
from sosynth.store.remote.dialect import Dialect, FusekiDialect, Services
from sosynth.store.remote.virtuoso import VIRTUOSO

DIALECTS = {
    "fuseki": FusekiDialect(Services("", "", ""), upload_bytes=32 * 2**20, timeout_unit=1),
    "oxigraph": Dialect(
        Services("/query", "/update", "/store"),
        upload_bytes=32 * 2**20,
        bulk_parameter="&no_transaction",
        drop_batch=500_000,
    ),
    "virtuoso": VIRTUOSO,
    "other": Dialect(None, upload_bytes=8 * 2**20, snapshot_isolation=False, recount_after=0, has_tsv=False),
}
_QUERY_SERVICES = ("sparql", "sparql-auth", "query")


@dataclass(frozen=True)
class Endpoint:
    endpoint: str
    product: str | None = None
    """A key of `DIALECTS`. Without it, the server is asked."""
    update_url: str | None = None
    graph_store_url: str | None = None

    def __post_init__(self) -> None:
        if self.product not in (None, *DIALECTS):
            raise UsageError(f"--server {self.product}: choose from {', '.join(DIALECTS)}")
        for flag in ("endpoint", "update_url", "graph_store_url"):
            if (url := getattr(self, flag)) is not None:
                _check(f"--{flag.replace('_', '-')}", url)

    def __str__(self) -> str:
        """Without the URL's parameters, which may hold a key."""
        return self.endpoint.partition("?")[0]

    def urls(self, dialect: Dialect, signed_in: bool) -> Services:
        """Beside another explicit URL, the endpoint is taken as it is."""
        address, mark, parameters = self.endpoint.partition("?")
        root, _, last = address.rstrip("/").rpartition("/")
        names_service = last in _QUERY_SERVICES and not root.endswith("/")
        paths = dialect.service_paths(f"/{last}" if names_service else "", signed_in)
        if paths is None:
            return Services(self.endpoint, self.update_url, self.graph_store_url)
        root = root if names_service else f"{root}/{last}"
        query, update, graph_store = (f"{root}{path}{mark}{parameters}" for path in paths)
        if self.update_url or self.graph_store_url:
            query = self.endpoint
        return Services(query, self.update_url or update, self.graph_store_url or graph_store)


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
