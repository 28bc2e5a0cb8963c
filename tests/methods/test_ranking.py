"""The fused score's parts, and confidence, against literal loops and SciPy."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import softmax
from sklearn.linear_model import Ridge

from xdomain_dask.methods import ranking
from xdomain_dask.methods._sureness import calibrate_firsts, chances
from xdomain_dask.methods.alacarte import RIDGE, count_in_windows, fit_induction
from xdomain_dask.methods.association import log_likelihood
from xdomain_dask.methods.confidence import RIVALS, Calibration, calibrate, confidences, contest

seeded = settings(derandomize=True, deadline=None, max_examples=30)
rngs = st.integers(0, 10_000).map(np.random.default_rng)


@seeded
@given(rngs, st.integers(1, 5000), st.integers(1, 30))
def test_best_of_is_a_stable_sort(rng, size, k):
    scores = rng.integers(50, size=size).astype(np.float32)
    assert ranking.top_k(scores, k).tolist() == sorted(range(size), key=lambda i: -scores[i])[:k]


@seeded
@given(rngs, st.integers(1, 40), st.integers(1, 6))
def test_hubness_is_the_mean_of_the_ten_nearest_however_it_is_cut(rng, rows, blocks):
    likeness = rng.random((rows, 7), dtype=np.float32)
    expected = [-0.6 * np.mean(sorted(column)[-10:]) for column in likeness.T]
    found = ranking.hubness_signal(np.array_split(likeness, min(blocks, rows)))
    np.testing.assert_allclose(found, expected, rtol=1e-5)


@seeded
@given(rngs)
def test_prominence_follows_its_formula(rng):
    counts, in_base = rng.integers(1, 900, 20), rng.integers(0, 900, 20) // rng.integers(1, 99, 20)
    expected = [
        0.08 * min(max(math.log(c / 5000 / ((b + 3) / 9000)), -1), 3) - 1.5 / math.sqrt(c)
        for c, b in zip(counts, in_base, strict=True)
    ]
    np.testing.assert_allclose(
        ranking.prominence_signal(counts, 5000, in_base, 9000), expected, atol=1e-6
    )


def test_a_sample_is_spread_by_the_roots_of_the_frequencies():
    frequencies = np.repeat([16.0, 1.0], [5000, 20_000])
    assert np.mean(ranking.spread_sample(frequencies, 200) < 5000) == 0.5


def test_the_fused_score_equals_its_formula_on_dense_arrays(planted):
    base, target = planted.domain("2010-2019"), planted.domain("1980-1989")
    ranker = planted.bridge(base.name, target.name).ranker
    ours, theirs = base.vocabulary, target.vocabulary
    shared = [word for word in ours.terms if word in theirs.ids]
    mapped = ranker.mapping.mapped.read()
    like = mapped / np.linalg.norm(mapped, axis=1, keepdims=True) @ target.space.T
    for channel, weight in (("near", 3), ("before", 1), ("after", 0.5)):
        sides = []
        for domain, own in ((base, ours), (target, theirs)):
            rows = domain.contexts(channel).by_term.read(len(own)).toarray()
            rows = rows[:, [own.ids[word] for word in shared]]
            sides.append(rows / np.linalg.norm(rows, axis=1, keepdims=True).clip(min=1e-9))
        like += weight * np.sqrt(sides[0] @ sides[1].T)
    in_base = np.array([ours.counts[ours.ids[w]] if w in ours.ids else 0 for w in theirs.terms])
    expected = like - 0.6 * np.sort(like, axis=0)[-10:].mean(axis=0)
    expected += ranking.prominence_signal(theirs.counts, theirs.tokens, in_base, ours.tokens)
    for word in shared:
        expected[ours.ids[word], theirs.ids[word]] += 0.1 * (1 - ours.capitals[ours.ids[word]])
    np.testing.assert_allclose(ranker.scores(np.arange(len(ours))), expected, atol=2e-3)


@seeded
@given(rngs, st.integers(1, 100))
def test_confidence_is_a_softmax_over_groups_and_no_answer(rng, size):
    scores, groups = -np.sort(-rng.random(size)), rng.integers(70, size=size)
    firsts = list(
        {group: score for score, group in [*zip(scores, groups, strict=True)][::-1]}.values()
    )
    rivals = [*sorted(firsts, reverse=True)[:RIVALS], 0.4]
    expected = np.exp(6 * scores) / np.exp(6 * np.array(rivals)).sum()
    np.testing.assert_allclose(confidences(scores, scores, groups, Calibration(6, 0.4)), expected)
    own = softmax(6 * np.append(scores[:RIVALS], 0.4))[:-1]
    np.testing.assert_allclose(chances(scores, Calibration(6, 0.4))[:RIVALS], own)


def test_a_contest_leaves_out_the_right_answers_variants():
    scores, groups = np.float32([5, 4, 3, 2, 1]), np.array([0, 1, 1, 2, 0])
    assert contest(scores, 4, groups)[:4].tolist() == [1, 4, 2, -1000]


@pytest.mark.parametrize("fit", [calibrate, calibrate_firsts])
def test_calibration_finds_the_sharpness_that_drew_the_right_answers(fit):
    rng = np.random.default_rng(0)
    scores = rng.normal(0, 0.3, (4000, 20))
    right = (7 * scores + rng.gumbel(size=scores.shape)).argmax(axis=1)
    contests = np.array([np.roll(row, -place) for row, place in zip(scores, right, strict=True)])
    assert fit(contests).inverse_temperature == pytest.approx(7, rel=0.07)
    assert np.mean(contests[:, 0] < fit(contests).floor) == pytest.approx(0.02, abs=0.001)


@seeded
@given(rngs)
def test_windows_count_each_article_once(rng):
    words = rng.integers(-1, 6, (40, 4))
    groups, articles = np.array(sorted(zip(*rng.integers(4, size=(2, 40)), strict=True))).T
    expected = np.zeros((4, 6))
    for group, _, word in {
        (g, a, w) for g, a, row in zip(groups, articles, words, strict=True) for w in row
    }:
        expected[group, word] += word >= 0
    np.testing.assert_array_equal(
        count_in_windows(words, groups, articles, (4, 6)).toarray(), expected
    )


def test_induction_is_ridge_regression():
    means, vectors = np.random.default_rng(0).normal(size=(2, 50, 6)).astype(np.float32)
    expected = Ridge(RIDGE, fit_intercept=False).fit(means, vectors).coef_.T
    np.testing.assert_allclose(fit_induction(means, vectors), expected, atol=1e-5)


def test_log_likelihood_is_scipys_g_test():
    from scipy.stats import chi2_contingency

    table = [[7, 33], [30, 60]]
    expected = chi2_contingency(table, correction=False, lambda_="log-likelihood").statistic
    assert log_likelihood(np.array([7]), 40, np.array([30]), 90)[0] == pytest.approx(-expected)
