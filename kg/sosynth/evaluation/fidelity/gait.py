"""Fidelity of strides: the load through the gait cycle, and its timing."""

from collections.abc import Iterator
from functools import cache, partial

import numpy as np

from sosynth.evaluation.bootstrap import ClusterBootstrap, Criterion
from sosynth.evaluation.estimators import profile_sums, stride_timing
from sosynth.evaluation.features import RecordFeatures
from sosynth.evaluation.fidelity.dynamics import profile_error
from sosynth.evaluation.fidelity.histograms import Items, percentile_bins, sorted_sample
from sosynth.evaluation.panels import Panel
from sosynth.evaluation.result import Metric
from sosynth.evaluation.statistics import Array, binned_ks
from sosynth.observations.frame import PHASES

_CURVE = Criterion("gait-curve", "Mean by sensor and gait phase (error in standard deviations)", 0.15, 0.3)
_TIMING = (
    Criterion("stride-time", "Stride time (Kolmogorov-Smirnov distance)", 0.15, 0.3),
    Criterion("stance", "Stance as a share of the stride (Kolmogorov-Smirnov distance)", 0.15, 0.3),
)


def gait_metrics(features: RecordFeatures, bootstrap: ClusterBootstrap) -> Iterator[Metric]:
    real = features.panels.real
    scale = np.nanstd(features.curves(real), axis=(0, 2)).repeat(len(PHASES))

    def curve_sums(panel: Panel) -> Array:
        table = features.means(panel) / scale
        record, cell = np.nonzero(np.isfinite(table))
        return profile_sums(panel, record, cell, len(scale), table[record, cell])

    yield bootstrap.test(_CURVE, curve_sums, partial(profile_error, min_group=real.min_group))
    timing = cache(stride_timing)

    def column(name: str, panel: Panel) -> Items:
        return Items(timing(panel)[name].to_numpy(), timing(panel)["record"].to_numpy())

    for criterion in _TIMING:
        items = partial(column, criterion.name)
        yield bootstrap.test(criterion, percentile_bins(sorted_sample(real, items(real)), items), binned_ks)
