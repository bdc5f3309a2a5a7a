"""Strides from a conditional variational autoencoder.

Finding gait cycles, drawing new people and laying cycles out as walks are shared with `cohort`. Only what a walker
is, and how their cycles are drawn, differ.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from scipy.signal import lfilter

from sosynth.plugin import (
    Array,
    NormalScores,
    State,
    TooLittleDataError,
    Training,
    is_phase,
    pack,
    record_starts,
)
from sosynth_plugins.generators.common.gait import GaitModel, cycles_of
from sosynth_plugins.generators.common.groups import Group, GroupedGenerator
from sosynth_plugins.generators.common.neural import NeuralGenerator
from sosynth_plugins.generators.common.records import fit_marginal

from .options import CvaeOptions

AMOUNTS = 2
"""A walker's first traits say how much they walk."""


class DecodedGaitModel(GaitModel, tag="decoded-gait-model"):
    """A walker's traits are each column's centre and width, and the walker's vector in the decoder."""

    scales: list[NormalScores]
    decoder: list[Array]
    """The weights and biases of its two layers."""
    noise: Array
    spread: float

    @classmethod
    def learn(
        cls, gait: GaitModel, phases: pd.DataFrame, options: CvaeOptions, training: Training, rng: np.random.Generator
    ) -> tuple[Self, Array]:
        """The model and each walker's traits."""
        from sosynth_plugins.generators.common.neural.networks import weights_of

        from . import network

        _, cycles, values = cycles_of(phases)
        person, walkers = cycles["person"].to_numpy(), phases["person"].max() + 1
        scales = [NormalScores.fit(each) if options.calibrated else _unit_scale(each) for each in values.T]
        scores = np.column_stack([scale.score(each) for scale, each in zip(scales, values.T, strict=True)])
        centre, width = np.zeros((walkers, len(scales))), np.ones((walkers, len(scales)))
        if options.calibrated:
            by_walker = [
                scores[person == walker] if (person == walker).sum() > 1 else scores for walker in range(walkers)
            ]
            centre, width = (np.array([measure(each, axis=0) for each in by_walker]) for measure in (np.mean, np.std))
            # On the way back, a value that many strides have, such as no force in the swing, gets its whole share.
            scales = [
                NormalScores(**fit_marginal(pd.Series(each, cycles["subject"]), training.min_group))
                for each in values.T
            ]
        rows = (scores - centre[person]) / np.maximum(width[person], 1e-6)
        trained = network.fit(rows, person, walkers, options, training.progress, rng)
        weights = weights_of(trained)
        inherited: dict[str, Any] = vars(gait) | {"patterns": []}
        self = cls(
            **inherited,
            scales=scales,
            decoder=[weights[f"{layer}.{part}"] for layer in ("decoder", "output") for part in ("weight", "bias")],
            noise=trained.noise().detach().numpy() * options.calibrated,
            spread=options.spread,
        )
        return self, np.column_stack([centre, width, weights["decoder_walkers.weight"]])

    def draw_cycles(self, count: int, traits: Array, real: int | None, rng: np.random.Generator) -> Array:
        centre, width, walker = np.split(traits, [len(self.scales), 2 * len(self.scales)])
        first, first_bias, second, second_bias = self.decoder
        latent, noise = np.split(self._draws(count, first.shape[1] + len(centre), rng), [first.shape[1]], axis=1)
        rows = np.maximum(latent @ first.T + first_bias + walker, 0) @ second.T + second_bias + noise * self.noise
        return np.column_stack(
            [scale.value(each) for scale, each in zip(self.scales, (centre + width * rows).T, strict=True)]
        )

    def _draws(self, count: int, columns: int, rng: np.random.Generator) -> Array:
        """Normal draws, each row as like the last as one real cycle is like the last."""
        fresh = rng.normal(0, self.spread, (count, columns))
        fresh[1:] *= np.sqrt(1 - self.carry**2)
        return lfilter([1], [1, -self.carry], fresh, axis=0)


def _unit_scale(values: Array) -> NormalScores:
    return NormalScores(np.array([values.min(), values.max()]), np.array([0.0, 1.0]))


class Cvae(NeuralGenerator, GroupedGenerator):
    """Phase-averaged strides from a conditional variational autoencoder."""

    kinds = ("gait",)
    parts = (GaitModel, DecodedGaitModel)
    Options = CvaeOptions
    quick_options: ClassVar[Mapping[str, Any]] = {"epochs": 2, "units": 8, "latent": 2}

    def fit(self, training: Training, rng: np.random.Generator) -> State:
        phases = training.table[is_phase(training.table)]
        if phases.empty:
            raise TooLittleDataError("cvae learns from gait phases, and the data has 0; use the default generator")
        groups = super().groups(super().fit(replace(training, table=phases), rng))
        for group in groups:
            assert isinstance(group.model, GaitModel)
            rows = phases[phases["subject"].isin(group.subjects)]
            rows = rows.assign(
                person=group.person[pd.Index(group.subjects).get_indexer(rows["subject"])], start=record_starts(rows)
            )
            group.model, traits = DecodedGaitModel.learn(group.model, rows, self.options, training, rng)
            group.people.traits = np.column_stack([group.people.traits[:, :AMOUNTS], traits])
        return {"groups": pack(groups)}

    def groups(self, state: State) -> list[Group]:
        """The spread plays no part in training, so one state serves for every spread."""
        groups = super().groups(state)
        for group in groups:
            assert isinstance(group.model, DecodedGaitModel)
            group.model.spread = self.options.spread
        return groups
