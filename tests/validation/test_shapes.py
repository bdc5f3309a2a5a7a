import pytest
from pandas.testing import assert_frame_equal
from validation.samples import EX, SAMPLE, SHAPES, checked, copy_of, parse

from sosynth.observations.vocabulary import Property, Vocabulary
from sosynth.rdf.namespaces import SHAPES_FILE, data_folder, iri, node, ontology
from sosynth.validation import check, file_blocks
from sosynth.validation.files import file_triples
from support import shared

NOON = '"2016-04-12T12:00:00"^^xsd:dateTime'
BACKWARDS = 'time:hasBeginning [ time:inXSDDateTime "2016-04-14T00:00:00"^^xsd:dateTime ] ; time:hasEnd :end'
BOUNDS = "time:hasBeginning :start ; time:hasEnd :end"
# Each shape, with a change to one node of the sample that breaks it.
BREAKS = {
    "subject": (":pulse", "sosa:hasFeatureOfInterest", ""),
    "property": (":pulse", "sosa:observedProperty", ""),
    "sensor": (":pulse", "sosa:madeBySensor", '"watch"'),
    "result": (":pulse", "sosa:hasSimpleResult", ""),
    "time": (":pulse", "sosa:resultTime", ""),
    "oneSubject": (":pulse", "sosa:hasFeatureOfInterest", ":ann, :bob"),
    "oneProperty": (":pulse", "sosa:observedProperty", "prop:heart-rate, prop:steps"),
    "oneSensor": (":pulse", "sosa:madeBySensor", ":watch, :phone"),
    "oneResult": (":pulse", "sosa:hasSimpleResult", "61, 62"),
    "oneTime": (":pulse", "sosa:resultTime", f'{NOON}, "2016-04-12T13:00:00"^^xsd:dateTime'),
    "resultTime": (":pulse", "sosa:resultTime", '"2016-02-30T00:00:00"^^xsd:dateTime'),
    "phenomenonTime": (":sitting", "sosa:phenomenonTime", NOON),
    "during": (":pulse", "sos:during", ":nothing"),
    "inEpisode": (":pulse", "sos:inEpisode", '"visit"'),
    "plain": (":sitting", "sosa:resultTime", ""),
    "order": (":sitting", "sosa:phenomenonTime", f"[ {BACKWARDS} ]"),
    "state": (":door", "sosa:hasSimpleResult", "1e0"),
    "number": (":pulse", "sosa:hasSimpleResult", '"high"'),
    "minimum": (":pulse", "sosa:hasSimpleResult", "19.9"),
    "maximum": (":pulse", "sosa:hasSimpleResult", "879"),
    "duration": (":sitting", "sosa:hasSimpleResult", "1441e0"),
    "minutes": (":sitting", "sosa:phenomenonTime", f'[ {BOUNDS} ; sos:period "day" ; sos:minutes -1 ]'),
    "atEnd": (":sitting", "sosa:resultTime", NOON),
    "declaredProperty": (":pulse", "sosa:observedProperty", "prop:heartrate"),
    "knownProperty": (":pulse", "sosa:observedProperty", ":rainfall"),
    "beginning": (":day", "time:hasBeginning", ""),
    "end": (":day", "time:hasEnd", ":start, :end"),
    "name": (":ann", "sos:name", ""),
    "nominalDates": (":ann", "sos:hasNominalDates", '"yes"'),
    "wornAt": (":watch", "sos:wornAt", ":nose"),
    "period": (":day", "sos:period", '"daily"'),
    "week": (":day", "sos:week", '"15"'),
    "ofSubject": (":visit", "sos:ofSubject", ""),
    "started": (":sleep", "prov:startedAtTime", '"2016-04-12"^^xsd:dateTime'),
    "ended": (":stride", "prov:endedAtTime", ""),
    "within": (":both", "sos:within", ":sleep"),
    "phase": (":phase", "sos:phase", "sos:Walking"),
    "inStride": (":phase", "sos:inStride", ":visit"),
    "side": (":stride", "sos:side", "sos:Wrist"),
    "strideSeconds": (":stride", "sos:strideSeconds", ""),
    "stanceSeconds": (":stride", "sos:stanceSeconds", '"long"'),
    "ofProperty": (":series", "sos:ofProperty", '"steps"'),
    "count": (":series", "sos:count", "-1"),
    "totals": (":series", "sos:lowest", '"9"'),
    "onDay": (":total", "sos:onDay", ""),
    "sum": (":total", "sos:sum", ""),
    "unit": ("prop:mood", "qudt:hasUnit", ":smile"),
    "range": ("prop:mood", "sos:plausibleMinimum", "6"),
    "kind": (":real", "sos:kind", '"weekly"'),
    "hasPart": (":real", "dct:hasPart", ":part, :file"),
    "graph": (":real", "sos:graph", ":g, :other"),
    "real": (":real", "sos:origin", '"synthetic"'),
    "synthetic": (":fake", "sos:origin", '"real"'),
    "hash": (":file", "sos:contentHash", '""'),
    "generatedBy": (":model", "prov:wasGeneratedBy", ""),
    "mainGraph": (":part", "sos:mainGraph", ""),
    "observations": (":part", "sos:observations", "1.5"),
    "used": (":sampling", "prov:used", ""),
    "seed": (":fit", "sos:seed", '"0"'),
    "generator": (":fit", "sos:generator", ""),
    "holdout": (":fit", "sos:holdout", "20"),
    "dataKey": (":ledger", "sos:dataKey", ""),
    "epsilonBudget": (":ledger", "sos:epsilonBudget", "-1e0"),
    "inLedger": (":charge", "sos:inLedger", ":fit"),
    "epsilon": (":charge", "sos:epsilon", "0e0"),
    "delta": (":charge", "sos:delta", "1e0"),
    "evaluated": (":evaluation", "sos:evaluated", ""),
    "verdicts": (":evaluation", "sos:privacy", '"good"'),
    "metric": (":score", "dqv:isMeasurementOf", ""),
}
SEVERITIES = {"minimum": "warning", "maximum": "warning", "duration": "warning", "knownProperty": "info"}
ELSEWHERE = {"declaredProperty": iri("prop:heartrate"), "knownProperty": f"{EX}rainfall"}


