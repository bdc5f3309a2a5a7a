"""Versions of a source's records. The latest replaces the others, in one import and with `--append`.

A record is one subject's, so two servers may use one id. Records with equal versions all stand.
"""

from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd

from sosynth.observations.frame import CLOCK, TEXT, utc
from sosynth.observations.times import parse_iso

NO_RECORD = 0
SUPERSEDED = "replaced or withdrawn by a later version"
_RECORD = ["subject", "record"]


def record_keys(ids: pd.Series) -> np.ndarray:
    """A 63-bit hash of each id, and `NO_RECORD` for an empty one."""
    texts = ids.astype(TEXT).fillna("").to_numpy(object)
    keys = (pd.util.hash_array(texts, categorize=False) >> 1).astype(np.int64)
    return np.where(texts == "", NO_RECORD, keys)


def revision_table(revisions: pd.DataFrame | None = None, source: int = 0) -> pd.DataFrame:
    """`Batch.revisions` with each `record` as a key, each `time` in UTC, and the position of their `source`."""
    given = pd.DataFrame(revisions, columns=["subject", "record", "version", "withdraws", "property", "time"])
    clock, offset = parse_iso(given["time"]) if len(given) else (given["time"].astype(CLOCK), given["time"])
    return given.astype({"subject": TEXT, "property": TEXT, "version": np.int64, "withdraws": bool}).assign(
        record=record_keys(given["record"]), time=utc(pd.DataFrame({"time": clock, "offset": offset})), source=source
    )


def is_superseded(rows: pd.DataFrame, *others: pd.DataFrame) -> np.ndarray:
    """Which rows have a later version, among them or the others. All have `subject`, `record` and `version`.

    A version with no subject, such as a deletion, applies to every subject's record of that id.
    """
    keyed = rows.loc[rows["record"] != NO_RECORD, [*_RECORD, "version"]]
    versions = pd.concat([keyed, *(each[list(keyed)] for each in others if len(each))])
    versions = versions[versions["record"].duplicated(keep=False)]
    keyed = keyed[keyed["record"].isin(versions["record"])]
    if keyed.empty:
        return np.zeros(len(rows), bool)
    latest = versions.groupby(_RECORD)["version"].max()
    superseded = np.zeros(len(keyed), bool)
    for subjects in (keyed["subject"], [""] * len(keyed)):
        found = latest.reindex(pd.MultiIndex.from_arrays([subjects, keyed["record"]]), fill_value=0)
        superseded |= found.to_numpy() > keyed["version"].to_numpy()
    return rows.index.isin(keyed.index[superseded])


def withdrawals(revisions: pd.DataFrame) -> dict[str, int]:
    """The version that withdrew each record, to keep with an import. Its keys are hashes, so that it names nobody."""
    rows = revisions[revisions["withdraws"]].sort_values("version")
    return dict(zip(map(str, _subject_record_keys(rows).tolist()), rows["version"].tolist(), strict=True))


def is_withdrawn(rows: pd.DataFrame, earlier: Iterable[Mapping[str, int]]) -> np.ndarray:
    """Which rows an earlier import's `withdrawals` have a later version of."""
    withdrawn = np.zeros(len(rows), bool)
    for versions in earlier:
        latest = pd.Series(list(versions.values()), index=list(map(int, versions)), dtype=np.int64)
        for own in (rows, rows.assign(subject="")):
            withdrawn |= latest.reindex(_subject_record_keys(own), fill_value=0).to_numpy() > rows["version"].to_numpy()
    return withdrawn


def _subject_record_keys(rows: pd.DataFrame) -> np.ndarray:
    return record_keys(rows["subject"]) ^ rows["record"].to_numpy()


def is_revised(frame: pd.DataFrame, revisions: pd.DataFrame) -> np.ndarray:
    """For rows stored with no record key: which have the subject, property and time of a revision."""
    if revisions.empty:
        return np.zeros(len(frame), bool)
    rows = pd.MultiIndex.from_arrays([frame["subject"], frame["property"], utc(frame)])
    return rows.isin(pd.MultiIndex.from_frame(revisions[["subject", "property", "time"]]))
