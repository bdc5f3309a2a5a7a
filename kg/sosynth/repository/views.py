"""The read path: runs a view and hands its rows over as a typed DataFrame, whole or by batches of subjects."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import partial
from urllib.parse import quote

import pandas as pd
import pyoxigraph as ox

from sosynth.catalog.catalog import graphs_of
from sosynth.catalog.resource import Resource
from sosynth.errors import UsageError
from sosynth.mapping.iris import part_of
from sosynth.observations import batches
from sosynth.observations.batches import SubjectBatches
from sosynth.observations.frame import COLUMNS, DAY, as_frame, daily_records
from sosynth.observations.totals import KEY
from sosynth.rdf.namespaces import ONTOLOGY_GRAPH
from sosynth.repository.session import Session
from sosynth.sparql import library
from sosynth.sparql.control import QueryControl
from sosynth.sparql.frames import attribute_table, in_stored_order, typed_frame
from sosynth.sparql.outline import Outline, TrustedQuery, guarded_outline
from sosynth.sparql.scope import Scope

Subjects = Collection[str] | None
"""Names of subjects, or `None` for all."""

_SUBJECTS_PER_QUERY = 2000


def read_view(
    session: Session, text: str, graphs: Sequence[str], beside: Sequence[str] = (), subjects: Subjects = None
) -> pd.DataFrame:
    """The view's rows, in an order that depends on the data alone. The graphs `beside` are open to `GRAPH` alone.

    With `subjects`, the view still sees all the data, and only the rows with those as `?subject` come back.
    """
    scope = Scope(tuple(graphs), (*graphs, *beside, ONTOLOGY_GRAPH))
    is_ordered = subjects is None and bool(re.search(r"(?i)order\s+by", text))
    queries: Iterable[str] = [text]
    if subjects is not None:
        outline = guarded_outline(text, scope, QueryControl())
        queries, scope = _restricted(outline, part_of([*beside, *graphs][0]), sorted(subjects)), outline.scope
        if isinstance(text, TrustedQuery):  # The guard would start a process for each batch.
            queries = map(TrustedQuery, queries)
    results = (session.store.query(each, scope, QueryControl(notify=session.progress.note)) for each in queries)
    tables = [typed_frame(each, graphs[0], is_ordered) for each in results]
    return tables[0] if len(tables) == 1 else in_stored_order(pd.concat(tables, ignore_index=True))


def subject_sizes(session: Session, parts: Sequence[Resource]) -> pd.Series:
    """The number of observations of each subject, by name and in that order."""
    rows = read_view(session, library.query("catalog/subject-sizes"), graphs_of(parts))
    return rows.set_index("subject")["observations"].astype("int64")


def subject_batches(session: Session, parts: Sequence[Resource], max_rows: int | None = None) -> list[Subjects]:
    """Whole subjects with at most `max_rows` observations together, to pass as `subjects`. One batch is `[None]`."""
    max_rows = max_rows or batches.BATCH_ROWS
    if sum(part.get("sos:observations") for part in parts) <= max_rows:
        return [None]
    numbers = batches.pack(subject_sizes(session, parts), max_rows)
    return [list(names) for names in numbers.groupby(numbers).groups.values()]


def in_batches(
    session: Session, parts: Sequence[Resource], read: Callable[[Subjects], pd.DataFrame]
) -> Iterator[pd.DataFrame]:
    """What `read` gives for each batch of subjects that is small enough to fit a generator to, or to evaluate."""
    groups = subject_batches(session, parts, batches.FRAME_ROWS)
    return map(read, session.progress.track(groups, "Reading", len(groups)) if len(groups) > 1 else groups)


def view_batches(session: Session, text: str, parts: Sequence[Resource], implausible: bool) -> SubjectBatches:
    """A view of the user's own is read whole, since its `?subject` need not be a subject of the data."""
    read = partial(read_view, session, text, graphs_of(parts, implausible), ())
    is_shipped = any(text == library.load("views", name) for name in library.shipped("views"))
    return SubjectBatches.of(in_batches(session, parts, read) if is_shipped else [read()])


def observations(session: Session, parts: Sequence[Resource], subjects: Subjects = None) -> pd.DataFrame:
    """Every row of the parts in stored order, with the column `implausible`."""
    rows = _with_warnings(session, parts, subjects).drop(columns="position")
    return rows.assign(implausible=rows.pop("warning") != "")


def stored_rows(session: Session, parts: Sequence[Resource], subjects: Subjects = None) -> pd.DataFrame:
    """As `observations`, with all that is needed to store them again: `warning`, `record` and `version`."""
    rows = _with_warnings(session, parts, subjects)
    keys = read_view(session, library.query("catalog/source-records"), graphs_of(parts), subjects=subjects)
    keys = keys.set_index("position")[["record", "version"]].astype("int64").reindex(rows["position"], fill_value=0)
    return rows.drop(columns="position").assign(**{name: keys[name].to_numpy() for name in keys})


def stored_totals(session: Session, parts: Sequence[Resource], subjects: Subjects = None) -> pd.DataFrame:
    """The day totals, each the sum of the parts' shares, as `observations.totals.day_totals` gives them."""
    shares = read_view(session, library.query("catalog/day-totals"), graphs_of(parts), subjects=subjects)
    totals = shares.groupby(KEY, as_index=False).agg(value=("value", "sum"), period=("period", "first"))
    return as_frame(totals.assign(end=totals["time"] + DAY))


def attributes(session: Session, parts: Sequence[Resource]) -> pd.DataFrame:
    """Indexed by subject, with a text column for each attribute."""
    return attribute_table(read_view(session, library.query("views/attributes"), graphs_of(parts, implausible=False)))


def subjects(session: Session, parts: Sequence[Resource]) -> pd.DataFrame:
    """Each `subject`, and whether its dates are `nominal`."""
    return read_view(session, library.query("catalog/subjects"), graphs_of(parts, implausible=False))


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


def _with_warnings(session: Session, parts: Sequence[Resource], subjects: Subjects) -> pd.DataFrame:
    main = graphs_of(parts, implausible=False)
    frame = read_view(session, library.query("views/observations"), main, subjects=subjects)
    frame["warning"] = pd.Series("", index=frame.index, dtype=COLUMNS["state"])
    if flagged := [graph for graph in graphs_of(parts) if graph not in main]:
        rest = read_view(session, library.query("catalog/implausible"), flagged, main, subjects)
        return in_stored_order(pd.concat([frame, rest], ignore_index=True))
    return frame


def _restricted(outline: Outline, scope_part: str, names: Sequence[str]) -> Iterator[str]:
    """Queries for the view's rows of these subjects, whether it gives a subject as an IRI or by name."""
    if "subject" not in outline.names:
        raise UsageError("a view that is read by subjects must select ?subject; add it")
    variables = " ".join(f"?{name}" for name in outline.names)
    for start in range(0, max(len(names), 1), _SUBJECTS_PER_QUERY):
        some = names[start : start + _SUBJECTS_PER_QUERY]
        terms = " ".join(f"<{scope_part}/subject/{quote(name, safe='')}> {ox.Literal(name)}" for name in some)
        yield outline.prologue + library.query(
            "graphs/of-subjects", variables=variables, view=outline.body, subjects=terms
        )
