"""Under --epsilon, one more person must not change how the others' rows are read."""

import numpy as np
import pandas as pd
import pytest

from sosynth.dp.public import public_properties
from sosynth.ingest.reader import read_files

PEOPLE, DAYS = 40, 6


def diary():
    rng, person = np.random.default_rng(0), np.repeat(np.arange(PEOPLE), DAYS)
    return pd.DataFrame(
        {
            "participant": [f"P{each}" for each in person],
            "date": np.tile(pd.date_range("2024-03-04", periods=DAYS).strftime("%Y-%m-%d"), PEOPLE),
            "steps": rng.integers(2_000, 12_000, len(person)),
            "pain": rng.integers(0, 11, len(person)),
            "waist": np.where(rng.random(len(person)) < 0.2, -99, rng.integers(70, 110, len(person))),
            "arm": np.where(person % 2, "drug", "placebo"),
        }
    ).astype(str)


def tidy():
    rows = diary().rename(columns={"participant": "subject", "date": "time", "pain": "value"})
    return rows.assign(property="crp", unit="mg/L")[["subject", "property", "time", "value", "unit", "arm"]]


def pedometer():
    rows = diary()[["participant", "date", "steps", "arm"]]
    hour = rows.groupby("participant").cumcount()
    return rows.assign(date="2024-03-04 1" + hour.astype(str) + ":00", steps=(hour * 100 + rows.index).astype(str))


def reading(table, file, by_majority=True, mapping=None):
    """All that the mechanism gets of everybody but the canary."""
    table.to_csv(file, index=False)
    parsed = read_files(file, keep_unknown=True, by_majority=by_majority, mapping=mapping)
    frame = parsed.frame[parsed.frame["subject"].str.startswith("P")].reset_index(drop=True)
    attributes = parsed.attributes[parsed.attributes.index.isin(frame["subject"])]
    known = public_properties(parsed.vocabulary)
    return frame.to_csv(), attributes.to_csv(), [known[name] for name in sorted(set(frame["property"]))]


def with_canary(table, cells, rows=DAYS):
    own = table.iloc[np.arange(rows) % DAYS].assign(**{table.columns[0]: "canary"})
    return pd.concat([own.assign(**{name: np.resize(each, rows) for name, each in cells.items()}), table])


@pytest.mark.parametrize(
    ("make", "cells"),
    [
        (diary, {"pain": ["3", "severe"]}),
        (diary, {"steps": ["1000.5"]}),
        (diary, {"arm": ["drug", "placebo"]}),
        (diary, {"waist": ["-50"]}),
        (diary, {"participant": ["pain"]}),
        (tidy, {"arm": ["drug", "placebo"]}),
    ],
)
def test_a_person_who_would_change_the_reading_of_a_table_is_outvoted(make, cells, tmp_path):
    table, file = make(), tmp_path / "data.csv"
    ordinary = reading(table, file, by_majority=False)
    assert reading(with_canary(table, cells), file, by_majority=False) != ordinary
    assert reading(with_canary(table, cells), file) == ordinary


@pytest.mark.parametrize("cells", [{"unit": ["zzsecret"]}, {"value": ["high", "low"]}, {"property": ["c-r-p"]}])
def test_the_first_and_longest_record_does_not_declare_a_property(cells, tmp_path):
    table, file = tidy(), tmp_path / "data.csv"
    assert reading(with_canary(table, cells, 1_000), file) == reading(table, file)


@pytest.mark.parametrize(
    ("spec", "cells"),
    [
        ({"property": "steps"}, {"steps": ["900", "800", "700", "5"]}),
        ({"property": "distance", "unit_column": "unit", "running_total": False}, {"unit": ["mi"]}),
    ],
)
def test_what_a_mapping_leaves_open_is_not_settled_by_one_person(spec, cells, tmp_path):
    table, file = pedometer().assign(unit=""), tmp_path / "data.csv"
    mapping = {"subject": "participant", "time": "date", "values": {"steps": spec}, "attributes": {"arm": "arm"}}
    ordinary, neighbour = reading(table, file, False, mapping), with_canary(table, cells, 60)
    assert reading(neighbour, file, False, mapping) != ordinary == reading(neighbour, file, True, mapping)


def test_a_column_on_which_the_groups_agree_is_read_as_usual(tmp_path):
    table, file = diary(), tmp_path / "data.csv"
    assert reading(table, file) == reading(table, file, by_majority=False)


def test_a_release_after_its_forecast_reads_the_file_alike_and_so_stores_no_second_copy(tmp_path):
    diary().to_csv(tmp_path / "data.csv", index=False)
    first = read_files(tmp_path / "data.csv", by_majority=True)
    assert read_files(tmp_path / "data.csv", by_majority=True, vocabulary=first.vocabulary).layouts == first.layouts
