"""Running text of whole articles as integer arrays."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from xdomain_dask.text.codes import after_break, case_of, number_of


@dataclass(frozen=True)
class WordBlock:
    """The ``codes`` of running text, numbered by word id. ``offsets`` bounds its articles."""

    codes: NDArray[np.int32]
    offsets: NDArray[np.int64]

    @property
    def ids(self) -> NDArray[np.int32]:
        return number_of(self.codes)

    @property
    def cases(self) -> NDArray[np.int32]:
        return case_of(self.codes)

    @property
    def after_break(self) -> NDArray[np.bool_]:
        """True where an article starts, or punctuation came before."""
        return after_break(self.codes)


@dataclass(frozen=True)
class TermBlock:
    """Term ids of running text. A phrase is marked beside its words, and never replaces them.

    Attributes
    ----------
    words : (tokens,)
        The term id of each word, or -1 for one too rare to be a term.
    after_break : (tokens,)
        True where an article starts, or punctuation came before.
    offsets : (articles + 1,)
        Where each article starts.
    phrase_starts, phrase_lengths, phrases : (occurrences,)
        Every occurrence of a phrase, by its start. They may overlap.
    """

    words: NDArray[np.int32]
    after_break: NDArray[np.bool_]
    offsets: NDArray[np.int64]
    phrase_starts: NDArray[np.int32]
    phrase_lengths: NDArray[np.int8]
    phrases: NDArray[np.int32]

    @property
    def article_of(self) -> NDArray[np.int32]:
        """For each token, its article's number in the block."""
        lengths = np.diff(self.offsets)
        return np.repeat(np.arange(len(lengths), dtype=np.int32), lengths)

    def occurrences(self) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
        """The article and the term id of every known word and every phrase."""
        articles, known = self.article_of, self.words >= 0
        return (
            np.concatenate([articles[known], articles[self.phrase_starts]]),
            np.concatenate([self.words[known], self.phrases]),
        )

    def merged(self, chosen: NDArray[np.bool_]) -> tuple[NDArray[np.int32], NDArray[np.int64]]:
        """Term ids and article offsets, with the ``chosen`` phrases in place of their words.

        Rare words are left out, and so is a phrase that overlaps an earlier chosen one.
        """
        starts, phrases = self.phrase_starts[chosen], self.phrases[chosen]
        stops = starts + self.phrase_lengths[chosen]
        free = starts >= np.maximum.accumulate(np.concatenate([[0], stops]))[:-1]
        starts, stops = starts[free], stops[free]
        terms = self.words.copy()
        terms[starts] = phrases[free]
        while len(starts := starts + 1):
            starts, stops = starts[starts < stops], stops[starts < stops]
            terms[starts] = -1
        kept = np.flatnonzero(terms >= 0)
        return terms[kept], np.searchsorted(kept, self.offsets)
