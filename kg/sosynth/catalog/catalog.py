"""Looks things up in the catalog, and changes it one update at a time."""

import difflib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from itertools import count
from typing import Any

import pyoxigraph as ox

from sosynth.catalog.resource import Resource, check_name
from sosynth.errors import SosynthError
from sosynth.observations.vocabulary import Vocabulary, read_properties
from sosynth.rdf.namespaces import CATALOG_GRAPH, iri, node
from sosynth.sparql import library
from sosynth.sparql.scope import Scope
from sosynth.store.base import Store

DATASET, MODEL = "dcat:Dataset", "mls:Model"
GRAPH_LINKS = ("sos:mainGraph", "sos:implausibleGraph")
_NOUNS = {DATASET: "data set", MODEL: "model"}


class Catalog:
    """Reads from a snapshot, which is fetched again after each change. With no store it is empty."""

    def __init__(self, store: Store | None) -> None:
        self._store = store

    @cached_property
    def _graph(self) -> ox.Store:
        return self._fetch()

    def _fetch(self) -> ox.Store:
        if not self._store:
            return ox.Store()
        return self._store.read_graph(library.query("catalog/records"), Scope(named=(CATALOG_GRAPH,)))

    @property
    def is_blank(self) -> bool:
        """Nothing was ever written to the store."""
        return self._store is None

    def refresh(self) -> None:
        self.__dict__.pop("_graph", None)

    @contextmanager
    def locked(self) -> Iterator[None]:
        """For a short block in which the snapshot is current and nobody else changes the catalog."""
        yield

    def resource(self, identifier: str) -> Resource:
        return Resource(self._graph, identifier)

    def every(self, kind: str) -> list[Resource]:
        """All nodes of a class, dropped or not."""
        return self.resource(iri(kind)).linked_from("rdf:type")

    def live(self, kind: str) -> list[Resource]:
        """The data sets or the models, oldest first."""
        return sorted((each for each in self.every(kind) if not each.dropped), key=lambda each: each.created)

    def find(self, name: str, *kinds: str) -> Resource | None:
        return next((each for kind in kinds for each in self.live(kind) if each.name == name), None)

    def named(self, name: str, *kinds: str) -> Resource:
        if found := self.find(name, *kinds):
            return found
        names = [each.name for kind in kinds for each in self.live(kind)]
        near = difflib.get_close_matches(name, names, 10, 0)
        remedy = f"choose from {', '.join(near)}" if near else "there is none yet; check --workspace and --endpoint"
        raise SosynthError(f"no {' or '.join(_NOUNS[kind] for kind in kinds)} is named {name}; {remedy}")

    def require_free(self, name: str, kind: str, also: str = "") -> None:
        check_name(name)
        if self.find(name, kind):
            drop = f"sosynth drop {name}{' --model' * (kind == MODEL)}"
            raise SosynthError(f"a {_NOUNS[kind]} named {name} exists; choose another name{also}, or run `{drop}`")

    def free_name(self, stem: str) -> str:
        """A name that no data set and no model has."""
        return next(name for name in numbered_names(stem) if not self.find(name, DATASET, MODEL))

    def open_withdrawals(self) -> list[Resource]:
        """Those that have yet to erase what they took out."""
        return [each for each in self.every("sos:Withdrawal") if not each.get("prov:endedAtTime")]

    def vocabulary(self) -> Vocabulary:
        mine = iri("prop:")
        quads: Iterable[Any] = self._graph
        return Vocabulary(read_properties(each for each in quads if each.subject.value.startswith(mine)))

    def imported_properties(self) -> set[str]:
        """Those that an import declared, and not `declare`."""
        return {each.name for each in self.vocabulary().declared if self.resource(each.iri).all("dct:source")}

    def listed_graphs(self) -> set[str]:
        """The graphs that must be kept, which includes replaced ones that a model was trained on."""
        return listed_graphs(self._graph)

    def change(
        self,
        add: Iterable[ox.Triple] = (),
        remove: Iterable[ox.Triple] = (),
        erase: Sequence[Resource] = (),
    ) -> None:
        """All or nothing. To `erase` a node removes all that is said about it and about the nodes under it."""
        assert self._store
        steps = [library.query("updates/erase", node=str(ox.Literal(each.iri))) for each in erase]
        for name, triples in (("retract", remove), ("publish", add)):
            if text := "\n".join(f"{each} ." for each in triples):
                steps.append(library.query(f"updates/{name}", graph="graph:catalog", triples=text))
        if steps:
            self._store.update(";\n".join(steps))
        self.refresh()


def numbered_names(stem: str) -> Iterator[str]:
    return (stem if number == 1 else f"{stem}-{number}" for number in count(1))


def listed_graphs(catalog: ox.Store) -> set[str]:
    links: Iterable[Any] = (quad for name in GRAPH_LINKS for quad in catalog.quads_for_pattern(None, node(name), None))
    return {quad.object.value for quad in links}


def parts_of(dataset: Resource) -> list[Resource]:
    return in_order(dataset.all("dct:hasPart"))


def in_order(parts: Iterable[Resource]) -> list[Resource]:
    return sorted(parts, key=lambda part: int(part.iri.rpartition("/")[2]))


def graphs_of(parts: Iterable[Resource], implausible: bool = True) -> tuple[str, ...]:
    links = GRAPH_LINKS if implausible else GRAPH_LINKS[:1]
    return tuple(graph.iri for part in parts for link in links for graph in part.all(link))


def used(activity: Resource, kind: str) -> list[Resource]:
    return [each for each in activity.all("prov:used") if each.is_a(kind)]


def model_of(dataset: Resource) -> Resource | None:
    """The model that a data set was sampled from."""
    sampling = dataset.get("prov:wasGeneratedBy")
    return used(sampling, MODEL)[0] if sampling else None


def guarantee_of(record: Resource) -> tuple[float, float] | None:
    """The epsilon and delta of a private model, or of a sample of one."""
    model = record if record.is_a(MODEL) else model_of(record)
    fit = model.get("prov:wasGeneratedBy") if model else None
    return (fit.get("sos:epsilon"), fit.get("sos:delta")) if fit and fit.get("sos:epsilon") else None


def size_of(parts: Iterable[Resource]) -> int:
    return sum(part.get("sos:observations") for part in parts)
