import importlib
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import ks_2samp

from sosynth import SosynthError
from sosynth.generation import model_file
from sosynth.plugin import DAY, FRESH_START, Progress, Request, TooLittleDataError, Training, daily_records
from sosynth_plugins.generators.common.records import RecordGenerator, common_values, fit_marginal, from_scores
from sosynth_plugins.generators.ctgan import Ctgan
from sosynth_plugins.generators.gaussian_copula import GaussianCopula
from support import ROOT, shared

DURATIONS = ["sedentary-time", "light-activity", "vigorous-activity"]


def simulated(people=10, days=40):
    """On a fifth of the days the tracker is not worn: no steps, and sedentary all day."""
    rng, count = np.random.default_rng(0), people * days
    worn, steps = rng.random(count) > 0.2, rng.lognormal(8.8, 0.5, count).round()
    light = (steps * rng.lognormal(-3.7, 0.2, count)).round().clip(0, 900) * worn
    vigorous = (steps / 200 + rng.normal(-40, 8, count)).round().clip(0, 200) * worn
    return pd.DataFrame(
        {
            "subject": np.repeat([f"p{at}" for at in range(people)], days),
            "time": FRESH_START + DAY * np.tile(np.arange(days), people),
            "steps": np.where(worn, steps, np.nan),
            "light-activity": light,
            "vigorous-activity": vigorous,
            "sedentary-time": 1440 - light - vigorous,
            "body-weight": rng.normal(75, 9, count).round(1),
        }
    )


def generated(generator, table, days=None, progress=None):
    rng = np.random.default_rng(0)
    state = generator.fit(Training(table, progress=progress or Progress()), rng)
    state = model_file.unpack(model_file.pack(state))
    return daily_records(generator.sample(state, Request(days or {"new": 3000}), rng).observations)


def available(generator, **options):
    for module in generator.needs:
        pytest.importorskip(module)
    return generator(generator.Options(**{**generator.quick_options, **options}))


class Wild(RecordGenerator):
    """Draws far outside any range, with many empty records."""

    gaps = 0.8

    def learn(self, records, training, rng):
        return {"columns": records.shape[1]}

    def draw(self, state, count, rng):
        values = rng.normal(size=(count, state["columns"])) * 10 ** rng.uniform(0, 5, (count, state["columns"]))
        return np.where(rng.random(values.shape) < self.gaps, np.nan, values)


def test_whatever_is_drawn_becomes_valid_records():
    real = simulated()
    made = generated(Wild(), real, {"a": 1, "b": 2000})
    assert made["subject"].value_counts().to_dict() == {"a": 1, "b": 2000}
    assert made["steps"].dropna().between(real["steps"].min(), real["steps"].max()).all()
    assert made[DURATIONS].min(axis=None) >= 0
    assert made[DURATIONS].sum(axis=1).max() == 1440
    assert not (made[["steps", *DURATIONS]] % 1).any(axis=None)
    weights = made["body-weight"].dropna()
    assert (weights == weights.round(1)).all() and (weights % 1).any()


def test_durations_that_overlap_in_real_records_are_not_cut():
    real = simulated().assign(**{"sleep-duration": 480.0})
    assert set(generated(Wild(), real)["sleep-duration"].dropna()) == {480}


def test_a_model_that_makes_nothing_is_refused():
    generator = Wild()
    generator.gaps = 1
    with pytest.raises(SosynthError, match="empty records"):
        generated(generator, simulated())


def test_too_few_records_are_refused():
    with pytest.raises(TooLittleDataError, match=r"at least 20 daily records.* has 19"):
        generated(Wild(), simulated()[:19])


def test_a_common_value_needs_the_minimum_group():
    calories = pd.Series(np.arange(200.0), [f"p{row // 10}" for row in range(200)])
    calories.iloc[:60] = 1000
    assert common_values(calories, min_group=6) == [1000]
    assert common_values(calories, min_group=7) == []


def test_one_persons_usual_value_is_not_reproduced():
    calories = simulated().set_index("subject")["body-weight"] * 30 + np.linspace(0, 1, 400)
    calories.loc["p0"] = 2318.4
    calories.iloc[::10] = 1000
    assert common_values(calories, min_group=5) == [1000]
    assert 2318.4 not in from_scores(fit_marginal(calories, min_group=5), np.random.default_rng(0).normal(size=5000))


