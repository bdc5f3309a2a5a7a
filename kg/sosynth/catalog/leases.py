"""Leases of the transactions that write to a server, as `graph:writers` records them.

A lease reserves graphs, is kept alive by a heartbeat, and may hold the catalog's lock. Only Fuseki serialises updates,
so nothing here rests on more than that a finished update is seen by every later query. A transaction states its claim
and then looks for others', so of two contenders at least one sees the other.
"""

import random
import threading
import time
import uuid
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from datetime import datetime, timedelta

import pyoxigraph as ox

from sosynth.catalog.resource import statements
from sosynth.errors import SosynthError
from sosynth.progress import Progress
from sosynth.rdf.namespaces import ROOT, term
from sosynth.sparql import library
from sosynth.sparql.scope import Scope
from sosynth.store.remote.errors import ServerError
from sosynth.store.remote.store import RemoteStore

LEASES_GRAPH = f"{ROOT}graph/writers"
HEARTBEAT_SECONDS = 1800
RENEWAL_LIMIT = timedelta(hours=20)
"""A transaction that has sent no heartbeat for this long aborts."""
EXPIRY = timedelta(hours=24)
"""After this long without a heartbeat, others drop a lease's graphs."""
RETENTION = timedelta(days=7)
"""Until then they do so again and again, in case its holder had woken and written more."""
LOCK_TIMEOUT_SECONDS = 30.0
"""After this the lock is revoked. Its holder, if only slow, can then change nothing and queues again."""
_GRACE_SECONDS = 2
"""After a lock is revoked, for an update that had already passed its check."""
_QUIET_SECONDS = 2
"""A shorter wait for the lock is not worth a note."""

# Released clients share the server, so these predicates cannot change.
_RESERVES, _HOLDS_LOCK, _APPLIED, _HEARTBEAT = "sos:reserves", "sos:holdsTurn", "sos:applied", "sos:lastSeen"


class ConflictError(SosynthError):
    """Another client changed what a transaction rests on."""

    def __init__(self, what: str, verb: str = "changed") -> None:
        super().__init__(f"another client {verb} {what} while this command ran, so it changed nothing; run it again")


@dataclass
class LeaseState:
    """What the server says of one lease."""

    idle: timedelta = timedelta.max
    """Since its last heartbeat."""
    graphs: set[str] = field(default_factory=set)
    lock_tokens: set[str] = field(default_factory=set)
    applied: set[str] = field(default_factory=set)


