"""The page's shell, which holds no data, and the views that its script fetches with the token."""

from collections.abc import Callable
from typing import Any
from urllib.parse import urlencode

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response

from sosynth.catalog import listing
from sosynth.catalog.catalog import DATASET, Catalog
from sosynth.errors import SosynthError
from sosynth.rdf.namespaces import PREFIXES
from sosynth.report.page import templates
from sosynth.sparql import library
from sosynth.sparql.tokens import KEYWORDS
from sosynth.web import lineage, ontology
from sosynth.web.evaluations import VERDICT_MEANINGS, RecordedEvaluation, SharingDecision, decision, evaluations
from sosynth.web.reports import ReportSource
from sosynth.web.runner import QueryRunner

Context = dict[str, Any]


def _decisions(catalog: Catalog) -> dict[str, SharingDecision]:
    return {each.name: decision(each) for each in catalog.live(DATASET)}


def _datasets(catalog: Catalog) -> Context:
    return {"datasets": listing.datasets(catalog), "decisions": _decisions(catalog), "models": listing.models(catalog)}


def _lineage(catalog: Catalog) -> Context:
    return {"trees": lineage.trees(catalog), "decisions": _decisions(catalog)}


def _reports(catalog: Catalog) -> Context:
    return _datasets(catalog) | {"evaluations": evaluations(catalog)}


def _ontology(catalog: Catalog) -> Context:
    properties = [(each, ontology.synonyms(name)) for name, each in sorted(catalog.vocabulary().items())]
    return {"properties": properties, "entries": ontology.entries(), "prefixes": PREFIXES}


def _query(catalog: Catalog) -> Context:
    """A named query is shown as its file has it, so that it is short and shows how to use a fragment."""
    files, questions = library.shipped("reports"), library.questions("reports")
    settings = {
        "queries": [
            {"name": name, "question": questions[name], "text": file.read_text("utf-8")} for name, file in files.items()
        ],
        "datasets": [each.name for each in catalog.live(DATASET)],
        "keywords": sorted(KEYWORDS - {"A", "SERVICE", "SILENT"}),
        "terms": ontology.completions(catalog.vocabulary()),
        "fragments": library.questions("fragments"),
    }
    return {"settings": settings}


_VIEWS: dict[str, Callable[[Catalog], Context]] = {
    "datasets": _datasets,
    "lineage": _lineage,
    "reports": _reports,
    "ontology": _ontology,
    "query": _query,
}


class Views:
    def __init__(self, runner: QueryRunner) -> None:
        self._runner, self._reports = runner, ReportSource(runner.backend)
        self._templates = templates("sosynth.web", "templates")
        self._templates.globals["meanings"] = VERDICT_MEANINGS

    def shell(self, request: Request) -> Response:
        return HTMLResponse(self._templates.get_template("shell.html").render(nonce=request.state.style_nonce))

    def view(self, request: Request) -> Response:
        name = request.path_params["view"]
        if name not in _VIEWS:
            raise HTTPException(404, f"there is no such view; choose from {', '.join(_VIEWS)}")
        context = _VIEWS[name](self._runner.catalog())
        return self._render(name, address=request.base_url, seconds=self._runner.seconds, **context)

    def report(self, request: Request) -> Response:
        """What stands above a report: how it was recorded, and what has happened since."""
        evaluation, document, problem = self._evaluation(request), None, None
        try:
            document = self._reports.document(evaluation)
        except SosynthError as error:
            problem = str(error)
        current = decision(evaluation.dataset)
        return self._render("report", evaluation=evaluation, decision=current, document=document, problem=problem)

    def report_document(self, request: Request) -> Response:
        return HTMLResponse(self._reports.document(self._evaluation(request)).html)

    def _evaluation(self, request: Request) -> RecordedEvaluation:
        wanted = urlencode({name: request.query_params.get(name, "") for name in ("dataset", "run")})
        for each in evaluations(self._runner.catalog()):
            if each.parameters == wanted:
                return each
        raise HTTPException(404, "there is no such evaluation; choose one from the list of reports")

    def _render(self, name: str, **context: Any) -> Response:
        backend = self._runner.backend
        path = backend.folder.path
        workspace = {
            "name": (path.parent if path.name.startswith(".") else path).name if backend.is_persistent else "in memory",
            "path": str(path),
            "server": str(backend) if str(backend) != str(path) else None,
        }
        return HTMLResponse(self._templates.get_template(f"{name}.html").render(context, workspace=workspace))
