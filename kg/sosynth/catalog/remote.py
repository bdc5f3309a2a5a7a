"""The catalog and the graphs on a server, which other clients change at any time."""

import re
import uuid
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import pyoxigraph as ox

from sosynth.catalog.catalog import DATASET, GRAPH_LINKS, MODEL, Catalog
from sosynth.catalog.leases import ConflictError, Lease
from sosynth.catalog.resource import Resource
from sosynth.progress import Progress
from sosynth.rdf.namespaces import CATALOG_GRAPH, ONTOLOGY_GRAPH, iri, node
from sosynth.sparql import library
from sosynth.sparql.columns import QueryResult
from sosynth.sparql.control import QueryControl
from sosynth.sparql.scope import Scope
from sosynth.store.remote.store import RemoteStore

_CATALOG = Scope(named=(CATALOG_GRAPH,))
_TRIES = 5
_DETAIL = re.compile(r"/(score/\d+|import(/file/\d+)?)$")


class LeasedStore(RemoteStore):
    """Reserves what it writes, and fails a read of a graph that was dropped meanwhile and so may have been partial."""

    lease: Lease | None = None

    def query(self, query: str, scope: Scope, control: QueryControl | None = None) -> QueryResult:
        result = super().query(query, scope, control)
        self._require_listed({*scope.default, *scope.named})
        return result

    def dump(self, graph: str) -> Iterator[bytes]:
        yield from super().dump(graph)
        self._require_listed({graph})

    def load(self, graph: str, ntriples: Iterable[bytes]) -> None:
        assert self.lease
        if graph != ONTOLOGY_GRAPH:
            self.lease.reserve([graph])
        super().load(graph, ntriples)

    def _require_listed(self, graphs: set[str]) -> None:
        """A graph is taken out of the catalog before it is dropped."""
        if graphs := graphs - {CATALOG_GRAPH, ONTOLOGY_GRAPH, *(self.lease.graphs if self.lease else ())}:
            listed = self.read(library.query("catalog/graphs"), _CATALOG)["graph"].to_pylist()
            if graphs - {each[1:-1] for each in listed}:
                raise ConflictError("the data that was being read", "dropped or replaced")


class _LockLostError(ConflictError):
    def __init__(self) -> None:
        super().__init__("the catalog", "took over")


