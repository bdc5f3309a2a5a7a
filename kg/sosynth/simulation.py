"""Small simulated recordings of each kind, for examples and for `check_generator`. No real person is behind them."""

import tempfile
from os import PathLike
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd

from sosynth.errors import SosynthError, UsageError
from sosynth.ingest.reader import read_files
from sosynth.io.atomic import replacing
from sosynth.io.csv_writer import csv_text
from sosynth.observations.frame import DAY, PHASES, Kind
from sosynth.plugin import Export
from sosynth.services.export import write_export

Recording = Kind | Literal["vitals"]
STUDIES: dict[str, tuple[Recording, int, int, str]] = {
    "wearables": ("daily", 24, 21, "wide"),
    "clinical": ("vitals", 30, 3, "fhir"),
    "gait": ("gait", 40, 12, "wide"),
    "home": ("home", 1, 21, "casas"),
}
"""For each field: what is recorded, of how many subjects, for how long, and the format that it is written in."""

_START = pd.Timestamp("2024-03-04")
_PHASE_SHARES = np.array([2, 10, 19, 19, 12, 13, 12, 13]) / 100
_FORCES = {"1": [180, 320, 260, 90, 15, 3, 2, 6], "8": [2, 8, 40, 190, 260, 12, 3, 2]}
_ROUTINE = [
    (0.5, "Sleep", ["Bedroom"]),
    (7, "Wash", ["Bathroom", "Hall"]),
    (8, "Cook", ["Kitchen", "Hall"]),
    (10, "Work", ["Office"]),
    (13, "Cook", ["Kitchen", "Hall"]),
    (15, "Relax", ["LivingRoom", "Kitchen"]),
    (19, "Cook", ["Kitchen", "Hall"]),
    (22, "Wash", ["Bathroom", "Hall"]),
]


def study(field: str, out: str | PathLike[str], seed: int = 0) -> str:
    """Write a stand-in for a field's real recordings to a new file, and return the name of its format."""
    if field not in STUDIES or seed < 0:
        raise UsageError(f"choose a field from {', '.join(STUDIES)}, and a seed of 0 or more")
    if Path(out).exists():
        raise SosynthError(f"{out}: exists, and may hold real data; name a new file")
    kind, subjects, days, format = STUDIES[field]
    with tempfile.TemporaryDirectory() as scratch:
        tidy = write(kind, Path(scratch) / "tidy.csv", subjects, days, seed)
        read = read_files(tidy, format="tidy", timezone="UTC" if format == "fhir" else None)
    with replacing(Path(out)) as draft:
        write_export(Export(read.frame, attributes=read.attributes), format, draft)
    return format


def simulate(kind: Recording, subjects: int | None = None, days: int | None = None, seed: int = 0) -> pd.DataFrame:
    """Rows in the tidy format, with the attribute `sex` for people. `days` counts strides or visits, where any."""
    one, usual_subjects, usual_days = {
        "daily": (_daily, 14, 14),
        "series": (_series, 12, 5),
        "vitals": (_vitals, 12, 2),
        "home": (_home, 1, 10),
        "gait": (_gait, 10, 12),
    }[kind]
    rng = np.random.default_rng(seed)
    rows = [
        one(days or usual_days, rng).assign(
            subject=f"P{at + 1:02}", **{"subject:sex": "" if kind == "home" else ("female", "male")[at % 2]}
        )
        for at in range(subjects or usual_subjects)
    ]
    return pd.concat(rows, ignore_index=True)


def write(kind: Recording, path: Path, subjects: int | None = None, days: int | None = None, seed: int = 0) -> Path:
    path.write_text("".join(csv_text(simulate(kind, subjects, days, seed))), "utf-8", newline="")
    return path


def _daily(days: int, rng: np.random.Generator) -> pd.DataFrame:
    time = _START + DAY * np.arange(days)
    worn = rng.random(days) > 0.06
    steps = (
        rng.lognormal(8.9, 0.3)
        * rng.lognormal(0, 0.35, days)
        * np.where(pd.DatetimeIndex(time).day_of_week == 6, 0.8, 1)
        * worn
    ).round()
    active = {
        name: rng.poisson(steps * rate * rng.lognormal(0, 0.25))
        for name, rate in (("light", 0.022), ("moderate", 0.002), ("vigorous", 0.0015))
    }
    sleep = rng.normal(rng.normal(430, 25), 40, days).round() * worn
    table = pd.DataFrame(
        {
            "time": time,
            "end": time + DAY,
            "steps": steps,
            "distance": (steps * rng.normal(0.72, 0.04) * rng.normal(1, 0.02, days)).round(-1),
            "calories": (rng.normal(1650, 180) + steps * 0.06 + rng.normal(0, 60, days) * worn).round(),
            **{f"{name}-activity": minutes for name, minutes in active.items()},
            "sedentary-time": np.maximum(1440 - sleep - sum(active.values()), 0),
            "sleep-duration": np.where(worn & (rng.random(days) > 0.15), sleep, np.nan),
        }
    )
    return table.melt(["time", "end"], var_name="property").dropna().sort_values("time", kind="stable")


