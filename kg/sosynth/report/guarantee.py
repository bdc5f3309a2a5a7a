"""The report and the statement of a differentially private sample, from the release and the sample alone."""

import math
from dataclasses import dataclass
from typing import Any

import pandas as pd

from sosynth.disclosure import MIN_GROUP_SIZE, guarantee_reason, headline
from sosynth.dp.release import Release
from sosynth.observations.batches import SubjectBatches
from sosynth.observations.frame import kind_of
from sosynth.report.page import environment, size_of


@dataclass(frozen=True)
class SampleSummary:
    attributes: pd.DataFrame
    """A row for each subject."""
    observations: int
    command: str


def render_guarantee(release: Release, sample: SampleSummary, frame: pd.DataFrame) -> str:
    """`frame` has all the observations of some of the subjects, chosen at random."""
    # matplotlib takes a second to load.
    from sosynth.report.figures.data import data_figures
    from sosynth.report.figures.sources import Sources
    from sosynth.report.figures.svg import drawing

    with drawing():
        sources = Sources.of_sample(frame, sample.attributes, release.vocabulary(), MIN_GROUP_SIZE)
        figures = data_figures(sources, _group_by(release, sample.attributes))
    sizes = {"Synthetic": size_of(SubjectBatches.of([frame]))._replace(people=len(sample.attributes))}
    context = _context(release, sample) | {"figures": figures, "sizes": sizes, "kind": kind_of(frame)}
    return environment().get_template("guarantee.html").render(context)


def render_guarantee_statement(release: Release, sample: SampleSummary) -> str:
    return environment().get_template("guarantee-statement.html").render(_context(release, sample))


def _context(release: Release, sample: SampleSummary) -> dict[str, Any]:
    odds, rho = math.exp(release.epsilon), math.fsum(each.rho for each in release.expenses)
    return {
        "release": release,
        "sample": sample,
        "headline": headline(True),
        "reason": guarantee_reason(release.epsilon, release.delta),
        "odds": odds,
        "rho": rho,
        "series": [name for name, channel in release.channels.items() if not channel.is_length],
    }


def _group_by(release: Release, attributes: pd.DataFrame) -> str | None:
    """The categorical attribute that goes most with a trend."""
    correlations = release.factor @ release.factor.T
    trends = [index for index, each in enumerate(release.variables) if each.trait == "trend"]
    strengths = [
        (abs(correlations[index, trends]).max(), each.owner)
        for index, each in enumerate(release.variables)
        if each.category and attributes[each.owner].nunique() > 1
    ]
    strength, name = max(strengths, default=(0, ""))
    return name if strength > 3 * release.accuracy.correlation else None
