"""Skip-gram with gensim, one epoch at a time. The two weight matrices are the whole state."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

# gensim ignores whatever follows the 10,000th token of a sentence. Short ones also mix better.
PASSAGE_TOKENS = 300
# Both are word2vec's: the last learning rate, and the power of a count in drawing negatives.
FINAL_RATE = 1e-4
NOISE_EXPONENT = 0.75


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


def keep_chances(counts: NDArray[np.integer], sample: float) -> NDArray[np.float64]:
    """word2vec's subsampling: the chance that an occurrence of each term is trained in an epoch."""
    if not sample:
        return np.ones(len(counts))
    ratio = sample * counts.sum() / counts
    return np.minimum(np.sqrt(ratio) + ratio, 1)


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
    The new state, and the number of tokens read, before subsampling.
    """
    weights = weights or initial_weights(len(counts), dimensions, seed)
    chances = keep_chances(counts, sample)
    read = train_passages(
        passages,
        weights,
        chances=chances,
        noise=counts**NOISE_EXPONENT,
        expected=tokens * np.average(chances, weights=counts),
        rates=learning_rates(learning_rate, epoch / epochs, (epoch + 1) / epochs),
        window=window,
        negative=negative,
        seed=[seed, epoch],
        threads=threads,
    )
    return weights, read


def initial_weights(terms: int, dimensions: int, seed: int) -> Weights:
    """As gensim starts: small random inputs, and outputs of zero."""
    vectors = np.random.default_rng(seed).random((terms, dimensions), np.float32)
    return Weights((2 * vectors - 1) / np.float32(dimensions), np.zeros_like(vectors))


def learning_rates(learning_rate: float, start: float, stop: float) -> tuple[float, float]:
    """The learning rates when these shares of the whole training are done."""
    first, last = np.interp([start, stop], [0, 1], [learning_rate, FINAL_RATE])
    return first, last


def train_passages(
    passages: Iterable[NDArray[np.int32]],
    weights: Weights,
    *,
    chances: NDArray[np.float64],
    noise: NDArray[np.float64],
    expected: float,
    rates: tuple[float, float],
    window: int,
    negative: int,
    seed: list[int],
    threads: int,
) -> int:
    """Update ``weights`` in place, and return the number of tokens read.

    Each term is kept with its ``chances``, which leaves about ``expected`` tokens, and is drawn
    as a negative in proportion to its ``noise``.
    """
    from gensim.models import Word2Vec

    terms, dimensions = weights.vectors.shape
    model = Word2Vec(
        vector_size=dimensions,
        sg=1,
        window=window,
        negative=negative,
        sample=0,  # Done here, which halves what gensim looks up while it holds the GIL.
        workers=threads,
        alpha=rates[0],
    )
    # All that training reads of a vocabulary. build_vocab takes seconds to make it, term by term.
    model.wv.key_to_index = {term: term for term in range(terms)}
    model.cum_table = np.round(np.cumsum(noise) / noise.sum() * (2**31 - 1)).astype(np.uint32)
    model.wv.vectors, model.syn1neg = weights.vectors, weights.outputs
    model.random = np.random.RandomState(seed)

    sentences = _Sentences(passages, chances, np.random.default_rng([*seed, 1]))
    _, seen = model.train(
        sentences,
        total_words=max(math.ceil(expected), 1),
        epochs=1,
        start_alpha=rates[0],
        end_alpha=rates[1],
    )
    if sentences.error:
        raise sentences.error
    if seen != sentences.kept:
        raise RuntimeError(f"gensim saw {seen:,} of the {sentences.kept:,} tokens it was given")
    return sentences.read


@dataclass
class _Sentences:
    """Feeds gensim, and holds back any exception, which would hang its threads."""

    passages: Iterable[NDArray[np.int32]]
    chances: NDArray[np.float64]
    rng: np.random.Generator
    read: int = 0
    kept: int = 0
    error: Exception | None = None

    def __iter__(self) -> Iterator[list[int]]:
        try:
            for passage in self.passages:
                kept = passage[self.rng.random(len(passage)) < self.chances[passage]]
                self.read += len(passage)
                self.kept += len(kept)
                yield kept.tolist()
        except Exception as error:
            self.error = error
