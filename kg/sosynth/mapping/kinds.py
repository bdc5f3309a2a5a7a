"""The kinds of RDF term, and the typed columns that hold each.

A term has exactly one kind and one value in its columns, so two terms are the same exactly if those are.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

import pyarrow as pa

from sosynth.rdf.namespaces import iri

Item = TypeVar("Item")

VARCHAR, TIMESTAMP, OFFSET = pa.large_string(), pa.timestamp("us"), pa.int16()
"""A time is a local clock time and its minutes east of UTC. Only the offset may be null in a term that is there."""


@dataclass(frozen=True)
class TermKind:
    name: str
    types: tuple[pa.DataType, ...]
    datatype: str = ""
    """Of a literal."""

    def __hash__(self) -> int:
        return hash(self.name)

    @property
    def is_iri(self) -> bool:
        return self == IRI or isinstance(self, Template)


IRI = TermKind("iri", (VARCHAR,))
"""Any IRI that fits no `Template`."""
BLANK = TermKind("blank", (VARCHAR,))
STRING = TermKind("string", (VARCHAR,), iri("xsd:string"))
LANG_STRING = TermKind("langString", (VARCHAR, VARCHAR), iri("rdf:langString"))
BOOLEAN = TermKind("boolean", (pa.bool_(),), iri("xsd:boolean"))
INTEGER = TermKind("integer", (pa.int64(),), iri("xsd:integer"))
DECIMAL = TermKind("decimal", (pa.decimal128(38, 18),), iri("xsd:decimal"))
DOUBLE = TermKind("double", (pa.float64(),), iri("xsd:double"))
DATE_TIME = TermKind("dateTime", (TIMESTAMP, OFFSET), iri("xsd:dateTime"))


@dataclass(frozen=True, eq=False)
class Opaque(TermKind):
    """A literal kept as its lexical form: one of another datatype, or one that the typed columns cannot hold."""

    @classmethod
    def of(cls, datatype: str) -> "Opaque":
        return cls(f"opaque {datatype}", (VARCHAR,), datatype)


_SLOT_TYPES = {"part": (pa.int32(),), "number": (pa.int64(),), "name": (VARCHAR,), "time": (TIMESTAMP, OFFSET)}


@dataclass(frozen=True, eq=False)
class Template(TermKind):
    """The IRIs of one kind of node in a data graph, kept as the keys that fill the slots of a pattern.

    `{part}` is a part's IRI, kept as its index in a list of parts. A `{name}` is percent-encoded in the IRI.
    """

    @classmethod
    def of(cls, pattern: str) -> "Template":
        return cls(pattern, tuple(each for slot in re.findall(r"{(\w+)}", pattern) for each in _SLOT_TYPES[slot]))

    @cached_property
    def slots(self) -> list[tuple[str, str]]:
        """Each slot after the text that comes before it."""
        return re.findall(r"([^{]*){(\w+)}", self.name)

    def filled(self, columns: Sequence[Item]) -> Iterator[tuple[str, str, Sequence[Item]]]:
        """As `slots`, each with its share of the columns."""
        start = 0
        for text, slot in self.slots:
            end = start + len(_SLOT_TYPES[slot])
            yield text, slot, columns[start:end]
            start = end
