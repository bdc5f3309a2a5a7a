"""Sorts subjects into groups that one model can describe, and answers requests from those models."""

from collections.abc import Callable, Iterator
from typing import ClassVar, Protocol, Self

import numpy as np
import pandas as pd

from sosynth.plugin import (
    ACTIVITY_LEVEL,
    MIN_GROUP_SIZE,
    Array,
    Generator,
    ModelPart,
    Request,
    Sample,
    State,
    TooLittleDataError,
    Training,
    UsageError,
    Vocabulary,
    as_frame,
    count_people,
    is_phase,
    pack,
    people_of,
    unpack,
)

from .activity_levels import days_at_level
from .episodes import Episodes
from .format1 import upgrade
from .gait import GaitModel
from .home import HomeModel
from .longitudinal.model import LongitudinalModel
from .population import Population

AMPLE_EVENTS = 500


class RecordingModel(Protocol):
    def sample(self, traits: Array, lengths: Array, own: Array | None, rng: np.random.Generator) -> pd.DataFrame:
        """Observations of people with these traits and numbers of days. `subject` is each one's position."""


Kind = type[LongitudinalModel | GaitModel | HomeModel]
FitModel = Callable[[pd.DataFrame, Array, Vocabulary, np.random.Generator], tuple[RecordingModel, Array]]


class Group(ModelPart, tag="group"):
    """Subjects with one kind of recording."""

    model: RecordingModel
    people: Population
    episodes: Episodes
    subjects: list[str]
    person: Array
    """Which person each subject is."""
    has_steps: bool
    shared: bool
    """Whether new subjects may come from it."""

    @classmethod
    def fit(
        cls, learn: FitModel, frame: pd.DataFrame, shared: bool, training: Training, rng: np.random.Generator
    ) -> Self:
        subject, subjects = pd.factorize(frame["subject"])
        person, names = pd.factorize(people_of(pd.Series(subjects)))
        model, traits = learn(frame, person[subject], training.vocabulary, rng)
        days = frame["time"].dt.normalize().groupby(person[subject]).nunique().to_numpy()
        people = Population.fit(traits, days, training.attributes.reindex(names))
        episodes = Episodes([], None) if isinstance(model, GaitModel) else Episodes.fit(frame)
        return cls(model, people, episodes, list(subjects), person, (frame["property"] == "steps").any(), shared)

    def size(self, request: Request) -> int:
        """How many of its people the new subjects of a request could resemble."""
        suits = self.shared and (self.has_steps or ACTIVITY_LEVEL not in request.where)
        return self.people.count(_of_subjects(request)) if suits else 0

    def sample(self, days: pd.Series, request: Request, rng: np.random.Generator) -> Sample:
        """The subjects that `days` names."""
        own = self.person[pd.Index(self.subjects).get_indexer(days.index)] if request.same_subjects else None
        where = _of_subjects(request)
        traits, attributes = self.people.draw(len(days), where, rng) if own is None else self.people.real(own)

        def draw(who: Array, lengths: Array) -> pd.DataFrame:
            return self.model.sample(traits[who], lengths, None if own is None else own[who], rng)

        def replace(who: Array) -> None:
            traits[who], attributes[who] = self.people.draw(len(who), where, rng)

        if ACTIVITY_LEVEL in request.where:
            made = pd.concat(
                days_at_level(request.where[ACTIVITY_LEVEL], days.to_numpy(), draw, replace if own is None else None)
            )
        else:
            made = draw(np.arange(len(days)), days.to_numpy())
        made = made.iloc[np.lexsort((made["time"], made["subject"]))]
        made = as_frame(made.assign(subject=days.index.array.take(made["subject"].to_numpy())))
        return Sample(self.episodes.mark(made), pd.DataFrame(attributes, days.index, self.people.names))


