"""What kind of term each code is, and the values of plainly written numbers and times."""

from contextlib import suppress
from enum import IntEnum

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyoxigraph as ox

from sosynth.mapping.kinds import DATE_TIME
from sosynth.observations.times import parse_iso
from sosynth.rdf.namespaces import term
from sosynth.validation.dictionary import TermDictionary

BLANK, _LITERAL, _IRI = b'_"<'
_XSD_STRING = term("xsd:string")

_FLOATING = r"^([+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d{1,3})?|-?INF|NaN)$"
_NUMBERS = {
    term("xsd:double"): _FLOATING,
    term("xsd:float"): _FLOATING,
    # Longer ones would lose digits as doubles.
    term("xsd:integer"): r"^-?\d{1,15}$",
    term("xsd:decimal"): r"^-?\d{1,9}(\.\d{1,6})?$",
}
_CLOCK = r"^[1-9]\d{3}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d{1,6})?"
_ZONE = r"(Z|[+-](0\d|1[0-3]):[0-5]\d|[+-]14:00)"
_FIRST_PLAIN_TIME, _END_OF_PLAIN_TIMES = np.datetime64("1000-01-01", "us"), np.datetime64("10000-01-01", "us")
_MAX_OFFSET_MINUTES = 14 * 60


class ValueSpace(IntEnum):
    """Values of one value space compare with each other. pySHACL is asked about `OTHER` literals."""

    NODE = 0
    OTHER = 1
    TEXT = 2
    BOOLEAN = 3
    NUMBER = 4
    CLOCK_TIME = 5
    ZONED_TIME = 6


