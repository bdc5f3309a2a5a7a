"""Which error gets which HTTP status and message."""

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response

from sosynth.errors import SosynthError, UsageError
from sosynth.sparql.guard import QueryError, QueryTimeout


class StoreTimeout(SosynthError):
    def __init__(self, seconds: float) -> None:
        super().__init__(
            f"the store did not answer within {seconds:g} seconds; "
            "wait for the command that is writing to it, or see that its server is up, and try again"
        )


_STATUSES = ((QueryTimeout, 503), (StoreTimeout, 503), (QueryError, 400), (UsageError, 400))


def message_of(error: Exception) -> str:
    if isinstance(error, HTTPException):
        return error.detail
    if isinstance(error, SosynthError):
        return str(error)
    remedy = "serve with SOSYNTH_DEBUG=1 to see where, and please report it"
    return f"a fault in sosynth ({type(error).__name__}: {error}); {remedy}"


async def error_response(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return PlainTextResponse(f"{error.detail}\n", error.status_code, error.headers)
    status = next((status for kind, status in _STATUSES if isinstance(error, kind)), 500)
    return PlainTextResponse(f"{message_of(error)}\n", status)
