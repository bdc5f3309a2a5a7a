"""The risk of an attack, as Anonymeter defines it (Giomi et al., 2023): its success beyond that on a control."""

import math
from typing import Any, NamedTuple

from scipy.special import ndtri

from sosynth.evaluation.result import Metric, Verdict

RISK_LIMIT = 0.2
"""An attack fails the test where its risk is above this beyond doubt."""
_MAX_CONTROL_RATE = 0.95
"""Above this, the risk would be the ratio of two tiny and noisy shares."""
_LEVEL = 0.95
_STRICT_LEVEL = 0.998
"""For the verdict, since there are many attacks."""


class Rate(NamedTuple):
    value: float
    cases: int
    """How many independent cases it rests on. Those of one person count as one."""

    def error(self, level: float) -> float:
        """Half the width of Wilson's score interval."""
        z = ndtri(0.5 + level / 2)
        return float(z * math.sqrt(self.cases * self.value * (1 - self.value) + z**2 / 4) / (self.cases + z**2))


def risk_metric(name: str, title: str, attack: Rate, control: Rate, series: str | None = None) -> Metric:
    """Of the cases in which the attack fails on the control, the share in which it succeeds on training people."""
    if control.value > _MAX_CONTROL_RATE:
        why = "the attack succeeds on nearly everybody, whether the generator saw them or not"
        return Metric(name, "privacy", title, series=series, unknown=why)
    room = 1 - control.value
    risk = (attack.value - control.value) / room

    def interval(level: float) -> list[float]:
        error = math.hypot(attack.error(level) / room, control.error(level) * (1 - attack.value) / room**2)
        return [_share(risk - error), _share(risk + error)]

    verdict: Verdict = "fail" if interval(_STRICT_LEVEL)[0] > RISK_LIMIT else "pass"
    details: dict[str, Any] = {
        "interval": interval(_LEVEL),
        "attack": attack.value,
        "control": control.value,
        "limit": f"fails where clearly above {RISK_LIMIT}",
        "score": 1 - _share(risk),
    }
    return Metric(name, "privacy", title, _share(risk), 0.0, series, details=details, verdict=verdict)


def _share(value: float) -> float:
    return min(max(value, 0.0), 1.0)
