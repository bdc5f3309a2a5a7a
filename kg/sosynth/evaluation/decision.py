"""Whether a sample may be shared: a yes or a no, with its grounds."""

from collections.abc import Sequence
from dataclasses import dataclass

from sosynth.disclosure import headline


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
