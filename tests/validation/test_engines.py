"""The fast engine against pySHACL, on mutated data and on generated shapes."""

import subprocess
import sys

import pyoxigraph as ox
import pyshacl
import pytest
import rdflib
from hypothesis import example, given, settings
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal
from rdflib.namespace import SH
from validation.samples import EX, PROLOGUE, SAMPLE, checked, copy_of, nodes, parse, shapes_file

from sosynth.errors import UsageError
from sosynth.validation.shapes import ShapesGraph
from support import ROOT

TRIPLES = parse(SAMPLE)
OBSERVED = [
    index for index, each in enumerate(TRIPLES) if "/sosa/" in each.predicate.value or "/time#" in each.predicate.value
]
BEGINNING = [each.predicate for each in TRIPLES].index(*nodes("time:inXSDDateTime"))
ODD_VALUES = nodes("""
    0, -1, 19.5, 301e0, 1441e0, "61"^^xsd:int, "NaN"^^xsd:double, "INF"^^xsd:double, "x"^^xsd:double, "", "61", "on"@en,
    "a\\"b\\n", false, "2016-04-12"^^xsd:date, "2016-04-12"^^xsd:dateTime, "2016-13-12T00:00:00"^^xsd:dateTime,
    "2016-04-11T00:00:00"^^xsd:dateTime, "2016-04-14T00:00:00+01:00"^^xsd:dateTime,
    "2016-04-13T00:00:00Z"^^xsd:dateTimeStamp, prop:steps, prop:mood, prop:nothing, :nothing, sosa:Observation
""")
MUTATIONS = st.tuples(
    st.sampled_from(["drop", "replace", "add"]),
    st.sampled_from(OBSERVED) | st.integers(0, len(TRIPLES) - 1),
    st.sampled_from(ODD_VALUES) | st.sampled_from([each.object for each in TRIPLES]),
)


@settings(max_examples=20)
@example([("replace", BEGINNING, *nodes('"2016-13-12T00:00:00"^^xsd:dateTime'))])
@given(st.lists(MUTATIONS, min_size=3, max_size=12))
def test_both_engines_give_the_same_results_on_mutated_graphs(mutations):
    gone = {index for action, index, _ in mutations if action != "add"}
    triples = [each for index, each in enumerate(TRIPLES) if index not in gone]
    triples += [
        ox.Triple(TRIPLES[index].subject, TRIPLES[index].predicate, o) for how, index, o in mutations if how != "drop"
    ]
    fast, reference = checked(triples), checked(triples, engine="pyshacl")
    assert_frame_equal(fast.results, reference.results)
    assert fast.conforms == reference.conforms


THINGS = st.sampled_from([":a", ":b", ":c", ":d"])
PREDICATES = st.sampled_from([":p", ":q"])
CLASSES = st.sampled_from([":Upper", ":Lower"])
LITERALS = st.sampled_from(
    ["1", "2", "2.5", "true", '"x"', '"Xy"', '"é"@fr', '"2020-01-01"^^xsd:date', '"2020-01-01T00:00:00"^^xsd:dateTime']
)
VALUES = THINGS | LITERALS


def filled(template, *parts):
    return st.builds(template.format, *parts)


def listed(members, least=1):
    return st.lists(members, min_size=least, max_size=3).map(" ".join)


PATHS = st.recursive(
    PREDICATES,
    lambda inner: (
        filled("({})", listed(inner, 2))
        | filled("[ sh:alternativePath ({}) ]", listed(inner, 2))
        | filled("[ sh:inversePath {} ]", PREDICATES)
        | filled("[ sh:zeroOrOnePath {} ]", inner)
    ),
    max_leaves=3,
)
ON_VALUES = st.one_of(
    filled("sh:class {}", CLASSES),
    filled("sh:datatype xsd:{}", st.sampled_from(["integer", "string", "date", "dateTime", "boolean"])),
    filled("sh:nodeKind sh:{}", st.sampled_from(["IRI", "Literal", "BlankNodeOrIRI"])),
    filled("sh:{} {}", st.sampled_from(["minInclusive", "minExclusive", "maxInclusive", "maxExclusive"]), LITERALS),
    filled("sh:{} {}", st.sampled_from(["minLength", "maxLength"]), st.sampled_from([1, 2, 10, 19, 21])),
    st.sampled_from(['sh:pattern "^x"', 'sh:pattern "^x" ; sh:flags "i"', 'sh:pattern "[ab1]$"']),
    filled("sh:in ({})", listed(VALUES)),
    filled("sh:hasValue {}", VALUES),
    filled("sh:{} {}", st.sampled_from(["equals", "disjoint"]), PREDICATES),
)
ON_PATHS = filled("sh:{} {}", st.sampled_from(["minCount", "maxCount"]), st.integers(0, 2)) | filled(
    "sh:{} {}", st.sampled_from(["lessThan", "lessThanOrEquals"]), PREDICATES
)
CONSTRAINTS = st.recursive(
    ON_VALUES,
    lambda inner: (
        filled("sh:property [ sh:path {} ; {} ]", PATHS, inner | ON_PATHS)
        | filled("sh:{} [ {} ]", st.sampled_from(["not", "node"]), inner)
        | filled("sh:{} ({})", st.sampled_from(["and", "or", "xone"]), listed(filled("[ {} ]", inner)))
    ),
    max_leaves=4,
)
SHAPES = filled(
    "{} ; {} .",
    filled("sh:targetClass {}", CLASSES)
    | filled("sh:targetNode {}", VALUES)
    | filled("sh:target{}Of {}", st.sampled_from(["Subjects", "Objects"]), PREDICATES),
    CONSTRAINTS | filled("sh:path {} ; {}", PATHS, CONSTRAINTS | ON_PATHS),
)
FACTS = filled("{} {} {} .", THINGS, PREDICATES, VALUES) | filled("{} a {} .", THINGS, CLASSES)


