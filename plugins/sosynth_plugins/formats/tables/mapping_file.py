"""Mappings as TOML files or dicts."""

import json
import re
import tomllib
from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from functools import lru_cache
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from sosynth.plugin import InputError, Source, Vocabulary
from sosynth_plugins.formats.tables.mapping import CodeMapping, MappingFile, TableMapping

MAX_MAPPING_CHARACTERS = 2**20
_SHOWN_FAULTS = 5
_BLOCKS = ("visits", "values", "codes", "attributes", "derived")
"""The keys of a table that are written with a line for each entry."""
_ONE_OR_MORE = ("time", "end", "files")

GivenMapping = Path | Mapping[str, Any] | None


def mapping_name(given: GivenMapping) -> str:
    """For messages."""
    return str(given) if isinstance(given, Path) else "the mapping"


def load_mapping(given: GivenMapping) -> MappingFile:
    """The user's mapping. One table may be described at its top level, and any number under `[[table]]`."""
    if given is None:
        return MappingFile()
    if not isinstance(given, Path):
        return _validated(dict(given), mapping_name(given))
    with Source(given).text() as stream:
        text = stream.read(MAX_MAPPING_CHARACTERS + 1)
    if len(text) > MAX_MAPPING_CHARACTERS:
        raise InputError(f"{given}: larger than the limit of 1 MiB for a mapping; check that this is the mapping file")
    return _parsed(text, given)


@lru_cache(maxsize=1)
def _parsed(text: str, path: Path) -> MappingFile:
    try:
        return _validated(tomllib.loads(text), str(path))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"{path}: not valid TOML ({error}); fix the mapping") from error


def _validated(top: dict[str, Any], name: str) -> MappingFile:
    # With no table described beside it, `[codes]` is the file's own.
    own = ("table", "properties", "codes") if top.keys() <= MappingFile.model_fields.keys() else ("table", "properties")
    try:
        file = MappingFile.model_validate({key: top.pop(key) for key in own if key in top})
        return file.model_copy(update={"table": [TableMapping.model_validate(top), *file.table]}) if top else file
    except ValidationError as error:
        faults = "; ".join(map(_fault, error.errors()[:_SHOWN_FAULTS]))
        raise InputError(f"{name}: {faults}; fix the mapping") from error


def _fault(error: Any) -> str:
    steps = list(error["loc"])
    if "values" in steps and steps[steps.index("values") + 2 :][:1] == [0]:
        del steps[steps.index("values") + 2]  # Most columns have one meaning, and are not written as a list.
    path = ".".join(str(step + 1 if isinstance(step, int) else step) for step in steps)
    cause = "unknown key" if error["type"] == "extra_forbidden" else error["msg"].removeprefix("Value error, ")
    return f"{path}: {cause}" if path else cause


def check_properties(specs: Iterable[tuple[str, CodeMapping]], vocabulary: Vocabulary, given: GivenMapping) -> None:
    """Refuses a column or code that is mapped to a property that nothing declares."""
    for name, spec in specs:
        for observed in filter(None, (spec.property, spec.pair)):
            if observed not in vocabulary:
                close = get_close_matches(observed, list(vocabulary), 1)
                raise InputError(
                    f"{mapping_name(given)}: {name} is mapped to the unknown property {observed!r}; "
                    f"{f'write {close[0]}' if close else 'correct it'}, or declare it under [properties.{observed}]"
                )


def as_toml(file: MappingFile) -> str:
    """Text that `load_mapping` reads back as the same mapping."""
    content = file.model_dump(exclude_defaults=True)
    blocks = []
    for table in content.get("table", []):
        blocks.append(_block("[[table]]", {key: each for key, each in table.items() if key not in _BLOCKS}))
        blocks += [_block(f"[table.{key}]", table[key]) for key in _BLOCKS if key in table]
    if "properties" in content:
        blocks.append(_block("[properties]", content["properties"]))
    return "\n".join(blocks)


def _block(heading: str, entries: dict[str, Any]) -> str:
    lines = [heading]
    for key, each in entries.items():
        is_single = isinstance(each, list) and len(each) == 1 and (heading != "[[table]]" or key in _ONE_OR_MORE)
        lines.append(f"{_key(key)} = {_value(each[0] if is_single else each)}")
    return "\n".join(lines) + "\n"


def _key(key: str) -> str:
    return key if re.fullmatch(r"[A-Za-z0-9_-]+", key) else _value(key)


def _value(value: Any) -> str:
    if isinstance(value, dict) and list(value) in (["property"], ["attribute"]):
        return _value(*value.values())
    if isinstance(value, dict):
        inner = ", ".join(f"{_key(key)} = {_value(each)}" for key, each in value.items())
        return f"{{ {inner} }}" if inner else "{}"
    if isinstance(value, list):
        return f"[{', '.join(map(_value, value))}]"
    # JSON's scalars are TOML's, except that TOML allows no raw DEL.
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")
