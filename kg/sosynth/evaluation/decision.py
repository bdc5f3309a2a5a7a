"""Whether a sample may be shared: a yes or a no, with its grounds."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from sosynth.disclosure import headline


@dataclass(frozen=True)
class SampleLineage:
    """What the decision must know of where a sample came from."""

    source: Literal["recorded", "claimed", "other"] = "claimed"
    """Whether the real data is what the sample was made from: by the catalog, by the user's word, or not."""
    is_real: bool = False
    """The data to be judged was imported as real."""
    copies_other_data: bool = False
    """It copies real data that is not part of the comparison."""
    backoff_steps_left: int = 0
    failed_attempts: Sequence[str] = ()
    guarantee: tuple[float, float] | None = None
    """The epsilon and delta of a differentially private sample."""


@dataclass(frozen=True)
class Decision:
    """Its texts are whole sentences that may themselves be handed on."""

    may_be_shared: bool = False
    """True only where privacy passes."""
    reason: str = ""
    remedy: str = ""
    """What would change a no."""
    judged_against: str = ""
    """Which real data the tests used, and how people were left out of training."""
    failed_attempts: Sequence[str] = ()
    """Earlier samples of the same data that did not pass, as phrases, the oldest first."""

    @property
    def headline(self) -> str:
        return headline(self.may_be_shared)
