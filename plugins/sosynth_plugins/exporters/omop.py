"""Writes a data set as tables of the OMOP CDM."""

import re
from pathlib import Path

import numpy as np
import pandas as pd

from sosynth.plugin import TEXT, Export, Exporter, Property, format_iso
from sosynth_plugins.formats.omop import cdm
from sosynth_plugins.formats.omop.cdm import NO_CONCEPT, Concept
from sosynth_plugins.formats.tables.writer import write_csv

_INTEGER_KEY = r"[1-9]\d{0,8}"
"""What surely fits the CDM's 32-bit keys."""
_SOURCE_VALUE_LENGTH, _STRING_LENGTH = 50, 60
_UNKNOWN_YEAR = 0
_OPEN_BAND_YEARS = 5
"""How far inside a band such as `<30` or `90+` its people are taken to be."""


class Omop(Exporter):
    """A folder with the PERSON, OBSERVATION_PERIOD, VISIT_OCCURRENCE, MEASUREMENT and OBSERVATION tables of CDM 5.4."""

    def write(self, export: Export, path: Path) -> list[str]:
        frame = export.observations.reset_index(drop=True)
        is_day = (frame["period"] == "day") & (frame["time"] == frame["time"].dt.normalize())
        frame = frame.assign(is_day=is_day, person_id=_keys(frame, ["subject"]))
        frame["visit_occurrence_id"] = _keys(frame[frame["episode"] != ""], ["subject", "episode"])
        people = frame.groupby("person_id").agg(
            subject=("subject", "first"), first=("time", "min"), last=("time", "max")
        )
        attributes = export.attributes.reindex(people["subject"]).fillna("").set_axis(people.index)
        person, other_attributes = _person(people, attributes)
        facts = pd.concat([_facts(frame, export), other_attributes], ignore_index=True)
        tables = {
            "person": person,
            "observation_period": _observation_period(people),
            "visit_occurrence": _visit_occurrence(frame),
            **{name: _fact_table(name, facts[facts["table"] == name]) for name in cdm.FACT_TABLES},
        }
        path.mkdir()
        for name, table in tables.items():
            write_csv(path / f"{name.upper()}.csv", [table.reindex(columns=cdm.COLUMNS[name], fill_value="")])
        counts = {
            "observations have no standard concept, so their concept id is 0 and their source value names them": (
                facts["concept_id"][: len(frame)] == NO_CONCEPT
            ),
            "observations over a period other than a day are written at its start": frame["end"].notna() & ~is_day,
            "observations lose their sensor, label or UTC offset, which the CDM cannot hold": (
                (frame["sensor"] + frame["label"] != "") | frame["offset"].notna()
            ),
            f"people have no known age, so their year_of_birth is {_UNKNOWN_YEAR}": (
                person["year_of_birth"] == _UNKNOWN_YEAR
            ),
        }
        return [f"{which.sum():,} {what}" for what, which in counts.items() if which.any()]


def _keys(rows: pd.DataFrame, columns: list[str]) -> pd.Series:
    """An integer for each distinct combination: the last column's own, if all of those are integers and unique."""
    codes = rows.groupby(columns, sort=False).ngroup()
    names = rows.loc[~codes.duplicated(), columns[-1]]
    are_keys = names.is_unique and names.str.fullmatch(_INTEGER_KEY).all()
    keys = names.astype(np.int64).to_numpy() if are_keys else np.arange(1, len(names) + 1)
    return pd.Series(keys[codes], index=rows.index, dtype="Int64")


