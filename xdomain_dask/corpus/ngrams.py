"""Counting every run of n words of a subcorpus exactly, in memory that does not grow with it.

An n-gram is known by a *key*, a 64-bit hash of its words' spellings, which is the same in every
domain. A first scan counts all keys, by way of a temporary file. A second scan finds the words and
the articles of the few keys that an answer needs. As a phrase does, an n-gram stops at punctuation.
"""

from __future__ import annotations

import re
import tempfile
import threading
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import xxhash
from cachetools import LRUCache, cached
from numpy.typing import NDArray

from xdomain_dask.corpus.chunks import Chunk, map_chunks
from xdomain_dask.corpus.selection import Selection
from xdomain_dask.corpus.word_counts import (
    Counts,
    Tally,
    add_tallies,
    are_signs,
    count_by_article,
    count_runs,
    tally,
)
from xdomain_dask.errors import StoreError
from xdomain_dask.store.kinds.positions import Positions
from xdomain_dask.text.codes import after_break, number_of

Keys = NDArray[np.uint64]
# So many keys, of 8 bytes each, are sorted at once, and are kept off the disk.
KEYS_AT_ONCE = 1 << 20
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_SIEVE_BITS = 20


@dataclass(frozen=True)
class Profile:
    """For each key: its number of ``articles``, its ``peak`` uses in one, and its ``dispersion``.

    Dispersion is 1 minus Gries's deviation of proportions: 1 if each article has its share.
    """

    articles: Counts
    peak: Counts
    dispersion: NDArray[np.float64]
    indexes: Sequence[Positions]
    # For each key, one of ``indexes`` and the numbers that its words have there.
    examples: NDArray[np.int32]

    def spell(self, rows: NDArray[np.integer]) -> list[str]:
        """As a query would be typed: a possessive or an elided word has no space beside it."""
        texts = (
            " ".join(map(self.indexes[index].spelling, numbers))
            for index, *numbers in self.examples[rows].tolist()
        )
        return [re.sub(r" (?='s\b)|(?<=\w') ", "", text) for text in texts]


def key_of(word: str) -> int:
    return xxhash.xxh3_64_intdigest(word.encode())


def sorted_keys(selections: Sequence[Selection], n: int, words: int) -> Iterator[Keys]:
    """The key of every n-gram, in ascending pieces.

    The pieces are cut at the same keys for the same number of ``words``.
    """
    pieces = words // KEYS_AT_ONCE + 1
    firsts = np.array([(piece << 64) // pieces for piece in range(pieces)], np.uint64)
    chunks = [chunk for selection in selections for chunk in selection.chunks()]
    with tempfile.SpooledTemporaryFile(8 * KEYS_AT_ONCE) as file:
        offsets = []
        for keys in map_chunks(partial(_sort_keys, n), chunks):
            offsets.append(file.tell() + 8 * np.hstack([keys.searchsorted(firsts), len(keys)]))
            try:
                file.write(keys.tobytes())
            except OSError as error:
                raise StoreError(
                    f"Counting n-grams needs up to {8e-6 * words:,.0f} MB in "
                    f"{tempfile.gettempdir()}: {error.strerror}. Set TMPDIR to a roomier folder."
                ) from None
        for piece in range(pieces):
            content = bytearray()
            for start, stop in (chunk[piece : piece + 2].tolist() for chunk in offsets):
                file.seek(start)
                content += file.read(stop - start)
            keys = np.frombuffer(content, np.uint64)
            keys.sort()
            yield keys


def profile(selections: Sequence[Selection], n: int, keys: Keys, uses: Counts) -> Profile:
    """Describe the n-grams with these ascending ``keys``, whose total ``uses`` are known."""
    words = sum(selection.words for selection in selections)
    deviation, examples = np.zeros(len(keys)), np.zeros((len(keys), 1 + n), np.int32)

    def tallies() -> Iterator[Tally]:
        scan = partial(_profile_chunk, n, keys, uses, words)
        for index, selection in enumerate(selections if len(keys) else ()):
            for part, excess, numbers in map_chunks(scan, selection.chunks()):
                deviation[part.ids] += excess
                examples[part.ids, 0], examples[part.ids, 1:] = index, numbers
                yield part

    _, articles, peak = add_tallies(tallies(), len(keys))
    indexes = [selection.domain.positions for selection in selections]
    return Profile(articles, peak, 1 - deviation, indexes, examples)


@cached(LRUCache(8), lambda index: index.artifact.checksum, threading.Lock())
def _word_keys(index: Positions) -> Keys:
    """Each word's key, by its number. A sign has 0."""
    keys = np.fromiter(map(key_of, index.words.to_pylist()), np.uint64, len(index.words))
    return keys * ~are_signs(index)


def _keys_in(chunk: Chunk, n: int) -> tuple[Keys, NDArray[np.bool_]]:
    """The key of the n words from each place, and whether they are a selected n-gram."""
    size = max(len(chunk.codes) - n + 1, 0)
    words = _word_keys(chunk.index).take(number_of(chunk.codes))
    is_word = words != 0
    keys, counts = words[:size].copy(), (chunk.selected() & is_word)[:size]
    joins = is_word & ~after_break(chunk.codes)
    for step in range(1, n):
        keys *= _MULTIPLIER
        keys += words[step : step + size]
        counts &= joins[step : step + size]
    return keys, counts


def _sort_keys(n: int, chunk: Chunk) -> Keys:
    keys, counts = _keys_in(chunk, n)
    keys = keys[counts]
    keys.sort()
    return keys


def _profile_chunk(
    n: int, wanted: Keys, totals: Counts, words: int, chunk: Chunk
) -> tuple[Tally, NDArray[np.float64], NDArray[np.int32]]:
    keys, counts = _keys_in(chunk, n)
    # A table of the wanted keys' first bits rules most keys out more quickly than a search.
    sieve = np.zeros(1 << _SIEVE_BITS, bool)
    sieve[wanted >> 64 - _SIEVE_BITS] = True
    places = np.flatnonzero(counts & sieve.take((keys >> 64 - _SIEVE_BITS).view(np.int64)))
    rows = wanted.searchsorted(keys[places]).clip(max=len(wanted) - 1)
    is_wanted = wanted[rows] == keys[places]
    places, rows = places[is_wanted], rows[is_wanted]

    ids, articles, uses = count_by_article(rows, chunk.token_articles()[places])
    sizes = np.bincount(chunk.spans.articles - chunk.first_article, chunk.spans.lengths)
    excess = (uses / totals[ids] - sizes[articles] / words).clip(min=0)
    part, example = tally(ids, uses), np.empty(len(wanted), np.intp)
    example[rows] = places
    numbers = number_of(chunk.codes[example[part.ids, None] + np.arange(n)])
    return part, np.add.reduceat(excess, count_runs(ids)[0]), numbers
