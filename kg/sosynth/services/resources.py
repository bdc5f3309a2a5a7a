"""What several commands do with a catalog record."""

import hashlib
import json
from collections.abc import Mapping
from importlib.metadata import version
from typing import Any

import pyoxigraph as ox

from sosynth.catalog.catalog import MODEL, parts_of
from sosynth.catalog.resource import Resource, mint, now, statements
from sosynth.dp.config import GENERATOR, PrivateFitConfig
from sosynth.errors import SosynthError
from sosynth.generation.model import Model
from sosynth.io.atomic import replacing
from sosynth.repository.backend import Backend
from sosynth.repository.session import Session
from sosynth.sparql import library


def publish_model(backend: Backend, source: Resource, name: str, packed: bytes, fit_facts: Mapping[str, Any]) -> None:
    """`source` is the data set as it was when it was read."""
    parts = parts_of(source)
    with backend.writing() as session:
        session.catalog.require_free(name, MODEL)
        require_unchanged(session, parts, source.name)
        model = mint(session.base_iri, "model")
        with replacing(session.new_model_file(model)) as file:
            file.write_bytes(packed)
        run = {"prov:used": [source, *parts], **fit_facts, "prov:endedAtTime": now()}
        facts = {
            "sos:name": name,
            "sos:contentHash": hashlib.sha256(packed).hexdigest(),
            "prov:generatedAtTime": now(),
            "prov:wasGeneratedBy": ox.NamedNode(f"{model}/fit"),
        }
        session.catalog.change(
            [
                *statements(f"{model}/fit", "sos:Fit mls:Run prov:Activity", run),
                *statements(model, f"{MODEL} prov:Entity", facts),
            ]
        )


def private_fit_facts(config: PrivateFitConfig) -> dict[str, Any]:
    """As the catalog states them, for `publish_model`."""
    return {
        "sos:generator": GENERATOR,
        "sos:version": version("sosynth"),
        "sos:epsilon": float(config.budget.epsilon),
        "sos:delta": float(config.budget.delta),
        "sos:options": json.dumps({"properties": sorted(config.properties)} if config.properties else {}),
        "sos:seed": config.seed,
        "sos:viewText": library.load("views", "observations"),
        "sos:usedOwnView": False,
        "sos:holdout": 0.0,
        "sos:keptImplausible": False,
        "sos:minGroup": config.min_group,
    }


def load_model(session: Session, record: Resource) -> Model:
    return Model.unpack(read_model_file(session, record))


def read_model_file(session: Session, record: Resource) -> bytes:
    file = session.model_file(record)
    if not file.exists():
        raise SosynthError(
            f"the model {record.name} is not in {file.parent}; copy {file.name} there, "
            "pass the --models-dir of whoever fitted it, or fit it again"
        )
    packed = file.read_bytes()
    if hashlib.sha256(packed).hexdigest() != record.get("sos:contentHash"):
        raise SosynthError(f"{file}: the model {record.name} is damaged; restore the file, or drop it and fit it again")
    return packed


def require_unchanged(session: Session, records: list[Resource], name: str) -> None:
    current = [session.catalog.resource(each.iri) for each in records]
    if any(each.dropped or not each.get("sos:contentHash") for each in current):
        raise SosynthError(f"{name} was dropped or replaced while this command ran; nothing was stored")
