"""How much of a short text each article answers, leaving doubtful counterparts aside.

A search always has a best article. This tells whether that one is an answer.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from xdomain_dask.corpus.domain import Domain
from xdomain_dask.methods.bm25 import idf
from xdomain_dask.methods.translation import LIKELY_CONFIDENCE
from xdomain_dask.retrieval.expansion import Counterpart, holds
from xdomain_dask.retrieval.search import Expansion

# An article fits a text if it covers this much of it, which one of two words seldom does.
FITTING_COVERAGE = 0.6
# With less than this it has only words such as "the", and is a guess.
LEAST_COVERAGE = 0.15
# Even its best article has only a part of a long text, which so counts as this many rare words.
ENOUGH_RARE_WORDS = 3


def is_doubtful(expansion: Expansion) -> bool:
    return isinstance(expansion, Counterpart) and expansion.confidence < LIKELY_CONFIDENCE


def coverage(domain: Domain, expansions: Sequence[Expansion]) -> NDArray[np.float64]:
    """For each article, the share of the words that it has as such or as likely counterparts.

    Rare words count for more. A match of a phrase covers the words in it. A phrase with a share
    above 1 stands in for its words and is matched as a whole, as "asylum seekers" is.
    """
    articles, shares = len(domain.catalog), dict(expansion.word for expansion in expansions)
    wholes = [phrase for phrase, share in shares.items() if share > 1]
    free = [w for w, share in shares.items() if share == 1 and not any(holds(p, w) for p in wholes)]
    covered, total = np.zeros(articles), 0.0
    for word in (*wholes, *free):
        is_covered, having = np.zeros(articles, bool), 0
        for expansion in expansions:
            if holds(expansion.word.query, word) and not is_doubtful(expansion):
                is_covered[expansion.hits.articles] = True
                having = max(having, len(expansion.hits.articles))
        # In a few long articles nearly every word has an idf of 0, and must still count.
        weight = shares[word] * (1 + idf(having, articles))
        covered += weight * is_covered
        total += weight
    return covered / (min(total, ENOUGH_RARE_WORDS * (1 + idf(1, articles))) or 1)
