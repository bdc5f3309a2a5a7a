"""Small simulated studies whose findings are known, and ways to spoil them. The false-alarm benchmark uses them too."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from sosynth.evaluation import Comparison
from sosynth.observations.frame import as_frame

START = pd.Timestamp("2024-03-04 08:00")


class Study(NamedTuple):
    frame: pd.DataFrame
    attributes: pd.DataFrame = pd.DataFrame()


def compared(real, synthetic, **others):
    attributes = {"real_attributes": real.attributes, "synthetic_attributes": synthetic.attributes}
    return Comparison(real.frame, synthetic.frame, **attributes, **others)


def from_arrays(seed, values, days_apart=1, **attributes):
    """`values` has an array (person, visit) for each property, with NaN for no reading."""
    people, visits = next(iter(values.values())).shape
    names = np.array([f"{seed}-{person}" for person in range(people)])
    time = START + pd.to_timedelta(np.tile(np.arange(visits), people) * days_apart, "D")
    wide = pd.DataFrame({name: table.ravel().round(1) for name, table in values.items()})
    rows = wide.assign(subject=names.repeat(visits), time=time).melt(["subject", "time"], var_name="property").dropna()
    return Study(as_frame(rows.sort_values(["subject", "time"])), pd.DataFrame(attributes, names).astype(str))


def trial(seed, loss=10.0, people=60):
    """In twelve weeks the drug arm loses so many kilograms, and the placebo arm none."""
    rng, drug = np.random.default_rng(seed), np.arange(people) % 2
    weight = rng.normal(95, 10, (people, 1)) - loss * drug[:, None] * np.linspace(0, 1, 13)
    arm = np.where(drug, "drug", "placebo")
    return from_arrays(seed, {"body-weight": rng.normal(weight, 0.5)}, days_apart=7, arm=arm)


def diagnosis(seed, people=200):
    """Glucose is 80 mg/dL higher with diabetes and rises by 0.5 a year, and heart rate follows it within a person."""
    rng = np.random.default_rng(seed)
    ill, age = rng.random(people) < 0.2, rng.integers(40, 80, people)
    swings = rng.normal(0, 6, (people, 10))
    glucose = rng.normal(90 + 80 * ill + 0.5 * (age - 60), 5)[:, None] + swings
    heart_rate = rng.normal(70, 8, (people, 1)) + rng.normal(swings / 2, 3)
    attributes = {"diagnosis": np.where(ill, "diabetes", "healthy"), "age": age, "site": rng.choice(["A", "B"], people)}
    return from_arrays(seed, {"glucose": glucose, "heart-rate": heart_rate}, **attributes)


def dropouts(seed, informative=True, people=40):
    """Half the people leave within eight of forty days: the ill ones, or else any."""
    rng, ill = np.random.default_rng(seed), np.arange(people) % 2 == 1
    saturation = rng.normal(np.where(ill, 88, 96)[:, None], 1.2, (people, 40))
    days = np.where(ill if informative else rng.permutation(ill), rng.integers(4, 9, people), 40)
    return from_arrays(seed, {"oxygen-saturation": np.where(np.arange(40) < days[:, None], saturation, np.nan)})


def visits(seed, error=0.0, people=40):
    """Six visits 28 days apart, one height each, and a body mass index that is off by so much."""
    rng = np.random.default_rng(seed)
    height = rng.normal(172, 9, (people, 1)).round(1)
    weight = rng.normal(rng.normal(80, 14, (people, 1)), 1, (people, 6)).round(1)
    index = weight / (height / 100) ** 2 + rng.normal(0, error, weight.shape)
    once = np.where(np.arange(6) == 0, height, np.nan)
    return from_arrays(seed, {"body-weight": weight, "body-height": once, "body-mass-index": index}, days_apart=28)


def survival(seed, people=100, unit=1.0):
    """Visits about every half year until death, which comes sooner with high glucose. Its time is in `unit` days."""
    rng = np.random.default_rng(seed)
    level = rng.normal(110, 15, people)
    end = (1500 * rng.weibull(2, people) * np.exp((110 - level) / 50)).round() + 1
    day = (np.arange(30) * 182 + rng.integers(-30, 30, (people, 30))) * (np.arange(30) > 0)
    person, _ = np.nonzero(day < end[:, None])
    names = np.array([f"{seed}-{each}" for each in range(people)])
    rows = {"subject": names[person], "property": "glucose", "value": rng.normal(level[person], 5).round()}
    rows["time"] = START + pd.to_timedelta(day[day < end[:, None]], "D")
    attributes = {"survival": (end / unit).astype(int), "age": rng.integers(40, 80, people)}
    return Study(as_frame(pd.DataFrame(rows)), pd.DataFrame(attributes, names).astype(str))


def shuffled_attributes(study, rng, names=None):
    order = rng.permutation(len(study.attributes))
    shuffled = {name: study.attributes[name].to_numpy()[order] for name in names or study.attributes}
    return study._replace(attributes=study.attributes.assign(**shuffled))


def swapped_attributes(study):
    """Each attribute's values trade places, the first in alphabetical order with the last."""

    def swapped(texts):
        values = sorted(set(texts) - {""})
        return texts.replace(dict(zip(values, values[::-1], strict=True)))

    return study._replace(attributes=study.attributes.apply(swapped))


def flattened(study):
    """Without each subject's straight-line trend in each series."""
    frame = study.frame
    keys = [frame["subject"], frame["property"]]
    days = (frame["time"] - START) / pd.Timedelta(days=1)
    days -= days.groupby(keys).transform("mean")
    slope = (days * frame["value"]).groupby(keys).transform("sum") / (days**2).groupby(keys).transform("sum")
    return study._replace(frame=frame.assign(value=frame["value"] - (slope * days).fillna(0)))
