"""The graphs that a query may read."""

from typing import NamedTuple


class Scope(NamedTuple):
    default: tuple[str, ...] = ()
    """Merged into the default graph."""
    named: tuple[str, ...] = ()
    """Open to `GRAPH`."""
