import numpy as np
import pandas as pd
import pytest

from sosynth.evaluation import DIMENSIONS, Comparison, Evaluation
from sosynth.evaluation.decision import Decision
from sosynth.observations.frame import PHASES, as_frame
from sosynth.report import About, Step, render

START = pd.Timestamp("2019-03-04")


def _grid(people, steps, step, prefix):
    subjects = np.repeat([f"{prefix}{each}" for each in range(people)], steps)
    return pd.DataFrame({"subject": subjects, "time": np.tile(pd.date_range(START, periods=steps, freq=step), people)})


def simulate(kind, people=8, seed=0, prefix="person"):
    """A small simulated recording of one kind."""
    rng = np.random.default_rng(seed)
    if kind in ("daily", "series"):
        step = pd.Timedelta(days=1) if kind == "daily" else pd.Timedelta(hours=1)
        rows = _grid(people, 28 if kind == "daily" else 168, step, prefix).assign(end=lambda rows: rows["time"] + step)
        steps = rng.normal(800, 150, len(rows)).round()
        values = {"steps": steps, "calories": steps / 10 + rng.normal(50, 10, len(rows))}
        return as_frame(pd.concat(rows.assign(property=name, value=value) for name, value in values.items()))
    if kind == "home":
        rows = _grid(people, 7 * 48, "30min", prefix).assign(property="sensor-state")
        rows["label"] = np.where(rows["time"].dt.hour < 6, "Sleep", "Cook")
        return as_frame(rows.assign(state=rng.choice(["ON", "OFF"], len(rows)), sensor=rows["label"] + "er"))
    rows = _grid(people, 8 * 12, "125ms", prefix).assign(property="plantar-force", label=list(PHASES) * 12 * people)
    rows["end"] = rows["time"] + pd.Timedelta("125ms")
    return as_frame(pd.concat(rows.assign(sensor=name, value=rng.uniform(0, 300, len(rows))) for name in ("L1", "R1")))


def make_page(
    real, synthetic=None, *, privacy="pass", metrics=(), findings=(), reason="Because.", compared=None, **about
):
    verdicts = {"fidelity": "pass", "utility": "warn", "privacy": privacy}
    decision = Decision(privacy == "pass", reason)
    evaluation = Evaluation(verdicts, dict.fromkeys(DIMENSIONS, reason), metrics, decision=decision, findings=findings)
    about = {"lineage": [Step("Model", {"seed": "7"})], "command": "sosynth synthesize FILE", **about}
    comparison = Comparison(real, real if synthetic is None else synthetic, **(compared or {}))
    return render(comparison, evaluation, About(**about))


@pytest.fixture(scope="session")
def recording():
    return simulate


@pytest.fixture(scope="session")
def page():
    return make_page
