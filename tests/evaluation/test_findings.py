"""Studies whose findings are known: a spoiled sample must not pass, and a second cohort must."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import stats

from sosynth.evaluation import evaluate
from sosynth.evaluation.findings import effects
from sosynth.evaluation.findings.run import assess_findings
from sosynth.evaluation.findings.summaries import Summary, summarize
from sosynth.evaluation.panels import to_panel, to_panels
from sosynth.evaluation.subsample import batches_of_people, subsampled
from sosynth.evaluation.utility.verdict import utility_verdict
from sosynth.ingest import read_files
from sosynth.observations import subsample
from sosynth.observations.batches import SubjectBatches
from support import shared, studies
from support.studies import Study, compared

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")
RNG = np.random.default_rng


def judged(real, synthetic):
    """The utility verdict and its reason by the findings alone, and those by title."""
    comparison = compared(real, synthetic)
    topics, findings = assess_findings(comparison, to_panels(comparison))
    return *utility_verdict(topics, findings), {each.title: each for each in findings}


@pytest.mark.parametrize("study", [studies.trial, studies.diagnosis, studies.dropouts])
def test_a_second_cohort_passes(study):
    assert [judged(study(0), study(seed))[0] for seed in (1, 2, 3)] == ["pass"] * 3


def test_a_lost_finding_is_named_with_both_estimates():
    found = evaluate(compared(studies.trial(0), studies.shuffled_attributes(studies.trial(1), RNG(0))))
    [finding] = [each for each in found.findings if each.topic == "change over time by arm" and each.primary]
    # The last third of the weeks lies 8.5 of 12 weeks after the first.
    assert finding.real.value == pytest.approx(-10 * 8.5 / 12, abs=0.25)
    assert finding.synthetic.low < 0 < finding.synthetic.high
    assert found.verdict["utility"] == "fail"
    assert (
        f"Lost: {finding.title} (real \N{MINUS SIGN}6.9 kg, synthetic \N{MINUS SIGN}0.56 kg)"
        in found.reasons["utility"]
    )


def without_association(study):
    """Each person's heart rates in another order."""
    frame, rates = study.frame, study.frame["property"] == "heart-rate"
    return study._replace(
        frame=frame.assign(
            value=frame["value"].mask(
                rates, frame["value"][rates].groupby(frame["subject"]).transform(RNG(0).permutation)
            )
        )
    )


def few_with_diabetes(study):
    ill = study.attributes.index[study.attributes["diagnosis"] == "diabetes"]
    return study._replace(frame=study.frame[~study.frame["subject"].isin(ill[2:])])


BY_ARM = "change in body-weight over time, by arm (drug minus placebo)"
BY_DIAGNOSIS = "mean glucose, by diagnosis (diabetes minus healthy)"
TRIAL, DIAGNOSIS = studies.trial(0), studies.diagnosis(0)
SPOILED = {
    "swapped arms": (TRIAL, studies.swapped_attributes(studies.trial(1)), BY_ARM, "reversed"),
    "flattened trends": (TRIAL, studies.flattened(studies.trial(1)), "change in body-weight over time", "lost"),
    "a smaller effect": (TRIAL, studies.trial(1, loss=6), BY_ARM, "weakened"),
    "a larger effect": (TRIAL, studies.trial(1, loss=16), BY_ARM, "exaggerated"),
    "an effect from nowhere": (studies.trial(0, loss=0), studies.trial(1), BY_ARM, "invented"),
    "no attributes": (TRIAL, Study(studies.trial(1).frame), BY_ARM, "lost"),
    "a group all but gone": (DIAGNOSIS, few_with_diabetes(studies.diagnosis(1)), BY_DIAGNOSIS, "lost"),
    "shuffled ages": (
        DIAGNOSIS, studies.shuffled_attributes(studies.diagnosis(1), RNG(0), ["age"]),
        "mean glucose, by age (per 10), adjusted", "lost",
    ),
    "no association within people": (
        DIAGNOSIS, without_association(studies.diagnosis(1)), "glucose with heart-rate on the same day", "lost",
    ),
    "dropout at random": (
        studies.dropouts(0), studies.dropouts(1, informative=False),
        "mean oxygen-saturation with days of follow-up", "lost",
    ),
}  # fmt: skip


