"""The shared models of people and of gait, and a model of homes from examples."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd

from sosynth.plugin import TooLittleDataError, Training
from sosynth_plugins.generators.common.gait import GaitModel
from sosynth_plugins.generators.common.groups import Group, GroupedGenerator, Kind
from sosynth_plugins.generators.common.home import HomeModel
from sosynth_plugins.generators.common.longitudinal.model import LongitudinalModel
from sosynth_plugins.generators.common.recordings import FitModel

from .behaviour import ExampleBehaviour

_ALTERED = 0.05
"""A subject with more than this share of their rows lost or clipped is no longer described by the shared model."""
_COMPANIONS = 30
"""So many others join such subjects in a model for `--same-subjects`, so that it has enough to learn from."""


class Cohort(GroupedGenerator):
    """Whole people and homes over time, for every kind of recording. Needs no tuning."""

    refittable = True
    parts = (LongitudinalModel, GaitModel, HomeModel, ExampleBehaviour)

    def learner(self, kind: Kind, training: Training) -> FitModel:
        if kind is HomeModel:
            return partial(HomeModel.fit, learn=ExampleBehaviour.fit)
        return super().learner(kind, training)

    def fit_groups(
        self, kind: Kind, frame: pd.DataFrame, shared: bool, training: Training, rng: np.random.Generator
    ) -> Iterator[Group]:
        """New people come from data in which nobody stands out. Those who did get a model of their own too."""
        learn, bounded = self.learner(kind, training), training.bounded(frame) if shared else frame
        try:
            yield Group.fit(learn, bounded, shared, training, rng)
        except TooLittleDataError:
            if bounded is frame:
                raise
            # All but nothing may be shared, which sampling will say. The subjects themselves can still have more.
            yield Group.fit(learn, frame, shared, training, rng)
            return
        if bounded is frame or not len(altered := _altered_subjects(frame, bounded)):
            return
        others = rng.permutation(pd.Index(frame["subject"].unique()).difference(altered))[:_COMPANIONS]
        group = Group.fit(learn, frame[frame["subject"].isin([*altered, *others])], False, training, rng)
        group.person, group.subjects = group.person[pd.Index(group.subjects).get_indexer(altered)], list(altered)
        yield group


def _altered_subjects(frame: pd.DataFrame, bounded: pd.DataFrame) -> pd.Index:
    """Those who lost a property or a state that is gone altogether, or had many of their rows lost or clipped."""
    is_kept = (bounded["value"].fillna(0).reindex(frame.index) - frame["value"].fillna(0)).abs() < 1e-9
    is_gone = ~frame["property"].isin(bounded["property"].unique()) | ~frame["state"].isin(bounded["state"].unique())
    shares = pd.DataFrame({"gone": is_gone, "altered": ~is_kept}).groupby(frame["subject"]).mean()
    return shares.index[(shares["gone"] > 0) | (shares["altered"] > _ALTERED)]
