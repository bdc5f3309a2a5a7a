"""Tests whether the real data's findings come back in the sample, and whether the sample has findings of its own.

A second cohort of real people differs from the first by chance, and thousands of effects are compared. So an effect
counts as changed only where the two estimates differ by more than chance gives in so many comparisons.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import special, stats

from sosynth.evaluation.findings.effects import p_values
from sosynth.evaluation.findings.hypotheses import CORRELATION, Hypothesis
from sosynth.evaluation.findings.people import People
from sosynth.evaluation.result import Estimate, Finding, Metric, Verdict

_FALSE_DISCOVERY_RATE = 0.02
_DISCOVERY_LEVEL = 0.0027
"""A finding must also lie three standard errors from zero, unless it is a primary effect of an attribute."""
_SMALL, _LARGE = 0.1, 0.3
"""Cohen's sizes of a correlation. Smaller effects, and smaller differences between two estimates, are ignored."""
_KEPT = (0.75, 1 / 0.75)
"""The share of its real size within which a finding is kept."""
_LOST = 0.5
_MIRRORED = (-4, -1 / 4)
"""The shares at which an effect is reversed, and not lost or invented."""
_UNCONFIRMED = 0.4
"""Below this share, findings by attribute are not confirmed even where chance could explain it."""
_WARN_LEVEL, _FAIL_LEVEL = 0.002, 0.0001
"""The probabilities of a false warning and of a false failure in one family of effects."""
_CONVENTIONAL_LEVEL = 0.05
_TOLERATED = 0.1
"""The share of a topic's secondary findings that may change without a warning."""
_MAX_POOLED = 300
_HETEROGENEITY = 0.05
"""Findings are pooled as in a random-effects meta-analysis, so that the most precise do not decide alone."""
_MAX_LISTED = 6
"""Of one topic's changed findings, and of its others."""
_TRIVIAL = 0.9
"""A higher correlation is of two measures of one thing, such as steps and distance, and is listed last."""
_CHANGED = ["lost", "reversed", "weakened", "exaggerated", "invented"]


def replicate(
    hypotheses: Sequence[Hypothesis], real: People, synthetic: People, min_group: int
) -> tuple[list[Metric], list[Finding]]:
    """A metric for each topic that has findings, and the findings that matter most."""
    table = _compare(hypotheses, real, synthetic, min_group)
    if table.empty:
        return [], []
    table = _classify(table)
    topics = {
        str(topic): _topic_metric(str(topic), own, real, synthetic)
        for topic, own in table[table["status"] != ""].groupby("topic", sort=False)
    }
    # Comparing groups is what most studies are for, so a sample that confirms no such finding does not pass.
    planned = [metric for metric, own in topics.values() if own["by_attribute"].all() and own["primary"].any()]
    metrics = [metric for metric, _ in topics.values()]
    if all(each.verdict == "unknown" and (each.value or 0) < _UNCONFIRMED for each in planned):
        limit = {"limit": f"passes only where some finding by an attribute comes back at {_UNCONFIRMED} of its size"}
        metrics = [
            replace(each, verdict="warn", details={**each.details, **limit}) if each in planned else each
            for each in metrics
        ]
    return metrics, [finding for _, own in topics.values() for finding in _listed(own)]


