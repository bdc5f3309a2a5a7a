import json

import rdflib
from rdflib.collection import Collection
from rdflib.namespace import SH
from validation.samples import EX, SAMPLE, checked, copy_of, parse

from sosynth.rdf.namespaces import iri


def with_values(*values):
    copies = (copy_of(":pulse", "sosa:hasSimpleResult", value, f"o{at + 8}") for at, value in enumerate(values))
    return checked(parse(SAMPLE) + [triple for copy in copies for triple in copy])


def test_nothing_checked_does_not_pass():
    for triples in ([], parse(":a a :Observation .")):
        report = checked(triples)
        assert report.checked == 0 and not report.conforms and "0 nodes checked" in report.summary()


def test_a_subclass_of_observation_is_checked():
    report = checked(parse(":a a :Reading . :Reading rdfs:subClassOf sosa:Observation ."))
    assert report.checked == 1 and report.counts["violation"] == 5


def test_the_summary_groups_by_message_and_shows_a_few_values():
    assert with_values("400", "500", "600", "700", '"hi\\u001b[2J"').summary().splitlines() == [
        "Does not conform: 31 nodes checked, 1 violation, 4 warnings.",
        "",
        "violation (1): the value is not a finite number, and its property is a quantity",
        f"  {EX}o12  (hi [2J)",
        "",
        "warning (4): the value is above the plausible maximum of its property",
        f"  {EX}o8  (heart-rate 400)",
        f"  {EX}o9  (heart-rate 500)",
        f"  {EX}o10  (heart-rate 600)",
        "  and 1 more",
    ]


def test_a_warning_passes_here_but_not_in_the_w3c_report():
    for report, by_the_standard in ((with_values("400"), False), (with_values("70"), True)):
        graph = rdflib.Graph().parse(data=report.to_turtle())
        assert report.conforms and [each.value for each in graph.objects(None, SH.conforms)] == [by_the_standard]


def test_the_w3c_report_keeps_paths_and_values_as_rdf():
    report = checked(parse(SAMPLE) + copy_of(":pulse", "sosa:madeBySensor", '"a \\"b\\" ] ."'))
    graph = rdflib.Graph().parse(data=report.to_turtle())
    (result,) = graph.objects(None, SH.result)
    assert graph.value(result, SH.focusNode) == rdflib.URIRef(f"{EX}copy")
    assert graph.value(result, SH.value) == rdflib.Literal('a "b" ] .')
    assert graph.value(result, SH.sourceConstraintComponent) == SH.NodeKindConstraintComponent
    ways = Collection(graph, graph.value(graph.value(result, SH.resultPath), SH.alternativePath))
    assert str(ways[0]) == iri("sosa:madeBySensor")
    assert str(graph.value(ways[1], SH.inversePath)) == iri("sosa:madeObservation")


def test_the_dictionary_is_json():
    found = json.loads(json.dumps(with_values("400").to_dict()))
    assert (found["conforms"], found["checked"], found["counts"]["warning"]) == (True, 27, 1)
    assert list(found["results"][0]) == ["focus", "severity", "message", "path", "value", "shape", "component"]
