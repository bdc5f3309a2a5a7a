import pandas as pd
import pyoxigraph as ox
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sosynth.errors import InputError
from sosynth.ingest import read_files
from sosynth.plugin import PREFIXES
from sosynth_plugins.importers.sosa import reader, triple_index
from sosynth_plugins.importers.sosa.properties import unit_code
from support import shared

OTHERS = {
    "": "http://example.org/",
    "cdt": "http://w3id.org/lindt/custom_datatypes#",
    "om": "http://www.ontology-of-units-of-measure.org/resource/om-2/",
}
HEAD = "".join(f"@prefix {name}: <{text}> .\n" for name, text in (PREFIXES | OTHERS).items())
WHEN = 'sosa:resultTime "2020-01-01T10:00:00Z"^^xsd:dateTime'
USUAL = f"sosa:hasFeatureOfInterest :P01 ; {WHEN}"


def read(folder, text, head=HEAD, **options):
    (folder / "data").write_text(head + text)
    return read_files(folder / "data", **options)


def rows(parsed, *columns):
    return parsed.frame[list(columns)].values.tolist()


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        (
            "02-homo-vs-summar-collection",
            [["Sample_1", "op2", f"r{n}", "s4" if n < 98 else "s5"] for n in range(96, 100)],
        ),
        ("apartment-134", [["subject-1", "electric-consumption", 22.4, "sensor/926"]]),
        ("house134", [["134g1", "soil-ph", 6.1, ""]]),
        (
            "iphone_barometer-sosa",
            [["earthAtmosphere", "atmospheric-pressure", hpa, "BMP282"] for hpa in (1021.45, 1019.36)],
        ),
    ],
)
def test_the_w3c_examples(name, expected):
    path = shared(f"standards/examples/{name}.ttl")
    parsed, store = read_files(path), ox.Store()
    assert rows(parsed, "subject", "property", "state" if name[0] == "0" else "value", "sensor") == expected
    store.load(path=path)
    acts = "{ ?act a ?class FILTER (?class IN (sosa:Observation, sosa:Actuation, sosa:Sampling)) }"
    found = store.query(
        f"SELECT DISTINCT ?act {{ {acts} UNION {{ [] sosa:madeObservation ?act }} }}", prefixes=PREFIXES
    )
    assert (parsed.read, parsed.problems) == (len(list(found)), [])


def test_the_folder_of_examples():
    parsed = read_files(shared("standards/examples"))
    assert (len(parsed.frame), parsed.problems, parsed.ignored) == (8, [], [])
    units = {each.name: each.unit for each in parsed.vocabulary.declared}
    assert units == {"op2": None, "electric-consumption": "kW.h", "soil-ph": "[pH]", "atmospheric-pressure": "hPa"}
    assert "35-207306" not in parsed.frame.to_csv()


@pytest.mark.parametrize(
    ("observed", "result"),
    [
        ("prop:body-weight", "sosa:hasSimpleResult 70"),
        (":bodyWeight", 'sosa:hasSimpleResult "70" ; qudt:unit unit:KiloGM'),
        ("<http://loinc.org/rdf#29463-7>", 'sosa:hasSimpleResult "7e4 g"^^cdt:ucum'),
        ('[ rdfs:label "Body weight"@en ]', "sosa:hasResult [ qudt:numericValue 70000 ; qudt:unit unit:GM ]"),
        ("[ a :BodyWeight ]", "sosa:hasResult [ qudt:quantityValue [ qudt:value 70 ; qudt:hasUnit unit:KiloGM ] ]"),
        (":body_weight", "sosa:hasResult [ om:hasNumericalValue 70000 ; om:hasUnit om:gram ]"),
        (":body_weight", 'sosa:hasSimpleResult 70000 ; qudt:hasUnit [ qudt:ucumCode "g" ]'),
        ("[ owl:sameAs <https://loinc.org/29463-7> ; qudt:hasUnit unit:GM ]", "sosa:hasSimpleResult 70000"),
    ],
)
def test_ways_to_state_a_property_and_a_result(tmp_path, observed, result):
    parsed = read(tmp_path, f"[] sosa:observedProperty {observed} ; {result} ; {USUAL} .")
    assert rows(parsed, "subject", "property", "value") == [["P01", "body-weight", 70]]


