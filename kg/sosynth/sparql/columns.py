"""A query's result, whichever store gave it: columns of RDF terms that can be read as typed values."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from sosynth.observations.times import parse_iso
from sosynth.rdf.namespaces import iri
from sosynth.sparql.terms import Terms

POSITIONS_PER_PART = 2**40
TIME_DATATYPES = (iri("xsd:dateTime"), iri("xsd:date"))


class ResultColumn(ABC):
    """Each method gives a value for each row."""

    @property
    @abstractmethod
    def terms(self) -> pa.DictionaryArray:
        """In Turtle, and null where unbound."""

    def values(self, shorten: Callable[[pd.Series], pd.Series] | None = None) -> pd.Series:
        """Numbers, truth values, or text that is empty where unbound. `shorten` gives IRIs' names."""
        return self._parsed.column(shorten)

    def is_time(self) -> bool:
        return self._parsed.all_are(*TIME_DATATYPES)

    def times(self) -> tuple[pd.Series, pd.Series]:
        """Local clock times, and their offsets in minutes."""
        clock, offset = parse_iso(self._parsed.lexical)
        return self._parsed.spread(clock), self._parsed.spread(offset)

    def numbers_and_states(self) -> tuple[pd.Series, pd.Series]:
        """NaN where the term is no number, and empty text where it is one."""
        parsed = self._parsed
        return parsed.spread(parsed.numbers()), parsed.spread(parsed.lexical.mask(parsed.is_number, ""))

    def positions(self) -> pd.Series:
        """Numbers that sort as the observations were stored: by part, then by row. Zero for other terms."""
        found = pc.extract_regex(pa.array(self._parsed.lexical), r"/(?P<part>\d{1,6})/o/(?P<row>\d{1,12})$")
        part, row = (each.fill_null("0").cast(pa.int64()).to_numpy(zero_copy_only=False) for each in found.flatten())
        return self._parsed.spread(pd.Series(part * POSITIONS_PER_PART + row))

    @cached_property
    def _parsed(self) -> Terms:
        return Terms(pa.chunked_array([self.terms]))


class TextColumn(ResultColumn):
    def __init__(self, terms: pa.ChunkedArray) -> None:
        self._terms = terms

    @property
    def terms(self) -> pa.DictionaryArray:
        return self._terms.combine_chunks()


@dataclass(frozen=True)
class QueryResult:
    """An ASK has the column `result`, and a CONSTRUCT or DESCRIBE has `subject`, `predicate` and `object`."""

    rows: int
    columns: Mapping[str, ResultColumn]

    def __len__(self) -> int:
        return self.rows

    @classmethod
    def of_terms(cls, table: pa.Table) -> "QueryResult":
        return cls(len(table), {name: TextColumn(table[name]) for name in table.column_names})

    def terms(self) -> pa.Table:
        """Dictionary-encoded Turtle terms, null where unbound."""
        if not self.columns:
            return pa.table({"": pa.nulls(self.rows)}).select([])
        return pa.table({name: column.terms for name, column in self.columns.items()})

    def to_pandas(self) -> pd.DataFrame:
        """For a user. Times stay ISO 8601 text, since each has its own offset or none."""
        return pd.DataFrame({name: column.values() for name, column in self.columns.items()})
