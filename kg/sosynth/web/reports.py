"""The report of a recorded evaluation: the one that was kept, or else one that is drawn anew."""

import threading
from typing import NamedTuple

from sosynth.catalog.catalog import graphs_of, parts_of
from sosynth.errors import SosynthError
from sosynth.repository import reports
from sosynth.repository.backend import Backend
from sosynth.services.evaluating.command import judge
from sosynth.services.report import report
from sosynth.web.evaluations import RecordedEvaluation

_CACHED_REPORTS = 16


class ReportDocument(NamedTuple):
    html: str
    is_kept: bool
    verdict: dict[str, str]


class ReportSource:
    """None is kept for an evaluation of release 0.1.0, of a colleague on the same server, or from a dump."""

    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._redrawn: dict[tuple[object, ...], ReportDocument] = {}
        self._lock = threading.Lock()

    def document(self, evaluation: RecordedEvaluation) -> ReportDocument:
        digest = evaluation.report_digest
        if digest and (html := reports.read(self._backend.folder, digest)):
            return ReportDocument(html, True, evaluation.verdict)
        datasets = [evaluation.dataset, *evaluation.references]
        if dropped := [each.name for each in datasets if each.dropped]:
            raise SosynthError(f"{dropped[0]} was dropped. The named query scores still has its figures")
        key = evaluation.run.iri, evaluation.ended, *graphs_of(part for each in datasets for part in parts_of(each))
        with self._lock:
            if key not in self._redrawn:
                if len(self._redrawn) >= _CACHED_REPORTS:
                    self._redrawn.clear()
                against, unseen = [*(each.name for each in evaluation.references), None][:2]
                assessment = judge(self._backend, evaluation.dataset.name, against, unseen)
                self._redrawn[key] = ReportDocument(report(assessment), False, dict(assessment.evaluation.verdict))
            return self._redrawn[key]
