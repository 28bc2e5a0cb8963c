"""The words that keep a query company, and those that it gained and lost."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from xdomain_dask.corpus import resolver
from xdomain_dask.corpus.domain import Domain
from xdomain_dask.corpus.occurrences import NEAR_WORDS, Occurrences, codes_around
from xdomain_dask.errors import SettingsError
from xdomain_dask.methods.alacarte import count_in_windows
from xdomain_dask.methods.association import log_likelihood, strength
from xdomain_dask.methods.ranking import top_k
from xdomain_dask.text.query import Filters

COUNTED_USES = 20_000
# A word must stand by the query this many times as often as chance has it.
LEAST_RATIO = 2.0
# G² with a chance of one in a hundred.
SIGNIFICANT = 6.63
FEWEST_ARTICLES = 4
FUNCTION_WORD = 3e-3


class CollocateCounts(NamedTuple):
    """For each term: its ``uses`` near the query, the ``articles`` with one, and its ``scores``.

    ``among`` is the number of the query's own articles.
    """

    uses: NDArray[np.int64]
    articles: NDArray[np.int64]
    scores: NDArray[np.float64]
    among: int


class Keyness(NamedTuple):
    """Terms, best first, and their ``uses`` and ``articles`` near the query on the other side."""

    terms: NDArray[np.intp]
    scores: NDArray[np.float64]
    uses: NDArray[np.int64]
    articles: NDArray[np.int64]


def count_collocates(domain: Domain, uses: Occurrences) -> CollocateCounts:
    """Each place in the text counts once, however many uses stand near it."""
    vocabulary, uses = domain.vocabulary, uses.sample(COUNTED_USES)
    distances = np.r_[-NEAR_WORDS:0, 1 : NEAR_WORDS + 1]
    codes, inside = codes_around(domain.positions, uses, distances)
    places = np.where(distances < 0, uses.firsts[:, None], uses.lasts[:, None]) + distances
    latest = np.searchsorted(uses.firsts, places, side="right") - 1
    inside &= (latest < 0) | (places > uses.lasts[latest])
    words = domain.terms_of(codes, inside)

    shape = 1, len(vocabulary)
    articles = count_in_windows(words, np.zeros(len(uses), int), uses.articles, shape)
    seen = words[inside][np.unique(places[inside], return_index=True)[1]]
    counts = np.bincount(seen[seen >= 0], minlength=len(vocabulary))
    spread = articles.toarray()[0].astype(np.int64)
    expected = vocabulary.frequencies * max(len(seen), 1)
    scores = np.where(counts >= LEAST_RATIO * expected, strength(spread, counts, expected), 0)
    return CollocateCounts(counts, spread, scores, uses.article_count)


def find_collocates(domain: Domain, query: str, filters: Filters, k: int) -> pd.DataFrame:
    company = count_collocates(domain, resolver.require(domain, query, filters))
    best = top_k(company.scores, k)
    best = best[company.scores[best] > 0]
    return pd.DataFrame(
        {
            "rank": np.arange(1, len(best) + 1),
            "word": pd.Series(domain.vocabulary.written[best], dtype=str),
            "score": company.scores[best],
            "uses": company.uses[best],
            "articles": company.articles[best],
        }
    )


def compare_collocates(
    domain: Domain, versus: Domain, query: str, filters: Filters, k: int
) -> pd.DataFrame:
    """The ``k`` words that ``domain`` has gained against ``versus``, and the ``k`` it has lost."""
    if domain is versus:
        raise SettingsError(f"domain and versus are both {domain.name}. Name two domains.")
    # Periods share no year, so years narrow only the side that has them.
    dated = [side for side in (domain, versus) if _has_years(side, filters)] or [domain, versus]
    sides = []
    for side in (domain, versus):
        own = filters if side in dated else replace(filters, years=None)
        sides.append((side, count_collocates(side, resolver.require(side, query, own))))
    gained, lost = _side(*sides[0], *sides[1], k), _side(*sides[1], *sides[0], k)
    swapped = {"uses": "versus_uses", "articles": "versus_articles"}
    lost = lost.rename(columns=swapped | {other: own for own, other in swapped.items()})
    both = pd.concat({"gained": gained, "lost": lost}, names=["change"])
    return both.droplevel(1).reset_index()


def _has_years(domain: Domain, filters: Filters) -> bool:
    chosen = resolver.chosen_articles(domain, Filters(years=filters.years))
    return chosen is not None and bool(chosen.any())


def keyness(here: Domain, ours: CollocateCounts, other: Domain, theirs: CollocateCounts) -> Keyness:
    """The words that keep the query company ``here``, and clearly less so in ``other``."""
    is_content = here.vocabulary.frequencies < FUNCTION_WORD
    terms = np.flatnonzero((ours.scores > 0) & (ours.articles >= FEWEST_ARTICLES) & is_content)
    known = other.vocabulary.ids
    same = np.array([known.get(term, -1) for term in here.vocabulary.terms[terms]], int)
    uses, articles = (np.where(same >= 0, each[same], 0) for each in theirs[:2])
    scores = log_likelihood(ours.articles[terms], ours.among, articles, theirs.among)
    is_clear = ours.articles[terms] * theirs.among >= LEAST_RATIO * articles * ours.among
    best = np.argsort(-scores, kind="stable")
    best = best[is_clear[best] & (scores[best] >= SIGNIFICANT)]
    return Keyness(terms[best], scores[best], uses[best], articles[best])


def _side(
    here: Domain, ours: CollocateCounts, other: Domain, theirs: CollocateCounts, k: int
) -> pd.DataFrame:
    found = keyness(here, ours, other, theirs)
    terms = found.terms[:k]
    return pd.DataFrame(
        {
            "rank": np.arange(1, len(terms) + 1),
            "word": pd.Series(here.vocabulary.written[terms], dtype=str),
            "score": found.scores[:k],
            "uses": ours.uses[terms],
            "articles": ours.articles[terms],
            "versus_uses": found.uses[:k],
            "versus_articles": found.articles[:k],
        }
    )
