"""The order of a series' states, from their names alone. The model takes neighbouring states for similar ones."""

import re
from collections.abc import Collection

_SCALE = (
    "none|no|not at all|never|absent|strongly disagree|very (low|poor|bad|dissatisfied)|terrible|sedentary",
    "minimal|almost never|very mild",
    "rarely|seldom|mild|light|low|poor|bad|slight(ly)?|a little( bit)?|disagree|dissatisfied|worse|several days",
    "occasionally|some(what|times)?|moderate(ly)?|medium|ok(ay)?|fair|average|normal|neutral|neither .*|same|unchanged",
    "often|frequently|high|good|severe|vigorous|a lot|quite a bit|agree|satisfied|better|more than half the days",
    "usually|almost always|very (often|high|good|severe|much|satisfied)|strongly agree|nearly every day",
    "always|extreme(ly)?|excellent",
)
"""The usual words of rating scales, from least to most."""


def ordered_states(states: Collection[str]) -> list[str]:
    """By the numbers that they start with, else as a rating scale, and else alphabetically."""
    for position in (_leading_number, _rating):
        positions = {state: found for state in states if (found := position(state)) is not None}
        if len(positions) == len(states):
            return sorted(states, key=lambda state: (positions[state], state))
    return sorted(states)


def _leading_number(state: str) -> float | None:
    found = re.match(r"([<>]?)=? ?(-?\d+(?:\.\d+)?)", state)
    return float(found[2]) + {"<": -1e-6, ">": 1e-6, "": 0}[found[1]] if found else None


def _rating(state: str) -> float | None:
    words = re.sub(r"[\s_-]+", " ", state.casefold())
    return next((position for position, each in enumerate(_SCALE) if re.fullmatch(each, words)), None)
