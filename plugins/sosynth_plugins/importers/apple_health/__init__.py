"""The export of Apple's Health app."""

from collections.abc import Iterator, Sequence

from sosynth.plugin import Batch, Importer, ImportSettings, Source
from sosynth_plugins.importers.apple_health.records import RowCollector
from sosynth_plugins.importers.apple_health.xml_stream import is_export, parse, pieces
from sosynth_plugins.importers.apple_health.zones import home_zone


class AppleHealth(Importer):
    """Apple Health's `export.zip` or `export.xml`."""

    independent_files = True
    reads_per_person = True

    def recognises(self, source: Source, settings: ImportSettings) -> bool:
        return is_export(source)

    def read(self, sources: Sequence[Source], settings: ImportSettings) -> Iterator[Batch]:
        for source in sources:
            collector = RowCollector(source, settings.vocabulary, settings.timezone or home_zone(pieces(source)))
            for _ in parse(source, collector.visit):
                if collector.full:
                    yield collector.take()
            yield collector.take(last=True)