def _person(people: pd.DataFrame, attributes: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """PERSON, and as facts the attributes that it cannot hold."""
    person = pd.DataFrame({"person_source_value": people["subject"].str.slice(0, _SOURCE_VALUE_LENGTH)})
    attributes = attributes.astype(TEXT)
    for attribute, (column, names) in cdm.PERSON_ATTRIBUTES.items():
        stated = attributes.get(attribute, pd.Series("", index=people.index, dtype=TEXT))
        concepts = stated.str.lower().replace({name: concept for concept, name in names.items()})
        is_concept = concepts.isin(list(names)) | concepts.str.fullmatch(r"\d{4,9}")
        person[column] = concepts.where(is_concept, NO_CONCEPT)
        attributes[attribute] = stated.mask(is_concept, "")
    ages = attributes.get("age", attributes.get("age-band", pd.Series("", index=people.index))).map(_typical_age)
    person["year_of_birth"] = (people["first"].dt.year - ages.astype(float)).fillna(_UNKNOWN_YEAR).astype(int)

    others = attributes.reset_index().melt("person_id", var_name="attribute", value_name="value_as_string")
    others = others[others["value_as_string"] != ""]
    facts = others[["person_id", "value_as_string"]].assign(
        table="observation",
        concept_id=NO_CONCEPT,
        type_concept_id=NO_CONCEPT,
        source_value=cdm.ATTRIBUTE_PREFIX + others["attribute"].astype(TEXT),
        date=_dates(people["first"])[others["person_id"]].array,
    )
    return person.reset_index(), facts


def _typical_age(stated: str) -> float:
    """An age, the middle of a band, or NaN."""
    numbers = [float(each) for each in re.findall(r"\d+(?:\.\d+)?", stated)[:2]]
    if not numbers:
        return np.nan
    inside = -1 if "<" in stated else 1 if ">" in stated or "+" in stated else 0
    return np.ceil(np.mean(numbers)) + inside * _OPEN_BAND_YEARS


def _observation_period(people: pd.DataFrame) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "observation_period_id": people.index,
            "observation_period_start_date": _dates(people["first"]),
            "observation_period_end_date": _dates(people["last"]),
            "period_type_concept_id": NO_CONCEPT,
        }
    ).reset_index()


def _visit_occurrence(frame: pd.DataFrame) -> pd.DataFrame:
    visits = frame.groupby("visit_occurrence_id").agg(
        person_id=("person_id", "first"), episode=("episode", "first"), start=("time", "min"), end=("time", "max")
    )
    for bound in ("start", "end"):
        visits[f"visit_{bound}_date"], visits[f"visit_{bound}_datetime"] = _dates(visits[bound]), _stamps(visits[bound])
    source_value = visits["episode"].str.slice(0, _SOURCE_VALUE_LENGTH)
    return visits.assign(
        visit_concept_id=NO_CONCEPT, visit_type_concept_id=NO_CONCEPT, visit_source_value=source_value
    ).reset_index()


def _facts(frame: pd.DataFrame, export: Export) -> pd.DataFrame:
    """A row for each observation, with its `table` and without the table's name in its columns' names."""
    imported = {name: Concept(**each) for layout in export.layouts for name, each in layout.get("omop", {}).items()}
    unit_ids = {code: concept for concept, code in cdm.unit_codes().items()}
    series = frame.groupby(["property", "is_day"], sort=False)
    codings = []
    for name, is_day in series.size().index:
        observed = export.vocabulary[name]
        concept = _concept(observed, is_day, imported.get(name))
        unit_id = "" if observed.unit is None else concept.unit_id or unit_ids.get(observed.unit, NO_CONCEPT)
        source_value = (concept.code or name)[:_SOURCE_VALUE_LENGTH]
        codings.append((concept.table, concept.id, concept.type_id, source_value, unit_id, observed.unit or ""))
    columns = ["table", "concept_id", "type_concept_id", "source_value", "unit_concept_id", "unit_source_value"]
    facts = pd.DataFrame(codings, columns=columns, dtype=TEXT).take(series.ngroup()).set_axis(frame.index)
    return facts.assign(
        person_id=frame["person_id"],
        visit_occurrence_id=frame["visit_occurrence_id"],
        date=_dates(frame["time"]),
        datetime=_stamps(frame["time"]).mask(frame["is_day"], ""),
        value_as_number=frame["value"],
        value_as_string=frame["state"],
    )


def _concept(observed: Property, is_day: bool, imported: Concept | None) -> Concept:
    """The concept that the data came with, or else that of the property's LOINC code."""
    if observed.unit is None:
        return Concept("observation")
    if imported and (is_day or not imported.daily):
        return imported
    standard = cdm.loinc_concepts()
    codes = [observed.daily_loinc, observed.loinc] if is_day else [observed.loinc]
    return next((standard[code] for code in codes if code in standard), Concept("measurement"))


def _fact_table(name: str, facts: pd.DataFrame) -> pd.DataFrame:
    prefixed = ("concept_id", "type_concept_id", "source_value", "date", "datetime")
    table = facts.rename(columns={column: f"{name}_{column}" for column in prefixed})
    table["value_as_string"] = table["value_as_string"].str.slice(0, _STRING_LENGTH)
    return table.assign(**{f"{name}_id": np.arange(1, len(table) + 1)})


def _stamps(times: pd.Series) -> pd.Series:
    return format_iso(times, pd.Series(np.nan, index=times.index)).str.replace("T", " ")


def _dates(times: pd.Series) -> pd.Series:
    return _stamps(times.dt.normalize()).str.slice(0, len("2000-01-01"))
