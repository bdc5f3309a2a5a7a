import importlib

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sosynth import simulation
from sosynth.generation.model import configured, fit_model
from sosynth.generation.request import SampleConfig
from sosynth.generation.sampling import draw
from sosynth.ingest import read_files
from sosynth.plugin import DAY, FRESH_START, TooLittleDataError, Training, Vocabulary, as_frame
from sosynth_plugins.generators.common.layout import find_schemas, tabulate
from sosynth_plugins.generators.tc_multigan import TcMultigan
from sosynth_plugins.generators.tc_multigan.grid import GridTable
from support import ROOT


@pytest.fixture(scope="module")
def torch():
    return pytest.importorskip("torch", reason="needs the extra `neural`")


def rows(name, seconds, values, length=None, **columns):
    time = FRESH_START + pd.to_timedelta(np.asarray(seconds, float), "s")
    end = None if length is None else time + pd.to_timedelta(length, "s")
    return as_frame({"subject": "a", "property": name, "time": time, "end": end, "value": values, **columns})


def through_the_grid(frame, days=1):
    """The grid of one subject's table, and what is read off its planes."""
    starts = np.arange(days) * 86_400
    found, (table,) = tabulate(frame, np.zeros(len(frame), int), find_schemas(frame, Vocabulary(), 5))
    table.day = found.date[table.day]
    grid = GridTable.fit(table, pd.Series(starts, ["a"] * days), Training(pd.DataFrame()), as_scores=False)
    planes, needed = grid.lay(table, starts)[0], np.zeros(days, bool)
    made = grid.read(planes, pd.Series(starts, [0] * days), np.full(days, 0.5), needed, False, np.random.default_rng(0))
    return grid, made


def test_short_gaps_are_interpolated_and_gaps_in_wear_stay_empty():
    minutes = np.array([0, 5, 10, 20, 25, 30, 300, 305, 310]) + 2.5
    grid, made = through_the_grid(rows("heart-rate", minutes * 60, [60, 61, 62, 70, 71, 72, 90, 91, 92]))
    assert (grid.timing, grid.slots) == ("signal", 12)
    assert list(made["value"]) == [60, 61, 62, 66, 70, 71, 72, 90, 91, 92]
    assert list((made["time"] - FRESH_START).dt.total_seconds() / 60) == sorted([*minutes, 17.5])


@settings(max_examples=10, deadline=None, derandomize=True)
@given(st.sampled_from([60, 900, 3600, 21_600]), st.sets(st.integers(0, 7), min_size=2), st.randoms())
def test_totals_come_off_the_grid_as_they_went_on(period, kept, random):
    seconds = np.array(sorted(kept)) * period
    real = rows("steps", seconds, [random.randrange(200) for _ in kept], period)
    columns = ["period", "time", "end", "value"]
    pd.testing.assert_frame_equal(through_the_grid(real, days=2)[1][columns], real[columns])


def test_activity_conditions_the_biosignals_and_not_the_reverse(torch):
    networks = importlib.import_module("sosynth_plugins.generators.tc_multigan.networks")
    gan = networks.Gan(np.array([True, False]), conditions=1, units=8).eval()
    conditions = torch.zeros(2, networks.CONTEXT + 24, 1)

    def generated(*contexts):
        with torch.random.fork_rng([]):
            return gan.generate(conditions, [torch.full((2, networks.CONTEXT, 4), each) for each in contexts])

    base, other_activity, other_signals = generated(0.0, 0.0), generated(1.0, 0.0), generated(0.0, 1.0)
    assert not torch.equal(base[1], other_activity[1])
    assert torch.equal(base[0], other_signals[0])


@pytest.fixture(scope="module")
def trained(torch, tmp_path_factory):
    real = read_files([simulation.write("series", tmp_path_factory.mktemp("series") / "simulated.csv")]).frame
    options = {"steps": 150, "units": 16, "batch_size": 8, "learning_rate": 0.01}
    return real, fit_model(configured(TcMultigan, options), Training(real))


@pytest.fixture(scope="module")
def experiment(torch):
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(ROOT / "benchmarks")
        return importlib.import_module("biosignal_experiment")


@pytest.mark.parametrize(("marginals", "most"), [("ranks", 0.1), ("scores", 0.2)])
def test_heart_rate_follows_steps_and_the_night_for_three_times_as_long(trained, experiment, marginals, most):
    real, model = trained
    made = experiment.hours(
        draw(configured(TcMultigan, {"marginals": marginals}), model, SampleConfig(20, days=15)).frame
    )
    pulse = experiment.heart_rate(made.groupby("subject").tail(5 * 24))
    assert pulse["night"] < pulse["day"] - 6
    assert pulse["steps more"] > pulse["steps to 250"] + 6
    assert pulse["r"] > 0.4
    assert experiment.compared(experiment.hours(real), made)["KS"] < most


def test_every_timing_comes_out_in_its_own_form(torch):
    rng, days = np.random.default_rng(0), np.arange(12) * 86_400
    ticks, visits = (days[:, None] + np.arange(0, 600, 5)).ravel(), days + rng.integers(30_000, 70_000, 12)
    bouts = np.cumsum(rng.integers(3000, 9000, 100))
    real = pd.concat(
        [
            rows("heart-rate", ticks, rng.integers(60, 90, len(ticks))),
            rows("glucose", np.arange(0, 12 * 86_400, 420), 100 + rng.integers(30, size=2469)),
            rows("systolic-pressure", visits, rng.integers(110, 140, 12)),
            rows("diastolic-pressure", visits, rng.integers(60, 90, 12)),
            rows("calories", bouts, 50, np.diff(bouts, append=bouts[-1] + 99) - 10, label=["walk", "run"] * 50),
            rows("sleep-duration", days, rng.integers(300, 500, 12), 86_400),
        ],
        ignore_index=True,
    )
    generator = configured(TcMultigan, TcMultigan.quick_options)
    frame = draw(generator, fit_model(generator, Training(real)), SampleConfig(same_subjects=True, days=20)).frame
    made = dict(list(frame.groupby("property")))

    for name, step in (("heart-rate", 5), ("glucose", 420), ("sleep-duration", 86_400)):
        gaps = made[name]["time"].diff().dropna().dt.total_seconds()
        assert gaps.min() == step and not (gaps % step).any()
    assert list(made["systolic-pressure"]["time"]) == list(made["diastolic-pressure"]["time"])
    assert (made["sleep-duration"]["end"] - made["sleep-duration"]["time"] == DAY).all()
    workouts = made["calories"]
    assert set(workouts["label"]) == {"walk", "run"}
    assert (workouts["time"] < workouts["end"]).all() and not (workouts["end"].shift() > workouts["time"]).any()


def test_too_few_days_are_refused_and_totals_of_weeks_do_not_count():
    for frame, days in (
        (rows("heart-rate", np.arange(9) * 86_400, 60), 9),
        (rows("steps", np.arange(20) * 604_800, 50_000, 604_800), 0),
    ):
        with pytest.raises(TooLittleDataError, match=f"at least 10 days .* has {days};"):
            TcMultigan().fit(Training(frame), np.random.default_rng(0))
