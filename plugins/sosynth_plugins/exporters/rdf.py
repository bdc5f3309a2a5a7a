"""Writes a data set's graph and its provenance as RDF."""

from pathlib import Path

from sosynth.plugin import Export, Exporter


class NTriples(Exporter):
    """The data set's SOSA graph and its provenance, as N-Triples."""

    suffixes = (".nt",)
    writes_graph = True

    def write(self, export: Export, path: Path) -> list[str]:
        with path.open("wb") as file:
            file.writelines(export.ntriples())
        return []


class Turtle(Exporter):
    """The data set's SOSA graph and its provenance, as Turtle."""

    suffixes = (".ttl",)
    writes_graph = True

    def write(self, export: Export, path: Path) -> list[str]:
        with path.open("wb") as file:
            file.writelines(export.turtle())
        return []