class RemoteCatalog(Catalog):
    """Optimistic concurrency: a change is refused where others have changed what it rests on since the snapshot."""

    def __init__(self, store: LeasedStore, progress: Progress) -> None:
        super().__init__(store)
        self._remote, self._progress = store, progress

    @property
    def _lease(self) -> Lease:
        assert self._remote.lease
        return self._remote.lease

    @contextmanager
    def locked(self) -> Iterator[None]:
        with self._lease.catalog_lock(self._progress):
            self.refresh()
            yield

    def change(
        self, add: Iterable[ox.Triple] = (), remove: Iterable[ox.Triple] = (), erase: Sequence[Resource] = ()
    ) -> None:
        added, removed, before = _stored_form(add), _stored_form(remove), self._graph
        for tries_left in reversed(range(_TRIES if added or removed or erase else 0)):
            try:
                with self.locked():
                    self._check(before, added, removed, erase)
                    removed |= {triple for each in erase for triple in self._under(each)}
                    return self._commit(added, removed - added)
            except _LockLostError:
                if self._lease.lock_token or not tries_left:
                    raise
            finally:
                self.refresh()
        return None

    def _fetch(self) -> ox.Store:
        graph = super()._fetch()
        while not self._remote.dialect.snapshot_isolation and not self._holds_lock() and len(graph):
            earlier, graph = graph, super()._fetch()  # One read may have met half of an update.
            if set(earlier) == set(graph):
                break
        return graph

    def _holds_lock(self) -> bool:
        return bool(self._remote.lease and self._remote.lease.lock_token)

    def _under(self, record: Resource) -> set[ox.Triple]:
        query = library.query("catalog/under", node=str(ox.Literal(record.iri)))
        return {each.triple for each in self._remote.read_graph(query, _CATALOG)}

    def _check(self, before: ox.Store, added: set[Any], removed: set[Any], erase: Sequence[Resource]) -> None:
        now = self._graph
        for triple in (each for each in added if each.predicate == node("sos:name")):
            for kind in (DATASET, MODEL):
                if ox.Triple(triple.subject, node("rdf:type"), node(kind)) in added:
                    self.require_free(triple.object.value, kind)
        stated = _stored_graph(added)
        erased = [ox.NamedNode(each.iri) for each in erase]
        for each in {triple.subject for triple in added | removed}.difference(erased):
            if _facts(now, each) not in (_facts(before, each), _facts(stated, each) or None):
                raise ConflictError(_display_name(each, before, now))
        for each in {triple.object for triple in added if isinstance(triple.object, ox.NamedNode)}:
            old, new = Resource(before, each.value), Resource(now, each.value)
            if _facts(before, each) and (new.dropped > old.dropped or not _facts(now, each)):
                raise ConflictError(_display_name(each, before), "dropped")
            if each.value.startswith(iri("prop:")) and _facts(before, each) not in (set(), _facts(now, each)):
                raise ConflictError(_display_name(each, before))
        for each in erased:
            if set(Resource(now, each.value).linked_from()) - set(Resource(before, each.value).linked_from()):
                raise ConflictError(_display_name(each, before, now), "used")
        # A withdrawal must know of all that was made from a data set, so nothing else about that may cross it.
        if _withdrawals(stated) or _withdrawals(now) - _withdrawals(before):
            touched = {*erased, *(term for triple in added | removed for term in (triple.subject, triple.object))}
            for each in touched & {ox.NamedNode(each.iri) for each in Resource(before, iri(DATASET)).linked_from()}:
                if _neighbourhood(now, each) != _neighbourhood(before, each):
                    raise ConflictError(_display_name(each, before))

    def _commit(self, added: set[Any], removed: set[Any]) -> None:
        """Past a server's limit, scores and source files go ahead in batches. Nothing else is ever half there."""
        limit = self._remote.dialect.change_limit
        if limit and removed and len(added) + len(removed) > limit:
            old, new = (
                [each for each in triples if _DETAIL.search(each.subject.value)] for triples in (removed, added)
            )
            for start in range(0, len(old), limit):
                self._apply([], old[start : start + limit])
            self._apply(new, [])
            added, removed = added.difference(new), removed.difference(old)
        self._apply(added, removed)

    def _apply(self, added: Collection[Any], removed: Collection[Any]) -> None:
        """From staged graphs, because a server may limit an update's text and keep only one operation whole."""
        if not added and not removed:
            return
        lease, links = self._lease, [node(name) for name in GRAPH_LINKS]
        staged = {name: f"{lease.iri}/{uuid.uuid4().hex[:12]}" for name in ("added", "removed")}
        lease.adopt([*staged.values(), *(each.object.value for each in removed if each.predicate in links)])
        for graph, triples in zip(staged.values(), (added, removed), strict=True):
            self._remote.load(graph, [ox.serialize(triples, format=ox.RdfFormat.N_TRIPLES) or b""])
        terms = {
            name: f"<{value}>" for name, value in (staged | {"lease": lease.iri, "token": lease.lock_token}).items()
        }
        self._remote.update(library.query("updates/swap-staged" if removed else "updates/add-staged", **terms))
        if not lease.has_applied(staged["added"]):
            raise _LockLostError


def _stored_graph(triples: Iterable[Any]) -> ox.Store:
    graph = ox.Store()
    graph.extend(ox.Quad(*each) for each in triples)
    return graph


def _stored_form(triples: Iterable[ox.Triple]) -> set[Any]:
    """With literals as the copy spells them, since a server removes only the very term that it was given."""
    return {each.triple for each in _stored_graph(triples)}


def _facts(graph: ox.Store, subject: ox.NamedNode) -> set[Any]:
    """Two imports may declare the same property, each as its source."""
    return {each for each in graph.quads_for_pattern(subject, None, None) if each.predicate != node("dct:source")}


def _neighbourhood(graph: ox.Store, subject: ox.NamedNode) -> set[Any]:
    return {*_facts(graph, subject), *graph.quads_for_pattern(None, None, subject)}


def _withdrawals(graph: ox.Store) -> set[Resource]:
    return set(Resource(graph, iri("sos:Withdrawal")).linked_from("rdf:type"))


def _display_name(subject: ox.NamedNode, *graphs: ox.Store) -> str:
    """By its name, or that of the data set or model that it lies under."""
    top = re.sub(r"(.*(?:dataset|model)/\w+)/.*", r"\1", subject.value)
    return next(filter(None, (Resource(graph, top).name for graph in graphs)), top)
