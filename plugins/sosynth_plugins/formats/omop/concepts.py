"""Which property and unit a row's concept ids stand for."""

import re
from collections.abc import Iterable
from typing import NamedTuple

import pandas as pd

from sosynth.plugin import SHORT_NAME, ImportSettings, Property, ucum, unit_is_implied
from sosynth_plugins.formats.codes import mapped_codes, untyped_for_code
from sosynth_plugins.formats.declarations import PropertyDeclarer, hyphenated
from sosynth_plugins.formats.health_records import NO_UNIT, NOT_A_QUANTITY, NOT_MODELLED
from sosynth_plugins.formats.omop.cdm import ATTRIBUTE_PREFIX, NO_CONCEPT, Concept, loinc_concepts, unit_codes
from sosynth_plugins.formats.tables import RowBatch

_DOMAINS = ("Measurement", "Observation", "Unit")
_CONCEPT_COLUMNS = ["concept_id", "concept_name", "vocabulary_id", "concept_code"]
_NAME_LENGTH = 60


class FactCoding(NamedTuple):
    """The cells of a MEASUREMENT or OBSERVATION row that say what its value is."""

    concept_id: str
    source_value: str
    unit_concept_id: str
    unit_source_value: str
    type_concept_id: str


class ResolvedFact(NamedTuple):
    property: str = ""
    unit: str = ""
    daily: bool = False
    skip_reason: str = ""
    concept: Concept | None = None


def _plain(concept_name: str) -> str:
    """Without LOINC's kind of quantity, as in `[Mass/volume]`."""
    return re.sub(r"\[.*?\]", " ", concept_name).strip()


class ConceptResolver:
    """A concept is a known property by its LOINC code or the user's mapping. Any other with numbers is declared."""

    def __init__(self, settings: ImportSettings, concept_rows: Iterable[RowBatch]) -> None:
        self._mapped, self.declared = mapped_codes(settings)
        self._vocabulary = settings.vocabulary.extended(self.declared)
        self._per_person = settings.per_person
        self._declarer = PropertyDeclarer(self._vocabulary)
        self._loinc_codes = {each.id: code for code, each in loinc_concepts().items()}
        tables = [
            pd.DataFrame({name: rows[name] for name in _CONCEPT_COLUMNS})[rows["domain_id"].isin(_DOMAINS)]
            for rows in concept_rows
        ]
        concepts = pd.concat(tables) if tables else pd.DataFrame(columns=_CONCEPT_COLUMNS)
        self._concepts = concepts.drop_duplicates("concept_id").set_index("concept_id")

    def resolve(self, table: str, coding: FactCoding, is_number: bool, location: str) -> ResolvedFact:
        mapped = self._mapped.get(coding.concept_id) or self._mapped.get(coding.source_value)
        name, vocabulary, code = self._describe(coding.concept_id)
        loinc = code if vocabulary == "LOINC" else "" if name else coding.source_value
        unit = self._unit(coding) or (mapped.unit if mapped else "")
        has_concept = coding.concept_id not in ("", NO_CONCEPT)

        observed = self._vocabulary[mapped.property] if mapped else self._vocabulary.by_loinc.get(loinc)
        if not observed and not has_concept:
            observed = self._vocabulary.get(coding.source_value)
        if observed is None and self._per_person:
            return self._untyped(coding, name, unit if is_number else None)
        if not is_number:
            is_state = observed and observed.unit is None
            return ResolvedFact(observed.name) if observed and is_state else ResolvedFact(skip_reason=NOT_A_QUANTITY)
        if observed is None and has_concept:
            fields = {"label": name, "definition": f"OMOP concept {coding.concept_id}."}
            fields |= {"loinc": code} if vocabulary == "LOINC" else {}
            observed = self._declare(self._name(coding.concept_id, name, fields["definition"]), unit, location, fields)
        elif observed is None and SHORT_NAME.fullmatch(coding.source_value):
            observed = self._declare(coding.source_value, unit, location, {})
        elif observed is None:
            return ResolvedFact(skip_reason=NOT_MODELLED)
        elif not unit and not unit_is_implied(observed):
            return ResolvedFact(skip_reason=NO_UNIT)

        daily = mapped.period == "day" if mapped else loinc == observed.daily_loinc
        unit_id = coding.unit_concept_id if ucum(unit) == observed.unit else ""
        concept = Concept(table, coding.concept_id, code, unit_id, coding.type_concept_id or NO_CONCEPT, daily)
        return ResolvedFact(observed.name, unit, daily, concept=concept if has_concept else None)

    def _untyped(self, coding: FactCoding, concept_name: str, unit: str | None) -> ResolvedFact:
        """A declaration by the first row of a concept would let one person choose everybody's unit."""
        if coding.concept_id not in ("", NO_CONCEPT):
            observed = untyped_for_code(coding.concept_id, _plain(concept_name) or "concept", unit)
        elif coding.source_value and not coding.source_value.startswith(ATTRIBUTE_PREFIX):
            observed = untyped_for_code(coding.source_value, "", unit)
        else:
            return ResolvedFact(skip_reason=NOT_MODELLED)
        if observed.name not in self._declarer.known:
            self._declarer.known[observed.name] = observed
            self.declared = [*self.declared, observed]
        return ResolvedFact(observed.name)

    def _describe(self, concept_id: str) -> tuple[str, str, str]:
        """Its name, vocabulary and code, as far as they are known."""
        if concept_id in self._concepts.index:
            name, vocabulary, code = self._concepts.loc[concept_id]
            return name, vocabulary, code
        return ("", "LOINC", self._loinc_codes[concept_id]) if concept_id in self._loinc_codes else ("", "", "")

    def _unit(self, coding: FactCoding) -> str:
        """The concept decides, since the source's text describes the value before the CDM's loader converted it."""
        if coding.unit_concept_id in ("", NO_CONCEPT):
            return coding.unit_source_value
        known = unit_codes().get(coding.unit_concept_id) or self._describe(coding.unit_concept_id)[2]
        return known or coding.unit_source_value or f"{{unit-{coding.unit_concept_id}}}"

    def _name(self, concept_id: str, concept_name: str, definition: str) -> str:
        """A name that no other concept's property has."""
        known = self._declarer.known
        if earlier := next((each.name for each in known.values() if each.definition == definition), None):
            return earlier
        name = hyphenated(_plain(concept_name)).lstrip("0123456789-")[:_NAME_LENGTH].rstrip("-")
        return name if name and name not in known else f"{name or 'concept'}-{hyphenated(concept_id) or 'unnamed'}"

    def _declare(self, name: str, unit: str, location: str, fields: dict[str, str]) -> Property:
        observed = self._declarer.declare(name, unit, location, **fields)
        if observed.name not in self._vocabulary and observed not in self.declared:
            self.declared = [*self.declared, observed]
        return observed
