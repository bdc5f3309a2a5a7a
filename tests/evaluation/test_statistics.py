"""Each figure against SciPy, scikit-learn, pandas or a worked example."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.lib.stride_tricks import sliding_window_view
from scipy import stats
from scipy.spatial import distance
from sklearn import metrics

from sosynth.evaluation import statistics
from sosynth.evaluation.estimators import column_ranks, correlations, product_sums
from sosynth.evaluation.fidelity.distributions import distances
from sosynth.evaluation.privacy import neighbours
from sosynth.evaluation.utility.rocket import kernels, rocket
from sosynth.evaluation.utility.tstr import class_scores

samples = st.lists(st.integers(-20, 20), min_size=1, max_size=40).map(lambda values: np.sort(values) / 4)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@given(samples, samples)
def test_the_auc_is_the_share_of_pairs_in_order(first, second):
    assert statistics.auc(first, second) == pytest.approx(np.mean(np.sign(first[:, None] - second) + 1) / 2)


def test_the_critical_value_is_the_textbook_one():
    assert statistics.ks_critical(100, 400) == pytest.approx(1.358 * np.sqrt(500 / 40_000), rel=1e-3)


def test_distances_between_histograms(rng):
    first, second = rng.integers(0, 5, (2, 6, 9))
    assert statistics.jensen_shannon(first, second) == pytest.approx(distance.jensenshannon(first, second, 2, axis=1))
    values = [np.arange(9).repeat(each[0]) for each in (first, second)]
    assert statistics.binned_ks(first, second)[0] == pytest.approx(stats.ks_2samp(*values).statistic)


def test_a_shift_and_a_tenfold_scale():
    real = np.arange(101.0)
    shifted, scaled = distances(real, real + 5), distances(real, real * 10)
    assert [shifted[name] for name in ("wasserstein", "rmse", "mae", "log-deviation")] == pytest.approx([5, 5, 5, 0])
    assert shifted["cumulative-sum"] == pytest.approx(0.1)
    assert [scaled["log-mean"], scaled["log-deviation"]] == pytest.approx([1, 1])
    assert distances(real, real + 1000)["jensen-shannon"] > 0.9


def test_time_warping_forgives_delay_but_not_level():
    first = np.array([[0, 0, 1, 2, 0], [1, 1, 1, 1, 1], [1, 2, 3, 3, 3]], float)[:, :, None]
    second = np.array([[0, 1, 2, 2, 0], [3, 3, 3, 3, 3], [2, 2, 2, 3, 4]], float)[:, :, None]
    assert statistics.dtw(first, second) == pytest.approx([0, np.sqrt(20), np.sqrt(2)])


def test_least_squares(rng):
    x = rng.normal(size=50)
    y = 2 * x + rng.normal(size=50)
    found, line = statistics.ols(x[:, None], y), stats.linregress(x, y)
    assert found["r2"] == pytest.approx(line.rvalue**2)
    assert found["adjusted_r2"] == pytest.approx(1 - (1 - line.rvalue**2) * 49 / 48)
    assert found["f"] == pytest.approx((line.slope / line.stderr) ** 2)
    assert found["residual_standard_error"] == pytest.approx(line.stderr * x.std() * np.sqrt(50))


def test_the_interval_of_an_auc_covers_the_truth_in_a_small_cohort(rng):
    truth = stats.norm.cdf(1 / np.sqrt(2))
    areas = [statistics.auc(rng.normal(1, size=25), rng.normal(size=4)) for _ in range(400)]
    assert (
        np.mean([low <= truth <= high for low, high in (statistics.auc_interval(each, 25, 4) for each in areas)]) > 0.92
    )
    assert 0.5 < statistics.auc_interval(1, 25, 4)[0] < 0.95


def test_rank_correlations_add_up_over_units(rng):
    table = rng.normal(size=(90, 4)) @ rng.normal(size=(4, 4))
    table[:20, 0] = np.nan
    found = correlations(product_sums(column_ranks(table, np.ones(90)), np.arange(90) % 7, 7, np.ones(90)).sum(axis=0))
    assert found == pytest.approx(pd.DataFrame(table).rank().corr().to_numpy())
    assert found[1:, 1:] == pytest.approx(stats.spearmanr(table[:, 1:]).statistic)


def test_class_scores(rng):
    truth = rng.integers(0, 4, 200)
    guess = np.where(rng.random(200) < 0.6, truth, rng.integers(1, 5, 200))
    found = class_scores(truth, guess, dict(enumerate("abcde")))
    expected = metrics.precision_recall_fscore_support(truth, guess, average="macro", zero_division=0)[:3]
    assert (found["precision"], found["recall"], found["f1"]) == pytest.approx(expected)
    assert found["accuracy"] == metrics.accuracy_score(truth, guess)
    assert found["mcc"] == pytest.approx(metrics.matthews_corrcoef(truth, guess))
    assert found["jaccard"] == pytest.approx(metrics.jaccard_score(truth, guess, average="macro"))
    assert found["specificity"] == pytest.approx(
        np.mean([metrics.recall_score(truth != at, guess != at) for at in range(5)])
    )
    assert (found["confusion"] == metrics.confusion_matrix(truth, guess)).all()


def test_rocket_is_a_padded_convolution(rng):
    curves = rng.normal(size=(2, 3, 8))
    weights, biases = kernels(3, 8)
    response = sum(np.correlate(curves[1, at], weights[9, at], "same") for at in range(3)) + biases[9]
    assert rocket(curves)[1, [9, 509]] == pytest.approx([response.max(), (response > 0).mean()], abs=1e-5)


def test_nearest_neighbours_across_pieces(rng, monkeypatch):
    monkeypatch.setattr(neighbours, "_CELLS", 70)
    known = rng.normal(size=(50, 5))
    ordered = np.sort(distance.cdist(known[:10], known), axis=1)
    found = neighbours.nearest_two(known[:10], known, own=np.arange(10))
    assert np.transpose(found) == pytest.approx(ordered[:, 1:3], abs=1e-3)


def test_a_stretch_is_found_at_any_offset_and_level_and_its_overlaps_are_no_second_match(rng):
    stretches = sliding_window_view(rng.normal(size=600).cumsum(), 24)
    nearest, second = neighbours.nearest_two(stretches[[47, 48, 301]] + 9, stretches, sliding=True)
    assert (nearest < 0.03).all()
    assert (second > 2).all()