def _compare(hypotheses: Sequence[Hypothesis], real: People, synthetic: People, min_group: int) -> pd.DataFrame:
    """A row for each hypothesis that the real data can test."""
    first, second = real.estimate(hypotheses), synthetic.estimate(hypotheses)
    absent = ~(np.isfinite(second["error"]) & (second["support"] >= min_group))
    lacking = np.array([synthetic.lacks(each.x) for each in hypotheses], bool)
    # A group that is too small in the sample is lost, unless chance could have left it so small.
    in_sample = synthetic.count / (synthetic.count + real.count)
    so_few = stats.binom.cdf(min_group - 1, first["support"] + min_group - 1, in_sample)
    should_have = (so_few < _WARN_LEVEL) | lacking
    second = second.mask(absent, first.assign(estimate=0.0, error=0.0))
    variances = first["error"] ** 2, second["error"] ** 2
    welch = sum(variances) ** 2 / (variances[0] ** 2 / first["freedom"] + variances[1] ** 2 / second["freedom"])
    table = pd.DataFrame({
        "hypothesis": pd.Series(hypotheses, dtype=object),
        "topic": [each.topic for each in hypotheses],
        "by_attribute": np.array([each.method == "slope" for each in hypotheses], bool),
        "primary": np.array([each.primary for each in hypotheses], bool),
        "scale": first["x_spread"] / np.maximum(first["y_spread"], second["y_spread"]),
        "real_error": first["error"],
        "absent": absent,
        "difference_error": np.sqrt(sum(variances)),
        "difference_p": p_values(second["estimate"] - first["estimate"], np.sqrt(sum(variances)), welch.fillna(np.inf)),
    })  # fmt: skip
    for name, found in (("real", first), ("synthetic", second)):
        table[name] = found["estimate"]
        table[f"{name}_margin"] = _margin(found["error"], found["freedom"])
        table[f"{name}_p"] = p_values(found["estimate"], found["error"], found["freedom"])
    testable = np.isfinite(first["error"]) & (first["support"] >= min_group) & np.isfinite(table["scale"])
    return table.assign(untested=absent & ~should_have)[testable]


def _classify(table: pd.DataFrame) -> pd.DataFrame:
    """Adds each effect's `status`, which is empty where neither data set has a finding."""
    # Tests are corrected within families. The few primary effects are kept apart from the many others.
    families = table.groupby([table["topic"].mask(table["by_attribute"], ""), "primary"])
    planned = table["by_attribute"] & table["primary"]

    def is_finding(name: str) -> pd.Series:
        rate = families[f"{name}_p"].transform(stats.false_discovery_control)
        significant = (rate < _FALSE_DISCOVERY_RATE) & (planned | (table[f"{name}_p"] < _DISCOVERY_LEVEL))
        return significant & ((table[name] * table["scale"]).abs() >= _SMALL)

    in_real, in_sample = is_finding("real"), is_finding("synthetic")
    gap = ((table["synthetic"] - table["real"]) * table["scale"]).abs()
    bonferroni_p = table["difference_p"] * families["difference_p"].transform("size")
    differs = ((bonferroni_p < _WARN_LEVEL) | table["absent"]) & (gap >= _SMALL)
    share = table["synthetic"] / table["real"]
    opposite = share.between(*_MIRRORED) & (table[["real_p", "synthetic_p"]].max(axis=1) < _CONVENTIONAL_LEVEL)
    statuses = {
        "untested": in_real & table["untested"],
        "reversed": differs & opposite,
        "lost": in_real & differs & (share < _LOST),
        "weakened": in_real & differs & (share < _KEPT[0]),
        "exaggerated": in_real & differs & (share > _KEPT[1]),
        "uncertain": in_real & (share < _LOST),
        "kept": in_real,
        "invented": in_sample & differs & ~share.between(0, 1 / _LOST),
    }
    status = np.select(list(statuses.values()), list(statuses), "")
    grave = table["primary"] & (bonferroni_p < _FAIL_LEVEL) & (gap >= _LARGE)
    return table.assign(status=status, gap=gap, grave=grave & np.isin(status, ["lost", "reversed", "invented"]))


