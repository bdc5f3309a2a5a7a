"""Reads the event logs of the CASAS smart homes."""

from collections import Counter
from collections.abc import Iterator, Sequence

import pandas as pd

from sosynth.plugin import TEXT, Batch, Importer, ImportSettings, Problem, Source
from sosynth_plugins.formats.casas.activities import Timeline, markers_in
from sosynth_plugins.formats.casas.events import GARBLED, Dialect, Event, is_remark, split_times
from sosynth_plugins.formats.lines import head_lines, line_blocks


class Casas(Importer):
    """CASAS smart-home event logs, with a label on each event or with begin and end markers."""

    independent_files = True

    def recognises(self, source: Source, settings: ImportSettings) -> bool:
        rests = _first_rests(source, settings)
        if rests.empty or pd.isna(rests.iloc[0]):
            return False
        timed = rests.dropna().tolist()
        dialect = Dialect.of(timed)
        return 4 * sum(dialect.is_typical(rest) for rest in timed) >= len(rests)

    def read(self, sources: Sequence[Source], settings: ImportSettings) -> Iterator[Batch]:
        for source in sources:
            yield from _Log(source, settings).batches()


def _first_rests(source: Source, settings: ImportSettings) -> pd.Series:
    lines = [line for line in head_lines(source, settings) if not is_remark(line)]
    return split_times(pd.Series(lines, dtype=TEXT))["rest"]


class _Log:
    """One file. It is read twice, since a begin marker's meaning depends on whether an end follows."""

    def __init__(self, source: Source, settings: ImportSettings) -> None:
        self._source, self._settings = source, settings
        self._dialect = Dialect.of(_first_rests(source, settings).dropna().tolist())
        self._owners: dict[str, tuple[str, ...]] = {}

    def batches(self) -> Iterator[Batch]:
        timeline = Timeline(self._markers(), self._source.name)
        mended = 0
        for lines in line_blocks(self._source, self._settings):
            events = self._events(lines)
            readable, garbled = events["property"] != "", events["value"] == GARBLED
            mended += int(events["mended"].sum())
            rows = events.assign(label=timeline.labels(events["annotation"]), line=events.index)[readable & ~garbled]
            yield Batch(
                self._source,
                rows[["property", "time", "value", "sensor", "label", "line"]].reset_index(drop=True),
                skipped=+Counter({"message cut short": int(garbled.sum())}),
                problems=[
                    Problem(f"{self._source.name}:{number}", "not an event such as 2011-06-15 01:03:39.14 M001 ON")
                    for number, line in lines[~readable].items()
                    if not is_remark(line)
                ],
            )
        oddities = timeline.oddities + Counter({"messages with stray characters, mended": mended})
        yield Batch(self._source, notes=[f"{self._source.name}: {what}: {count:,}" for what, count in oddities.items()])

    def _markers(self) -> Iterator[tuple[int, str]]:
        for lines in line_blocks(self._source, self._settings):
            annotations = self._events(lines)["annotation"]
            marking = [each for each in annotations.unique() if markers_in(each)]
            yield from annotations[annotations.isin(marking)].items()

    def _events(self, lines: pd.Series) -> pd.DataFrame:
        # A home says the same few things again and again, so each is taken apart once.
        parts = split_times(lines)
        codes, rests = pd.factorize(parts["rest"].fillna(""))
        distinct = pd.DataFrame([self._dialect.event(rest) for rest in rests], columns=Event._fields)
        distinct["sensor"] = [self._sensor(names) for names in distinct.pop("names")]
        typed = distinct.astype({name: bool if name == "mended" else TEXT for name in distinct})
        return typed.take(codes).set_axis(lines.index).assign(time=parts["time"])

    def _sensor(self, names: tuple[str, ...]) -> str:
        """One name for a sensor that has two, and never the name of another sensor."""
        name = "-".join(dict.fromkeys(names))
        while self._owners.setdefault(name, names) != names:
            name += "_"
        return name
