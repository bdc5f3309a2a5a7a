"""Calls that SQL cannot answer exactly, such as REGEX or a division of decimals. Oxigraph answers them row by row."""

from collections.abc import Sequence
from typing import Any

import pyarrow as pa
import pyoxigraph as ox

from sosynth.mapping.decoding import Decoded
from sosynth.mapping.kinds import TermKind
from sosynth.mapping.rendering import distinct_rows, render
from sosynth.rewriter.statement import PythonFunction, SqlStatement, typed_arrays
from sosynth.rewriter.terms import UNBOUND, Term, sql_type
from sosynth.sparql.algebra import UnsupportedError

_REMEMBERED_ROWS = 100_000
LONGEST_TEXT = 100_000
"""A query that computes a longer one could double it until memory ends, so it gets a process of its own."""


def fold(statement: SqlStatement, name: str, arguments: Sequence[Term]) -> Term:
    """A call whose arguments are all constants."""
    [value] = _evaluate(name, [[str(each.constant) for each in arguments]])
    return UNBOUND if value is None else statement.constant(value)


def delegate(statement: SqlStatement, name: str, arguments: Sequence[Term], result_kinds: Sequence[TermKind]) -> Term:
    """A call to a Python function, which DuckDB makes for each vector of rows."""
    varying = [each for each in arguments if each.constant is None]
    if not varying:
        return fold(statement, name, arguments)
    parameter_type = _struct([type for each in varying for kind in each.variants for type in kind.types])
    result_types = [type for kind in result_kinds for type in kind.types]
    function = statement.name("oxigraph")
    statement.functions[function] = PythonFunction(
        _VectorCall(statement, name, arguments, result_kinds), parameter_type, _struct(result_types)
    )
    call = f"{function}(row({', '.join(column for each in varying for column in each.columns)})::{parameter_type})"
    fields = (f"{call}.f{index}" for index in range(len(result_types)))
    return Term({kind: tuple(next(fields) for _ in kind.types) for kind in result_kinds})


def _struct(types: Sequence[pa.DataType]) -> str:
    return f"STRUCT({', '.join(f'f{index} {sql_type(type)}' for index, type in enumerate(types))})"


class _VectorCall:
    """Oxigraph sees each distinct row of arguments once."""

    def __init__(
        self, statement: SqlStatement, name: str, arguments: Sequence[Term], kinds: Sequence[TermKind]
    ) -> None:
        self._statement, self._name, self._arguments, self._kinds = statement, name, arguments, kinds
        self._known: dict[tuple[Any, ...], Decoded | None] = {}

    def __call__(self, rows: pa.ChunkedArray) -> pa.Array:
        try:
            return self._call(rows.combine_chunks().flatten())
        except UnsupportedError as error:
            self._statement.failure = error
            raise

    def _call(self, columns: list[pa.Array]) -> pa.Array:
        codes, firsts = distinct_rows([_hashable(each) for each in columns])
        columns = [each.take(firsts) for each in columns]
        keys = list(zip(*(_hashable(each).to_pylist() for each in columns), strict=True))
        # DuckDB calls from several threads, so the dictionary is replaced and never emptied.
        known = self._known = self._known if len(self._known) < _REMEMBERED_ROWS else {}
        if new := [index for index, key in enumerate(keys) if key not in known]:
            values = _evaluate(self._name, self._as_text([each.take(new) for each in columns]))
            known.update((keys[index], self._decoded(value)) for index, value in zip(new, values, strict=True))
        cells = [known[key] for key in keys]
        arrays = [array for kind in self._kinds for array in typed_arrays(kind, cells)]
        return pa.StructArray.from_arrays(arrays, [f"f{index}" for index in range(len(arrays))]).take(codes)

    def _as_text(self, columns: list[pa.Array]) -> list[tuple[str, ...]]:
        remaining, texts = iter(columns), []
        for argument in self._arguments:
            if argument.constant is not None:
                texts.append([str(argument.constant)] * len(columns[0]))
                continue
            parts = self._statement.dataset.parts
            variants = [render(kind, [next(remaining) for _ in kind.types], parts) for kind in argument.variants]
            rows = zip(*(each.to_pylist() for each in variants), strict=True)
            texts.append([next(filter(None, row), "UNDEF") for row in rows])
        return list(zip(*texts, strict=True))

    def _decoded(self, value: Any) -> Decoded | None:
        decoded = None if value is None else self._statement.decode(value)
        if decoded and decoded[0] not in self._kinds:
            raise UnsupportedError(f"a result of {self._name} with no typed column")
        return decoded


def _hashable(column: pa.Array) -> pa.Array:
    """By their bits, so that NaN equals itself and -0 differs from 0."""
    return column.view(pa.int64()) if pa.types.is_float64(column.type) or pa.types.is_timestamp(column.type) else column


def _evaluate(name: str, rows: Sequence[Sequence[str]]) -> list[Any]:
    """The call's value for each row of N-Triples terms, or `None` for an error."""
    variables = [f"?a{index}" for index in range(len(rows[0]))]
    if name[0].isalpha():
        expression = f"{f'<{name}>' if ':' in name else name}({', '.join(variables)})"
    else:
        expression = f" {name} ".join(variables) if len(variables) > 1 else f"{name}{variables[0]}"
    table = " ".join(f"({index} {' '.join(row)})" for index, row in enumerate(rows))
    query = f"SELECT ?row ({expression} AS ?value) {{ VALUES (?row {' '.join(variables)}) {{ {table} }} }}"
    try:
        solutions: Any = ox.Store().query(query)
    except SyntaxError as error:
        raise UnsupportedError(f"an argument of {name}") from error
    values = [value for _, value in sorted((int(row[0].value), row[1]) for row in solutions)]
    if any(value is not None and len(value.value) > LONGEST_TEXT for value in values):
        raise UnsupportedError("such a long text")
    return values