class LiteralTable:
    """Arrays by code: `kind` (the term's first character), `space`, a number's `value`, a time's `microseconds`."""

    def __init__(self, terms: TermDictionary) -> None:
        self.kind = np.full(len(terms), _IRI, np.uint8)
        self.space = np.zeros(len(terms), np.int8)
        self.value = np.zeros(len(terms))
        self.microseconds = np.zeros(len(terms), np.int64)
        self._datatype = np.zeros(len(terms), np.int32)
        self._length = np.zeros(len(terms), np.int32)
        """Zero where it is not known without the term's text."""
        self._datatypes: dict[str, int] = {}
        self._terms = terms
        self._read_texts(terms.texts)
        for segment in terms.segments:
            if segment.terms.kind == DATE_TIME:
                self._read_times(segment.codes, *segment.terms.columns)

    def have_datatype(self, nodes: np.ndarray, datatype: str) -> np.ndarray:
        """Whether the terms state this datatype, however they are written."""
        return self._datatype[nodes] == self._datatypes.get(datatype, -1)

    def lengths(self, nodes: np.ndarray) -> np.ndarray:
        """The characters in each IRI or lexical form."""
        lengths = self._length[nodes]
        lengths[lengths == 0] = [len(lexical(each)) for each in self._terms.text(nodes[lengths == 0])]
        return lengths

    def _read_times(self, codes: slice, clock: pa.Array, offset: pa.Array) -> None:
        """As `_read` would read their text."""
        local, minutes = clock.to_numpy(), offset.fill_null(0).to_numpy().astype(np.int64)
        is_zoned = np.asarray(offset.is_valid())
        is_plain = (local >= _FIRST_PLAIN_TIME) & (local < _END_OF_PLAIN_TIMES) & (abs(minutes) <= _MAX_OFFSET_MINUTES)
        self.kind[codes] = _LITERAL
        self._datatype[codes] = self._datatypes.setdefault(term("xsd:dateTime"), len(self._datatypes) + 1)
        spaces = np.where(is_zoned, ValueSpace.ZONED_TIME, ValueSpace.CLOCK_TIME)
        self.space[codes] = np.where(is_plain, spaces, ValueSpace.OTHER)
        self.microseconds[codes] = local.view(np.int64) - minutes * 60_000_000
        lengths = len("2000-01-01T00:00:00") + is_zoned * np.where(minutes, len("+01:00"), len("Z"))
        if (fractions := local.view(np.int64) % 10**6).any():
            lengths += (fractions > 0) * len(".") + sum(fractions % 10**digits > 0 for digits in range(1, 7))
        self._length[codes] = lengths * is_plain

    def _read_texts(self, terms: pa.Array) -> None:
        _, offsets, characters = terms.buffers()
        self.kind[: len(terms)] = np.frombuffer(characters, np.uint8)[np.frombuffer(offsets, np.int64)[: len(terms)]]
        codes = np.flatnonzero(self.kind == _LITERAL)
        self.space[codes] = ValueSpace.OTHER
        halves = pc.split_pattern(terms.take(codes), '"', max_splits=1, reverse=True)
        suffixes = pc.dictionary_encode(pc.list_element(halves, 1))
        names = [_datatype(suffix) for suffix in suffixes.dictionary.to_pylist()]
        numbered = [self._datatypes.setdefault(name, len(self._datatypes) + 1) for name in names]
        self._datatype[codes] = datatypes = np.array(numbered, np.int32)[suffixes.indices.to_numpy()]
        forms = pc.utf8_slice_codeunits(pc.list_element(halves, 0), 1, 2**31)
        for name in self._datatypes.keys() & {_XSD_STRING, term("xsd:boolean"), term("xsd:dateTime"), *_NUMBERS}:
            chosen = datatypes == self._datatypes[name]
            self._read(name, codes[chosen], forms.filter(chosen))
        is_plain = self.space[codes] > ValueSpace.TEXT  # Only the others can hold an escape.
        self._length[codes[is_plain]] = pc.utf8_length(forms).to_numpy()[is_plain]

    def _read(self, datatype: str, codes: np.ndarray, forms: pa.Array) -> None:
        if datatype == _XSD_STRING:
            self.space[codes] = ValueSpace.TEXT
        elif datatype == term("xsd:boolean"):
            self.space[codes[_match(forms, "^(true|false)$")]] = ValueSpace.BOOLEAN
        elif datatype in _NUMBERS:
            plain = _match(forms, _NUMBERS[datatype])
            self.space[codes[plain]] = ValueSpace.NUMBER
            self.value[codes[plain]] = forms.filter(plain).cast(pa.float64()).to_numpy()
        else:
            for space, pattern, zone in (
                (ValueSpace.CLOCK_TIME, _CLOCK, None),
                (ValueSpace.ZONED_TIME, _CLOCK + _ZONE, "UTC"),
            ):
                plain = _match(forms, f"{pattern}$")
                times = _times(forms.filter(plain), zone)
                self.space[codes[plain][~np.isnat(times)]] = space
                self.microseconds[codes[plain]] = times.view(np.int64)
                codes, forms = codes[~plain], forms.filter(~plain)


def lexical(text: str) -> str:
    """The IRI, label or lexical form of an N-Triples term."""
    if "\\" in text:
        return next(ox.parse(f"<s:> <p:> {text} .", ox.RdfFormat.N_TRIPLES)).object.value
    return text[1 : text.rindex('"')] if text[0] == '"' else text[1:-1] if text[0] == "<" else text[2:]


def _datatype(suffix: str) -> str:
    return suffix[2:] if suffix.startswith("^^") else term("rdf:langString") if suffix else _XSD_STRING


def _match(forms: pa.Array, pattern: str) -> np.ndarray:
    return pc.match_substring_regex(forms, pattern).to_numpy(zero_copy_only=False)


def _times(forms: pa.Array, zone: str | None) -> np.ndarray:
    with suppress(pa.ArrowInvalid):
        return forms.cast(pa.timestamp("us", zone)).to_numpy()
    # Arrow refuses the whole column for one 30 February.
    clock, offset = parse_iso(pd.Series(forms.to_pylist()))
    return clock.to_numpy() - offset.fillna(0).to_numpy().astype("timedelta64[m]")
