"""How a new export relates to what a data set already holds."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from sosynth.errors import InputError
from sosynth.ingest.parsed import ParsedInput
from sosynth.ingest.subjects import unknown_names
from sosynth.ingest.versions import NO_RECORD, SUPERSEDED, is_revised, is_superseded, is_withdrawn
from sosynth.observations.frame import TEXT, UNKNOWN_PREFIX, people_of, utc
from sosynth.observations.totals import KEY

_KEY_COLUMNS = ["subject", "property", "time", "end", "sensor", "episode"]
_ROW_COLUMNS = [*_KEY_COLUMNS, "value", "state", "label"]


@dataclass(frozen=True)
class ExistingData:
    frame: pd.DataFrame
    """With the columns `record` and `version`, where its sources had them."""
    attributes: pd.DataFrame
    file_hashes: set[str]
    withdrawals: list[dict[str, int]]
    """Of each earlier import."""


def skip_stored(parsed: ParsedInput, stored: ExistingData) -> pd.Series:
    """Take what is already stored out of the parsed input, and return which stored rows it replaces.

    A value over a period replaces another for the same period, since an export ends on a day that is not over.
    A later version of a record replaces the earlier, whichever is the stored one.
    A file that was imported before replaces nothing.
    """
    old = stored.frame
    _refuse_mixed_zones(old, parsed.frame)
    _continue_unknown_records(parsed, old)
    seen = [position for position, source in enumerate(parsed.sources) if source.digest() in stored.file_hashes]
    superseded, revised = _skip_earlier_versions(parsed, stored, seen)
    old_rows, new_rows = _hashes(old, _ROW_COLUMNS), _hashes(parsed.frame, _ROW_COLUMNS)
    parsed.skip(new_rows.isin(old_rows[~superseded]), "already stored")
    # Of an export that repeats the last one, little is left by now, and only those subjects' keys are needed.
    related = old["subject"].isin(parsed.frame["subject"].unique())
    old_keys = _hashes(old[related], _KEY_COLUMNS)
    is_known = _hashes(parsed.frame, _KEY_COLUMNS).isin(old_keys[~superseded[related]])
    parsed.skip(parsed.locations["source"].isin(seen) & is_known, "already stored")
    same_key = old_keys.isin(_hashes(parsed.frame, _KEY_COLUMNS)).reindex(old.index, fill_value=False)
    return superseded | (((same_key & old["end"].notna()) | revised) & ~old_rows.isin(new_rows))


def _skip_earlier_versions(parsed: ParsedInput, stored: ExistingData, seen: list[int]) -> tuple[np.ndarray, np.ndarray]:
    """Returns the stored rows that have a later version, and those with no record key that seem to have one."""
    old = stored.frame.reindex(columns=["subject", "record", "version"], fill_value=NO_RECORD)
    new = parsed.locations.assign(subject=parsed.frame["subject"])
    parsed.skip(is_superseded(new, old) | is_withdrawn(new, stored.withdrawals), SUPERSEDED)
    revisions = parsed.revisions[~parsed.revisions["source"].isin(seen)]
    unkeyed = (old["record"] == NO_RECORD).to_numpy()
    return is_superseded(old, new, parsed.revisions), unkeyed & is_revised(stored.frame, revisions)


def new_attributes(parsed: ParsedInput, stored: ExistingData) -> pd.DataFrame:
    """What is stored about a subject stands, so only the rest is added."""
    known = stored.attributes.reindex_like(parsed.attributes).fillna("")
    return parsed.attributes.where(known == "", "")


def added_totals(before: pd.DataFrame, after: pd.DataFrame) -> pd.DataFrame | None:
    """What a new part must state so that the parts' day totals add up to `after`. `None` where no part could."""
    if not _hashes(before, KEY).isin(_hashes(after, KEY)).all():
        return None
    earlier = after[KEY].merge(before, how="left", on=KEY)["value"]
    return after.assign(value=after["value"] - earlier.fillna(0))[after["value"] != earlier]


def _hashes(frame: pd.DataFrame, columns: list[str]) -> pd.Series:
    """Times count as moments, since an export may write the same one with another offset."""
    moments = frame.assign(time=utc(frame), end=utc(frame, "end"))
    # Pandas would make a Python object of every text, unless it is a category.
    texts = {name: "category" for name in columns if moments[name].dtype == TEXT}
    return pd.util.hash_pandas_object(moments[columns].astype(texts), index=False)


def _refuse_mixed_zones(old: pd.DataFrame, new: pd.DataFrame) -> None:
    """Otherwise the overlap would not be seen, and would be stored twice."""
    clock = ["subject", "property", "time", "sensor"]
    for one, other, remedy in (
        (old, new, "pass the --timezone that it was imported with"),
        (new, old, "leave --timezone out"),
    ):
        if one["offset"].isna().all() or other["offset"].notna().all():
            continue
        zoned, bare = one[one["offset"].notna()].assign(offset=0), other[other["offset"].isna()]
        if _hashes(bare, clock).isin(_hashes(zoned, clock)).any():
            raise InputError(f"the files overlap the data set, but only one of the two has UTC offsets; {remedy}")


def _continue_unknown_records(parsed: ParsedInput, old: pd.DataFrame) -> None:
    """Such records are numbered within their import, so they are matched by content and the new ones renumbered."""

    def unknown(frame: pd.DataFrame) -> pd.DataFrame:
        return frame[people_of(frame["subject"]) == UNKNOWN_PREFIX]

    def contents(rows: pd.DataFrame) -> pd.MultiIndex:
        sums = _hashes(rows, _ROW_COLUMNS[1:]).groupby(rows["subject"], sort=False).sum()
        return pd.MultiIndex.from_arrays([sums, sums.groupby(sums).cumcount()])

    known, given = unknown(old), unknown(parsed.frame)
    if known.empty or given.empty:
        return
    repeated = given["subject"].unique()[contents(given).isin(contents(known))]
    parsed.skip(parsed.frame["subject"].isin(repeated), "already stored")
    rest = unknown(parsed.frame)["subject"]
    names = unknown_names(rest, known["subject"].str.removeprefix(UNKNOWN_PREFIX).astype(int).max() + 1)
    renamed = dict(zip(rest, names, strict=True))
    parsed.frame.loc[rest.index, "subject"] = names
    parsed.nominal = {renamed.get(name, name) for name in parsed.nominal}
    parsed.attributes = parsed.attributes.drop(index=repeated, errors="ignore").rename(index=renamed)
