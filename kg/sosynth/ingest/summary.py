"""The account that every import gives."""

from contextlib import suppress
from dataclasses import asdict, dataclass, field
from typing import Any

import pandas as pd

from sosynth.ingest.parsed import ParsedInput
from sosynth.observations.units import UnitError, from_canonical, known_units, to_canonical
from sosynth.observations.vocabulary import Property

SHOWN = 10


@dataclass(frozen=True)
class ImportSummary:
    """`read` is `stored` plus all that was `skipped`."""

    name: str
    origin: str
    read: int
    stored: int
    subjects: int
    skipped: dict[str, int]
    """By reason."""
    invalid: list[str]
    """Location and cause of each value that `skip_invalid` left out."""
    implausible: int
    """Stored and flagged."""
    warnings: list[str]
    ignored: list[str]
    """Files in a folder that no importer knows."""
    notes: list[str]
    assumed: list[str] = field(default_factory=list)
    """What was assumed of tables that came with no mapping."""
    inferred_mapping: str = ""
    """The same as the text of a mapping file."""
    mapping_file: str | None = None
    """Where that was saved, to edit."""

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    def __str__(self) -> str:
        subjects = f"{self.subjects:,} subject{'s' * (self.subjects != 1)}"
        skipped = sorted(self.skipped.items(), key=lambda each: -each[1])
        lines = [
            f"{self.name} ({self.origin}, {subjects}): "
            f"read {self.read:,} = stored {self.stored:,} + skipped {self.read - self.stored:,}",
            *shortened([f"skipped {count:,}: {reason}" for reason, count in skipped], 3 * SHOWN),
            *shortened([f"unreadable: {each}" for each in self.invalid], 10 * SHOWN),
            *([f"{self.implausible:,} implausible, stored but left out of training:"] if self.implausible else []),
            *(f"  {each}" for each in self.warnings),
            *shortened([f"ignored {each}" for each in self.ignored], 10 * SHOWN),
            *shortened(self.notes),
            *shortened(self.assumed, 10 * SHOWN),
        ]
        if self.mapping_file:
            lines.append(f"to change what was assumed, edit {self.mapping_file} and pass it with --mapping")
        return "\n  ".join(lines)


def shortened(lines: list[str], most: int = SHOWN) -> list[str]:
    return lines if len(lines) <= most else [*lines[:most], f"and {len(lines) - most:,} more"]


def explain_warnings(parsed: ParsedInput, warnings: pd.Series) -> list[str]:
    """A line for each property and message, with the first location, and a unit that would fit the values."""
    rows = parsed.frame.loc[warnings.index].assign(message=warnings, unit=parsed.locations["unit"])
    lines = []
    for (name, message, unit), own in rows.groupby(["property", "message", "unit"]):
        observed = parsed.vocabulary[name]
        first = f"{own['value'].iloc[0]:g} {observed.unit} at {parsed.location(own.index[0])}"
        line = f"{len(own):,} x {name}: {message}, such as {first}"
        outside = own["value"][~own["value"].between(observed.minimum, observed.maximum)]
        lines.append(line + _unit_hint(outside, unit, observed))
    return lines


def _unit_hint(values: pd.Series, unit: str, observed: Property) -> str:
    # With an open range or one from zero, any value fits some smaller unit, which says nothing.
    if values.empty or observed.minimum <= 0:
        return ""
    written = from_canonical(values, unit, observed)
    fitting = {}
    for other in known_units():
        with suppress(UnitError):
            fitting[other] = (
                pd.Series(to_canonical(written, other, observed)).between(observed.minimum, observed.maximum).sum()
            )
    best = max(fitting, key=lambda other: fitting[other], default="")
    return (
        f"; {fitting[best]:,} would be plausible if they were in {best} and not {unit or observed.unit}"
        if fitting.get(best)
        else ""
    )
