"""Telling the terms that belong to a text's apparatus or to its scanning, and not to its language.

Some of them are good counterparts, as "kg" is for "Pfund". In a list of changes they only crowd
out the words that a reader came for.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow.compute as pc
from numpy.typing import NDArray

from xdomain_dask.corpus.domain import Domain
from xdomain_dask.corpus.occurrences import Occurrences, codes_around, find_spelling
from xdomain_dask.corpus.phrase_candidates import FRAGMENT_SHARE
from xdomain_dask.corpus.selection import Selection
from xdomain_dask.store.kinds.words import WordText
from xdomain_dask.text.codes import Case, after_break, case_of, number_of

# So many uses of each term are read, with so many words on each side.
READ_USES, READ_REACH = 60, 10
# An abbreviation has so many letters at most, and its full stop in this share of its uses.
LONGEST_ABBREVIATION, STOPPED_SHARE = 6, 0.95
# A unit or a label has so many letters at most, and a number beside this share of its uses.
LONGEST_UNIT, NUMBERED_SHARE = 3, 0.65
# In this share of its uses, a remark to a speaker's name follows capitals and ends the clause.
REMARK_SHARE = 0.4
# A word of headings has this share of its uses in a run of capitals, as in "PROOF ONLY".
HEADING_SHARE = 0.6
# Around a scanning error, this share of the words is garbled, and so many times the usual share.
GARBLED_SHARE, GARBLED_RATIO = 0.035, 3
# A word is taken for garbled if its domain has fewer uses of it than this.
GARBLED_USES = 5
# A word this frequent, such as an article, can stand before a whole phrase every time.
ARTICLE_FREQUENCY = 5e-3


class _Lexicon(NamedTuple):
    """Each array has a value for each of a domain's words."""

    is_number: NDArray[np.bool_]
    is_rare: NDArray[np.bool_]
    is_frequent: NDArray[np.bool_]
    garbled_share: float


def is_apparatus(selections: Sequence[Selection], spellings: Sequence[str]) -> NDArray[np.bool_]:
    """Which terms are abbreviations, units, headings, scanning errors or cut-off phrases."""
    if not len(spellings):
        return np.zeros(0, bool)
    tallies = pd.concat(_tally(s, spellings) for s in selections).groupby(level=0).sum()
    shares = tallies.div(tallies["uses"].clip(lower=1), axis=0)
    letters = np.array([len(spelling.rpartition(" ")[2]) for spelling in spellings])
    is_phrase = np.array([" " in spelling for spelling in spellings])
    is_stopped = (shares["stopped"] >= STOPPED_SHARE) | (shares["remark"] >= REMARK_SHARE)
    is_abbreviation = is_stopped & (
        letters <= np.where(is_phrase, LONGEST_UNIT, LONGEST_ABBREVIATION)
    )
    is_unit = (shares["numbered"] >= NUMBERED_SHARE) & (letters <= LONGEST_UNIT)
    is_cut_off = is_phrase & (shares["continued"] >= FRAGMENT_SHARE)
    is_heading, is_error = shares["heading"] >= HEADING_SHARE, shares["garbled"] >= 1
    return (is_abbreviation | is_unit | is_cut_off | is_heading | is_error).to_numpy()


def _tally(selection: Selection, spellings: Sequence[str]) -> pd.DataFrame:
    """For each term, how many of some of its uses show each sign."""
    index, lexicon = selection.domain.positions, _lexicon(selection.domain)
    samples = [selection.keep(find_spelling(index, each)).sample(READ_USES) for each in spellings]
    uses = Occurrences.joined(samples)
    terms = np.repeat(np.arange(len(samples)), list(map(len, samples)))
    codes, inside = codes_around(index, uses, np.r_[-READ_REACH:0, 1 : READ_REACH + 1])
    words, is_lower = number_of(codes), case_of(codes) == Case.LOWER
    before, after, own = READ_REACH - 1, READ_REACH, index.codes_at(uses.firsts)
    is_stopped = after_break(codes[:, after]) & inside[:, after]
    follows = ~after_break(codes[:, after]) & inside[:, after]
    is_small, is_capitals = case_of(own) == Case.LOWER, case_of(own) == Case.UPPER
    garbled = (lexicon.is_rare[words] & is_lower & inside).mean(axis=1)
    signs = {
        "uses": np.ones(len(uses)),
        "stopped": is_stopped & ~is_capitals,
        "heading": is_capitals & follows & (case_of(codes[:, after]) == Case.UPPER),
        "numbered": (lexicon.is_number[words] & inside)[:, before - 1 : after + 1].any(axis=1),
        "remark": is_stopped & is_small & (case_of(codes[:, before]) == Case.UPPER),
        "garbled": garbled / max(GARBLED_SHARE, GARBLED_RATIO * lexicon.garbled_share),
    }
    tallies = pd.DataFrame({n: np.bincount(terms, v, len(samples)) for n, v in signs.items()})
    leads = ~after_break(own) & is_lower[:, before] & ~lexicon.is_frequent[words[:, before]]
    continued = np.zeros(len(samples))
    for column, is_joined in ((before, leads), (after, follows)):
        pairs = terms[is_joined] * len(index.words) + words[is_joined, column]
        pairs, counts = np.unique(pairs, return_counts=True)
        np.maximum.at(continued, pairs // len(index.words), counts)
    return tallies.assign(continued=continued)


def _lexicon(domain: Domain) -> _Lexicon:
    def describe() -> _Lexicon:
        words, counts = domain.positions.words, domain.positions.word_counts[0]
        is_number = np.asarray(pc.match_substring_regex(words, r"^\pN"))
        is_rare = np.asarray(pc.utf8_is_alpha(words)) & (counts < GARBLED_USES)
        capitals = WordText(domain.artifact("words")).lexicon(["capitals"])[0].to_numpy()
        is_small = capitals[domain.positions.ids.read()] == 0
        share = counts[is_rare & is_small].sum() / counts.sum()
        return _Lexicon(is_number, is_rare, counts >= ARTICLE_FREQUENCY * counts.sum(), share)

    return domain.cached("apparatus lexicon", describe)
