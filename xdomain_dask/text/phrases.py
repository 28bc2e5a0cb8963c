"""Names and set expressions of two or three words, found by normalised mutual information.

An n-gram is one integer: its word ids plus one, 21 bits each, the first word highest.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from xdomain_dask.text.blocks import WordBlock
from xdomain_dask.text.codes import Case
from xdomain_dask.text.encoding import run_starts

# Three word ids fill one 64-bit key.
PHRASE_WORDS = 3
BITS = 21
MOST_WORD_IDS = (1 << BITS) - 1
# An n-gram is a name if more than this share of its uses have a capital at both ends.
NAME_CAPITALS = 0.7
# Three words need this much more NPMI than two, as a name and otherwise.
TRIPLE_MARGINS = 0.15, 0.1
# In any language, a function word has more than the first share of all tokens, or more than the
# second and seldom a capital.
FUNCTION_WORD_SHARES = 5e-3, 1.5e-3
FUNCTION_WORD_CAPITALS = 0.3
# In a small or narrow text a name can be as frequent, but function words never reach this NPMI.
INSEPARABLE = 0.95

Keys = NDArray[np.uint64]


def pack(words: NDArray[np.integer]) -> Keys:
    """Keys for rows of word ids. A shorter n-gram has -1 in its first columns.

    >>> unpack(pack(np.array([[-1, 7, 0]]))).tolist()
    [[-1, 7, 0]]
    """
    keys = np.zeros(len(words), np.uint64)
    for column in words.T:
        keys = keys << np.uint64(BITS) | (column + 1).astype(np.uint64)
    return keys


def unpack(keys: Keys) -> NDArray[np.int64]:
    shifts = BITS * np.arange(PHRASE_WORDS, dtype=np.uint64)[::-1]
    return (keys[:, None] >> shifts & np.uint64(MOST_WORD_IDS)).astype(np.int64) - 1


@dataclass(frozen=True)
class NgramCounts:
    """Sorted ``keys``, how often each occurs, and how often with both ends capitalised."""

    keys: Keys
    counts: NDArray[np.int64]
    capitalised: NDArray[np.int64]

    @classmethod
    def of(cls, blocks: Iterable[WordBlock], words: int) -> NgramCounts:
        """Count the n-grams of the first ``words`` word ids that cross no punctuation and recur."""
        keys, capitalised = [], []
        for block in blocks:
            capital = block.cases != Case.LOWER
            ngrams = last_words = (block.ids + 1).astype(np.uint64)
            for length, fits in _unbroken_runs(block, words):
                ngrams = ngrams[:-1] << np.uint64(BITS) | last_words[length - 1 :]
                keys.append(ngrams.compress(fits))
                is_name = fits & capital[: len(fits)] & capital[length - 1 :]
                capitalised.append(ngrams.compress(is_name))
        uses = np.concatenate(keys)
        keys.clear()
        uses.sort()
        # Most n-grams occur once, and are gone before anything else is made for them.
        again = uses[1:].compress(uses[1:] == uses[:-1])
        firsts = np.flatnonzero(run_starts(again))
        distinct, repeats = again[firsts], np.diff(firsts, append=len(again))
        names = np.sort(np.concatenate(capitalised))
        return cls(
            distinct,
            repeats + 1,
            names.searchsorted(distinct, "right") - names.searchsorted(distinct),
        )

    def __add__(self, other: NgramCounts) -> NgramCounts:
        return self._summed(
            np.concatenate([self.keys, other.keys]),
            np.concatenate([self.counts, other.counts]),
            np.concatenate([self.capitalised, other.capitalised]),
        )

    def renumbered(self, new_ids: NDArray[np.integer]) -> NgramCounts:
        """The same counts in other word ids, without the n-grams that have a word of id -1."""
        old = unpack(self.keys)
        new = np.where(old < 0, -1, new_ids[old])
        kept = ((new < 0) == (old < 0)).all(axis=1)
        return self._summed(pack(new[kept]), self.counts[kept], self.capitalised[kept])

    def ending_in(self, wanted: NDArray[np.bool_]) -> NgramCounts:
        """The n-grams whose last word ``wanted`` marks."""
        return self._where(wanted[(self.keys & np.uint64(MOST_WORD_IDS)).astype(np.intp) - 1])

    def bounded(self, most: int, *, at_least: int = 1) -> NgramCounts:
        """At most ``most`` n-grams: those above a count, which is at least ``at_least``."""
        if len(self.keys) > most:
            at_least = max(at_least, int(np.partition(self.counts, -most - 1)[-most - 1]) + 1)
        return self._where(self.counts >= at_least)

    def count_of(self, keys: Keys) -> NDArray[np.int64]:
        rows = _rows_of(keys, self.keys)
        return np.where(rows < 0, 0, self.counts[rows])

    def _where(self, kept: NDArray[np.bool_]) -> NgramCounts:
        rows = np.flatnonzero(kept)
        return NgramCounts(self.keys[rows], self.counts[rows], self.capitalised[rows])

    @classmethod
    def _summed(
        cls, keys: Keys, counts: NDArray[np.int64], capitalised: NDArray[np.int64]
    ) -> NgramCounts:
        order = np.argsort(keys, kind="stable")
        keys = keys[order]
        firsts = np.flatnonzero(run_starts(keys))
        sums = (np.add.reduceat(values[order], firsts) for values in (counts, capitalised))
        return cls(keys[firsts], *sums)


def choose_phrases(
    ngrams: NgramCounts,
    words: Sequence[str],
    counts: NDArray[np.integer],
    capitals: NDArray[np.floating],
    *,
    tokens: int,
    min_count: int,
    threshold: float,
    name_threshold: float,
) -> list[str]:
    """The n-grams whose words belong together, as sorted text.

    ``words``, ``counts`` and ``capitals`` describe the word ids. A name, which is mostly written
    with capitals, needs an NPMI above ``name_threshold``; anything else one above ``threshold``.
    Three words are scored by their weakest split into two and one, and need somewhat more.
    """
    frequent = ngrams.bounded(len(ngrams.keys), at_least=min_count)
    ids = unpack(frequent.keys)
    is_triple = ids[:, 0] >= 0
    first, last = np.where(is_triple, ids[:, 0], ids[:, 1]), ids[:, 2]

    counts = counts.astype(float)
    expected = counts[first] * counts[last]
    head, tail = (ngrams.count_of(pack(ids[is_triple, s])) for s in (slice(0, 2), slice(1, 3)))
    expected[is_triple] = np.maximum(
        np.maximum(head, frequent.counts[is_triple]) * counts[last[is_triple]],
        np.maximum(tail, frequent.counts[is_triple]) * counts[first[is_triple]],
    )
    npmi = np.log(frequent.counts * float(tokens) / expected) / np.log(tokens / frequent.counts)

    is_name = frequent.capitalised > NAME_CAPITALS * frequent.counts
    margin = is_triple * np.where(is_name, *TRIPLE_MARGINS)
    needed = np.where(is_name, name_threshold, threshold) + margin
    least_share = np.where(capitals >= FUNCTION_WORD_CAPITALS, *FUNCTION_WORD_SHARES)
    is_function_word = counts / tokens > least_share
    loose_end = (is_function_word[first] | is_function_word[last]) & (npmi < INSEPARABLE)
    spelt = (
        [words[i] for i in row if i >= 0] for row in ids[(npmi > needed) & ~loose_end].tolist()
    )
    return sorted(" ".join(p) for p in spelt if p[0][0].isalpha() and p[-1][0].isalpha())


class PhraseFinder:
    """Finds every occurrence of ``phrases`` in text whose word ids index ``words``."""

    def __init__(self, phrases: Sequence[str], words: Sequence[str]) -> None:
        ids = {word: i for i, word in enumerate(words[:MOST_WORD_IDS])}
        spelt = {
            number: [-1] * (PHRASE_WORDS - len(parts)) + [ids[part] for part in parts]
            for number, parts in enumerate(phrase.split(" ") for phrase in phrases)
            if all(part in ids for part in parts)
        }
        rows = np.array(list(spelt.values()), np.int64).reshape(-1, PHRASE_WORDS)
        order = np.argsort(keys := pack(rows))
        self._keys = keys[order]
        self._numbers = np.array(list(spelt), np.int32)[order]
        # The last flag serves all rarer words.
        self._can_start, self._can_finish = np.zeros((2, len(ids) + 1), bool)
        self._can_start[np.where(rows[:, 0] < 0, rows[:, 1], rows[:, 0])] = True
        self._can_finish[rows[:, -1]] = True

    def find(
        self, block: WordBlock
    ) -> tuple[NDArray[np.int32], NDArray[np.int8], NDArray[np.int32]]:
        """Each occurrence's start, length and number in ``phrases``, by start and longest first."""
        ids, uses = block.ids, []
        can_start, can_finish = (
            f.take(ids, mode="clip") for f in (self._can_start, self._can_finish)
        )
        for length, fits in _unbroken_runs(block, len(self._can_start) - 1):
            starts = np.flatnonzero(fits & can_start[: len(fits)] & can_finish[length - 1 :])
            rows = _rows_of(pack(ids[starts[:, None] + np.arange(length)]), self._keys)
            starts, rows = starts[rows >= 0], rows[rows >= 0]
            uses.append((starts, np.full(len(starts), length), self._numbers[rows]))
        starts, lengths, numbers = map(np.concatenate, zip(*uses, strict=True))
        order = np.lexsort((-lengths, starts))
        return starts[order].astype(np.int32), lengths[order].astype(np.int8), numbers[order]


def _unbroken_runs(block: WordBlock, words: int) -> Iterator[tuple[int, NDArray[np.bool_]]]:
    """For each length from two, where so many of the first ``words`` words stand with no break."""
    fits = block.ids < min(words, MOST_WORD_IDS)
    continues = fits & ~block.after_break
    for length in range(2, PHRASE_WORDS + 1):
        fits = fits[:-1] & continues[length - 1 :]
        yield length, fits


def _rows_of(wanted: Keys, keys: Keys) -> NDArray[np.intp]:
    """Where each wanted key stands in the sorted ``keys``, or -1."""
    if not len(keys):
        return np.full(len(wanted), -1)
    rows = np.searchsorted(keys, wanted).clip(max=len(keys) - 1)
    return np.where(keys[rows] == wanted, rows, -1)
