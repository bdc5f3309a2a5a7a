"""DuckDB's confinement, the fallback, and what stops a query."""

import subprocess
import sys
import threading

import duckdb
import pyarrow as pa
import pytest
from pyarrow import parquet
from rewriter.generated import NAMES, staged_parts
from rewriter.oracle import assert_same, rows_of

from sosynth.rewriter import connections, execution
from sosynth.sparql import results
from sosynth.sparql.control import QueryCancelled, QueryControl
from sosynth.sparql.guard import QueryError, QueryTimeout
from sosynth.sparql.scope import Scope
from sosynth.store.embedded import EmbeddedStore, querying

ENDLESS = "SELECT (COUNT(*) AS ?n) {{ ?a {0} ?b . ?c ?d ?e . ?f ?g ?h . ?i ?j ?k . ?l ?m ?o {1} }}"
NEEDS_ALL = "FILTER (STR(?b) < CONCAT(STR(?e), STR(?h), STR(?k), STR(?o)))"
REWRITTEN, ON_OXIGRAPH = "sosa:resultTime", "!sosa:resultTime"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("graphs") / "it's [a] *folder? x=1"


@pytest.fixture(scope="module")
def ask(folder):
    store, graphs = EmbeddedStore(folder), [graph for part in staged_parts(0) for graph in part.graphs]
    store.load("urn:small", [])
    for graph in graphs:
        store.write_tables(graph.iri, graph.iris, graph.batches())
    names = tuple(graph.iri for graph in graphs)
    return lambda query, control=None: store.query(query, Scope(names, names), control)


@pytest.mark.parametrize("is_reused", [False, True])
def test_duckdb_reads_only_the_querys_files_and_cannot_be_reconfigured(is_reused, tmp_path):
    for name in ("allowed", "other"):
        (tmp_path / f"{name}.csv").write_text("a\n1\n")
    with connections.reuse(frozenset({tmp_path / "other.csv"})):
        allowed = frozenset({tmp_path / "allowed.csv"})
    with connections.reuse(allowed) if is_reused else connections.connect(allowed, tmp_path / "spill") as connection:
        assert connection.sql(f"FROM read_csv('{tmp_path}/allowed.csv')").fetchall() == [(1,)]
        for statement in (
            f"FROM read_csv('{tmp_path}/other.csv')",
            f"COPY (SELECT 1) TO '{tmp_path}/new.csv'",
            "SET enable_external_access = true",
            "SET autoinstall_known_extensions = true",
        ):
            with pytest.raises(duckdb.Error, match=r"disabled by configuration|configuration has been locked"):
                connection.execute(statement)
        settings = dict(connection.sql("SELECT name, value FROM duckdb_settings()").fetchall())
    for name in ("enable_external_access", "autoinstall_known_extensions", "autoload_known_extensions"):
        assert settings[name] == "false"


def test_a_querys_text_reaches_sql_only_as_values(ask, monkeypatch):
    statements, fetch = [], execution._fetch

    def recording(statement, relation, *rest):
        statements.append(relation.select([]))
        return fetch(statement, relation, *rest)

    monkeypatch.setattr(execution, "_fetch", recording)
    query = f"""SELECT (GROUP_CONCAT(?marked ; SEPARATOR = "'marked") AS ?marked2) {{
        ?s sos:name "{NAMES[4]}" ; sos:name ?marked . OPTIONAL {{ ?s <urn:marked> "marked"^^<urn:marked> }}
        FILTER (!REGEX(?marked, "marked'") && ?marked != "marked"@marked) }}"""
    assert ask(query).to_pandas().to_dict("list") == {"marked2": [NAMES[4]]}
    [sql] = statements
    assert "marked" not in sql and "DROP" not in sql


def test_a_large_job_spills_into_the_folder_that_it_is_given(tmp_path, monkeypatch):
    monkeypatch.setattr(connections, "MEMORY_LIMIT", "100MiB")
    monkeypatch.chdir(tmp_path)
    with connections.connect([], tmp_path / "spill") as connection:
        connection.execute("CREATE TABLE rows AS SELECT repeat(range::VARCHAR, 30) FROM range(1000000)")
        assert {each.parent.name for each in tmp_path.rglob("*.tmp")} == {"spill"}
    assert not list(tmp_path.iterdir())


def test_a_used_duckdb_keeps_no_view_caches_no_file_and_serves_one_query_at_a_time(tmp_path):
    file, databases = tmp_path / "rows.parquet", []
    for number in range(2):
        parquet.write_table(pa.table({"n": [number]}), file)
        with connections.reuse(frozenset({file})) as connection:
            assert connection.sql(f"FROM '{file}'").fetchall() == [(number,)]
            assert connection.sql("FROM duckdb_views() WHERE NOT internal").fetchall() == []
            connection.register("given", pa.table({"n": [1]}))
            connection.execute("CREATE TABLE IF NOT EXISTS mark (n INTEGER)")
            with connections.reuse(frozenset({file})) as beside:
                assert beside.sql("SHOW TABLES").fetchall() == []
        with connections.reuse(frozenset({file})) as connection:
            databases.append(connection.sql("SHOW TABLES").fetchall())
    assert databases == [[("mark",)]] * 2


