import numpy as np
import pytest
from gensim.models import Word2Vec

from xdomain_dask.methods.merged_training import Change, merge_by_agreement, train_slice

SETTINGS = {"rates": (0.05, 0.04), "window": 3, "negative": 4, "sample": 0.0, "threads": 1}


def random_change(rng, rows, shared):
    chosen = np.flatnonzero(rng.random(rows) < 0.6)
    steps = rng.normal(size=shared[:, chosen].shape) + shared[:, chosen]
    return Change(chosen, steps.astype(np.float32))


@pytest.mark.parametrize("parts", [1, 2, 3, 8, 32])
def test_the_merge_is_its_formula_row_by_row(parts):
    rng = np.random.default_rng(parts)
    held = rng.normal(size=(2, 40, 5)).astype(np.float32)
    shared = rng.normal(size=held.shape) * rng.choice([0, 1, 30], (2, 40, 1))
    changes = [random_change(rng, 40, shared) for _ in range(parts)]

    expected = held.astype(float)
    for side, row in np.ndindex(2, 40):
        steps = [c.steps[side, list(c.rows).index(row)] for c in changes if row in c.rows]
        if steps:
            total = sum(steps)
            factor = sum(step @ step for step in steps) / (total @ total)
            expected[side, row] += total * np.clip(factor, 1 / parts, 1)
    np.testing.assert_allclose(merge_by_agreement(held, changes), expected, rtol=1e-4, atol=1e-4)


def test_steps_that_cancel_or_are_zero_leave_the_row_alone():
    held, step = np.ones((2, 2, 3), np.float32), np.float32([[[1, 2, 3], [0, 0, 0]]] * 2)
    changes = [Change(np.arange(2), step), Change(np.arange(2), -step)]
    np.testing.assert_array_equal(merge_by_agreement(held, changes), held)


@pytest.mark.parametrize("ranges", [1, 4])
def test_a_slice_changes_what_gensim_would_with_a_vocabulary_of_its_own(ranges):
    rng = np.random.default_rng(0)
    passages = list(rng.choice(np.arange(0, 60, 2, dtype=np.int32), (20, 50)))
    terms, uses = np.unique(passages, return_counts=True)
    counts = np.ones(60, np.int64)
    counts[terms] = uses
    start = rng.normal(scale=0.1, size=(2, 60, 8)).astype(np.float32)

    model = Word2Vec(
        vector_size=8, sg=1, window=3, negative=4, sample=0, min_count=0, sorted_vocab=0, workers=1
    )
    model.build_vocab_from_freq(dict(zip(map(str, terms), uses.tolist(), strict=True)))
    model.wv.vectors[:], model.syn1neg[:] = start[:, terms]
    model.random = np.random.RandomState([7])
    sentences = [list(map(str, passage)) for passage in passages]
    model.train(sentences, total_words=1000, epochs=1, start_alpha=0.05, end_alpha=0.04)
    expected = start.copy()
    expected[:, terms] = model.wv.vectors, model.syn1neg

    held = np.array_split(start, ranges, axis=1)
    changes = train_slice(passages, counts, held, seed=[7], **SETTINGS)
    merged = [merge_by_agreement(own, [change]) for own, change in zip(held, changes, strict=True)]
    np.testing.assert_allclose(np.concatenate(merged, axis=1), expected, atol=1e-5)
    assert sum(len(change.rows) for change in changes) == len(terms)


def test_an_empty_slice_changes_nothing():
    (change,) = train_slice([], np.ones(5), [np.ones((2, 5, 3), np.float32)], seed=[1], **SETTINGS)
    assert change.steps.shape == (2, 0, 3)
