"""Properties that the user adds."""

from sosynth.observations.vocabulary import Property, Vocabulary
from sosynth.repository.backend import Backend


def declare(backend: Backend, declared: Property) -> None:
    """A declaration can be changed until data is stored with it."""
    Vocabulary().extended([declared])
    with backend.writing() as session:
        record = session.catalog.resource(declared.iri)
        if record.linked_from("dct:subject"):
            session.catalog.vocabulary().extended([declared])
        elif declared.name not in Vocabulary():
            session.catalog.change(declared.triples(), erase=[record])
