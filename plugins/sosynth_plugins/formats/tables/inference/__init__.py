"""Infers the mapping of a table that comes with none, from its header and, if allowed, a sample of its rows."""

from sosynth_plugins.formats.tables.inference.from_header import describe, mapping_from_header, with_other_columns
from sosynth_plugins.formats.tables.inference.header import likeliest_tables, may_be_about_people
from sosynth_plugins.formats.tables.inference.infer import Inference, infer_tables, with_attributes

__all__ = [
    "Inference",
    "describe",
    "infer_tables",
    "likeliest_tables",
    "mapping_from_header",
    "may_be_about_people",
    "with_attributes",
    "with_other_columns",
]
