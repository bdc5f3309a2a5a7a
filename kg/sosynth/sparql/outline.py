"""What must be known of a query before any store runs it: its parts, its form and the graphs that it may read.

Run as a program, it outlines the query on standard input. Oxigraph runs a query to parse it, which for anyone's query
may crash or never end.
"""

import json
import re
import subprocess
import sys
from typing import NamedTuple

import pyoxigraph as ox

from sosynth.errors import SosynthError
from sosynth.rdf.namespaces import PREFIXES
from sosynth.sparql.control import QueryControl
from sosynth.sparql.guard import QueryError, admit, has_from
from sosynth.sparql.lexer import top_level, without_comments, without_from
from sosynth.sparql.scope import Scope

_PROLOGUE = re.compile(r"(?i)(?:\s*(?:BASE|PREFIX\s*[^\s:]*:)\s*<_*>)*")
_REMEMBERED = 64


class TrustedQuery(str):
    """A shipped query, unchanged or narrowed to some subjects, which needs no guard."""


class Outline(NamedTuple):
    prologue: str
    """Declares every prefix that is used."""
    body: str
    """Without comments and `FROM`."""
    form: str
    """`select`, `ask` or `graph`."""
    names: list[str]
    scope: Scope


_known: dict[tuple[str, Scope], Outline] = {}


def outline(query: str, scope: Scope) -> Outline:
    """Of one of sosynth's own queries."""
    text = without_comments(without_from(query))
    start = _PROLOGUE.match(top_level(text)).end()  # type: ignore[union-attr]
    result = ox.Store().query(text, prefixes=PREFIXES)
    names = [each.value for each in result.variables] if isinstance(result, ox.QuerySolutions) else []
    form = {ox.QuerySolutions: "select", ox.QueryBoolean: "ask", ox.QueryTriples: "graph"}[type(result)]
    return Outline(declarations(text) + text[:start], text[start:], form, names, scope)


def guarded_outline(query: str, scope: Scope, control: QueryControl) -> Outline:
    """Of anyone's query, which has then passed the guard."""
    if isinstance(query, TrustedQuery):
        return outline(query, scope)
    has_dataset = without_from(query) != query
    key = query, scope if has_dataset else Scope()
    if not (found := _known.get(key)):
        if len(_known) >= _REMEMBERED:
            _known.clear()
        found = _known[key] = _outlined_apart(*key, control)
    return found if has_dataset else found._replace(scope=scope)


def _outlined_apart(query: str, scope: Scope, control: QueryControl) -> Outline:
    command, pipe = [sys.executable, "-P", "-m", __name__], subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe) as process:
        output, complaint = control.run(lambda: process.communicate(json.dumps([query, scope]).encode()), process.kill)
    if process.returncode:
        raise QueryError(complaint.decode(errors="replace").strip() or "the query is too complex; simplify it")
    found = Outline(*json.loads(output))
    return found._replace(scope=Scope(*map(tuple, found.scope)))


def declarations(text: str) -> str:
    """Of the predeclared prefixes that the text uses and does not declare."""
    used = [
        name for name in PREFIXES if re.search(rf"\b{name}:", text) and not re.search(rf"(?i)prefix\s*{name}:", text)
    ]
    return "".join(f"PREFIX {name}: <{PREFIXES[name]}>\n" for name in used)


def _admitted(query: str, scope: Scope) -> Outline:
    found = outline(query, admit(query, scope))
    sent = found.prologue + found.body
    admit(sent, scope)
    if has_from(sent):
        raise QueryError("cannot read this query's FROM clauses; use GRAPH or --dataset instead")
    return found


if __name__ == "__main__":
    try:
        asked, graphs = json.load(sys.stdin)
        json.dump(_admitted(asked, Scope(*map(tuple, graphs))), sys.stdout)
    except SosynthError as refusal:
        sys.exit(str(refusal))
    except (RuntimeError, SyntaxError, ValueError) as fault:
        sys.exit(f"the query failed: {fault}")
