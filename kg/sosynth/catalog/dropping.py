"""Takes data sets and models out of the catalog, and keeps just enough of them for others' lineage."""

import pyoxigraph as ox

from sosynth.catalog.catalog import DATASET, MODEL, Catalog, parts_of
from sosynth.catalog.resource import Resource, now, statements

_GRAPHS = ("sos:graph", "sos:mainGraph", "sos:implausibleGraph")


def drop(catalog: Catalog, record: Resource) -> None:
    with catalog.locked():
        if not (current := catalog.resource(record.iri)).dropped and current.name:
            catalog.change(statements(record.iri, "", {"prov:invalidatedAtTime": now()}), _graph_links(current))
        release(catalog)


def release(catalog: Catalog) -> None:
    """Unlist the parts that nothing needs, and forget what is dropped and no longer part of a lineage."""
    with catalog.locked():
        _release(catalog)


def _release(catalog: Catalog) -> None:
    needed = {part for dataset in catalog.live(DATASET) for part in parts_of(dataset)}
    unneeded = [
        part
        for part in catalog.every("sos:Part")
        if not part.dropped and part not in needed and (owner(catalog, part).dropped or not _is_in_use(part))
    ]
    catalog.change(
        [triple for part in unneeded for triple in statements(part.iri, "", {"prov:invalidatedAtTime": now()})],
        [triple for part in unneeded for triple in _graph_links(part)],
    )
    while orphans := [each for kind in (DATASET, MODEL) for each in catalog.every(kind) if _is_orphan(each)]:
        catalog.change(erase=orphans)
    # What a mapping file declared goes with the last data that uses it.
    declared = [each for each in catalog.every("sosa:ObservableProperty") if each.get("dct:source")]
    catalog.change(erase=[each for each in declared if not each.linked_from("dct:subject")])


def owner(catalog: Catalog, part: Resource) -> Resource:
    return catalog.resource(part.iri.rpartition("/")[0])


def _is_in_use(part: Resource) -> bool:
    fits = [each for each in part.linked_from("prov:used") if each.is_a("sos:Fit")]
    return any(not model.dropped for fit in fits for model in fit.linked_from("prov:wasGeneratedBy"))


def _is_orphan(record: Resource) -> bool:
    return record.dropped and all(each.iri.startswith(f"{record.iri}/") for each in record.linked_from())


def _graph_links(record: Resource) -> list[ox.Triple]:
    return list(statements(record.iri, "", {name: record.all(name) for name in _GRAPHS}))
