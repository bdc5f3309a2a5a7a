"""The mapping between observations and FHIR R4 resources, in both directions. Resources are plain dicts."""

from sosynth_plugins.formats.fhir.documents import Entry, entries
from sosynth_plugins.formats.fhir.reading import Reader
from sosynth_plugins.formats.fhir.terms import PRESSURES, Resource
from sosynth_plugins.formats.fhir.values import Values
from sosynth_plugins.formats.fhir.writing import observation_resources, parts_of, resources, value_of, with_values

__all__ = [
    "PRESSURES",
    "Entry",
    "Reader",
    "Resource",
    "Values",
    "entries",
    "observation_resources",
    "parts_of",
    "resources",
    "value_of",
    "with_values",
]
