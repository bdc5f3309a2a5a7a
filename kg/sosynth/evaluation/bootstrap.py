"""Tests a distance against its null distribution: that between two cohorts resampled from the real people."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from sosynth.evaluation.panels import Panel, Panels, Series
from sosynth.evaluation.result import Metric, Verdict
from sosynth.evaluation.statistics import Array
from sosynth.evaluation.wording import number

_DRAWS = 200
_CHANCE_QUANTILE = 0.99
_WARN_FACTOR, _FAIL_FACTOR = (1.1, 3), (1.25, 7)
"""A limit is at least `chance` times a + b / clusters. Many figures are judged, and draws from a small cohort lack
the unusual people that a fresh one brings."""
_COMMON_SHARE = 0.25
"""A series in fewer of the records can only warn."""

Sums = Callable[[Panel], Array]
"""Gives sums by cluster, so that any cohort's are a weighted sum of them."""
Distance = Callable[[Array, Array], Array]
"""Compares the sums of two cohorts, or of many pairs at once."""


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
        if real.by_person and synthetic.identified:
            # More days of the same people add less than more people do.
            people = synthetic.n_people / real.n_people
            size = min(people, np.sqrt(people * size))
        rng, even = np.random.default_rng(0), np.full(real.n_clusters, 1 / real.n_clusters)
        self._cohorts = [rng.multinomial(max(1, round(real.n_clusters * share)), even, _DRAWS) for share in (1, size)]

    def test(
        self,
        criterion: Criterion,
        sums: Sums,
        distance: Distance,
        about: Series | str | None = None,
        exact: tuple[float, float] | None = None,
        describe: Callable[[Array, Array], Mapping[str, Any]] = lambda real, synthetic: {},
    ) -> Metric:
        """`exact` is the value and the yardstick, where the sums only come close to them."""
        panels = self.panels
        name = about.name if isinstance(about, Series) else about
        by_cluster = sums(panels.real)
        real, synthetic = by_cluster.sum(axis=0), sums(panels.synthetic).sum(axis=0)
        if exact is None:
            pair = [real if each is panels.real else sums(each).sum(axis=0) for each in panels.reference]
            exact = float(distance(real, synthetic)), float(distance(*pair))
        value, yardstick = exact
        n_clusters = np.count_nonzero(by_cluster.reshape(len(by_cluster), -1).any(axis=1))
        if not np.isfinite(value) or (panels.real.by_person and n_clusters < panels.real.min_group):
            return Metric(criterion.name, "fidelity", criterion.title, series=name)
        drawn = distance(*(np.tensordot(cohort, by_cluster, 1) for cohort in self._cohorts))
        chance = np.nanquantile(drawn, _CHANCE_QUANTILE) if n_clusters > 1 else np.nan
        details = {"chance": chance, "score": 1 / (1 + value / criterion.warn), **describe(real, synthetic)}
        verdict: Verdict = "unknown"
        if np.isfinite(chance):
            warn, fail = (
                max(margin, (a + b / n_clusters) * chance)
                for margin, (a, b) in ((criterion.warn, _WARN_FACTOR), (criterion.fail, _FAIL_FACTOR))
            )
            if n_clusters < panels.real.min_group or (isinstance(about, Series) and not self._is_common(about)):
                fail = np.inf
            verdict = "fail" if value > fail else "warn" if value > warn else "pass"
            details |= {"tolerance": warn, "limit": _limit_in_words(warn, fail)}
        return Metric(
            criterion.name, "fidelity", criterion.title, value, yardstick, name, details=details, verdict=verdict
        )

    def test_statistic(
        self, criterion: Criterion, sums: Sums, statistic: Callable[[Array], Array], about: Series | str | None = None
    ) -> Metric:
        """The distance is the difference in one figure, which the details give for the real and the synthetic data."""
        return self.test(
            criterion,
            sums,
            lambda first, second: np.abs(statistic(first) - statistic(second)),
            about,
            describe=lambda real, synthetic: {"real": statistic(real), "synthetic": statistic(synthetic)},
        )

    def _is_common(self, series: Series) -> bool:
        real = self.panels.real
        return bool(real.series_rows(series)["record"].nunique() >= _COMMON_SHARE * real.n_records)


def _limit_in_words(warn: float, fail: float) -> str:
    return f"passes up to {number(warn)}" + (f", fails above {number(fail)}" if np.isfinite(fail) else "")
