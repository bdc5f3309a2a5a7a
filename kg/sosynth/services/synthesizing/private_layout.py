"""The layout in which a private sample goes back into a DataFrame: from its header, its types and the release alone."""

import json
from typing import Any

import pandas as pd

from sosynth.dp.release import Release
from sosynth.observations.untyped import untyped_stem

_ISO_DATE = ["{Y:04}-{m:02}-{d:02}", ""]


def private_layout(stated: str, release: Release, table: pd.DataFrame) -> dict[str, Any]:
    """`stated` is the part of the import's layout that holds whatever the cells are."""
    layout = json.loads(stated)
    mapping, vocabulary = layout["table"], release.vocabulary()
    periods = {each.property: each.period for each in release.channels.values()}
    by_stem = {untyped_stem(name) or name: name for name in periods}
    attributes = {each.owner for each in release.variables if each.is_attribute}
    has_periods = "period" in mapping or "end" in mapping

    def with_period(spec: dict[str, Any]) -> dict[str, Any]:
        return spec if has_periods or periods.get(spec["property"]) != "day" else {"period": "day"} | spec

    for column, specs in list(mapping.get("values", {}).items()):
        if (stem := untyped_stem(specs[0]["property"])) in attributes and stem not in by_stem:
            mapping.setdefault("attributes", {})[column] = {"attribute": stem}
        mapping["values"][column] = [
            with_period(each | {"property": by_stem.get(stem, each["property"])}) for each in specs
        ]
    if "value" in mapping:
        codes, plain = mapping.setdefault("codes", {}), release.plain_names()
        coded = {each["property"] for each in codes.values()}
        wide = {each["property"] for specs in mapping.get("values", {}).values() for each in specs}
        codes |= {
            plain.get(name, name): with_period({"property": name}) for name in periods if name not in coded | wide
        }
    for about in mapping.get("attributes", {}).values():
        # Of several cells that mean the same, none is known to be the table's.
        meanings = list(about.get("recode", {}).values())
        about["recode"] = {old: new for old, new in about.get("recode", {}).items() if meanings.count(new) == 1}
    if "time" in mapping and table.dtypes.iloc[layout["columns"].index(mapping["time"][0])].kind not in "iufm":
        mapping.pop("time_unit", None)
    spellings = {"time": _ISO_DATE} if set(periods.values()) == {"day"} else {}
    units = {name: vocabulary[name].unit or "" for name in periods}
    return {**layout, "separator": ",", "decimal": ".", "spellings": spellings, "first_day": 0, "units": units}
