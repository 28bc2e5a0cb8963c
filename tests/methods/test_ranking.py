"""The ranking's arithmetic, and confidence, against literal loops and SciPy."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import softmax
from sklearn.linear_model import Ridge

from xdomain_dask.methods import ranking
from xdomain_dask.methods.alacarte import RIDGE, fit_induction
from xdomain_dask.methods.association import log_likelihood
from xdomain_dask.methods.confidence import RIVALS, Calibration, confidences, fit_calibration

seeded = settings(derandomize=True, deadline=None, max_examples=30)
rngs = st.integers(0, 10_000).map(np.random.default_rng)


@seeded
@given(rngs, st.integers(1, 5000), st.integers(1, 30))
def test_top_k_is_a_stable_sort(rng, size, k):
    scores = rng.integers(50, size=size).astype(np.float32)
    assert ranking.top_k(scores, k).tolist() == sorted(range(size), key=lambda i: -scores[i])[:k]


@seeded
@given(rngs, st.integers(1, 250), st.integers(1, 6))
def test_the_mean_of_the_largest_is_that_of_a_sort(rng, rows, k):
    values = rng.random((rows, 7), dtype=np.float32)
    expected = [np.mean(sorted(column)[-k:]) for column in values.T]
    np.testing.assert_allclose(ranking.mean_of_largest(values, k), expected, rtol=1e-5)


def test_a_sample_is_spread_by_the_roots_of_the_frequencies():
    frequencies = np.repeat([16.0, 1.0], [5000, 20_000])
    assert np.mean(ranking.spread_sample(frequencies, 200) < 5000) == 0.5


@seeded
@given(rngs, st.integers(1, 100))
def test_confidence_is_a_softmax_over_the_answers_and_no_answer(rng, size):
    scores = -np.sort(-rng.random(size))
    expected = softmax(6 * np.append(scores[:RIVALS], 0.4))[:-1]
    np.testing.assert_allclose(confidences(scores, Calibration(6, 0.4))[:RIVALS], expected)


def test_calibration_finds_the_temperature_that_drew_the_right_answers():
    rng = np.random.default_rng(0)
    scores = rng.normal(0, 0.3, (4000, 20))
    right = (7 * scores + rng.gumbel(size=scores.shape)).argmax(axis=1)
    contests = np.array([np.roll(row, -place) for row, place in zip(scores, right, strict=True)])
    values = rng.normal(0, 0.1, contests.shape)
    fitted = fit_calibration(contests - 2 * values, values, np.ones(len(contests)))
    assert fitted.inverse_temperature == pytest.approx(7, rel=0.07)
    assert fitted.pair_weight == pytest.approx(2, rel=0.07)
    assert np.mean(contests[:, 0] < fitted.floor) == pytest.approx(0.02, abs=0.005)


def test_induction_is_ridge_regression():
    means, vectors = np.random.default_rng(0).normal(size=(2, 50, 6)).astype(np.float32)
    expected = Ridge(RIDGE, fit_intercept=False).fit(means, vectors).coef_.T
    np.testing.assert_allclose(fit_induction(means, vectors), expected, atol=1e-5)


def test_log_likelihood_is_scipys_g_test():
    from scipy.stats import chi2_contingency

    table = [[7, 33], [30, 60]]
    expected = chi2_contingency(table, correction=False, lambda_="log-likelihood").statistic
    assert log_likelihood(np.array([7]), 40, np.array([30]), 90)[0] == pytest.approx(-expected)
