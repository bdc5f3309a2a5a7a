"""Sorts subjects into groups that one model can describe, and answers requests from those models."""

from collections.abc import Iterator
from dataclasses import replace
from typing import ClassVar, Self

import numpy as np
import pandas as pd

from sosynth.plugin import (
    ACTIVITY_LEVEL,
    Array,
    Generator,
    ModelPart,
    Request,
    Sample,
    State,
    SubjectBatches,
    TooLittleDataError,
    Training,
    UsageError,
    as_frame,
    count_people,
    homes,
    in_words,
    is_phase,
    pack,
    people_of,
    unpack,
)

from . import backoff
from .activity_levels import CANDIDATES, MIN_CANDIDATES, LevelSampler
from .episodes import Episodes
from .format1 import upgrade
from .gait import GaitModel
from .home import HomeModel
from .longitudinal.model import LongitudinalModel
from .population import People, Population, covariates
from .recordings import FitModel, RecordingModel, Recordings, Subjects

AMPLE_EVENTS = 500
"""A home with fewer could only be replayed."""
_SAME_INSOLES, _SAME_HOME = 0.9, 1 / 3
"""The Jaccard index of two subjects' sensors above which they share a model."""
_SIMILAR_LENGTH = 1.5
"""Traits describe a recording that is up to so many times longer or shorter than the one that they came from."""

Kind = type[LongitudinalModel | GaitModel | HomeModel]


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
        cls, learn: FitModel, data: SubjectBatches, shared: bool, training: Training, rng: np.random.Generator
    ) -> Self:
        subjects = data.subjects
        person, names = pd.factorize(people_of(subjects))
        attributes = training.attributes.reindex(names).astype(object).fillna("")
        design = covariates(attributes, attributes, training.min_group)
        numbers = pd.Series(person, subjects)
        model, traits = learn(Recordings(data, numbers, design, training.vocabulary, training.min_group), rng)
        # The records of unknown people count as one person's, whose traits then describe no subject's recording.
        days = data.days.to_numpy(float) if len(names) == len(subjects) else None
        people = Population(traits, list(attributes), attributes.to_numpy().tolist(), days)
        episodes = Episodes([], None) if isinstance(model, GaitModel) else Episodes.fit(data)
        has_steps = (data.holders["property"] == "steps").any()
        return cls(model, people, episodes, list(subjects), person, has_steps, shared)

    def size(self, request: Request) -> int:
        """How many of its people the new subjects of a request could resemble."""
        suits = self.shared and (self.has_steps or ACTIVITY_LEVEL not in request.where)
        return self.people.count(_attribute_conditions(request), request.min_group) if suits else 0

    def new_people(self, count: int, request: Request, rng: np.random.Generator) -> People:
        roles = self.model.roles if isinstance(self.model, LongitudinalModel) else []
        caution = backoff.STEPS[request.backoff]
        return self.people.draw(count, _attribute_conditions(request), request.min_group, caution, roles, rng)

    def sample(self, days: pd.Series, request: Request, rng: np.random.Generator) -> Sample:
        """The subjects that `days` names."""
        level, real = request.where.get(ACTIVITY_LEVEL), None
        if request.same_subjects:
            real = self.person[pd.Index(self.subjects).get_indexer(days.index)]
            people = self.people.real(real)
        elif level is not None:
            people = self.new_people(max(CANDIDATES * len(days), MIN_CANDIDATES), request, rng)
        elif request.plan is not None:
            plan = request.plan.loc[days.index]
            people = People(np.stack(plan["traits"]), np.stack(plan["attributes"]), plan["described"].to_numpy())
        else:
            people = self.new_people(len(days), request, rng)

        lengths = np.resize(days.to_numpy(), len(people.days))
        subjects = Subjects(
            people.traits, lengths, np.abs(np.log(lengths / people.days)) <= np.log(_SIMILAR_LENGTH), real
        )
        if not request.where and len(days) >= 2 * request.min_group and backoff.STEPS[request.backoff].matches_groups:
            subjects = replace(subjects, covariates=self.people.covariates(people.attributes, request.min_group))
        if level is None:
            made, attributes = self.model.sample(subjects, rng), people.attributes
        else:
            made, chosen = LevelSampler(level, self.model, subjects, request.vocabulary, rng).sample(days.to_numpy())
            attributes = people.attributes[chosen]
        made = made.iloc[np.lexsort((made["time"], made["subject"]))]
        made = as_frame(made.assign(subject=days.index.array.take(made["subject"].to_numpy())))
        return Sample(self.episodes.mark(made), pd.DataFrame(attributes, days.index, self.people.names))


