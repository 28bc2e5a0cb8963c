import numpy as np
import pytest
from scipy import stats

from xdomain_dask.methods.scores import bootstrap_interval, paired_p_value, rank_of_answer


def reciprocal_ranks(seed, size):
    ranks = np.random.default_rng(seed).geometric(0.3, size)
    return np.where(ranks < 8, 1 / ranks, 0)


def test_a_result_is_right_whole_or_by_its_last_word():
    assert rank_of_answer(["Hawke government", "Soviet Union"], ["hawke", "soviet_union"]) == 2
    assert rank_of_answer(["Hawkeye"], ["hawke"]) is None


@pytest.mark.parametrize("seed", range(3))
def test_intervals_equal_scipys(seed):
    values = reciprocal_ranks(seed, 200)
    expected = stats.bootstrap([values], np.mean, method="percentile", rng=seed)
    np.testing.assert_allclose(bootstrap_interval(values), expected.confidence_interval, atol=0.004)


@pytest.mark.parametrize("seed", range(3))
def test_p_values_equal_scipys_exact_ones(seed):
    first, second = reciprocal_ranks(seed, 12), reciprocal_ranks(seed + 9, 12) / 2
    expected = stats.permutation_test([first - second], np.mean, permutation_type="samples")
    assert paired_p_value(first, second) == pytest.approx(expected.pvalue, abs=0.015)
    assert paired_p_value(first, first) == 1


@pytest.mark.parametrize("answer", ["cafe\u0301 noir", "café\u00a0noir", "ＣＡＦÉ  noir"])
def test_an_answer_is_right_in_any_unicode_spelling(answer):
    assert rank_of_answer(["tea", "Café noir"], {answer}) == 2
