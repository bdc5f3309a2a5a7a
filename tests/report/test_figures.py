"""What is drawn, and what is hidden."""

import matplotlib
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sosynth.evaluation import Comparison, evaluate
from sosynth.observations.frame import KINDS, as_frame
from sosynth.observations.vocabulary import Vocabulary
from sosynth.report.figures import distributions, gait, home, plots, series
from sosynth.report.figures.data import data_figures
from sosynth.report.figures.sources import Sources
from sosynth.report.figures.svg import drawing
from sosynth.report.page import environment
from support import studies


@pytest.fixture
def drawn(monkeypatch):
    """The arguments of each plot by its title, in place of the plot."""
    calls = {}

    def record(title, *arguments):
        calls[title] = arguments
        return plots.legend("line", ("Real",))

    for kind in ("histogram", "curves", "bars", "ridges"):
        monkeypatch.setattr(plots, kind, record)
    with drawing():
        yield calls


def readings(people, values):
    time = pd.Timestamp("2020-01-06") + pd.to_timedelta(np.arange(len(values)), "h")
    return as_frame({"subject": np.array(people, str), "property": "glucose", "time": time, "value": values})


def sources(real, synthetic=None, guarded=False):
    return Sources.of_comparison(Comparison(real, real if synthetic is None else synthetic), guarded)


@settings(max_examples=15, deadline=None)
@given(
    st.lists(
        st.tuples(st.integers(0, 9), st.floats(-1e6, 1e6) | st.integers(0, 30).map(float)), min_size=20, max_size=60
    )
)
def test_a_bin_of_real_data_is_shown_exactly_where_five_people_are_in_it(pairs):
    frame = readings(*zip(*pairs, *((person, 7.0) for person in range(5)), strict=True))
    both = sources(frame)
    rows = both.first.rows(both.series[0])
    edges = np.array([-1e3, 0, 5, 10, 1e3])
    shares = both.first.shares(rows["record"].to_numpy(), edges.searchsorted(rows["value"], "right") - 1, 4)
    inside = pd.get_dummies(pd.cut(frame["value"], edges, right=False)).groupby(frame["subject"]).mean()
    assert shares == pytest.approx((100 * inside.mean()).where((inside > 0).sum() >= 5).tolist(), 0.05, nan_ok=True)


def test_bins_widen_until_a_small_cohort_can_be_shown(drawn):
    distributions.series_plots(sources(readings(range(10), [61.3, 63.8, 66.1, 68.4, 69.2, 71.7, 72.9, 75.5, 77, 79.6])))
    _, edges, layers, _ = drawn["Glucose"]
    assert (edges.tolist(), layers.values["Real"].tolist()) == ([60, 70, 80], [50, 50])


@pytest.mark.parametrize("guarded", [False, True])
def test_a_sample_is_drawn_whole_unless_it_may_be_real_and_what_is_hidden_is_never_zero(drawn, guarded):
    rng = np.random.default_rng(0)
    real = readings(np.arange(400) % 20, np.where(np.arange(400) % 20, rng.normal(100, 5, 400), 130))
    distributions.series_plots(sources(real, readings([0] * 50 + [1] * 50, rng.normal(115, 3, 100)), guarded))
    _, _, layers, note = drawn["Glucose"]
    thin = layers.values["Synthetic"][layers.hidden]
    assert np.isnan(layers.values["Real"][layers.hidden]).all()
    assert np.isnan(thin).all() if guarded else np.nansum(layers.values["Synthetic"]) > 95 and thin.sum() > 30
    assert ("synthetic" in note) == guarded


def test_the_autocorrelation_that_is_drawn_is_the_one_that_is_tested(drawn):
    comparison = studies.compared(studies.diagnosis(0, people=20), studies.diagnosis(1, people=20))
    series.series_figures(Sources.of_comparison(comparison, guarded=False))
    tested = evaluate(comparison).metric("autocorrelation", "heart-rate").details
    first = [values[0] for values in drawn["Heart rate"][3].values.values()]
    assert first == pytest.approx([tested["real"], tested["synthetic"]], abs=0.005)


def test_an_activity_is_split_over_its_hours_and_stops_at_its_last_event(recording):
    frame = recording("home", people=1)
    frame = frame[frame["time"].dt.strftime("%H:%M").isin(["00:00", "02:30", "16:00", "16:30"])]
    sleep, cook = home.time_in_activities(sources(frame).first, pd.Index(["Sleep", "Cook"]))
    assert sleep == pytest.approx([33, 33, 17] + [np.nan] * 21, nan_ok=True)
    assert cook == pytest.approx([np.nan] * 16 + [17] + [np.nan] * 7, nan_ok=True)


def test_gait_curves_add_up_the_forces_under_each_foot(drawn, recording):
    gait.curve_figures(sources(recording("gait").replace("R1", "L2").assign(value=300.0)))
    means = {title: set(arguments[3].values["Real"]) for title, arguments in drawn.items()}
    assert means == {"Left foot, sum of 2 sensors": {600}, "Sensor 1": {300}, "Sensor 2": {300}}


@pytest.mark.parametrize("kind", KINDS)
def test_the_figures_can_be_drawn_from_the_sample_alone(recording, kind):
    with drawing():
        figures = data_figures(Sources.of_sample(recording(kind, people=5), pd.DataFrame(), Vocabulary(), 5))
    html = environment().get_template("sections.html").module.figures(figures)
    assert len(figures) >= 2
    assert not [word for word in ("Real", "real", "Hidden") if word in html]


def test_the_users_own_matplotlib_settings_neither_apply_nor_change(recording, page):
    usual = page(recording("gait"))
    with matplotlib.rc_context({"font.size": 30, "axes.grid": True}):
        assert page(recording("gait")) == usual
        assert matplotlib.rcParams["font.size"] == 30
