"""The SHACL gate, which every row passes before it is stored, real and synthetic alike."""

from collections.abc import Mapping
from dataclasses import dataclass

import pandas as pd
import pyarrow as pa

from sosynth.errors import SosynthError
from sosynth.mapping.blocks import table_blocks
from sosynth.mapping.iris import PartIris
from sosynth.mapping.tables import SubjectRows, node_tables
from sosynth.observations.vocabulary import Vocabulary
from sosynth.validation import check

_UNSTORED = PartIris.standalone("urn:sosynth:dataset/unstored/1")


@dataclass(frozen=True)
class Flags:
    """What the gate found: a message for each row that drew one, by the row's label in its frame."""

    violations: pd.Series
    warnings: pd.Series


def gate(frame: pd.DataFrame, vocabulary: Vocabulary) -> Flags:
    return gate_tables(node_tables(SubjectRows(frame)), _UNSTORED, vocabulary)


def gate_tables(tables: Mapping[str, pa.Table], iris: PartIris, vocabulary: Vocabulary) -> Flags:
    results = check(table_blocks(tables, iris), vocabulary).results
    rows = results["focus"].str.removeprefix(f"{iris.part}/o/")
    is_row, is_violation = rows.str.isdigit().astype(bool), results["severity"] == "violation"
    if (is_violation & ~is_row).any() and not (is_violation & is_row).any():
        first = results[is_violation].iloc[0]
        raise SosynthError(f"{first['focus']}: {first['message']}; nothing was stored")

    def messages(wanted: pd.Series) -> pd.Series:
        found = results.loc[wanted & is_row, "message"].set_axis(rows[wanted & is_row].astype("int64"))
        return found[~found.index.duplicated()].sort_index()

    return Flags(messages(is_violation), messages(results["severity"] == "warning"))
