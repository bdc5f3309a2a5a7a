"""Runs the privacy tests. Unlike all others, they see the data before it is bounded."""

from collections.abc import Iterator
from dataclasses import replace

import pandas as pd

from sosynth.disclosure import in_words
from sosynth.disclosure.contributions import value_fences
from sosynth.evaluation.features import RecordFeatures
from sosynth.evaluation.numerics import quietly
from sosynth.evaluation.panels import Panels, to_panels
from sosynth.evaluation.privacy import membership, outliers
from sosynth.evaluation.privacy.copies import copy_metrics
from sosynth.evaluation.privacy.inference import inference_metrics
from sosynth.evaluation.privacy.linkage import LINKAGE_TITLE, linkage_metrics
from sosynth.evaluation.privacy.person_table import person_table
from sosynth.evaluation.privacy.preprocessing import Fences, clipped, rescaled
from sosynth.evaluation.privacy.singling_out import singling_out
from sosynth.evaluation.privacy.trials import experiment_of
from sosynth.evaluation.privacy.verdict import PrivacyResult, privacy_result
from sosynth.evaluation.result import Comparison, Metric
from sosynth.evaluation.subsample import subsampled
from sosynth.progress import Progress

_MAX_TESTED_ROWS = 5_000_000
"""Of larger data, some of the people are tested, with their first records."""


def assess_privacy(comparison: Comparison, progress: Progress) -> PrivacyResult:
    metrics: list[Metric] = []
    tested = subsampled(comparison, _MAX_TESTED_ROWS)
    if panels := to_panels(tested):
        fences = value_fences(tested.real, tested.min_group)
        as_given = clipped(panels, fences)
        versions = [as_given, replace(as_given, synthetic=clipped(rescaled(panels), fences).synthetic)]
        features = RecordFeatures(as_given)
        steps = copy_metrics(features, versions), _tests_of_people(tested, panels, features, versions, fences)
        for step in progress.track(steps, "Testing privacy", len(steps)):
            metrics += step
    return privacy_result(metrics, comparison, panels, is_subsample=tested is not comparison)


def copies_real_data(comparison: Comparison) -> bool:
    """The tests of copies alone."""
    with quietly():
        if not (panels := to_panels(subsampled(comparison, _MAX_TESTED_ROWS))):
            return False
        return any(each.verdict == "fail" for each in copy_metrics(RecordFeatures(panels), [panels, rescaled(panels)]))


def withstands_attacks(comparison: Comparison) -> bool:
    """The attacks alone, which under cross-validation do not depend on the sample."""
    with quietly():
        tested = subsampled(comparison, _MAX_TESTED_ROWS)
        metrics = _attacks(tested, value_fences(tested.real, tested.min_group))
        return all(each.verdict in ("pass", None) for each in metrics)


def _tests_of_people(
    comparison: Comparison, panels: Panels, features: RecordFeatures, versions: list[Panels], fences: Fences
) -> Iterator[Metric]:
    if not comparison.same_subjects:
        yield outliers.personal_text(comparison)
    if why := _why_people_cannot_be_tested(comparison, panels):
        yield Metric("linkage", "privacy", LINKAGE_TITLE, unknown=why)
        yield Metric("membership", "privacy", membership.TITLE, unknown=why)
        return
    yield outliers.repeated_outliers(panels)
    if panels.kind == "series":
        yield outliers.clock_times(_with_withheld_rows(comparison) or panels)
    if features.summary(panels.real).size:
        yield from linkage_metrics(features, versions, refitted=comparison.cross_validation is not None)
    else:
        yield Metric("linkage", "privacy", LINKAGE_TITLE, unknown="the data has no numeric series")
    yield from _attacks(comparison, fences)


def _with_withheld_rows(comparison: Comparison) -> Panels | None:
    if comparison.withheld_rows is None or comparison.withheld_rows.empty:
        return None
    return to_panels(replace(comparison, real=pd.concat([comparison.real, comparison.withheld_rows])))


def _why_people_cannot_be_tested(comparison: Comparison, panels: Panels) -> str | None:
    if panels.same_subjects:
        return "the sample is meant to be the real subjects"
    if comparison.lineage.source == "other":
        return "the sample was made from other people"
    if panels.real.n_people < comparison.min_group:
        return f"the real data is fewer than {in_words(comparison.min_group)} known people"
    if not panels.synthetic.identified:
        return "the sample does not say which records are one subject's"
    return None


def _attacks(comparison: Comparison, fences: Fences) -> Iterator[Metric]:
    experiment = experiment_of(comparison, fences)
    if experiment.n_non_members < comparison.min_group or not (panels := to_panels(experiment.data)):
        why = f"it needs at least {in_words(comparison.min_group)} real people whom the generator never saw"
        yield Metric("membership", "privacy", membership.TITLE, unknown=why)
        return
    table = person_table(experiment.data)
    yield membership.membership(experiment, table, RecordFeatures(panels))
    yield singling_out(experiment, table)
    yield from inference_metrics(experiment, table)
