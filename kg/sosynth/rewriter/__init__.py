"""Answers SPARQL from node tables, by rewriting it as SQL for DuckDB. The answer is the one that Oxigraph would give.

A variable keeps typed columns for each kind of term that it may hold, and a node stays a key until it is returned.
An error or an unbound variable is NULL. The modules, each of which uses only those before it:

    dataset      the graphs that a query may read: node tables, and small graphs in Oxigraph
    terms        a term as SQL expressions, and the test of whether two are the same
    statement    one SQL statement under construction: its names, parameters and inputs
    relations    a SELECT block with its variables; joins and unions of them
    sources      where the triples that match one pattern are
    patterns     basic graph patterns, in which the patterns about one node share a scan
    delegation   calls that SQL cannot answer exactly, which Oxigraph answers for each distinct argument
    natives      the calls that SQL can answer
    functions    what each function takes and gives, and which of the two answers it
    expressions  whole expressions
    ordering     ORDER BY, and the keys of MIN and MAX
    aggregates   GROUP BY
    translation  each operator of the algebra
    results      DuckDB's typed columns as a query's result
    connections  DuckDB, locked down
    execution    runs the SQL, and stops it

What is not covered raises `UnsupportedError`, and the store then runs the whole query on Oxigraph.
"""

from sosynth.rewriter.dataset import RdfDataset, TableFile, TableGraph
from sosynth.rewriter.execution import execute

__all__ = ["RdfDataset", "TableFile", "TableGraph", "execute"]
