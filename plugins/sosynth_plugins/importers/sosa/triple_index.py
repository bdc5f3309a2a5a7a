"""A file's triples as columns of numbers, so that following a predicate from every node is one array look-up."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyoxigraph as ox
from numpy.typing import NDArray

from sosynth.plugin import PREFIXES, TEXT, ImportSettings, InputError, Source, parse_rdf, unpacked_limit
from sosynth_plugins.formats.lines import head_text
from sosynth_plugins.importers.sosa.syntax import syntax_of

Nodes = NDArray[np.int32]
NONE, SEVERAL = -1, -2
MAX_TRIPLES = 200_000_000
_BLOCK = 2**23
_BASE = "https://relative.invalid/"
_NAMESPACES = {
    "sosa": r"https?://www\.w3\.org/ns/(?:sosa|ssn/ext|ssn)[/#]",
    "qudt": r"https?://qudt\.org/(?:[\d.]+/)?schema/qudt[/#]?",
    "om": r"https?://www\.ontology-of-units-of-measure\.org/resource/om-2/",
    "schema": r"https?://schema\.org/",
    "saref": r"https?://(?:saref\.etsi\.org/core/|w3id\.org/saref#)",
}
"""With the spellings that editions and writers differ in. Later editions of SOSA took in the terms of SSN."""
_PREFIX = re.compile(
    "|".join(
        f"(?P<{prefix}>{pattern})"
        for prefix, pattern in (
            {name: re.escape(text) for name, text in PREFIXES.items() if name != "ssn"} | _NAMESPACES
        ).items()
    )
)


def coalesce(*choices: Nodes) -> Nodes:
    """For each position, the first choice that has something there."""
    result = choices[0]
    for each in choices[1:]:
        result = np.where(result == NONE, each, result)
    return result


def replaced(texts: pd.Series, where: pd.Series, others: Iterable[str]) -> pd.Series:
    return texts.mask(where, pd.Series(list(others), index=texts.index[where], dtype=TEXT)) if where.any() else texts


def _short(term: str) -> str:
    found = _PREFIX.match(term, 1)
    return f"{found.lastgroup}:{term[found.end() : -1]}" if found else term


class TripleIndex:
    """Nodes are numbers. An array with an entry for each node ends in SEVERAL and NONE, so these map to themselves."""

    def __init__(self, source: Source, settings: ImportSettings) -> None:
        syntax = syntax_of(head_text(source, settings)) or ox.RdfFormat.TRIG
        encoder = _TermEncoder(source, unpacked_limit(source.path.stat().st_size))
        ox.serialize(parse_rdf(source, syntax, _BASE, settings.encoding), encoder, ox.RdfFormat.N_TRIPLES)  # type: ignore[arg-type]
        self._terms, self._pairs = encoder.finish()
        self.identity: Nodes = np.concatenate([np.arange(len(self._terms)), [SEVERAL, NONE]]).astype(np.int32)

    def predicates(self, prefix: str) -> list[str]:
        return [name for name in self._pairs if name.startswith(f"{prefix}:")]

    def pairs(self, *names: str) -> Nodes:
        """The subjects and the objects of these predicates. `^` before a name turns it round."""
        none = np.empty((2, 0), np.int32)
        return np.hstack([self._pairs.get(name.lstrip("^"), none)[:: -1 if name[0] == "^" else 1] for name in names])

    def link(self, *names: str) -> Nodes:
        """For each node, the one node that these predicates lead to."""
        subjects, objects = self.pairs(*names)
        result = np.minimum(self.identity, NONE)
        result[subjects] = objects
        result[subjects[result[subjects] != objects]] = SEVERAL
        return result

    def unique_link(self, *names: str) -> Nodes:
        """As `link`, with several taken for none."""
        return np.maximum(self.link(*names), NONE)

    def of_class(self, *names: str) -> Nodes:
        subjects, classes = self.pairs("rdf:type")
        wanted = [each for each in np.unique(classes) if _short(self._terms[each].as_py()) in names]
        return np.unique(subjects[np.isin(classes, wanted)])

    def with_prefix(self, text: str) -> Nodes:
        """Each node whose N-Triples form starts so, and NONE in the place of the others."""
        return np.where(np.append(pc.starts_with(self._terms, text), [False, False]), self.identity, NONE)

    def terms(self, nodes: Nodes) -> pd.Series:
        """In N-Triples form, and empty for no node."""
        return pd.Series(pd.array(self._terms.take(pa.array(nodes, mask=nodes < 0)).fill_null(""), TEXT))

    def texts(self, nodes: Nodes) -> pd.Series:
        """The text of a literal, or an IRI."""
        codes, distinct = pd.factorize(nodes)
        terms = self.terms(distinct)
        texts = terms.str.slice(1).str.replace(r'(?:>|"(?:\^\^<[^"]*|@[^"]*)?)$', "", regex=True)
        escaped = terms.str.startswith('"') & terms.str.contains("\\", regex=False)
        texts = replaced(texts, escaped, (json.loads(f'"{text}"', strict=False) for text in texts[escaped]))
        return pd.Series(texts.array.take(codes))

    def triples(self, subjects: Nodes, names: Sequence[str]) -> Iterator[ox.Quad]:
        """What these predicates, which have the project's own prefixes, say of these nodes."""
        for name in names:
            pairs = self.pairs(name)
            start, end = (self.terms(each) for each in pairs[:, np.isin(pairs[0], subjects)])
            prefix, local = name.split(":", 1)
            lines = start + f" <{PREFIXES[prefix]}{local}> " + end + " .\n"
            yield from ox.parse("".join(lines), ox.RdfFormat.N_TRIPLES)


