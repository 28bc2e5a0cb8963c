import numpy as np
import pytest

from xdomain_dask.methods.skipgram import PASSAGE_TOKENS, shuffled_passages, train_epoch

SETTINGS = {"tokens": 3000, "epoch": 0, "epochs": 1, "seed": 1, "threads": 2, "sample": 0.0}
SETTINGS |= {"dimensions": 8, "window": 2, "negative": 2, "learning_rate": 0.05}


def test_passages_hold_every_token_once_and_stay_inside_articles():
    offsets = np.array([0, 5, 5, 20_000, 20_003])
    passages = list(shuffled_passages(np.arange(20_003), offsets, np.random.default_rng(0)))
    assert sorted(np.concatenate(passages)) == list(range(20_003))
    assert max(map(len, passages)) <= PASSAGE_TOKENS
    assert all(len({*np.searchsorted(offsets, p, side="right")}) == 1 for p in passages)


def test_an_error_while_reading_is_raised_and_does_not_hang():
    def passages():
        yield np.arange(10)
        raise OSError("the store went away")

    with pytest.raises(OSError, match="went away"):
        train_epoch(passages(), np.full(10, 300), None, **SETTINGS)
