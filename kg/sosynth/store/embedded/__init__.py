"""The store in the workspace's folder: Parquet tables that SPARQL sees as triples, and the catalog beside them."""

from sosynth.store.embedded.errors import StoreError
from sosynth.store.embedded.store import EmbeddedStore

__all__ = ["EmbeddedStore", "StoreError"]
