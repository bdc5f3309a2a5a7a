"""What can go wrong with a server."""

from sosynth.errors import SosynthError
from sosynth.sparql.guard import QueryError


class ServerError(SosynthError):
    """A server cannot be reached, or refuses what it is asked."""


class UnreachableError(ServerError):
    """No answer came, so what was asked may or may not have been done."""


class RefusedError(ServerError):
    """The server answered with an error."""


class TruncatedResultError(QueryError):
    def __init__(self, limit: int) -> None:
        super().__init__(f"the server cuts results at {limit:,} rows; ask for fewer, or raise its limit")
        self.limit = limit
