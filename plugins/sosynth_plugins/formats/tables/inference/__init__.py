"""Infers the mapping of a table that comes with none, from its header and a sample of its rows."""

from sosynth_plugins.formats.tables.inference.header import likeliest_tables, may_be_about_people
from sosynth_plugins.formats.tables.inference.infer import Inference, infer_tables, with_attributes

__all__ = ["Inference", "infer_tables", "likeliest_tables", "may_be_about_people", "with_attributes"]
