"""Skip-gram with gensim, one epoch at a time. The two weight matrices are the whole state."""

from __future__ import annotations

import math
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


def keep_chances(counts: NDArray[np.integer], sample: float) -> NDArray[np.float64]:
    """word2vec's subsampling: the chance that an occurrence of each term is trained in an epoch."""
    if not sample:
        return np.ones(len(counts))
    rarity = sample * counts.sum() / counts
    return np.minimum(np.sqrt(rarity) + rarity, 1)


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
    from gensim.models import Word2Vec

    model = Word2Vec(
        vector_size=dimensions,
        sg=1,
        window=window,
        negative=negative,
        sample=0,  # Done here, which halves what gensim looks up while it holds the GIL.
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

    chances = keep_chances(counts, sample)
    sentences = _Sentences(passages, names, chances, np.random.default_rng([seed, epoch, 1]))
    expected = math.ceil(tokens * np.average(chances, weights=counts))
    first, last = np.interp([epoch, epoch + 1], [0, epochs], [learning_rate, FINAL_RATE])
    _, seen = model.train(
        sentences, total_words=expected, epochs=1, start_alpha=first, end_alpha=last
    )
    if sentences.error:
        raise sentences.error
    if seen != sentences.given:
        raise RuntimeError(f"gensim saw {seen:,} of the {sentences.given:,} tokens it was given")
    return Weights(model.wv.vectors, model.syn1neg), sentences.read


@dataclass
class _Sentences:
    """Feeds gensim, and holds back any exception, which would hang its threads."""

    passages: Iterable[NDArray[np.int32]]
    names: NDArray[np.object_]
    chances: NDArray[np.float64]
    rng: np.random.Generator
    read: int = 0
    given: int = 0
    error: Exception | None = None

    def __iter__(self) -> Iterator[list[str]]:
        try:
            for passage in self.passages:
                kept = passage[self.rng.random(len(passage)) < self.chances[passage]]
                self.read += len(passage)
                self.given += len(kept)
                yield self.names[kept].tolist()
        except Exception as error:
            self.error = error
