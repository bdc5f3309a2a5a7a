"""What an evaluation is given and what it finds."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from sosynth.disclosure import MIN_GROUP_SIZE
from sosynth.disclosure.contributions import batch_bounder, bounded_data
from sosynth.disclosure.rounding import rounded_throughout
from sosynth.disclosure.withheld import Withheld
from sosynth.evaluation.decision import Decision, SampleLineage
from sosynth.evaluation.refits import CrossValidation
from sosynth.observations.batches import SubjectBatches
from sosynth.observations.frame import count_people
from sosynth.observations.subsample import SubsamplePlan
from sosynth.observations.vocabulary import Vocabulary

Verdict = Literal["pass", "warn", "fail", "unknown"]
Dimension = Literal["fidelity", "utility", "privacy"]
Status = Literal["kept", "uncertain", "untested", "weakened", "exaggerated", "lost", "reversed", "invented"]
UserAnalysis = str | Callable[[pd.DataFrame], Any]
"""A model formula, or a function of a table."""
DIMENSIONS: tuple[Dimension, ...] = ("fidelity", "utility", "privacy")


class ComparedData(NamedTuple):
    """The frames of a `Comparison` as batches. The synthetic ones may have the column `implausible`."""

    real: SubjectBatches
    synthetic: SubjectBatches
    unseen: SubjectBatches

    def subsampled(self) -> list[pd.DataFrame]:
        """Some of the people with their first records, by one plan for the real and the synthetic data."""
        plan = SubsamplePlan.for_largest(self.real, self.synthetic)
        return [plan.apply(each) for each in self]


@dataclass(frozen=True)
class Comparison:
    """Observation frames to compare. Sensors have the same names in all of them.

    Where the data is too large to hold, they are a subsample of `split_data`.
    """

    real: pd.DataFrame
    """What the generator saw."""
    synthetic: pd.DataFrame
    """All of the sample, implausible values included."""
    unseen: pd.DataFrame | None = None
    """Real data that the generator never saw: more days of the subjects in `real`, other people, or both."""
    vocabulary: Vocabulary = field(default_factory=Vocabulary)
    same_subjects: bool = False
    """The sample is more data for the subjects in `real`, under their names."""
    implausible: pd.Series | None = None
    """For each row of `synthetic`, whether the gate flagged it."""
    wanted: Callable[[pd.DataFrame], pd.DataFrame] | None = None
    """Picks the real rows that meet the conditions under which the sample was drawn."""
    real_attributes: pd.DataFrame = field(default_factory=pd.DataFrame)
    """By subject, the attributes of the people in `real` and `unseen`, as text. An unknown one is empty."""
    synthetic_attributes: pd.DataFrame = field(default_factory=pd.DataFrame)
    """The same for the subjects in `synthetic`."""
    min_group: int = MIN_GROUP_SIZE
    """The fewest people on whom a figure may rest."""
    cross_validation: CrossValidation | None = None
    """Samples of the same method that each leave some people out, where the generator is quick enough for that."""
    lineage: SampleLineage = field(default_factory=SampleLineage)
    withheld: Sequence[Withheld] = ()
    """What the rules for sharing kept out of the sample."""
    withheld_rows: pd.DataFrame | None = None
    """The generator saw these too, but they are not in `real`, since the sample must have nothing like them."""
    split_data: ComparedData | None = None
    has_weekdays: bool = True
    """Not where the real data has only study days or visits, whose dates are nominal."""

    @classmethod
    def of_batches(cls, data: ComparedData, **others: Any) -> "Comparison":
        return cls(pd.DataFrame(), pd.DataFrame(), **others).with_batches(data)

    def with_batches(self, data: ComparedData) -> "Comparison":
        if any(each.is_split for each in data):
            return replace(self.with_frames(*data.subsampled()), split_data=data)
        return self.with_frames(*(each.whole() for each in data))

    def with_frames(self, real: pd.DataFrame, synthetic: pd.DataFrame, unseen: pd.DataFrame) -> "Comparison":
        """These are all of its data."""
        return replace(
            self,
            real=real,
            synthetic=synthetic.drop(columns="implausible", errors="ignore"),
            unseen=unseen if len(unseen) else None,
            implausible=synthetic.get("implausible"),
            split_data=None,
        )

    @cached_property
    def batches(self) -> ComparedData:
        """All of the data, whatever its size."""
        if self.split_data:
            return self.split_data
        flags = {} if self.implausible is None else {"implausible": self.implausible.to_numpy(bool)}
        frames = self.real, self.synthetic.assign(**flags), self.real[:0] if self.unseen is None else self.unseen
        return ComparedData(*(SubjectBatches.of([each]) for each in frames))

    @property
    def n_people(self) -> int:
        """Whom the generator saw."""
        return count_people(self.batches.real.subjects)

    @cached_property
    def narrowed(self) -> "Comparison":
        """With the real data that the sample should resemble. It must copy none of the rest either."""
        data = self.batches
        if not self.wanted or (real := SubjectBatches.of(map(self.wanted, data.real))).holders.empty:
            return self
        unseen = data.unseen if data.unseen.holders.empty else SubjectBatches.of(map(self.wanted, data.unseen))
        return replace(self, wanted=None).with_batches(ComparedData(real, data.synthetic, unseen))

    @cached_property
    def bounded(self) -> "Comparison":
        """`narrowed`, with each person's contribution bounded and with no name in its text.

        Every figure that describes the data is computed from this. Only the privacy tests see the data as it is.
        """
        own = self.narrowed
        data = own.split_data
        subjects = [*data.real.subjects, *data.unseen.subjects] if data else []
        if data:
            bound = batch_bounder(data.real.holders, own.real, self.min_group)
            data = ComparedData(*(each.map(bound) for each in data))
        real, unseen, synthetic, real_attributes, synthetic_attributes = bounded_data(
            own.real, own.unseen, own.synthetic, own.real_attributes, own.synthetic_attributes, self.min_group, subjects
        )
        return replace(
            own,
            real=real,
            unseen=unseen,
            synthetic=synthetic,
            implausible=None if own.implausible is None else own.implausible.iloc[synthetic.index],
            wanted=None,
            real_attributes=real_attributes,
            synthetic_attributes=synthetic_attributes,
            split_data=data,
        )


@dataclass(frozen=True)
class Metric:
    """One figure. `name` and `series` together are unique in an evaluation."""

    name: str
    dimension: Dimension
    title: str
    value: float | None = None
    yardstick: float | None = None
    """What real data scores on the same metric."""
    series: str | None = None
    """What it is about, such as `steps (day)`, or `None` for the whole data set."""
    unknown: str | None = None
    """Why there is no value."""
    better: Literal["lower", "higher", "closer"] = "lower"
    """`closer` is closer to the yardstick."""
    details: Mapping[str, Any] = field(default_factory=dict)
    verdict: Verdict | None = None
    """Set on the metrics that decide their dimension's verdict. The others only describe."""

    def __post_init__(self) -> None:
        for name in ("value", "yardstick", "details"):
            object.__setattr__(self, name, plain(getattr(self, name)))
        if self.value is None and self.unknown is None:
            object.__setattr__(self, "unknown", "the data is too little or too constant for it")


