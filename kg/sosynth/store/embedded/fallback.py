"""Runs a query on Oxigraph, over triples that are sent along. It has a process of its own, which can be killed.

The process reads the request as a line of JSON, and then each chunk of N-Triples after a line with its graph and its
length. It writes the result as TSV, or a refusal to standard error.
"""

import json
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import IO, NamedTuple

import pyoxigraph as ox

from sosynth.sparql.control import Outcome, QueryControl
from sosynth.sparql.guard import QueryError
from sosynth.sparql.scope import Scope, run_query
from sosynth.sparql.tsv import write_tsv


class FallbackRequest(NamedTuple):
    query: str
    """It has passed the guard."""
    scope: Scope
    folder: str | None
    """Where to keep the triples, if not in memory."""


def run(
    request: FallbackRequest,
    chunks: Iterable[tuple[str, bytes]],
    read: Callable[[IO[bytes]], Outcome],
    control: QueryControl,
) -> Outcome:
    command, pipe = [sys.executable, "-P", "-m", __name__], subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe, bufsize=-1) as process:

        def converse() -> Outcome:
            assert process.stdin and process.stdout and process.stderr
            with suppress(BrokenPipeError):  # It has failed, and says why.
                process.stdin.write(json.dumps(request).encode() + b"\n")
                for graph, text in chunks:
                    process.stdin.write(f"{graph} {len(text)}\n".encode() + text)
                process.stdin.write(b"\n")
                process.stdin.flush()
            outcome, complaint = read(process.stdout), process.stderr.read().decode(errors="replace").strip()
            if process.wait():
                raise QueryError(complaint or "the query ran out of memory or was killed; simplify it")
            return outcome

        try:
            return control.run(converse, process.kill)
        finally:
            process.kill()
            with suppress(BrokenPipeError):
                assert process.stdin
                process.stdin.close()


def _answer(request: FallbackRequest) -> None:
    store = ox.Store(request.folder)
    while header := sys.stdin.buffer.readline().split():
        text = sys.stdin.buffer.read(int(header[1]))
        store.bulk_load(text, ox.RdfFormat.N_TRIPLES, to_graph=ox.NamedNode(header[0].decode()), lenient=True)
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    if request.folder:
        store.optimize()
    write_tsv(run_query(store, request.query, request.scope), sys.stdout.buffer)
    sys.stdout.buffer.flush()


def _exit_with_parent() -> None:
    os.read(0, 1)
    os._exit(1)


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    try:
        _answer(FallbackRequest(*json.loads(sys.stdin.buffer.readline())))
    except (OSError, RuntimeError, SyntaxError, ValueError) as error:
        sys.exit(f"the query failed: {error}")
