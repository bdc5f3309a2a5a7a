"""What labelled rows happened during: activity occurrences, or the phases of strides."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from sosynth.mapping.iris import Iris
from sosynth.mapping.subjects import foot_terms
from sosynth.observations.frame import PHASES, TEXT, foot_of, is_phase, record_starts, utc
from sosynth.observations.times import format_iso
from sosynth.rdf.namespaces import iri
from sosynth.rdf.triples import STRING, Block, coded, describe, distinct, doubles, join, segments, strings, typed

_TOE_OFF = "pre-swing"


@dataclass(frozen=True)
class Occurrences:
    during: pa.Array
    """For each row of the frame, the node that carries its label, or null."""
    blocks: list[Block]


def occurrences(frame: pd.DataFrame, iris: Iris) -> Occurrences:
    frame = frame.reset_index(drop=True)
    nodes = pd.Series(index=frame.index, dtype=TEXT)
    blocks: list[Block] = []
    if (frame["label"] != "").any():
        blocks += _strides(frame, iris, nodes)
        blocks += _activities(frame[nodes.isna()], iris, nodes)
    codes, terms = pd.factorize(nodes)
    return Occurrences(coded(codes, join(terms)), blocks)


def _strides(frame: pd.DataFrame, iris: Iris, nodes: pd.Series) -> Iterator[Block]:
    """Describes the strides that have all eight phases, and enters their rows in `nodes`."""
    rows = frame[is_phase(frame)]
    rows = rows.assign(foot=foot_of(rows["sensor"]), start=record_starts(rows))
    rows["stride"] = distinct(rows[["subject", "episode", "foot", "start"]])[0]
    rows = rows[rows.groupby("stride")["label"].transform("nunique") == len(PHASES)]
    if rows.empty:
        return
    codes, phases = distinct(rows[["stride", "label"]])
    terms = iris.local("phase", phases["stride"], "/", phases["label"])
    nodes[rows.index] = pd.array(terms.take(codes), TEXT)
    yield from describe(
        terms,
        {
            "a": "sos:PhaseOccurrence",
            "sos:name": strings(phases["label"]),
            "sos:phase": join(f"<{iri('sos:')}", phases["label"].str.title().str.replace("-", ""), ">"),
            "sos:inStride": iris.local("stride", phases["stride"]),
        },
    )
    first, toe_off, last = (
        rows[rows["label"] == label].drop_duplicates("stride").set_index("stride").sort_index()
        for label in (PHASES[0], _TOE_OFF, PHASES[-1])
    )
    episodes = pc.if_else(pa.array(first["episode"] != ""), iris.owned(first, "episode"), pa.scalar(None, STRING))
    yield from describe(
        iris.local("stride", first.index.to_numpy()),
        {
            "a": "sos:Stride",
            **_span(first, last, iris),
            "sos:inEpisode": episodes,
            "sos:side": foot_terms(first["foot"]),
            "sos:strideSeconds": doubles((utc(last, "end") - utc(first)).dt.total_seconds()),
            "sos:stanceSeconds": doubles((utc(toe_off, "end") - utc(first)).dt.total_seconds()),
        },
    )


def _activities(frame: pd.DataFrame, iris: Iris, nodes: pd.Series) -> Iterator[Block]:
    """An occurrence is a run of consecutive instants, or of periods that touch, with the same activity."""
    rows = frame.assign(
        instant=frame["end"].isna(),
        end=frame["end"].fillna(frame["time"]),
        end_offset=frame["end_offset"].where(frame["end"].notna(), frame["offset"]),
    )
    track = ["subject", "episode", "instant"]
    rows = rows.assign(since=utc(rows), until=utc(rows, "end")).sort_values([*track, "since"], kind="stable")
    rows = rows.assign(position=np.arange(len(rows)))[rows["label"] != ""]
    if rows.empty:
        return
    names = {label: _names(label) for label in rows["label"].unique()}
    pairs = pd.DataFrame([(label, name) for label, own in names.items() for name in own], columns=["label", "name"])
    rows = rows.reset_index(names="row").merge(pairs.astype(TEXT), on="label")
    rows = rows.sort_values([*track, "name", "position"], ignore_index=True)
    group = rows.groupby([*track, "name"], sort=False).ngroup()
    reached = rows["until"].groupby(group).cummax().shift()
    broken = np.where(rows["instant"], rows["position"].diff() != 1, rows["since"] > reached)
    rows["run"] = (broken | (group.diff() != 0)).cumsum()
    rows["node"] = pd.array(iris.local("occurrence", rows["run"], "/", segments(rows["name"])), TEXT)

    first = rows.drop_duplicates("run")
    last = rows.loc[rows.groupby("run")["until"].idxmax()]
    yield from describe(
        join(first["node"]),
        {"a": "sos:ActivityOccurrence", "sos:name": strings(first["name"]), **_span(first, last, iris)},
    )

    # A row has one node for its label, so a row in two activities at once points to their overlap.
    shared = rows[rows["label"] != rows["name"]]
    latest = shared.groupby("row")["run"].transform("max").astype(str) + "-"
    latest += shared.groupby("row")["run"].transform("sum").astype(str)
    shared = shared.assign(overlap=pd.array(iris.local("overlap", latest, "/", segments(shared["label"])), TEXT))
    alone = rows[rows["label"] == rows["name"]]
    nodes[alone["row"].to_numpy()] = alone["node"].array
    nodes[shared["row"].to_numpy()] = shared["overlap"].array
    overlaps, links = shared.drop_duplicates("overlap"), shared.drop_duplicates(["overlap", "node"])
    yield from describe(join(overlaps["overlap"]), {"a": "sos:ActivityOverlap", "sos:name": strings(overlaps["label"])})
    yield from describe(join(links["overlap"]), {"sos:within": join(links["node"])})


def _names(label: str) -> list[str]:
    """`Cook+Phone_Call` is two activities at once."""
    names = label.split("+")
    return names if all(names) and len(set(names)) == len(names) else [label]


def _span(first: pd.DataFrame, last: pd.DataFrame, iris: Iris) -> dict[str, pa.Array]:
    return {
        "sos:ofSubject": iris.subjects(first["subject"]),
        "prov:startedAtTime": typed(format_iso(first["time"], first["offset"]), "xsd:dateTime"),
        "prov:endedAtTime": typed(format_iso(last["end"], last["end_offset"]), "xsd:dateTime"),
    }
