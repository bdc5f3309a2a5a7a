"""Triples as columns of N-Triples terms, so that no Python object is made for a triple."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple
from urllib.parse import quote

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyoxigraph as ox

from sosynth.rdf.namespaces import term

STRING = pa.large_string()


class Block(NamedTuple):
    """Triples that share a predicate. The arrays hold N-Triples terms, plain or dictionary-encoded."""

    subjects: pa.Array
    predicate: str
    objects: pa.Array


def describe(subjects: pa.Array, facts: Mapping[str, pa.Array | str]) -> Iterator[Block]:
    """Blocks that give each subject a value for each prefixed predicate. A text is one prefixed name for them all,
    and a null states nothing."""
    for name, objects in facts.items():
        predicate = term("rdf:type" if name == "a" else name)
        if isinstance(objects, str):
            objects = coded(np.zeros(len(subjects), np.int32), pa.array([term(objects)], STRING))
        if objects.null_count < len(objects):
            stated = objects.is_valid() if objects.null_count else None
            yield (
                Block(subjects, predicate, objects)
                if stated is None
                else Block(subjects.filter(stated), predicate, objects.filter(stated))
            )


def ntriples(blocks: Iterable[Block]) -> Iterator[pa.Buffer]:
    """The blocks as N-Triples, in pieces of whole lines."""
    for block in blocks:
        if len(block.subjects):
            lines = join(block.subjects, f" {block.predicate} ", block.objects, " .\n")
            end = np.frombuffer(lines.buffers()[1], np.int64)[len(lines)]
            yield lines.buffers()[2][:end]


def join(*pieces: Any) -> pa.Array:
    """Texts and columns side by side. A null in any gives a null."""
    return pc.binary_join_element_wise(*(_text(each) for each in pieces), pa.scalar("", STRING))


def _text(piece: Any) -> pa.Array | pa.Scalar:
    if isinstance(piece, str):
        return pa.scalar(piece, STRING)
    array = piece if isinstance(piece, pa.Array) else pa.array(piece)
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


def segments(names: pd.Series) -> pa.Array:
    """Names as they stand in an IRI."""
    codes, found = pd.factorize(names)
    return pa.array([quote(name, safe="") for name in found], STRING).take(codes)


def strings(texts: pd.Series) -> pa.Array:
    """Plain literals. Empty text gives a null."""
    codes, found = pd.factorize(texts)
    return pa.array([str(ox.Literal(text)) if text else None for text in found], STRING).take(codes)


def doubles(numbers: pd.Series) -> pa.Array:
    """Literals with the fewest digits that give the same double back. NaN gives a null."""
    codes, found = pd.factorize(numbers.to_numpy(float))
    lexical = pc.replace_substring(pa.array(found).cast(STRING), "inf", "INF")
    return coded(codes, typed(lexical, "xsd:double"))


def typed(lexical: Any, datatype: str) -> pa.Array:
    return join('"', lexical, f'"^^{term(datatype)}')
