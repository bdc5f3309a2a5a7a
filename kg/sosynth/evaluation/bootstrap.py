"""Judges a distance against what chance gives: the distance between two cohorts drawn from the real people."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from sosynth.disclosure import MIN_GROUP_SIZE
from sosynth.evaluation.result import Metric, Verdict
from sosynth.evaluation.sides import Series, Side, Sides
from sosynth.evaluation.statistics import Array

_DRAWS = 200


@dataclass(frozen=True)
class Check:
    """A distance, and the sizes from which it matters."""

    name: str
    title: str
    warn: float
    fail: float = np.inf


class Chance:
    def __init__(self, sides: Sides) -> None:
        self.sides = sides
        real, synthetic = sides.real, sides.synthetic
        size = len(synthetic.firsts) / len(real.firsts)
        if real.people >= MIN_GROUP_SIZE and synthetic.identified:
            # More days of the same people add less than more people do.
            people = synthetic.people / real.people
            size = min(people, np.sqrt(people * size))
        rng, even = np.random.default_rng(0), np.full(real.units, 1 / real.units)
        self._cohorts = [rng.multinomial(max(1, round(real.units * share)), even, _DRAWS) for share in (1, size)]

    def judge(
        self,
        check: Check,
        totals: Callable[[Side], Array],
        distance: Callable[[Array, Array], Array],
        series: Series | None = None,
        exact: tuple[float, float] | None = None,
        describe: Callable[[Array, Array], dict[str, Any]] = lambda real, synthetic: {},
    ) -> Metric:
        """`totals` gives sums by unit of chance, so that any cohort's are a weighted sum; `distance` compares two such.

        `exact` is the value and yardstick, where the sums only come close to them.
        """
        by_unit = totals(self.sides.real)
        real, synthetic = by_unit.sum(axis=0), totals(self.sides.synthetic).sum(axis=0)
        if exact is None:
            pair = [real if each is self.sides.real else totals(each).sum(axis=0) for each in self.sides.reference]
            exact = float(distance(real, synthetic)), float(distance(*pair))
        value, yardstick = exact
        name = series.name if series else None
        if not np.isfinite(value):
            return Metric(check.name, "fidelity", check.title, series=name)
        drawn = distance(*(np.tensordot(cohort, by_unit, 1) for cohort in self._cohorts))
        units = np.count_nonzero(by_unit.reshape(len(by_unit), -1).any(axis=1))
        limit = np.nanquantile(drawn, 0.99) if units > 1 else np.nan
        verdict: Verdict = "pass" if np.isfinite(limit) else "unknown"
        if value > max(check.warn, limit) and verdict == "pass":
            weighty = units >= MIN_GROUP_SIZE and (series is None or self._is_common(series))
            # Draws from a small cohort lack the unusual people that a fresh one brings, and many figures are judged.
            beyond = (1.25 + 7 / units) * limit
            verdict = "fail" if weighty and value > max(check.fail, beyond) else "warn"
        details = {"chance": limit, "score": 1 / (1 + value / check.warn), **describe(real, synthetic)}
        return Metric(check.name, "fidelity", check.title, value, yardstick, name, details=details, verdict=verdict)

    def _is_common(self, series: Series) -> bool:
        real = self.sides.real
        return bool(real.of(series)["record"].nunique() >= len(real.firsts) / 4)
