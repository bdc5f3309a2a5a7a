"""The page's frame, which holds no data, and the views that its script fetches with the token."""

from collections.abc import Callable
from typing import Any

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response

from sosynth.catalog import listing
from sosynth.catalog.catalog import Catalog
from sosynth.errors import SosynthError
from sosynth.rdf.namespaces import PREFIXES
from sosynth.report.page import templates
from sosynth.repository.backend import Backend
from sosynth.sparql import library
from sosynth.web import lineage, reference
from sosynth.web.reports import Reports, evaluations


def _named_queries() -> list[dict[str, str]]:
    return [
        {"name": name, "question": question, "text": library.load("reports", name)}
        for name, question in library.questions("reports").items()
    ]


_VIEWS: dict[str, Callable[[Catalog], dict[str, Any]]] = {
    "datasets": lambda catalog: {"datasets": listing.datasets(catalog), "models": listing.models(catalog)},
    "lineage": lambda catalog: {"pictures": lineage.pictures(catalog)},
    "reports": lambda catalog: {"runs": evaluations(catalog), "datasets": listing.datasets(catalog)},
    "ontology": lambda catalog: {"properties": catalog.vocabulary(), "terms": reference.terms(), "prefixes": PREFIXES},
    "query": lambda catalog: {"queries": _named_queries(), "datasets": listing.datasets(catalog)},
}


class Pages:
    def __init__(self, backend: Backend, seconds: float) -> None:
        self._backend, self._seconds, self._reports = backend, seconds, Reports(backend)
        self._templates = templates("sosynth.web", "templates")

    def frame(self, request: Request) -> Response:
        return self._rendered("frame")

    def view(self, request: Request) -> Response:
        name = request.path_params["view"]
        if name not in _VIEWS:
            raise HTTPException(404, f"there is no such view; choose from {', '.join(_VIEWS)}")
        facts = _VIEWS[name](self._backend.catalog())
        return self._rendered(name, address=request.base_url, seconds=self._seconds, **facts)

    def report(self, request: Request) -> Response:
        runs = {(each["dataset"], each["id"]): each for each in evaluations(self._backend.catalog())}
        if not (run := runs.get((request.query_params.get("dataset"), request.query_params.get("run")))):
            raise HTTPException(404, "there is no such evaluation; choose one from the list of reports")
        try:
            return HTMLResponse(self._reports.page(run))
        except SosynthError as error:
            raise HTTPException(409, str(error)) from error

    def _rendered(self, name: str, **facts: Any) -> Response:
        return HTMLResponse(self._templates.get_template(f"{name}.html").render(facts))