def test_a_query_that_outgrows_a_used_duckdb_gets_its_own(ask, monkeypatch):
    query = "SELECT ?o { ?s sosa:hasSimpleResult ?o } ORDER BY ?s"
    wanted = rows_of(ask(query))
    monkeypatch.setattr(connections, "_idle", [])
    monkeypatch.setattr(connections, "REUSED_MEMORY_LIMIT", "64KiB")
    assert rows_of(ask(query)) == wanted and not connections._idle


def test_a_child_that_is_forked_after_a_query_can_exit():
    program = """
import os, signal, pyarrow
from sosynth.rewriter import connections
pyarrow.set_cpu_count(4)
with connections.reuse(frozenset()) as connection:
    connection.execute("SELECT 1")
if os.fork():
    print(os.wait()[1])
else:
    signal.alarm(10)
    with connections.reuse(frozenset()) as connection:
        connection.execute("SELECT 1")
"""
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout == "0\n"


@pytest.mark.parametrize("on_disk", [False, True])
def test_the_fallback_says_so_and_gives_the_same_rows(on_disk, ask, folder, monkeypatch):
    monkeypatch.setattr(querying, "IN_MEMORY_ROWS", 0 if on_disk else 10**6)
    notes = []
    rewritten = ask(
        "SELECT ?g ?s ?o { GRAPH ?g { ?s sosa:hasSimpleResult|sos:name ?o } }", QueryControl(notify=notes.append)
    )
    assert notes == []
    query = "SELECT ?g ?s ?o { GRAPH ?g { ?s !a ?o ; ?p ?o } FILTER (?p IN (sosa:hasSimpleResult, sos:name)) }"
    assert_same(set(rows_of(ask(query, QueryControl(notify=notes.append)))), rows_of(rewritten), query)
    assert notes == ["This query runs on Oxigraph, which is slower, because of a negated property set."]
    assert not list(folder.glob(".spill*"))


@pytest.mark.parametrize("predicate", [REWRITTEN, ON_OXIGRAPH])
def test_a_stopped_query_leaves_nothing_running(predicate, ask):
    threads = set(threading.enumerate())
    with pytest.raises(QueryTimeout):
        ask(ENDLESS.format(predicate, NEEDS_ALL), QueryControl(1))
    control = QueryControl()
    threading.Timer(1, control.cancel).start()
    with pytest.raises(QueryCancelled):
        ask(ENDLESS.format(predicate, NEEDS_ALL), control)
    for each in set(threading.enumerate()) - threads:
        each.join(30)
        assert not each.is_alive()


def test_a_result_past_a_limit_is_refused_while_it_grows(ask, monkeypatch):
    product = "SELECT ?b { ?a sos:name ?b . [] sos:name [] . [] sos:name [] . [] sos:name [] . [] sos:name [] }"
    with pytest.raises(QueryError, match="over 1 MiB"):
        ask(product, QueryControl(max_bytes=2**20))
    monkeypatch.setattr(results, "MAX_ROWS", 1000)
    with pytest.raises(QueryError, match="more than 1,000 rows"):
        ask(product)


@pytest.mark.parametrize("start", ["'P01'", "?name"])
def test_a_text_that_keeps_doubling_is_left_to_a_process_that_can_be_killed(start, ask):
    doubled = " ".join(f"BIND (CONCAT(?t{step}, ?t{step}) AS ?t{step + 1})" for step in range(17))
    where, notes = f"?s attr:age ?name BIND ({start} AS ?t0) {doubled}", []
    rows = ask(f"SELECT (STRLEN(?t17) AS ?n) {{ {where} }}", QueryControl(notify=notes.append)).to_pandas()
    assert rows["n"][0] >= 2**18 and "such a long text" in notes[0]


def test_queries_that_would_make_huge_sql_are_answered(ask):
    doubled = " ".join(f"BIND (IF(?v{step} > 0, ?v{step} + ?v{step}, ?v{step}) AS ?v{step + 1})" for step in range(40))
    rows = ask(
        f"SELECT DISTINCT ?v40 {{ ?o sosa:hasSimpleResult ?v0 {doubled} FILTER (?v40 = {7 * 2**40}) }}",
        QueryControl(60),
    )
    assert list(rows.to_pandas()["v40"]) == [7 * 2**40]
    members = ", ".join(map(str, range(61, 3000)))
    rows = ask(f"SELECT DISTINCT ?v {{ ?o sosa:hasSimpleResult ?v FILTER (?v IN ({members})) }}", QueryControl(60))
    assert set(rows.to_pandas()["v"]) == {72, 900, 1234}
