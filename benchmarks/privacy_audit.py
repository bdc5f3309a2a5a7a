"""A lower bound on the mechanism's epsilon, from many fits with and without one worst-case person.

python benchmarks/privacy_audit.py [--epsilon 1] [--fits 300]

The attacker knows everybody else and sees every noisy answer, which is more than the release shows. For each answer
they work out the exact sums with and without the canary, and add up the log likelihood ratios: the best test there is.
Half the fits choose the test's threshold, and the other half give the bound at 95% confidence (Clopper and Pearson).
It runs twice: as shipped, where the bound must stay under epsilon, and with a tenth of the noise, where it must not.
"""

import argparse
import math
import sys
from contextlib import suppress
from unittest import mock

import numpy as np
import pandas as pd
from scipy.stats import beta

from sosynth.dp import curator
from sosynth.dp.budget import Budget
from sosynth.dp.curator import UNIT, Curator, KeyQuery, VectorQuery, key_weights, vector_sum
from sosynth.dp.mechanism import NothingReleasedError, make_release
from sosynth.dp.people import People, people_in
from sosynth.observations.frame import TEXT, as_frame
from sosynth.observations.vocabulary import Vocabulary

PEOPLE, READINGS, DELTA = 400, 10, 1e-5


def cohort(values: np.ndarray, arms: list[str], gap: str) -> list[People]:
    names = [f"P{each}" for each in range(len(values))]
    times = pd.date_range("2024-03-04 08:00", periods=values.shape[1], freq=gap)
    rows = {"subject": np.repeat(names, len(times)), "time": np.tile(times, len(names)), "value": values.ravel()}
    return list(people_in(as_frame(rows | {"property": "body-weight"}), pd.DataFrame({"arm": arms}, names, dtype=TEXT)))


class Attacked(Curator):
    """Answers as the curator does, and keeps the attacker's score."""

    def __init__(self, others: list[People], canary: list[People], is_member: bool, budget: Budget) -> None:
        super().__init__(others + canary * is_member, budget)
        self.others, self.canary, self.score = others, canary, 0.0

    def sum(self, purpose: str, share: float, query: VectorQuery, length: int) -> tuple[np.ndarray, float]:
        noisy, sigma = super().sum(purpose, share, query, length)
        others, canary = (vector_sum(query, length, each) / UNIT for each in (self.others, self.canary))
        self.score += float((noisy - others - canary / 2) @ canary) / sigma**2
        return noisy, sigma

    def select(self, purpose: str, share: float, query: KeyQuery) -> dict[str, float]:
        noisy = super().select(purpose, share, query)
        others, canary = (key_weights(query, each) for each in (self.others, self.canary))
        for key in noisy.keys() & canary.keys():
            residual = noisy[key] - (others.get(key, 0) + canary[key] / 2) / UNIT
            self.score += residual * canary[key] / UNIT / self.expenses[-1].sigma ** 2
        return noisy


def scores(others: list[People], canary: list[People], is_member: bool, budget: Budget, fits: int) -> np.ndarray:
    found = []
    for _ in range(fits):
        attacked = Attacked(others, canary, is_member, budget)
        with suppress(NothingReleasedError):
            make_release(attacked, Vocabulary())
        found.append(attacked.score)
    return np.array(found)


def bound(members: np.ndarray, others: np.ndarray, threshold: float) -> float:
    hits, false_alarms = (members > threshold).sum(), (others > threshold).sum()
    lowest = beta.ppf(0.025, hits, len(members) - hits + 1) if hits else 0
    highest = beta.ppf(0.975, false_alarms + 1, len(others) - false_alarms) if false_alarms < len(others) else 1
    return math.log(max((lowest - DELTA) / highest, 1))


def audit(budget: Budget, fits: int) -> tuple[float, float]:
    """The bound, and the distance between the two groups' scores in standard deviations."""
    rng = np.random.default_rng(0)
    values = (rng.normal(80, 10, (PEOPLE, 1)) + rng.normal(0, 1, (PEOPLE, READINGS))).round(1)
    others = cohort(values, ["drug", "placebo"] * (PEOPLE // 2), "D")
    # Extreme in level, trend, spread and length, and still in the groups that are released, so as to fill each query.
    canary = cohort((np.geomspace(100, 400, 200) * np.resize([1, 0.8], 200)).round(1)[None], ["drug"], "2D")
    members, non_members = (scores(others, canary, is_member, budget, fits) for is_member in (True, False))
    half, trials = fits // 2, np.r_[members[: fits // 2], non_members[: fits // 2]]
    candidates = (np.sort(trials)[1:] + np.sort(trials)[:-1]) / 2
    threshold = max(candidates, key=lambda each: bound(members[:half], non_members[:half], each))
    distance = (members.mean() - non_members.mean()) / np.sqrt((members.var() + non_members.var()) / 2)
    return bound(members[half:], non_members[half:], threshold), float(distance)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--epsilon", type=float, default=1)
    parser.add_argument("--fits", type=int, default=300, help="with the canary, and as many without")
    arguments = parser.parse_args()
    budget = Budget(arguments.epsilon, DELTA)
    rho = curator.total_rho(budget)
    print(f"stated: {budget}, which allows a distance of {math.sqrt(2 * rho):.2f}")
    shipped = audit(budget, arguments.fits)
    print(f"as shipped: epsilon is at least {shipped[0]:.2f}; distance {shipped[1]:.2f}", flush=True)
    with mock.patch.object(curator, "total_rho", lambda _: 100 * rho):
        spoiled = audit(budget, arguments.fits)
    print(f"a tenth of the noise: epsilon is at least {spoiled[0]:.2f}; distance {spoiled[1]:.2f}")
    sys.exit(0 if shipped[0] <= budget.epsilon < spoiled[0] else "the audit failed")


if __name__ == "__main__":
    main()
