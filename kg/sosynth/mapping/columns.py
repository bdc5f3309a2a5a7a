"""Frame columns as the columns of a node table, in which a null states nothing."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from sosynth.mapping.kinds import VARCHAR
from sosynth.mapping.schema import TABLES
from sosynth.rdf.namespaces import iri

_FEET = {"left": iri("sos:LeftFoot"), "right": iri("sos:RightFoot")}


def node_table(name: str, columns: Mapping[str, Any]) -> pa.Table:
    """NaN and NaT become null, and so does a column that is left out. Text may be dictionary-encoded."""
    rows = len(next(iter(columns.values())))
    arrays = {}
    for field in TABLES[name].schema:
        given = columns.get(field.name, pa.nulls(rows, field.type))
        array = given if isinstance(given, pa.Array) else pa.array(given, from_pandas=True)
        arrays[field.name] = array if pa.types.is_dictionary(array.type) else array.cast(field.type)
    return pa.table(arrays)


def texts(column: pd.Series, spell: Callable[[str], str | None] = str) -> pa.DictionaryArray:
    """Each distinct text as `spell` gives it, where `None` is a null."""
    codes, distinct = pd.factorize(column)
    spelled = pa.array(map(spell, distinct.tolist()), VARCHAR).dictionary_encode()
    return spelled.take(pa.array(codes, mask=codes < 0))


def optional_texts(column: pd.Series) -> pa.DictionaryArray:
    return texts(column, lambda text: text or None)


def property_iris(names: pd.Series) -> pa.DictionaryArray:
    return texts(names, lambda name: iri(f"prop:{name}"))


def foot_iris(feet: pd.Series) -> pa.DictionaryArray:
    return texts(feet, _FEET.get)


def doubles(numbers: pd.Series) -> np.ndarray:
    """Adding zero turns -0 into 0, which RDF would take for another value."""
    return numbers.to_numpy(float) + 0.0
