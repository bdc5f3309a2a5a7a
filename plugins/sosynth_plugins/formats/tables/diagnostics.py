"""What to tell a user whose table no importer knows: why their mapping does not fit, or a draft of one."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from difflib import get_close_matches
from typing import Any

import numpy as np
import pyarrow as pa

from sosynth.plugin import ImportSettings, Source, UnitError, Vocabulary, to_canonical, ucum
from sosynth_plugins.formats.tables.dates import DateParser
from sosynth_plugins.formats.tables.file_readers import CsvReader, candidate_readers
from sosynth_plugins.formats.tables.mapping import TableMapping, load_mapping
from sosynth_plugins.formats.tables.numbers import MISSING
from sosynth_plugins.formats.tables.table import InputTable, name_key

MAX_DRAFT_COLUMNS = 80
_ROLES = {
    "subject": r"(id|(subject|participant|patient|person|user|record|study|p|u)(id|no|number|code)?)",
    "sensor": r"(sensor|device|source)(id|name)?",
    "label": r"label|activity",
    "episode": r"(episode|visit|session|trial)(id|no|number)?",
}
_LONG = {
    "property": r"property|type|variable|measure(ment)?|metric|parameter|signal|code",
    "value": r"value|result|reading",
    "unit": r"units?",
}
_ATTRIBUTES = {"sex": "sex", "gender": "sex", "age": "age-band", "diagnosis": "diagnosis", "group": "diagnosis"}
_ALSO_CALLED = {
    "steps": "step|step(count|total)",
    "calories": "kcal|energy|caloriesburned",
    "heart-rate": "hr|bpm|pulse",
    "resting-heart-rate": "restinghr|rhr",
    "hrv-rmssd": "rmssd",
    "hrv-sdnn": "sdnn",
    "glucose": "gl|cgm|sgv|bg|glucosevalue",
    "oxygen-saturation": "spo2",
    "systolic-pressure": "systolic|sbp|sys",
    "diastolic-pressure": "diastolic|dbp|dia",
    "body-weight": "weight",
    "body-height": "height",
    "body-mass-index": "bmi",
    "body-temperature": "temp(erature)?",
    "sleep-duration": "sleep|minutesasleep",
    "light-activity": "lightlyactiveminutes",
    "moderate-activity": "(fairly|moderately)activeminutes",
    "vigorous-activity": "veryactiveminutes",
    "sedentary-time": "sedentary(minutes)?",
}


def diagnose(source: Source, settings: ImportSettings) -> str | None:
    if source.head[:2] in (b"\xff\xfe", b"\xfe\xff") and not settings.encoding:
        return "It is UTF-16 text; save it as UTF-8, or pass --encoding utf-16"
    if source.head.startswith(b"\xd0\xcf\x11\xe0"):
        return "It is an old-style or encrypted Office file; save it as xlsx without a password, or as CSV"
    tables = [table for reader in candidate_readers(source, settings.encoding) if (table := _likeliest(reader))]
    if not tables:
        return None
    table = max(tables, key=lambda each: sum(map(bool, each.header)))
    if mappings := load_mapping(settings.mapping).table:
        return _mismatch(
            table, min(mappings, key=lambda each: len(each.missing_columns(table)) / len(each.columns)), settings
        )
    draft = "\n".join(_draft(table, settings.vocabulary))
    return (
        f"To read it as a table, check this draft, save it as mapping.toml and pass --mapping mapping.toml:\n\n{draft}"
    )


def _likeliest(reader: Any) -> InputTable | None:
    """The header is the fullest row of names above the data. JSON, XML and binary files have none."""
    text = "".join(cell for row in reader.top for cell in row).lstrip()
    if isinstance(reader, CsvReader) and (text[:1] in "{[<" or "\0" in text):
        return None
    widths = [sum(bool(cell.strip()) for cell in row) for row in reader.top]
    if max(widths, default=0) < 2:
        return None
    row = next(row for row, width in enumerate(widths) if width >= max(2, 0.75 * max(widths)))
    named = sum(cell.strip()[:1].isalpha() for cell in reader.top[row])
    return InputTable(reader, row) if named > widths[row] / 2 else None


def _mismatch(table: InputTable, mapping: TableMapping, settings: ImportSettings) -> str:
    missing = mapping.missing_columns(table) or [name for name in mapping.columns if name not in table]
    named = [
        name + "".join(f" (it has {close})" for close in get_close_matches(name, table.header, 1)) for name in missing
    ]
    return f"It lacks columns that {settings.mapping} names: {', '.join(named)}; correct them, or list them as optional"


def _quoted(text: object) -> str:
    return json.dumps(text, ensure_ascii=False).replace("\x7f", "\\u007f")


def _draft(table: InputTable, vocabulary: Vocabulary) -> Iterator[str]:
    below = table.reader.top[table.header_row + 1 :]
    if not isinstance(table.reader, CsvReader):
        first = next(table.batches(), None)
        below = list(zip(*(each[:50].to_pylist() for each in first.columns), strict=True)) if first else []  # type: ignore[arg-type]
    free = {
        name: [cell for row in below if index < len(row) and (cell := row[index].strip()).lower() not in MISSING]
        for index, name in enumerate(table.header[:MAX_DRAFT_COLUMNS])
        if name
    }

    def named(roles: dict[str, str]) -> dict[str, str]:
        return {
            role: name for role, text in roles.items() for name in reversed(free) if re.fullmatch(text, name_key(name))
        }

    roles, long = named(_ROLES), named(_LONG)
    roles |= long if {"property", "value"} <= set(long) else {}
    taken = {name: free.pop(name) for name in roles.values()}
    if "subject" not in roles:
        yield '# subject = "COLUMN"  # without it, a file is one person'
    yield from (f"{role} = {_quoted(name)}" for role, name in roles.items())
    times = list(_times(table, free))
    attributes = {
        name: _ATTRIBUTES[name_key(name)] for name in free if name_key(name) in _ATTRIBUTES and "subject" in roles
    }
    if times or not attributes:
        yield from times or ['# time = "COLUMN"  # without it, each row is a day with no date', 'period = "day"']
        if "property" in roles:
            yield "\n[codes]"
            names = list(dict.fromkeys(taken[roles["property"]]))
        else:
            yield "\n[values]"
            numeric = (
                name for name, cells in free.items() if all(re.fullmatch(r"[-+\d., eE]+", cell) for cell in cells)
            )
            names = [name for name in numeric if name not in attributes]
        yield from (_value(name, vocabulary) for name in names)
    if attributes:
        yield "\n[attributes]"
    for name, attribute in attributes.items():
        bands = ", bands = [10, 20, 30, 40, 50, 60, 70, 80, 90]" if attribute == "age-band" else ""
        yield f'{_quoted(name)} = {{ attribute = "{attribute}"{bands} }}'


def _times(table: InputTable, free: dict[str, list[str]]) -> Iterator[str]:
    """Takes the columns of times out of `free`."""
    dates, clocks = {}, []
    for name, cells in free.items():
        counted = all(re.fullmatch(r"[\d.]+", cell) and cell.count(".") < 2 for cell in cells)
        if cells and (not counted or re.search("time|date|day", name_key(name))):
            clock = DateParser(table, [], "dmy", None).parse(pa.array(cells))[0]
            clock = np.where(np.isnat(clock), DateParser(table, [], "mdy", None).parse(pa.array(cells))[0], clock)
            if np.isnat(clock).mean() < 0.2:
                dates[name] = clock[~np.isnat(clock)]
            elif all(re.match(r"\d\d?:\d\d", cell) for cell in cells):
                clocks.append(name)
    ends = [name for name in list(dates)[1:] if re.search("end|stop|until", name_key(name))]
    for name in (*dates, *clocks):
        del free[name]
    if not dates:
        return
    name, clock = next(iter(dates.items()))
    whole = {
        period: (clock == clock.astype(f"datetime64[{unit}]")).all() for period, unit in (("day", "D"), ("hour", "h"))
    }
    if whole["day"] and clocks:
        yield f"time = {_quoted([name, clocks[0]])}"
        return
    yield f"time = {_quoted(name)}"
    if ends:
        yield f"end = {_quoted(ends[0])}"
    elif period := next((period for period, holds in whole.items() if holds), None):
        yield f'period = "{period}"  # delete this line if the values are readings at an instant'


def _value(name: str, vocabulary: Vocabulary) -> str:
    """A line of the draft. A name such as `weight (lb)` or `distance_km` also gives the unit."""
    split = re.fullmatch(r"(.+?)\s*[(\[](.+)[)\]]|(.+)[_ ](\S+)", name) if len(name) < 200 else None
    for stem, unit in [(name, ""), *([tuple(filter(None, split.groups()))] if split else [])]:
        for each in vocabulary.values():
            names = "|".join(filter(None, [name_key(each.name), _ALSO_CALLED.get(each.name)]))
            if re.fullmatch(f"(total|daily)?({names})", name_key(stem)):
                with suppress(UnitError):
                    to_canonical([], unit, each)
                    code = _quoted(ucum(unit) or each.unit or "")
                    line = f'{_quoted(name)} = {{ property = "{each.name}", unit = {code} }}'
                    return line if unit or each.whole else line + "  # check the unit"
    return f'# {_quoted(name)} = {{ property = "", unit = "" }}'