class _TermEncoder:
    """Takes N-Triples as the serialiser writes them, and keeps each term once for each block of lines."""

    def __init__(self, source: Source, limit: int) -> None:
        self._source, self._bytes_left, self._triples_left = source, limit, MAX_TRIPLES
        self._pending = bytearray()
        self._blocks: list[tuple[pa.DictionaryArray, pa.DictionaryArray]] = []

    def write(self, data: bytes) -> int:
        self._pending += data
        if len(self._pending) > _BLOCK and b"\n" in data:
            self._take_lines()
        return len(data)

    def flush(self) -> None:
        """The serialiser asks for it."""

    def _take_lines(self) -> None:
        size = self._pending.rfind(b"\n") + 1
        lines = pc.split_pattern(pa.array([self._pending[:size].decode()], pa.large_string()), " .\n").flatten()[:-1]
        del self._pending[:size]
        self._bytes_left -= size
        self._triples_left -= len(lines)
        if self._bytes_left < 0 or self._triples_left < 0:
            cause = (
                f"holds more than {MAX_TRIPLES:,} triples"
                if self._triples_left < 0
                else "grows too much when its prefixes are written out"
            )
            raise InputError(f"{self._source.name}: {cause}, which is past the limit; split it into N-Triples files")
        parts = pc.split_pattern(lines, " ", max_splits=2)
        subjects, predicates, objects = (pc.list_element(parts, index) for index in range(3))
        self._blocks.append((pa.concat_arrays([subjects, objects]).dictionary_encode(), predicates.dictionary_encode()))

    def finish(self) -> tuple[pa.Array, dict[str, Nodes]]:
        """All terms, and each predicate's subjects and objects as positions among them."""
        self._take_lines()
        merged = pa.concat_arrays([nodes.dictionary for nodes, _ in self._blocks]).dictionary_encode()
        numbers, pairs = np.asarray(merged.indices), dict[str, list[Any]]()
        for nodes, predicates in self._blocks:
            both = numbers[np.asarray(nodes.indices)].reshape(2, -1)
            numbers = numbers[len(nodes.dictionary) :]
            names = predicates.dictionary.to_pylist()
            for code, rows in pd.Series(both[0]).groupby(np.asarray(predicates.indices)).indices.items():
                pairs.setdefault(_short(names[code]), []).append(both[:, rows])
        self._blocks.clear()
        return merged.dictionary, {name: np.hstack(each) for name, each in pairs.items()}