class Lease:
    """That of this transaction. `has_exited` knows which leases of its own workspace have lost their process."""

    def __init__(self, name: str, store: RemoteStore, has_exited: Callable[[str], bool]) -> None:
        self.name, self.iri = name, f"{ROOT}writer/{name}"
        self.graphs: set[str] = set()
        self.lock_token: str | None = None
        """A fencing token, while this holds the catalog's lock. An update must check that it is still valid."""
        self._store, self._has_exited = store, has_exited
        self._is_recorded, self._ended = False, threading.Event()

    @contextmanager
    def kept_alive(self) -> Iterator[None]:
        threading.Thread(target=self._send_heartbeats, daemon=True).start()
        try:
            yield
        finally:
            self._ended.set()

    def reserve(self, graphs: Collection[str]) -> None:
        """Claim graphs that are new, before anything is written to them."""
        if not (new := set(graphs) - self.graphs):
            return
        self._require_empty(new)
        self.adopt(new)
        try:
            if any(new & lease.graphs for lease in self._others(expired=False).values()):
                raise ConflictError("the same data set", "wrote to")
            self._require_empty(new)
        except ConflictError:
            self._write("retract", self.iri, {_RESERVES: new})
            self.graphs -= new
            raise

    def adopt(self, graphs: Collection[str]) -> None:
        """Take these graphs under the lease: whichever the catalog does not list in the end is dropped."""
        self._renew({_RESERVES: graphs})
        self.graphs.update(graphs)

    def reserved_by_anyone(self) -> set[str]:
        return {graph for lease in self._read()[1].values() for graph in lease.graphs}

    def has_applied(self, change: str) -> bool:
        return change in self._read()[1][self.iri].applied

    @contextmanager
    def catalog_lock(self, progress: Progress) -> Iterator[None]:
        """Exclusive and reentrant."""
        if self.lock_token:
            yield
            return
        token = self.lock_token = self._acquire_lock(progress)
        try:
            yield
        finally:
            self.lock_token = None
            with suppress(ServerError):
                self._write("retract", self.iri, {_HOLDS_LOCK: [token]})

    def any_expired(self) -> bool:
        return bool(self._others(expired=True))

    def garbage(self) -> tuple[set[str], list[str]]:
        """The graphs that only expired leases reserve, and the leases that need no longer be kept."""
        expired = self._others(expired=True)
        graphs = {graph for lease in expired.values() for graph in lease.graphs}
        graphs = graphs.difference(*(lease.graphs for lease in self._others(expired=False).values()))
        return graphs, [iri for iri, lease in expired.items() if lease.idle > RETENTION or not lease.graphs]

    def release(self, others: Collection[str] = ()) -> None:
        """Delete this lease and the `others`."""
        for lease in [*others, self.iri] if self._is_recorded else others:
            self._store.update(library.query("updates/release-lease", lease=f"<{lease}>"))
        self._is_recorded = False
        self.graphs.clear()

    def _acquire_lock(self, progress: Progress) -> str:
        first_seen: dict[str, float] = {}
        started, has_noted = time.monotonic(), False
        while True:
            if not (contenders := self._contenders()):
                token = f"{self.iri}/{uuid.uuid4().hex[:12]}"
                self._renew({_HOLDS_LOCK: [token]})
                if not self._contenders(token):
                    return token
                self._write("retract", self.iri, {_HOLDS_LOCK: [token]})
            for token, lease in contenders.items():
                waited = time.monotonic() - first_seen.setdefault(token, time.monotonic())
                if waited > LOCK_TIMEOUT_SECONDS or lease == self.iri or self._is_expired(lease, timedelta()):
                    self._write("retract", lease, {_HOLDS_LOCK: [token]})
                    time.sleep(_GRACE_SECONDS)
            if not has_noted and time.monotonic() - started > _QUIET_SECONDS:
                progress.note(f"Waiting for another client that is changing the catalog on {self._store.server}")
                has_noted = True
            time.sleep(random.SystemRandom().uniform(0.02, 0.3))

    def _contenders(self, own: str | None = None) -> dict[str, str]:
        """Every other lock token, with its lease."""
        leases = self._read()[1]
        self._require_renewable(leases)
        return {token: iri for iri, lease in leases.items() for token in lease.lock_tokens if token != own}

    def _others(self, expired: bool) -> dict[str, LeaseState]:
        leases = self._read()[1].items()
        return {iri: lease for iri, lease in leases if iri != self.iri and self._is_expired(iri, lease.idle) == expired}

    def _is_expired(self, lease: str, idle: timedelta) -> bool:
        return idle > EXPIRY or self._has_exited(lease.rpartition("/")[2])

    def _require_empty(self, graphs: Collection[str]) -> None:
        if len(self._store.read(library.query("graphs/any-triple"), Scope(tuple(graphs)))):
            raise ConflictError(f"the graph {min(graphs)}", "wrote to")

    def _require_renewable(self, leases: dict[str, LeaseState]) -> None:
        if self.graphs and leases[self.iri].idle > RENEWAL_LIMIT:
            server = self._store.server
            raise ServerError(f"{server}: this command was away so long that its upload lapsed; run it again")

    def _renew(self, links: dict[str, Collection[str]], store: RemoteStore | None = None) -> None:
        now, leases = self._read(store)
        self._require_renewable(leases)
        self._is_recorded = True
        self._write("publish", self.iri, links, now, store)

    def _send_heartbeats(self) -> None:
        while not self._ended.wait(HEARTBEAT_SECONDS):
            with suppress(SosynthError), closing(RemoteStore(self._store.server)) as store:
                if self.graphs:
                    self._renew({}, store)

    def _write(
        self,
        update: str,
        lease: str,
        links: dict[str, Collection[str]],
        now: datetime | None = None,
        store: RemoteStore | None = None,
    ) -> None:
        facts = {name: [*map(ox.NamedNode, values)] for name, values in links.items()}
        triples = "".join(f"{each} .\n" for each in statements(lease, "", {**facts, _HEARTBEAT: now}))
        (store or self._store).update(library.query(f"updates/{update}", graph="graph:writers", triples=triples))

    def _read(self, store: RemoteStore | None = None) -> tuple[datetime, dict[str, LeaseState]]:
        """Times are the server's, so that no two clocks are compared."""
        table = (store or self._store).read(library.query("catalog/leases"), Scope(named=(LEASES_GRAPH,)))
        rows = list(zip(*(table[name].to_pylist() for name in ("lease", "predicate", "object")), strict=True))
        now = next(_time(value) for iri, _, value in rows if iri is None)
        leases: dict[str, LeaseState] = defaultdict(LeaseState)
        for iri, predicate, value in rows:
            if iri is None:
                continue
            lease = leases[iri[1:-1]]
            links = {term(_RESERVES): lease.graphs, term(_HOLDS_LOCK): lease.lock_tokens, term(_APPLIED): lease.applied}
            if predicate == term(_HEARTBEAT):
                lease.idle = min(lease.idle, now - _time(value))
            elif predicate in links:
                links[predicate].add(value[1:-1])
        return now, leases


def _time(literal: str) -> datetime:
    return datetime.fromisoformat(literal.split('"')[1])
