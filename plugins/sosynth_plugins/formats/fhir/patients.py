"""The attributes of subjects, from Patients and Conditions. Nothing else about a person leaves this module."""

from collections import defaultdict
from collections.abc import Callable
from urllib.parse import unquote

import pandas as pd

from sosynth.plugin import InputError
from sosynth_plugins.formats.fhir.terms import ATTRIBUTE, GENDERS, JsonObject, text
from sosynth_plugins.formats.health_records import age_band_on, dates_of

_CURRENT = {"active", "recurrence", "relapse"}


class PatientAttributes:
    """Collects facts by the keys of references, which have names only once every file has been read."""

    def __init__(self) -> None:
        self._attributes: dict[str, dict[str, str]] = defaultdict(dict)
        self._born: dict[str, str] = {}
        self._diagnoses: dict[str, set[str]] = defaultdict(set)
        self._first_days: dict[str, str] = {}

    def add(self, key: str, patient: JsonObject) -> None:
        fields, born = self._attributes[key], text(patient.get("birthDate"))
        if key and born and self._born.setdefault(key, born)[:4] != born[:4]:
            raise InputError("an earlier Patient has this id but another year of birth, so two people may share an id")
        if patient.get("gender") in GENDERS:
            fields["sex"] = patient["gender"]
        for each in patient.get("extension", ()):
            if (url := text(each.get("url"))).startswith(ATTRIBUTE):
                fields[unquote(url.removeprefix(ATTRIBUTE))] = text(each.get("valueString"))

    def add_condition(self, key: str, condition: JsonObject) -> None:
        """Only a condition that holds now, and is not in doubt, is a diagnosis."""
        current = _codes(condition.get("clinicalStatus")) & _CURRENT or "clinicalStatus" not in condition
        doubted = (verified := _codes(condition.get("verificationStatus"))) and "confirmed" not in verified
        if current and not doubted and not any(each.startswith("abatement") for each in condition):
            code = condition.get("code", {})
            names = [*(each.get("display") for each in code.get("coding", ())), code.get("text")]
            self._diagnoses[key].add(text(next(filter(None, names), None)))

    def note_first_days(self, rows: pd.DataFrame) -> None:
        """Note when each subject was first observed."""
        days = pd.DataFrame({"day": dates_of(rows["time"])}).join(rows["subject"])
        for subject, day in days.sort_values("day").drop_duplicates("subject")[["subject", "day"]].to_numpy():
            self._first_days[subject] = min(day, self._first_days.get(subject, day))

    def count_unlinked(self, name: Callable[[str], str]) -> int:
        """The observed subjects who have no Patient, where there are Patients."""
        return len(self._first_days.keys() - {"", *map(name, self._attributes)}) if self._attributes else 0

    def attributes(self, name: Callable[[str], str]) -> pd.DataFrame:
        """As in a batch. A patient with several diagnoses has no single one, so gets none."""
        diagnoses: dict[str, set[str]] = defaultdict(set)
        for key, found in self._diagnoses.items():
            diagnoses[name(key)] |= found
        fields = {(subject, "diagnosis"): min(found) for subject, found in diagnoses.items() if len(found) == 1}
        for key, born in self._born.items():
            fields[name(key), "age-band"] = age_band_on(self._first_days.get(name(key), ""), born)
        fields |= {
            (name(key), each): value for key, stated in self._attributes.items() for each, value in stated.items()
        }
        rows = [(subject, each, value) for (subject, each), value in fields.items() if subject and value]
        return pd.DataFrame(rows, columns=["subject", "attribute", "value"])


def _codes(concept: JsonObject | str | None) -> set[str]:
    """Before R4 a status was a bare code."""
    if isinstance(concept, str):
        return {concept}
    return {text(each.get("code")) for each in (concept or {}).get("coding", ())}
