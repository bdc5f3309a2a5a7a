"""Hands a data set to an exporter, with only what may be handed on."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import pandas as pd
import pyoxigraph as ox

from sosynth.catalog.catalog import DATASET, graphs_of, guarantee_of, model_of, parts_of, size_of, used
from sosynth.catalog.listing import imports_of, privacy_verdict
from sosynth.catalog.resource import Resource, statements
from sosynth.disclosure import guarantee_reason
from sosynth.errors import SosynthError, UsageError
from sosynth.io.atomic import replacing
from sosynth.observations.frame import as_frame
from sosynth.observations.vocabulary import Property, Vocabulary
from sosynth.observations.zones import attach_zone, zone_named
from sosynth.plugin import Export, registry
from sosynth.rdf.turtle import as_turtle
from sosynth.repository import views
from sosynth.repository.backend import Backend
from sosynth.repository.session import Session
from sosynth.repository.write import DATASET_CLASSES
from sosynth.services.resources import load_model

DEFAULT_FORMAT = "tidy"
_SOURCE_FORMATS = ("source", "xlsx")


@dataclass(frozen=True)
class Exported:
    path: Path
    format: str
    observations: int
    privacy: str | None
    """A sample's verdict, where it has been evaluated."""
    notes: list[str]


def export(backend: Backend, name: str, out: Path, format: str | None, force: bool, timezone: str | None) -> Exported:
    format = format or _format_for(out)
    exporter = registry.entry("exporter", format).load()
    if out.is_dir() and any(out.iterdir()):
        raise SosynthError(f"{out}: a folder that holds files, which would mix with these; name a file or a new folder")
    with backend.reading() as session:
        dataset = session.catalog.named(name, DATASET)
        verdict = privacy_verdict(dataset)
        if guarantee_of(dataset):
            check_private_formats([format])
        if verdict == "fail" and dataset.get("sos:origin") == "synthetic" and not force:
            raise SosynthError(
                f"{name} failed privacy; see why with `sosynth evaluate {name}`, or pass --force to export it anyway"
            )
        content = prepare_export(
            session, dataset, timezone, with_rows=not (exporter.writes_graph or exporter.writes_batches)
        )
        with replacing(out) as draft:
            notes = write_export(content, format, draft)
    return Exported(out, format, size_of(parts_of(dataset)), verdict, [_standing(dataset, verdict), *notes])


def check_private_formats(formats: Iterable[str]) -> None:
    if refused := [each for each in formats if each in _SOURCE_FORMATS]:
        raise UsageError(
            f"the {refused[0]} format copies the layout of the real files, which is outside the guarantee of "
            "--epsilon; use wide"
        )


def private_provenance(created: datetime, epsilon: float, delta: float) -> dict[str, str]:
    """Without the time of day, which would show how long the fit took, and so how much data there is."""
    day = created.replace(hour=0, minute=0, second=0, microsecond=0)
    return {"created": day.isoformat(), "epsilon": repr(epsilon), "delta": repr(delta)}


def prepare_export(
    session: Session, dataset: Resource, timezone: str | None = None, with_rows: bool = True, notice: str = ""
) -> Export:
    """Its graph and its batches are read from the session, so write it before that ends."""
    parts, vocabulary = parts_of(dataset), session.catalog.vocabulary()
    provenance = {"created": dataset.created.isoformat(timespec="seconds")}
    if model := model_of(dataset):
        fit, sampling = model.get("prov:wasGeneratedBy"), dataset.get("prov:wasGeneratedBy")
        provenance |= {
            "generator": fit.get("sos:generator"),
            "version": fit.get("sos:version"),
            "seed": str(sampling.get("sos:seed")),
        }
    observed, layouts = {each.iri for part in parts for each in part.all("dct:subject")}, layouts_of(dataset)
    if guarantee := guarantee_of(dataset):
        # The layouts, and the other declarations, were read from the real files.
        vocabulary, layouts = Vocabulary(each for each in vocabulary.declared if each.iri in observed), []
        provenance |= private_provenance(dataset.created, *guarantee)

    @lru_cache(1)  # Most data sets are one batch, and some exporters go through them twice.
    def rows(subjects: tuple[str, ...] | None) -> pd.DataFrame:
        frame = views.observations(session, parts, subjects).drop(columns="implausible")
        return attach_zone(frame, zone_named(timezone)) if timezone else frame

    def read_batches() -> Iterator[pd.DataFrame]:
        return (rows(None if names is None else tuple(names)) for names in views.subject_batches(session, parts))

    def rdf(convert: Callable[[bytes], bytes], read_graph: Callable[[str], Iterator[bytes]]) -> Iterator[bytes]:
        if timezone:
            raise UsageError("RDF is written as it is stored; leave --timezone out, or pass it on import")
        declared = [each for each in vocabulary.declared if each.iri in observed]
        origin, same_subjects = dataset.get("sos:origin"), dataset.get("sos:sameSubjects")
        yield convert(described_as_rdf(dataset.iri, origin, same_subjects, provenance, notice, declared))
        for graph in graphs_of(parts):
            yield from read_graph(graph)

    return Export(
        observations=rows(None) if with_rows else as_frame({}),
        read_batches=None if with_rows else read_batches,
        origin=dataset.get("sos:origin"),
        attributes=views.attributes(session, parts),
        vocabulary=vocabulary,
        identifier=dataset.get("dct:identifier"),
        provenance=provenance,
        layouts=_with_aliases(layouts, _aliases(session, dataset)) if layouts else [],
        ntriples=partial(rdf, bytes, session.store.dump),
        turtle=partial(rdf, as_turtle, session.turtle),
        notice=notice,
    )


