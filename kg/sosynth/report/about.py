"""What the report says of a sample's origin. Its text is printed as it is, so it must hold no real name or path."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Step:
    """One stage between the recordings and the sample."""

    title: str
    facts: Mapping[str, str]


@dataclass(frozen=True)
class About:
    lineage: Sequence[Step]
    command: str
    withheld: Sequence[str] = ()
    """What the real data has and the sample does not, or has in another form."""
    data_withheld: bool = False
    """The synthetic data was not written, because it may not be shared."""