def _series(days: int, rng: np.random.Generator) -> pd.DataFrame:
    hours = np.arange(24 * days)
    awake = (hours % 24 >= rng.integers(6, 9)) & (hours % 24 < 23)
    steps = (awake * rng.gamma(1.2, rng.lognormal(6, 0.3), len(hours))).round()
    time = _START + pd.to_timedelta(hours, "h")
    pulse = rng.normal(62, 5) + 8 * awake + steps / 90 + rng.normal(0, 3, len(hours))
    read_at = time + pd.to_timedelta(rng.integers(0, 3600, len(hours)), "s")
    return pd.concat(
        [
            pd.DataFrame({"property": "steps", "time": time, "end": time + pd.Timedelta(hours=1), "value": steps}),
            pd.DataFrame({"property": "heart-rate", "time": read_at, "value": pulse.round()})[
                rng.random(len(hours)) > 0.2
            ],
        ]
    ).sort_values("time", kind="stable")


def _vitals(visits: int, rng: np.random.Generator) -> pd.DataFrame:
    """Five readings in each hospital visit. A few diastolic pressures have a digit too many, as typed ones do."""
    visit = np.arange(visits).repeat(5)
    arrival = (np.cumsum(rng.integers(3, 20, visits)) * 24 + rng.uniform(7, 15, visits))[visit]
    hours = arrival + rng.uniform(0.5, 2, (visits, 5)).cumsum(axis=1).ravel()
    strain = rng.normal()

    def reading(mean: float, between: float, under_strain: float, noise: float) -> np.ndarray:
        return rng.normal(rng.normal(mean + under_strain * strain, between), noise, len(visit))

    systolic = reading(130, 12, 6, 5)
    typing = np.where(rng.random(len(visit)) < 0.01, 10, 1)
    table = pd.DataFrame(
        {
            "time": _START + pd.to_timedelta((hours * 60).round(), "min"),
            "episode": [f"visit-{each:08x}" for each in rng.integers(2**32, size=visits)[visit]],
            "heart-rate": reading(80, 9, 7, 4).round(),
            "systolic-pressure": systolic.round(),
            "diastolic-pressure": (0.5 * systolic + reading(12, 4, 0, 3)).round() * typing,
            "body-temperature": reading(36.9, 0.2, 0.3, 0.1).round(1),
        }
    )
    return table.melt(["time", "episode"], var_name="property").sort_values("time", kind="stable")


def _home(days: int, rng: np.random.Generator) -> pd.DataFrame:
    rows = []
    for day in range(days):
        for hour, label, rooms in _ROUTINE:
            seconds = day * 86_400 + (hour + rng.uniform(0, 0.4)) * 3_600
            for room in rng.choice(rooms, rng.integers(4, 12)):
                for state, wait in (("ON", min(rng.exponential(60), 150)), ("OFF", rng.uniform(1, 5))):
                    seconds += wait
                    rows.append((_START + pd.Timedelta(milliseconds=round(seconds * 1_000)), state, str(room), label))
    return pd.DataFrame(rows, columns=["time", "value", "sensor", "label"]).assign(property="sensor-state")


def _gait(strides: int, rng: np.random.Generator) -> pd.DataFrame:
    lengths = rng.normal(rng.normal(1.1, 0.07), 0.02, strides)
    bounds = np.concatenate([[0], np.cumsum(np.outer(lengths, _PHASE_SHARES))])
    rows = []
    for foot, lag in (("L", 0), ("R", lengths.mean() / 2)):
        times = _START + pd.to_timedelta(((bounds + lag) * 1_000).round(), "ms")
        for sensor, curve in _FORCES.items():
            forces = np.tile(curve * rng.lognormal(0, 0.2, len(PHASES)), strides) * rng.lognormal(
                0, 0.08, len(times) - 1
            )
            columns = {"time": times[:-1], "end": times[1:], "value": forces.round(2), "label": PHASES * strides}
            rows.append(pd.DataFrame(columns).assign(property="plantar-force", sensor=foot + sensor))
    return pd.concat(rows).sort_values("time", kind="stable")
