"""How much of the real people's own detail new people take in, at each step of backing off."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Caution:
    smoothing: int
    """Marginals are smoothed over, and leaves hold, this many times the minimum group."""
    people_per_predictor: float
    """For each so many people, a trait may have one predictor that is not clearly significant."""
    threshold: float
    """The t statistic that makes it so."""
    matches_groups: bool = True
    """Whether a sample's mean courses by attribute are made the real ones."""


STEPS = (
    Caution(smoothing=1, people_per_predictor=10, threshold=3),
    Caution(smoothing=2, people_per_predictor=40, threshold=4),
    Caution(smoothing=3, people_per_predictor=200, threshold=6, matches_groups=False),
    Caution(smoothing=10, people_per_predictor=1000, threshold=12, matches_groups=False),
)
