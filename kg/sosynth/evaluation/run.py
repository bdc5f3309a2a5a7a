"""Runs every metric that suits the data."""

import warnings
from collections.abc import Iterator

import numpy as np
import pandas as pd

from sosynth.evaluation.bootstrap import ClusterBootstrap
from sosynth.evaluation.features import RecordFeatures
from sosynth.evaluation.fidelity.correlations import correlation_metrics, ols_fit
from sosynth.evaluation.fidelity.detection import detection
from sosynth.evaluation.fidelity.distributions import distribution_metrics, missingness
from sosynth.evaluation.fidelity.dynamics import dynamics_metrics, gait_curve
from sosynth.evaluation.fidelity.events import home_metrics, state_shares
from sosynth.evaluation.panels import Panels, record_numbers, series_names, to_panels
from sosynth.evaluation.privacy.run import assess_privacy
from sosynth.evaluation.result import Comparison, Evaluation, Metric, Verdict
from sosynth.evaluation.utility.tstr import utility_metrics
from sosynth.evaluation.verdicts import conclude
from sosynth.progress import Progress

_MAX_IMPLAUSIBLE = 0.1


def run(comparison: Comparison, progress: Progress) -> Evaluation:
    # Empty and constant columns give NaN, which becomes a metric's `unknown`.
    with np.errstate(all="ignore"), warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)
        warnings.filterwarnings("ignore", "The number of unique classes", UserWarning)
        panels = to_panels(comparison.bounded)
        metrics = [*_implausible(comparison), _coverage(comparison.bounded, panels)]
        if panels:
            features = RecordFeatures(panels)
            for step in progress.track((_fidelity(features), utility_metrics(features)), "Evaluating", 2):
                metrics += step
        privacy = assess_privacy(comparison, progress)
    return conclude(metrics, panels, privacy)


def _fidelity(features: RecordFeatures) -> Iterator[Metric]:
    panels, bootstrap = features.panels, ClusterBootstrap(features.panels)
    for series in panels.series:
        if series.numeric:
            yield from distribution_metrics(panels, bootstrap, series)
            yield from dynamics_metrics(panels, bootstrap, series)
        if panels.kind == "gait" or not series.numeric:
            yield state_shares(bootstrap, series)
        yield missingness(bootstrap, series)
    if panels.kind == "home":
        yield from home_metrics(features, bootstrap)
    else:
        yield from correlation_metrics(features, bootstrap)
        yield gait_curve(features, bootstrap) if panels.kind == "gait" else ols_fit(features)
    yield detection(features)


def _implausible(comparison: Comparison) -> Iterator[Metric]:
    frame = comparison.synthetic.reset_index(drop=True)
    if comparison.implausible is None or frame.empty:
        return
    flagged = comparison.implausible.to_numpy(bool)
    record = record_numbers(frame, pd.factorize(frame["subject"])[0])
    holding, records = len(np.unique(record[flagged])), int(record.max()) + 1
    verdict: Verdict = "fail" if flagged.mean() > _MAX_IMPLAUSIBLE else "warn" if holding else "pass"
    details = {
        "values": flagged.sum(), "of_values": len(frame), "records": holding, "of_records": records,
        "problem": f"{holding:,} of its {records:,} records hold impossible values",
    }  # fmt: skip
    title = "Share of records that hold an impossible value"
    yield Metric("implausible", "fidelity", title, holding / records, 0.0, details=details, verdict=verdict)


def _coverage(comparison: Comparison, panels: Panels | None) -> Metric:
    real, synthetic = series_names(comparison.real), series_names(comparison.synthetic)
    lacking = sorted(real - synthetic)
    verdict: Verdict = "fail" if panels is None else "warn" if lacking else "pass"
    problem = f"it lacks {', '.join(lacking) or 'no series'}" if panels else "the two have no series in common"
    details: dict[str, object] = {"lacking": lacking, "extra": sorted(synthetic - real), "problem": problem}
    share = len(lacking) / len(real) if real else None
    if lacking:
        details["score"] = 1 - len(lacking) / len(real)
    title = "Share of the real series that the sample lacks"
    return Metric("lacking-series", "fidelity", title, share, 0.0, details=details, verdict=verdict)
