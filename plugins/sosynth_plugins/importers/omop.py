"""Reads the measurements of an OMOP CDM, with its persons' attributes."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from sosynth.plugin import DAY, TEXT, Batch, Importer, ImportSettings, InputError, Problem, Source
from sosynth_plugins.formats.codes import unmatched_note
from sosynth_plugins.formats.health_records import BOUND, NOT_MODELLED, age_band_on
from sosynth_plugins.formats.omop import cdm
from sosynth_plugins.formats.omop.concepts import ConceptResolver, FactCoding, ResolvedFact
from sosynth_plugins.formats.tables import InputTable, RowBatch
from sosynth_plugins.formats.tables.dates import DateParser
from sosynth_plugins.formats.tables.numbers import NumberFormat, NumberParser
from sosynth_plugins.formats.tables.table import find_tables

_NULLS = pa.array(["NA", "NULL", "null", "\\N", "NaN", "nan"])
"""As R, databases and pandas write an empty cell."""


class Omop(Importer):
    """The MEASUREMENT, OBSERVATION, PERSON and CONCEPT tables of an OMOP CDM, as delimited text, xlsx or Parquet."""

    reads_per_person = True

    def recognises(self, source: Source, settings: ImportSettings) -> bool:
        return bool(_cdm_tables(source, settings)) or _is_other_table(source, settings)

    def read(self, sources: Sequence[Source], settings: ImportSettings) -> Iterator[Batch]:
        others = [source for source in sources if _is_other_table(source, settings)]
        if others:
            names = ", ".join(source.path.name for source in others)
            yield Batch(others[0], notes=[f"these tables of the OMOP CDM are not read: {names}"])
        wanted = [source for source in sources if source not in others]
        tables = [each for source in wanted for each in _cdm_tables(source, settings, required=True)]
        concept_rows = (rows for name, _, table in tables if name == "concept" for rows in table.batches())
        reader = _FactReader(ConceptResolver(settings, concept_rows), settings)
        for name, source, table in tables:
            if name and name in cdm.FACT_TABLES:
                yield from reader.batches(name, source, table)
        for name, source, table in tables:
            if name == "person":
                for rows in table.batches():
                    yield Batch(source, attributes=_attributes(rows, reader.first_days), problems=rows.problems)
        yield reader.summary(sources[-1])


def _table_name(table: InputTable) -> str | None:
    required = cdm.REQUIRED_COLUMNS.items()
    return next((name for name, columns in required if all(column in table for column in columns)), None)


def _is_other_table(source: Source, settings: ImportSettings) -> bool:
    """A private release reads every ordinary table with people and dates, and would take its IDs for readings."""

    def has_cdm_column(table: InputTable) -> bool:
        return any(cdm.OTHER_COLUMNS.fullmatch(name.lower()) for name in table.header)

    is_named_so = cdm.OTHER_TABLES.fullmatch(source.path.name.partition(".")[0].lower())
    return bool(settings.per_person and is_named_so and find_tables(source, settings, has_cdm_column))


def _cdm_tables(
    source: Source, settings: ImportSettings, required: bool = False
) -> list[tuple[str | None, Source, InputTable]]:
    tables = [(_table_name(table), source, table) for table in find_tables(source, settings, _table_name)]
    if required and not tables:
        raise InputError(f"{source.name}: no header of a table of the OMOP CDM; check the file, or leave out --format")
    return tables


class _FactReader:
    """Reads the MEASUREMENT and OBSERVATION tables of one import."""

    def __init__(self, concepts: ConceptResolver, settings: ImportSettings) -> None:
        self._concepts, self._settings = concepts, settings
        self._resolved: dict[tuple[str, FactCoding, bool], ResolvedFact] = {}
        self._unmatched: Counter[tuple[str, str, str]] = Counter()
        self._counts: Counter[ResolvedFact] = Counter()
        self.first_days: dict[str, str] = {}
        """The date of each person's first value."""

    def batches(self, name: str, source: Source, table: InputTable) -> Iterator[Batch]:
        times = [[column] for column in (f"{name}_datetime", f"{name}_date") if column in table]
        dates = DateParser(table, times, self._settings.date_order, None)
        decimal, per_person = self._settings.decimal, self._settings.per_person
        numbers = NumberParser(table, lambda rows: [rows.cells("value_as_number")], decimal, per_person)
        for rows in table.batches():
            batch = Batch(source, problems=list(rows.problems), needs_subject=True)
            if len(rows):
                self._fill(batch, name, rows, dates, numbers)
            batch.declared = self._concepts.declared
            yield batch

    def summary(self, source: Source) -> Batch:
        notes = [unmatched_note(self._unmatched)] if self._unmatched else []
        if count := len(self._concepts.declared):
            notes.append(f"declared {count:,} properties for concepts that the ontology does not have")
        # Of several concepts that are one property, the most frequent comes last and stays.
        ascending = reversed(self._counts.most_common())
        layout = {"omop": {fact.property: fact.concept._asdict() for fact, _ in ascending if fact.concept}}
        return Batch(source, notes=notes, layout=layout, is_pooled=not self._settings.per_person)

    def _fill(self, batch: Batch, name: str, rows: RowBatch, dates: DateParser, numbers: NumberParser) -> None:
        values, is_text = numbers.parse(rows.cells("value_as_number"), rows.lines, NumberFormat())
        codes, codings = _codings(name, rows, ~np.isnan(values))
        facts = [self._resolve(name, coding, is_number, batch.source) for coding, is_number in codings]
        subjects, texts = _ids(rows, "person_id"), _cells(rows, "value_as_string")
        kept = np.ones(len(rows), bool)

        def refuse(wrong: np.ndarray, cells: pa.Array, cause: str) -> None:
            for row in np.flatnonzero(wrong & kept):
                batch.problems.append(
                    Problem(rows.table.location(rows.lines[row]), f"{cells[row].as_py()[:60]!r} {cause}")
                )
            kept[wrong] = False

        def skip(left_out: np.ndarray, reason: str) -> None:
            batch.skipped[reason] += int((left_out & kept).sum())
            kept[left_out] = False

        refuse(is_text, rows.cells("value_as_number"), "is not a number")
        attributes = []
        for code, ((coding, _), fact) in enumerate(zip(codings, facts, strict=True)):
            if coding.source_value.startswith(cdm.ATTRIBUTE_PREFIX):
                own = codes == code
                attribute = coding.source_value.removeprefix(cdm.ATTRIBUTE_PREFIX)
                stated = pd.DataFrame({"subject": _text(subjects)[own], "value": _text(texts)[own]})
                attributes.append(stated.assign(attribute=attribute))
                kept[own] = False
            elif fact.skip_reason:
                if fact.skip_reason == NOT_MODELLED:
                    self._unmatched[coding.source_value, "", coding.unit_source_value] += int((codes == code).sum())
                skip(codes == code, fact.skip_reason)
        batch.attributes = pd.concat(attributes) if attributes else None
        operators = _ids(rows, "operator_concept_id")
        skip(~np.asarray(pc.is_in(operators, pa.array(["", cdm.NO_CONCEPT, cdm.EQUALS]))), BOUND)

        stamps = _cells(rows, f"{name}_datetime")
        is_date = np.asarray(pc.equal(stamps, ""))
        stamps = pc.if_else(is_date, _cells(rows, f"{name}_date"), stamps)
        if self._settings.per_person:
            time, offset = dates.parse_by_person(stamps, rows, "person_id")
        else:
            time, offset = dates.parse(stamps)
        refuse(np.isnat(time), stamps, "is not a time")
        whole_day = is_date | np.array([fact.daily for fact in facts])[codes]
        time = np.where(whole_day, time.astype("datetime64[D]"), time)
        visits = _ids(rows, "visit_occurrence_id")
        batch.rows = pd.DataFrame(
            {
                "subject": _text(subjects),
                "property": pd.Categorical([fact.property for fact in facts]).take(codes),
                "unit": pd.Categorical([fact.unit for fact in facts]).take(codes),
                "time": time,
                "end": np.where(whole_day, time + DAY.to_timedelta64(), np.datetime64("NaT")),
                "offset": offset,
                "value": values,
                "state": _text(pc.if_else(np.isnan(values), texts, "")),
                "episode": _text(pc.if_else(pc.equal(visits, cdm.NO_CONCEPT), "", visits)),
                "line": rows.lines,
            }
        )[kept]
        for fact, count in zip(facts, np.bincount(codes), strict=True):
            self._counts[fact] += count
        for subject, day in batch.rows.groupby("subject")["time"].min().dt.strftime("%Y-%m-%d").items():
            self.first_days[subject] = min(day, self.first_days.get(subject, day))

    def _resolve(self, table: str, coding: FactCoding, is_number: bool, source: Source) -> ResolvedFact:
        if (table, coding, is_number) not in self._resolved:
            self._resolved[table, coding, is_number] = self._concepts.resolve(table, coding, is_number, source.name)
        return self._resolved[table, coding, is_number]


