"""One line of a CASAS file: a time, a sensor's names, its message, and an annotation."""

import re
from dataclasses import dataclass
from typing import NamedTuple

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from sosynth.plugin import TEXT

_LINE = (
    r'^[\s"]*(?P<date>\d{4}-\d\d-\d\d)(?:T|[\s",;]+)'
    r"(?P<clock>\d\d?:\d\d:\d\d(?:\.\d*)?(?:Z|[+-]\d\d:?\d\d)?)(?P<payload>[\s\",;].*|)$"
)
_HEADINGS = re.compile(
    r"(?:(?:date|time|timestamp|datetime|sensor(?:[ _]?id)?|message|state|status|value|activity|label)(?:\W+|$)){3,}",
    re.I,
)
_ANOTHER_EVENT = re.compile(r"\d{4}-\d\d-\d\d\W\d\d:")
_NUMBER = re.compile(r"([-+]?(?:\d+(?:[.,]\d*)?|\.\d+)(?:[eE][-+]?\d+)?)c*")
_SWITCHES = {"ON": "ON", "OFF": "OFF", "OF": "OFF", "OPEN": "OPEN", "CLOSE": "CLOSE"}
_STATES = {"ON", "OFF", "OPEN", "CLOSE", "CLOSED", "PRESENT", "ABSENT", "MOVED", "STILL", "OK"}
_QUANTITIES = {
    "light-level": re.compile(r"LS\d"),
    "room-temperature": re.compile(r"T\d|.*TEMPERATURE"),
    "battery-level": re.compile(r"BATP\d"),
    "battery-voltage": re.compile(r"BATV\d"),
}
PROPERTIES = ("sensor-state", *_QUANTITIES, "sensor-reading")
"""All that a line can be read as."""
GARBLED = "O"
"""A message that is cut short, and may have been ON, OFF or OPEN."""


class LogLine(NamedTuple):
    """A line after its time. `property` is empty where the line is not one event."""

    names: tuple[str, ...]
    property: str
    value: str
    annotation: str
    repaired: bool


@dataclass(frozen=True)
class LogLayout:
    """How a file's lines are divided."""

    separator: str | None = None
    """`None` is any run of spaces and tabs."""
    names: int = 1
    """How many columns stand before the message."""

    @classmethod
    def detect(cls, payloads: list[str]) -> "LogLayout":
        """The layout that most of these lines have."""
        separator = next(
            (each for each in ",;" if _majority([payload.lstrip(' "')[:1] == each for payload in payloads])), None
        )
        rows = [cls(separator).fields(payload) for payload in payloads]
        fitting = (n for n in (1, 2, 3) if _majority([len(row) > n and _is_message(row[n]) for row in rows]))
        return cls(separator, next(fitting, 1))

    def fields(self, payload: str) -> list[str]:
        return [text for each in payload.replace('"', "").split(self.separator) if (text := each.strip())]

    def parse(self, payload: str) -> LogLine:
        fields = self.fields(payload)
        lacks_a_column = len(fields) <= self.names or not {"ON", "OFF"}.isdisjoint(fields[: self.names])
        if lacks_a_column or _ANOTHER_EVENT.search(payload):
            return LogLine((), "", "", "", False)
        message, *words = fields[self.names :]
        # Three names are an id and two places, which the id makes redundant. The column after them is a model name.
        names = tuple(fields[:2] if self.names == 2 else fields[:1])
        annotation = " ".join(word for word in words if not word.startswith("Control4-"))
        if number := _NUMBER.fullmatch(message):
            return LogLine(names, quantity_of(names[0]), number[1].replace(",", "."), annotation, number[1] != message)
        if message[0].isdigit():  # A malformed number, which the core reports.
            return LogLine(names, quantity_of(names[0]), message, annotation, False)
        state = _state(message)
        return LogLine(names, "sensor-state", state, annotation, state.upper() != message.upper())

    def is_typical(self, payload: str) -> bool:
        """Whether the line could hardly be a row of some other table."""
        parsed = self.parse(payload)
        return parsed.property in _QUANTITIES or bool(re.fullmatch(r"[A-Z_]{2,}", parsed.value))


def split_times(lines: pd.Series) -> pd.DataFrame:
    """Each line's `time` in ISO 8601 and the `payload` after it, both missing where it starts with no time."""
    date, clock, payload = (
        pd.Series(pd.array(each, TEXT), index=lines.index)
        for each in pc.extract_regex(pa.array(lines), _LINE).flatten()
    )
    clock = clock.mask(clock.str.slice(1, 2) == ":", "0" + clock).str.removesuffix(".")
    return pd.DataFrame({"time": date + "T" + clock, "payload": payload})


def is_comment_or_header(line: str) -> bool:
    """Whether the line is a comment or a row of column names."""
    return line.lstrip().startswith("#") or bool(_HEADINGS.fullmatch(line.strip(' "')))


def quantity_of(sensor: str) -> str:
    """The property that a sensor's numbers are of, by the way CASAS names sensors."""
    return next((name for name, pattern in _QUANTITIES.items() if pattern.match(sensor.upper())), "sensor-reading")


def _state(message: str) -> str:
    """Without the keys that annotators hit by accident (`ONc`, `OcFF`, `ON0`) or a sensor's id run on (`ONM026`)."""
    if message.upper() in _STATES:
        return message.upper()
    if message.upper() == "NAN":
        return ""
    return _SWITCHES.get(re.sub(r"M\d+|[^A-Z]", "", message), message)


def _is_message(text: str) -> bool:
    return _state(text) in _STATES or bool(_NUMBER.fullmatch(text))


def _majority(flags: list[bool]) -> bool:
    return 2 * sum(flags) > len(flags)
