"""Simulated cohorts that are large enough for differential privacy."""

import numpy as np
import pandas as pd

from sosynth.dp.budget import Budget
from sosynth.dp.curator import UNIT, Expense, key_weights, noise_deviation, selection_threshold, vector_sum
from sosynth.dp.mechanism import make_release
from sosynth.dp.people import people_in
from sosynth.observations.frame import TEXT, as_frame
from sosynth.observations.vocabulary import Property, Vocabulary

START = pd.Timestamp("2024-03-04")
VOCABULARY = Vocabulary([Property("mood", None), Property("balance", "1")])


def trial(people, seed=0):
    """Tidy rows. In 4 weekly visits the drug arm loses 9 kg, and the placebo arm nothing."""
    rng = np.random.default_rng(seed)
    person, week = np.repeat(np.arange(people), 4), np.tile(np.arange(4), people)
    weight = rng.normal(90, 10, people)[person] - 3 * week * (person % 2) + rng.normal(0, 0.5, len(person))
    return pd.DataFrame(
        {
            "subject": [f"P{each}" for each in person],
            "property": "body-weight",
            "time": START + pd.to_timedelta(7 * week, "D") + pd.Timedelta(hours=8),
            "value": weight.round(1),
            "subject:arm": np.where(person % 2, "drug", "placebo"),
        }
    )


def mixed(people, seed=0):
    """A frame and attributes with every kind of series: hourly, daily, irregular, paired, signed, bouts and states."""
    rng, hour, parts = np.random.default_rng(seed), pd.Timedelta(hours=1), []
    names = np.array([f"P{each}" for each in range(people)])
    fitness = rng.normal(size=people)

    def add(name, hours, length=None, **columns):
        time = START + pd.to_timedelta(np.broadcast_to(hours, (people, hours.shape[-1])).ravel(), "h").round("min")
        rows = {"subject": names.repeat(hours.shape[-1]), "property": name, "time": time}
        ends = {} if length is None else {"end": time + (hour * length if np.isscalar(length) else length)}
        parts.append(as_frame(rows | ends | {key: np.ravel(each) for key, each in columns.items()}))

    def noise(count):
        return rng.normal(size=(people, count))

    hours, days = np.arange(72), np.arange(3) * 24
    is_awake = (hours % 24 >= 7) & (hours % 24 < 22)
    add("steps", hours, 1, value=(is_awake * np.exp(5.5 + 0.5 * fitness[:, None] + 0.6 * noise(72))).round())
    add("resting-heart-rate", days, 24, value=(65 - 6 * fitness[:, None] + noise(3)).round())
    visits, pressure = np.sort(rng.uniform(0, 71, (people, 6))), 125 + 10 * noise(1) + 8 * noise(6)
    add("systolic-pressure", visits, value=pressure.round())
    add("diastolic-pressure", visits, value=(0.6 * pressure + 2 * noise(6)).round())
    add("balance", days + 9, value=(3 * noise(1) + noise(3)).round(2))
    add("mood", days + 20, state=np.where(fitness[:, None] + noise(3) > 0, "good", "low"))
    in_bed = (450 + 30 * noise(2)).round()
    add("sleep-duration", days[:2] + 23 + 0.3 * noise(2), pd.to_timedelta(in_bed.ravel(), "min"), value=in_bed - 40)
    age = (55 - 8 * fitness + 6 * rng.normal(size=people)).round().astype(int)
    attributes = pd.DataFrame({"age": age, "sex": rng.choice(["female", "male"], people)}, index=names)
    return pd.concat(parts, ignore_index=True), attributes.astype(TEXT)


def from_tidy(rows):
    attributes = rows.groupby("subject").first().filter(like="subject:").rename(columns=lambda name: name[8:])
    return as_frame(rows), attributes.astype(TEXT)


class SeededCurator:
    """Adds as much noise as `Curator`, but from a seed, so that no test of a release fails by chance."""

    def __init__(self, batches, budget, seed=0):
        self.batches, self.budget, self.expenses, self.rng = batches, budget, [], np.random.default_rng(seed)

    def sum(self, purpose, share, query, length):
        sigma = self._spend(purpose, share)
        return self.rng.normal(vector_sum(query, length, self.batches) / UNIT, sigma), sigma

    def select(self, purpose, share, query):
        sigma, threshold = self._spend(purpose, share), selection_threshold(self.budget, share) / UNIT
        noisy = {
            key: self.rng.normal(each / UNIT, sigma) for key, each in sorted(key_weights(query, self.batches).items())
        }
        return {key: each for key, each in noisy.items() if each > threshold}

    def _spend(self, purpose, share):
        sigma = noise_deviation(self.budget, share)
        self.expenses.append(Expense(purpose, 1 / (2 * sigma**2), sigma))
        return sigma


def release_of(frame, attributes, epsilon=20, curator=SeededCurator):
    held = curator(list(people_in(frame, attributes)), Budget(epsilon, 1e-5))
    return make_release(held, VOCABULARY)
