"""Which activities are under way at each line, from labels on events and from begin and end markers."""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable
from difflib import get_close_matches
from functools import lru_cache
from itertools import islice

import numpy as np
import pandas as pd

from sosynth.plugin import TEXT, InputError

MAX_OVERLAP = 32
_WORDS = {"begin": True, "begins": True, "start": True, "end": False, "ends": False}


@lru_cache(maxsize=4096)
def markers_in(annotation: str) -> tuple[tuple[str, bool], ...]:
    """Each activity that the annotation marks, and whether it begins. None at all where it is a plain label."""
    markers: list[tuple[str, bool]] = []
    name: list[str] = []
    for word in re.split(r"[\s=]+", annotation):
        begins = _begins(word.lower()) if name else None
        if begins is None:
            name.append(word)
        else:
            markers.append((" ".join(name), begins))
            name = []
    return () if name else tuple(markers)


def _begins(word: str) -> bool | None:
    if word in _WORDS:
        return _WORDS[word]
    # One typo turns `end` into many real words, so it is held to its own letters.
    if 2 <= len(word) <= 4 and set(word.rstrip("c0123456789.")) in ({"e", "n", "d"}, {"e", "n"}, {"n", "d"}):
        return None if word in ("den", "need") else False
    return True if word[:1] == "b" and word != "being" and get_close_matches(word, ["begin"], cutoff=0.8) else None


class ActivityLabeller:
    """The label of every line of one file, as its markers give it.

    The lines with the markers are part of the activity. An activity with no end lasts until the next one begins, and
    an end with no beginning labels its own line only.
    """

    def __init__(self, annotations: Iterable[tuple[int, str]], location: str) -> None:
        self.anomalies: Counter[str] = Counter()
        markers = [(line, name, begins) for line, annotation in annotations for name, begins in markers_in(annotation)]
        spans = sorted(self._spans(markers), key=lambda span: span[0])
        again = {(first, name) for first, _, name in spans} & {(stop, name) for _, stop, name in spans}
        self.anomalies["activities that begin again on the next line, and so form one occurrence"] = len(again)
        changes = sorted(
            (line, number, name) for number, (first, stop, name) in enumerate(spans) for line in (first, stop)
        )
        active: dict[int, str] = {}
        labels = {0: ""}
        for line, number, name in changes:
            if active.pop(number, None) is None:
                active[number] = name
            if len(active) > MAX_OVERLAP:
                raise InputError(
                    f"{location}:{line}: more than {MAX_OVERLAP} activities at once; check the end markers"
                )
            labels[line] = "+".join(dict.fromkeys(active.values()))
        self._lines, self._labels = np.array(list(labels)), pd.array(list(labels.values()), TEXT)

    def labels(self, annotations: pd.Series) -> pd.Series:
        """For annotations indexed by line number. A plain label is added to the activities under way."""
        codes, distinct = pd.factorize(annotations)
        plain = pd.Series(pd.array(["" if markers_in(each) else each for each in distinct], TEXT).take(codes))
        marked = pd.Series(self._labels.take(np.searchsorted(self._lines, annotations.index, side="right") - 1))
        plain = plain.mask(plain == marked, "")
        return (marked + plain).mask((marked != "") & (plain != ""), marked + "+" + plain).set_axis(annotations.index)

    def _spans(self, markers: list[tuple[int, str, bool]]) -> list[tuple[int, int, str]]:
        """Each activity's first line, the line after its last, and its name."""
        beginnings = [line for line, _, begins in markers if begins] + [np.iinfo(np.int64).max]
        begun, ended = ({name for _, name, begins in markers if begins == wanted} for wanted in (True, False))
        spans: list[tuple[int, int, str]] = []
        unclosed: dict[str, int] = {}
        for line, name, begins in markers:
            if begins:
                unclosed.pop(name, None)
                unclosed[name] = len(spans)
                spans.append((line, beginnings[bisect_right(beginnings, line)], name))
                self.anomalies["begin markers with no end"] += 1
                continue
            key = name
            if name not in unclosed:
                # A spelling that is only ever on one of the two markers is a typo. R1_Sleep and R2_Sleep are not.
                recent = islice(reversed(unclosed), MAX_OVERLAP)
                typos = {each.lower(): each for each in recent if name not in begun or each not in ended}
                key = next((typos[each] for each in _close_matches(name.lower(), typos)), name)
                self.anomalies["misspelt activity names"] += key != name
            if key in unclosed:
                number = unclosed.pop(key)
                spans[number] = (spans[number][0], line + 1, name if name in begun else key)
                self.anomalies["begin markers with no end"] -= 1
            else:
                spans.append((line, line + 1, name))
                self.anomalies["end markers with no beginning"] += 1
        return spans


def _close_matches(name: str, others: Iterable[str]) -> list[str]:
    """Digits tell residents and tasks apart, so they must agree."""
    same_digits = [each for each in others if re.findall(r"\d+", each) == re.findall(r"\d+", name)]
    return get_close_matches(name[:100], same_digits, n=1, cutoff=0.85)
