"""Infers the mappings of an import's tables, and says what it assumed."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from glob import escape
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pydantic import ValidationError

from sosynth.plugin import ImportSettings, InputError, Property
from sosynth_plugins.formats.tables.column_names import is_generic, is_header_like
from sosynth_plugins.formats.tables.inference.draft import MappingDraft
from sosynth_plugins.formats.tables.inference.profile import ColumnProfile
from sosynth_plugins.formats.tables.inference.properties import PropertyMatcher
from sosynth_plugins.formats.tables.inference.roles import RowKeys, attribute_keys, why_withheld
from sosynth_plugins.formats.tables.inference.sample import RowSample, sample_rows
from sosynth_plugins.formats.tables.inference.subjects import AmbiguousError, count_groups
from sosynth_plugins.formats.tables.mapping import AttributeMapping, MappingFile, PropertyDeclaration, TableMapping
from sosynth_plugins.formats.tables.mapping_file import as_toml
from sosynth_plugins.formats.tables.numbers import usual_mark
from sosynth_plugins.formats.tables.table import InputTable, name_key

MAX_COLUMNS = 2_000
_SHOWN_NAMES = 40
_TOTAL = r"(grand )?total:?|sum|summe|gesamt|mean|average|median|sd|min|max"
_TOTAL_ROWS = 5
_HEADER_ROWS = 2
"""How many rows of units or questions may stand under the header."""


@dataclass
class Inference:
    mappings: dict[InputTable, TableMapping] = field(default_factory=dict)
    declared: list[Property] = field(default_factory=list)
    assumptions: list[str] = field(default_factory=list)

    def as_toml(self) -> str:
        tables = {id(each): each for each in self.mappings.values()}
        fields = set(PropertyDeclaration.model_fields)
        properties = {
            each.name: PropertyDeclaration(**{key: value for key, value in vars(each).items() if key in fields})
            for each in self.declared
        }
        return as_toml(MappingFile(table=list(tables.values()), properties=properties))


@dataclass(frozen=True)
class _Kind:
    """Tables with the same header, and a sample of their rows without those that hold no data."""

    tables: list[InputTable]
    sample: RowSample
    extra_headers: list[dict[str, str]]
    totals: dict[str, list[str]]


def infer_tables(tables: Sequence[InputTable], settings: ImportSettings) -> Inference:
    """Tables with the same header share a mapping."""
    groups: dict[tuple[str, ...], list[InputTable]] = defaultdict(list)
    for table in tables:
        groups[tuple(filter(None, map(name_key, table.header)))].append(table)
    kinds = list(map(_sampled, groups.values()))
    # Beside recordings, a table with a row for each person lists them. Alone, it must hold what was measured.
    if settings.has_other_formats or len(kinds) > 1:
        inference = _infer(kinds, settings, is_alone=False)
        if settings.has_other_formats or any(each.observes for each in inference.mappings.values()):
            return inference
    return _infer(kinds, settings, is_alone=True)


def _sampled(tables: list[InputTable]) -> _Kind:
    if len(tables[0].header) > MAX_COLUMNS:
        raise InputError(
            f"{tables[0].reader.source.name}: more than the limit of {MAX_COLUMNS:,} columns for a table with no "
            "mapping; name the ones to read in a file for --mapping"
        )
    sample, extra_headers = _without_extra_headers(sample_rows(tables))
    sample, totals = _without_totals(sample)
    return _Kind(tables, sample, extra_headers, totals)


def _infer(kinds: list[_Kind], settings: ImportSettings, is_alone: bool) -> Inference:
    matcher, inference = PropertyMatcher(settings.vocabulary), Inference()
    for kind in kinds:
        for own, draft in _drafts(kind, settings, matcher, is_alone):
            is_split = len(own) < len(kind.tables)
            title = f"{_title(own)}: " if len(kinds) > 1 or is_split else ""
            if not (draft.keys.get("values") or draft.keys.get("codes") or draft.keys.get("attributes")):
                inference.assumptions += [*_describe(draft, title, matcher), "  so nothing in it is read"]
                continue
            inference.mappings |= dict.fromkeys(own, _validated(draft, own, is_split))
            inference.assumptions += _describe(draft, title, matcher)
    inference.declared = list(matcher.declared.values())
    return inference


def _drafts(
    kind: _Kind, settings: ImportSettings, matcher: PropertyMatcher, is_alone: bool
) -> Iterator[tuple[list[InputTable], MappingDraft]]:
    """One for all, unless the files have other values for the same subjects and times, and so are other measures."""
    tables, sample = kind.tables, kind.sample
    if sample.cells.empty:
        return
    known = dict(matcher.declared)
    matcher.taken = set()
    draft = _draft(sample, tables[0], settings, matcher, is_alone)
    if kind.extra_headers and (time := draft.keys.get("time")):
        draft.keys["unless"].setdefault(time[0], []).extend(row[time[0]] for row in kind.extra_headers)
    for name, cells in kind.totals.items():
        draft.keys["unless"].setdefault(name, []).extend(cells)
    if "subject" not in draft.keys or not _files_disagree(sample, draft):
        yield tables, draft
        return
    matcher.declared, matcher.taken = known, set()
    for position, table in enumerate(tables):
        matcher.taken &= matcher.declared.keys()
        yield [table], _draft(sample.select(sample.files == position), table, settings, matcher, False)


def _draft(
    sample: RowSample, table: InputTable, settings: ImportSettings, matcher: PropertyMatcher, is_alone: bool
) -> MappingDraft:
    matcher.is_complete = sample.is_complete
    draft = MappingDraft(sample, _usual_mark(table, settings), matcher, is_alone)
    try:
        draft.build()
    except AmbiguousError as error:
        raise _undecided(error, table, sample, draft.keys.get("subject", "COLUMN")) from error
    return draft


def _undecided(error: AmbiguousError, table: InputTable, sample: RowSample, subject: str = "COLUMN") -> InputError:
    return InputError(
        f"{_title([table])}: cannot tell {error}. Say so in a file for --mapping, which starts like this:\n\n"
        + "\n".join([f'subject = "{subject}"', 'time = "COLUMN"', "", "[values]", 'COLUMN = "steps"'])
        + f"\n\nThe columns are {_listed(list(sample.cells))}."
    )


def _usual_mark(table: InputTable, settings: ImportSettings) -> str:
    return settings.decimal or usual_mark(table)


def _without_extra_headers(sample: RowSample) -> tuple[RowSample, list[dict[str, str]]]:
    """Survey tools write each question under its column's name, and people write units there."""
    rows = sample.cells.head(_HEADER_ROWS + 1).to_dict("records")
    count = next((count for count, row in enumerate(rows) if not is_header_like(list(row.values()))), 0)
    if not count:
        return sample, []
    position = sample.cells.groupby(sample.files).cumcount().to_numpy()
    return sample.select(position >= count), rows[:count]