class GroupedGenerator(Generator):
    """Fits a model to each group of subjects with one kind of recording, and draws new subjects from the groups."""

    same_subjects = True
    conditions = True
    backoff_steps = len(backoff.STEPS) - 1
    parts: ClassVar[tuple[type[ModelPart], ...]] = ()
    """The classes of its groups' models."""

    def learner(self, kind: Kind, training: Training) -> FitModel:
        """What fits the model of a group of this kind. Homes need a subclass that has a model of behaviour."""
        assert not issubclass(kind, HomeModel)
        return kind.fit

    def groups(self, state: State) -> list[Group]:
        return unpack(upgrade(state["groups"]), Group, *self.parts)

    def fit_groups(
        self, kind: Kind, data: SubjectBatches, shared: bool, training: Training, rng: np.random.Generator
    ) -> Iterator[Group]:
        yield Group.fit(self.learner(kind, training), data, shared, training, rng)

    def fit(self, training: Training, rng: np.random.Generator) -> State:
        groups, refusals = list[Group](), []
        for kind, data, shared in _partition(training.batches, training.min_group):
            try:
                groups.extend(self.fit_groups(kind, data, shared, training, rng))
            except TooLittleDataError as error:
                refusals.append(error)
        if not any(group.shared for group in groups):
            raise refusals[0]
        return {"groups": pack(groups)}

    def plan(self, state: State, request: Request, rng: np.random.Generator) -> pd.DataFrame | None:
        if ACTIVITY_LEVEL in request.where:
            return None
        groups, days, plans = self.groups(state), pd.Series(request.days, dtype=int), []
        for index, members in days.groupby(_allot(groups, request, rng)):
            people = groups[index].new_people(len(members), request, rng)
            columns = {"traits": list(people.traits), "attributes": list(people.attributes), "described": people.days}
            lengths = np.where(np.isnan(people.days), members, people.days)
            plans.append(pd.DataFrame({"days": lengths, "group": index, **columns}, members.index))
        return pd.concat(plans)

    def sample(self, state: State, request: Request, rng: np.random.Generator) -> Sample:
        groups, days = self.groups(state), pd.Series(request.days, dtype=int)
        if request.same_subjects:
            chosen = days.index.map({name: index for index, group in enumerate(groups) for name in group.subjects})
            if chosen.hasnans:
                raise UsageError(
                    f"the model saw too little of {days.index[chosen.isna()][0]} to make more; "
                    "import a longer recording, or leave out --same-subjects"
                )
        else:
            chosen = _allot(groups, request, rng) if request.plan is None else request.plan.loc[days.index, "group"]
        made = [groups[index].sample(members, request, rng) for index, members in days.groupby(np.asarray(chosen, int))]
        observations = pd.concat([sample.observations for sample in made], ignore_index=True)
        return Sample(observations, pd.concat([sample.attributes for sample in made]))


def _attribute_conditions(request: Request) -> dict[str, str]:
    return {name: value for name, value in request.where.items() if name != ACTIVITY_LEVEL}


def _allot(groups: list[Group], request: Request, rng: np.random.Generator) -> Array:
    """Each new subject's group, by systematic sampling, so that a sample of all the homes leaves none out."""
    sizes, count = np.array([group.size(request) for group in groups]), len(request.days)
    if not sizes.any():
        conditions = ", ".join(f"{name}={value}" for name, value in request.where.items())
        too_few = f"fewer than {in_words(request.min_group)} people"
        raise UsageError(f"{conditions}: {too_few} in the training data meet that; widen it")
    return np.searchsorted(sizes.cumsum(), (rng.permutation(count) + rng.random()) / count * sizes.sum(), "right")


def _partition(data: SubjectBatches, min_group: int) -> Iterator[tuple[Kind, SubjectBatches, bool]]:
    """Each group's kind and rows, and whether new subjects may come from it. A subject's last group is their own."""
    whole = data.map(lambda frame: frame[_walks(frame) | frame["subject"].isin(homes(frame))]).whole()
    walks = _walks(whole)
    groups: list[tuple[Kind, SubjectBatches]] = [
        (GaitModel, SubjectBatches.of([rows])) for rows in _by_sensors(whole[walks], _SAME_INSOLES, min_group)
    ]
    groups += [(HomeModel, SubjectBatches.of([rows])) for rows in _by_sensors(whole[~walks], _SAME_HOME, min_group)]
    if (others := set(data.subjects).difference(whole["subject"].unique())) or not groups:
        groups.append((LongitudinalModel, data.of_subjects(others)))
    # New subjects come from groups that are large enough, or else from recordings too long to be simply replayed.
    ranks = [
        2
        if count_people(rows.subjects) >= min_group
        else int(kind is not HomeModel or len(rows.whole()) >= AMPLE_EVENTS)
        for kind, rows in groups
    ]
    for (kind, rows), rank in zip(groups, ranks, strict=True):
        yield kind, rows, rank == max(ranks)
        if kind is HomeModel and len(rows.subjects) > 1:
            yield from ((HomeModel, SubjectBatches.of([home]), False) for _, home in rows.whole().groupby("subject"))


def _walks(frame: pd.DataFrame) -> pd.Series:
    phases = is_phase(frame)
    return phases.groupby(frame["subject"]).transform("mean") > 0.5 if phases.any() else phases


def _by_sensors(frame: pd.DataFrame, overlap: float, min_group: int) -> list[pd.DataFrame]:
    """Subjects with much the same sensors. Small groups are pooled where that makes one that is large enough."""
    layouts: list[tuple[set[str], list[str]]] = []
    for subject, rows in frame[["subject", "property", "sensor"]].drop_duplicates().groupby("subject"):
        sensors = set(rows["property"] + " " + rows["sensor"])
        alike = next((names for known, names in layouts if len(known & sensors) > overlap * len(known | sensors)), None)
        if alike is None:
            layouts.append((sensors, alike := []))
        alike.append(subject)
    groups = [names for _, names in layouts]
    if len(few := [name for names in groups if len(names) < min_group for name in names]) >= min_group:
        groups = [few, *(names for names in groups if len(names) >= min_group)]
    return [frame[frame["subject"].isin(names)] for names in groups]