@given(st.lists(st.floats(-1e6, 1e6).filter(lambda each: abs(each) > 1e-3), max_size=100), st.integers(3, 200))
def test_a_marginal_keeps_order_range_and_the_share_of_zeros(others, zeros):
    column = pd.Series([*others, *[0.0] * zeros], index=["p"] * (len(others) + zeros))
    values = from_scores(fit_marginal(column, min_group=5), np.sort(np.random.default_rng(0).normal(size=20_000)))
    assert (np.diff(values) >= 0).all() and column.min() <= values[0] and values[-1] <= column.max()
    assert (values == 0).mean() == pytest.approx(zeros / len(column), abs=0.02)


@pytest.mark.parametrize("generator", [GaussianCopula, Ctgan])
def test_zeros_gaps_and_marginals_are_kept(generator):
    real = simulated()
    made = generated(available(generator), real)
    assert (made["vigorous-activity"] == 0).mean() == pytest.approx((real["vigorous-activity"] == 0).mean(), abs=0.04)
    unworn = made[made["steps"].isna()]
    assert len(unworn) / len(made) == pytest.approx(real["steps"].isna().mean(), abs=0.03)
    assert (unworn["sedentary-time"] == 1440).all() and (unworn["light-activity"] == 0).all()
    for name in ("steps", "light-activity", "body-weight"):
        assert ks_2samp(real[name].dropna(), made[name].dropna()).statistic < 0.05


def test_the_copula_keeps_correlations_of_columns_with_many_zeros():
    real = simulated()
    made = generated(available(GaussianCopula), real)
    columns = ["steps", "light-activity", "vigorous-activity", "body-weight"]
    assert (real[columns].corr("spearman") - made[columns].corr("spearman")).abs().max(axis=None) < 0.08


def test_ctgan_learns_a_correlation_and_reports_each_epoch():
    seen = []

    class Counting(Progress):
        def track(self, items, description, total=None):
            for item in items:
                yield item
                seen.append(item)

    generator = available(Ctgan, epochs=60, batch_size=50, units=64, learning_rate=0.003)
    made = generated(generator, simulated()[["subject", "time", "steps", "light-activity"]].dropna(), None, Counting())
    assert made["steps"].corr(made["light-activity"], method="spearman") > 0.4
    assert seen == list(range(60))


@pytest.mark.parametrize("generator", [GaussianCopula, Ctgan])
@pytest.mark.parametrize("columns", [["steps"], ["steps", "calories", "distance", "heart-rate"]])
def test_lone_constant_repeated_and_nearly_empty_columns(generator, columns):
    real = simulated(1, 25).fillna(7000)
    real = real.assign(calories=2000.0, distance=real["steps"], **{"heart-rate": [60.0, *[np.nan] * 24]})
    made = generated(available(generator), real[["subject", "time", *columns]])
    for name in columns:
        assert (made[name].min(), made[name].max()) == (real[name].min(), real[name].max())


def test_the_plugins_load_without_their_libraries():
    code = "import sys, sosynth_plugins.generators.ctgan, sosynth_plugins.generators.gaussian_copula; "
    code += "sys.exit(bool({'torch', 'ctgan', 'copulas'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_the_experiment_keeps_test_records_from_training(monkeypatch, workspace):
    for module in ("aeon", "torch", "copulas"):
        pytest.importorskip(module)
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    experiment, classifiers = map(importlib.import_module, ("activity_experiment", "activity_classifiers"))
    assert sum(each.numel() for each in classifiers.mlp_network().parameters()) == 2405

    workspace.import_files([shared("data/activity/mox2-5") / experiment.REAL_FILE], "real")
    real = experiment.records_of(workspace, "real")
    assert real.duplicated().any()
    for train, test in experiment.folds_of(real, 5, 0):
        assert train.merge(test).empty
    calm = real.loc[real["steps"] < 5000, ["light-activity", "steps"]]
    size = experiment.Size(1, {"gaussian-copula": {}}, experiment.QUICK.effort)
    made = experiment.training_sets(workspace, calm, 1, size, 0)["gaussian-copula"]
    assert len(made) == len(calm) and made["steps"].max() < 5000
