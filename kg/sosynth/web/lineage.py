"""What came from what, as trees that run from the imported files to the samples."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any

from sosynth.catalog import listing
from sosynth.catalog.catalog import DATASET, MODEL, Catalog


@dataclass
class LineageTree:
    record: dict[str, Any]
    """A data set or model, as `sosynth lineage` gives it."""
    is_current: bool = False
    """Otherwise it was dropped, or is a data set as it was before it changed."""
    children: dict[Hashable, "LineageTree"] = field(default_factory=dict)


def trees(catalog: Catalog) -> list[LineageTree]:
    """One for each version of an imported data set that is current, or that something came from."""
    roots: dict[Hashable, LineageTree] = {}

    def insert(record: dict[str, Any]) -> LineageTree:
        source = record.get("trained_on") or record["model"]
        siblings = insert(source).children if source else roots
        version = record["iri"], *record.get("content_hashes", ()), *record.get("graphs", ())
        return siblings.setdefault(version, LineageTree(record))

    for each in sorted([*catalog.live(DATASET), *catalog.live(MODEL)], key=lambda each: each.created):
        insert(listing.lineage(each)).is_current = True
    return list(roots.values())
