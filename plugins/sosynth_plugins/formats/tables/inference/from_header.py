"""The mapping of a table from its header alone, so that nobody's cells decide how another person's are read.

A column that the header leaves open gets an untyped property. A private fit later pays to learn what it holds.
"""

from collections import defaultdict
from collections.abc import Sequence
from itertools import count
from typing import Any

from sosynth.plugin import ImportSettings, InputError, Vocabulary, untyped_property, untyped_stem
from sosynth_plugins.formats.tables.column_names import (
    OTHER_ID,
    PERSON_NAME,
    is_identifier_name,
    subject_rank,
    words_of,
)
from sosynth_plugins.formats.tables.inference.long_tables import is_unit_name, is_value_name, long_by_names
from sosynth_plugins.formats.tables.inference.roles import SEX_NAMES, SEXES
from sosynth_plugins.formats.tables.inference.time_columns import is_time_name, time_by_names
from sosynth_plugins.formats.tables.mapping import TableMapping
from sosynth_plugins.formats.tables.measure_names import own_stem, property_by_name, slug
from sosynth_plugins.formats.tables.table import InputTable, name_key
from sosynth_plugins.formats.tables.visits import repeated_measures, schedule

_ATTRIBUTES = {"age", "age-band", "age-group", "arm", "cohort", "diagnosis", "ethnicity", "group", "race", "site"}
_PRESSURES = {"bp", "nibp", "bloodpressure", "blutdruck"}
"""Columns whose cells are pairs, as in `118/72`."""


def mapping_from_header(table: InputTable, settings: ImportSettings) -> TableMapping | None:
    """`None` where it has nothing to read."""
    names = _distinct(table)
    subject = _subject(table, names)
    names = [name for name in names if name != subject]
    keys: dict[str, Any] = defaultdict(dict, subject=subject)
    visits = repeated_measures(names)
    if time := time_by_names([name for name in names if name not in visits]):
        names = [name for name in names if name not in (*time["time"], *time.get("end", ()))]
        long = long_by_names([name for name in names if not is_identifier_name(name)])
        keys |= time | long
        names = [name for name in names if name not in long.values() and not (long and is_value_name(name))]
        _add_columns(keys, names, settings.vocabulary)
    elif subject:
        for name, (stem, label) in visits.items():
            if not is_identifier_name(stem) and not is_time_name(stem):
                keys["values"][name] = _measure(stem, settings.vocabulary, set()) | {"visit": label}
        if keys["values"]:
            keys |= {"period": "day", "visits": schedule(list(dict.fromkeys(label for _, label in visits.values())))}
        _add_columns(keys, [name for name in names if name not in visits], None)
    if not (keys["values"] or keys["attributes"] or "value" in keys):
        return None
    mapping = TableMapping.model_validate(dict(keys))
    return mapping.model_copy(update={"ignore": mapping.unknown_columns(table)})


def with_other_columns(table: InputTable, mapping: TableMapping, settings: ImportSettings) -> TableMapping:
    """A known format's mapping, with the columns that a user added."""
    if not mapping.subject:
        return mapping
    keys = defaultdict(dict, mapping.model_dump(exclude_defaults=True))
    distinct = set(_distinct(table))
    _add_columns(keys, [name for name in mapping.unknown_columns(table) if name in distinct], settings.vocabulary)
    return TableMapping.model_validate(dict(keys))


def describe(mapping: TableMapping) -> list[str]:
    specs = {name: own[0] for name, own in mapping.values.items()}
    lines = {
        "subject": [mapping.subject or "none, so --subject-pattern names each file's"],
        "time": [*mapping.time, *mapping.end] or list(mapping.visits) or ["none, so it is a table of people"],
        "long table": [f"{mapping.property} names what {mapping.value} holds"] if mapping.value else [],
        "known properties": [
            f"{name} = {each.property}" for name, each in specs.items() if not untyped_stem(each.property)
        ],
        "attributes": list(mapping.attributes),
        "numbers or answers, as each cell shows": [name for name, each in specs.items() if untyped_stem(each.property)],
        "left out as IDs, notes or other times": mapping.ignore,
    }
    return [
        "no mapping, so this was read from the header:",
        *(f"  {key}: {', '.join(own)}" for key, own in lines.items() if own),
    ]


def _distinct(table: InputTable) -> list[str]:
    keys = list(map(name_key, table.header))
    return [name for name in table.header if name and keys.count(name_key(name)) == 1]


def _subject(table: InputTable, names: Sequence[str]) -> str | None:
    """`None` where no column surely names people. A device's ID, for one, does not."""
    best = max(map(subject_rank, names), default=0)
    found = [name for name in names if subject_rank(name) == best > OTHER_ID]
    # `SUBJID` may repeat across sites where `USUBJID` does not.
    found = [name for name in found if "usubj" in name.lower()] or found
    if found[1:]:
        raise InputError(
            f"{table.location(table.header_row + 1)}: cannot tell whether the people are in {found[0]} or in "
            f'{found[1]}; say so in a file for --mapping, as subject = "{found[0]}"'
        )
    return next(iter(found), None)


def _add_columns(keys: dict[str, Any], names: Sequence[str], vocabulary: Vocabulary | None) -> None:
    """Without a vocabulary, all are attributes."""
    units = {words_of(name)[:-1]: name for name in names if is_unit_name(name)}
    taken: set[str] = set()
    for name in names:
        is_withheld = is_identifier_name(name) or subject_rank(name) >= PERSON_NAME
        if is_withheld or is_time_name(name) or name in units.values():
            continue
        attribute = slug(name.removeprefix("subject:"))
        if attribute in SEX_NAMES:
            keys["attributes"][name] = {"attribute": "sex", "recode": SEXES}
        elif vocabulary is None or attribute in _ATTRIBUTES or name.startswith("subject:"):
            keys["attributes"][name] = {"attribute": _free(attribute, taken)}
        else:
            keys["values"][name] = _measure(name, vocabulary, taken, units.get(words_of(name)))


def _measure(name: str, vocabulary: Vocabulary, taken: set[str], unit_column: str | None = None) -> dict[str, Any]:
    if name_key(name) in _PRESSURES:
        return {"property": "systolic-pressure", "pair": "diastolic-pressure"}
    observed, unit = property_by_name(name, "", vocabulary)
    if not (untyped_stem(observed.name) or unit_column):
        return {"property": observed.name, "unit": unit}
    return {"property": untyped_property(_free(own_stem(name), taken), "1").name, "unit_column": unit_column}


def _free(stem: str, taken: set[str]) -> str:
    name = next(each for number in count(1) if (each := stem if number == 1 else f"{stem}-{number}") not in taken)
    taken.add(name)
    return name
