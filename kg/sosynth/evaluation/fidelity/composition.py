"""Fidelity of who is in the cohort: the distribution of each attribute, and whether follow-up ends when one says."""

from collections.abc import Iterator
from functools import cache, partial

import numpy as np
import pandas as pd

from sosynth.evaluation.attributes import as_numbers, attributes_of, common_values, is_quantity
from sosynth.evaluation.bootstrap import ClusterBootstrap, Criterion
from sosynth.evaluation.panels import Panel
from sosynth.evaluation.result import Comparison, Metric
from sosynth.evaluation.statistics import Array, binned_ks, crosstab, largest_share_gap, shares
from sosynth.observations.follow_up import FollowUpEnd, find_follow_up_ends, time_spans

_GROUPS = Criterion("attribute-shares", "Share of people with each value (largest difference)", 0.05, 0.15)
_NUMBERS = Criterion("attribute-ks", "Distribution among people (Kolmogorov-Smirnov distance)", 0.1, 0.2)
_FOLLOW_UP = Criterion("follow-up", "Share of people observed after their follow-up ends (difference)", 0.03, 0.1)
_DECILES = np.arange(1, 10) / 10


def composition_metrics(bootstrap: ClusterBootstrap, comparison: Comparison) -> Iterator[Metric]:
    panels = bootstrap.panels
    if not (panels.real.by_person and panels.synthetic.identified):
        return
    names = comparison.real_attributes.columns

    def table(panel: Panel) -> pd.DataFrame:
        """Indexed by each subject's cluster."""
        subjects, first_record = np.unique(panel.record_subject, return_index=True)
        source = comparison.synthetic_attributes if panel is panels.synthetic else comparison.real_attributes
        return attributes_of(source, panel.codebook.subjects[subjects], names).set_axis(
            panel.record_cluster[first_record]
        )

    tables = {panel: table(panel) for panel in {panels.real, panels.synthetic, *panels.reference}}
    known = [name for name in names if (tables[panels.real][name] != "").sum() >= comparison.min_group]
    lacking = [name for name in known if (tables[panels.synthetic][name] == "").all()]
    if lacking:
        details = {"problem": f"it lacks the attributes {', '.join(lacking)}", "limit": "passes at 0"}
        title = "Share of the real attributes that the sample lacks"
        share = len(lacking) / len(known)
        yield Metric("lacking-attributes", "fidelity", title, share, 0.0, details=details, verdict="warn")
    for name in known:
        if name not in lacking:
            yield _attribute_metric(bootstrap, name, {panel: each[name] for panel, each in tables.items()})
    numeric = [name for name in known if name not in lacking and is_quantity(tables[panels.real][name])]
    if numeric:
        yield from _follow_up_metrics(
            bootstrap, {panel: each[numeric].apply(as_numbers) for panel, each in tables.items()}
        )


def _attribute_metric(bootstrap: ClusterBootstrap, name: str, texts: dict[Panel, pd.Series]) -> Metric:
    """Bin 0 holds the people whose value is unknown, or too rare to be named."""
    real = bootstrap.panels.real
    quantity = is_quantity(texts[real])
    cuts = np.nanquantile(as_numbers(texts[real]), _DECILES) if quantity else common_values(texts[real], real.min_group)

    def sums(panel: Panel) -> Array:
        if quantity:
            numbers = as_numbers(texts[panel]).to_numpy()
            bins = np.where(np.isnan(numbers), 0, np.searchsorted(cuts, numbers) + 1)
        else:
            bins = pd.Index(cuts).get_indexer(texts[panel]) + 1
        return crosstab(texts[panel].index.to_numpy(), panel.n_clusters, bins, len(cuts) + 2)

    if quantity:
        return bootstrap.test(_NUMBERS, sums, binned_ks, name)
    return bootstrap.test(_GROUPS, sums, largest_share_gap, name)


def _follow_up_metrics(bootstrap: ClusterBootstrap, numbers: dict[Panel, pd.DataFrame]) -> Iterator[Metric]:
    """`numbers` have a row for each subject, in order, under their cluster."""

    @cache
    def spans(panel: Panel) -> pd.DataFrame:
        time = np.round(panel["clock"]).astype("datetime64[s]")
        return time_spans(pd.DataFrame({"subject": panel["subject"], "time": time})).reset_index(drop=True)

    def sums(end: FollowUpEnd, panel: Panel) -> Array:
        values = numbers[panel][end.attribute]
        is_passed = end.is_passed(values.to_numpy(), spans(panel)).astype(int)
        return crosstab(values.index.to_numpy(), panel.n_clusters, is_passed, 2, values.notna().to_numpy(float))

    real = bootstrap.panels.real
    for end in find_follow_up_ends(numbers[real].reset_index(drop=True), spans(real)):
        yield bootstrap.test_statistic(_FOLLOW_UP, partial(sums, end), lambda each: shares(each)[..., 1], end.attribute)
