"""SPARQL's algebra, as section 18 of the standard has it. `GRAPH` is pushed down into the triple patterns."""

from collections.abc import Iterator
from dataclasses import dataclass, fields, is_dataclass
from typing import Any, Literal

import pyoxigraph as ox


class UnsupportedError(Exception):
    """A valid query uses something that is left to Oxigraph. The message names it."""


@dataclass(frozen=True)
class Variable:
    name: str

    @property
    def is_hidden(self) -> bool:
        """It stands for a blank node, a step of a path or an aggregate, and `SELECT *` leaves it out."""
        return self.name.startswith("_:")


Constant = ox.NamedNode | ox.Literal
Node = Variable | Constant


@dataclass(frozen=True)
class Closure:
    """A property path that ends in `*`, `+` or `?`."""

    text: str
    predicates: frozenset[str]
    may_be_empty: bool


@dataclass(frozen=True)
class QuadPattern:
    subject: Node
    predicate: Node | Closure
    object: Node
    graph: Node | None
    """`None` for the default graph."""


@dataclass(frozen=True)
class Call:
    """An operator such as `<=`, a keyword in capitals such as `STRLEN`, or a cast's IRI."""

    name: str
    arguments: tuple["Expression", ...]


@dataclass(frozen=True)
class Exists:
    pattern: "Pattern"


Expression = Node | Call | Exists


@dataclass(frozen=True)
class Aggregate:
    name: str
    argument: Expression | None
    """`None` for `COUNT(*)`."""
    distinct: bool
    separator: str


@dataclass(frozen=True)
class BasicPattern:
    quads: tuple[QuadPattern, ...] = ()


@dataclass(frozen=True)
class Values:
    variables: tuple[Variable, ...]
    rows: tuple[tuple[Constant | None, ...], ...]


@dataclass(frozen=True)
class Join:
    left: "Pattern"
    right: "Pattern"


@dataclass(frozen=True)
class LeftJoin:
    left: "Pattern"
    right: "Pattern"
    conditions: tuple[Expression, ...]


@dataclass(frozen=True)
class Minus:
    left: "Pattern"
    right: "Pattern"


@dataclass(frozen=True)
class Union:
    branches: tuple["Pattern", ...]


@dataclass(frozen=True)
class Filter:
    pattern: "Pattern"
    conditions: tuple[Expression, ...]


@dataclass(frozen=True)
class Extend:
    pattern: "Pattern"
    variable: Variable
    expression: Expression


@dataclass(frozen=True)
class Group:
    pattern: "Pattern"
    keys: tuple[Variable, ...]
    aggregates: tuple[tuple[Variable, Aggregate], ...]


@dataclass(frozen=True)
class OrderBy:
    pattern: "Pattern"
    keys: tuple[tuple[Expression, Literal["ASC", "DESC"]], ...]


@dataclass(frozen=True)
class Project:
    pattern: "Pattern"
    variables: tuple[Variable, ...]


@dataclass(frozen=True)
class Distinct:
    pattern: "Pattern"


@dataclass(frozen=True)
class Slice:
    pattern: "Pattern"
    offset: int
    limit: int | None


Pattern = (
    (BasicPattern | Values)
    | (Join | LeftJoin | Minus | Union)
    | (Filter | Extend | Group | OrderBy | Project | Distinct | Slice)
)


@dataclass(frozen=True)
class Query:
    form: Literal["SELECT", "ASK", "CONSTRUCT", "DESCRIBE"]
    pattern: Pattern
    template: tuple[QuadPattern, ...] = ()
    """The triples that a CONSTRUCT or a DESCRIBE makes of each solution."""


def join(left: Pattern, right: Pattern) -> Pattern:
    """Basic patterns are merged, so that patterns about one node can share a scan."""
    if isinstance(left, BasicPattern) and isinstance(right, BasicPattern):
        return BasicPattern(left.quads + right.quads)
    if BasicPattern() in (left, right):
        return right if left == BasicPattern() else left
    return Join(left, right)


def variables_in(node: Any) -> Iterator[Variable]:
    """Each variable that a piece of algebra mentions anywhere, perhaps with repeats."""
    if isinstance(node, Variable):
        yield node
    elif isinstance(node, Values):
        yield from node.variables
    elif isinstance(node, tuple):
        for each in node:
            yield from variables_in(each)
    elif is_dataclass(node):
        for field in fields(node):
            yield from variables_in(getattr(node, field.name))
