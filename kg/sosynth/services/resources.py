"""What several commands do with a catalog record."""

import hashlib

from sosynth.catalog.resource import Resource
from sosynth.errors import SosynthError
from sosynth.generation.model import Model
from sosynth.repository.session import Session


def load_model(session: Session, record: Resource) -> Model:
    file = session.model_file(record)
    if not file.exists():
        raise SosynthError(
            f"the model {record.name} is not in {file.parent}; copy {file.name} there, "
            "pass the --models-dir of whoever fitted it, or fit it again"
        )
    packed = file.read_bytes()
    if hashlib.sha256(packed).hexdigest() != record.get("sos:contentHash"):
        raise SosynthError(f"{file}: the model {record.name} is damaged; restore the file, or drop it and fit it again")
    return Model.unpack(packed)


def require_unchanged(session: Session, records: list[Resource], name: str) -> None:
    current = [session.catalog.resource(each.iri) for each in records]
    if any(each.dropped or not each.get("sos:contentHash") for each in current):
        raise SosynthError(f"{name} was dropped or replaced while this command ran; nothing was stored")
