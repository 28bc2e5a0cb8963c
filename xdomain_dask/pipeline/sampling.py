"""What the dry run measures: each domain's size in some pieces of the input, and the machine."""

from __future__ import annotations

import time
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from timeit import repeat

import numpy as np
from numpy.typing import NDArray

from xdomain_dask.config import Settings
from xdomain_dask.stages.costs import Size
from xdomain_dask.stages.source import Piece
from xdomain_dask.stages.stage import BuildInputs
from xdomain_dask.text.encoding import encode
from xdomain_dask.text.tokens import Tokenizer

# A dry run reads so many pieces, and tokenizes about so many bytes of them, in some seconds.
SAMPLED_PIECES, TOKENIZED_BYTES = 16, 40_000_000
# No more of one article is tokenized, or a few books would be the whole sample.
LONGEST_EXCERPT = 20_000
# A text has about as many terms of n uses or more as distinct words in this share of it, over n.
_SHARE_WITH_AS_MANY_WORDS = 0.75
# New words come ever more slowly, so the exponent of Heaps' law falls beyond the sample.
_SLOWING = 0.92


@dataclass
class _DomainSample:
    characters: int = 0
    tokenized_characters: int = 0
    words: Counter[str] = field(default_factory=Counter)

    def tokenize(self, texts: Sequence[str], tokenizer: Tokenizer) -> None:
        self.tokenized_characters += sum(map(len, texts))
        forms = encode(texts, tokenizer).tokens.count_forms().to_pydict()
        for form, count in zip(forms["form"], forms["count"], strict=True):
            self.words[form.casefold()] += count

    def size(self, scale: float, settings: Settings) -> Size:
        counts = np.fromiter(self.words.values(), float)
        tokens = scale * self.characters * counts.sum() / self.tokenized_characters
        length = _SHARE_WITH_AS_MANY_WORDS * tokens / settings.terms.min_count
        terms = min(distinct_words(counts, length), settings.terms.max_terms)
        return Size(round(tokens), round(terms), settings.embeddings.dimensions)


def sample_sizes(inputs: BuildInputs, pieces: Sequence[Piece]) -> tuple[dict[str, Size], float]:
    """Each domain's size, and the seconds that reading all the pieces takes on this machine."""
    chosen = np.unique(np.linspace(0, len(pieces) - 1, SAMPLED_PIECES).round().astype(int))
    weights = np.array([piece.size or 1 for piece in pieces])
    step = max(1, int(weights[chosen].sum()) // TOKENIZED_BYTES)
    partition, samples = inputs.partition, defaultdict[str, _DomainSample](_DomainSample)
    reading, started = 0.0, time.thread_time()
    for batch in (batch for number in chosen for batch in pieces[number].read_here()):
        reading += time.thread_time() - started
        texts = defaultdict(list)
        for article in batch.articles:
            year = int(article.date[:4]) if article.date else None
            if domain := partition.domain_of(year, article.place):
                texts[domain.name].append(article.text)
        for name, own in texts.items():
            samples[name].characters += sum(map(len, own))
            samples[name].tokenize(list(map(_excerpt, own[::step])), inputs.tokenizer)
        started = time.thread_time()

    scale = weights.sum() / weights[chosen].sum()
    sizes = {name: sample.size(scale, inputs.settings) for name, sample in samples.items()}
    if sizes and len(chosen) < len(pieces) and not (partition.by or partition.step):
        # A period that the sample missed is likely one of the smaller ones.
        least = min(sizes.values(), key=lambda size: size.tokens)
        sizes = dict.fromkeys(map(str, partition.periods), least) | sizes
    return sizes, reading * scale


def measure_slowness() -> float:
    """How many times as long this machine takes as the one that the costs were fitted on."""
    values = np.random.default_rng(0).integers(1 << 22, size=1 << 22)
    # The three kinds of work that a build does, with their seconds on that machine.
    probes: dict[Callable[[], object], float] = {
        lambda: np.sort(values[: 1 << 20]): 0.006,
        lambda: values[values]: 0.040,
        lambda: {str(number): number for number in range(100_000)}: 0.021,
    }
    ratios = [min(repeat(probe, number=1, repeat=3)) / usual for probe, usual in probes.items()]
    return float(np.median(ratios))


def distinct_words(counts: NDArray[np.float64], length: float) -> float:
    """How many there are in ``length`` words of the text from whose sample ``counts`` come.

    Beyond the sample, Heaps' exponent is the share of its words that it has once (Good, 1953).

    >>> distinct_words(np.array([2.0, 1, 1]), 2)
    1.75
    """
    if not len(counts):
        return 0
    if (ratio := length / counts.sum()) <= 1:
        return float((1 - (1 - ratio) ** counts).sum())
    return float(len(counts) * ratio ** (_SLOWING * np.mean(counts == 1)))


def _excerpt(text: str) -> str:
    start = max(len(text) - LONGEST_EXCERPT, 0) // 2
    return text[start : start + LONGEST_EXCERPT]