def test_inverse_properties_and_nested_collections(tmp_path):
    text = f"""
        :study sosa:hasMember :visit ; sosa:hasFeatureOfInterest :P01 ; sosa:madeBySensor :watch, :strap .
        :visit sosa:hasMember :study, :one ; sosa:phenomenonTime "2019-05-05"^^xsd:date .
        :two sosa:isMemberOf :visit ; {WHEN} .
        :watch sosa:madeObservation :one, :two ; sosa:observes :steps .
        :P02 sosa:isFeatureOfInterestOf :two .
        [] sosa:isResultOf :one ; rdf:value 1 . [] sosa:isResultOf :two ; rdf:value 2 .
    """
    assert sorted(rows(read(tmp_path, text), "subject", "property", "period", "time", "value", "sensor")) == [
        ["P01", "steps", "day", pd.Timestamp("2019-05-05"), 1, "watch"],
        ["P02", "steps", "instant", pd.Timestamp("2020-01-01 10:00"), 2, "watch"],
    ]


def test_values_that_do_not_convert_are_never_pooled(tmp_path):
    results = [
        '"1 kW"^^cdt:ucum',
        '"500 W"^^cdt:ucum',
        '"3 kg"^^cdt:ucum',
        "4",
        "true",
        "5 ; qudt:unit :Foo",
        "6 ; qudt:unit :Bar",
    ]
    parsed = read(
        tmp_path,
        "".join(f"[] sosa:observedProperty :load ; {USUAL} ; sosa:hasSimpleResult {each} ." for each in results),
    )
    assert rows(parsed, "property", "value")[:2] == [["load", 1], ["load", 0.5]]
    assert parsed.frame["property"].tolist()[2:] == ["load-kg", "load-number", "load-state", "load-foo", "load-bar"]


def test_different_nodes_never_share_a_name(tmp_path):
    for file, places in (("a.ttl", ["house/1/bed", "house/2/bed"]), ("b.ttl", ["house/1/bed", "ward/bed", "inn/bed"])):
        facts = (f"[] sosa:hasFeatureOfInterest <{each}> ; sosa:observedProperty <{each}#warmth> ;" for each in places)
        (tmp_path / file).write_text(HEAD + "".join(f"{each} sosa:hasSimpleResult 1 ; {WHEN} ." for each in facts))
    parsed = read_files(tmp_path)
    assert parsed.frame["subject"].tolist() == ["1/bed", "2/bed", "ward/bed", "inn/bed"]
    assert (parsed.frame["property"].nunique(), parsed.skipped) == (4, {"exact repeat": 1})


def test_what_cannot_be_read_is_named(tmp_path):
    text = f"""
        :two sosa:observedProperty :steps ; sosa:hasSimpleResult 1, 2 ; {USUAL} .
        :late sosa:observedProperty :steps ; sosa:hasSimpleResult 1 ;
            sosa:resultTime "soon" ; sosa:hasFeatureOfInterest :P01 .
        :mass sosa:observedProperty :steps ; sosa:hasSimpleResult "1 kg"^^cdt:ucum ; {USUAL} .
        :open sosa:observedProperty :steps ; sosa:hasSimpleResult 1 ; sosa:phenomenonTime [ time:hasEnd "2020-01-01" ] .
    """
    parsed = read(tmp_path, text)
    assert [str(each).split("data", 1)[1] for each in parsed.problems] == [
        " <http://example.org/two>: more than one result",
        " <http://example.org/late>: 'soon' is not a time",
        ": cannot convert steps from kg to {steps}",
    ]
    assert parsed.skipped == {"a period with only one end": 1}
    with pytest.raises(InputError, match=rf"data:{HEAD.count(chr(10)) + 1}: not valid RDF"):
        read(tmp_path, ":a :b nonsense .")


