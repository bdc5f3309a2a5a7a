"""The mapping between observations and FHIR R4 resources, in both directions. Resources are plain dicts."""

from sosynth_plugins.formats.fhir.json_stream import entries, json_fault
from sosynth_plugins.formats.fhir.terms import PRESSURES, JsonObject
from sosynth_plugins.formats.fhir.values import ObservationParser
from sosynth_plugins.formats.fhir.writer import observation_resources, resources, value_elements, value_of, with_values

__all__ = [
    "PRESSURES",
    "JsonObject",
    "ObservationParser",
    "entries",
    "json_fault",
    "observation_resources",
    "resources",
    "value_elements",
    "value_of",
    "with_values",
]
