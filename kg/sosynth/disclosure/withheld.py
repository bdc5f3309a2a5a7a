"""The record of what the rules for sharing keep out of a model's samples."""

from dataclasses import dataclass
from typing import Literal

import pandas as pd

WithheldKind = Literal[
    "series", "tail", "clock-time", "label", "state", "attribute", "attribute-value", "attribute-tail", "sensor-name"
]


@dataclass(frozen=True)
class Withheld:
    """All of it may itself be shared."""

    kind: WithheldKind
    text: str
    name: str = ""
    """Of the series or the attribute."""
    share: float | None = None
    """Of that series' real readings, or of the people, in whole per cent. Each person counts once."""
    side: Literal["low", "high"] | None = None
    """Of a tail."""


def share_of(flags: pd.Series, people: pd.Series) -> float:
    """The share of rows that are flagged, as `Withheld` states it."""
    return round(float(flags.groupby(people).mean().mean()), 2)


def percent(share: float) -> str:
    return f"{share:.0%}" if share else "under 1%"