START = '"2024-01-02T08:00:00Z"^^xsd:dateTime'
END = '"2024-01-02T09:30:00Z"^^xsd:dateTime'


@pytest.mark.parametrize(
    "when",
    [
        f"sosa:startTime {START} ; sosa:endTime {END} ; {WHEN}",
        f'sosa:phenomenonTime [ time:hasBeginning [ time:inXSDDateTime {START} ] ; time:hasXSDDuration "PT1H30M" ]',
        f"sosa:phenomenonTime [ time:hasEnd {END} ; time:hasDurationDescription [ time:hours 1 ; time:minutes 30 ] ]",
        f"""sosa:phenomenonTime [ time:hasBeginning {START} ;
            time:hasDuration [ time:numericDuration 1.5 ; time:unitType time:unitHour ] ]""",
    ],
)
def test_ways_to_state_a_period(tmp_path, when):
    parsed = read(tmp_path, f"[] sosa:observedProperty :steps ; sosa:hasSimpleResult 1 ; {when} .")
    assert rows(parsed, "time", "end", "offset", "end_offset") == [
        [pd.Timestamp("2024-01-02 08:00"), pd.Timestamp("2024-01-02 09:30"), 0, 0]
    ]


def test_a_duration_of_no_fixed_length_is_named(tmp_path):
    when = f'sosa:phenomenonTime [ time:hasBeginning {START} ; time:hasXSDDuration "P1M" ]'
    parsed = read(tmp_path, f"[] sosa:observedProperty :steps ; sosa:hasSimpleResult 1 ; {when} .")
    assert "'P1M' is not a time" in str(*parsed.problems)


def test_qudt_names_are_not_taken_for_common_spellings():
    names = ["MicroS", "PER-MIN", "KiloCAL_TH", "MilliL-PER-KiloGM-MIN", "MI_N", "C"]
    assert [unit_code(PREFIXES["unit"] + name) for name in names] == [
        "uS",
        "/min",
        "kcal",
        "mL/kg/min",
        "{mi-n}",
        "{c}",
    ]


def test_the_shared_cases():
    files = [shared(f"cases/files/sosa/sosa_{name}.ttl") for name in ("units", "breath", "start", "dur")]
    assert [rows(read_files(each), "property", "period", "value") for each in files] == [
        [["body-weight", "instant", 63.5029318]],
        [["respiratory-rate", "instant", 14]],
        *[[["steps", "hour", 900]]] * 2,
    ]


def test_a_unit_is_never_assumed_and_a_code_for_24_hours_is_a_day(tmp_path):
    facts = [(":bodyWeight", 176), (":heartRate", 60), ("<https://loinc.org/41950-7>", 9000)]
    parsed = read(
        tmp_path, "".join(f"[] sosa:observedProperty {p} ; sosa:hasSimpleResult {n} ; {USUAL} ." for p, n in facts)
    )
    assert rows(parsed, "property", "period") == [
        ["body-weight-number", "instant"],
        ["heart-rate", "instant"],
        ["steps", "day"],
    ]


def test_a_day_may_end_at_24(tmp_path):
    day = '[ time:hasBeginning "2020-01-01+02:00" ; time:hasEnd [ time:inXSDDateTime "2020-01-01T24:00:00+02:00" ] ]'
    parsed = read(tmp_path, f"[] sosa:observedProperty :steps ; sosa:hasSimpleResult 1 ; sosa:phenomenonTime {day} .")
    assert rows(parsed, "period", "end", "offset") == [["day", pd.Timestamp("2020-01-02"), 120]]


