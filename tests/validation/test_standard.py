"""W3C's SHACL core test suite, and the regular expressions of XPath."""

import re
import tarfile
from collections import Counter
from pathlib import Path

import pyoxigraph as ox
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from validation.samples import checked, parse, shapes_file

from sosynth.observations.vocabulary import Vocabulary
from sosynth.rdf.namespaces import node
from sosynth.validation import check, file_blocks
from sosynth.validation.patterns import python_pattern
from support import shared

FIELDS = ("focusNode", "value", "resultPath", "resultSeverity", "sourceShape", "sourceConstraintComponent")


def objects(graph, subject, name):
    return [quad.object for quad in graph if quad.subject == subject and quad.predicate == node(name)]


def outline(graph, term):
    """A path as nested tuples, so that two spellings of it compare equal."""
    if not isinstance(term, ox.BlankNode):
        return term
    return frozenset((quad.predicate, outline(graph, quad.object)) for quad in graph if quad.subject == term)


def results(graph, report, fields):
    def field(result, name):
        found = objects(graph, result, f"sh:{name}")
        return frozenset(outline(graph if name == "resultPath" else [], each) for each in found)

    return Counter(tuple(field(each, name) for name in fields) for each in objects(graph, report, "sh:result"))


@pytest.fixture(scope="module")
def suite(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shacl")
    with tarfile.open(shared("standards/w3c-shacl-tests.tar.gz")) as archive:
        archive.extractall(folder, filter="data")
    cases = []
    for path in sorted(folder.glob("tests/core/*/*.ttl")):
        graph = list(ox.parse(path=path, base_iri=path.as_uri()))
        found = {
            quad.predicate.value.rsplit("#")[-1]: quad.object
            for quad in graph
            if "w3.org" in str(quad.predicate) and "test" in str(quad.predicate)
        }
        if "dataGraph" in found:
            data, shapes = (path.with_name(Path(found[name].value).name) for name in ("dataGraph", "shapesGraph"))
            cases.append((path.stem, data, shapes, graph, found["result"]))
    return cases


@pytest.mark.parametrize("engine", ["fast", "pyshacl"])
def test_every_core_test_gives_the_expected_report(suite, engine, monkeypatch):
    # The suite's graphs stand alone, and pySHACL would spend most of its time on the ontology beside them.
    monkeypatch.setattr("sosynth.validation.checking._ontology_blocks", list)
    assert len(suite) == 98
    for name, data, shapes, expected, expected_report in suite:
        turtle = check(file_blocks(data), Vocabulary(), shapes=shapes, engine=engine).to_turtle()
        graph = list(ox.parse(turtle, ox.RdfFormat.TURTLE))
        report = next(quad.subject for quad in graph if quad.object == node("sh:ValidationReport"))
        has_messages = any(quad.predicate == node("sh:resultMessage") for quad in expected)
        fields = (*FIELDS, "resultMessage") if has_messages else FIELDS
        assert results(graph, report, fields) == results(expected, expected_report, fields), name
        assert objects(graph, report, "sh:conforms") == objects(expected, expected_report, "sh:conforms"), name


PATTERNS = [
    ("^P[0-9]+$", "", "P01", "P01\n"),
    ("^P[0-9]+$", "m", "P01\nx", "P01x"),
    ("^a.b$", "s", "a\nb", "ab"),
    ("^a.b$", "", "a b", "a\rb"),
    ("^a b$", "x", "ab", "a b"),
    ("^a [ ] #b$", "x", "a #b", "a "),
    (r"^\p{Lu}", "", "Éb", "ab"),
    (r"^\w+$", "", "a+", "a_"),
    (r"^\s$", "", "\t", "\N{NO-BREAK SPACE}"),
    ("^[a-z-[aeiou]]+$", "i", "Xyz", "xaz"),
    ("a.b", "q", "a.b", "axb"),
]


@pytest.mark.parametrize("delegated", ["", "sh:closed false ;"], ids=["fast", "pyshacl"])
def test_patterns_follow_xpath(tmp_path, delegated):
    shapes, data = "", ""
    for index, (pattern, flags, good, bad) in enumerate(PATTERNS):
        shapes += f':S{index} sh:targetObjectsOf :p{index} ; {delegated} sh:flags "{flags}" ;'
        shapes += f"sh:pattern {ox.Literal(pattern)} ."
        data += f":a :p{index} {ox.Literal(good)}, {ox.Literal(bad)} ."
    report = checked(parse(data), shapes=shapes_file(tmp_path, shapes))
    assert sorted(report.results["value"]) == sorted(str(ox.Literal(bad)) for *_, bad in PATTERNS)


@given(st.lists(st.sampled_from([*"ab-|?*+^$() ", "[a-b]", "[.]", "{2}"]), max_size=6), st.text("ab.- \n", max_size=4))
def test_a_pattern_that_needs_no_translator_means_what_its_translation_does(parts, text):
    try:
        # With no dot in the pattern, the flag `s` changes nothing but the way taken.
        direct, translated = python_pattern("".join(parts)), python_pattern("".join(parts), "s")
    except ValueError:
        assume(False)
    assert bool(re.search(direct, text)) == bool(re.search(translated, text))