class GroupedGenerator(Generator):
    """Fits a model to each group of subjects with one kind of recording, and draws new subjects from the groups."""

    same_subjects = True
    conditions = True
    parts: ClassVar[tuple[type[ModelPart], ...]] = ()
    """The classes of its groups' models."""

    def learner(self, kind: Kind, training: Training) -> FitModel:
        """What fits the model of a group of this kind. Homes need a subclass that has a model of behaviour."""
        assert not issubclass(kind, HomeModel)
        return kind.fit

    def groups(self, state: State) -> list[Group]:
        return unpack(upgrade(state["groups"]), Group, *self.parts)

    def fit(self, training: Training, rng: np.random.Generator) -> State:
        groups, refusals = [], []
        for kind, frame, shared in _groups(training.table):
            try:
                groups.append(Group.fit(self.learner(kind, training), frame, shared, training, rng))
            except TooLittleDataError as error:
                refusals.append(error)
        if not any(each.shared for each in groups):
            raise refusals[0]
        return {"groups": pack(groups)}

    def sample(self, state: State, request: Request, rng: np.random.Generator) -> Sample:
        groups = self.groups(state)
        days = pd.Series(request.days, dtype=int)
        if request.same_subjects:
            chosen = days.index.map({name: at for at, group in enumerate(groups) for name in group.subjects})
            if chosen.hasnans:
                raise UsageError(
                    f"the model saw too little of {days.index[chosen.isna()][0]} to make more; "
                    "import a longer recording, or leave out --same-subjects"
                )
        else:
            sizes = np.array([each.size(request) for each in groups])
            if not sizes.any():
                conditions = ", ".join(f"{key}={value}" for key, value in request.where.items())
                raise UsageError(f"{conditions}: fewer than five people in the training data meet that; widen it")
            # Evenly spaced, so that each group has its share and a sample of all the homes leaves none out.
            draws = rng.random(len(days))
            chosen = np.searchsorted(
                sizes.cumsum(), (draws.argsort() + draws.sum() % 1) / len(days) * sizes.sum(), "right"
            )
        made = [groups[at].sample(own, request, rng) for at, own in days.groupby(np.asarray(chosen, int))]
        observations = pd.concat([each.observations for each in made], ignore_index=True)
        return Sample(observations, pd.concat([each.attributes for each in made]))


def _of_subjects(request: Request) -> dict[str, str]:
    return {key: value for key, value in request.where.items() if key != ACTIVITY_LEVEL}


def _groups(frame: pd.DataFrame) -> Iterator[tuple[Kind, pd.DataFrame, bool]]:
    """Each group's kind and rows, and whether new subjects may come from it. A subject's last group is their own."""
    walks = is_phase(frame).groupby(frame["subject"]).transform("mean") > 0.5
    homes = (frame["property"] == "sensor-state").groupby(frame["subject"]).transform("any") & ~walks
    groups: list[tuple[Kind, pd.DataFrame]] = [(GaitModel, each) for each in _by_sensors(frame[walks], 0.9)]
    groups += [(HomeModel, each) for each in _by_sensors(frame[homes], 1 / 3)]
    if not groups or not (walks | homes).all():
        groups.append((LongitudinalModel, frame[~walks & ~homes]))
    # New subjects come from crowds, or else from recordings that are too long to be simply replayed.
    ranks = [
        2
        if count_people(rows["subject"]) >= MIN_GROUP_SIZE
        else int(kind is not HomeModel or len(rows) >= AMPLE_EVENTS)
        for kind, rows in groups
    ]
    for (kind, rows), rank in zip(groups, ranks, strict=True):
        yield kind, rows, rank == max(ranks)
        if kind is HomeModel and rows["subject"].nunique() > 1:
            yield from ((HomeModel, own, False) for _, own in rows.groupby("subject"))


def _by_sensors(frame: pd.DataFrame, overlap: float) -> list[pd.DataFrame]:
    """Subjects with much the same sensors. Small groups are pooled where that makes a crowd to hide in."""
    layouts: list[tuple[set[str], list[str]]] = []
    for subject, own in frame[["subject", "property", "sensor"]].drop_duplicates().groupby("subject"):
        sensors = set(own["property"] + " " + own["sensor"])
        alike = next((names for known, names in layouts if len(known & sensors) > overlap * len(known | sensors)), None)
        if alike is None:
            layouts.append((sensors, alike := []))
        alike.append(subject)
    groups = [names for _, names in layouts]
    if len(few := [name for names in groups if len(names) < MIN_GROUP_SIZE for name in names]) >= MIN_GROUP_SIZE:
        groups = [few, *(names for names in groups if len(names) >= MIN_GROUP_SIZE)]
    return [frame[frame["subject"].isin(names)] for names in groups]
