"""DuckDB's typed columns as a query's result. Terms become text only for a caller who asks for that."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from sosynth.mapping import kinds
from sosynth.mapping.kinds import TermKind
from sosynth.mapping.rendering import distinct_rows, lexical_forms, render_distinct
from sosynth.mapping.schema import OBSERVATION
from sosynth.observations.frame import TEXT
from sosynth.rdf.triples import coded, join
from sosynth.sparql.algebra import QuadPattern, Variable
from sosynth.sparql.columns import POSITIONS_PER_PART, TIME_DATATYPES, QueryResult, ResultColumn

_BARE = (kinds.INTEGER, kinds.BOOLEAN)
"""As in the TSV format."""


class TypedColumn(ResultColumn):
    """Answers from its arrays where its kinds allow, and otherwise from the text of its terms."""

    def __init__(self, rows: int, variants: Mapping[TermKind, Sequence[pa.Array]], parts: Sequence[str]) -> None:
        self._rows, self._parts = rows, parts
        self._variants = {kind: own for kind, own in variants.items() if own[0].null_count < rows}

    @cached_property
    def terms(self) -> pa.DictionaryArray:
        codes, dictionaries = np.full(self._rows, -1, np.int32), [pa.array([], kinds.VARCHAR)]
        for kind, own in self._variants.items():
            terms = render_distinct(kind, own, self._parts)
            indices = terms.indices.fill_null(-1).to_numpy()
            codes = np.where(indices < 0, codes, indices + sum(map(len, dictionaries)))
            texts = terms.dictionary
            dictionaries.append(pc.list_element(pc.split_pattern(texts, '"'), 1) if kind in _BARE else texts)
        return coded(codes, pa.concat_arrays(dictionaries))

    def is_time(self) -> bool:
        return bool(self._variants) and all(kind.datatype in TIME_DATATYPES for kind in self._variants)

    def times(self) -> tuple[pd.Series, pd.Series]:
        if not self._holds_only(kinds.DATE_TIME):
            return super().times()
        clock, offset = self._arrays(kinds.DATE_TIME)
        return clock.to_pandas(), offset.cast(pa.float32()).to_pandas()

    def numbers_and_states(self) -> tuple[pd.Series, pd.Series]:
        if not self._holds_only(kinds.DOUBLE, kinds.STRING):
            return super().numbers_and_states()
        [numbers], [states] = self._arrays(kinds.DOUBLE), self._arrays(kinds.STRING)
        return numbers.to_pandas(), pd.Series(pd.array(states.fill_null(""), TEXT))

    def positions(self) -> pd.Series:
        if not self._holds_only(OBSERVATION):
            return super().positions()
        numbers = pa.array([int(each.rpartition("/")[2]) * POSITIONS_PER_PART for each in self._parts], pa.int64())
        part, position = self._arrays(OBSERVATION)
        return pc.add(numbers.take(part), position).fill_null(0).to_pandas()

    def values(self, shorten: Callable[[pd.Series], pd.Series] | None = None) -> pd.Series:
        if shorten and self._variants and all(map(_ends_in_name, self._variants)):
            names = pc.coalesce(*(own[-1] for own in self._variants.values()))
            return pd.Series(pd.array(names.fill_null(""), TEXT))
        if len(self._variants) > 1:
            return super().values(shorten)
        kind = next(iter(self._variants), kinds.STRING)
        if kind == kinds.DOUBLE:
            return self._arrays(kind)[0].to_pandas()
        if kind in (kinds.STRING, kinds.DATE_TIME) or (kind.is_iri and not shorten):
            return pd.Series(pd.array(lexical_forms(kind, self._arrays(kind), self._parts).fill_null(""), TEXT))
        return super().values(shorten)

    def _holds_only(self, *wanted: TermKind) -> bool:
        return all(kind in wanted for kind in self._variants)

    def _arrays(self, kind: TermKind) -> Sequence[pa.Array]:
        return self._variants.get(kind) or [pa.nulls(self._rows, type) for type in kind.types]


def _ends_in_name(kind: TermKind) -> bool:
    return isinstance(kind, kinds.Template) and kind.slots[-1][1] == "name"


def instantiate(template: Sequence[QuadPattern], solutions: QueryResult) -> QueryResult:
    """CONSTRUCT: each valid triple that a solution makes of the template, once."""
    rows = len(solutions)
    blank_nodes: dict[Variable, int] = {}

    def terms(node: object) -> pa.Array:
        if not isinstance(node, Variable):
            return pa.repeat(pa.scalar(str(node), kinds.VARCHAR), rows)
        if node.name in solutions.columns:
            return join(solutions.columns[node.name].terms)
        if node.is_hidden:
            return join(f"_:b{blank_nodes.setdefault(node, len(blank_nodes))}x", np.arange(rows))
        return pa.nulls(rows, kinds.VARCHAR)

    subject, predicate, value = (
        pa.concat_arrays([pa.array([], kinds.VARCHAR), *(terms(getattr(each, position)) for each in template)])
        for position in ("subject", "predicate", "object")
    )
    is_node = pc.or_(pc.starts_with(subject, "<"), pc.starts_with(subject, "_:"))
    is_valid = pc.and_(pc.and_(is_node, pc.starts_with(predicate, "<")), value.is_valid())
    triples = [each.filter(is_valid).dictionary_encode() for each in (subject, predicate, value)]
    firsts = distinct_rows(triples)[1]
    return QueryResult.of_terms(pa.table([each.take(firsts) for each in triples], ["subject", "predicate", "object"]))
