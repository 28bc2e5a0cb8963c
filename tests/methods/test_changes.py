"""Change, novelty and anchors against literal loops."""

from itertools import permutations, product
from math import log2
from statistics import median

import numpy as np
import pytest
from scipy.sparse import csr_array

from xdomain_dask.methods.anchors import choose_anchors
from xdomain_dask.methods.changes import TERMS_A_BAND, novelty, role_change
from xdomain_dask.methods.drift import PROFILE_DAMPING, SHARE_SMOOTHING, drift, profile_shift


@pytest.mark.parametrize("seed", range(5))
def test_drift_is_its_sums_over_pairs_of_different_samples(seed):
    rng = np.random.default_rng(seed)
    base, target = (rng.normal(1 + side, size=(rng.integers(2, 12), 4)) for side in (0, 1))
    own = [np.mean([a @ b for a, b in permutations(side, 2)]) for side in (base, target)]
    distance = sum(own) - 2 * np.mean([a @ b for a, b in product(base, target)])
    spread = sum(
        np.outer(row - side.mean(0), row - side.mean(0)) / (len(side) * (len(side) - 1))
        for side in (base, target)
        for row in side
    )
    noise = (2 * np.trace(spread @ spread)) ** 0.5
    shift = distance / (sum(max(each, 0) for each in own) + 2 * noise)
    assert drift(base, target) == pytest.approx((shift, distance / noise))


@pytest.mark.parametrize("samples", [20, 400])
def test_two_samples_of_the_same_uses_differ_by_no_more_than_their_noise(samples):
    rng = np.random.default_rng(0)
    centre, scales = rng.normal(size=50), rng.uniform(1, 4, 50)
    drifts = np.array([drift(*rng.normal(centre, scales, (2, samples, 50))) for _ in range(400)])
    assert abs(drifts[:, 0].mean()) < 0.01
    assert drifts[:, 1].mean() == pytest.approx(0, abs=0.15)
    assert 0.7 < drifts[:, 1].std() < 1.15  # From few samples the noise is overrated.


@pytest.mark.parametrize("seed", range(3))
def test_a_profile_shift_is_its_sums_over_pairs_of_residuals(seed):
    rng = np.random.default_rng(seed)
    counts = [rng.poisson(rng.uniform(0, 2, 9), (size, 9)).astype(float) for size in (4, 7)]
    shares = rng.dirichlet(np.ones(9), 2)
    sides = [
        np.array([(row - row.sum() * share) / (share + SHARE_SMOOTHING) ** 0.5 for row in rows])
        for rows, share in zip(counts, shares, strict=True)
    ]
    within = [np.mean([a @ b for a, b in permutations(side, 2)]) for side in sides]
    distance = sum(within) - 2 * np.mean([a @ b for a, b in product(*sides)])
    noise = sum(side.var(axis=0, ddof=1).sum() / len(side) for side in sides)
    expected = distance / (sum(max(length, 0) for length in within) + PROFILE_DAMPING * noise)
    assert profile_shift(list(map(csr_array, counts)), shares) == pytest.approx(expected)


def test_unrelated_centres_shift_by_one():
    rng = np.random.default_rng(0)
    base, target = (rng.normal(3 * centre, size=(500, 20)) for centre in np.eye(20)[:2])
    assert drift(base, target).shift == pytest.approx(1, abs=0.05)


def test_a_role_is_judged_against_the_median_of_terms_as_frequent():
    rng = np.random.default_rng(0)
    counts = rng.permutation(np.repeat([10, 100, 1000], TERMS_A_BAND))
    similarity = np.log(counts) * rng.uniform(0.2, 1.2, len(counts))
    expected = [
        1 - own / median(similarity[counts == n]) for own, n in zip(similarity, counts, strict=True)
    ]
    assert role_change(similarity, counts) == pytest.approx(expected, abs=1e-9)


def test_novelty_is_a_smoothed_ratio_of_rates():
    here, there = np.random.default_rng(0).integers(0, 50, (2, 30))
    expected = [log2((a / 4 + 1) / (b + 1)) for a, b in zip(here, there, strict=True)]
    assert novelty(here, 4000, there, 1000) == pytest.approx(expected)


@pytest.mark.parametrize(("share", "at_least"), [(0.1, 0), (0.5, 3), (0.1, 12), (0.2, 999)])
def test_anchors_are_the_shared_terms_whose_rarer_side_is_commonest(share, at_least):
    rng = np.random.default_rng(0)
    base, target = rng.random(60), rng.random(50)
    same = rng.permutation(np.r_[rng.permutation(50)[:40], np.full(20, -1)])
    pairs = [[term, other] for term, other in enumerate(same.tolist()) if other >= 0]
    pairs.sort(key=lambda pair: -min(base[pair[0]], target[pair[1]]))
    expected = pairs[: max(round(40 * share), at_least)]
    assert choose_anchors(base, target, same, share=share, at_least=at_least).tolist() == expected