@pytest.mark.parametrize(("real", "sample", "title", "status"), SPOILED.values(), ids=SPOILED)
def test_a_spoiled_sample_does_not_pass(real, sample, title, status):
    verdict, _, findings = judged(real, sample)
    assert findings[title].status == status
    assert verdict == ("warn" if status in ("weakened", "exaggerated") else "fail")


def test_a_sample_too_small_for_its_groups_says_what_it_could_not_test():
    verdict, reason, findings = judged(TRIAL, studies.trial(1, people=6))
    assert (verdict, findings[BY_ARM].status) == ("warn", "untested")
    assert "The sample has too few people to test" in reason


def test_patients_and_controls_swapped_or_shuffled_in_real_actigraphy_do_not_pass():
    parsed = read_files([shared("tasks/actigraphy/train.csv.gz")])
    real = Study(parsed.frame, parsed.attributes)
    assert judged(real, studies.swapped_attributes(real))[0] == "fail"
    verdict, reason, _ = judged(real, studies.shuffled_attributes(real, RNG(0)))
    assert verdict == "warn"
    assert "Not confirmed: mean movement-intensity" in reason


def test_the_size_of_one_persons_extreme_moves_no_estimate():
    def estimate(extreme):
        frame = TRIAL.frame.assign(value=[extreme, *TRIAL.frame["value"][1:]])
        return judged(TRIAL._replace(frame=frame), studies.trial(1))[2][BY_ARM].real

    assert estimate(400) == estimate(40_000)


def test_batches_of_people_give_the_same_findings(monkeypatch):
    whole = judged(TRIAL, studies.trial(1))[2][BY_ARM]
    monkeypatch.setattr(subsample, "SUBSAMPLE_ROWS", 200)
    assert len(list(batches_of_people(SubjectBatches.of([TRIAL.frame])))) == 4
    assert vars(judged(TRIAL, studies.trial(1))[2][BY_ARM].real) == pytest.approx(vars(whole.real))


def test_a_subsample_takes_the_same_first_days_of_both(monkeypatch):
    monkeypatch.setattr(subsample, "SUBSAMPLE_ROWS", 300)
    found = subsampled(compared(TRIAL, studies.trial(1, people=20)))
    assert [set(each.groupby("subject").size()) for each in (found.real, found.synthetic)] == [{10}, {10}]
    assert [each["subject"].nunique() for each in (found.real, found.synthetic)] == [30, 20]


def test_summaries_of_a_worked_example():
    rising, zigzag = np.arange(9.0), np.array([0.0, 2, 0, 2, 0, 2, 0, 2, 1])
    study = studies.from_arrays(0, {"glucose": rising[None], "heart-rate": zigzag[None]})
    [row] = summarize(to_panel(study.frame, 5), ["glucose", "heart-rate"]).to_dict("records")
    expected = {"level": 4, "spread": rising.std(ddof=1), "change": 6, "bend": 0, "count": 9, "weekend": 5.5 - 25 / 7}
    assert {name: row[Summary(name, "glucose")] for name in expected} == pytest.approx(expected)
    assert row[Summary("next-day", "glucose", "heart-rate")] == pytest.approx(
        np.corrcoef(rising[:-1], zigzag[1:])[0, 1]
    )


def test_slopes_agree_with_welch_and_adjusted_ones_with_multiple_regression():
    rng = RNG(0)
    group, other = (np.arange(60) < 15) * 1.0, rng.normal(size=60)
    y = rng.normal(2 * group + other, 1 + 3 * group)
    found, welch = effects.slopes(group[:, None], y[:, None]), stats.ttest_ind(y[:15], y[15:], equal_var=False)
    assert (found.estimate / found.error).item() == pytest.approx(welch.statistic)
    assert found.support.item() == 15
    x, left = effects.residuals(np.column_stack([group, y]), other[:, None]).T
    multiple = sm.OLS(y, sm.add_constant(pd.DataFrame({"group": group, "other": other}))).fit()
    assert effects.slopes(x[:, None], left[:, None]).estimate.item() == pytest.approx(multiple.params["group"])
