"""The shared models of people and of gait, and a model of homes from examples."""

from functools import partial

from sosynth.plugin import Training
from sosynth_plugins.generators.common.gait import GaitModel
from sosynth_plugins.generators.common.groups import FitModel, GroupedGenerator, Kind
from sosynth_plugins.generators.common.home import HomeModel
from sosynth_plugins.generators.common.longitudinal.model import LongitudinalModel

from .behaviour import ExampleBehaviour


class Cohort(GroupedGenerator):
    """Whole people and homes over time, for every kind of recording. Needs no tuning."""

    refittable = True
    parts = (LongitudinalModel, GaitModel, HomeModel, ExampleBehaviour)

    def learner(self, kind: Kind, training: Training) -> FitModel:
        return (
            partial(HomeModel.fit, learn=ExampleBehaviour.fit) if kind is HomeModel else super().learner(kind, training)
        )
