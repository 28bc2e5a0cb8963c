"""Change, novelty and anchors against literal loops."""

from itertools import permutations, product
from math import log2
from statistics import median

import numpy as np
import pytest

from xdomain_dask.methods.anchors import choose_anchors
from xdomain_dask.methods.changes import TERMS_A_BAND, novelty, role_change
from xdomain_dask.methods.drift import drift


@pytest.mark.parametrize("seed", range(5))
def test_drift_is_its_sums_over_pairs_of_different_samples(seed):
    rng = np.random.default_rng(seed)
    ours, theirs = (rng.normal(1 + side, size=(rng.integers(2, 12), 4)) for side in (0, 1))
    own = [np.mean([a @ b for a, b in permutations(side, 2)]) for side in (ours, theirs)]
    distance = sum(own) - 2 * np.mean([a @ b for a, b in product(ours, theirs)])
    spread = sum(
        np.outer(row - side.mean(0), row - side.mean(0)) / (len(side) * (len(side) - 1))
        for side in (ours, theirs)
        for row in side
    )
    noise = (2 * np.trace(spread @ spread)) ** 0.5
    shift = distance / (sum(max(each, 0) for each in own) + 2 * noise)
    assert drift(ours, theirs) == pytest.approx((shift, distance / noise))


@pytest.mark.parametrize("samples", [20, 400])
def test_two_samples_of_the_same_uses_differ_by_no_more_than_their_noise(samples):
    rng = np.random.default_rng(0)
    centre, scales = rng.normal(size=50), rng.uniform(1, 4, 50)
    found = np.array([drift(*rng.normal(centre, scales, (2, samples, 50))) for _ in range(400)])
    assert abs(found[:, 0].mean()) < 0.01
    assert found[:, 1].mean() == pytest.approx(0, abs=0.15)
    assert 0.7 < found[:, 1].std() < 1.15  # From few samples the noise is overrated.


def test_unrelated_centres_shift_by_one():
    rng = np.random.default_rng(0)
    ours, theirs = (rng.normal(3 * centre, size=(500, 20)) for centre in np.eye(20)[:2])
    assert drift(ours, theirs).shift == pytest.approx(1, abs=0.05)


def test_a_role_is_judged_against_the_median_of_terms_as_frequent():
    rng = np.random.default_rng(0)
    counts = rng.permutation(np.repeat([10, 100, 1000], TERMS_A_BAND))
    likeness = np.log(counts) * rng.uniform(0.2, 1.2, len(counts))
    expected = [
        1 - own / median(likeness[counts == n]) for own, n in zip(likeness, counts, strict=True)
    ]
    assert role_change(likeness, counts) == pytest.approx(expected, abs=1e-9)


def test_novelty_is_a_smoothed_ratio_of_rates():
    here, there = np.random.default_rng(0).integers(0, 50, (2, 30))
    expected = [log2((a / 4 + 1) / (b + 1)) for a, b in zip(here, there, strict=True)]
    assert novelty(here, 4000, there, 1000) == pytest.approx(expected)


@pytest.mark.parametrize(("share", "at_least"), [(0.1, 0), (0.5, 3), (0.1, 12), (0.2, 999)])
def test_anchors_are_the_shared_terms_whose_rarer_side_is_commonest(share, at_least):
    rng = np.random.default_rng(0)
    ours, theirs = rng.random(60), rng.random(50)
    same = rng.permutation(np.r_[rng.permutation(50)[:40], np.full(20, -1)])
    pairs = [[term, other] for term, other in enumerate(same.tolist()) if other >= 0]
    pairs.sort(key=lambda pair: -min(ours[pair[0]], theirs[pair[1]]))
    expected = pairs[: max(round(40 * share), at_least)]
    assert choose_anchors(ours, theirs, same, share=share, at_least=at_least).tolist() == expected
