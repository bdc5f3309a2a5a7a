"""Refits a generator with each part of the people left out in turn, so that the tests judge its method and not a draw.

The folds and their seeds are fixed, so a run with another `--seed` gets the same answer.
"""

import math
from dataclasses import replace

import numpy as np
import pandas as pd

from sosynth.disclosure.sketch import first_of_each_hour
from sosynth.errors import SosynthError
from sosynth.evaluation.refits import CrossValidation, RefitSample
from sosynth.generation.model import Model, fit_model
from sosynth.generation.request import SampleConfig
from sosynth.generation.sampling import draw
from sosynth.observations.batches import SubjectBatches
from sosynth.observations.frame import people_of
from sosynth.observations.subsample import subsample
from sosynth.plugin import Generator, Training
from sosynth.progress import Progress

FOLDS = 4
_NON_MEMBER_CASES = 100
"""A small cohort is sampled several times a fold, until the attacks have been tried on about so many people left out.

That is for one value a day. With more, luck moves an attack less, and the number falls with their square root.
"""
_ENOUGH_NON_MEMBERS = 200
"""A large cohort needs only as many folds as leave out so many."""
_MAX_PEOPLE, _MAX_ROWS = 400, 150_000
"""Large data is refitted on a subsample. That errs on the safe side, since fewer people hide each other less well."""
_MAX_SAMPLED_ROWS = 800_000
"""In the samples of all folds together."""


class Refitter:
    """`training` has the rows of the view that the model saw, and `observations` the same data as a frame.

    Where the sample has conditions, `targets` are the people who meet them, and only they are left out.
    Where the data is a subsample of split data, `n_subjects` is how many the model saw.
    """

    def __init__(
        self,
        generator: Generator,
        training: Training,
        observations: pd.DataFrame,
        view: str = "",
        keep_implausible: bool = False,
        targets: frozenset[str] | None = None,
        n_subjects: int | None = None,
    ) -> None:
        self._generator, self._view, self._keep_implausible = generator, view, keep_implausible
        self._n_subjects = n_subjects or observations["subject"].nunique()
        people = _shuffled_people(observations)
        candidates = [name for name in people if targets is None or name in targets]
        surplus = list(dict.fromkeys([*candidates, *people]))[_MAX_PEOPLE:]
        self._real = subsample(observations[~observations["subject"].isin(surplus)], _MAX_ROWS)
        table = _rows_of(training.table, self._real)
        if n_subjects and training.table is observations:  # Two days of dense readings are still too many.
            table = self._real = first_of_each_hour(self._real, 2 * _MAX_ROWS)
        self._training = replace(training, table=table, progress=Progress())
        present = set(self._real["subject"].unique())
        candidates = [name for name in candidates if name in present]
        needed = math.ceil(_ENOUGH_NON_MEMBERS * FOLDS / max(len(candidates), 1))
        self._folds = [frozenset(candidates[fold::FOLDS]) for fold in range(min(FOLDS, needed))]
        self._models: dict[int, Model] = {}
        self._latest: tuple[SampleConfig, CrossValidation] | None = None

    def cross_validate(self, config: SampleConfig, progress: Progress) -> CrossValidation | None:
        """`None` where the generator cannot do without some of the people. The fits serve later calls too."""
        if not self._latest or self._latest[0] != config:
            try:
                self._latest = config, CrossValidation(self._real, self._samples(config, progress))
            except SosynthError as error:
                progress.note(f"The generator could not be tested without some of the people: {error}")
                return None
        return self._latest[1]

    def _samples(self, config: SampleConfig, progress: Progress) -> list[RefitSample]:
        samples = []
        for fold in progress.track(range(len(self._folds)), "Refitting without some of the people", len(self._folds)):
            model = self._model(fold)
            scaled, repeats = self._plan(config, model)
            for repeat in range(repeats):
                drawn = draw(self._generator, model, scaled, repeat * FOLDS + fold, self._training.vocabulary)
                samples.append(RefitSample(self._folds[fold], drawn.frame, drawn.attributes))
        return samples

    def _model(self, fold: int) -> Model:
        if fold not in self._models:
            rows = self._real[~self._real["subject"].isin(self._folds[fold])]
            self._models[fold] = fit_model(
                self._generator,
                replace(self._training, table=_rows_of(self._training.table, rows)),
                seed=fold,
                view=self._view,
                observations=SubjectBatches.of([rows]),
                keep_implausible=self._keep_implausible,
            )
        return self._models[fold]

    def _plan(self, config: SampleConfig, model: Model) -> tuple[SampleConfig, int]:
        """What to draw from one fold's model, and how often.

        More subjects give an attacker more to go on, so there are at least as many for each real one as in the sample.
        """
        days = config.days and min(config.days, max(model.days.values()))
        rows_per_subject = (days or np.mean(list(model.days.values()))) * model.rows_per_day
        affordable = int(_MAX_SAMPLED_ROWS / len(self._folds) / rows_per_subject)
        in_proportion = round(len(model.days) * (config.subjects or 0) / self._n_subjects)
        subjects = max(len(model.days), min(in_proportion, affordable))
        cases = _NON_MEMBER_CASES / math.sqrt(model.rows_per_day)
        repeats = round(cases / max(sum(map(len, self._folds)), 1))
        return replace(config, subjects=subjects, days=days), max(1, min(repeats, affordable // subjects))


def _shuffled_people(observations: pd.DataFrame) -> list[str]:
    """Records of unknown people cannot be left out as a person, so they always stay in training."""
    subjects = observations["subject"].drop_duplicates().sort_values()
    return list(np.random.default_rng(0).permutation(subjects[people_of(subjects) == subjects].to_numpy(object)))


def _rows_of(table: pd.DataFrame, observations: pd.DataFrame) -> pd.DataFrame:
    """A view's rows of the subjects that these observations have, up to each one's last."""
    last = observations.groupby("subject")["time"].max()
    return table[table["time"] <= last.reindex(table["subject"]).to_numpy()]
