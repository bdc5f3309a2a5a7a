"""Reads the text export of Moticon's OpenGo sensor insoles."""

import re
from collections.abc import Iterator, Sequence
from datetime import datetime
from itertools import chain

import pandas as pd

from sosynth.plugin import DAY, NOMINAL_START, Batch, Importer, ImportSettings, InputError, Source
from sosynth_plugins.formats.insoles.recording import FootColumns, InsoleRecording
from sosynth_plugins.formats.insoles.samples import separator_of
from sosynth_plugins.formats.lines import head_lines, line_blocks

_HEADER = re.compile(r'[\s"#]*time\b.*\b(left|right) (pressure \d+|total force|acceleration X) ?\[', re.I)
_PRESSURE = re.compile(r"(left|right) pressure (\d+) ?\[(.*)\]")


class Moticon(Importer):
    """Text exports of Moticon's pressure insoles. The name, notes and serial numbers in them are not kept."""

    def recognises(self, source: Source, settings: ImportSettings) -> bool:
        return any(map(_HEADER.match, head_lines(source, settings)[:100]))

    def read(self, sources: Sequence[Source], settings: ImportSettings) -> Iterator[Batch]:
        for number, source in enumerate(sources):
            blocks = line_blocks(source, settings)
            first = next(blocks, pd.Series())
            line = next((index for index, text in first.head(100).items() if _HEADER.match(text)), None)
            if line is None:
                raise InputError(f"{source.name}: no line names the columns; export it again as text from OpenGo")
            separator = separator_of(first[line])
            names = [name.strip(' "').lower() for name in first[line].split(separator)]
            start, offset = _start("\n".join(first.loc[:line]), source)
            episode = f"walk-{start:%Y%m%dT%H%M%S}" if start else f"walk-{number + 1}"
            constants: dict[str, str | float] = {"episode": episode, **offset}
            feet = _feet(names, f"{source.name}:{line}")
            start_or_nominal = start or NOMINAL_START + number * DAY
            recording = InsoleRecording(
                source, feet, "plantar-pressure", start_or_nominal, constants, nominal_dates=not start
            )
            yield from recording.batches(chain([first.loc[line + 1 :]], blocks), separator, len(names))


def _feet(names: list[str], location: str) -> list[FootColumns]:
    pressures = {index: found for index, name in enumerate(names) if (found := _PRESSURE.fullmatch(name))}
    if not pressures or any(found[3] not in ("n/cm²", "n/cm2", "n/cm^2") for found in pressures.values()):
        raise InputError(f"{location}: expected pressure columns in N/cm²; export it again with the pressure channels")
    feet = (
        FootColumns(
            {side[0].upper() + found[2]: index for index, found in pressures.items() if found[1] == side},
            total=next((index for index, name in enumerate(names) if name == f"{side} total force[n]"), None),
        )
        for side in ("left", "right")
    )
    return [foot for foot in feet if foot.sensors]


def _start(header: str, source: Source) -> tuple[pd.Timestamp | None, dict[str, float]]:
    """The clock time at the start, and its offset where the header also gives that moment in Unix milliseconds."""
    written = re.search(r'(?im)^[\s"#]*start time: *([^\t;,"\n]*)', header)
    if not written:
        return None, {}
    text = written[1].strip()
    try:
        start = pd.Timestamp(datetime.strptime(text, "%d.%m.%Y %H:%M:%S" + ".%f" * (text.count(".") > 2)))
    except ValueError:
        raise InputError(
            f"{source.name}: cannot read the start time {text[:40]!r}; write it as in 27.09.2023 10:21:14.922"
        ) from None
    unix = re.search(r'(?im)^[\s"#]*start timestamp: *(\d{13})\b', header)
    minutes = round((start.timestamp() - int(unix[1]) / 1000) / 60) if unix else None
    zoned = minutes is not None and minutes % 15 == 0 and abs(minutes) <= 14 * 60
    return start, dict.fromkeys(("offset", "end_offset") * zoned, float(minutes or 0))
