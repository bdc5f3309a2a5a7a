"""From what a user asks for to the subjects and days that a generator must make."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from sosynth.disclosure import in_words
from sosynth.errors import SosynthError, UsageError
from sosynth.generation.model import Model
from sosynth.observations.levels import ACTIVITY_LEVEL
from sosynth.plugin import Generator

MAX_DAYS = 36_500
MAX_OBSERVATIONS = 200_000_000


@dataclass(frozen=True)
class SampleConfig:
    subjects: int | None = None
    days: int | None = None
    where: Mapping[str, str] = field(default_factory=dict)
    same_subjects: bool = False
    backoff: int = 0
    """See `Request.backoff`."""

    def __post_init__(self) -> None:
        if self.subjects is not None and self.subjects < 1:
            raise UsageError("--subjects must be at least 1")
        if self.days is not None and not 1 <= self.days <= MAX_DAYS:
            raise UsageError(f"--days must be from 1 to {MAX_DAYS:,}")

    @property
    def attribute_conditions(self) -> dict[str, str]:
        return {name: value for name, value in self.where.items() if name != ACTIVITY_LEVEL}

    def check_offered(self, generator: Generator) -> None:
        for flag, wanted, offered in (
            ("--same-subjects", self.same_subjects, generator.same_subjects),
            ("--where", self.where, generator.conditions),
        ):
            if wanted and not offered:
                raise SosynthError(f"this generator does not offer {flag}; leave it out, or see `sosynth plugins`")


def check_conditions(model: Model, sample_config: SampleConfig) -> None:
    policy, too_few = model.policy, f"fewer than {in_words(model.policy.min_group)}"
    if model.is_small_cohort and not sample_config.same_subjects:
        raise SosynthError(f"the model's view has {too_few} people, whom a sample would single out; widen it")
    known: dict[str, set[str]] = {}
    for name, value in (fact for person in policy.attributes.values() for fact in person.items()):
        known.setdefault(name, set()).add(value)
    if model.levels:
        known[ACTIVITY_LEVEL] = set(model.levels)
    for name, value in sample_config.where.items():
        if name not in known:
            raise SosynthError(
                f"--where {name}: the training data has no such attribute; it has {', '.join(sorted(known)) or 'none'}"
            )
        if value not in known[name]:
            choices = ", ".join(sorted(known[name])[:20])
            raise SosynthError(f"--where {name}={value}: nobody in the training data has that; choose from {choices}")
    counts = []
    if sample_config.attribute_conditions:
        counts.append(policy.matching(sample_config.attribute_conditions))
    if ACTIVITY_LEVEL in sample_config.where:
        counts.append(model.levels[sample_config.where[ACTIVITY_LEVEL]])
    if counts and min(counts) < (1 if sample_config.same_subjects else min(policy.min_group, policy.people)):
        conditions = " ".join(f"--where {name}={value}" for name, value in sample_config.where.items())
        raise SosynthError(
            f"{conditions}: {too_few} real people meet that, so a sample would single them out; widen it"
        )


def longest_recording(model: Model) -> int:
    """In days, of those that enough people reach."""
    lengths = sorted(model.days.values())
    return lengths[-model.policy.min_group] if len(lengths) >= model.policy.min_group else lengths[-1]


def plan_days(model: Model, sample_config: SampleConfig, rng: np.random.Generator) -> dict[str, int]:
    """Each subject to make, with its number of days."""
    count = sample_config.subjects or len(model.days)
    if count * (sample_config.days or np.mean(list(model.days.values()))) * model.rows_per_day > MAX_OBSERVATIONS:
        raise SosynthError(f"that would be over {MAX_OBSERVATIONS:,} observations; ask for fewer --subjects or --days")
    if sample_config.same_subjects:
        facts = sample_config.attribute_conditions
        names = [name for name in model.days if facts.items() <= model.policy.attributes.get(name, {}).items()]
        if sample_config.subjects and sample_config.subjects > len(names):
            raise SosynthError(f"--same-subjects has {len(names)} subjects to choose from; ask for no more than that")
        return {name: sample_config.days or model.days[name] for name in names[: sample_config.subjects]}
    lengths = np.sort(list(model.days.values()))
    if len(lengths) >= (min_group := model.policy.min_group):
        # The longest and shortest recordings are extremes too.
        lengths = lengths.clip(*sorted((lengths[min_group - 1], lengths[-min_group])))
    drawn = np.concatenate([rng.permutation(lengths) for _ in range(-(-count // len(lengths)))])
    prefix = "synthetic-"
    while any(name.startswith(prefix) for name in (*model.days, *model.split.people)):
        prefix = f"new-{prefix}"
    width = max(3, len(str(count)))
    return {f"{prefix}{index + 1:0{width}}": sample_config.days or int(drawn[index]) for index in range(count)}