def _without_totals(sample: RowSample) -> tuple[RowSample, dict[str, list[str]]]:
    """A spreadsheet's last rows may sum the others up. Returns the words that mark them, in the first column."""
    if sample.cells.empty:
        return sample, {}
    first = sample.cells.iloc[:, 0]
    is_last = first.groupby(sample.files).cumcount(ascending=False) < _TOTAL_ROWS
    words = first[is_last][first[is_last].str.fullmatch(_TOTAL, case=False)]
    return (
        (sample.select(~first.isin(words).to_numpy()), {first.name: list(words.unique())})
        if len(words)
        else (sample, {})
    )


def _files_disagree(sample: RowSample, draft: MappingDraft) -> bool:
    if not len(draft.moments) or sample.files.max() == 0 or "property" in draft.keys:
        return False
    moments = count_groups(draft.moments)
    return count_groups(draft.moments, sample.files) >= 1.5 * moments <= len(sample.cells.drop_duplicates())


def _validated(draft: MappingDraft, tables: list[InputTable], is_split: bool) -> TableMapping:
    keys: dict[str, Any] = {key: value for key, value in draft.keys.items() if value}
    reader = tables[0].reader
    if is_split:
        keys |= {"files": [escape(reader.source.path.name)], "sheet": getattr(reader, "name", None)}
    name = getattr(reader, "name", None) or Path(reader.source.path.name.removesuffix(".gz")).stem
    if len(tables) == 1 and "subject" in keys and is_generic(name, tables[0].header):
        keys["name"] = name.replace(" ", "_")
    return _as_mapping(keys, tables)


