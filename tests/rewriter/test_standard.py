"""W3C's SPARQL query tests. The rewriter must answer each as Oxigraph does, or leave it to Oxigraph."""

import re
import tarfile
from collections import Counter
from urllib.parse import urlsplit

import pyoxigraph as ox
from rewriter.oracle import assert_same, expected, rewritten

from sosynth.rewriter import RdfDataset
from sosynth.sparql.algebra import UnsupportedError
from sosynth.sparql.scope import Scope
from support import ROOT, shared

CASES = """PREFIX mf: <http://www.w3.org/2001/sw/DataAccess/tests/test-manifest#>
PREFIX qt: <http://www.w3.org/2001/sw/DataAccess/tests/test-query#>
SELECT ?query (GROUP_CONCAT(DISTINCT STR(?data)) AS ?default) (GROUP_CONCAT(DISTINCT STR(?graph)) AS ?named) {
  ?test a mf:QueryEvaluationTest ; mf:action ?action . ?action qt:query ?query .
  OPTIONAL { ?action qt:data ?data } OPTIONAL { ?action qt:graphData ?graph }
} GROUP BY ?test ?query ORDER BY ?test"""
DEFAULT = "urn:default"
ANY_ANSWER = re.compile(r"(?i)\b(REDUCED|NOW)\b")
"""The standard allows several answers to these."""


def path_of(url):
    return urlsplit(url).path


def cases(folder):
    for manifest in sorted(folder.rglob("manifest.ttl")):
        listing = ox.Store()
        listing.load(path=manifest, base_iri=manifest.as_uri())
        for query, default, named in listing.query(CASES):
            files = [each.value.split() if each else [] for each in (default, named)]
            quads = ox.Store()
            for url, graph in [*((each, DEFAULT) for each in files[0]), *((each, each) for each in files[1])]:
                quads.load(path=path_of(url), base_iri=url, to_graph=ox.NamedNode(graph))
            text = (folder / path_of(query.value)).read_text("utf-8")
            yield f"BASE <{query.value}>\n{text}", quads, Scope((DEFAULT,), tuple(files[1]))


def test_each_is_answered_as_by_oxigraph_and_the_manual_has_the_counts(tmp_path):
    with tarfile.open(shared("standards/w3c-sparql-tests.tar.gz")) as archive:
        archive.extractall(tmp_path, filter="data")
    outcomes = Counter()
    for query, quads, scope in cases(tmp_path):
        try:
            names, wanted = expected(quads, query, scope)
            found = rewritten(RdfDataset(scope, {}, quads), query, names, tmp_path / "spill")
        except SyntaxError:
            outcomes["refused"] += 1
        except UnsupportedError:
            outcomes["left"] += 1
        else:
            outcomes["rewritten"] += 1
            if not ANY_ANSWER.search(query):
                assert_same(found, wanted, query, ordered=bool(re.search(r"(?i)ORDER\s+BY[^}]*$", query)))
    claim = "{rewritten} are rewritten, {left} fall back, and {refused} is refused".format_map(outcomes)
    assert claim in " ".join((ROOT / "docs/queries.md").read_text("utf-8").split())