def _codings(table: str, rows: RowBatch, is_number: np.ndarray) -> tuple[np.ndarray, list[tuple[FactCoding, bool]]]:
    """The distinct codings, each with whether it has a number, and each row's position among them."""
    columns = [
        _ids(rows, f"{table}_concept_id"),
        _cells(rows, f"{table}_source_value"),
        _ids(rows, "unit_concept_id"),
        _cells(rows, "unit_source_value"),
        _ids(rows, f"{table}_type_concept_id"),
    ]
    codes = is_number.astype(np.int64)
    for column in columns:
        codes = pd.factorize(codes * len(rows) + np.asarray(column.dictionary_encode().indices))[0]
    first = np.empty(codes.max() + 1, np.intp)
    first[codes[::-1]] = np.arange(len(codes))[::-1]
    cells = zip(*(each.take(first).to_pylist() for each in columns), strict=True)
    return codes, [(FactCoding(*row), bool(is_number[position])) for row, position in zip(cells, first, strict=True)]


def _attributes(rows: RowBatch, first_days: dict[str, str]) -> pd.DataFrame:
    """Dates of birth and `person_source_value`, which is often a record number, go no further."""
    subjects = _text(_ids(rows, "person_id"))
    columns = {"subject": subjects}
    for attribute, (column, names) in cdm.PERSON_ATTRIBUTES.items():
        columns[attribute] = _text(_ids(rows, column)).replace(names | {cdm.NO_CONCEPT: ""})
    births = zip(*(_ids(rows, f"{part}_of_birth").to_pylist() for part in ("year", "month", "day")), strict=True)
    columns["age-band"] = [
        age_band_on(first_days.get(subject, ""), "-".join([year, *(part.zfill(2) for part in rest if part)]))
        for subject, (year, *rest) in zip(subjects, births, strict=True)
    ]
    return pd.DataFrame(columns).melt("subject", var_name="attribute")


def _cells(rows: RowBatch, column: str) -> pa.Array:
    """Empty where the table has no such column, or a null."""
    if column not in rows.table:
        return pa.repeat("", len(rows))
    cells = rows.cells(column).cast(pa.string())
    is_null = pc.is_in(cells, _NULLS)
    return pc.if_else(is_null, "", cells) if is_null.true_count else cells


def _ids(rows: RowBatch, column: str) -> pa.Array:
    """pandas writes a column of integers with gaps as 8739.0."""
    cells = _cells(rows, column)
    as_float = pc.ends_with(cells, ".0")
    return pc.if_else(as_float, pc.utf8_slice_codeunits(cells, 0, -2), cells) if as_float.true_count else cells


def _text(cells: pa.Array) -> pd.Series:
    return pd.Series(pd.array(cells, TEXT))