def _as_mapping(keys: dict[str, Any], tables: list[InputTable]) -> TableMapping:
    try:
        return TableMapping.model_validate(keys)
    except ValidationError as error:
        cause = error.errors()[0]["msg"].removeprefix("Value error, ")
        raise InputError(f"{_title(tables)}: cannot infer a mapping ({cause}); write one for --mapping") from error


def _title(tables: Sequence[InputTable]) -> str:
    first = tables[0].location(0).removesuffix(":0")
    return first + (f" and {len(tables) - 1:,} more like it" if tables[1:] else "")


def _listed(names: Sequence[str]) -> str:
    more = f" and {len(names) - _SHOWN_NAMES:,} more" if len(names) > _SHOWN_NAMES else ""
    return ", ".join(name or "(unnamed)" for name in names[:_SHOWN_NAMES]) + more


def _describe(draft: MappingDraft, title: str, matcher: PropertyMatcher) -> list[str]:
    keys = draft.keys
    known, special = [], []
    numbers: list[str] = []
    answers: list[str] = []
    for name, spec in draft.measures:
        if own := matcher.declared.get(spec["property"]):
            (numbers if own.unit else answers).append(name)
        else:
            unit = f" in {spec['unit']}" if spec.get("unit", "{")[0] != "{" else ""
            known.append(f"{name} = {spec['property']}{' / ' + spec['pair'] if 'pair' in spec else ''}{unit}")
        if "running_total" in spec:
            special.append(f"{name} is a running total")
    for name, spec in (*draft.measures, *keys.get("attributes", {}).items()):
        if markers := [cell for cell in spec.get("missing", []) if cell.lower() not in ("na", "n/a", "nan", "null")]:
            special.append(f"{' and '.join(markers)} in {name} is no value")
    period = f"; period: {keys['period']}" if keys.get("period") else ""
    lines = {
        "subject": keys.get("subject", f"none, so each {'row' if 'row_subjects' in keys else 'file'} is one person")
        + (f" within {keys['subject_within']}" if "subject_within" in keys else ""),
        "time": draft.time_description + period,
        "long table": f"{keys['property']} names what {keys['value']} holds" if "property" in keys else "",
        "known properties": _listed(known),
        "your own numbers": _listed(numbers),
        "your own answers": _listed(answers),
        "attributes": _listed(list(keys.get("attributes", {}))),
        "filled in on export": _listed(list(keys.get("derived", {}))),
        "cells": _listed(special),
        **{f"left out as {reason}": _listed(names) for reason, names in draft.left_out.items()},
    }
    return [f"{title}no mapping, so this was assumed:", *(f"  {key}: {text}" for key, text in lines.items() if text)]


def with_attributes(table: InputTable, mapping: TableMapping, settings: ImportSettings) -> TableMapping:
    """A known format's mapping, with the columns that a user added as attributes where they are constant."""
    unknown = mapping.unknown_columns(table)
    if not unknown or not mapping.subject or mapping.subject not in table:
        return mapping
    sample, mark = sample_rows([table]), _usual_mark(table, settings)
    subject = table.header[table.position(mapping.subject)]
    found = _constant_columns(sample.cells, subject, unknown, mark) if len(sample.cells) else {}
    added = {name: AttributeMapping(**spec) for name, spec in found.items()}
    return mapping.model_copy(update={"attributes": mapping.attributes | added})


def _constant_columns(cells: pd.DataFrame, subject: str, names: Sequence[str], mark: str) -> dict[str, dict[str, Any]]:
    subjects = ColumnProfile("", cells[subject], mark).codes
    rows = RowKeys(subjects, np.zeros(len(subjects), int), None)
    return {
        column.name: spec
        for column in (ColumnProfile(name, cells[name], mark) for name in names if name in cells)
        if column.level_count > 1 and not why_withheld(column, rows) and (spec := attribute_keys(column, rows))
    }
