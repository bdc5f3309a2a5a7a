"""Which sensor names may be shared: places and codes, such as `KitchenStove` or `M016`, and not `Ann's iPhone`."""

import re
from collections.abc import Collection, Iterable
from itertools import count

import pandas as pd

from sosynth.disclosure.words import word_list
from sosynth.observations.frame import TEXT

_CODE = re.compile(r"([A-Z]{1,2}|BAT[PV])\d{1,3}(-[A-Z])?")
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+|[^ _/.-]")


def aliases(names: Iterable[str], subjects: Iterable[str] = (), rare: Collection[str] = ()) -> dict[str, str]:
    """A neutral name for each of these that may not be shared, holds a subject's name, or is among the `rare`."""
    given, people = set(names), {name.casefold() for name in subjects}
    free = (name for number in count(1) if (name := f"sensor-{number}") not in given)

    def is_identifying(name: str) -> bool:
        return name in rare or not _is_neutral(name) or not people.isdisjoint(re.split(r"[ _/.-]", name.casefold()))

    named = (name for name in sorted(given) if name and not re.fullmatch(r"sensor-\d{1,3}", name))
    return {name: next(free) for name in named if is_identifying(name)}


def renamed(sensors: pd.Series, names: dict[str, str]) -> pd.Series:
    codes, found = pd.factorize(sensors)
    return pd.Series(pd.array([names.get(name, name) for name in found], TEXT).take(codes), index=sensors.index)


def _is_neutral(name: str) -> bool:
    words = _WORD.findall(name)
    # One letter and a small number tell like sensors apart. More could be initials or a serial number.
    rest = [word for word in words if word.lower() not in word_list("sos:PlaceWords")]
    counter = len(rest) < len(words) and re.fullmatch(r"[A-Z]?( ?\d{1,3})?", " ".join(rest))
    return bool(counter) or all(_CODE.fullmatch(each) for each in name.split("/", 1))
