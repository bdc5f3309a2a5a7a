"""Daily records as rows of normal scores, which is what the GAN learns and draws."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from scipy.special import ndtr

from sosynth.plugin import State, Training, UsageError, activity_level
from sosynth_plugins.generators.common.neural import NeuralGenerator
from sosynth_plugins.generators.common.records import RecordGenerator, fit_marginal, from_scores, normal_scores

from .options import TabganOptions


class Tabgan(RecordGenerator, NeuralGenerator):
    """Unconnected daily records from a GAN of three dense layers."""

    Options = TabganOptions
    quick_options: ClassVar[Mapping[str, Any]] = {"steps": 10, "units": 8}

    def learn(self, records: pd.DataFrame, training: Training, rng: np.random.Generator) -> State:
        from . import gan

        missing = records.isna().to_numpy()
        gappy = np.flatnonzero(missing.any(axis=0))
        values = np.column_stack([normal_scores(each, rng.random(len(each))) for each in records.to_numpy().T])
        # One order for all gaps, so that cells that are missing together get equal scores.
        order = rng.random(len(records))
        gaps = [normal_scores(each, order) for each in missing.T[gappy].astype(float)]
        rows = np.column_stack([np.where(missing, rng.standard_normal(values.shape), values), *gaps])
        classes = self._classes(records)
        return {
            "marginals": [fit_marginal(records[name], training.min_group) for name in records],
            "gappy": gappy,
            "present": 1 - missing.mean(axis=0)[gappy],
            "shares": classes.mean(axis=0),
            "weights": gan.fit(rows, classes, self.options, training.progress, rng),
        }

    def draw(self, state: State, count: int, rng: np.random.Generator) -> np.ndarray:
        from . import gan

        marginals, gappy, shares = state["marginals"], state["gappy"], state["shares"]
        classes = rng.multinomial(1, shares, count) if len(shares) else np.empty((count, 0))
        rows = gan.draw(state["weights"], len(marginals) + len(gappy), classes, self.options, rng)
        values = np.column_stack([from_scores(each, rows[:, column]) for column, each in enumerate(marginals)])
        values[:, gappy] = np.where(ndtr(rows[:, len(marginals) :]) > state["present"], np.nan, values[:, gappy])
        return values

    def _classes(self, records: pd.DataFrame) -> np.ndarray:
        """Each record's condition, one-hot. Only the conditional GAN has any."""
        if self.options.variant != "conditional":
            return np.empty((len(records), 0))
        if "steps" not in records:
            raise UsageError(
                "variant=conditional needs daily steps, which give the activity level; use another variant"
            )
        return pd.get_dummies(activity_level(records["steps"]).fillna(-1)).to_numpy(float)
