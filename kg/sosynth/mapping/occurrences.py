"""The tables of what labelled rows happened during: activity occurrences, or the phases of strides."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import pyarrow as pa

from sosynth.mapping.columns import doubles, foot_iris, node_table, optional_texts, texts
from sosynth.observations.frame import PHASES, TEXT, foot_of, is_phase, record_starts, utc
from sosynth.rdf.namespaces import iri
from sosynth.rdf.triples import distinct

_TOE_OFF = "pre-swing"


@dataclass
class Occurrences:
    keys: dict[str, pd.Series] = field(default_factory=dict)
    """The observations' columns `stride`, `activity` and `overlap`. A labelled row has a value in one of them."""
    tables: dict[str, pa.Table] = field(default_factory=dict)


def occurrences(frame: pd.DataFrame, first_number: int) -> Occurrences:
    frame, found = frame.reset_index(drop=True), Occurrences()
    if (frame["label"] != "").any():
        _add_strides(frame, first_number, found)
        in_strides = found.keys["stride"].index if found.keys else []
        _add_activities(frame.drop(index=in_strides), first_number, found)
    found.keys = {name: keys.reindex(frame.index) for name, keys in found.keys.items()}
    return found


def _add_strides(frame: pd.DataFrame, first_number: int, found: Occurrences) -> None:
    """Only a stride that has all eight phases counts."""
    rows = frame[is_phase(frame)]
    rows = rows.assign(foot=foot_of(rows["sensor"]), start=record_starts(rows))
    rows["stride"] = first_number + distinct(rows[["subject", "episode", "foot", "start"]])[0]
    rows = rows[rows.groupby("stride")["label"].transform("nunique") == len(PHASES)]
    if rows.empty:
        return
    found.keys["stride"] = rows["stride"].astype("Int64")
    phases = distinct(rows[["stride", "label"]])[1]
    phase_iris = texts(phases["label"], lambda label: iri(f"sos:{label.title().replace('-', '')}"))
    found.tables["phases"] = node_table("phases", {**phases, "phase": phase_iris})
    first, toe_off, last = (
        rows[rows["label"] == label].drop_duplicates("stride").set_index("stride").sort_index()
        for label in (PHASES[0], _TOE_OFF, PHASES[-1])
    )
    strides = {
        "stride": first.index.to_numpy(),
        **_span(first, last),
        "episode": optional_texts(first["episode"]),
        "foot": foot_iris(first["foot"]),
        "stride_seconds": doubles((utc(last, "end") - utc(first)).dt.total_seconds()),
        "stance_seconds": doubles((utc(toe_off, "end") - utc(first)).dt.total_seconds()),
    }
    found.tables["strides"] = node_table("strides", strides)


def _add_activities(frame: pd.DataFrame, first_number: int, found: Occurrences) -> None:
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
    rows["run"] = first_number + (broken | (group.diff() != 0)).cumsum()

    first = rows.drop_duplicates("run")
    last = rows.loc[rows.groupby("run")["until"].idxmax()]
    activities = {"activity": first["run"], "label": first["name"], **_span(first, last)}
    found.tables["activities"] = node_table("activities", activities)
    found.keys["activity"] = rows[rows["label"] == rows["name"]].set_index("row")["run"].astype("Int64")

    # A row has one node for its label, so a row in two activities at once points to their overlap.
    shared = rows[rows["label"] != rows["name"]]
    runs = shared.groupby("row")["run"]
    shared = shared.assign(overlap=runs.transform("max").astype(TEXT) + "-" + runs.transform("sum").astype(TEXT))
    found.keys["overlap"] = shared.drop_duplicates("row").set_index("row")["overlap"]
    members = shared[["overlap", "label", "run", "name"]].drop_duplicates()
    found.tables["overlaps"] = node_table("overlaps", dict(members.drop_duplicates(["overlap", "label"]).items()))
    found.tables["overlap_members"] = node_table(
        "overlap_members", {**members, "activity": members["run"], "activity_label": members["name"]}
    )


def _names(label: str) -> list[str]:
    """`Cook+Phone_Call` is two activities at once."""
    names = label.split("+")
    return names if all(names) and len(set(names)) == len(names) else [label]


def _span(first: pd.DataFrame, last: pd.DataFrame) -> dict[str, pd.Series]:
    return {
        "subject": first["subject"],
        "start": first["time"],
        "start_offset": first["offset"],
        "end": last["end"],
        "end_offset": last["end_offset"],
    }
