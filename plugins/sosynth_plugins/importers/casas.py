"""Reads the event logs of the CASAS smart homes."""

from collections import Counter
from collections.abc import Iterator, Sequence

import pandas as pd

from sosynth.plugin import TEXT, Batch, Importer, ImportSettings, Problem, Source
from sosynth_plugins.formats.casas.activities import ActivityLabeller, markers_in
from sosynth_plugins.formats.casas.log_lines import GARBLED, LogLayout, LogLine, is_comment_or_header, split_times
from sosynth_plugins.formats.lines import head_lines, line_blocks


class Casas(Importer):
    """CASAS smart-home event logs, with a label on each event or with begin and end markers."""

    independent_files = True

    def recognises(self, source: Source, settings: ImportSettings) -> bool:
        payloads = _first_payloads(source, settings)
        if payloads.empty or pd.isna(payloads.iloc[0]):
            return False
        timed = payloads.dropna().tolist()
        layout = LogLayout.detect(timed)
        return 4 * sum(layout.is_typical(payload) for payload in timed) >= len(payloads)

    def read(self, sources: Sequence[Source], settings: ImportSettings) -> Iterator[Batch]:
        for source in sources:
            yield from _LogReader(source, settings).batches()


def _first_payloads(source: Source, settings: ImportSettings) -> pd.Series:
    lines = [line for line in head_lines(source, settings) if not is_comment_or_header(line)]
    return split_times(pd.Series(lines, dtype=TEXT))["payload"]


class _LogReader:
    """One file. It is read twice, since a begin marker's meaning depends on whether an end follows."""

    def __init__(self, source: Source, settings: ImportSettings) -> None:
        self._source, self._settings = source, settings
        self._layout = LogLayout.detect(_first_payloads(source, settings).dropna().tolist())
        self._sensor_columns: dict[str, tuple[str, ...]] = {}

    def batches(self) -> Iterator[Batch]:
        labeller = ActivityLabeller(self._markers(), self._source.name)
        repaired = 0
        for lines in line_blocks(self._source, self._settings):
            events = self._events(lines)
            readable, garbled = events["property"] != "", events["value"] == GARBLED
            repaired += int(events["repaired"].sum())
            rows = events.assign(label=labeller.labels(events["annotation"]), line=events.index)[readable & ~garbled]
            yield Batch(
                self._source,
                rows[["property", "time", "value", "sensor", "label", "line"]].reset_index(drop=True),
                skipped=+Counter({"message cut short": int(garbled.sum())}),
                problems=[
                    Problem(f"{self._source.name}:{number}", "not an event such as 2011-06-15 01:03:39.14 M001 ON")
                    for number, line in lines[~readable].items()
                    if not is_comment_or_header(line)
                ],
            )
        anomalies = labeller.anomalies + Counter({"messages with stray characters, mended": repaired})
        yield Batch(
            self._source, notes=[f"{self._source.name}: {what}: {count:,}" for what, count in anomalies.items()]
        )

    def _markers(self) -> Iterator[tuple[int, str]]:
        for lines in line_blocks(self._source, self._settings):
            annotations = self._events(lines)["annotation"]
            marking = [each for each in annotations.unique() if markers_in(each)]
            yield from annotations[annotations.isin(marking)].items()

    def _events(self, lines: pd.Series) -> pd.DataFrame:
        # A log has few distinct payloads, so each is parsed once.
        parts = split_times(lines)
        codes, payloads = pd.factorize(parts["payload"].fillna(""))
        distinct = pd.DataFrame([self._layout.parse(payload) for payload in payloads], columns=LogLine._fields)
        distinct["sensor"] = [self._sensor(names) for names in distinct.pop("names")]
        typed = distinct.astype({name: bool if name == "repaired" else TEXT for name in distinct})
        return typed.take(codes).set_axis(lines.index).assign(time=parts["time"])

    def _sensor(self, names: tuple[str, ...]) -> str:
        """One name for a sensor that has two, and never the name of another sensor."""
        name = "-".join(dict.fromkeys(names))
        while self._sensor_columns.setdefault(name, names) != names:
            name += "_"
        return name
