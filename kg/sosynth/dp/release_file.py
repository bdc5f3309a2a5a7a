"""Tells the model file of a private release from other input, without loading the mechanism."""

import zipfile
import zlib
from os import PathLike
from pathlib import Path

RELEASE_KEY = "release"
_HEAD_BYTES = 40
"""Of a model file's JSON, which has only the format before its first key."""


def is_release_file(given: object) -> bool:
    if not isinstance(given, str | PathLike) or not Path(given).is_file():
        return False
    try:
        with zipfile.ZipFile(given) as archive, archive.open("model.json") as member:
            return f'"{RELEASE_KEY}":'.encode() in member.read(_HEAD_BYTES)
    except (OSError, zipfile.BadZipFile, zlib.error, KeyError):
        return False
