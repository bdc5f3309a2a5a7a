"""The adapter for Virtuoso, which departs from the SPARQL protocols in more ways than the other servers."""

from sosynth.store.remote.virtuoso.dialect import VIRTUOSO

__all__ = ["VIRTUOSO"]
