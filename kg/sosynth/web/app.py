"""Which address leads where, and which error gets which status."""

import anyio
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from sosynth.errors import SosynthError, UsageError
from sosynth.report.page import style_sheet
from sosynth.repository.backend import Backend
from sosynth.sparql.guard import QueryError, QueryTimeout
from sosynth.web import formats, protocol
from sosynth.web.pages import Pages

QUERIES_AT_ONCE = 8
_STATUSES = ((QueryTimeout, 503), (QueryError, 400), (UsageError, 400), (SosynthError, 500))


def application(backend: Backend, seconds: float) -> Starlette:
    pages, turns = Pages(backend, seconds), anyio.CapacityLimiter(QUERIES_AT_ONCE)

    def queries(path: str, offered: formats.Offer) -> Route:
        async def endpoint(request: Request) -> Response:
            asked = await protocol.read(request)
            # Queries wait for threads of their own, so that slow ones do not hold up the page.
            return await anyio.to_thread.run_sync(protocol.answer, backend, asked, offered, seconds, limiter=turns)

        return Route(path, endpoint, methods=["GET", "POST"])

    routes = [
        queries("/sparql", formats.standard),
        queries("/page/results", formats.for_page),
        Route("/page/report", pages.report),
        Route("/page/{view}", pages.view),
        Route("/", pages.frame),
        Route("/static/report.css", Response(style_sheet(), media_type="text/css")),
        Mount("/static", StaticFiles(packages=[("sosynth.web", "static")])),
    ]
    handlers = dict.fromkeys([HTTPException, SosynthError, Exception], _explained)
    return Starlette(routes=routes, exception_handlers=handlers, max_body_size=protocol.MAX_REQUEST_BYTES)


async def _explained(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return PlainTextResponse(f"{error.detail}\n", error.status_code, error.headers)
    if status := next((status for kind, status in _STATUSES if isinstance(error, kind)), None):
        return PlainTextResponse(f"{error}\n", status)
    remedy = "serve with SOSYNTH_DEBUG=1 to see where, and please report it"
    return PlainTextResponse(f"a fault in sosynth ({type(error).__name__}: {error}); {remedy}\n", 500)
