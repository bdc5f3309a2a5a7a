"""Reads SOSA observations from RDF, whoever wrote it."""

from collections.abc import Iterator, Sequence

from sosynth.plugin import Batch, Importer, ImportSettings, InputError, Source
from sosynth_plugins.formats.lines import head_text
from sosynth_plugins.importers.sosa.syntax import syntax_of


class Sosa(Importer):
    """SOSA observations in Turtle, N-Triples, TriG, N-Quads, RDF/XML or JSON-LD. Nothing is fetched."""

    def recognises(self, source: Source, settings: ImportSettings) -> bool:
        is_query = source.path.suffix in (".rq", ".ru", ".sparql")  # These start with the same prefixes.
        return not is_query and syntax_of(head_text(source, settings)) is not None

    def read(self, sources: Sequence[Source], settings: ImportSettings) -> Iterator[Batch]:
        from sosynth_plugins.importers.sosa.reader import SosaReader
        from sosynth_plugins.importers.sosa.triple_index import TripleIndex

        reader = SosaReader(settings.vocabulary)
        for source in sources:
            if source.head.startswith(b"# sosynth dump"):
                raise InputError(
                    f"{source.name}: a whole workspace's dump; load it into a new one with sosynth restore"
                )
            yield from reader.batches(source, TripleIndex(source, settings))
