"""Node tables to triples, by the rules of the schema: for the gate, servers, dumps, exports and the fallback."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from sosynth.mapping.iris import PartIris
from sosynth.mapping.kinds import DATE_TIME, TEXT, Kind, Template
from sosynth.mapping.rendering import render, render_distinct
from sosynth.mapping.schema import PART_COLUMNS, TABLES, Table, TermMap
from sosynth.rdf.triples import Block, as_bytes, coded, ntriple_lines

_TEXT_ROWS = 5_000
"""About 6 MB of text."""


@dataclass(frozen=True)
class TypedTerms:
    """Nodes or times that are still columns. Most are distinct, so their text would cost more than checking them."""

    kind: Kind
    part: str
    """That of a node's IRI, which has no column here."""
    columns: Sequence[pa.Array]
    rows: np.ndarray | None = None
    """Where only some of the columns' rows are meant."""

    def take(self, rows: np.ndarray) -> "TypedTerms":
        return replace(self, rows=rows if self.rows is None else self.rows[rows])

    def rendered(self, are_distinct: bool = False) -> pa.Array:
        columns = [each if self.rows is None else each.take(self.rows) for each in self.columns]
        if self.part:
            columns.insert(0, pa.array(np.zeros(len(columns[0]), np.int32)))
        return (render if are_distinct else render_distinct)(self.kind, columns, [self.part])


def table_blocks(tables: Mapping[str, pa.Table], iris: PartIris) -> list[Block]:
    """For validation. Nodes and times come as `TypedTerms`."""
    return [block for name, rows in tables.items() for block, _ in _blocks(TABLES[name], rows, iris, as_text=False)]


def table_ntriples(tables: Mapping[str, pa.Table], iris: PartIris) -> Iterator[bytes]:
    """In chunks of whole lines. A node's triples come together, which makes short Turtle and loads faster."""
    for name, rows in tables.items():
        for start in range(0, len(rows), _TEXT_ROWS):
            blocks, sources = zip(
                *_blocks(TABLES[name], rows.slice(start, _TEXT_ROWS), iris, as_text=True), strict=True
            )
            lines = pa.concat_arrays([ntriple_lines(each) for each in blocks])
            yield as_bytes(lines.take(np.argsort(np.concatenate(sources), kind="stable")))


def _blocks(table: Table, rows: pa.Table, iris: PartIris, as_text: bool) -> Iterator[tuple[Block, np.ndarray]]:
    """Each with the rows that its triples come from."""
    every_row = np.arange(len(rows))
    columns = {name: rows[name].combine_chunks() for name in rows.column_names}

    def terms(term_map: TermMap, stated: np.ndarray | None = None) -> pa.Array | TypedTerms:
        if term_map.constant:
            return coded(np.zeros(len(rows), np.int32), pa.array([f"<{term_map.constant}>"], TEXT))
        own = [columns[name] for name in term_map.columns if name not in PART_COLUMNS]
        own = own if stated is None else [each.take(stated) for each in own]
        part = getattr(iris, term_map.columns[0]) if isinstance(term_map.kind, Template) else ""
        typed = TypedTerms(term_map.kind, part, own)
        if as_text or not (part or term_map.kind == DATE_TIME):
            return typed.rendered(are_distinct=term_map is table.node)
        return typed

    subjects = terms(table.node)
    for rule in table.rules:
        for predicate, has_predicate in _predicates(rule.predicate, columns):
            for term_map in rule.objects:
                required = [columns[name] for name in term_map.required_columns]
                if any(each.null_count == len(rows) for each in required):
                    continue
                tests = [*has_predicate, *(np.asarray(each.is_valid()) for each in required if each.null_count)]
                if not tests:
                    yield Block(subjects, predicate, terms(term_map)), every_row
                elif len(stated := np.flatnonzero(np.all(tests, axis=0))):
                    yield Block(subjects.take(stated), predicate, terms(term_map, stated)), stated


def _predicates(term_map: TermMap, columns: Mapping[str, pa.Array]) -> Iterator[tuple[str, list[np.ndarray]]]:
    """Each predicate of a rule, with the mask of the rows that have it unless all do."""
    if term_map.constant:
        yield f"<{term_map.constant}>", []
        return
    terms = render_distinct(term_map.kind, [columns[name] for name in term_map.columns], [])
    for code, predicate in enumerate(terms.dictionary.to_pylist()):
        yield predicate, [terms.indices.to_numpy() == code]
