import numpy as np
import pytest
from scipy import sparse

from xdomain_dask.methods.contexts import (
    CHANNELS,
    Channel,
    Mentions,
    count_contexts,
    join_shares,
    keep_strongest,
    weigh_contexts,
)

TERMS = 12


@pytest.mark.parametrize("channel", CHANNELS, ids=lambda channel: channel.name)
@pytest.mark.parametrize("seed", range(3))
def test_counts_equal_a_literal_loop(channel, seed):
    rng = np.random.default_rng(seed)
    words = rng.integers(-1, 10, 400)
    articles = np.repeat(np.arange(10), 40)
    clauses = np.cumsum((rng.random(400) < 0.2) | (np.arange(400) % 40 == 0))
    starts = np.array([i for i in range(0, 398, 9) if clauses[i] == clauses[i + 1]])
    phrases = rng.integers(10, 12, len(starts))
    capitals = np.arange(TERMS) == 11  # Phrase 11 is a name.

    spans = {i: (words[i], i, i) for i in range(400)}
    for start, phrase in zip(starts, phrases, strict=True):
        spans[-1 - start] = phrase, start, start + 1
        if phrase == 11:
            spans[start + 1] = words[start + 1], start, start + 1
    stretch = clauses if channel.within_clause else articles
    seen = {
        (term, words[at], articles[at])
        for term, first, last in spans.values()
        for at in ((first if d < 0 else last) + d for d in channel.distances)
        if 0 <= at < 400 and stretch[at] == stretch[first] and term >= 0 and -1 != words[at] != term
    }
    expected = np.zeros((TERMS, TERMS))
    for term, context, _ in seen:
        expected[term, context] += 1

    mentions = Mentions.of(words, phrases, starts, np.full(len(starts), 2), capitals)
    shares = [mentions.where(mentions.terms % 3 == share) for share in range(3)]
    counted = [count_contexts(words, articles, clauses, share, channel, TERMS) for share in shares]
    np.testing.assert_array_equal(join_shares(counted).toarray(), expected)


def test_weights_equal_the_formula():
    rng = np.random.default_rng(0)
    counts = rng.poisson(3, (TERMS, TERMS)).astype(np.float32)
    frequencies = rng.dirichlet(np.ones(TERMS))
    with np.errstate(divide="ignore"):
        pmi = np.log(counts / counts.sum(axis=1, keepdims=True) / frequencies)
    expected = (np.sqrt(np.maximum(pmi, 0)) * np.log1p(counts)) ** 1.5
    expected[expected < np.sort(expected, axis=1)[:, -3:-2]] = 0
    weights = weigh_contexts(sparse.csr_array(counts), frequencies, Channel("", (1,), 3, 1.5))
    np.testing.assert_allclose(weights.toarray(), expected, rtol=1e-4)


def test_pruning_settles_ties_by_position():
    pruned = keep_strongest(sparse.csr_array([[1.0, 2, 2, 3, 2], [0, 1, 0, 0, 0]]), 2)
    assert pruned.toarray().tolist() == [[0, 2, 0, 3, 0], [0, 1, 0, 0, 0]]
