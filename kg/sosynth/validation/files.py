"""RDF text as blocks of terms. Nothing is fetched: no import, no remote context, no external entity."""

from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyoxigraph as ox

from sosynth.errors import InputError
from sosynth.io.rdf_reader import parse_rdf
from sosynth.io.source import Source
from sosynth.rdf.triples import Block

FORMATS = {
    ".ttl": ox.RdfFormat.TURTLE,
    ".shacl": ox.RdfFormat.TURTLE,
    ".nt": ox.RdfFormat.N_TRIPLES,
    ".nq": ox.RdfFormat.N_QUADS,
    ".trig": ox.RdfFormat.TRIG,
    ".rdf": ox.RdfFormat.RDF_XML,
    ".owl": ox.RdfFormat.RDF_XML,
    ".xml": ox.RdfFormat.RDF_XML,
    ".jsonld": ox.RdfFormat.JSON_LD,
    ".json": ox.RdfFormat.JSON_LD,
}
_BATCH = 100_000


def read_blocks(pieces: Iterable[bytes]) -> list[Block]:
    """Blocks from N-Triples as Oxigraph writes them, in pieces that end at line ends."""
    return [block for piece in pieces if piece.strip() for block in _blocks(piece)]


def triple_blocks(triples: Iterable[ox.Triple]) -> list[Block]:
    rest = iter(triples)
    return read_blocks(iter(lambda: ox.serialize(islice(rest, _BATCH), format=ox.RdfFormat.N_TRIPLES) or b"", b""))


def file_blocks(path: str | Path) -> list[Block]:
    """Blocks from an RDF file, which may be gzipped. Its named graphs are merged."""
    return triple_blocks(file_triples(Path(path)))


def file_triples(path: Path) -> Iterator[ox.Triple]:
    syntax = FORMATS.get(Path(path.name.lower().removesuffix(".gz")).suffix)
    if syntax is None:
        raise InputError(f"{path}: not named as an RDF file; give one that ends in {', '.join(FORMATS)}")
    return parse_rdf(Source(path), syntax, path.resolve().as_uri(), fresh_blanks=True)


def _blocks(piece: bytes) -> Iterator[Block]:
    lines = pc.split_pattern(pa.array([piece.rstrip().removesuffix(b" .")], pa.large_binary()), " .\n").flatten()
    parts = pc.split_pattern(lines, " ", max_splits=2).flatten().view(pa.large_string())
    # Blocks of one piece share its dictionary, which holds each term once.
    encoded = pc.dictionary_encode(parts)
    subjects, predicates, objects = encoded.indices.to_numpy().reshape(-1, 3).T
    # SHACL 1.0 knows no triple terms, so one is a node about which nothing is said.
    terms = pc.if_else(pc.starts_with(encoded.dictionary, "<<("), "_:triple-term", encoded.dictionary)
    order = np.argsort(predicates, kind="stable")
    for rows in np.split(order, np.flatnonzero(np.diff(predicates[order])) + 1):
        yield Block(
            pa.DictionaryArray.from_arrays(subjects[rows], terms),
            terms[predicates[rows[0]]].as_py(),
            pa.DictionaryArray.from_arrays(objects[rows], terms),
        )
