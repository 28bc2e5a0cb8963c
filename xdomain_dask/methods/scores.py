"""Judging ranked answers: reciprocal ranks, bootstrap intervals and a paired test."""

from __future__ import annotations

import unicodedata
from collections.abc import Collection, Iterable

import numpy as np
from numpy.typing import NDArray

RESAMPLES = 10_000


def rank_of_answer(results: Iterable[str], answers: Collection[str]) -> int | None:
    """The rank of the first result that is an answer, or ends in one, ignoring case.

    >>> rank_of_answer(["Keating", "Bob Hawke"], {"hawke"})
    2
    """
    right = {_plain(answer) for answer in answers}
    for rank, result in enumerate(map(_plain, results), start=1):
        if result in right or result.rpartition(" ")[2] in right:
            return rank
    return None


def bootstrap_interval(values: NDArray[np.floating], *, seed: int = 0) -> tuple[float, float]:
    """The 95% percentile interval of the mean."""
    # There are at most 101 distinct reciprocal ranks, so draw how often each one comes up.
    distinct, counts = np.unique(values, return_counts=True)
    draws = np.random.default_rng(seed).multinomial(len(values), counts / len(values), RESAMPLES)
    low, high = np.quantile(draws @ distinct / len(values), [0.025, 0.975])
    return float(low), float(high)


def paired_p_value(
    first: NDArray[np.floating], second: NDArray[np.floating], *, seed: int = 0
) -> float:
    """Two-sided randomisation test that two methods score the same questions equally well."""
    differences = first - second
    sizes, counts = np.unique(np.abs(differences), return_counts=True)
    positive = np.random.default_rng(seed).binomial(counts, 0.5, (RESAMPLES, len(counts)))
    as_extreme = np.abs((2 * positive - counts) @ sizes) >= abs(differences.sum()) - 1e-9
    return float((as_extreme.sum() + 1) / (RESAMPLES + 1))


def _plain(term: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", term).casefold().replace("_", " ").split())
