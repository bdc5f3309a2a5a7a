"""Joins the layouts of files that are one kind of table."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from sosynth_plugins.formats.tables.mapping import TableMapping
from sosynth_plugins.formats.tables.numbers import NumberFormat

Layout = dict[str, Any]


def distinct_layouts(layouts: Sequence[Layout]) -> list[Layout]:
    """One for files that differ only in spelling, in their preambles, or in the values that they happen to hold."""
    merged: dict[str, Layout] = {}
    for layout in layouts:
        if "table" in layout:
            kind = _kind(layout)
            merged[kind] = _joined(merged[kind], layout) if kind in merged else layout
    return list(merged.values())


def _kind(layout: Layout) -> str:
    mapping = TableMapping.model_validate(layout["table"])
    channels = [(each.key, each.spec.unit, each.spec.period) for each in mapping.wide_channels()]
    keys = mapping.model_dump(include={"name", "subject", "time", "end", "period", "rate", "property", "visits"})
    return json.dumps([keys, channels, layout["columns"], layout.get("container"), layout.get("section")])


def _joined(first: Layout, other: Layout) -> Layout:
    formats = {key: NumberFormat(**each) for key, each in (other.get("formats", {}) | first.get("formats", {})).items()}
    for key, each in other.get("formats", {}).items():
        formats[key].note_decimals(each["min_decimals"], each["decimals"])
        formats[key].thousands = formats[key].thousands or each["thousands"]
    constants = first.get("constants", {}).items() & other.get("constants", {}).items()
    return first | {
        "table": _filled(first["table"], other["table"]),
        "units": other["units"] | first["units"],
        "spellings": other["spellings"] | {role: each for role, each in first["spellings"].items() if each},
        "formats": {key: asdict(each) for key, each in formats.items()},
        "constants": dict(constants),
    }


def _filled(first: Any, other: Any) -> Any:
    """The first mapping, with what only the other's cells showed, such as a code or a reading beyond the range."""
    if isinstance(first, dict) and isinstance(other, dict):
        return first | {key: _filled(first[key], each) if key in first else each for key, each in other.items()}
    if isinstance(first, list) and isinstance(other, list) and len(first) == len(other):
        return list(map(_filled, first, other))
    return first
