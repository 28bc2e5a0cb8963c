"""What each word of a short text counts as in the target: itself, and its counterparts."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from difflib import SequenceMatcher

from xdomain_dask.errors import UnknownNameError
from xdomain_dask.methods.bm25 import idf
from xdomain_dask.ranking.query import ResolvedQuery
from xdomain_dask.ranking.rank import rank
from xdomain_dask.ranking.ranker import Ranker
from xdomain_dask.retrieval.search import Expansion, Word
from xdomain_dask.text.grammar import literal
from xdomain_dask.text.query import Filters

COUNTERPARTS = 8
CONFIDENCE_POWER = 0.25
LEAST_CONFIDENCE = 0.01
# A word that this share of the target's articles use needs no help.
COMMON = 0.3
# A word has gone out of use if its share of the articles fell by this factor.
FALL = 4
# Such a word's answers that are spelt nearly as it is are likely its other spellings.
RESPELT_AMONG = 50
RESPELT_LIKENESS = 0.75
RESPELT_WEIGHT = 0.9
# What other counterparts count for, where the word is as much in use as it was.
BESIDE_ITSELF = 0.5


def expand(ranker: Ranker, word: Word, filters: Filters, target: Filters) -> list[Expansion]:
    """``filters`` choose the word's uses in the base, and ``target`` the articles to judge by."""
    cased = Filters(match_case=filters.match_case)
    own = Expansion(ranker.target, word, word.query, word.query, filters=cased)
    share = len(own.hits.articles) / len(ranker.target.catalog)
    if share < COMMON:
        with suppress(UnknownNameError):  # Only the target knows it, or the filters leave no use.
            return [
                own,
                *_counterparts(
                    ranker, own, ResolvedQuery(ranker.base, word.query, filters), target
                ),
            ]
    return [own]


def _counterparts(
    ranker: Ranker, own: Expansion, asked: ResolvedQuery, target: Filters
) -> Iterator[Expansion]:
    assert asked.support
    here, there = len(ranker.base.catalog), len(ranker.target.catalog)
    has_gone = FALL * len(own.hits.articles) / there < asked.support[1] / here
    most_rarity = idf(asked.support[1], here)
    ranking = rank(ranker, asked, RESPELT_AMONG if has_gone else COUNTERPARTS, target=target)
    spelt = own.query.casefold()
    for row, sure in enumerate(ranking.confidence):
        is_likely = row < COUNTERPARTS and sure >= LEAST_CONFIDENCE
        weight = is_likely * sure**CONFIDENCE_POWER * (1 if has_gone else BESIDE_ITSELF)
        spellings = [s for s in ranking.spellings(row) if s.casefold() != spelt]
        if not spellings or (ranking.is_query(row) and not has_gone):
            continue
        if has_gone and (alike := [s for s in spellings if _is_respelt(spelt, s.casefold())]):
            weight, spellings = max(weight, RESPELT_WEIGHT), alike + spellings
        if weight:
            cased = Filters(match_case=ranking.is_case_variant(row))
            query = "|".join(map(literal, dict.fromkeys(spellings[:COUNTERPARTS])))
            yield Expansion(own.domain, own.word, spellings[0], query, weight, cased, most_rarity)


def _is_respelt(word: str, other: str) -> bool:
    """Numbers that differ in one digit are different numbers.

    >>> _is_respelt("theory", "theorie"), _is_respelt("2010", "2000")
    (True, False)
    """
    has_digit = any(map(str.isdigit, word))
    return not has_digit and SequenceMatcher(None, word, other).ratio() > RESPELT_LIKENESS
