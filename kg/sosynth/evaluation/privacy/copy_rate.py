"""Tests a share of copies against the base rate of coincidental matches.

Real data repeats itself too, so each share is set against that of unseen days and of each real record among the rest.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import bdtrc
from scipy.stats import betabinom

from sosynth.disclosure.rounding import rounded_count
from sosynth.evaluation.privacy.subsample import balanced_indices
from sosynth.evaluation.result import Metric, Verdict
from sosynth.evaluation.statistics import Array

NEAR = 0.4
"""A near copy is at most this share as far from one real record as from any other."""
_LEVEL = 0.001
_ENOUGH_UNSEEN = 30
_MIN_COPIES_OF_A_SUBJECT = 4


class Matches(NamedTuple):
    """For each item examined, whether it is a copy, and its subject."""

    copied: Array
    subject: Array
    ratio: Array = np.empty(0)
    """For near copies, the distance to the nearest real item over that to the second nearest."""

    def balanced(self) -> "Matches":
        """Without the surplus of whoever has far more items than others."""
        kept = balanced_indices(self.subject)
        return Matches(self.copied[kept], self.subject[kept], self.ratio[kept] if len(self.ratio) else self.ratio)


def by_ratio(nearest: Array, second: Array, subject: Array) -> Matches:
    ratio = np.where(second < 1e14, nearest / second, 1)
    return Matches(ratio < NEAR, subject, ratio)


def copy_rate_metric(
    name: str,
    what: str,
    versions: Sequence[Matches],
    own: Matches,
    unseen: Matches,
    margin: float,
    series: str | None = None,
) -> Metric:
    """`versions` are of the sample, which the later ones have with a disguise undone. `own` are the real data's."""
    own, unseen = own.balanced(), unseen.balanced()
    metrics = [_tested(name, what, each, own, unseen, margin) for each in versions]
    return replace(first_failing(metrics), series=series)


def first_failing(metrics: Sequence[Metric]) -> Metric:
    """Of one test on each version of the sample. Where none fails, it is that of the sample as it is."""
    return next((each for each in metrics if each.verdict == "fail"), metrics[0])


def _tested(name: str, what: str, everything: Matches, own: Matches, unseen: Matches, margin: float) -> Metric:
    title, synthetic = f"Share of {what}", everything.balanced()
    if not len(synthetic.copied):
        return Metric(name, "privacy", title, unknown="the data has nothing long or varied enough to test")
    baseline = Matches(*map(np.concatenate, zip(own, unseen, strict=True)))
    count, total, share = int(synthetic.copied.sum()), len(synthetic.copied), synthetic.copied.mean()
    base_rate = _base_rate(baseline)
    if len(unseen.copied) >= _ENOUGH_UNSEEN:  # Unseen data that is itself a copy must excuse nothing.
        base_rate = max(base_rate, min(unseen.copied.mean(), 0.5))
    limit = min(2 * base_rate + margin, (1 + base_rate) / 2)
    # One copied person among many hardly moves the share.
    copied_subjects = _copied_subjects(everything, baseline, base_rate)
    is_significant = _p_value(count, total, base_rate, len(baseline.copied)) < _LEVEL
    verdict: Verdict = "fail" if copied_subjects or (share > limit and is_significant) else "pass"
    counts = [f"{rounded_count(each):,}" for each in (count, total, int(base_rate * total))]
    details = {
        "count": count,
        "of": total,
        "chance": base_rate,
        "copied_subjects": copied_subjects,
        "limit": f"fails where clearly above {limit:.2g}, or for one copied subject",
        "score": 1 - max(share - base_rate, 0) / (1 - base_rate),
        "problem": "{} ({} of {}, where chance gives {})".format(what, *counts),
    }
    reference = (unseen if len(unseen.copied) else own).copied.mean()
    return Metric(name, "privacy", title, share, reference, details=details, verdict=verdict)


def _base_rate(baseline: Matches) -> float:
    """The share of baseline data that looks copied, plus half a case for what too few cases would not show.

    Distance ratios follow a power law, so where all are far from `NEAR`, even a few show that chance never reaches it.
    """
    count = len(baseline.copied)
    unobserved = 0.5 / (count + 1)
    if len(baseline.ratio):
        unobserved = min(unobserved, 1e-5 + (1 + np.log(NEAR) / min(np.log(baseline.ratio).sum(), -1e-9)) ** -count)
    return baseline.copied.sum() / (count + 1) + unobserved


def _p_value(count: int, total: int, base_rate: float, baseline_size: int) -> float:
    """Of so many copies by chance. The base rate is itself an estimate, from matches that come in pairs."""
    cases = max(baseline_size / 2, 0.5 / base_rate)
    return float(betabinom.sf(count - 1, total, base_rate * cases, (1 - base_rate) * cases))


def _copied_subjects(synthetic: Matches, baseline: Matches, base_rate: float) -> int:
    """How many subjects are mostly copies, beyond what the real subject who is most like others would show."""
    (tested, copied), (baseline_tested, baseline_copied) = (
        (np.bincount(each.subject), np.bincount(each.subject, each.copied)) for each in (synthetic, baseline)
    )
    base_rate = max(base_rate, (baseline_copied / (baseline_tested + 1)).max(initial=0))
    significant = bdtrc(copied.astype(int) - 1, tested, base_rate) * np.count_nonzero(tested) < _LEVEL
    return int((significant & (copied >= np.maximum(tested / 2, _MIN_COPIES_OF_A_SUBJECT))).sum())
