"""Answers one request about the embedded store in a process of its own, because Oxigraph cannot be interrupted.

The request is a line of JSON on standard input. The answer goes to standard output, and a refusal to standard error.
"""

import json
import os
import signal
import sys
import threading
from typing import IO, Any

import pyoxigraph as ox

from sosynth.errors import SosynthError
from sosynth.rdf.namespaces import PREFIXES
from sosynth.sparql.guard import admit
from sosynth.sparql.scope import Scope
from sosynth.sparql.tsv import write_tsv

TIMED_OUT = 124


def answer(store: ox.Store, query: str, scope: Scope, output: IO[bytes]) -> None:
    """Write any kind of query's result in the TSV format."""
    default = [ox.NamedNode(graph) for graph in scope.default]
    # The union of all graphs takes one look-up for each pattern, and a list takes one for each graph in it.
    merged: dict[str, Any] = {"default_graph": default}
    if len(default) > 1 and set(default) == set(store.named_graphs()):
        merged = {"use_default_graph_as_union": True}
    result = store.query(
        query, prefixes=PREFIXES, named_graphs=[ox.NamedNode(graph) for graph in scope.named], **merged
    )
    write_tsv(result, output)


def _serve(request: dict[str, Any]) -> None:
    store = ox.Store.read_only(request["path"])
    if "graph" in request:
        store.dump(sys.stdout.buffer, ox.RdfFormat.N_TRIPLES, from_graph=ox.NamedNode(request["graph"]))
    else:
        scope = admit(request["query"], Scope(*map(tuple, request["scope"])))
        answer(store, request["query"], scope, sys.stdout.buffer)
    sys.stdout.buffer.flush()


def _end_with_parent() -> None:
    os.read(0, 1)
    os._exit(1)


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    request = json.loads(sys.stdin.buffer.readline())
    threading.Thread(target=_end_with_parent, daemon=True).start()
    if seconds := request.get("seconds"):
        timer = threading.Timer(seconds, os._exit, [TIMED_OUT])
        timer.daemon = True
        timer.start()
    try:
        _serve(request)
    except SosynthError as error:
        sys.exit(str(error))
    except (OSError, RuntimeError, SyntaxError, ValueError) as error:
        sys.exit(f"the query failed: {error}")


if __name__ == "__main__":
    main()
