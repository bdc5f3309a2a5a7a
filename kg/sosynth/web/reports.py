"""Reports of recorded evaluations. The catalog holds only scores, so the page is made again, once."""

import math
import threading
from typing import Any

from sosynth.catalog.catalog import DATASET, Catalog, graphs_of, parts_of
from sosynth.catalog.resource import Resource
from sosynth.errors import SosynthError
from sosynth.evaluation import DIMENSIONS
from sosynth.repository.backend import Backend
from sosynth.services.evaluate import judge, references_of
from sosynth.services.report import report

_SCORE_TOLERANCE = 1e-3
"""Sums over several threads round differently from one machine to the next."""


def evaluations(catalog: Catalog) -> list[dict[str, Any]]:
    """Newest first."""
    runs = [run for dataset in catalog.live(DATASET) for run in dataset.linked_from("sos:evaluated")]
    return sorted(map(_described, runs), key=lambda each: each["ended"], reverse=True)


def _described(run: Resource) -> dict[str, Any]:
    return {
        "iri": run.iri,
        "id": run.iri.rpartition("/")[2],
        "dataset": run.get("sos:evaluated").name,
        "references": references_of(run),
        "verdict": {name: run.get(f"sos:{name}") for name in DIMENSIONS},
        "score": run.get("sos:score"),
        "ended": run.get("prov:endedAtTime"),
        "graphs": graphs_of(part for each in run.all("prov:used") for part in parts_of(each)),
    }


class Reports:
    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._made: dict[tuple[str, ...], str | None] = {}
        self._one_at_a_time = threading.Lock()

    def page(self, run: dict[str, Any]) -> str:
        """For one of `evaluations`. It is never shown with other verdicts than the recorded ones."""
        if dropped := [each.name for each in run["references"] if each.dropped]:
            raise SosynthError(
                f"{dropped[0]} was dropped, and the report needs it; its scores are in the query `scores`"
            )
        key = run["iri"], run["ended"], *run["graphs"]
        if key not in self._made:
            with self._one_at_a_time:
                if key not in self._made:
                    self._made[key] = self._remade(run)
        if page := self._made[key]:
            return page
        raise SosynthError(
            f"the data, the model or sosynth has changed since {run['dataset']} was evaluated; "
            "run `sosynth evaluate` again"
        )

    def _remade(self, run: dict[str, Any]) -> str | None:
        found = judge(self._backend, run["dataset"], *(each.name for each in run["references"]))
        same_score = math.isclose(found.evaluation.score, run["score"], abs_tol=_SCORE_TOLERANCE)
        return report(found) if same_score and found.evaluation.verdict == run["verdict"] else None