@dataclass(frozen=True)
class Estimate:
    """With its 95% confidence interval."""

    value: float
    low: float
    high: float


@dataclass(frozen=True)
class Finding:
    """An effect that stands out from chance in the real data or in the sample."""

    topic: str
    title: str
    unit: str
    """`r` for a correlation."""
    real: Estimate
    synthetic: Estimate | None
    """`None` where the sample lacks the series, the attribute or the group."""
    status: Status
    primary: bool
    """It is of a kind that studies most often report: a level, a change, follow-up, or a same-time association."""

    @property
    def changed(self) -> bool:
        return self.status not in ("kept", "uncertain", "untested")


@dataclass(frozen=True)
class Term:
    """One estimate of an analysis. `None` where a data set cannot give it."""

    name: str
    real: Estimate | None
    synthetic: Estimate | None
    overlap: float | None
    """Of the two intervals, from 0 to 1."""


@dataclass(frozen=True)
class Analysis:
    """The user's own analysis of both data sets. Its figures are exact, so they are not for handing on."""

    title: str
    method: str
    terms: Sequence[Term]

    def term(self, name: str) -> Term:
        """Raises `KeyError` where there is none of this name."""
        return {each.name: each for each in self.terms}[name]


@dataclass(frozen=True)
class Evaluation:
    """Three verdicts and the figures behind them. It holds aggregates only, and `published` can be handed on."""

    verdict: Mapping[str, Verdict]
    reasons: Mapping[str, str]
    """A sentence or two for each verdict."""
    metrics: Sequence[Metric]
    score: float = 0.0
    """From 0 to 1, higher is better: ranks samples of the same data that have the same verdicts."""
    decision: Decision = field(default_factory=Decision)
    findings: Sequence[Finding] = ()
    """For each topic, the largest that changed and the largest that did not."""
    analyses: Sequence[Analysis] = ()

    def metric(self, name: str, series: str | None = None) -> Metric:
        """The metric of this name and series. Raises `KeyError` where there is none."""
        return {(each.name, each.series): each for each in self.metrics}[name, series]

    def score_of(self, dimension: str) -> float:
        return mean_score([each for each in self.metrics if each.dimension == dimension])

    def published(self, min_group: int = MIN_GROUP_SIZE) -> "Evaluation":
        """With every number rounded, as the report and `evaluation.json` give it."""
        return rounded_throughout(replace(self, analyses=()), min_group)

    def to_dict(self) -> dict[str, Any]:
        """Strict JSON: no NaN and no infinity."""
        metrics = [asdict(each) for each in self.metrics]
        return {
            "decision": {"headline": self.decision.headline, **plain(asdict(self.decision))},
            "verdict": dict(self.verdict),
            "reasons": dict(self.reasons),
            "score": self.score,
            "findings": [plain(asdict(each)) for each in self.findings],
            "metrics": metrics,
            **({"analyses": [plain(asdict(each)) for each in self.analyses]} if self.analyses else {}),
        }


def mean_score(metrics: Sequence[Metric]) -> float:
    """The mean of the dimensions. Each kind of metric counts once, however many series it has."""
    rows = [(each.dimension, each.name, each.details.get("score")) for each in metrics]
    scores = pd.DataFrame(rows, columns=["dimension", "name", "score"]).dropna().astype({"score": float})
    kinds = scores.groupby(["dimension", "name"])["score"].mean()
    return round(float(kinds.groupby("dimension").mean().mean()), 4) if len(kinds) else 0.0


def plain(value: Any) -> Any:
    """As JSON values, with six significant digits and `None` for what is not finite."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [plain(each) for each in value]
    if isinstance(value, float):
        return float(f"{value:.6g}") if math.isfinite(value) else None
    return value
