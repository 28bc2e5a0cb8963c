"""Telling the candidates that are no words or names in their own right, from how they are used."""

from __future__ import annotations

from collections.abc import Callable
from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from xdomain_dask.corpus.candidate_table import CandidateTable
from xdomain_dask.methods.contexts import NAME_CAPITALS
from xdomain_dask.text.codes import Case

# A heading's word stands beside another word in capitals so often, and "NATO" does not.
AMONG_CAPITALS = 0.85
# A part of names has a capital on the same side so often, as "Ltd" and "Mr" have.
BESIDE_NAMES = 0.88
# Scanning errors come in runs. A short word is one if so many of the ten words on each side are
# unknown, and so many times as many as elsewhere. Real words reach about 2% in clean English.
NOISE_REACH, NOISY_SHARE, NOISY_RATIO, LONGEST_NOISE = 10, 0.04, 5, 5


class Scrap(IntEnum):
    NONE = 0
    NUMBER = 1
    HEADING = 2
    PART_OF_NAMES = 3
    SCANNING_ERROR = 4


def find_scraps(table: CandidateTable, is_person: Callable[[int], bool]) -> NDArray[np.int8]:
    """Each candidate's :class:`Scrap`. A surname follows other names, and is whole all the same."""
    sample, scraps = table.sample, np.zeros(len(table), np.int8)
    scraps[: table.terms][_is_noisy(table)] = Scrap.SCANNING_ERROR
    for candidate in np.flatnonzero(table.capitals > NAME_CAPITALS).tolist():
        places, written = table.places(candidate), table.written[candidate]
        ends = places + len(table.ngrams[candidate])
        before = np.where(sample.after_break[places], -1, sample.cases[places - 1])
        after = np.where(sample.after_break[ends], -1, sample.cases[ends])
        in_capitals = np.count_nonzero((before == Case.UPPER) | (after == Case.UPPER))
        known = np.count_nonzero((before >= 0) | (after >= 0))
        if written.isupper() and in_capitals > AMONG_CAPITALS * known:
            scraps[candidate] = Scrap.HEADING
        elif len(places):
            sides = (np.count_nonzero(side > Case.LOWER) for side in (before, after))
            is_part = max(sides) >= BESIDE_NAMES * len(places) and not is_person(candidate)
            scraps[candidate] = Scrap.PART_OF_NAMES if is_part else Scrap.NONE
    is_upper = np.array([written.isupper() for written in table.written.tolist()])
    is_acronym = is_upper & (scraps != Scrap.HEADING)
    for candidate in np.flatnonzero(is_acronym).tolist():
        if not is_acronym[list(table.ngrams[candidate])].all():
            scraps[candidate] = Scrap.HEADING
    is_number = [not word[0].isalpha() or _is_letter(word) for word in table.spellings.tolist()]
    scraps[is_number] = Scrap.NUMBER
    return scraps


def _is_letter(word: str) -> bool:
    """One character is a word in Chinese and Japanese, whose scripts have no case."""
    return len(word) == 1 and word != word.upper()


def _is_noisy(table: CandidateTable) -> NDArray[np.bool_]:
    sample = table.sample
    sums = np.zeros(table.terms, np.int64)
    unknown = np.flatnonzero(sample.is_unknown_word)
    for step in range(-NOISE_REACH, NOISE_REACH + 1):
        beside = sample.words.take(unknown + step, mode="clip")
        sums += np.bincount(beside + 1, minlength=table.terms + 1)[1:]
    # A few are taken off, so that a rare word needs more than a chance meeting.
    shares = (sums - 2 * np.sqrt(sums)) / (2 * NOISE_REACH * sample.counts.clip(min=1))
    is_noisy = shares >= max(NOISY_SHARE, NOISY_RATIO * sample.is_unknown_word.mean())
    is_short = np.array([len(term) <= LONGEST_NOISE for term in sample.vocabulary.terms])
    return is_noisy & is_short & (sample.vocabulary.capitals <= NAME_CAPITALS)
