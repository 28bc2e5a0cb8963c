from collections import Counter

import numpy as np
import pytest

from xdomain_dask.text.blocks import WordBlock
from xdomain_dask.text.codes import pack
from xdomain_dask.text.phrases import NgramCounts, PhraseFinder, choose_phrases, unpack


def block_of(ids, breaks, capitals):
    codes = pack(np.array(ids), np.array(capitals, int), np.array(breaks, bool)).astype(np.int32)
    return WordBlock(codes, np.array([0, len(ids)]))


def literal_ngrams(ids, breaks, words):
    for length in (2, 3):
        for start in range(len(ids) - length + 1):
            ngram = tuple(ids[start : start + length].tolist())
            if max(ngram) < words and not breaks[start + 1 : start + length].any():
                yield start, ngram


@pytest.mark.parametrize("seed", range(3))
def test_counts_and_occurrences_equal_a_literal_loop(seed):
    rng = np.random.default_rng(seed)
    ids, breaks, capitals = rng.integers(6, size=500), *(rng.random((2, 500)) < 0.2)
    block = block_of(ids, breaks, capitals)
    expected = list(literal_ngrams(ids, breaks, words=5))
    uses = Counter(n for _, n in expected)
    recurring = [(start, n) for start, n in expected if uses[n] > 1]
    assert len(recurring) < len(expected)

    counts = NgramCounts.of([block], 5) + NgramCounts.of([block], 5)
    ngrams = [tuple(i for i in row if i >= 0) for row in unpack(counts.keys).tolist()]
    assert dict(zip(ngrams, counts.counts // 2, strict=True)) == Counter(n for _, n in recurring)
    assert +Counter(dict(zip(ngrams, counts.capitalised // 2, strict=True))) == Counter(
        n for start, n in recurring if capitals[start] and capitals[start + len(n) - 1]
    )

    phrases = ["a b", "a b c", "b b", "b unknown"]
    spelt = [(start, " ".join("abcde"[i] for i in n)) for start, n in expected]
    starts, _, numbers = PhraseFinder(phrases, list("abcde")).find(block)
    assert sorted(zip(starts, np.array(phrases)[numbers], strict=True)) == sorted(
        found for found in spelt if found[1] in phrases
    )


def test_words_that_belong_together_are_chosen_and_function_words_end_no_phrase():
    rng = np.random.default_rng(0)
    words = ["of", "new", "york", "bank", "england", *(f"w{i}" for i in range(2000))]
    ids = rng.integers(5, len(words), 40_000)
    ids[rng.random(len(ids)) < 0.05] = 0
    for start in range(0, len(ids), 1000):
        ids[start : start + 2], ids[start + 500 : start + 503] = (1, 2), (3, 0, 4)
    capitals = (ids > 0) & (ids < 5)
    counts = np.bincount(ids, minlength=len(words))
    chosen = choose_phrases(
        NgramCounts.of([block_of(ids, np.zeros_like(ids), capitals)], len(words)),
        words,
        counts,
        np.bincount(ids, capitals, len(words)) / counts,
        tokens=len(ids),
        min_count=10,
        threshold=0.6,
        name_threshold=0.4,
    )
    assert chosen == ["bank of england", "new york"]
