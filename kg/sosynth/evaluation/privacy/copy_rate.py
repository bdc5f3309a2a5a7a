"""Tests a share of copies against the base rate of coincidental matches.

Real data repeats itself too, so each share is set against that of unseen days and of each real record among the rest.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import bdtrc

from sosynth.evaluation.panels import Panel, Panels
from sosynth.evaluation.result import Metric, Verdict
from sosynth.evaluation.statistics import Array

NEAR = 0.4
"""A near copy is at most this share as far from one real record as from any other."""
_LEVEL, _ENOUGH_UNSEEN = 0.001, 30


class Matches(NamedTuple):
    """For each item examined, whether it is a copy, and its subject."""

    copied: Array
    subject: Array
    ratio: Array = np.empty(0)
    """For near copies, the distance to the nearest real item over that to the second nearest."""


def by_ratio(nearest: Array, second: Array, subject: Array) -> Matches:
    ratio = np.where(second < 1e14, nearest / second, 1)
    return Matches(ratio < NEAR, subject, ratio)


def copy_rate_metric(
    panels: Panels, name: str, what: str, find: Callable[[Panel], Matches], margin: float, series: str | None = None
) -> Metric:
    title = f"Share of {what}"
    synthetic, own, unseen = find(panels.synthetic), find(panels.real), find(panels.unseen_days)
    if not len(synthetic.copied):
        return Metric(
            name, "privacy", title, series=series, unknown="the data has nothing long or varied enough to test"
        )
    baseline = Matches(*map(np.concatenate, zip(own, unseen, strict=True)))
    count, share = int(synthetic.copied.sum()), synthetic.copied.mean()
    base_rate = _base_rate(baseline)
    if len(unseen.copied) >= _ENOUGH_UNSEEN:  # Unseen data that is itself a copy must excuse nothing.
        base_rate = max(base_rate, min(unseen.copied.mean(), 0.5))
    significant = bdtrc(count - 1, len(synthetic.copied), base_rate) < _LEVEL
    # One copied person among many hardly moves the share.
    copied_subjects = _copied_subjects(synthetic, baseline, base_rate)
    verdict: Verdict = "pass"
    if copied_subjects or (significant and share > min(2 * base_rate + margin, (1 + base_rate) / 2)):
        verdict = "fail"
    elif (significant and share > 1.5 * base_rate + margin / 2) or (count and not margin and not baseline.copied.any()):
        verdict = "warn"
    total = len(synthetic.copied)
    details = {
        "count": count, "of": total, "chance": base_rate, "copied_subjects": copied_subjects,
        "score": 1 - max(share - base_rate, 0) / (1 - base_rate),
        "problem": f"{what} ({count:,} of {total:,}, where chance gives {int(base_rate * total):,})",
    }  # fmt: skip
    reference = (unseen if len(unseen.copied) else own).copied.mean()
    return Metric(name, "privacy", title, share, reference, series, details=details, verdict=verdict)


def _base_rate(baseline: Matches) -> float:
    """The share of baseline data that looks copied, plus half a case for what too few cases would not show.

    Distance ratios follow a power law, so where all are far from `NEAR`, even a few show that chance never reaches it.
    """
    count = len(baseline.copied)
    unobserved = 0.5 / (count + 1)
    if len(baseline.ratio):
        unobserved = min(unobserved, 1e-5 + (1 + np.log(NEAR) / min(np.log(baseline.ratio).sum(), -1e-9)) ** -count)
    return baseline.copied.sum() / (count + 1) + unobserved


def _copied_subjects(synthetic: Matches, baseline: Matches, base_rate: float) -> int:
    """How many subjects are mostly copies, beyond what the real subject who is most like others would show."""
    (tested, copied), (baseline_tested, baseline_copied) = (
        (np.bincount(each.subject), np.bincount(each.subject, each.copied)) for each in (synthetic, baseline)
    )
    base_rate = max(base_rate, (baseline_copied / (baseline_tested + 1)).max(initial=0))
    significant = bdtrc(copied.astype(int) - 1, tested, base_rate) * np.count_nonzero(tested) < _LEVEL
    return int((significant & (copied >= np.maximum(tested / 2, 4))).sum())
