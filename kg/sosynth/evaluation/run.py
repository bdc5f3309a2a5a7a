"""Runs every metric that suits the data."""

import warnings
from collections.abc import Iterator

import numpy as np
import pandas as pd

from sosynth.evaluation.bootstrap import Chance
from sosynth.evaluation.fidelity.correlations import correlation_metrics, ols_fit
from sosynth.evaluation.fidelity.detection import detection
from sosynth.evaluation.fidelity.distributions import distribution_metrics, missingness
from sosynth.evaluation.fidelity.dynamics import dynamics_metrics, gait_curve
from sosynth.evaluation.fidelity.events import home_metrics, state_shares
from sosynth.evaluation.privacy.copies import copy_metrics
from sosynth.evaluation.privacy.membership import people_metrics
from sosynth.evaluation.records import Records
from sosynth.evaluation.result import Comparison, Evaluation, Metric, Verdict
from sosynth.evaluation.sides import Sides, prepare, record_numbers, series_names
from sosynth.evaluation.utility.tstr import utility_metrics
from sosynth.evaluation.verdicts import conclude
from sosynth.progress import Progress

_MOST_IMPLAUSIBLE = 0.1


def run(comparison: Comparison, progress: Progress) -> Evaluation:
    # Empty and constant columns give NaN, which becomes a metric's `unknown`.
    with np.errstate(all="ignore"), warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)
        warnings.filterwarnings("ignore", "The number of unique classes", UserWarning)
        narrowed, sides = comparison.narrowed, prepare(comparison)
        alike = sides if narrowed is comparison else prepare(narrowed) or sides
        metrics = [*_implausible(comparison), _coverage(narrowed, sides)]
        if sides and alike:
            everyone = Records(sides)
            wanted = everyone if alike is sides else Records(alike)
            steps = (_fidelity(wanted), utility_metrics(wanted), copy_metrics(everyone), people_metrics(everyone))
            for step in progress.track(steps, "Evaluating", len(steps)):
                metrics += step
    return conclude(metrics, sides)


def _fidelity(records: Records) -> Iterator[Metric]:
    sides, chance = records.sides, Chance(records.sides)
    for series in sides.series:
        if series.numeric:
            yield from distribution_metrics(sides, chance, series)
            yield from dynamics_metrics(sides, chance, series)
        if sides.kind == "gait" or not series.numeric:
            yield state_shares(chance, series)
        yield missingness(chance, series)
    if sides.kind == "home":
        yield from home_metrics(records, chance)
    else:
        yield from correlation_metrics(records, chance)
        yield gait_curve(records, chance) if sides.kind == "gait" else ols_fit(records)
    yield detection(records)


def _implausible(comparison: Comparison) -> Iterator[Metric]:
    frame = comparison.synthetic.reset_index(drop=True)
    if comparison.implausible is None or frame.empty:
        return
    flagged = comparison.implausible.to_numpy(bool)
    record = record_numbers(frame, pd.factorize(frame["subject"])[0])
    holding, records = len(np.unique(record[flagged])), int(record.max()) + 1
    verdict: Verdict = "fail" if flagged.mean() > _MOST_IMPLAUSIBLE else "warn" if holding else "pass"
    details = {
        "values": flagged.sum(), "of_values": len(frame), "records": holding, "of_records": records,
        "finding": f"{holding:,} of its {records:,} records hold impossible values",
    }  # fmt: skip
    title = "Share of records that hold an impossible value"
    yield Metric("implausible", "fidelity", title, holding / records, 0.0, details=details, verdict=verdict)


def _coverage(comparison: Comparison, sides: Sides | None) -> Metric:
    real, made = series_names(comparison.real), series_names(comparison.synthetic)
    lacking = sorted(real - made)
    verdict: Verdict = "fail" if sides is None else "warn" if lacking else "pass"
    finding = f"it lacks {', '.join(lacking) or 'no series'}" if sides else "the two have no series in common"
    details: dict[str, object] = {"lacking": lacking, "extra": sorted(made - real), "finding": finding}
    share = len(lacking) / len(real) if real else None
    if lacking:
        details["score"] = 1 - len(lacking) / len(real)
    title = "Share of the real series that the sample lacks"
    return Metric("lacking-series", "fidelity", title, share, 0.0, details=details, verdict=verdict)
