"""The CDM's tables, and the concept ids that are known without its CONCEPT table."""

import re
from functools import cache
from typing import Any, NamedTuple

from sosynth.plugin import PREFIXES, ontology

NO_CONCEPT = "0"
EQUALS = "4172703"
FACT_TABLES = ("measurement", "observation")
ATTRIBUTE_PREFIX = "attribute:"
"""In `observation_source_value`, it marks a subject's attribute for which PERSON has no column."""
PERSON_ATTRIBUTES = {
    "sex": ("gender_concept_id", {"8507": "male", "8532": "female"}),
    "race": ("race_concept_id", {"8515": "asian", "8516": "black", "8527": "white"}),
    "ethnicity": ("ethnicity_concept_id", {"38003563": "hispanic", "38003564": "not hispanic"}),
}
"""Each with its column and the names of its concepts. Any other concept is kept as its id."""

_COLUMNS = {
    "person": """person_id gender_concept_id year_of_birth month_of_birth day_of_birth birth_datetime race_concept_id
        ethnicity_concept_id location_id provider_id care_site_id person_source_value gender_source_value
        gender_source_concept_id race_source_value race_source_concept_id ethnicity_source_value
        ethnicity_source_concept_id""",
    "observation_period": """observation_period_id person_id observation_period_start_date observation_period_end_date
        period_type_concept_id""",
    "visit_occurrence": """visit_occurrence_id person_id visit_concept_id visit_start_date visit_start_datetime
        visit_end_date visit_end_datetime visit_type_concept_id provider_id care_site_id visit_source_value
        visit_source_concept_id admitted_from_concept_id admitted_from_source_value discharged_to_concept_id
        discharged_to_source_value preceding_visit_occurrence_id""",
    "measurement": """measurement_id person_id measurement_concept_id measurement_date measurement_datetime
        measurement_time measurement_type_concept_id operator_concept_id value_as_number value_as_concept_id
        unit_concept_id range_low range_high provider_id visit_occurrence_id visit_detail_id measurement_source_value
        measurement_source_concept_id unit_source_value unit_source_concept_id value_source_value measurement_event_id
        meas_event_field_concept_id""",
    "observation": """observation_id person_id observation_concept_id observation_date observation_datetime
        observation_type_concept_id value_as_number value_as_string value_as_concept_id qualifier_concept_id
        unit_concept_id provider_id visit_occurrence_id visit_detail_id observation_source_value
        observation_source_concept_id unit_source_value qualifier_source_value value_source_value observation_event_id
        obs_event_field_concept_id""",
}
COLUMNS = {table: names.split() for table, names in _COLUMNS.items()}
REQUIRED_COLUMNS = {
    **{name: [*COLUMNS[name][:4], "value_as_number"] for name in FACT_TABLES},
    **{name: COLUMNS[name][:3] for name in ("person", "observation_period", "visit_occurrence")},
    "concept": ["concept_id", "concept_name", "domain_id", "vocabulary_id", "concept_code"],
}
"""What tells each table, in every version from 5.0."""
OTHER_TABLES = re.compile(
    "attribute_definition|care_site|cdm_source|cohort(_definition|_attribute)?|concept_(ancestor|class|relationship|"
    "synonym)|condition_(era|occurrence)|cost|death|(device|drug)_exposure|domain|(dose|drug)_era|drug_strength|"
    "episode(_event)?|fact_relationship|location|metadata|note(_nlp)?|payer_plan_period|procedure_occurrence|provider|"
    "relationship|source_to_concept_map|specimen|visit_detail|vocabulary"
)
OTHER_COLUMNS = re.compile(r".*concept_id(_\d)?|location_id|cdm_source_name|cohort_definition_id")
"""A file with one of those names and one of these columns is a table of the CDM that holds no readings."""


class Concept(NamedTuple):
    """How a property is written."""

    table: str
    id: str = NO_CONCEPT
    code: str = ""
    unit_id: str = ""
    type_id: str = NO_CONCEPT
    daily: bool = False


@cache
def loinc_concepts() -> dict[str, Concept]:
    """By LOINC code."""
    return {
        (code := loinc.rpartition("/")[2]): Concept(table, concept, code)
        for table in FACT_TABLES
        for loinc, concept in _select(f"?key {_PREDICATES[table]} ?id")
    }


@cache
def unit_codes() -> dict[str, str]:
    """UCUM codes by concept id, in ascending order of id."""
    return {concept: code for code, concept in _select("[] qudt:ucumCode ?key ; sos:omopUnit ?id")}


_PREDICATES = {"measurement": "sos:omopMeasurement", "observation": "sos:omopObservation"}


def _select(pattern: str) -> list[tuple[str, str]]:
    rows: Any = ontology().query(f"SELECT ?key ?id {{ {pattern} }} ORDER BY ?id", prefixes=PREFIXES)
    return [(key.value, concept.value) for key, concept in rows]
