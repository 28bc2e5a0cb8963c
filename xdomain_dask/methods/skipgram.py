"""Skip-gram with gensim, one epoch at a time. The two weight matrices are the whole state."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

# gensim ignores whatever follows the 10,000th token of a sentence. Short ones also mix better.
PASSAGE_TOKENS = 300
FINAL_RATE = 1e-4


@dataclass(frozen=True)
class Weights:
    """Input and output vectors, each (terms, dimensions)."""

    vectors: NDArray[np.float32]
    outputs: NDArray[np.float32]


def shuffled_passages(
    terms: NDArray[np.int32], offsets: NDArray[np.integer], rng: np.random.Generator
) -> Iterator[NDArray[np.int32]]:
    """All of ``terms`` in random order, cut at ``offsets`` and wherever an article runs long."""
    cuts = np.union1d(offsets, np.arange(rng.integers(PASSAGE_TOKENS), len(terms), PASSAGE_TOKENS))
    order = rng.permutation(len(cuts) - 1)
    for start, stop in zip(cuts[order].tolist(), cuts[order + 1].tolist(), strict=True):
        yield terms[start:stop]


def train_epoch(
    passages: Iterable[NDArray[np.int32]],
    counts: NDArray[np.integer],
    weights: Weights | None,
    *,
    tokens: int,
    epoch: int,
    epochs: int,
    dimensions: int,
    window: int,
    negative: int,
    sample: float,
    learning_rate: float,
    seed: int,
    threads: int,
) -> tuple[Weights, int]:
    """Train epoch number ``epoch`` (from 0) of ``epochs``.

    Parameters
    ----------
    passages
        Arrays of term ids, about ``tokens`` in all. Read once.
    counts : (terms,)
        How often each term occurs.
    weights
        The state after the epoch before, updated in place; None to start.

    Returns
    -------
    The new state, and the number of tokens that gensim saw.
    """
    from gensim.models import Word2Vec

    model = Word2Vec(
        vector_size=dimensions,
        sg=1,
        window=window,
        negative=negative,
        sample=sample,
        min_count=0,
        sorted_vocab=0,
        workers=threads,
        seed=seed,
        alpha=learning_rate,
    )
    names = np.array([str(term) for term in range(len(counts))], object)
    model.build_vocab_from_freq(dict(zip(names.tolist(), counts.tolist(), strict=True)))
    if weights is not None:
        model.wv.vectors, model.syn1neg = weights.vectors, weights.outputs
    model.random = np.random.RandomState([seed, epoch])

    sentences = _Sentences(passages, names)
    first, last = np.interp([epoch, epoch + 1], [0, epochs], [learning_rate, FINAL_RATE])
    _, seen = model.train(
        sentences, total_words=tokens, epochs=1, start_alpha=first, end_alpha=last
    )
    if sentences.error:
        raise sentences.error
    if seen != sentences.tokens:
        raise RuntimeError(f"gensim saw {seen:,} of the {sentences.tokens:,} tokens it was given")
    return Weights(model.wv.vectors, model.syn1neg), seen


class _Sentences:
    """Feeds gensim, and holds back any exception, which would hang its threads."""

    def __init__(self, passages: Iterable[NDArray[np.int32]], names: NDArray[np.object_]) -> None:
        self._passages, self._names = passages, names
        self.tokens = 0
        self.error: Exception | None = None

    def __iter__(self) -> Iterator[list[str]]:
        try:
            for passage in self._passages:
                self.tokens += len(passage)
                yield self._names[passage].tolist()
        except Exception as error:
            self.error = error
