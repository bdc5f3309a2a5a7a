"""The parts of a fitted model as dataclasses, and their conversion to and from a generator's state."""

from collections.abc import Iterator
from dataclasses import dataclass, fields
from typing import Any, ClassVar, dataclass_transform, get_args, get_type_hints

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
PART_TAG = "$part"


@dataclass_transform(eq_default=False)
class ModelPart:
    """Base of a dataclass that `pack` stores: `class Curve(ModelPart, tag="curve")`.

    Model files know the class by its tag, so the class can be renamed or moved. They know a field by its name, or by
    the key in `field(metadata={"key": ...})`. A field that was added later needs a default.
    """

    tag: ClassVar[str]

    def __init_subclass__(cls, *, tag: str) -> None:
        cls.tag = tag
        dataclass(cls, eq=False)


def pack(value: Any) -> Any:
    """`value` with every part in it turned into a dict."""
    if isinstance(value, ModelPart):
        return {
            PART_TAG: value.tag,
            **{key: pack(getattr(value, name)) for key, name in _field_names(type(value)).items()},
        }
    if isinstance(value, dict):
        return {key: pack(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [pack(item) for item in value]
    return value.item() if isinstance(value, np.generic) else value


def unpack(state: Any, *classes: type[ModelPart]) -> Any:
    """The reverse of `pack`. It builds only `classes` and the parts that their fields are annotated with."""
    known = _by_tag(classes)

    def build(value: Any) -> Any:
        if isinstance(value, list):
            return [build(item) for item in value]
        if not isinstance(value, dict):
            return value
        if PART_TAG not in value:
            return {key: build(item) for key, item in value.items()}
        if value[PART_TAG] not in known:
            raise TypeError(f"no class was given for the model part {value[PART_TAG]!r}")
        names = _field_names(known[value[PART_TAG]])
        return known[value[PART_TAG]](**{names[key]: build(item) for key, item in value.items() if key != PART_TAG})

    return build(state)


def _field_names(part: Any) -> dict[str, str]:
    """By the key under which each is stored."""
    return {field.metadata.get("key", field.name): field.name for field in fields(part)}


def _by_tag(classes: tuple[type[ModelPart], ...]) -> dict[str, type[ModelPart]]:
    known: dict[str, type[ModelPart]] = {}
    pending = list(classes)
    while pending:
        part = pending.pop()
        if part.tag not in known:
            known[part.tag] = part
            pending += [found for hint in get_type_hints(part).values() for found in _parts_in(hint)]
        elif known[part.tag] is not part:
            raise TypeError(f"{part.__name__} and {known[part.tag].__name__} have the same tag {part.tag!r}")
    return known


def _parts_in(hint: Any) -> Iterator[type[ModelPart]]:
    if isinstance(hint, type) and issubclass(hint, ModelPart):
        yield hint
    for argument in get_args(hint):
        yield from _parts_in(argument)
