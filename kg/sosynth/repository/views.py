"""Runs a view and hands its rows over as a typed DataFrame, cached by query text and content."""

import hashlib
import json
import re
from collections.abc import Sequence
from urllib.parse import unquote

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from sosynth.catalog.catalog import graphs_of
from sosynth.catalog.ontology import ontology_hash
from sosynth.catalog.resource import Resource
from sosynth.observations.frame import COLUMNS, TEXT, as_frame, daily_records
from sosynth.observations.times import parse_iso
from sosynth.rdf.namespaces import ONTOLOGY_GRAPH, iri
from sosynth.repository import cache
from sosynth.repository.session import Session
from sosynth.sparql import library
from sosynth.sparql.scope import Scope
from sosynth.sparql.terms import Terms

_OFFSETS = {"time": "offset", "end": "end_offset"}


def read_view(session: Session, text: str, graphs: Sequence[str], beside: Sequence[str] = ()) -> pd.DataFrame:
    """The view's rows, in an order that depends on the data alone. Graphs never change, so their IRIs are the key.

    The graphs `beside` are open to `GRAPH` alone.
    """
    scope = Scope(tuple(graphs), (*graphs, *beside, ONTOLOGY_GRAPH))
    key = hashlib.sha256(json.dumps([text, scope, ontology_hash()]).encode()).hexdigest()[:32]
    if (table := cache.fetch(session.folder.cache, key)) is None:
        result = session.store.query(text, scope)
        base_iri = graphs[0].rpartition("dataset/")[0]  # A colleague's data set may have another than ours.
        table = _typed(result, base_iri, ordered=bool(re.search(r"(?i)order\s+by", text)))
        cache.keep(session.folder.cache, key, table)
    return table


def observations(session: Session, parts: Sequence[Resource]) -> pd.DataFrame:
    """Every row of the parts in stored order, with the column `implausible`."""
    text = library.load("views", "observations")
    main = graphs_of(parts, implausible=False)
    flagged = [graph for graph in graphs_of(parts) if graph not in main]
    frame = read_view(session, text, main).assign(implausible=False)
    if not flagged:
        return frame.drop(columns="position")
    # The few flagged rows are read apart, so that training and export share the cached rest.
    rest = read_view(session, library.load("catalog", "implausible"), flagged, main).assign(implausible=True)
    return pd.concat([frame, rest]).sort_values("position", ignore_index=True).drop(columns="position")


def attributes(session: Session, parts: Sequence[Resource]) -> pd.DataFrame:
    """Indexed by subject, with a text column for each attribute."""
    rows = read_view(session, library.load("views", "attributes"), graphs_of(parts, implausible=False))
    if rows.empty:
        return pd.DataFrame()
    return rows.pivot(index="subject", columns="attribute", values="text").rename_axis(columns=None).fillna("")


def subjects(session: Session, parts: Sequence[Resource]) -> pd.DataFrame:
    """Each `subject`, and whether its dates are `nominal`."""
    return read_view(session, library.load("catalog", "subjects"), graphs_of(parts, implausible=False))


def nominal(session: Session, parts: Sequence[Resource]) -> set[str]:
    """The subjects whose dates are nominal."""
    rows = subjects(session, parts)
    return set(rows.loc[rows["nominal"], "subject"])


def is_frame(table: pd.DataFrame) -> bool:
    return COLUMNS.keys() <= set(table)


def shaped(table: pd.DataFrame, text: str) -> pd.DataFrame:
    """SPARQL has no way to make a column of each property, so a view asks for that with a comment."""
    table = table.drop(columns="position", errors="ignore")
    return daily_records(table) if is_frame(table) and re.search(r"(?m)^#pivot daily\s*$", text) else table


def _typed(result: pa.Table, base_iri: str, ordered: bool) -> pd.DataFrame:
    def short(iris: pd.Series) -> pd.Series:
        ours = iris.str.startswith((f"{base_iri}dataset/", iri("prop:"), iri("attr:")))
        names = iris[ours].str.replace(r"^.*/", "", regex=True)
        escaped = names.str.contains("%", regex=False)
        return iris.mask(ours, names.mask(escaped, names[escaped].map(unquote).astype(TEXT)))

    is_tidy = {"subject", "property", "time", "value"} <= set(result.column_names)
    columns: dict[str, pd.Series] = {}
    for name in result.column_names:
        terms = Terms(result[name])
        if name == "observation":
            columns["position"] = terms.spread(_positions(terms.lexical))
        elif name in _OFFSETS or terms.all_are(iri("xsd:dateTime"), iri("xsd:date")):
            clock, offset = parse_iso(terms.lexical)
            columns[name] = terms.spread(clock)
            if is_tidy and name in _OFFSETS:
                columns[_OFFSETS[name]] = terms.spread(offset)
        elif name == "value" and is_tidy:
            columns["value"] = terms.spread(terms.numbers())
            columns["state"] = terms.spread(terms.lexical.mask(terms.is_number, ""))
        else:
            columns[name] = terms.column(short)
    table = pd.DataFrame(columns)
    if not ordered and len(table.columns):
        first = [name for name in ("position", "subject", "time") if name in table]
        table = table.sort_values(
            first[:1]
            if "position" in table and table["position"].is_unique
            else [*first, *table.columns.difference(first)],
            ignore_index=True,
        )
    return as_frame(table).join(table.drop(columns=list(COLUMNS), errors="ignore")) if is_tidy else table


def _positions(observations: pd.Series) -> pd.Series:
    """Numbers that sort as the observations were stored: by part, then by row. Zero for other IRIs."""
    found = pc.extract_regex(pa.array(observations), r"/(?P<part>\d{1,6})/o/(?P<row>\d{1,12})$")
    part, row = (each.fill_null("0").cast(pa.int64()).to_numpy(zero_copy_only=False) for each in found.flatten())
    return pd.Series(part * 2**40 + row)
