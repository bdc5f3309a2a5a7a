"""The shared models of people and of gait, and a model of homes from examples."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import pandas as pd

from sosynth.plugin import SubjectBatches, TooLittleDataError, Training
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
    reads_batches = True
    parts = (LongitudinalModel, GaitModel, HomeModel, ExampleBehaviour)

    def learner(self, kind: Kind, training: Training) -> FitModel:
        if kind is HomeModel:
            return partial(HomeModel.fit, learn=ExampleBehaviour.fit)
        return super().learner(kind, training)

    def fit_groups(
        self, kind: Kind, data: SubjectBatches, shared: bool, training: Training, rng: np.random.Generator
    ) -> Iterator[Group]:
        """New people come from data in which nobody stands out. Those who did get a model of their own too."""
        learn = self.learner(kind, training)
        bounded, altered = _bounded(data, training.bounded) if shared else (data, [])
        try:
            yield Group.fit(learn, bounded, shared, training, rng)
        except TooLittleDataError:
            if not altered:
                raise
            # All but nothing may be shared, which sampling will say. The subjects themselves can still have more.
            yield Group.fit(learn, data, shared, training, rng)
            return
        if not altered:
            return
        others = rng.permutation(pd.Index(data.subjects).difference(altered))[:_COMPANIONS]
        group = Group.fit(learn, SubjectBatches.of(data.of_subjects([*altered, *others])), False, training, rng)
        group.person, group.subjects = group.person[pd.Index(group.subjects).get_indexer(altered)], altered
        yield group


def _bounded(data: SubjectBatches, bound: Callable[[pd.DataFrame], pd.DataFrame]) -> tuple[SubjectBatches, list[str]]:
    """Also names who lost a property or a state that is gone altogether, or had many of their rows lost or clipped."""
    names, before, after, altered = ["subject", "property", "state"], [], [], set[str]()

    def compared(frame: pd.DataFrame) -> pd.DataFrame:
        bounded = bound(frame)
        is_kept = (bounded["value"].fillna(0).reindex(frame.index) - frame["value"].fillna(0)).abs() < 1e-9
        shares = (~is_kept).groupby(frame["subject"]).mean()
        altered.update(shares.index[shares > _ALTERED])
        before.append(frame[names].drop_duplicates())
        after.append(bounded[names].drop_duplicates())
        return bounded

    result = SubjectBatches.of(map(compared, data))
    had, kept = pd.concat(before), pd.concat(after)
    is_gone = ~had["property"].isin(kept["property"].unique()) | ~had["state"].isin(kept["state"].unique())
    return result, sorted(altered.union(had.loc[is_gone, "subject"]))