@pytest.fixture(scope="module")
def broken():
    return parse(SAMPLE) + [each for shape, change in BREAKS.items() for each in copy_of(*change, f"breaks-{shape}")]


def test_the_sample_has_no_result():
    report = checked(parse(SAMPLE))
    assert report.conforms and report.results.empty and report.checked == 26


def test_the_ontology_keeps_to_its_own_shapes():
    report = checked(quad.triple for quad in ontology())
    assert report.results.empty and report.checked == len(Vocabulary())


def test_every_shape_with_a_message_has_a_fixture():
    triples = file_triples(data_folder("sosynth_ontology") / SHAPES_FILE)
    assert {s.value for s, p, _ in triples if p == node("sh:message")} == {SHAPES + name for name in BREAKS}


def test_each_fixture_breaks_its_shape_and_no_other(broken):
    found = set(checked(broken).results[["focus", "shape", "severity"]].itertuples(index=False, name=None))
    expected = {
        (ELSEWHERE.get(name, f"{EX}breaks-{name}"), SHAPES + name, SEVERITIES.get(name, "violation")) for name in BREAKS
    }
    # With no time of its own, an observation's time is not its period's end either.
    assert found == expected | {(f"{EX}breaks-plain", f"{SHAPES}atEnd", "violation")}


def test_pyshacl_finds_the_same_in_the_fixtures(broken):
    assert_frame_equal(checked(broken, engine="pyshacl").results, checked(broken).results)


@pytest.mark.parametrize("value", ['"NaN"^^xsd:double', '"INF"^^xsd:double', '"-INF"^^xsd:double', "1e999", "true"])
def test_what_is_no_finite_number_is_a_violation_and_no_warning(value):
    report = checked(parse(SAMPLE) + copy_of(":pulse", "sosa:hasSimpleResult", value))
    assert list(report.results["shape"]) == [SHAPES + "number"]


@pytest.mark.parametrize(
    "change",
    [
        (":pulse", "sosa:hasSimpleResult", "20"),
        (":pulse", "sosa:hasSimpleResult", '"300"^^xsd:int'),
        (":sitting", "sosa:hasSimpleResult", "1440.0"),
        (":sitting", "sosa:observedProperty", "prop:sensor-reading"),
        (":pulse", "sosa:phenomenonTime", ":start"),
    ],
)
def test_bounds_and_other_spellings_pass(change):
    assert checked(parse(SAMPLE) + copy_of(*change)).results.empty


def test_a_declared_property_brings_its_range_and_is_not_counted():
    vocabulary = Vocabulary([Property("stress", "1", minimum=0, maximum=10)])
    report = checked(parse(SAMPLE) + copy_of(":pulse", "sosa:observedProperty", "prop:stress"), vocabulary)
    assert list(report.results["shape"]) == [SHAPES + "maximum"]
    assert report.conforms and report.checked == 27


@pytest.mark.parametrize(
    ("name", "faulty"),
    [
        ("iphone_barometer-sosa.ttl", set()),
        ("02-homo-vs-summar-collection.ttl", set()),
        ("apartment-134.ttl", {"235714", "235754"}),  # Neither names its feature of interest.
    ],
)
def test_the_examples_of_the_w3c(name, faulty):
    report = check(file_blocks(shared(f"standards/examples/{name}")), Vocabulary())
    violations = report.results[report.results["severity"] == "violation"]
    assert {focus.rsplit("/", 1)[1] for focus in violations["focus"]} == faulty
    assert report.conforms == (not faulty)
