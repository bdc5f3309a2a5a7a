"""The public plugin API: all that an importer, a generator or an exporter may use of the core."""

from sosynth.disclosure import MIN_GROUP_SIZE, in_words
from sosynth.disclosure.attributes import attribute_text, attribute_variables
from sosynth.errors import InputError, SosynthError, TooLittleDataError, UsageError
from sosynth.io.csv_writer import FORMULA, csv_text, number_text
from sosynth.io.rdf_reader import check_rdf_limits, parse_rdf
from sosynth.io.source import Source, unpacked_limit
from sosynth.observations.batches import SubjectBatches
from sosynth.observations.constraints import Constraints, Quantity, find_budget, find_constraints, share_that_holds
from sosynth.observations.frame import (
    CLOCK,
    DAY,
    KINDS,
    PHASES,
    SERIES,
    TEXT,
    Kind,
    as_frame,
    count_people,
    daily_records,
    elapsed,
    foot_of,
    from_daily_records,
    homes,
    is_phase,
    kind_of,
    people_of,
    period_length,
    record_starts,
    utc,
)
from sosynth.observations.levels import ACTIVITY_LEVEL, activity_level, daily_levels
from sosynth.observations.reconciliation import reconcile, scale_to_totals
from sosynth.observations.resolution import common_levels, resolution, round_to
from sosynth.observations.sleep import sleep_episodes
from sosynth.observations.subsample import subsample
from sosynth.observations.times import format_iso, parse_iso
from sosynth.observations.units import UnitError, from_canonical, to_canonical, ucum, unit_is_implied
from sosynth.observations.untyped import untyped_property, untyped_stem
from sosynth.observations.vocabulary import SHORT_NAME, Property, Vocabulary, read_properties
from sosynth.observations.zones import to_zone
from sosynth.parts import PART_TAG, Array, ModelPart, pack, unpack
from sosynth.plugin.distributions import CartSampler, NormalScores, subsample_indices
from sosynth.plugin.exporter import Export, Exporter
from sosynth.plugin.generator import FRESH_START, Generator, GeneratorOptions, Request, Sample, State, Training
from sosynth.plugin.importer import NOMINAL_START, Batch, Importer, ImportSettings, Origin, Problem
from sosynth.progress import Progress
from sosynth.rdf.namespaces import PREFIXES, iri, ontology

__all__ = [
    "ACTIVITY_LEVEL",
    "CLOCK",
    "DAY",
    "FORMULA",
    "FRESH_START",
    "KINDS",
    "MIN_GROUP_SIZE",
    "NOMINAL_START",
    "PART_TAG",
    "PHASES",
    "PREFIXES",
    "SERIES",
    "SHORT_NAME",
    "TEXT",
    "Array",
    "Batch",
    "CartSampler",
    "Constraints",
    "Export",
    "Exporter",
    "Generator",
    "GeneratorOptions",
    "ImportSettings",
    "Importer",
    "InputError",
    "Kind",
    "ModelPart",
    "NormalScores",
    "Origin",
    "Problem",
    "Progress",
    "Property",
    "Quantity",
    "Request",
    "Sample",
    "SosynthError",
    "Source",
    "State",
    "SubjectBatches",
    "TooLittleDataError",
    "Training",
    "UnitError",
    "UsageError",
    "Vocabulary",
    "activity_level",
    "as_frame",
    "attribute_text",
    "attribute_variables",
    "check_rdf_limits",
    "common_levels",
    "count_people",
    "csv_text",
    "daily_levels",
    "daily_records",
    "elapsed",
    "find_budget",
    "find_constraints",
    "foot_of",
    "format_iso",
    "from_canonical",
    "from_daily_records",
    "homes",
    "in_words",
    "iri",
    "is_phase",
    "kind_of",
    "number_text",
    "ontology",
    "pack",
    "parse_iso",
    "parse_rdf",
    "people_of",
    "period_length",
    "read_properties",
    "reconcile",
    "record_starts",
    "resolution",
    "round_to",
    "scale_to_totals",
    "share_that_holds",
    "sleep_episodes",
    "subsample",
    "subsample_indices",
    "to_canonical",
    "to_zone",
    "ucum",
    "unit_is_implied",
    "unpack",
    "unpacked_limit",
    "untyped_property",
    "untyped_stem",
    "utc",
]
