"""FHIR R4 as one Bundle or as bulk NDJSON."""

from abc import abstractmethod
from collections.abc import Iterable
from itertools import groupby
from operator import itemgetter
from pathlib import Path

from pydantic_core import to_json

from sosynth.plugin import Export, Exporter, UsageError
from sosynth_plugins.formats.fhir import JsonObject, resources
from sosynth_plugins.formats.fhir.terms import BASE
from sosynth_plugins.formats.fhir.writer import security_labels


class _Fhir(Exporter):
    writes_batches = True

    def write(self, export: Export, path: Path) -> list[str]:
        total = unzoned = 0
        for frame in (batch.observations for batch in export.batches()):
            total += len(frame)
            unzoned += int((frame["offset"].isna() | (frame["end"].notna() & frame["end_offset"].isna())).sum())
        if unzoned and export.origin == "real":
            raise UsageError(
                f"FHIR needs a UTC offset on every time, and {unzoned:,} of {total:,} observations have none; "
                "name the zone in which they were recorded, as in --timezone Europe/Paris"
            )
        self._write(export, path)
        note = f"FHIR needs a UTC offset, so {unzoned:,} clock times were written as UTC; --timezone names another zone"
        return [note] if unzoned else []

    @abstractmethod
    def _write(self, export: Export, path: Path) -> None: ...


class FhirBundle(_Fhir):
    """A FHIR R4 Bundle."""

    suffixes = (".json",)

    def _write(self, export: Export, path: Path) -> None:
        bundle = {"resourceType": "Bundle", **security_labels(export)}
        with path.open("wb") as stream:
            stream.write(to_json(bundle | {"type": "collection"}).removesuffix(b"}"))
            entries = 0
            for entries, each in enumerate(resources(export), 1):
                entry = {"fullUrl": f"{BASE}{each['resourceType']}/{each['id']}", "resource": each}
                stream.write((b",\n" if entries > 1 else b',"entry":[\n') + to_json(entry))
            stream.write(b"\n]}\n" if entries else b"}\n")


class FhirNdjson(_Fhir):
    """FHIR R4 NDJSON: one `.ndjson` file, or under any other name a folder with a file for each resource type."""

    suffixes = (".ndjson",)

    def _write(self, export: Export, path: Path) -> None:
        if path.suffix.lower() in (".ndjson", ".jsonl", ".json"):
            _write_lines(resources(export), path)
            return
        path.mkdir()
        for kind, group in groupby(resources(export), itemgetter("resourceType")):
            _write_lines(group, path / f"{kind}.ndjson")


def _write_lines(lines: Iterable[JsonObject], path: Path) -> None:
    with path.open("wb") as stream:
        stream.writelines(to_json(each) + b"\n" for each in lines)
