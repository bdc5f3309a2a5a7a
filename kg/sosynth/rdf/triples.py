"""Triples as columns of N-Triples terms, so that no Python object is made for a triple."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

STRING = pa.large_string()


class Block(NamedTuple):
    """Triples that share a predicate. The arrays hold N-Triples terms, plain or dictionary-encoded.

    Validation also takes `mapping.blocks.TypedTerms` in their place.
    """

    subjects: pa.Array
    predicate: str
    objects: pa.Array


def as_bytes(texts: pa.Array) -> bytes:
    """The texts one after another. None may be null."""
    if not len(texts):
        return b""
    offsets = np.frombuffer(texts.buffers()[1], np.int64)
    return texts.buffers()[2][offsets[texts.offset] : offsets[texts.offset + len(texts)]].to_pybytes()


def join(*columns: Any) -> pa.Array:
    """Texts and columns side by side. A null in any gives a null."""
    return pc.binary_join_element_wise(*(_text(each) for each in columns), pa.scalar("", STRING))


def _text(column: Any) -> pa.Array | pa.Scalar:
    if isinstance(column, str):
        return pa.scalar(column, STRING)
    array = column if isinstance(column, pa.Array) else pa.array(column)
    return (array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array).cast(STRING)


def coded(codes: np.ndarray, terms: pa.Array) -> pa.Array:
    """`terms[codes]` without copying the terms. A negative code is a null."""
    return pa.DictionaryArray.from_arrays(pa.array(codes.astype(np.int32), mask=codes < 0), terms)


def distinct(table: pd.DataFrame) -> tuple[np.ndarray, pd.DataFrame]:
    """A code for each row, and the distinct rows in order of their codes."""
    codes = np.zeros(len(table), np.int64)
    for _, column in table.items():
        own, found = pd.factorize(column, use_na_sentinel=False)
        if len(found) > 1:
            codes = pd.factorize(codes * len(found) + own)[0]
    # Codes are given in order of appearance, so a new one is the largest so far.
    return codes, table.iloc[np.flatnonzero(np.diff(np.maximum.accumulate(codes), prepend=-1))]
