"""Node tables as the validator's blocks of triples, by the rules of the schema."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from sosynth.mapping.iris import PartIris
from sosynth.mapping.kinds import DATE_TIME, VARCHAR, Template, TermKind
from sosynth.mapping.rendering import render_distinct
from sosynth.mapping.schema import PART_COLUMNS, TABLES, NodeTable, TermMap
from sosynth.rdf.triples import Block, coded


@dataclass(frozen=True)
class TypedTerms:
    """Nodes or times that are still columns. Most are distinct, so their text would cost more than checking them."""

    kind: TermKind
    part: str
    """That of a node's IRI, which has no column here."""
    columns: Sequence[pa.Array]
    rows: np.ndarray | None = None
    """Where only some of the columns' rows are meant."""

    def take(self, rows: np.ndarray) -> "TypedTerms":
        return replace(self, rows=rows if self.rows is None else self.rows[rows])

    def rendered(self) -> pa.Array:
        columns = [each if self.rows is None else each.take(self.rows) for each in self.columns]
        if self.part:
            columns.insert(0, pa.array(np.zeros(len(columns[0]), np.int32)))
        return render_distinct(self.kind, columns, [self.part])


def table_blocks(tables: Mapping[str, pa.Table], iris: PartIris) -> list[Block]:
    """Nodes and times come as `TypedTerms`."""
    return [block for name, rows in tables.items() for block in _blocks(TABLES[name], rows, iris)]


def _blocks(table: NodeTable, rows: pa.Table, iris: PartIris) -> Iterator[Block]:
    columns = {name: rows[name].combine_chunks() for name in rows.column_names}

    def terms(term_map: TermMap, stated: np.ndarray | None = None) -> pa.Array | TypedTerms:
        if term_map.constant:
            return coded(np.zeros(len(rows), np.int32), pa.array([f"<{term_map.constant}>"], VARCHAR))
        own = [columns[name] for name in term_map.columns if name not in PART_COLUMNS]
        own = own if stated is None else [each.take(stated) for each in own]
        part = getattr(iris, term_map.columns[0]) if isinstance(term_map.kind, Template) else ""
        typed = TypedTerms(term_map.kind, part, own)
        return typed if part or term_map.kind == DATE_TIME else typed.rendered()

    subjects = terms(table.node)
    for rule in table.rules:
        for predicate, has_predicate in _predicates(rule.predicate, columns):
            for term_map in rule.objects:
                required = [columns[name] for name in term_map.required_columns]
                if any(each.null_count == len(rows) for each in required):
                    continue
                tests = [*has_predicate, *(np.asarray(each.is_valid()) for each in required if each.null_count)]
                if not tests:
                    yield Block(subjects, predicate, terms(term_map))
                elif len(stated := np.flatnonzero(np.all(tests, axis=0))):
                    yield Block(subjects.take(stated), predicate, terms(term_map, stated))


def _predicates(term_map: TermMap, columns: Mapping[str, pa.Array]) -> Iterator[tuple[str, list[np.ndarray]]]:
    """Each predicate of a rule, with the mask of the rows that have it unless all do."""
    if term_map.constant:
        yield f"<{term_map.constant}>", []
        return
    terms = render_distinct(term_map.kind, [columns[name] for name in term_map.columns], [])
    for code, predicate in enumerate(terms.dictionary.to_pylist()):
        yield predicate, [terms.indices.to_numpy() == code]
