import math
import re
from collections import Counter

import pandas as pd
import pytest

from sosynth.observations.frame import PHASES
from sosynth.observations.units import ucum
from sosynth.observations.vocabulary import Vocabulary
from sosynth.rdf.namespaces import PREFIXES, ontology
from support import ROOT, shared

OURS = 'STRSTARTS(STR(?term), "https://w3id.org/sosynth/")'
BUILT_IN = (
    'REGEX(STR(?term), "^http://www.w3.org/(1999/02/22-rdf-syntax-ns|2000/01/rdf-schema|2002/07/owl|2001/XMLSchema)#")'
)


def select(body, variables="?term"):
    rows = ontology().query(f"SELECT {variables} {{ {body} }}", prefixes=PREFIXES)
    return [tuple(each.value for each in row) if len(rows.variables) > 1 else row[0].value for row in rows]


def used_in(*folders, prefixes):
    pattern = re.compile(rf"(?<![\w/#-])({'|'.join(prefixes)}):([A-Za-z][\w-]*)")
    files = [
        each
        for name in folders
        for each in (ROOT / name).rglob("*")
        if each.suffix in (".py", ".rq", ".ru", ".md", ".ttl")
    ]
    return {PREFIXES[prefix] + name for file in files for prefix, name in pattern.findall(file.read_text("utf-8"))}


@pytest.mark.parametrize("annotation", ["rdfs:label", "skos:definition"])
def test_every_term_has_one_label_and_one_definition(annotation):
    terms = set(select(f"{{ ?term ?p ?o }} UNION {{ ?s ?term ?o }} UNION {{ ?s ?p ?term }} FILTER ({OURS})"))
    stated = Counter(select(f'?term {annotation} ?text FILTER (LANG(?text) = "en")'))
    assert len(terms) > 200 and {term for term in terms if stated[term] != 1} == set()


def test_every_term_in_code_queries_shapes_and_docs_is_defined():
    used = used_in("kg", "plugins", "queries", "ontology", "docs", prefixes=["sos"])
    used |= used_in("queries", "ontology", prefixes=["prop", "attr"])
    assert len(used) > 100 and used - set(select("?term skos:definition ?text")) == set()


@pytest.mark.parametrize(
    ("use", "declarations"),
    [
        ("?s ?term ?o FILTER isLiteral(?o)", "owl:DatatypeProperty, owl:AnnotationProperty"),
        ("?s ?term ?o FILTER (!isLiteral(?o))", "owl:ObjectProperty"),
        ("?s owl:onProperty|rdfs:subPropertyOf ?term", "owl:ObjectProperty, owl:DatatypeProperty"),
        ("?s a|rdfs:subClassOf|^rdfs:subClassOf|rdfs:domain|rdfs:range ?term", "owl:Class"),
        ("?s owl:disjointWith|owl:someValuesFrom|owl:members/rdf:rest*/rdf:first ?term", "owl:Class"),
    ],
)
def test_every_term_is_declared_as_owl_2_dl_asks(use, declarations):
    declared = f"?term a ?kind FILTER (?kind IN ({declarations}))"
    assert select(f"{use} FILTER (isIRI(?term) && !{BUILT_IN}) FILTER NOT EXISTS {{ {declared} }}") == []


def test_no_term_is_of_two_kinds():
    kinds = "VALUES ?kind { owl:Class owl:ObjectProperty owl:DatatypeProperty owl:AnnotationProperty }"
    assert max(Counter(select(f"{kinds} ?term a ?kind")).values()) == 1


@pytest.mark.parametrize(("prefix", "file"), [("sosa", "sosa"), ("ssn", "ssn"), ("prov", "prov-o"), ("dqv", "dqv")])
def test_borrowed_terms_are_in_their_standards(prefix, file):
    text = shared(f"standards/{file}.ttl").read_text("utf-8")
    names = {
        term.removeprefix(PREFIXES[prefix]) for term in select("?term a ?kind") if term.startswith(PREFIXES[prefix])
    }
    assert names and {name for name in names if not re.search(rf"(?m)^ *({prefix})?:{name}\b", text)} == set()