def write_export(content: Export, format: str, path: Path) -> list[str]:
    exporter = registry.entry("exporter", format).load()
    try:
        return list(exporter().write(content, path))
    except (SosynthError, OSError):
        raise
    except Exception as error:
        raise registry.PluginError(
            f"the exporter {format} failed ({type(error).__name__}: {error}); try another --format"
        ) from error


def source_imports(dataset: Resource) -> list[Resource]:
    """The imports that a data set, or the training data of a sample, came from."""
    if model := model_of(dataset):
        return source_imports(used(model.get("prov:wasGeneratedBy"), DATASET)[0])
    return imports_of(parts_of(dataset))


def layouts_of(dataset: Resource) -> list[dict[str, Any]]:
    return [
        json.loads(each)
        for each in dict.fromkeys(text for run in source_imports(dataset) for text in run.all("sos:layout"))
    ]


def _aliases(session: Session, dataset: Resource) -> dict[str, str]:
    model = model_of(dataset)
    if not model or dataset.get("sos:sameSubjects") or not session.model_file(model).exists():
        return {}
    return load_model(session, model).policy.sensors


def _with_aliases(layout: Any, aliases: dict[str, str], key: str = "") -> Any:
    """A layout that ties a column to a sensor must name it as the sample does."""
    if isinstance(layout, dict):
        return {name: _with_aliases(each, aliases, name) for name, each in layout.items()}
    if isinstance(layout, list):
        return [_with_aliases(each, aliases, key) for each in layout]
    return aliases.get(layout, layout) if key == "sensor" else layout


def _format_for(out: Path) -> str:
    fitting = [name for name, each in registry.usable("exporter", []) if out.name.lower().endswith(each.suffixes)]
    if not fitting and out.suffix.lower() != "":
        raise UsageError(f"{out}: no format is known for {out.suffix}; name one with --format")
    return DEFAULT_FORMAT if DEFAULT_FORMAT in fitting or not fitting else fitting[0]


def _standing(dataset: Resource, verdict: str | None) -> str:
    if dataset.get("sos:origin") == "real":
        return "This is real data."
    if guarantee := guarantee_of(dataset):
        return guarantee_reason(*guarantee)
    if dataset.get("sos:sameSubjects"):
        return f"Privacy verdict: {verdict or 'none'}. Made with --same-subjects, so it is not for sharing."
    return (
        f"Privacy verdict: {verdict}."
        if verdict
        else f"No privacy verdict: run `sosynth evaluate {dataset.name}` before sharing it."
    )


def described_as_rdf(
    dataset: str,
    origin: str,
    same_subjects: bool | None,
    provenance: Mapping[str, str],
    notice: str,
    declared: Iterable[Property],
) -> bytes:
    """As N-Triples. Names, files, options and view text stay behind, since any can name a person or a cohort."""
    about = {
        "sos:origin": origin,
        "dct:identifier": dataset.rpartition("/")[2],
        "prov:generatedAtTime": datetime.fromisoformat(provenance["created"]),
        "rdfs:comment": notice or None,
    }
    triples: list[ox.Triple] = []
    if "seed" in provenance:
        run = f"{dataset}/sampling"
        about |= {"sos:sameSubjects": same_subjects, "prov:wasGeneratedBy": ox.NamedNode(run)}
        readers = {"generator": str, "version": str, "seed": int, "epsilon": float, "delta": float}
        facts = {f"sos:{name}": read(provenance[name]) for name, read in readers.items() if name in provenance}
        triples += statements(run, "prov:Activity", facts)
    classes = " ".join(name for name in DATASET_CLASSES[origin].split() if not name.startswith("sos:"))
    described = [*statements(dataset, classes, about), *triples, *(each for own in declared for each in own.triples())]
    return ox.serialize(described, format=ox.RdfFormat.N_TRIPLES) or b""
