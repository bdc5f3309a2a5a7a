"""One SQL statement under construction. Every name in it is generated, and every value is a parameter."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa
import pyoxigraph as ox

from sosynth.mapping.decoding import Decoded, decode
from sosynth.mapping.kinds import TermKind
from sosynth.rewriter.dataset import RdfDataset, TableFile
from sosynth.rewriter.terms import Term, null, sql_type
from sosynth.sparql.algebra import Constant, UnsupportedError


class PythonFunction(NamedTuple):
    """DuckDB calls it with an Arrow array of structs."""

    call: Callable[..., pa.Array]
    parameter_type: str
    result_type: str


@dataclass
class SqlStatement:
    dataset: RdfDataset
    check: Callable[[], None]
    """Raises once the query should stop."""
    parameters: dict[str, Any] = field(default_factory=dict)
    tables: dict[str, pa.Table] = field(default_factory=dict)
    functions: dict[str, PythonFunction] = field(default_factory=dict)
    files: dict[str, Sequence[TableFile]] = field(default_factory=dict)
    """By the parameter that lists them."""
    failure: UnsupportedError | None = None
    """Set by a Python function that met a value which the statement has no column for."""
    started: datetime = field(default_factory=lambda: datetime.now(UTC))
    _parameter_names: dict[str, str] = field(default_factory=dict)
    _numbers: "count[int]" = field(default_factory=count)

    def name(self, prefix: str = "c") -> str:
        """Unique in the statement, so that no column needs its table's name."""
        self.check()
        return f"{prefix}{next(self._numbers)}"

    def parameter(self, value: Any, type: str) -> str:
        """Equal values share a name, so that equal constants have equal SQL."""
        name = self._parameter_names.setdefault(repr(value), self.name("p"))
        self.parameters[name] = value
        return f"${name}::{type}"

    def text(self, value: str) -> str:
        return self.parameter(value, "VARCHAR")

    def read_parquet(self, files: Sequence[TableFile]) -> str:
        name = self.name("p")
        self.parameters[name], self.files[name] = [literal_glob(each.path) for each in files], files
        return f"read_parquet(${name}, hive_partitioning = false)"

    def decode(self, term: Any) -> Decoded:
        if isinstance(term, ox.Triple) or getattr(term, "direction", None):
            raise UnsupportedError("a term of RDF 1.2")
        return decode(term, self.dataset.parts)

    def constant(self, term: Constant) -> Term:
        kind, values = self.decode(term)
        typed = zip(values, kind.types, strict=True)
        columns = tuple(null(type) if value is None else self.parameter(value, sql_type(type)) for value, type in typed)
        return Term({kind: columns}, is_certain=True, constant=term)

    def inline_table(self, rows: int, cells: Mapping[str, Sequence[Decoded | None]]) -> tuple[str, dict[str, Term]]:
        """A table of the given terms: its name, and the term in each of its columns."""
        arrays, terms = {self.name(): pa.nulls(rows, pa.bool_())}, {}
        for key, column in cells.items():
            variants = {}
            for kind in dict.fromkeys(each[0] for each in column if each):
                variants[kind] = tuple(self.name() for _ in kind.types)
                arrays.update(zip(variants[kind], typed_arrays(kind, column), strict=True))
            terms[key] = Term(variants, is_certain=all(column))
        name = self.name("t")
        self.tables[name] = pa.table(arrays)
        return name, terms


def typed_arrays(kind: TermKind, cells: Sequence[Decoded | None]) -> list[pa.Array]:
    """The columns of one kind, null where a cell has another."""
    own = [each[1] if each and each[0] == kind else None for each in cells]
    return [pa.array([each and each[index] for each in own], type) for index, type in enumerate(kind.types)]


def literal_glob(path: Path) -> str:
    """DuckDB reads a path as a pattern."""
    return "".join(f"[{each}]" if each in "*?[" else each for each in str(path))