def _topic_metric(topic: str, effects: pd.DataFrame, real: People, synthetic: People) -> tuple[Metric, pd.DataFrame]:
    """The findings are also tested together, which shows a loss that is too small to be sure of in any one."""
    findings = effects[~effects["status"].isin(["invented", "untested"])]
    counts = effects["status"].value_counts()
    share, interval, p_value = _retained(findings.nsmallest(_MAX_POOLED, "real_p"), real, synthetic)
    changed = effects[effects["status"].isin(_CHANGED)]
    verdict: Verdict = "pass"
    if effects["grave"].any() or (findings["primary"].any() and share < _LOST and p_value < _FAIL_LEVEL):
        verdict = "fail"
    elif (
        changed["primary"].any()
        or len(changed) > _TOLERATED * len(findings)
        or (not _KEPT[0] <= share <= _KEPT[1] and p_value < _WARN_LEVEL)
    ):
        verdict = "warn"
    elif not share >= _LOST:
        verdict = "unknown"
    details = {
        "findings": len(effects) - int(counts.get("invented", 0)),
        **{status: int(counts[status]) for status in ("kept", "uncertain", "untested", *_CHANGED) if status in counts},
        "interval": interval,
        "limit": f"passes from {_KEPT[0]:.2f} to {_KEPT[1]:.2f}, or within chance of 1, with no main finding changed",
        "score": np.clip(np.nan_to_num(min(share, 1 / abs(share))), 0, 1) * (1 - len(changed) / len(effects)),
    }
    title = "Size of the real findings in the sample, as a share of their real size"
    unknown = None if len(findings) else "only one of the two data sets has a finding here"
    return Metric("findings", "utility", title, share, 1.0, topic, unknown, "closer", details, verdict), effects


def _retained(findings: pd.DataFrame, real: People, synthetic: People) -> tuple[float, tuple[float, float], float]:
    """The findings' pooled size in the sample over that in the real data, its 95% interval, and the p of being 1."""
    if findings.empty:
        return np.nan, (np.nan, np.nan), 1.0
    variance = (findings["difference_error"] * findings["scale"]) ** 2 + _HETEROGENEITY**2
    weights = (findings["scale"] * np.sign(findings["real"]) / variance).to_numpy()
    hypotheses, total = list(findings["hypothesis"]), weights @ findings["real"]
    errors = (
        real.error_of_sum(hypotheses, weights),
        synthetic.error_of_sum(hypotheses, weights * ~findings["absent"].to_numpy()),
    )
    share, error = weights @ findings["synthetic"] / total, np.hypot(*errors) / total
    freedom = min(real.count, synthetic.count) - 1
    margin = _margin(error, freedom)
    # The winner's curse: an effect that only just became a finding is overestimated, by the inverse Mills ratio.
    excess = (findings["real"] / findings["real_error"]).abs().fillna(np.inf) + special.ndtri(_DISCOVERY_LEVEL / 2)
    curse = np.abs(weights) @ (findings["real_error"] * stats.norm.pdf(excess) / special.ndtr(excess)) / total
    departure = max(share - 1, 1 - curse - share, 0)
    return share, (share - margin, share + margin), float(p_values(departure, error, freedom))


def _margin(error: Any, freedom: Any) -> Any:
    """Half the width of a 95% interval."""
    return special.stdtrit(freedom, 1 - _CONVENTIONAL_LEVEL / 2) * error


def _listed(effects: pd.DataFrame) -> Iterator[Finding]:
    """Changed findings first, and among them the primary and the large ones."""
    changed = effects["status"].isin(_CHANGED)
    size = (effects["real"] * effects["scale"]).abs()
    is_correlation = np.array([each.unit == CORRELATION for each in effects["hypothesis"]], bool)
    size = effects["gap"].where(changed, size.mask(is_correlation & (size > _TRIVIAL), 0))
    pairs = [(each.x, each.y) for each in effects["hypothesis"]]
    # An adjusted effect comes after the crude one, and is listed only where it fared differently.
    distinct = effects.assign(changed=changed, size=size, pair=pairs).drop_duplicates(["pair", "changed"])
    ordered = distinct.sort_values(["changed", "primary", "size"], ascending=False)
    for row in ordered.groupby("changed", sort=False).head(_MAX_LISTED).itertuples():
        real = Estimate(row.real, row.real - row.real_margin, row.real + row.real_margin)
        synthetic = Estimate(row.synthetic, row.synthetic - row.synthetic_margin, row.synthetic + row.synthetic_margin)
        about = row.hypothesis
        yield Finding(
            about.topic, about.title, about.unit, real, None if row.absent else synthetic, row.status, about.primary
        )
