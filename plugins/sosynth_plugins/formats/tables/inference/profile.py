"""What kind of cells a column holds."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from sosynth.plugin import CLOCK
from sosynth_plugins.formats.tables.column_names import words_of
from sosynth_plugins.formats.tables.dates import parse_times
from sosynth_plugins.formats.tables.numbers import (
    CLOCK_CELL,
    MISSING,
    NO_ANSWER,
    NO_VALUE_WORDS,
    among,
    without_separators,
    written_with,
)
from sosynth_plugins.formats.tables.values import BEYOND_RANGE, PAIR_CELL, folded

CellKind = Literal["empty", "number", "pair", "clock", "date", "text"]

MOST = 0.9
"""The share of a column's cells that settles its kind. The others are reported as unreadable."""
CODED_LEVELS = 12
"""Whole numbers with up to this many levels are coded answers."""
_SENTINEL = r"^([-\x{2212}][1-9]|[-\x{2212}]?(6{3,}|7{2,}|8{2,}|9+[789]))([.,][09]+)?$"
_DATE_WORDS = {"date", "datetime", "time", "timestamp", "ts", "epoch", "unix", "day", "datum", "fecha", "dt", "at"}
_TIME_OF_DAY = r"(?i)^\d\d?:[0-5]\d(:[0-5]\d([.,]\d+)?)? ?([ap]\.?m\.?)?$"
_PLAUSIBLE_YEARS = (np.datetime64("1980", "us"), np.datetime64("2070", "us"))
_BEYOND_RANGE_CELL = f"(?i)^({BEYOND_RANGE.pattern})$"
_NUMBER_AND_UNIT = r"^-?\d+(?:[.,]\d+)?(?P<unit> ?[%°µa-zA-Z][a-zA-Z/²]{0,7})$"
_MOST_SPELLINGS = 5_000
_PROBE = 50
_RECURRING = 3


