"""FHIR R4 files."""

import re
from collections.abc import Iterator, Sequence

from sosynth.plugin import Batch, Importer, ImportSettings, Source
from sosynth_plugins.formats.fhir import entries, json_fault
from sosynth_plugins.formats.fhir.reader import FhirReader

_START = re.compile(rb"(\xef\xbb\xbf|\xff\xfe|\xfe\xff)?(\s*(//|/\*|```).*\n){0,9}\s*(\[\s*)?\{")
"""A comment or a code fence may stand first, so that the user hears what is wrong with it."""


class Fhir(Importer):
    """FHIR R4 JSON: single resources, Bundles and bulk NDJSON."""

    reads_per_person = True

    def recognises(self, source: Source, settings: ImportSettings) -> bool:
        head = source.head.replace(b"\0", b"")  # UTF-16 is recognised too, so that the user hears of --encoding.
        # One person's long first record must not hide the others.
        is_bulk = settings.per_person and ".ndjson" in source.path.suffixes
        return bool(_START.match(head)) and (b"resourceType" in head or is_bulk)

    def read(self, sources: Sequence[Source], settings: ImportSettings) -> Iterator[Batch]:
        reader = FhirReader(settings)
        for source in sources:
            yield from reader.read(source, entries(source, settings.encoding))
        yield from reader.finish()

    def advice(self, source: Source, settings: ImportSettings) -> str | None:
        if not _START.match(source.head):
            return None
        return json_fault(source, settings.encoding) or (
            "It is JSON, but has no resourceType near its start. If it is FHIR, pass --format fhir."
        )
