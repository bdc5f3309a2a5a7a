"""Runs every fidelity metric that suits the data."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from sosynth.evaluation.bootstrap import ClusterBootstrap
from sosynth.evaluation.features import RecordFeatures
from sosynth.evaluation.fidelity.composition import composition_metrics
from sosynth.evaluation.fidelity.constraints import constraint_metrics
from sosynth.evaluation.fidelity.correlations import correlation_metrics, ols_fit
from sosynth.evaluation.fidelity.detection import detection
from sosynth.evaluation.fidelity.distributions import distribution_metrics, missingness
from sosynth.evaluation.fidelity.dynamics import dynamics_metrics
from sosynth.evaluation.fidelity.events import home_metrics, state_shares
from sosynth.evaluation.fidelity.gait import gait_metrics
from sosynth.evaluation.fidelity.schedule import schedule_metrics
from sosynth.evaluation.fidelity.withholding import withholding_metrics
from sosynth.evaluation.panels import Panels, record_numbers, series_names, to_panels
from sosynth.evaluation.result import Comparison, Metric, Verdict
from sosynth.evaluation.subsample import subsampled

_MAX_IMPLAUSIBLE = 0.1


def fidelity_metrics(comparison: Comparison, features: RecordFeatures) -> Iterator[Metric]:
    panels, bootstrap = features.panels, ClusterBootstrap(features.panels)
    yield from composition_metrics(bootstrap, comparison)
    for series in panels.series:
        if series.numeric:
            yield from distribution_metrics(bootstrap, series)
            yield from dynamics_metrics(bootstrap, series)
            yield from schedule_metrics(bootstrap, series)
        if panels.kind == "gait" or not series.numeric:
            yield state_shares(bootstrap, series)
        yield missingness(bootstrap, series)
    if panels.kind == "home":
        yield from home_metrics(features, bootstrap)
    elif panels.kind == "gait":
        yield from correlation_metrics(features, bootstrap)
        yield from gait_metrics(features, bootstrap)
    else:
        yield from correlation_metrics(features, bootstrap)
        yield ols_fit(features)
    yield detection(features)


def exactness_metrics(comparison: Comparison, bounded: Panels) -> Iterator[Metric]:
    """What clipping would hide or break, and so is tested on the data as it is. Each gives only a share of readings."""
    if bounded.kind == "gait" or not (comparison.withheld or len(bounded.numeric) > 1):
        return
    if panels := to_panels(subsampled(comparison.narrowed)):
        yield from withholding_metrics(comparison, panels)
        names = [each.name for each in bounded.numeric]
        yield from constraint_metrics(ClusterBootstrap(panels), names, comparison.vocabulary)


def implausible_metrics(comparison: Comparison) -> Iterator[Metric]:
    if comparison.implausible is None or comparison.synthetic.empty:
        return
    flagged, values, holding, records = np.sum(list(map(_count_implausible, comparison.batches.synthetic)), 0).tolist()
    verdict: Verdict = "fail" if flagged / values > _MAX_IMPLAUSIBLE else "warn" if holding else "pass"
    details = {
        "values": flagged, "of_values": values, "records": holding, "of_records": records,
        "limit": f"passes at 0, fails where over {_MAX_IMPLAUSIBLE:.0%} of the values are impossible",
        "problem": f"{holding:,} of its {records:,} records hold impossible values",
    }  # fmt: skip
    title = "Share of records that hold an impossible value"
    yield Metric("implausible", "fidelity", title, holding / records, 0.0, details=details, verdict=verdict)


def _count_implausible(frame: pd.DataFrame) -> tuple[int, int, int, int]:
    """How many values are flagged, of how many, and the same for records."""
    flagged = frame["implausible"].to_numpy(bool)
    record = record_numbers(frame.reset_index(drop=True), pd.factorize(frame["subject"])[0])
    return flagged.sum(), len(frame), len(np.unique(record[flagged])), record.max() + 1


def coverage_metric(comparison: Comparison, panels: Panels | None) -> Metric:
    real, synthetic = series_names(comparison.batches.real.holders), series_names(comparison.batches.synthetic.holders)
    lacking = sorted(real - synthetic)
    verdict: Verdict = "fail" if panels is None else "warn" if lacking else "pass"
    problem = f"it lacks {', '.join(lacking) or 'no series'}" if panels else "the two have no series in common"
    details: dict[str, object] = {"lacking": lacking, "extra": sorted(synthetic - real), "problem": problem}
    details["limit"] = "passes at 0, fails at 1"
    share = len(lacking) / len(real) if real else None
    if lacking:
        details["score"] = 1 - len(lacking) / len(real)
    title = "Share of the real series that the sample lacks"
    return Metric("lacking-series", "fidelity", title, share, 0.0, details=details, verdict=verdict)
