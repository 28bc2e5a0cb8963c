"""The words around uses, counted and weighed as a stored term's contexts are."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from xdomain_dask.corpus.domain import Domain
from xdomain_dask.corpus.occurrences import Occurrences, codes_around
from xdomain_dask.methods.contexts import (
    CHANNELS,
    NAME_CAPITALS,
    NEAR_WORDS,
    Contexts,
    Windows,
    weigh_contexts,
)
from xdomain_dask.text.codes import after_break
from xdomain_dask.text.phrases import PHRASE_WORDS, pack

_REACH = NEAR_WORDS + PHRASE_WORDS - 1
_DISTANCES = np.arange(-_REACH, NEAR_WORDS + 1)


def contexts_of(domain: Domain, groups: Sequence[Occurrences]) -> Contexts:
    """Each group's strongest contexts."""
    frequencies = domain.vocabulary.frequencies
    counted = count_contexts(domain, groups)
    return {c.name: weigh_contexts(counted[c.name], frequencies, c) for c in CHANNELS}


def stored_contexts(domain: Domain, terms: NDArray[np.integer]) -> Contexts:
    columns = len(domain.vocabulary)
    return {c.name: domain.contexts(c.name).by_term.rows(terms, columns) for c in CHANNELS}


def count_contexts(domain: Domain, groups: Sequence[Occurrences]) -> Contexts:
    """In how many articles each term stands by each group's uses."""
    uses = Occurrences.joined(groups)
    owners = np.repeat(np.arange(len(groups)), list(map(len, groups)))
    windows = Windows(owners, uses.articles, *windows_of(domain, uses))
    shape = len(groups), len(domain.vocabulary)
    return {channel.name: windows.counts(channel, shape) for channel in CHANNELS}


def windows_of(domain: Domain, uses: Occurrences) -> tuple[NDArray[np.int32], NDArray[np.bool_]]:
    """The terms on both sides of each use, or -1; and whether punctuation follows it.

    A name's last word stands for the whole name, and a word is no context of its own.
    """
    codes, inside = codes_around(domain.positions, uses, _DISTANCES)
    terms = domain.terms_of(codes, inside)
    is_word = uses.firsts == uses.lasts
    before = terms[:, PHRASE_WORDS - 1 : _REACH].copy()
    own = slice(_REACH - PHRASE_WORDS + 1, _REACH + 1)
    for length, named in _name_lengths(domain, terms[:, own], codes[:, own]):
        rows = np.flatnonzero(named & is_word)
        before[rows] = terms[rows, PHRASE_WORDS - length : _REACH - length + 1]
    words = np.hstack([before, terms[:, _REACH + 1 :]])
    words[words == np.where(is_word, terms[:, _REACH], -1)[:, None]] = -1
    return words, after_break(codes[:, _REACH + 1])


def _name_lengths(
    domain: Domain, terms: NDArray[np.int32], codes: NDArray[np.int32]
) -> list[tuple[int, NDArray[np.bool_]]]:
    """For each length of a stored name, which rows of words end in one."""
    names = domain.cached("names", lambda: _name_keys(domain))
    found, joined = [], np.ones(len(terms), bool)
    for length in range(2, PHRASE_WORDS + 1) if len(names) else ():
        joined &= ~after_break(codes[:, 1 - length]) & (terms[:, -length] >= 0)
        keys = pack(terms[:, -length:])
        found.append((length, joined & (names.take(names.searchsorted(keys), mode="clip") == keys)))
    return found


def _name_keys(domain: Domain) -> NDArray[np.uint64]:
    vocabulary = domain.vocabulary
    spelt = (term.split(" ") for term in vocabulary.terms[vocabulary.capitals > NAME_CAPITALS])
    rows = [
        [-1] * (PHRASE_WORDS - len(words)) + [vocabulary.ids.get(word, -1) for word in words]
        for words in spelt
        if len(words) > 1
    ]
    return np.sort(pack(np.array(rows, np.int64).reshape(-1, PHRASE_WORDS)))
