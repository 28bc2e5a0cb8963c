import numpy as np
import pytest
from gensim.models import Word2Vec

from xdomain_dask.methods.skipgram import (
    PASSAGE_TOKENS,
    keep_chances,
    shuffled_passages,
    train_epoch,
)

SETTINGS = {"tokens": 3000, "epoch": 0, "epochs": 1, "seed": 1, "threads": 2, "sample": 0.0}
SETTINGS |= {"dimensions": 8, "window": 2, "negative": 2, "learning_rate": 0.05}


def test_passages_hold_every_token_once_and_stay_inside_articles():
    offsets = np.array([0, 5, 5, 20_000, 20_003])
    passages = list(shuffled_passages(np.arange(20_003), offsets, np.random.default_rng(0)))
    assert sorted(np.concatenate(passages)) == list(range(20_003))
    assert max(map(len, passages)) <= PASSAGE_TOKENS
    assert all(len({*np.searchsorted(offsets, p, side="right")}) == 1 for p in passages)


@pytest.mark.parametrize("sample", [0, 1e-4, 1e-2])
def test_subsampling_keeps_each_term_as_often_as_gensim_would(sample):
    counts = 100_000 // np.arange(1, 3000)
    model = Word2Vec(sample=sample, min_count=0)
    model.build_vocab_from_freq({str(term): count for term, count in enumerate(counts.tolist())})
    theirs = [model.wv.get_vecattr(str(term), "sample_int") / 2**32 for term in range(len(counts))]
    np.testing.assert_allclose(keep_chances(counts, sample), theirs, atol=1e-6)


def test_a_term_that_subsampling_drops_is_read_but_not_trained():
    counts, settings = np.array([10**15, 1, 1]), SETTINGS | {"sample": 1e-14}
    weights, read = train_epoch([np.tile([0, 1, 2], 100)] * 10, counts, None, **settings)
    untrained, _ = train_epoch([np.zeros(1, int)], counts, None, **settings)
    assert read == 3000
    assert (weights.vectors != untrained.vectors).any(axis=1).tolist() == [False, True, True]


def test_an_error_while_reading_is_raised_and_does_not_hang():
    def passages():
        yield np.arange(10)
        raise OSError("the store went away")

    with pytest.raises(OSError, match="went away"):
        train_epoch(passages(), np.full(10, 300), None, **SETTINGS)
