"""Tests a distance against its null distribution: that between two cohorts resampled from the real people."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from sosynth.disclosure import MIN_GROUP_SIZE
from sosynth.evaluation.panels import Panel, Panels, Series
from sosynth.evaluation.result import Metric, Verdict
from sosynth.evaluation.statistics import Array

_DRAWS = 200


@dataclass(frozen=True)
class Criterion:
    """A distance, and the sizes from which it matters."""

    name: str
    title: str
    warn: float
    fail: float = np.inf


class ClusterBootstrap:
    def __init__(self, panels: Panels) -> None:
        self.panels = panels
        real, synthetic = panels.real, panels.synthetic
        size = synthetic.n_records / real.n_records
        if real.n_people >= MIN_GROUP_SIZE and synthetic.identified:
            # More days of the same people add less than more people do.
            people = synthetic.n_people / real.n_people
            size = min(people, np.sqrt(people * size))
        rng, even = np.random.default_rng(0), np.full(real.n_clusters, 1 / real.n_clusters)
        self._cohorts = [rng.multinomial(max(1, round(real.n_clusters * share)), even, _DRAWS) for share in (1, size)]

    def test(
        self,
        criterion: Criterion,
        totals: Callable[[Panel], Array],
        distance: Callable[[Array, Array], Array],
        series: Series | None = None,
        exact: tuple[float, float] | None = None,
        describe: Callable[[Array, Array], dict[str, Any]] = lambda real, synthetic: {},
    ) -> Metric:
        """`totals` gives sums by cluster, so that any cohort's are a weighted sum; `distance` compares two such.

        `exact` is the value and yardstick, where the sums only come close to them.
        """
        by_cluster = totals(self.panels.real)
        real, synthetic = by_cluster.sum(axis=0), totals(self.panels.synthetic).sum(axis=0)
        if exact is None:
            pair = [real if each is self.panels.real else totals(each).sum(axis=0) for each in self.panels.reference]
            exact = float(distance(real, synthetic)), float(distance(*pair))
        value, yardstick = exact
        name = series.name if series else None
        if not np.isfinite(value):
            return Metric(criterion.name, "fidelity", criterion.title, series=name)
        drawn = distance(*(np.tensordot(cohort, by_cluster, 1) for cohort in self._cohorts))
        n_clusters = np.count_nonzero(by_cluster.reshape(len(by_cluster), -1).any(axis=1))
        limit = np.nanquantile(drawn, 0.99) if n_clusters > 1 else np.nan
        verdict: Verdict = "pass" if np.isfinite(limit) else "unknown"
        if value > max(criterion.warn, limit) and verdict == "pass":
            weighty = n_clusters >= MIN_GROUP_SIZE and (series is None or self._is_common(series))
            # Draws from a small cohort lack the unusual people that a fresh one brings, and many figures are judged.
            beyond = (1.25 + 7 / n_clusters) * limit
            verdict = "fail" if weighty and value > max(criterion.fail, beyond) else "warn"
        details = {"chance": limit, "score": 1 / (1 + value / criterion.warn), **describe(real, synthetic)}
        return Metric(
            criterion.name, "fidelity", criterion.title, value, yardstick, name, details=details, verdict=verdict
        )

    def _is_common(self, series: Series) -> bool:
        real = self.panels.real
        return bool(real.series_rows(series)["record"].nunique() >= real.n_records / 4)
