"""The schedule that labels such as `baseline`, `Week 4` and `6m` describe, in cells or in the names of columns."""

import re
from collections import defaultdict
from collections.abc import Sequence

from sosynth_plugins.formats.tables.column_names import words_of

VISIT_DAYS = 1
"""The nominal days between visits whose labels give only their order."""
UNIT_DAYS = {
    **dict.fromkeys(("d", "day", "days", "dy", "tag", "jour", "night"), 1.0),
    **dict.fromkeys(("w", "wk", "wks", "week", "weeks", "woche", "semaine"), 7.0),
    **dict.fromkeys(("m", "mo", "mos", "mth", "mths", "month", "months", "monat", "mois"), 30.4375),
    **dict.fromkeys(("y", "yr", "yrs", "year", "years", "jahr"), 365.25),
}
_BASELINE, _NUMBERED = -1, 0
_PHASES = {
    **dict.fromkeys(("screening", "screen", "sc", "scr", "enrolment", "enrollment"), -2),
    **dict.fromkeys(("baseline", "base", "bl", "pre", "before", "admission", "initial", "intake"), _BASELINE),
    **dict.fromkeys(("mid", "interim", "during"), 1),
    **dict.fromkeys(("post", "after", "discharge", "eot"), 2),
    **dict.fromkeys(("followup", "follow", "fu"), 3),
    **dict.fromkeys(("final", "eos", "exit"), 4),
}
_SCREENING_DAYS = 7
_UNITS = "|".join(sorted(UNIT_DAYS, key=len, reverse=True))
_LABEL = (
    rf"(?:visit|vis|v|time|tp|t|wave|session|round|fu|follow[_ -]?up|{_UNITS})[_ .]?\d{{1,3}}(?:\.\d)?"
    rf"|\d{{1,3}}[_ ]?(?:{_UNITS})|follow[_ -]up|{'|'.join(_PHASES)}"
)
_SUFFIXED = re.compile(rf"(?P<stem>.+?)[_ .-]+\(?(?P<label>{_LABEL})\)?", re.IGNORECASE)
_PREFIXED = re.compile(rf"(?P<label>{_LABEL})[_ .-]+(?P<stem>.+)", re.IGNORECASE)
_ALONE = re.compile(rf"(?P<stem>)(?P<label>{_LABEL})", re.IGNORECASE)
_BARE = re.compile(r"(?P<stem>.*?[^\W\d_])[_ .]?(?P<label>\d{1,2})")


def schedule(labels: Sequence[str]) -> dict[str, int]:
    """The study day of each label. They come in the order of their first rows, which settles what the words do not."""
    parsed = {label: _parse(label) for label in labels}
    days = {label: _day(*parts) for label, parts in parsed.items()}
    known = [day for day in days.values() if day is not None]
    if len(set(known)) == len(labels):
        return dict(sorted(zip(labels, known, strict=True), key=lambda each: each[1]))
    is_understood = all(phase != _NUMBERED or number is not None for phase, number, _ in parsed.values())

    def order(label: str) -> tuple[int, float]:
        phase, number, unit = parsed[label]
        return phase, (number or 0) * (unit or 1)

    return {
        label: position * VISIT_DAYS
        for position, label in enumerate(sorted(labels, key=order) if is_understood else labels)
    }


def day_of(label: str) -> float | None:
    """The study day of one label, with no other to compare it with."""
    phase, number, unit = _parse(label)
    if (day := _day(phase, number, unit)) is not None:
        return day
    if number is not None:
        return number * VISIT_DAYS if re.fullmatch(_LABEL, label, re.IGNORECASE) else None
    return None if phase == _NUMBERED else phase * VISIT_DAYS


def _parse(label: str) -> tuple[int, float | None, float | None]:
    """Its phase, its number and the days in that number's unit. REDCap ends each label with its arm."""
    text = re.sub(r"(?i)[_ (]+arm[_ ]\d+.*", "", label)
    words = words_of(text)
    digits = re.search(r"\d{1,6}(\.\d)?", text)
    number = float(digits[0]) if digits else None
    unit = next((UNIT_DAYS[word] for word in words if word in UNIT_DAYS), None)
    phase = next((_PHASES[word] for word in words if word in _PHASES), _NUMBERED)
    return (_NUMBERED if number is not None and unit else phase), number, unit


def _day(phase: int, number: float | None, unit: float | None) -> int | None:
    if number is not None and unit:
        return round(number * unit)
    return {_BASELINE: 0, _BASELINE - 1: -_SCREENING_DAYS}.get(phase)


def repeated_measures(names: Sequence[str]) -> dict[str, tuple[str, str]]:
    """For a table with a row for each person: each column that is a measure at one visit, with both their names."""
    for patterns in ((_ALONE, _SUFFIXED, _PREFIXED), (_BARE,)):
        split = {}
        for name in names:
            if found := next(filter(None, (pattern.fullmatch(name) for pattern in patterns)), None):
                split[name] = (found["stem"] or "value", re.sub(r"[_ -]|(?<!\d)\.", "", found["label"].lower()))
        labels: dict[str, set[str]] = defaultdict(set)
        for stem, label in split.values():
            labels[stem].add(label)
        repeated = {stem: own for stem, own in labels.items() if len(own) > 1}
        # `q1` to `q9` are the items of a questionnaire, unless another measure has the same numbers.
        if patterns == (_BARE,):
            repeated = {stem: own for stem, own in repeated.items() if _are_visits(stem, own, repeated)}
        if repeated:
            return {name: parts for name, parts in split.items() if parts[0] in repeated}
    return {}


def _are_visits(stem: str, labels: set[str], repeated: dict[str, set[str]]) -> bool:
    is_item = re.fullmatch(r"(?i)q|item|question|x|v|var|.*__", stem)
    return not is_item and (len(repeated) == 1 or sum(own == labels for own in repeated.values()) > 1)