@pytest.mark.parametrize("name", ["N_TRIPLES", "N_QUADS", "TRIG", "RDF_XML", "JSON_LD"])
def test_every_syntax_gives_the_same(tmp_path, name, monkeypatch):
    path, form = shared("standards/examples/iphone_barometer-sosa.ttl"), getattr(ox.RdfFormat, name)
    expected = read_files(path).frame
    named = ox.NamedNode("urn:graph") if form.supports_datasets else ox.DefaultGraph()
    text = ox.serialize((ox.Quad(*quad.triple, named) for quad in ox.parse(path=path)), format=form).decode()
    monkeypatch.setattr(triple_index, "_BLOCK", 500)
    monkeypatch.setattr(reader, "BATCH_ROWS", 1)
    assert read(tmp_path, text.replace("\n", "\r\n"), head="\ufeff").frame.equals(expected)


XML = f'<rdf:RDF xmlns:rdf="{PREFIXES["rdf"]}" xmlns:sosa="{PREFIXES["sosa"]}">'
JSON = f'{{"@context": {{"sosa": "{PREFIXES["sosa"]}"}}, "sosa:note": '
PAST_THE_LIMITS = {
    "triple terms": HEAD + ":a :b " + "<<( :a :b " * 50_000 + "1" + ")>>" * 50_000 + " .",
    "nested deeper": JSON + '{"sosa:a": "]]\\"}", "sosa:b": ' * 5_000 + "1" + "}" * 5_001,
    "deeper than": XML + "<sosa:A><sosa:b>" * 5_000,
    "entit": f'<!DOCTYPE rdf:RDF [<!ENTITY a "b">]>{XML}</rdf:RDF>',
    "nothing is fetched": f'{{"@context": "context.jsonld", "@type": "{PREFIXES["sosa"]}Observation"}}',
    "grows too much": f"@prefix : <urn:{'x' * 100_000}> . :a :b " + ":c, " * 5_000 + ":c .",
    "new properties": HEAD
    + "".join(f"[] sosa:observedProperty :p{n} ; sosa:hasSimpleResult 1 ; {USUAL} ." for n in range(1_001)),
}


@pytest.mark.parametrize("cause", PAST_THE_LIMITS)
def test_limits(tmp_path, cause):
    with pytest.raises(InputError, match=cause):
        read(tmp_path, PAST_THE_LIMITS[cause], head="")


def test_other_files_are_left_alone(tmp_path):
    others = {"route.gpx": "<gpx><trk></trk></gpx>", "a.json": '{"@id": "x"}', "q.rq": "PREFIX a: <urn:a> ASK {}"}
    for name, text in others.items():
        (tmp_path / name).write_text(text)
    parsed = read_files([tmp_path, shared("standards/sosa.ttl")])
    assert (len(parsed.ignored), parsed.read, "no SOSA observations" in parsed.notes[0]) == (3, 0, True)


NODES = [":a", ":b", "_:c", "prop:steps", "<urn:1>"]
LITERALS = ["1", '""', '"x\\n\\""', '"2020-01-01"', '"1 ("^^cdt:ucum', '"NaN"^^xsd:double', "<<( :a :b 1 )>>"]
PREDICATES = """sosa:hasMember sosa:observedProperty sosa:hasSimpleResult sosa:hasResult sosa:resultTime
    sosa:madeBySensor sosa:phenomenonTime sosa:hasFeatureOfInterest time:hasBeginning time:hasEnd qudt:unit
    sosa:startTime sosa:endTime time:hasXSDDuration time:hours qudt:value
    qudt:ucumCode a sos:name sos:during sos:origin sos:plausibleMinimum qudt:hasUnit attr:sex rdfs:label"""
OBJECTS = st.sampled_from(NODES + LITERALS)


@settings(max_examples=20)
@given(
    OBJECTS,
    OBJECTS,
    st.lists(st.tuples(st.sampled_from(NODES), st.sampled_from(PREDICATES.split()), OBJECTS), max_size=8),
)
def test_any_graph_is_accounted_for_or_refused(tmp_path, observed, result, triples):
    text = f":o sosa:observedProperty {observed} ; sosa:hasResult {result} ; sosa:hasFeatureOfInterest :a ; {WHEN} ."
    try:
        assert read(tmp_path, text + "".join(f" {' '.join(each)} ." for each in triples)).read >= 1
    except InputError as error:
        assert "data" in str(error)
