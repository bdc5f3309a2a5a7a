"""Node tables to triples, by the rules of the schema: for the gate, servers, dumps, exports and the fallback."""

from collections.abc import Iterator, Mapping

import numpy as np
import pyarrow as pa

from sosynth.mapping.iris import PartIris
from sosynth.mapping.kinds import TEXT
from sosynth.mapping.rendering import render, render_distinct
from sosynth.mapping.schema import PART_COLUMNS, TABLES, Table, TermMap
from sosynth.rdf.triples import Block, coded, ntriples

_TEXT_ROWS = 25_000
"""Few enough that an observation's triples stay close together, which a triple store loads faster."""


def table_blocks(tables: Mapping[str, pa.Table], iris: PartIris) -> list[Block]:
    return [block for name, rows in tables.items() for block in _blocks(TABLES[name], rows, iris)]


def table_ntriples(tables: Mapping[str, pa.Table], iris: PartIris) -> Iterator[bytes]:
    """In chunks of whole lines."""
    for name, rows in tables.items():
        for start in range(0, len(rows), _TEXT_ROWS):
            yield b"".join(ntriples(_blocks(TABLES[name], rows.slice(start, _TEXT_ROWS), iris)))


def _blocks(table: Table, rows: pa.Table, iris: PartIris) -> Iterator[Block]:
    zeros = np.zeros(len(rows), np.int32)
    columns = {name: rows[name].combine_chunks() for name in rows.column_names}
    columns |= {name: pa.array(zeros + index) for index, name in enumerate(PART_COLUMNS)}

    def terms(term_map: TermMap) -> pa.DictionaryArray:
        if term_map.constant:
            return coded(zeros, pa.array([f"<{term_map.constant}>"], TEXT))
        return render_distinct(term_map.kind, [columns[name] for name in term_map.columns], iris)

    def is_absent(term_map: TermMap) -> bool:
        return any(columns[name].null_count == len(rows) for name in term_map.required_columns)

    subjects = render(table.node.kind, [columns[name] for name in table.node.columns], iris)
    for rule in table.rules:
        predicates = terms(rule.predicate)
        for objects in (terms(each) for each in rule.objects if not is_absent(each)):
            for code, predicate in enumerate(predicates.dictionary.to_pylist()):
                if objects.null_count or len(predicates.dictionary) > 1:
                    stated = np.flatnonzero((predicates.indices.to_numpy() == code) & np.asarray(objects.is_valid()))
                    yield Block(coded(stated, subjects), predicate, objects.take(stated))
                else:
                    yield Block(subjects, predicate, objects)
