"""Tiny generators whose leaks are known, to stand in for the default one."""

import numpy as np
import pandas as pd

from sosynth.defaults import DEFAULT_GENERATOR
from sosynth.plugin import FRESH_START, Generator, Sample, registry


class Levels(Generator):
    """A level for each new person and series, from the median and the quartiles of the real people's."""

    refittable = same_subjects = True

    def fit(self, training, rng):
        levels = training.table.groupby(["subject", "property"])["value"].median().unstack().dropna(axis=1)
        return {"names": list(levels), "levels": levels.to_numpy()}

    def levels(self, real, request, rng):
        low, middle, high = np.quantile(real, [0.25, 0.5, 0.75], axis=0)
        return rng.normal(middle, (high - low) / 1.35, (len(request.days), real.shape[1]))

    def sample(self, state, request, rng):
        days, names = np.array(list(request.days.values())), state["names"]
        values = rng.normal(self.levels(state["levels"], request, rng).repeat(days, axis=0), 3).round(1)
        time = FRESH_START + pd.to_timedelta(np.concatenate([np.arange(each) for each in days]) * 24 + 8, "h")
        table = pd.DataFrame(values, columns=names).assign(subject=np.repeat(list(request.days), days), time=time)
        return Sample(table.melt(["subject", "time"], var_name="property"))


class Lookalikes(Levels):
    """New days of the real people."""

    def levels(self, real, request, rng):
        return np.resize(rng.permutation(real), (len(request.days), real.shape[1]))


class Retreating(Levels):
    """Lookalikes, until it has backed off two steps."""

    backoff_steps = 3

    def levels(self, real, request, rng):
        return (Lookalikes if request.backoff < 2 else Levels).levels(self, real, request, rng)


def use_as_default(monkeypatch, generator):
    load = registry.Entry.load
    default = ("generator", DEFAULT_GENERATOR)
    monkeypatch.setattr(
        registry.Entry, "load", lambda self: generator if (self.kind, self.name) == default else load(self)
    )
