import numpy as np
import pytest
from scipy import sparse

from xdomain_dask.methods import contexts
from xdomain_dask.methods.contexts import (
    CHANNELS,
    Channel,
    Mentions,
    Windows,
    keep_strongest,
    strongest_contexts,
    weigh_contexts,
)
from xdomain_dask.methods.lsa import context_basis

TERMS = 12


def random_text(seed):
    """Ten articles of unequal lengths, with every word and some phrases as its mentions."""
    rng = np.random.default_rng(seed)
    words = rng.integers(-1, 10, 400, dtype=np.int32)
    offsets = np.array([0, 1, 4, 20, 51, 90, 170, 200, 290, 398, 400])
    breaks = (rng.random(400) < 0.2) | np.isin(np.arange(400), offsets)
    starts = [i for i in range(0, 398, 9) if not breaks[i + 1]]
    uses = [(words[i], i, i, words[i]) for i in range(400) if words[i] >= 0]
    uses += [(rng.integers(10, 12), start, start + 1, -1) for start in starts]
    return words, breaks, offsets, uses


def literal_counts(channel, words, breaks, offsets, uses):
    articles = np.repeat(np.arange(10), np.diff(offsets))
    stretch = np.cumsum(breaks) if channel.within_clause else articles
    seen = {
        (term, words[at], articles[at])
        for term, first, last, _ in uses
        for at in ((first if d < 0 else last) + d for d in channel.distances)
        if 0 <= at < 400 and stretch[at] == stretch[first] and -1 != words[at] != term
    }
    expected = np.zeros((TERMS, TERMS), np.float32)
    for term, context, _ in seen:
        expected[term, context] += 1
    return expected


@pytest.mark.parametrize("channel", CHANNELS, ids=lambda channel: channel.name)
@pytest.mark.parametrize("seed", range(3))
def test_counts_equal_a_literal_loop(channel, seed):
    *text, uses = random_text(seed)
    counted = Windows.around(Mentions(*np.array(uses).T), *text).counts(channel, (TERMS, TERMS))
    np.testing.assert_array_equal(counted.toarray(), literal_counts(channel, *text, uses))


@pytest.mark.parametrize("at_once", [1, 50, 10_000])
def test_parts_of_a_text_and_batches_of_rows_change_no_weight(at_once, monkeypatch):
    monkeypatch.setattr(contexts, "_USES_AT_ONCE", at_once)
    *text, uses = random_text(0)
    mentions, frequencies = Mentions(*np.array(uses).T), np.full(TERMS, 1 / TERMS)
    parts = [Windows.around(mentions.where((mentions.firsts < 170) == s), *text) for s in (1, 0)]
    found = strongest_contexts(parts, TERMS + 1, frequencies)
    for channel in CHANNELS:
        counts = sparse.csr_array(literal_counts(channel, *text, uses))
        expected = weigh_contexts(counts, frequencies, channel).toarray()
        np.testing.assert_allclose(found[channel.name].toarray(), [*expected, np.zeros(TERMS)])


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


def test_the_basis_spans_the_leading_singular_vectors_but_the_first():
    rng = np.random.default_rng(0)
    rows = (rng.random((200, 12)) ** 4 @ rng.random((12, 80)) ** 4).astype(np.float32)
    basis = context_basis(sparse.csr_array(rows))
    expected = np.linalg.svd(rows / np.linalg.norm(rows, axis=1, keepdims=True))[2][1:12]
    np.testing.assert_allclose(basis @ basis.T, expected.T @ expected, atol=2e-3)
