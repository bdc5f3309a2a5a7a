"""The commands that make a model or a sample again, from its lineage."""

import json
from collections.abc import Callable, Mapping
from typing import Any

Shown = Callable[[str], str]
"""What to write in the place of a value."""


def fit_command(model: Mapping[str, Any], shown: Shown = str) -> list[str]:
    names = ["--dataset", model["dataset"], "--name", model["name"]]
    if model["epsilon"]:
        chosen = [word for each in model["options"].get("properties", ()) for word in ("--property", shown(each))]
        privacy = as_flags({name: model[name] for name in ("epsilon", "delta", "min_group")}, shown)
        return ["sosynth", "fit", *names, *privacy, *chosen]
    values = {name: model[name] for name in ("seed", "holdout", "keep_implausible", "min_group")}
    values |= {"option": model["options"], "view": model["view"] if model["own_view"] else None}
    return ["sosynth", "fit", model["generator"], *names, *as_flags(values, shown)]


def sample_command(sample: Mapping[str, Any], shown: Shown = str) -> list[str]:
    values = sample["request"] | {"seed": sample["seed"], "backoff": sample["request"].get("backoff") or None}
    return ["sosynth", "sample", sample["model"]["name"], "--name", sample["name"], *as_flags(values, shown)]


def as_flags(values: Mapping[str, Any], shown: Shown = str) -> list[str]:
    """Command-line flags for the values that are set."""

    def text(value: Any) -> str:
        return shown(value if isinstance(value, str) else json.dumps(value))

    words = []
    for name, value in values.items():
        flag = "--" + name.replace("_", "-")
        if isinstance(value, Mapping):
            words += [word for key, each in value.items() for word in (flag, f"{key}={text(each)}")]
        elif value is not None and value is not False:
            words += [flag] if value is True else [flag, text(value)]
    return words