@dataclass(frozen=True, eq=False)
class ColumnProfile:
    """One column of the sample. All work is done on its distinct cells, which are its `levels`."""

    name: str
    cells: pd.Series
    usual_mark: str
    """The decimal mark, unless the cells show the other."""
    cleaning: dict[str, Any] = field(default_factory=dict)
    """The keys of a mapping that turn the file's cells into these."""

    @cached_property
    def _encoded(self) -> tuple[np.ndarray, pa.Array]:
        codes, distinct = pd.factorize(self.cells)
        return codes, pa.array(distinct.array, pa.string())

    @property
    def codes(self) -> np.ndarray:
        return self._encoded[0]

    @property
    def levels(self) -> pa.Array:
        return self._encoded[1]

    @cached_property
    def counts(self) -> np.ndarray:
        return np.bincount(self.codes, minlength=len(self.levels))

    @cached_property
    def _has_no_value(self) -> np.ndarray:
        return among(self.levels, (*MISSING, *NO_VALUE_WORDS))

    def _share(self, levels: np.ndarray) -> float:
        """Of the cells that hold something."""
        return self.counts[levels & ~self._has_no_value].sum() / max(1, self.counts[~self._has_no_value].sum())

    def _matches(self, pattern: str) -> np.ndarray:
        return np.asarray(pc.match_substring_regex(self.levels, pattern))

    @cached_property
    def level_numbers(self) -> np.ndarray:
        levels = pc.replace_substring(self.levels, "\u2212", "-")
        fits = {self.usual_mark: written_with(levels, self.usual_mark)}
        if not (fits[self.usual_mark] | self._has_no_value).all():
            other = "," if self.usual_mark == "." else "."
            fits[other] = written_with(levels, other)
        mark = max(fits, key=lambda each: fits[each].sum())
        numbers = np.full(len(levels), np.nan)
        numbers[fits[mark]] = without_separators(levels.filter(fits[mark]), mark).cast(pa.float64())
        return np.where(np.isfinite(numbers), numbers, np.nan)

    @cached_property
    def kind(self) -> CellKind:
        if among(self.levels, NO_ANSWER).all():
            return "empty"
        is_number = ~np.isnan(self.level_numbers)
        if self._share(is_number) >= MOST and self._is_counted_date():
            return "date"
        if is_number.any() and self._is_numeric(is_number):
            return "number"
        if self._share(self._matches(_TIME_OF_DAY) | self._matches(CLOCK_CELL)) >= MOST:
            return "clock"
        if self._share(self._matches(PAIR_CELL)) >= MOST:
            return "pair"
        probe = self.levels.filter(~self._has_no_value)[:_PROBE]
        may_be_date = any((~np.isnat(parse_times(probe, order)[0])).any() for order in ("dmy", "mdy") if len(probe))
        return "date" if may_be_date and self._share(~np.isnat(self._level_times[1])) > 0.5 else "text"

    def _is_numeric(self, is_number: np.ndarray) -> bool:
        """Answers such as 0, 1, 2 and `3+` are text, but a measurement stays one whatever words stand among it."""
        words = ~is_number & ~self._has_no_value & ~self._matches(_BEYOND_RANGE_CELL)
        if is_number.sum() <= CODED_LEVELS and words.any():
            return False
        return self._share(~words) >= MOST or (self._share(is_number) > 0.5 and words.sum() <= _RECURRING)

    def _is_counted_date(self) -> bool:
        """Numbers such as 20240313, a Unix time or a spreadsheet's day, under a name that says so."""
        if not _DATE_WORDS & set(words_of(self.name)) and not self.name.lower().endswith(("dt", "dtc", "dat", "date")):
            return False
        times = self._level_times[1]
        return self._share((times >= _PLAUSIBLE_YEARS[0]) & (times < _PLAUSIBLE_YEARS[1])) > 0.99

    @cached_property
    def _level_times(self) -> tuple[str | None, np.ndarray]:
        day_first = parse_times(self.levels, "dmy")[0]
        if not self._matches(r"^\D*\d\d?[/.-] ?\d\d?[/.-]").any():
            return None, day_first
        month_first = parse_times(self.levels, "mdy")[0]
        lead = int(np.isnat(month_first).sum() - np.isnat(day_first).sum())
        return (None, day_first) if not lead else ("dmy", day_first) if lead > 0 else ("mdy", month_first)

    @property
    def date_order(self) -> str | None:
        """Where the dates prove one."""
        return self._level_times[0]

    @cached_property
    def times(self) -> pd.Series:
        return pd.Series(self._level_times[1][self.codes], dtype=CLOCK)

    @cached_property
    def _sentinels(self) -> np.ndarray:
        """Levels such as -99 and 999 that lie far from all others."""
        numbers, suspects = self.level_numbers, self._matches(_SENTINEL)
        rest = numbers[~suspects & ~np.isnan(numbers)]
        if not len(rest) or not suspects.any():
            return np.zeros(len(numbers), bool)
        low, high = rest.min(), rest.max()
        is_coded = len(rest) <= CODED_LEVELS and (rest % 1 == 0).all()
        too_high = (numbers > high + max(high - low, abs(high)) / 2) & (numbers >= (777 if is_coded else 77))
        # A score that reaches zero may well reach -1 too.
        is_clear_of_zero = low > 0 or np.median(rest) >= 20
        too_low = (numbers < low - 2 * (high - low) - 5) | ((numbers < 0) & (low >= 0) & is_clear_of_zero)
        return suspects & (too_high | too_low)

    @cached_property
    def _is_absent(self) -> np.ndarray:
        if self.kind in ("text", "empty"):
            return among(self.levels, NO_ANSWER) | self._matches(r"^-9{2,}$")
        if self.kind != "number":
            return self._has_no_value
        is_word = np.isnan(self.level_numbers) & self._matches(r"^\D+$") & ~self._matches(_BEYOND_RANGE_CELL)
        return self._has_no_value | self._sentinels | (is_word & (self.counts >= _RECURRING))

    @property
    def present(self) -> np.ndarray:
        """Which rows hold a value."""
        return ~self._is_absent[self.codes]

    @property
    def distinct(self) -> list[str]:
        """The cells that are values."""
        return self.levels.filter(~self._is_absent).to_pylist()

    @property
    def level_count(self) -> int:
        return int((~self._is_absent).sum())

    @property
    def absent_cells(self) -> list[str]:
        return self.levels.filter(self._is_absent).to_pylist()

    def markers(self, understood: tuple[str, ...] | set[str]) -> list[str]:
        """The cells that stand for no value, beyond those that are `understood` anyway."""
        return [cell for cell in self.absent_cells if cell.lower() not in understood]

    @cached_property
    def numbers(self) -> pd.Series:
        """NaN where a row has none."""
        return pd.Series(np.where(self._is_absent, np.nan, self.level_numbers)[self.codes])

    @property
    def is_whole(self) -> bool:
        return bool((self.numbers.dropna() % 1 == 0).all())

    def cleaned(self) -> "ColumnProfile":
        """Without a unit that follows every number, or with an answer's stray spellings as its usual one."""
        if self.kind != "text" or self.level_count > _MOST_SPELLINGS:
            return self
        parts = pc.extract_regex(self.levels.filter(~self._is_absent), _NUMBER_AND_UNIT)
        units = parts.drop_null().field("unit").unique().to_pylist()
        if not parts.null_count and len({unit.strip() for unit in units}) == 1 and self.level_count > 3:
            cells = self.cells.str.removesuffix(units[0].strip()).str.strip()
            return ColumnProfile(self.name, cells, self.usual_mark, {"suffix": units[0]})
        usual: dict[str, tuple[str, int]] = {}
        recode = {}
        for cell, count in sorted(zip(self.levels.to_pylist(), self.counts, strict=True), key=lambda each: -each[1]):
            main, most = usual.setdefault(" ".join(folded(cell).rstrip(".").split()), (cell, count))
            # Short codes, as the genotypes Aa and aa, may differ in nothing but their case.
            if cell != main and main and (len(cell) > 3 or count <= most / 10):
                recode[cell] = main
        return (
            ColumnProfile(self.name, self.cells.replace(recode), self.usual_mark, {"recode": recode})
            if recode
            else self
        )

    def select(self, rows: np.ndarray, name: str) -> "ColumnProfile":
        return ColumnProfile(name, self.cells[rows].reset_index(drop=True), self.usual_mark, self.cleaning)
