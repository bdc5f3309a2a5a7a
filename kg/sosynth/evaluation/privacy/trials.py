"""Sets up attacks on people, each against a control of people whom the generator never saw.

A holdout gives one trial. Cross-validation gives one for each sample, and every person is a control in some.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import pandas as pd

from sosynth.disclosure.contributions import within_fences
from sosynth.evaluation.privacy.preprocessing import Fences
from sosynth.evaluation.result import Comparison
from sosynth.observations.frame import people_of
from sosynth.observations.subsample import subsample_indices

_MAX_TARGETS = 1000


class Trial(NamedTuple):
    """Names of subjects."""

    members: pd.Index
    non_members: pd.Index
    synthetic: pd.Index


@dataclass(frozen=True)
class Experiment:
    data: Comparison
    """`real` has the members and non-members of all trials, and `synthetic` the subjects of all samples."""
    trials: list[Trial]

    @property
    def n_members(self) -> int:
        return len({name for trial in self.trials for name in trial.members})

    @property
    def n_non_members(self) -> int:
        return len({name for trial in self.trials for name in trial.non_members})


def experiment_of(comparison: Comparison, fences: Fences) -> Experiment:
    if refits := comparison.cross_validation:
        real = comparison.wanted(refits.real) if comparison.wanted else refits.real
        samples = [(each.left_out, each.observations, each.attributes) for each in refits.samples]
    else:
        own = comparison.narrowed
        # Members are attacked with their unseen days too, or their shorter recordings alone would tell them apart.
        real = pd.concat([own.real, own.unseen], ignore_index=True)
        left_out = frozenset(real["subject"].unique()) - frozenset(own.real["subject"].unique())
        samples = [(left_out, own.synthetic, own.synthetic_attributes)]
    subjects = real["subject"].drop_duplicates()
    people = pd.Index(subjects[people_of(subjects) == subjects])
    trials, frames, attributes = [], [], []
    for number, (left_out, frame, facts) in enumerate(samples):
        # Samples reuse names, and one made elsewhere may reuse the real ones.
        prefix = f"\N{REPLACEMENT CHARACTER}{number}/"
        frames.append(frame.assign(subject=prefix + frame["subject"]))
        attributes.append(facts.rename(index=lambda name, prefix=prefix: f"{prefix}{name}"))
        members, non_members = people[~people.isin(left_out)], people[people.isin(left_out)]
        trials.append(Trial(members, non_members, pd.Index(frames[-1]["subject"].unique())))
    data = replace(
        comparison,
        real=within_fences(real, fences),
        synthetic=within_fences(pd.concat(frames, ignore_index=True), fences),
        unseen=None,
        split_data=None,
        synthetic_attributes=pd.concat(attributes),
    )
    return Experiment(data, [trial for trial in trials if len(trial.members) and len(trial.non_members)])


def targets(people: pd.Index) -> pd.Index:
    """Those whom an attack is tried on."""
    return people[subsample_indices(len(people), _MAX_TARGETS)]
