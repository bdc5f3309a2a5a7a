"""Which labels, states and attribute values may be shared, and the aliases of those that may not.

A subject's name never leaves. Other text leaves if it is a known term, or if a group of people share it and it reads
neither as a note nor as a name. An alias keeps apart what was apart, so that an analysis by label or group still works.
"""

from collections.abc import Iterable, Iterator
from itertools import count

import pandas as pd

from sosynth.disclosure.withheld import Withheld
from sosynth.disclosure.words import SubjectNames, has_proper_noun, is_known_term, reads_as_name, reads_as_note
from sosynth.observations.frame import TEXT, people_of

Aliases = dict[str, dict[str, str]]
"""For `label`, `state`, `property` and each `subject:NAME`: the texts that may not be shared, with their aliases."""

_ATTRIBUTE_PREFIX = "subject:"
_ALIAS_STEMS = {"label": "activity", "state": "state"}
_OVERLAP = "+"
"""Joins the labels of activities that go on at once."""
_MAX_LABEL_WORDS = 5
_MAX_ATTRIBUTE_WORDS = 8
"""Diagnoses and census categories are longer than labels."""


def find_aliases(frame: pd.DataFrame, attributes: pd.DataFrame, names: SubjectNames, min_group: int) -> Aliases:
    """`frame` holds observations, and `attributes` is indexed by subject."""
    aliases: Aliases = {}
    for column, stem in _ALIAS_STEMS.items():
        pairs = frame.loc[frame[column] != "", ["subject", column]].drop_duplicates()
        pairs = pairs.assign(**{column: pairs[column].str.split(_OVERLAP, regex=False)}).explode(column)
        holders = people_of(pairs["subject"]).groupby(pairs[column].to_numpy()).nunique()
        private = [text for text, n in holders.items() if not _is_shareable_label(str(text), n >= min_group, names)]
        aliases[column] = _numbered(private, stem, taken=holders.index)
    for name, values in attributes.items():
        texts = sorted(set(values.dropna()) - {""})
        private = [text for text in texts if _is_personal_attribute(text, names)]
        aliases[f"{_ATTRIBUTE_PREFIX}{name}"] = _numbered(private, str(name), taken=texts)
    properties = sorted(frame["property"].unique())
    personal = [name for name in properties if names.occur_in(name) or reads_as_name(name)]
    aliases["property"] = _numbered(personal, "property", taken=properties)
    return {column: own for column, own in aliases.items() if own}


def with_aliases(frame: pd.DataFrame, aliases: Aliases) -> pd.DataFrame:
    """Observations whose labels and states may be shared."""
    return frame.assign(
        **{column: _replaced(frame[column], aliases[column]) for column in _ALIAS_STEMS if column in aliases}
    )


def attributes_with_aliases(attributes: pd.DataFrame, aliases: Aliases) -> pd.DataFrame:
    """Attributes with no name and no note among their values. Which values are too rare is decided elsewhere."""
    own = {name: aliases.get(f"{_ATTRIBUTE_PREFIX}{name}") for name in attributes}
    return attributes.replace({name: each for name, each in own.items() if each})


def withheld_text(aliases: Aliases) -> Iterator[Withheld]:
    """How many texts of each column have aliases."""
    for column, own in aliases.items():
        change = "replaced by numbers, as they may tell of a person"
        if column == "label":
            yield Withheld("label", f"{len(own)} of the activity labels: {change}")
        elif column == "state":
            yield Withheld("state", f"{len(own)} of the sensor states: {change}")
        elif (name := column.removeprefix(_ATTRIBUTE_PREFIX)) != column:
            yield Withheld("attribute-value", f"{len(own)} of the values of {name}: {change}", name)


def _is_shareable_label(text: str, is_common: bool, names: SubjectNames) -> bool:
    if names.occur_in(text):
        return False
    if is_known_term(text):
        return True
    return is_common and not (reads_as_note(text, _MAX_LABEL_WORDS) or has_proper_noun(text) or reads_as_name(text))


def _is_personal_attribute(text: str, names: SubjectNames) -> bool:
    if names.occur_in(text):
        return True
    return not is_known_term(text) and (reads_as_note(text, _MAX_ATTRIBUTE_WORDS) or reads_as_name(text))


def _numbered(texts: Iterable[object], stem: str, taken: Iterable[str]) -> dict[str, str]:
    used = set(taken)
    free = (alias for number in count(1) if (alias := f"{stem}-{number}") not in used)
    return {str(text): next(free) for text in texts}


def _replaced(texts: pd.Series, aliases: dict[str, str]) -> pd.Series:
    codes, distinct = pd.factorize(texts)
    replaced = [_OVERLAP.join(aliases.get(part, part) for part in text.split(_OVERLAP)) for text in distinct]
    return pd.Series(pd.array(replaced, TEXT).take(codes), index=texts.index)
