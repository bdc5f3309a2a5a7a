"""N-Triples as Turtle."""

import pyoxigraph as ox

from sosynth.rdf.namespaces import PREFIXES


def as_turtle(ntriples: bytes) -> bytes:
    """It declares the usual prefixes. Parsing leaves each literal as it was written, so doubles stay exact."""
    triples = ox.parse(ntriples, ox.RdfFormat.N_TRIPLES, lenient=True)
    return ox.serialize(triples, format=ox.RdfFormat.TURTLE, prefixes=PREFIXES) or b""
