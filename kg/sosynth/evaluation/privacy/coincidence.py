"""Judges a share of copies against what coincidence gives.

Real data repeats itself too, so each share is set against that of unseen days and of each real record among the rest.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import bdtrc

from sosynth.evaluation.result import Metric, Verdict
from sosynth.evaluation.sides import Side, Sides
from sosynth.evaluation.statistics import Array

NEAR = 0.4
"""A near copy is at most this share as far from one real record as from any other."""
_LEVEL, _ENOUGH_UNSEEN = 0.001, 30


class Found(NamedTuple):
    """For each thing examined, whether it is a copy, and its subject."""

    copied: Array
    subject: Array
    ratio: Array = np.empty(0)
    """For near copies, the distance to the nearest real thing over that to the second nearest."""


def by_ratio(nearest: Array, second: Array, subject: Array) -> Found:
    ratio = np.where(second < 1e14, nearest / second, 1)
    return Found(ratio < NEAR, subject, ratio)


def judge_copies(
    sides: Sides, name: str, what: str, find: Callable[[Side], Found], margin: float, series: str | None = None
) -> Metric:
    title = f"Share of {what}"
    made, own, unseen = find(sides.synthetic), find(sides.real), find(sides.unseen_days)
    if not len(made.copied):
        return Metric(
            name, "privacy", title, series=series, unknown="the data has nothing long or varied enough to test"
        )
    honest = Found(*map(np.concatenate, zip(own, unseen, strict=True)))
    count, share = int(made.copied.sum()), made.copied.mean()
    chance = _chance(honest)
    if len(unseen.copied) >= _ENOUGH_UNSEEN:  # Unseen data that is itself a copy must excuse nothing.
        chance = max(chance, min(unseen.copied.mean(), 0.5))
    unlikely = bdtrc(count - 1, len(made.copied), chance) < _LEVEL
    # One copied person among many hardly moves the share.
    whole = _copied_subjects(made, honest, chance)
    verdict: Verdict = "pass"
    if whole or (unlikely and share > min(2 * chance + margin, (1 + chance) / 2)):
        verdict = "fail"
    elif (unlikely and share > 1.5 * chance + margin / 2) or (count and not margin and not honest.copied.any()):
        verdict = "warn"
    details = {
        "count": count, "of": len(made.copied), "chance": chance, "copied_subjects": whole,
        "score": 1 - max(share - chance, 0) / (1 - chance),
        "finding": f"{what} ({count:,} of {len(made.copied):,}, where chance gives {int(chance * len(made.copied)):,})",
    }  # fmt: skip
    yardstick = (unseen if len(unseen.copied) else own).copied.mean()
    return Metric(name, "privacy", title, share, yardstick, series, details=details, verdict=verdict)


def _chance(honest: Found) -> float:
    """The share of honest data that looks copied, plus half a case for what too few cases would not show.

    Distance ratios follow a power law, so where all are far from `NEAR`, even a few show that chance never reaches it.
    """
    count = len(honest.copied)
    unobserved = 0.5 / (count + 1)
    if len(honest.ratio):
        unobserved = min(unobserved, 1e-5 + (1 + np.log(NEAR) / min(np.log(honest.ratio).sum(), -1e-9)) ** -count)
    return honest.copied.sum() / (count + 1) + unobserved


def _copied_subjects(made: Found, honest: Found, chance: float) -> int:
    """How many subjects are mostly copies, beyond what the real subject who is most like others would show."""
    (tested, copied), (usual_tested, usual_copied) = (
        (np.bincount(each.subject), np.bincount(each.subject, each.copied)) for each in (made, honest)
    )
    chance = max(chance, (usual_copied / (usual_tested + 1)).max(initial=0))
    unlikely = bdtrc(copied.astype(int) - 1, tested, chance) * np.count_nonzero(tested) < _LEVEL
    return int((unlikely & (copied >= np.maximum(tested / 2, 4))).sum())
