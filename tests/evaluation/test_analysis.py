"""The user's own formula or function, on both data sets."""

import contextlib
import json
import re

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from hypothesis import given, settings
from hypothesis import strategies as st

from sosynth.errors import SosynthError, UsageError
from sosynth.evaluation import Estimate
from sosynth.evaluation.analysis.formula import parse
from sosynth.evaluation.analysis.run import interval_overlap, run_analysis
from support import studies
from support.studies import compared

REAL, OTHER = studies.diagnosis(0, people=60), studies.diagnosis(1, people=60)
BOTH = compared(REAL, OTHER)


def test_a_formula_gives_what_statsmodels_does_with_errors_clustered_by_person():
    table = REAL.frame.query("property == 'glucose'").join(REAL.attributes.astype({"age": int}), on="subject")
    clusters = {"groups": pd.factorize(table["subject"])[0]}
    expected = smf.ols("value ~ diagnosis + age", table).fit(cov_type="cluster", cov_kwds=clusters, use_t=True)
    found = run_analysis(BOTH, "glucose ~ diagnosis + age")
    for name, value in expected.params.items():
        real = found.term(name).real
        assert (real.value, real.low, real.high) == pytest.approx((value, *expected.conf_int().loc[name]))
    assert found.term("age").overlap > 0.3


def test_swapped_groups_have_no_overlap_and_an_absent_one_has_no_estimate():
    name, formula = "diagnosis[T.healthy]", "glucose ~ diagnosis + site"
    assert run_analysis(compared(REAL, studies.swapped_attributes(REAL)), formula).term(name).overlap == 0
    found = run_analysis(compared(REAL, REAL._replace(attributes=REAL.attributes.assign(diagnosis="healthy"))), formula)
    assert found.term(name).synthetic is found.term("Intercept").synthetic is None
    assert found.term("site[T.B]").synthetic is not None
    assert run_analysis(compared(REAL, studies.Study(REAL.frame)), formula).term(name).synthetic is None


@pytest.mark.parametrize("name", ["heart-rate", "heart_rate", "`heart-rate`"])
def test_a_name_with_a_hyphen_is_no_subtraction(name):
    found = run_analysis(BOTH, f"np.log({name}) ~ sqrt(glucose) + I(age**2) + center({name}):day -1")
    assert {each.name for each in found.terms} == {"sqrt(glucose)", "I(age ** 2)", "center(heart-rate):day"}


def test_day_counts_from_each_persons_start():
    slope = run_analysis(compared(studies.trial(0), studies.trial(1, loss=0)), "body-weight ~ arm * day")
    term = slope.term("arm[T.placebo]:day")
    assert (term.real.value, term.synthetic.value) == pytest.approx((10 / 84, 0), abs=0.005)


def test_series_that_are_measured_at_different_times_meet_by_day():
    later = REAL.frame["time"] + pd.to_timedelta(3 * (REAL.frame["property"] == "glucose"), "h")
    apart = REAL._replace(frame=REAL.frame.assign(time=later))
    by_reading, by_day = (run_analysis(compared(each, OTHER), "heart-rate ~ glucose") for each in (REAL, apart))
    assert ("each reading" in by_reading.method, "each person and day" in by_day.method) == (True, True)
    assert by_day.term("glucose").real.value == pytest.approx(by_reading.term("glucose").real.value)


def test_an_outcome_with_two_values_is_fitted_by_logistic_regression_on_people():
    found = run_analysis(BOTH, "site ~ age")
    expected = smf.logit("I((site == 'B') * 1) ~ age", REAL.attributes.astype({"age": int})).fit(disp=False)
    assert "logistic regression of site[B], with a row for each person " in found.method
    assert found.term("age").real.value == pytest.approx(expected.params["age"])


@pytest.mark.parametrize(
    ("formula", "complaint"),
    [
        ("glucos ~ age", "did you mean glucose"),
        ("glucose ~ heart-rat", "did you mean heart-rate"),
        ("glucose + age", "an outcome, a ~ and the predictors"),
        ("glucose ~ (age", r"--formula 'glucose ~ \(age'"),
        ("glucose ~ log(site)", "--formula"),
        ("glucose + heart-rate ~ age", "one number"),
        ("glucose ~ C(heart-rate)", "over 200 values"),
        ("glucose ~ print(age)", "print is no function"),
        ("glucose ~ I(age.real)", "cannot use"),
        ("glucose ~ {age}", "cannot use"),
        ("glucose ~ I(9**9**9)", "cannot use"),
    ],
)
def test_a_formula_that_is_wrong_or_is_code_is_refused(formula, complaint):
    with pytest.raises(UsageError, match=complaint):
        run_analysis(BOTH, formula)


pieces = st.sampled_from(
    [*"~+-*/:()`._ 12'", "age", "site", "day", "heart-rate", "log(", "C(", "I(", "**2", "np.", "x"]
)


@settings(max_examples=60, deadline=None)
@given(st.lists(pieces, max_size=7).map("".join))
def test_any_text_gives_an_analysis_or_a_message_and_only_listed_words_reach_python(text):
    with contextlib.suppress(SosynthError):
        code = parse(f"glucose ~ {text}", ["glucose", "age", "site", "day", "heart-rate"]).code
        assert set(re.findall(r"[^\W\d]\w*|['`]", re.sub(r"v\d_", "", code))) <= {"log", "C", "I"}
        run_analysis(BOTH, f"glucose ~ {text}")


def test_a_function_gets_intervals_from_resampling_people_or_from_its_model():
    def by_group(table):
        return table.groupby("diagnosis")["glucose"].mean()

    found = run_analysis(BOTH, by_group).term("healthy").real
    model = run_analysis(BOTH, "glucose ~ diagnosis - 1").term("diagnosis[healthy]").real
    assert (found.value, found.low, found.high) == pytest.approx((model.value, model.low, model.high), abs=0.5)
    fitted = run_analysis(BOTH, lambda table: smf.ols("glucose ~ age", table).fit())
    assert [each.name for each in fitted.terms] == ["Intercept", "age"]
    with pytest.raises(UsageError, match="returned DataFrame"):
        run_analysis(BOTH, lambda table: table)


def test_the_overlap_of_intervals():
    assert interval_overlap(Estimate(1, 0, 2), Estimate(3, 1, 5)) == np.mean([1 / 2, 1 / 4])
    assert interval_overlap(Estimate(1, 0, 2), Estimate(4, 3, 5)) == 0


def test_analyses_reach_the_user_and_not_what_is_handed_on(workspace, tmp_path):
    for name, study in (("real", studies.trial(0, people=12)), ("made", studies.trial(1, people=12))):
        rows = study.frame.join(study.attributes.add_prefix("subject:"), on="subject")
        rows[["subject", "property", "time", "value", "subject:arm"]].to_csv(tmp_path / f"{name}.csv", index=False)
        workspace.import_files(tmp_path / f"{name}.csv", name)
    found = workspace.evaluate("made", against="real", formula="body-weight ~ arm * day")
    assert json.loads(json.dumps(found.to_dict()))["analyses"][0]["terms"][-1]["name"] == "arm[T.placebo]:day"
    assert "analyses" not in found.published().to_dict()
