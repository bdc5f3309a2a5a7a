"""The ontology's graph, and what the catalog says of the release that stored it."""

import hashlib
import re
import uuid
from functools import cache
from importlib.metadata import version

import pyoxigraph as ox

from sosynth.catalog.catalog import Catalog
from sosynth.catalog.resource import statements
from sosynth.errors import SosynthError
from sosynth.rdf.namespaces import ONTOLOGY_GRAPH, data_folder, ontology
from sosynth.store.base import Store


@cache
def ontology_hash() -> str:
    files = sorted(data_folder("sosynth_ontology").glob("*.ttl"))
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()


def is_current(catalog: Catalog, shared: bool) -> bool:
    """On a `shared` store a later release's ontology stays, or clients would keep replacing each other's."""
    stored = catalog.resource(ONTOLOGY_GRAPH)
    if stored.get("sos:contentHash") == ontology_hash():
        return True
    return shared and _numbers(stored.get("sos:version") or "") > _numbers(version("sosynth"))


def store_identifier(catalog: Catalog, format: int, location: str) -> str:
    """The same whichever URL leads to the store, and empty until the first write. Refuses a later `format`."""
    stored = catalog.resource(ONTOLOGY_GRAPH)
    if (found := stored.get("sos:formatVersion") or 0) > format:
        raise SosynthError(f"{location}: holds format {found}, and this sosynth reads {format}; upgrade sosynth")
    return "".join(filter(str.isalnum, stored.get("dct:identifier") or ""))


def store_ontology(store: Store, catalog: Catalog, format: int) -> None:
    """Also gives a new store its identifier."""
    store.drop([ONTOLOGY_GRAPH])
    store.load(ONTOLOGY_GRAPH, [ontology().dump(format=ox.RdfFormat.N_TRIPLES, from_graph=ox.DefaultGraph()) or b""])
    stored = catalog.resource(ONTOLOGY_GRAPH)
    facts = {
        "sos:contentHash": ontology_hash(),
        "sos:version": version("sosynth"),
        "sos:formatVersion": format,
        "dct:identifier": stored.get("dct:identifier") or uuid.uuid4().hex[:12],
    }
    catalog.change(statements(ONTOLOGY_GRAPH, "", facts), erase=[stored])


def _numbers(release: str) -> list[int]:
    return [int(each) for each in re.findall(r"\d+", release)[:3]]
