"""A graph's observations as rows, with what sosynth's own exports add to them."""

from collections import Counter
from collections.abc import Iterator

import numpy as np
import pandas as pd

from sosynth.plugin import (
    TEXT,
    Batch,
    InputError,
    Origin,
    Problem,
    Property,
    Source,
    Vocabulary,
    iri,
    read_properties,
    unit_is_implied,
)
from sosynth_plugins.formats.declarations import hyphenated
from sosynth_plugins.importers.sosa.links import links_of, observations_in, results_of
from sosynth_plugins.importers.sosa.names import IriNamer
from sosynth_plugins.importers.sosa.properties import PropertyResolver
from sosynth_plugins.importers.sosa.times import times_of
from sosynth_plugins.importers.sosa.triple_index import NONE, SEVERAL, Nodes, TripleIndex, replaced

BATCH_ROWS = 250_000
_EQUIVALENCES = ("owl:sameAs", "skos:exactMatch", "rdf:type", "rdfs:label", "skos:prefLabel")


class SosaReader:
    """Reads the files of one import, so that a node has the same name in all of them and no other node has it."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        self._properties = PropertyResolver(vocabulary)
        self._subjects, self._sensors = IriNamer(), IriNamer()
        self._property_names = IriNamer(lambda text: hyphenated(text).lstrip("0123456789-"))
        self._files = 0

    def batches(self, source: Source, graph: TripleIndex) -> Iterator[Batch]:
        self._files += 1
        declared = _declarations(graph, source)
        self._properties.known.update({each.name: each for each in declared})
        n_other_acts = len(graph.of_class("sosa:Actuation", "sosa:Sampling"))
        summary = Batch(source, skipped=Counter({"actuation or sampling": n_other_acts}), declared=declared)
        summary.attributes = _attributes(graph)
        links = _usable(graph, summary)
        yield summary

        origin, name = _origin(graph, source), graph.unique_link("sos:name")
        features, sensors = links["feature of interest"].to_numpy(), links["sensor"].to_numpy()
        # In sosynth's own graphs, a sensor with no name is one that the source did not name.
        sensors = np.where((name[features] >= 0) & (name[sensors] < 0), NONE, sensors)
        nodes, flags = links.index.to_numpy(), graph.pairs("sos:hasNominalDates")
        named = pd.DataFrame(
            {
                "subject": self._named(graph, features, self._subjects),
                "sensor": self._named(graph, sensors, self._sensors),
                "label": graph.texts(name[graph.unique_link("sos:during")[nodes]]),
                "episode": graph.texts(name[graph.unique_link("sos:inEpisode")[nodes]]),
                "nominal": np.isin(features, flags[0][graph.texts(flags[1]) == "true"]),
            }
        ).set_axis(links.index)
        identifiers = _identifiers(graph, links["property"].unique())
        resolved = self._resolve_properties(graph, identifiers)
        links["daily"] = links["property"].isin(
            [node for node, texts in identifiers.items() if self._properties.is_daily(texts)]
        )
        for start in range(0, len(links), BATCH_ROWS):
            part = links.iloc[start : start + BATCH_ROWS]
            rows = pd.concat(
                [named.iloc[start : start + BATCH_ROWS], times_of(graph, part), results_of(graph, part)], axis=1
            )
            batch = Batch(source)
            rows["property"] = self._properties_of(graph, rows.assign(node=part["property"]), resolved, batch)
            for column in ("time", "end"):
                stated = part.loc[rows.index, column].mask(lambda nodes: nodes == NONE, part["duration"])
                wrong = rows.index[rows[column].isna() & (stated >= 0)]
                causes = [f"{text[:60]!r} is not a time" for text in graph.texts(stated[wrong].to_numpy())]
                batch.problems += _problems(graph, source, wrong, causes)
                rows = rows.drop(index=wrong)
            yield batch
            for nominal, group in rows.groupby("nominal", sort=False):
                yield Batch(
                    source, group.drop(columns=["nominal", "number"]), origin=origin, nominal_dates=bool(nominal)
                )

    def _named(self, graph: TripleIndex, nodes: Nodes, names: IriNamer) -> pd.Series:
        codes, distinct = pd.factorize(nodes)
        texts = graph.texts(graph.unique_link("sos:name")[distinct])
        foreign = (texts == "") & (distinct >= 0)
        texts = replaced(texts, foreign, names.of(graph.terms(distinct[foreign]), self._files))
        return pd.Series(texts.array.take(codes))

    def _resolve_properties(self, graph: TripleIndex, identifiers: dict[int, list[str]]) -> dict[int, Property | str]:
        """For each property node, the property that it is known as, or a name for a new one."""
        known = {node: self._properties.lookup(texts) for node, texts in identifiers.items()}
        new = [node for node, found in known.items() if found is None]
        names = self._property_names.of(graph.terms(np.array(new, np.int32)), self._files)
        return {node: found for node, found in known.items() if found} | dict(zip(new, names, strict=True))

    def _properties_of(
        self, graph: TripleIndex, rows: pd.DataFrame, resolved: dict[int, Property | str], batch: Batch
    ) -> pd.Series:
        """Each row's property. New ones are declared in `batch`."""
        keys = rows.groupby(["node", "unit", "number"], sort=False)
        names, declared = [], []
        for node, unit, number in keys.size().index:
            observed = resolved[node]
            if isinstance(observed, Property) and number and not unit and not unit_is_implied(observed):
                is_ours = graph.texts(np.array([node]))[0].startswith(iri("prop:"))
                observed = observed if is_ours else observed.name  # Its unit is unknown, so it is kept apart.
            if isinstance(observed, str):
                observed = self._properties.declare(observed, unit if number else None, batch.source.name)
                declared.append(observed)
                batch.notes.append(f"declared the property {observed.name} ({observed.unit or 'states'})")
            names.append(observed.name)
        batch.declared = declared
        return pd.Series(pd.array(names, TEXT).take(keys.ngroup().to_numpy()), index=rows.index)


