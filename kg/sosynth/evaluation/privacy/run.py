"""Runs the privacy tests. Unlike all others, they see the data before it is bounded."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import pandas as pd

from sosynth.disclosure import in_words
from sosynth.disclosure.contributions import value_fences
from sosynth.disclosure.sketch import thinned, with_rare_rows
from sosynth.disclosure.words import SubjectNames
from sosynth.evaluation.features import RecordFeatures
from sosynth.evaluation.numerics import quietly
from sosynth.evaluation.panels import Panels, to_panel_like, to_panels
from sosynth.evaluation.privacy import membership, outliers
from sosynth.evaluation.privacy.copies import copy_metrics
from sosynth.evaluation.privacy.inference import inference_metrics
from sosynth.evaluation.privacy.linkage import LINKAGE_TITLE, linkage_metrics
from sosynth.evaluation.privacy.person_table import person_table
from sosynth.evaluation.privacy.preprocessing import Fences, Preprocessor
from sosynth.evaluation.privacy.search import PanelBatches
from sosynth.evaluation.privacy.singling_out import singling_out
from sosynth.evaluation.privacy.trials import experiment_of
from sosynth.evaluation.privacy.verdict import PrivacyResult, privacy_result
from sosynth.evaluation.result import Comparison, Metric
from sosynth.observations.frame import count_people
from sosynth.progress import Progress

_TAIL_VALUES = 1000
"""Of large data, so many of the highest and of the lowest values of each series are searched for an outlier."""


def assess_privacy(comparison: Comparison, progress: Progress) -> PrivacyResult:
    """Of split data, copies are searched for in all rows, and the other tests use a sketch."""
    metrics: list[Metric] = []
    usual = _thinned(comparison)
    sketch = _with_rare_rows(usual, comparison)
    if panels := to_panels(sketch):
        fences = value_fences(comparison.real, comparison.min_group)
        prepared = Preprocessor(panels, fences)
        features = RecordFeatures(prepared.versions[0])

        def tests_of_people() -> Iterator[Metric]:
            if not comparison.same_subjects:
                yield outliers.personal_text(sketch, SubjectNames(comparison.batches.real.subjects))
            if why := _why_people_cannot_be_tested(comparison, panels):
                yield Metric("linkage", "privacy", LINKAGE_TITLE, unknown=why)
                yield Metric("membership", "privacy", membership.TITLE, unknown=why)
                return
            yield outliers.repeated_outliers(panels)
            if panels.kind == "series":
                yield outliers.clock_times(_with_withheld_rows(sketch) or panels)
            # Rare rows are no whole records, and would blur their subjects.
            if usual is not sketch and (own := to_panels(usual)):
                versions = Preprocessor(own, fences).versions
                yield from _linkage(comparison, RecordFeatures(versions[0]), versions)
            else:
                yield from _linkage(comparison, features, prepared.versions)
            yield from _attacks(comparison if comparison.wanted else usual, fences)

        steps = copy_metrics(features, _panel_batches(comparison, prepared)), tests_of_people()
        for step in progress.track(steps, "Testing privacy", len(steps)):
            metrics += step
    n_tested = max(usual.n_people, count_people(comparison.real["subject"]))  # Refits draw on the second.
    return privacy_result(metrics, comparison, panels, n_tested)


def copies_real_data(comparison: Comparison) -> bool:
    """The tests of copies alone."""
    with quietly():
        if not (panels := to_panels(_with_rare_rows(_thinned(comparison), comparison))):
            return False
        prepared = Preprocessor(panels, {})
        metrics = copy_metrics(RecordFeatures(prepared.versions[0]), _panel_batches(comparison, prepared))
        return any(each.verdict == "fail" for each in metrics)


def withstands_attacks(comparison: Comparison) -> bool:
    """The attacks alone, which under cross-validation do not depend on the sample."""
    with quietly():
        metrics = _attacks(comparison, value_fences(comparison.real, comparison.min_group))
        return all(each.verdict in ("pass", None) for each in metrics)


def _thinned(comparison: Comparison) -> Comparison:
    return comparison.with_frames(*thinned(comparison.split_data)) if comparison.split_data else comparison


def _with_rare_rows(usual: Comparison, comparison: Comparison) -> Comparison:
    if not comparison.split_data:
        return comparison
    pairs = zip(usual.batches, comparison.split_data, strict=True)
    return usual.with_frames(*(with_rare_rows(own.whole(), data, usual.min_group, _TAIL_VALUES) for own, data in pairs))


def _panel_batches(comparison: Comparison, prepared: Preprocessor) -> PanelBatches:
    panels, data = prepared.versions[0], comparison.split_data
    if not data:
        samples = [each.synthetic for each in prepared.versions]
        return PanelBatches(lambda: [panels.real], lambda: [panels.unseen_days], lambda: [samples])
    subjects = pd.Index(pd.concat([each.subjects for each in data]).unique())
    encoded = partial(to_panel_like, like=panels.real, subjects=subjects)
    is_one_person = panels.real.n_people == panels.unseen.n_people == 1
    unseen_days = data.unseen if is_one_person else data.unseen.of_subjects(data.real.subjects)
    return PanelBatches(
        lambda: (prepared.clipped(encoded(frame)) for frame in data.real),
        lambda: (prepared.clipped(encoded(frame)) for frame in unseen_days),
        lambda: (prepared.versions_of(encoded(frame)) for frame in data.synthetic),
    )


def _linkage(comparison: Comparison, features: RecordFeatures, versions: list[Panels]) -> Iterator[Metric]:
    if features.summary(features.panels.real).size:
        yield from linkage_metrics(features, versions, refitted=comparison.cross_validation is not None)
    else:
        yield Metric("linkage", "privacy", LINKAGE_TITLE, unknown="the data has no numeric series")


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
    experiment = experiment_of(comparison if comparison.cross_validation else _thinned(comparison.narrowed), fences)
    if experiment.n_non_members < comparison.min_group or not (panels := to_panels(experiment.data)):
        why = f"it needs at least {in_words(comparison.min_group)} real people whom the generator never saw"
        yield Metric("membership", "privacy", membership.TITLE, unknown=why)
        return
    table = person_table(experiment.data)
    yield membership.membership(experiment, table, RecordFeatures(panels))
    yield singling_out(experiment, table)
    yield from inference_metrics(experiment, table)
