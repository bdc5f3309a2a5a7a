"""Whether the sample repeats what sets one person apart: an extreme value, a time of day, or a text."""

import numpy as np
import pandas as pd

from sosynth.disclosure.text import find_aliases, with_aliases
from sosynth.disclosure.words import SubjectNames
from sosynth.evaluation.panels import Panel, Panels, Series
from sosynth.evaluation.privacy.copy_rate import Matches, copy_rate_metric
from sosynth.evaluation.result import Comparison, Metric, Verdict
from sosynth.evaluation.statistics import Array, crosstab

_OUTLIER_DEVIATIONS = 5
"""An outlier lies so many standard deviations beyond everybody else's values."""
_OUTLIER_TOLERANCE = 0.02
"""A value repeats an outlier where it is off by under this share of the outlier's distance from everybody else."""
_HOURS = 24
_HOUR_MARGIN = 0.01


def repeated_outliers(panels: Panels) -> Metric:
    """Needs the values as they are, not clipped."""
    count = sum(_repeats(panels, series, sign) for series in panels.numeric for sign in (1, -1))
    verdict: Verdict = "fail" if count else "pass"
    details = {"limit": "passes at 0", "problem": "it repeats an extreme value that one real person alone has"}
    title = "Number of values that repeat one person's outlier"
    return Metric("outliers", "privacy", title, float(count), 0.0, details=details, verdict=verdict)


def _repeats(panels: Panels, series: Series, sign: int) -> int:
    rows = panels.real.series_rows(series)
    values, subject = sign * rows["value"].to_numpy(), rows["subject"].to_numpy()
    others = values[subject != subject[values.argmax()]]
    if not len(others) or not others.std():
        return 0
    threshold = others.max() + _OUTLIER_DEVIATIONS * others.std()
    outliers = np.unique(values[values > threshold])
    synthetic = sign * panels.synthetic.series_rows(series)["value"].to_numpy()
    synthetic = synthetic[synthetic > threshold]
    if not len(outliers):
        return 0
    nearest = outliers[np.searchsorted((outliers[1:] + outliers[:-1]) / 2, synthetic)]
    return int((np.abs(synthetic - nearest) < _OUTLIER_TOLERANCE * (nearest - others.max())).sum())


def clock_times(panels: Panels) -> Metric:
    """Records with a reading in an hour that one real person uses, and around which nobody else has any."""
    real = panels.real
    timed = [each.code for each in panels.series if not each.daily]
    has_time = np.isin(real["series"], timed)
    uses = crosstab(real["subject"][has_time], len(panels.subjects), real["hour"][has_time], _HOURS) > 0
    near = uses | np.roll(uses, 1, axis=1) | np.roll(uses, -1, axis=1)

    def find(panel: Panel) -> Matches:
        subject, hour = panel["subject"], panel["hour"]
        # A real person is compared with the others.
        is_member = panel is not panels.synthetic
        users, neighbours = (each.sum(axis=0)[hour] - is_member * each[subject, hour] for each in (uses, near))
        alone: Array = (users == 1) & (neighbours == 1) & np.isin(panel["series"], timed)
        return Matches(np.bincount(panel.record, alone, panel.n_records) > 0, panel.record_subject)

    what = f"{panels.record_word} with a reading at a time of day that one real person alone has"
    return copy_rate_metric(
        "clock-times", what, [find(panels.synthetic)], find(real), find(panels.unseen_days), _HOUR_MARGIN
    )


def personal_text(comparison: Comparison, names: SubjectNames) -> Metric:
    """Labels, states and attribute values of the real data that the rules for sharing would not let through."""
    real, synthetic = comparison.real, comparison.synthetic[["label", "state"]].drop_duplicates()
    aliases = find_aliases(real, comparison.real_attributes, names, comparison.min_group)
    attributes = comparison.synthetic_attributes.add_prefix("subject:")
    changed = (with_aliases(synthetic, aliases) != synthetic).to_numpy()
    count = len(pd.unique(synthetic.to_numpy()[changed]))
    count += sum(len(aliases.get(str(name), {}).keys() & set(values)) for name, values in attributes.items())
    verdict: Verdict = "warn" if count else "pass"
    details = {
        "limit": "passes at 0",
        "problem": "it holds text of the real data that is rare, or like a name or a note",
    }
    title = "Number of texts that may tell of a person"
    return Metric("personal-text", "privacy", title, float(count), 0.0, details=details, verdict=verdict)