def _identifiers(graph: TripleIndex, nodes: Nodes) -> dict[int, list[str]]:
    """Each property node's IRI, followed by its labels, classes and equivalents."""
    pairs = graph.pairs(*_EQUIVALENCES)
    pairs = pairs[:, np.isin(pairs[0], nodes)]
    aliases = graph.texts(pairs[1]).groupby(pairs[0]).agg(list).to_dict() if pairs.size else {}
    return {node: [text, *aliases.get(node, [])] for node, text in zip(nodes.tolist(), graph.texts(nodes), strict=True)}


def _usable(graph: TripleIndex, summary: Batch) -> pd.DataFrame:
    """The links of the observations that have all a row needs, indexed by node. The others are counted in `summary`."""
    nodes = observations_in(graph)
    if not len(nodes):
        summary.notes.append(f"{summary.source.name} holds no SOSA observations")
    # Equal times are in the order of the numbers that sosynth gives its observations.
    terms = graph.terms(nodes)
    if len(nodes) and terms.str.contains(r"/o/\d{1,15}>$").all():
        nodes = nodes[np.argsort(terms.str.replace(r".*/|>", "", regex=True).astype("int64").to_numpy(), kind="stable")]
    links = links_of(graph, nodes).set_axis(nodes)
    for part in ("feature of interest", "property", "sensor", "time", "end", "duration", "result", "unit"):
        several = links.index[links[part] == SEVERAL]
        summary.problems += _problems(graph, summary.source, several, [f"more than one {part}"] * len(several))
        links = links.drop(index=several)
    no_subject = links["feature of interest"] == NONE
    lacks = {
        "no result": links["result"] == NONE,
        "a period with only one end": links["open"],
        "no time": (links["time"] == NONE) & (links["end"] == NONE),
        "no property": links["property"] == NONE,
        # A file that names nobody is about one subject, as in any other format.
        "no subject": no_subject & (not no_subject.all()),
    }
    kept = pd.Series(True, index=links.index)
    for reason, lacking in lacks.items():
        summary.skipped[reason] += int((kept & lacking).sum())
        kept &= ~lacking
    return links[kept]


def _problems(graph: TripleIndex, source: Source, nodes: pd.Index, causes: list[str]) -> list[Problem]:
    locations = graph.terms(nodes.to_numpy())
    return [
        Problem(f"{source.name} {location[:200]}", cause) for location, cause in zip(locations, causes, strict=True)
    ]


def _declarations(graph: TripleIndex, source: Source) -> list[Property]:
    """The properties that a user declared in the workspace that the file came from."""
    ours = graph.with_prefix(f"<{iri('prop:')}")
    described = np.intersect1d(ours, graph.pairs("sos:name", "qudt:ucumCode")[0])
    names = ["rdf:type", "rdfs:label", "skos:definition", "qudt:hasUnit", "qudt:ucumCode", *graph.predicates("sos")]
    try:
        properties = read_properties(graph.triples(described, names))
    except (KeyError, ValueError) as error:
        raise InputError(
            f"{source.name}: a property's unit or range is unreadable ({error}); export it again"
        ) from None
    shipped = Vocabulary()
    return [each for each in properties if each.name not in shipped]


def _attributes(graph: TripleIndex) -> pd.DataFrame | None:
    name, tables = graph.unique_link("sos:name"), []
    for predicate in graph.predicates("attr"):
        subjects, values = graph.pairs(predicate)
        columns = {"subject": graph.texts(name[subjects]), "attribute": predicate[5:], "value": graph.texts(values)}
        tables.append(pd.DataFrame(columns)[name[subjects] >= 0])
    return pd.concat(tables) if tables else None


def _origin(graph: TripleIndex, source: Source) -> Origin | None:
    stated = set(graph.texts(graph.pairs("sos:origin")[1]))
    if stated >= {"real", "synthetic"}:
        raise InputError(f"{source.name}: holds both real and synthetic data sets; export and import each by itself")
    return "synthetic" if stated == {"synthetic"} else None
