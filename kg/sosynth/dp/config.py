"""What a user may ask of a private fit and of its sample. It loads nothing heavy."""

from collections.abc import Sequence
from dataclasses import dataclass

from sosynth.dp.budget import Budget
from sosynth.errors import UsageError
from sosynth.generation.request import SampleConfig

GENERATOR = "private"
"""What the catalog and exports call the mechanism."""
MAX_SUBJECTS = 1_000_000
"""Of a sample, whose traits are held all at once."""


@dataclass(frozen=True)
class PrivateFitConfig:
    budget: Budget
    properties: Sequence[str]
    """Only these, or all if there is none."""
    seed: int
    """It is recorded for the sample's sake. The fit does not use it."""
    min_group: int


def check_request(config: SampleConfig) -> None:
    if config.same_subjects or config.backoff:
        flag = "--same-subjects" if config.same_subjects else "--backoff"
        raise UsageError(f"a private release knows no real person, so it has no {flag}; leave it out")
    if (config.subjects or 0) > MAX_SUBJECTS:
        raise UsageError(f"--subjects: a private sample has at most {MAX_SUBJECTS:,}; ask for fewer")