@settings(max_examples=40)
@given(st.lists(SHAPES, min_size=6, max_size=8), st.lists(FACTS, min_size=10, max_size=20))
def test_generated_shapes_give_what_plain_pyshacl_gives(tmp_path, bodies, facts):
    shapes = "\n".join(
        f":shape{index} a sh:{'Property' if '; sh:path' in body else 'Node'}Shape ; {body}"
        for index, body in enumerate(bodies)
    )
    data = "\n".join([":Lower rdfs:subClassOf :Upper .", *facts])
    own = ShapesGraph(parse(shapes), "generated")
    assert all(own.shape(node) for node in own.targets)  # None is left to pySHACL.

    ours = rdflib.Graph().parse(data=checked(parse(data), shapes=shapes_file(tmp_path, shapes)).to_turtle())
    data_graph, shapes_graph = (rdflib.Graph().parse(data=PROLOGUE + each) for each in (data, shapes))
    assert results_in(ours) == results_in(pyshacl.validate(data_graph, shacl_graph=shapes_graph)[1])


def results_in(report):
    facts = (SH.focusNode, SH.value, SH.sourceConstraintComponent, SH.resultSeverity, SH.sourceShape)
    found = ([report.value(result, fact) for fact in facts] for result in report.objects(None, SH.result))
    return {tuple(None if isinstance(each, rdflib.BNode) else each for each in result) for result in found}


def test_a_double_equals_the_decimal_with_its_digits(tmp_path):
    shapes = shapes_file(tmp_path, ":S sh:targetObjectsOf :p ; sh:minInclusive 37.1 ; sh:maxInclusive 37.1 .")
    assert checked(parse(":a :p 37.1e0 ."), shapes=shapes).conforms


@pytest.mark.parametrize("engine", ["fast", "pyshacl"])
def test_what_cannot_be_compared_is_out_of_range(tmp_path, engine):
    shapes = shapes_file(tmp_path, ":S sh:targetObjectsOf :p ; sh:maxInclusive 5.5 .")
    data = parse(':a :p 5, "NaN"^^xsd:double, "x"^^xsd:double, "1 hPa"^^:ucum, "1" .')
    assert len(checked(data, shapes=shapes, engine=engine).results) == 4


def test_repeated_triples_count_once():
    assert checked(TRIPLES + TRIPLES).results.empty


def test_a_blank_node_for_a_time_is_a_result():
    report = checked(TRIPLES + copy_of(":sitting", "sosa:resultTime", "[]"))
    assert set(report.results["focus"]) == {f"{EX}copy"} and not report.conforms


def test_an_unknown_engine_is_wrong_usage():
    with pytest.raises(UsageError, match="choose fast or pyshacl"):
        checked(TRIPLES, engine="jena")


def test_the_gate_imports_neither_rdflib_nor_pyshacl():
    script = """
import sys
from validation.samples import *
values = ['"high"', '"NaN"^^xsd:double', "879"]
faults = [each for n, value in enumerate(values) for each in copy_of(":pulse", "sosa:hasSimpleResult", value, n)]
print(len(checked(parse(SAMPLE) + faults).results), {"rdflib", "pyshacl", "elementpath"} & set(sys.modules))
"""
    run = subprocess.run([sys.executable, "-c", script], cwd=ROOT / "tests", capture_output=True, text=True, check=True)
    assert run.stdout == "3 set()\n"
