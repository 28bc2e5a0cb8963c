"""Seeded synthetic text with Zipfian words and planted counterparts.

A sentence is one word and five of its own companions, in random order, so every word has contexts
of its own. A planted word keeps its companions in every period but is spelt differently in each.
"""

import json
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

SYLLABLES = [consonant + vowel for consonant in "bdfghklmnprstvwz" for vowel in "aeiou"]
SENTENCE = 6
COMPANIONS = 12


def spell(number):
    """A different pronounceable word for each number."""
    word = ""
    number += len(SYLLABLES)
    while number:
        number, digit = divmod(number, len(SYLLABLES))
        word += SYLLABLES[digit]
    return word


@dataclass(frozen=True)
class Language:
    """``planted`` words, evenly spread over the frequency ranks ``ranks``, change with the period.

    The first ``names`` of them are names of two capitalised words.
    """

    words: int = 400
    planted: int = 12
    ranks: tuple[int, int] = (30, 90)
    names: int = 2
    seed: int = 0

    @cached_property
    def _zipf_table(self):
        """Word ids, each as often as its probability says, so that a draw is one lookup."""
        weights = 1 / (np.arange(self.words) + 2.7)
        copies = np.maximum(1, np.round(weights / weights.sum() * 64 * self.words)).astype(int)
        return np.repeat(np.arange(self.words, dtype=np.int32), copies)

    @cached_property
    def _companions(self):
        return self._draw(np.random.default_rng(self.seed), (self.words, COMPANIONS))

    @cached_property
    def _spellings(self):
        return {}

    def _draw(self, rng, shape):
        return self._zipf_table[rng.integers(len(self._zipf_table), size=shape)]

    def planted_terms(self, period):
        """The planted words as ``period`` (0, 1, ...) spells them. Equal positions match."""
        stems = [spell(period * self.planted + i) for i in range(self.planted)]
        return [
            f"{stem}x {stem}y".title() if i < self.names else f"{stem}x"
            for i, stem in enumerate(stems)
        ]

    def spellings(self, period):
        """Every word, then every word again with a full stop."""
        if period not in self._spellings:
            words = np.array([spell(i) for i in range(self.words)], object)
            words[np.linspace(*self.ranks, self.planted).astype(int)] = self.planted_terms(period)
            self._spellings[period] = pa.array([*words, *(words + ".")])
        return self._spellings[period]

    def texts(self, period, articles, length, part=0):
        """``articles`` texts of about ``length`` words. Each ``part`` gives other texts."""
        rng = np.random.default_rng([self.seed, period, part])
        sentences = length // SENTENCE
        heads = self._draw(rng, articles * sentences)
        ids = self._companions[
            heads[:, None], rng.integers(COMPANIONS, size=(len(heads), SENTENCE))
        ]
        ids[np.arange(len(heads)), rng.integers(SENTENCE, size=len(heads))] = heads
        ids[:, -1] += self.words
        offsets = np.arange(articles + 1, dtype=np.int32) * sentences * SENTENCE
        words = pa.ListArray.from_arrays(offsets, self.spellings(period).take(ids.ravel()))
        return pc.binary_join(words, " ").to_pylist()

    def articles(self, period, year, articles, length=120, part=0):
        """Records with id, date, title and text."""
        return [
            {
                "id": f"{year}-{part}-{i}",
                "date": f"{year}-{1 + i % 12:02}-{1 + i % 28:02}",
                "title": f"Article {i} of {year}",
                "text": text,
            }
            for i, text in enumerate(self.texts(period, articles, length, part))
        ]


def json_lines(records):
    return "".join(json.dumps(record) + "\n" for record in records).encode()
