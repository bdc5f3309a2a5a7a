"""One RDF term to its kind and its values: the reverse of `rendering`."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from decimal import Decimal
from typing import Any
from urllib.parse import quote, unquote

import pyoxigraph as ox

from sosynth.mapping import kinds
from sosynth.mapping.kinds import Opaque, Template, TermKind
from sosynth.mapping.schema import TEMPLATES

Decoded = tuple[TermKind, tuple[Any, ...]]

_ZONE = r"(?:Z|[+-](?!00:00)(?:(?:0\d|1[0-3]):[0-5]\d|14:00))?"
_SECONDS = r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d"
_SLOTS = {
    "part": "",
    "number": r"(0|[1-9]\d{0,17})",
    "name": "([^/]*)",
    "time": rf"({_SECONDS}(?:\.(?!0{{6}})\d{{6}})?{_ZONE})",
}
_AFTER_PART = {
    template: re.compile("".join(re.escape(text) + _SLOTS[slot] for text, slot in template.slots), re.ASCII)
    for template in TEMPLATES
}


def decode(term: ox.NamedNode | ox.BlankNode | ox.Literal, parts: Sequence[str]) -> Decoded:
    """A literal must be in its canonical form, as Oxigraph returns it. Only IRIs under `parts` fit a template."""
    if isinstance(term, ox.BlankNode):
        return kinds.BLANK, (term.value,)
    if isinstance(term, ox.NamedNode):
        return _node(term.value, parts) or (kinds.IRI, (term.value,))
    if term.language:
        return kinds.LANG_STRING, (term.value, term.language)
    kind, pattern, read = _LITERALS.get(term.datatype.value, (None, "", _one(str)))
    if kind and re.fullmatch(pattern, term.value, re.ASCII | re.DOTALL):
        with suppress(ValueError):
            return kind, read(term.value)
    return Opaque.of(term.datatype.value), (term.value,)


def _node(iri: str, parts: Sequence[str]) -> Decoded | None:
    for index, part in enumerate(parts):
        if iri.startswith(part):
            for template, pattern in _AFTER_PART.items():
                if found := pattern.fullmatch(iri, len(part)):
                    with suppress(ValueError):
                        return template, (index, *_keys(template, found.groups()))
    return None


def _keys(template: Template, texts: Sequence[str]) -> list[Any]:
    """Raises `ValueError` where the keys would not give the same IRI back."""
    keys: list[Any] = []
    for (_, slot), text in zip(template.slots[1:], texts, strict=True):
        if slot == "time":
            keys += _time(text)
        elif slot == "number":
            keys.append(int(text))
        elif quote(name := unquote(text), safe="") == text:
            keys.append(name)
        else:
            raise ValueError(text)
    return keys


def _time(text: str) -> tuple[datetime, int | None]:
    moment = datetime.fromisoformat(text)
    offset = moment.utcoffset()
    return moment.replace(tzinfo=None), None if offset is None else offset // timedelta(minutes=1)


def _integer(text: str) -> int:
    if not -(2**63) <= int(text) < 2**63:
        raise ValueError(text)
    return int(text)


def _one(read: Callable[[str], Any]) -> Callable[[str], tuple[Any, ...]]:
    return lambda text: (read(text),)


_LITERALS: dict[str, tuple[TermKind, str, Callable[[str], tuple[Any, ...]]]] = {
    kind.datatype: (kind, pattern, read)
    for kind, pattern, read in (
        (kinds.STRING, ".*", _one(str)),
        (kinds.BOOLEAN, "true|false", _one("true".__eq__)),
        (kinds.INTEGER, r"-?\d{1,19}", _one(_integer)),
        (kinds.DECIMAL, r"-?\d{1,20}(\.\d{1,18})?", _one(Decimal)),
        (kinds.DOUBLE, r"-?(\d+(\.\d+)?|INF)|NaN", _one(float)),
        (kinds.DATE_TIME, rf"{_SECONDS}(\.\d{{1,6}})?{_ZONE}", _time),
    )
}
