"""Runs a rewritten query in a DuckDB that can read the tables of the query's graphs and nothing else."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import duckdb
import pyarrow as pa

from sosynth.mapping import kinds
from sosynth.rewriter import connections
from sosynth.rewriter.dataset import RdfDataset
from sosynth.rewriter.relations import Relation, sealed
from sosynth.rewriter.results import TypedColumn, instantiate
from sosynth.rewriter.statement import SqlStatement
from sosynth.rewriter.terms import is_null
from sosynth.rewriter.translation import Translator
from sosynth.sparql.algebra import Query, Slice, UnsupportedError, variables_in
from sosynth.sparql.columns import QueryResult, ResultColumn
from sosynth.sparql.control import QueryControl
from sosynth.sparql.guard import QueryError
from sosynth.sparql.results import check_size

_BATCH_ROWS = 500_000
_FAILURES = (duckdb.Error, OSError, pa.ArrowException)
_SMALL_ROWS = 200_000
"""With at most this many in its tables, a query tries a DuckDB that is already running."""


def execute(
    query: Query, names: Sequence[str], dataset: RdfDataset, spill_folder: Path, control: QueryControl
) -> QueryResult:
    """`names` are the variables of a SELECT. DuckDB makes `spill_folder` only if it needs it, and removes it."""
    statement = SqlStatement(dataset, check=control.check)
    pattern = Slice(query.pattern, 0, 1) if query.form == "ASK" else query.pattern
    try:
        relation = Translator(statement).translate(pattern)
    except RecursionError:
        raise UnsupportedError("such deep nesting") from None
    if query.form != "SELECT":
        names = [each.name for each in variables_in(query.template) if each.name in relation.bindings]
    if query.form == "CONSTRUCT":  # A blank node of the template is a new one, whatever the pattern calls so.
        names = [name for name in names if not name.startswith("_:")]
    relation = sealed(statement, replace(relation, bindings={name: relation.term(name) for name in names}))
    solutions = _solutions(statement, relation, _fetch(statement, relation, spill_folder, control))
    if query.form == "SELECT":
        return solutions
    if query.form == "ASK":
        return QueryResult(1, {"result": TypedColumn(1, {kinds.BOOLEAN: [pa.array([len(solutions) > 0])]}, [])})
    triples = instantiate(query.template, solutions)
    if query.form == "DESCRIBE" and any(
        each[0] == "_" for each in triples.columns["object"].terms.dictionary.to_pylist()
    ):
        raise UnsupportedError("DESCRIBE through blank nodes")
    return triples


def _fetch(statement: SqlStatement, relation: Relation, spill_folder: Path, control: QueryControl) -> pa.Table:
    columns = dict.fromkeys(each for term in relation.bindings.values() for each in term.columns if not is_null(each))
    sql = relation.select(columns, relation.order_by())[1:-1]
    # A pattern that turned out to match nothing leaves inputs that the SQL does not use.
    used = set(re.findall(r"\w+", sql))
    files = {file.path: file for name, own in statement.files.items() if name in used for file in own}
    for file in files.values():
        file.verify()

    def run(connection: duckdb.DuckDBPyConnection) -> pa.Table:
        for name in used & statement.tables.keys():
            connection.register(name, statement.tables[name])
        for name in functions:
            call, parameter, result = statement.functions[name]
            connection.create_function(name, call, [parameter], result, type="arrow", null_handling="special")  # type: ignore[call-overload]

        def read() -> pa.Table:
            parameters = {name: value for name, value in statement.parameters.items() if name in used}
            reader = connection.sql(sql, params=parameters).to_arrow_reader(_BATCH_ROWS)
            batches, rows, size = [], 0, 0
            for batch in reader:
                batches.append(batch)
                rows, size = rows + len(batch), size + batch.nbytes
                check_size(rows)
                control.check_bytes(size)
            return pa.Table.from_batches(batches, reader.schema)

        return control.run(read, connection.interrupt)

    table, functions = None, used & statement.functions.keys()
    # Functions would stay in the database.
    if not functions and sum(file.rows for file in files.values()) <= _SMALL_ROWS:
        graphs = statement.dataset.table_graphs.values()
        in_scope = frozenset(file.path for graph in graphs for own in graph.tables.values() for file in own)
        with suppress(*_FAILURES), connections.reuse(in_scope) as connection:  # Such as for want of memory.
            table = run(connection)
    if table is None:
        try:
            with connections.connect(files, spill_folder) as connection:
                table = run(connection)
        except _FAILURES as error:
            raise statement.failure or _explained(error) from error
    if statement.failure:
        raise statement.failure
    return table


def _explained(error: Exception) -> Exception:
    """An error while rows stream out comes from Arrow, with DuckDB's message."""
    message = str(error).partition("\n")[0]
    if message.startswith("Out of Memory") or isinstance(error, MemoryError):
        return QueryError("the query ran out of memory or of disk space to sort in; simplify it")
    if message.startswith("IO Error"):
        return QueryError(f"the query failed ({message}); check free space and permissions")
    return UnsupportedError(f"what DuckDB refuses ({message[:200]})")


def _solutions(statement: SqlStatement, relation: Relation, table: pa.Table) -> QueryResult:
    rows, arrays = len(table), {}
    for name in table.column_names:  # One by one, so that only one column is ever there twice.
        arrays[name], table = table[name].combine_chunks(), table.drop_columns(name)
    columns: dict[str, ResultColumn] = {}
    for variable, term in relation.bindings.items():
        variants = {
            kind: [
                pa.nulls(rows, type) if is_null(sql) else arrays[sql].cast(type)
                for sql, type in zip(own, kind.types, strict=True)
            ]
            for kind, own in term.variants.items()
        }
        columns[variable] = TypedColumn(rows, variants, statement.dataset.parts)
    return QueryResult(rows, columns)
