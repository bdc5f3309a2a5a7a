"""Model files: a zip of `model.json` and plain `.npy` arrays. Loading one never runs code."""

import io
import json
import math
import zipfile
from typing import Any

import numpy as np

from sosynth.errors import SosynthError

FORMAT = 2
_TAG = "$sosynth"


def pack(content: dict[str, Any]) -> bytes:
    """Raises `TypeError`, naming the place, for what is neither JSON nor a plain array."""
    arrays: list[np.ndarray] = []

    def encode(value: Any, place: str) -> Any:
        if isinstance(value, np.ndarray) and not value.dtype.hasobject:
            arrays.append(value)
            return {_TAG: "array", "at": len(arrays) - 1}
        if isinstance(value, np.number | np.bool_):
            value = value.item()
        if isinstance(value, dict) and all(isinstance(key, str) and key != _TAG for key in value):
            return {key: encode(each, f"{place}[{key!r}]") for key, each in value.items()}
        if isinstance(value, list | tuple):
            return [encode(each, f"{place}[{index}]") for index, each in enumerate(value)]
        if isinstance(value, float) and not math.isfinite(value):
            return {_TAG: "float", "text": str(value)}
        if value is None or isinstance(value, str | int | float):
            return value
        raise TypeError(f"{place} is a {type(value).__name__} that is neither JSON nor an array without objects")

    text = json.dumps({"format": FORMAT, **{key: encode(value, key) for key, value in content.items()}})
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        with archive.open("model.json", "w") as member:
            member.write(text.encode())
        for index, array in enumerate(arrays):
            with archive.open(f"{index}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array(member, array, allow_pickle=False)
    return packed.getvalue()


def unpack(packed: bytes) -> dict[str, Any]:
    with zipfile.ZipFile(io.BytesIO(packed)) as archive:

        def decode(value: dict[str, Any]) -> Any:
            if value.get(_TAG) == "array":
                with archive.open(f"{value['at']}.npy") as member:
                    return np.lib.format.read_array(member, allow_pickle=False)
            return float(value["text"]) if value.get(_TAG) == "float" else value

        content: dict[str, Any] = json.loads(archive.read("model.json"), object_hook=decode)
    if content.pop("format") > FORMAT:
        raise SosynthError("the model file is of a newer format; upgrade sosynth")
    return content
