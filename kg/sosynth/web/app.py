"""The routes."""

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.responses import Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from sosynth.errors import SosynthError
from sosynth.report.page import style_sheet
from sosynth.repository.backend import Backend
from sosynth.web.editor import EditorEndpoint
from sosynth.web.errors import error_response
from sosynth.web.protocol import MAX_REQUEST_BYTES, SparqlEndpoint
from sosynth.web.runner import QueryRunner
from sosynth.web.views import Views


def application(backend: Backend, seconds: float) -> Starlette:
    runner = QueryRunner(backend, seconds)
    views, editor = Views(runner), EditorEndpoint(runner)
    routes = [
        Route("/sparql", SparqlEndpoint(runner).query, methods=["GET", "POST"]),
        Route("/page/results", editor.query, methods=["POST"]),
        Route("/page/results/{result}", editor.csv),
        Route("/page/report", views.report),
        Route("/page/report.html", views.report_document),
        Route("/page/{view}", views.view),
        Route("/", views.shell),
        Route("/static/report.css", Response(style_sheet(), media_type="text/css")),
        Mount("/static", StaticFiles(packages=[("sosynth.web", "static")])),
    ]
    handlers = dict.fromkeys([HTTPException, SosynthError, Exception], error_response)
    return Starlette(routes=routes, exception_handlers=handlers, max_body_size=MAX_REQUEST_BYTES)
