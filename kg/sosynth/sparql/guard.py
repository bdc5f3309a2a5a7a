"""Keeps a user's query from changing data, reaching the network or reading graphs outside its scope."""

import re
from itertools import accumulate

import pyoxigraph as ox

from sosynth.errors import SosynthError
from sosynth.rdf.namespaces import PREFIXES
from sosynth.sparql.scope import Scope

MAX_QUERY_BYTES = 2**20
MAX_NESTING = 200
SYNTAX_ERROR = "the query does not parse"
_UPDATE = r"(?im)^[^#\n]*?\b(INSERT|DELETE|DROP|CLEAR|LOAD|CREATE|COPY|MOVE|ADD)\s"


class QueryError(SosynthError):
    """A query does not parse, or asks for something that is not allowed."""


class QueryTimeout(QueryError):
    def __init__(self, seconds: float) -> None:
        super().__init__(f"the query was stopped after {seconds:g} seconds; narrow it to one data set or simplify it")


def admit(query: str, scope: Scope) -> Scope:
    """The scope to run the query in: the given one, narrowed to the query's own `FROM` and `FROM NAMED`."""
    refuse_network(query)
    if not has_from(query):
        return scope
    # A store that is given graphs ignores FROM, and Oxigraph does not show what it parsed.
    from rdflib.plugins.sparql import prepareQuery

    try:
        clauses = prepareQuery(query, initNs=PREFIXES).algebra.datasetClause or []
    except Exception as error:
        raise QueryError(f"cannot read this query's FROM clauses ({error}); use GRAPH or --dataset instead") from error
    default, named = ({str(getattr(clause, kind)) for clause in clauses} for kind in ("default", "named"))
    return Scope(*(tuple(graph for graph in scope.named if graph in own) for own in (default, named)))


def has_from(query: str) -> bool:
    return _syntax_error(_spoiled(query, "from")) is not None


def refuse_network(query: str) -> None:
    """Raise unless the text is a SPARQL query with no `SERVICE`.

    Patterns and other parsers miss spellings that Oxigraph takes. So the word is spoiled wherever it stands: in a
    name, text or comment that does no harm, but as a keyword it stops the copy from parsing.
    """
    if len(query.encode(errors="replace")) > MAX_QUERY_BYTES:
        raise QueryError(f"the query is over {MAX_QUERY_BYTES // 2**20} MiB long; shorten it")
    if max(accumulate(1 if each in "{([" else -1 for each in re.findall(r"[][{}()]", query)), default=0) > MAX_NESTING:
        raise QueryError(f"the query nests brackets more than {MAX_NESTING} deep; flatten it")
    error = _syntax_error(_spoiled(query, "service"))
    if error is None:
        return
    if _syntax_error(re.sub(r"(?i)service(\s*silent)?", "GRAPH", query)) is None:
        raise QueryError("SERVICE is not allowed, because a query must not reach the network; remove it")
    if re.search(_UPDATE, query) and not re.search(r"(?i)\b(SELECT|ASK|CONSTRUCT|DESCRIBE)\b", query):
        raise QueryError("a query cannot change data; use SELECT, ASK, CONSTRUCT or DESCRIBE")
    raise QueryError(f"{SYNTAX_ERROR}: {error[:300]}")


def _spoiled(query: str, keyword: str) -> str:
    return re.sub(f"(?i){keyword}", lambda found: found[0][:-1] + "x", query)


def _syntax_error(harmless: str) -> str | None:
    try:
        ox.Store().query(harmless, prefixes=PREFIXES)
    except SyntaxError as error:
        return str(error)
    except RuntimeError as error:
        raise QueryError(f"the query cannot be run: {error}") from error
    return None
