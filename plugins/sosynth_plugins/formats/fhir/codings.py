"""Which property a CodeableConcept stands for."""

from collections.abc import Mapping
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

from sosynth.plugin import Property, Vocabulary
from sosynth_plugins.formats.codes import untyped_for_code
from sosynth_plugins.formats.fhir.terms import LABEL, LOINC, PROPERTIES, JsonObject, text

if TYPE_CHECKING:
    from sosynth_plugins.formats.tables.mapping import CodeMapping

_LOINC = {LOINC, "https://loinc.org", "http://loinc.org/", "https://loinc.org/", "urn:oid:2.16.840.1.113883.6.1"}
_EXERCISES = {"LA11834-1": "Walking", "LA11836-6": "Running", "LA11837-4": "Cycling", "LA11838-2": "Swimming"}
_GATEKEEPER = {"floor-climbed": "flights-climbed"}
_GENERAL = ("heart-rate", "sleep-duration")
"""Their codes often stand beside a more exact one, such as that of the resting heart rate."""
_BY_GENERAL_CODE, _BY_CODE, _BY_OWN_CODE, _BY_MAPPING = range(4)


class CodedProperty(NamedTuple):
    name: str
    observed: Property | None
    """Missing for a code of our own system that has not been declared yet."""
    priority: int
    period: str | None = None
    """The period that the code implies, as a LOINC code for 24 hours does."""
    unit: str = ""
    """For values that state none."""


class CodeResolver:
    """`mapped` is the user's word on a `SYSTEM|CODE`, a code of any system, or a concept's text."""

    def __init__(self, vocabulary: Vocabulary, mapped: Mapping[str, "CodeMapping"]) -> None:
        self._vocabulary, self._mapped = vocabulary, mapped
        self._coding = lru_cache(maxsize=4096)(self._look_up)

    def resolve(self, concept: JsonObject | None) -> CodedProperty | None:
        if not concept:
            return None
        best = self._from_mapping(text(concept.get("text"))) if self._mapped else None
        for coding in concept.get("coding", ()):
            found = self._coding(coding.get("system"), coding.get("code"))
            if found and (not best or found.priority > best.priority):
                best = found._replace(period=found.period or best.period) if best and best.name == found.name else found
        return best

    def _look_up(self, system: str | None, code: str | None) -> CodedProperty | None:
        code = text(code).strip()
        if mapped := self._from_mapping(f"{system}|{code}") or self._from_mapping(code):
            return mapped
        if system == PROPERTIES:
            return CodedProperty(code, self._vocabulary.get(code), _BY_OWN_CODE) if code else None
        if system in _LOINC:
            observed = self._vocabulary.by_loinc.get(code)
        else:
            observed = self._vocabulary.get(_GATEKEEPER.get(code, ""))
        if not observed:
            return None
        priority = _BY_GENERAL_CODE if observed.name in _GENERAL else _BY_CODE
        if code == observed.daily_loinc:
            return CodedProperty(observed.name, observed, _BY_OWN_CODE, "day")
        return CodedProperty(observed.name, observed, priority)

    def _from_mapping(self, key: str) -> CodedProperty | None:
        if found := self._mapped.get(key):
            observed = self._vocabulary[found.property]
            return CodedProperty(found.property, observed, _BY_MAPPING, found.period, found.unit)
        return None


def untyped_code(concept: JsonObject | None, unit: str | None, own: CodedProperty | None) -> CodedProperty | None:
    """The untyped property for a concept that nothing declares. `own` is its code in our own system, if it has one."""
    key, display = (own.name, "") if own else describe(concept)
    if not key:
        return None
    observed = untyped_for_code(key.rpartition("|")[2], display, unit)
    return CodedProperty(observed.name, observed, _BY_CODE, own and own.period)


def describe(concept: JsonObject | None) -> tuple[str, str]:
    """The key by which a mapping file would name the concept, and its display text."""
    concept = concept or {}
    coding: JsonObject = next(iter(concept.get("coding", ())), {})
    key = "|".join(filter(None, (text(coding.get("system")), text(coding.get("code")))))
    return (key, text(coding.get("display") or concept.get("text"))) if key else (text(concept.get("text")), "")


def label_of(observation: JsonObject) -> str:
    """Our own label, or the kind of exercise whose components these are."""
    for each in observation.get("extension", ()):
        if each.get("url") == LABEL:
            return text(each.get("valueString"))
    if "component" in observation:
        for concept in (observation.get("valueCodeableConcept"), observation.get("code")):
            for coding in concept.get("coding", ()) if concept else ():
                if coding.get("system") in _LOINC and coding.get("code") in _EXERCISES:
                    return _EXERCISES[coding["code"]]
    return ""