def test_a_quantity_has_one_unit_and_a_state_none():
    assert (
        select(
            "?term a/rdfs:subClassOf* sos:QuantityProperty FILTER NOT EXISTS { ?term qudt:hasUnit/qudt:ucumCode ?c }"
        )
        == []
    )
    assert select("?term a sos:StateProperty ; qudt:hasUnit ?unit") == []
    assert max(Counter(select("?term qudt:hasUnit ?unit")).values()) == 1


def test_a_loinc_code_names_one_thing_and_has_the_right_check_digit():
    codes = select("?s sos:loinc|sos:dailyLoinc|sos:alternativeLoinc ?term")
    assert len(codes) == len(set(codes))
    for number, check in (code.split("-") for code in codes if not code.startswith("LA")):
        doubled = "".join(str(int(digit) * (2 - at % 2)) for at, digit in enumerate(reversed(number)))
        assert -sum(map(int, doubled)) % 10 == int(check), number


def test_the_gait_phases_are_those_of_the_frame():
    found = select("?term a sos:GaitPhase ; sos:rank ?rank ; sos:name ?name", "?rank ?name ?term")
    assert sorted(found) == [
        (str(rank), name, PREFIXES["sos"] + name.title().replace("-", "")) for rank, name in enumerate(PHASES)
    ]


def test_the_activity_levels_leave_no_gap():
    found = select("[] sos:rank ?rank ; sos:minimumSteps ?low ; sos:stepsBelow ?high", "?rank ?low ?high")
    ranks, lows, highs = zip(*sorted(found), strict=True)
    assert ranks == tuple("01234") and lows == ("0", *highs[:-1]) == ("0", "5000", "7500", "10000", "12500")


def test_place_words_are_single_lower_case_words():
    words = select("sos:PlaceWords sos:word ?term")
    assert {"bedroom", "kitchen", "watch"} < set(words) and all(re.fullmatch("[a-z]+", word) for word in words)


def test_the_manual_lists_every_property_with_its_unit_and_range():
    rows = re.findall(r"(?m)^\| `([a-z0-9-]+)` \| (.*?) \|(.*?)\|", (ROOT / "docs/ontology.md").read_text("utf-8"))
    listed = {
        name: (unit.strip("`"), [float(each) for each in re.findall(r"-?[\d.]+", bounds.replace(",", ""))])
        for name, unit, bounds in rows
    }
    assert listed == {
        name: (each.unit or "a state", list(filter(math.isfinite, (each.minimum, each.maximum))))
        for name, each in Vocabulary().items()
    }


def test_omop_ids_agree_with_ohdsis_own_concept_table():
    concepts = pd.read_csv(shared("data/biosignal/omop/CONCEPT.csv.gz"), dtype=str).set_index("concept_id")
    tables = "VALUES (?p ?domain) { (sos:omopMeasurement 'Measurement') (sos:omopObservation 'Observation') }"
    coded = select(f"{tables} ?loinc ?p ?id", "?id ?loinc ?domain")
    assert {loinc.rpartition("/")[2] for _, loinc, _ in coded} <= set(Vocabulary().by_loinc)
    listed = [each for each in coded if each[0] in concepts.index]
    assert len(listed) >= 13
    for concept, loinc, domain in listed:
        assert list(concepts.loc[concept, ["concept_code", "domain_id"]]) == [loinc.rpartition("/")[2], domain]
    # OMOP spells some units in ways that UCUM does not have.
    others = {"[degC]": "Cel", "[lb_us]": "[lb_av]", "[in_us]": "[in_i]", "{counts}/min": "/min"}
    for concept, code in select("?unit sos:omopUnit ?id ; qudt:ucumCode ?code", "?id ?code"):
        written = concepts.at[concept, "concept_code"]
        assert others.get(written, ucum(written)) == code
