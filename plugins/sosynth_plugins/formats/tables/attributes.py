"""Reads the columns that say something of a subject, and not of a moment."""

import re
from itertools import pairwise

import numpy as np
import pandas as pd
import pyarrow as pa

from sosynth.plugin import TEXT
from sosynth_plugins.formats.tables.mapping import AttributeMapping, TableMapping
from sosynth_plugins.formats.tables.numbers import NO_ANSWER, NumberParser
from sosynth_plugins.formats.tables.table import RowBatch
from sosynth_plugins.formats.tables.values import Recoder

_NUMBER = re.compile(r"-?\d+([.,]\d+)?")


def band_names(edges: list[float]) -> list[str]:
    whole = all(edge.is_integer() for edge in edges)
    inner = [f"{low:g}-{high - 1:g}" if whole else f"{low:g}-<{high:g}" for low, high in pairwise(edges)]
    return [f"<{edges[0]:g}", *inner, f">={edges[-1]:g}"] if edges else []


class AttributeParser:
    def __init__(self, mapping: TableMapping, numbers: NumberParser) -> None:
        self._mapping, self._numbers = mapping, numbers
        self._recoders = {name: Recoder(about.recode) for name, about in mapping.attributes.items()}

    def as_seen(self) -> dict[str, AttributeMapping]:
        return {
            name: about.model_copy(update={"recode": self._recoders[name].as_seen()})
            for name, about in self._mapping.attributes.items()
        }

    def parse(self, rows: RowBatch, subjects: pa.Array) -> pd.DataFrame:
        """The distinct facts, with the columns `subject`, `attribute` and `value`."""
        parts = []
        for name, about in self._mapping.attributes.items():
            pairs = pa.table({"subject": subjects, "cell": rows.cells(name)})
            distinct = pairs.group_by(["subject", "cell"], use_threads=False).aggregate([])
            absent = {marker.lower() for marker in (*self._mapping.missing, *about.missing)}
            cells = [cell if cell.lower() not in absent else "" for cell in distinct["cell"].to_pylist()]
            recoded = self._numbers.as_plain_text(self._recoders[name](pa.array(cells, pa.string())))
            values = pd.array([_value(cell, about) for cell in recoded.to_pylist()], TEXT)
            subject = pd.array(distinct["subject"], TEXT)
            parts.append(pd.DataFrame({"subject": subject, "attribute": about.attribute, "value": values}))
        facts = pd.concat(parts)
        return facts[facts["value"] != ""]


def _value(cell: str, about: AttributeMapping) -> str:
    """Text other than a number, such as a band's own name, stays as it is."""
    if not _NUMBER.fullmatch(cell):
        return "" if cell.lower() in NO_ANSWER else cell
    if about.bands:
        return band_names(about.bands)[np.searchsorted(about.bands, float(cell.replace(",", ".")), side="right")]
    return cell
