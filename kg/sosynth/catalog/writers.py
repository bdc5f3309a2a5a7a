"""The commands that are writing to a server, as `graph:writers` records them.

Only Fuseki runs updates one after another, so nothing here rests on more than that a finished update is seen by every
later query. A writer states its claim and then looks for others', so of two rivals at least one sees the other.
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

from sosynth.catalog.records import state
from sosynth.errors import SosynthError
from sosynth.progress import Progress
from sosynth.rdf.namespaces import ROOT, term
from sosynth.sparql import library
from sosynth.sparql.scope import Scope
from sosynth.store.base import Store
from sosynth.store.remote.endpoint import Endpoint, ServerError
from sosynth.store.remote.store import RemoteStore

WRITERS_GRAPH = f"{ROOT}graph/writers"
HEARTBEAT_SECONDS = 1800
LAPSED, ABANDONED, FORGOTTEN = timedelta(hours=20), timedelta(hours=24), timedelta(days=7)
"""A silent writer gives up, some hours later others drop its graphs, and they do so again in case it had woken."""
TURN_SECONDS = 30.0
"""After this a turn is taken away. Its holder, if only slow, can then change nothing and queues again."""
_SETTLE_SECONDS = 2


class ConflictError(SosynthError):
    """Another client changed what a command rests on."""

    def __init__(self, what: str, verb: str = "changed") -> None:
        super().__init__(f"another client {verb} {what} while this command ran, so it changed nothing; run it again")


@dataclass
class Entry:
    silence: timedelta = timedelta.max
    graphs: set[str] = field(default_factory=set)
    turns: set[str] = field(default_factory=set)
    receipts: set[str] = field(default_factory=set)


class Writer:
    """One command. `has_ended` knows which writers of its own workspace are gone."""

    def __init__(self, name: str, server: Endpoint, store: Store, has_ended: Callable[[str], bool]) -> None:
        self.iri, self._server, self._store, self._has_ended = f"{ROOT}writer/{name}", server, store, has_ended
        self.graphs: set[str] = set()
        self.turn: str | None = None
        self._is_recorded, self._ended = False, threading.Event()

    @contextmanager
    def running(self) -> Iterator[None]:
        threading.Thread(target=self._beat, daemon=True).start()
        try:
            yield
        finally:
            self._ended.set()

    def reserve(self, graphs: Collection[str]) -> None:
        """Claim graphs that are new, before anything is written to them."""
        if not (new := set(graphs) - self.graphs):
            return
        self._require_empty(new)
        self.take(new)
        try:
            if any(new & entry.graphs for entry in self._others(gone=False).values()):
                raise ConflictError("the same data set", "wrote to")
            self._require_empty(new)
        except ConflictError:
            self._write("retract", self.iri, {"sos:reserves": new})
            self.graphs -= new
            raise

    def take(self, graphs: Collection[str]) -> None:
        """Answer for these graphs: whichever the catalog does not list in the end is dropped."""
        self._announce({"sos:reserves": graphs})
        self.graphs.update(graphs)

    def reserved(self) -> set[str]:
        return {graph for entry in self._read()[1].values() for graph in entry.graphs}

    def has_applied(self, change: str) -> bool:
        return change in self._read()[1][self.iri].receipts

    @contextmanager
    def holding(self, progress: Progress) -> Iterator[None]:
        """Have the catalog alone. An update must check that the turn is still held."""
        if self.turn:
            yield
            return
        turn = self._queue(progress)
        self.turn = turn
        try:
            yield
        finally:
            self.turn = None
            with suppress(ServerError):
                self._write("retract", self.iri, {"sos:holdsTurn": [turn]})

    def any_gone(self) -> bool:
        return bool(self._others(gone=True))

    def left_behind(self) -> tuple[set[str], list[str]]:
        """The graphs that gone writers answer for, and the writers that need no longer be remembered."""
        gone = self._others(gone=True)
        graphs = {graph for entry in gone.values() for graph in entry.graphs}
        graphs = graphs.difference(*(entry.graphs for entry in self._others(gone=False).values()))
        return graphs, [writer for writer, entry in gone.items() if entry.silence > FORGOTTEN or not entry.graphs]

    def sign_off(self, others: Collection[str] = ()) -> None:
        for writer in [*others, *[self.iri] * self._is_recorded]:
            self._store.update(library.bind(library.load("updates", "sign-off"), writer=f"<{writer}>"))
        self._is_recorded = False
        self.graphs.clear()

    def _queue(self, progress: Progress) -> str:
        first_seen: dict[str, float] = {}
        started, has_said = time.monotonic(), False
        while True:
            if not (rivals := self._rivals()):
                turn = f"{self.iri}/{uuid.uuid4().hex[:12]}"
                self._announce({"sos:holdsTurn": [turn]})
                if not self._rivals(turn):
                    return turn
                self._write("retract", self.iri, {"sos:holdsTurn": [turn]})
            for turn, writer in rivals.items():
                waited = time.monotonic() - first_seen.setdefault(turn, time.monotonic())
                if waited > TURN_SECONDS or writer == self.iri or self._is_gone(writer, timedelta()):
                    self._write("retract", writer, {"sos:holdsTurn": [turn]})
                    time.sleep(_SETTLE_SECONDS)  # For an update that had already passed its check.
            if not has_said and (has_said := time.monotonic() - started > 2):
                progress.note(f"Waiting for another client that is changing the catalog on {self._server}")
            time.sleep(random.SystemRandom().uniform(0.02, 0.3))

    def _rivals(self, own: str | None = None) -> dict[str, str]:
        """Every other turn, with its writer."""
        entries = self._read()[1]
        self._require_standing(entries)
        return {turn: writer for writer, entry in entries.items() for turn in entry.turns if turn != own}

    def _others(self, gone: bool) -> dict[str, Entry]:
        entries = self._read()[1].items()
        return {iri: entry for iri, entry in entries if iri != self.iri and self._is_gone(iri, entry.silence) == gone}

    def _is_gone(self, writer: str, silence: timedelta) -> bool:
        return silence > ABANDONED or self._has_ended(writer.rpartition("/")[2])

    def _require_empty(self, graphs: Collection[str]) -> None:
        if len(self._store.read("SELECT ?s { ?s ?p ?o } LIMIT 1", Scope(tuple(graphs)))):
            raise ConflictError(f"the graph {min(graphs)}", "wrote to")

    def _require_standing(self, entries: dict[str, Entry]) -> None:
        if self.graphs and entries[self.iri].silence > LAPSED:
            raise ServerError(f"{self._server}: this command was away so long that its upload lapsed; run it again")

    def _announce(self, facts: dict[str, Collection[str]], store: Store | None = None) -> None:
        now, entries = self._read(store)
        self._require_standing(entries)
        self._is_recorded = True
        self._write("publish", self.iri, facts, now, store)

    def _beat(self) -> None:
        while not self._ended.wait(HEARTBEAT_SECONDS):
            with suppress(SosynthError), closing(RemoteStore(self._server)) as store:
                if self.graphs:
                    self._announce({}, store)

    def _write(
        self,
        update: str,
        writer: str,
        links: dict[str, Collection[str]],
        now: datetime | None = None,
        store: Store | None = None,
    ) -> None:
        facts = {name: [*map(ox.NamedNode, values)] for name, values in links.items()}
        triples = "".join(f"{each} .\n" for each in state(writer, "", {**facts, "sos:lastSeen": now}))
        (store or self._store).update(
            library.bind(library.load("updates", update), graph="graph:writers", triples=triples)
        )

    def _read(self, store: Store | None = None) -> tuple[datetime, dict[str, Entry]]:
        """Times are the server's, so that no two clocks are compared."""
        table = (store or self._store).read(library.load("catalog", "writers"), Scope(named=(WRITERS_GRAPH,)))
        rows = list(zip(*(table[name].to_pylist() for name in ("writer", "predicate", "object")), strict=True))
        now = next(_time(value) for writer, _, value in rows if writer is None)
        entries: dict[str, Entry] = defaultdict(Entry)
        for writer, predicate, value in rows:
            if writer:
                entry = entries[writer[1:-1]]
                links = {"sos:reserves": entry.graphs, "sos:holdsTurn": entry.turns, "sos:applied": entry.receipts}
                if predicate == term("sos:lastSeen"):
                    entry.silence = min(entry.silence, now - _time(value))
                for found in (found for name, found in links.items() if predicate == term(name)):
                    found.add(value[1:-1])
        return now, entries


def _time(literal: str) -> datetime:
    return datetime.fromisoformat(literal.split('"')[1])
