"""Writes the event logs of the CASAS smart homes."""

import re
from pathlib import Path
from urllib.parse import quote

import numpy as np
import pandas as pd

from sosynth.plugin import TEXT, Export, Exporter, SosynthError, format_iso, utc
from sosynth_plugins.formats.casas.activities import markers_in
from sosynth_plugins.formats.casas.log_lines import GARBLED, PROPERTIES, LogLayout, quantity_of

_BLOCK = 200_000


class Casas(Exporter):
    """A CASAS event log with a label on each event, or a folder with one log for each home."""

    suffixes = (".txt",)

    def write(self, export: Export, path: Path) -> list[str]:
        frame = export.observations
        events = frame[frame["property"].isin(PROPERTIES) & frame["end"].isna() & (frame["sensor"] != "")]
        if events.empty:
            raise SosynthError(
                "the casas format holds the events and readings of named sensors in a home, and this data set has "
                "none; export it with --format tidy"
            )
        events = events.iloc[np.argsort(utc(events).to_numpy(), kind="stable")]
        separator = _separator(events)
        homes = events.groupby("subject")
        if len(homes) > 1:
            path.mkdir()
        taken: set[str] = set()
        for home, home_events in homes:
            with (path / _file_name(home, taken) if len(homes) > 1 else path).open("w", encoding="utf-8") as file:
                for start in range(0, len(home_events), _BLOCK):
                    file.write(_lines(home_events.iloc[start : start + _BLOCK], separator).str.cat(sep="\n") + "\n")
        numbers = events[events["state"] == ""].groupby(["sensor", "property"]).size()
        counts = {
            "are left out, as they are not events or readings of a named sensor in a home": len(frame) - len(events),
            "lose their episode, which the format cannot hold": (events["episode"] != "").sum(),
            "would read back as another property, since the format tells quantities by sensor names such as T001": sum(
                count for (sensor, name), count in numbers.items() if quantity_of(sensor) != name
            ),
        }
        return [f"{count:,} observations {what}" for what, count in counts.items() if count]


def _separator(events: pd.DataFrame) -> str:
    """Tabs, or else commas, so that every name reads back as it is. The format has no way to quote."""
    distinct = events[["sensor", "state", "label"]].drop_duplicates()
    for separator, layout in (("\t", LogLayout()), (",", LogLayout(","))):
        lossy = (row for row in distinct.itertuples(index=False, name=None) if not _round_trips(layout, *row))
        if (example := next(lossy, None)) is None:
            return separator
    raise SosynthError(
        "the casas format cannot hold the sensor {!r} with the state {!r} and the label {!r}, as they would read back "
        "as something else or run as a spreadsheet formula; export with --format tidy".format(*example or ())
    )


def _round_trips(layout: LogLayout, sensor: str, state: str, label: str) -> bool:
    texts = (sensor, state or "0", label)
    payload = (layout.separator or "\t").join(("", *texts))
    parsed = layout.parse(payload)
    return (
        LogLayout.detect([payload]) == layout
        and (parsed.names, parsed.value, parsed.annotation) == ((sensor,), *texts[1:])
        and (parsed.property == "sensor-state") == bool(state)
        and state != GARBLED
        and not markers_in(label)
        and not any(re.search(r"(?:^|[,;\t])[-+=@]|[\n\r]", text) for text in texts)
    )


def _lines(events: pd.DataFrame, separator: str) -> pd.Series:
    codes, numbers = pd.factorize(events["value"], use_na_sentinel=False)
    written = pd.array([repr(number).removesuffix(".0") for number in numbers.tolist()], TEXT).take(codes)
    message = events["state"].where(events["state"] != "", written)
    # Always with a fraction, so that one strptime pattern reads every line.
    time = format_iso(events["time"], events["offset"]).str.replace(
        r"(T\d\d:\d\d:\d\d)($|[-+Z])", r"\1.000000\2", regex=True
    )
    label = (separator + events["label"]).where(events["label"] != "", "")
    return time.str.replace("T", separator) + separator + events["sensor"] + separator + message + label


def _file_name(home: str, taken: set[str]) -> str:
    """A name that stays inside the folder, and differs from the others where the disk ignores letter case."""
    name = re.sub(r"^\.", "%2E", quote(home, safe=" "))[:200]
    while name.lower() in taken:
        name += "_"
    taken.add(name.lower())
    return f"{name}.txt"
