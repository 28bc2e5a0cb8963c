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
LEAST_COVERAGE = 0.1


def is_doubtful(expansion: Expansion) -> bool:
    return isinstance(expansion, Counterpart) and expansion.confidence < LIKELY_CONFIDENCE


def coverage(domain: Domain, expansions: Sequence[Expansion]) -> NDArray[np.float64]:
    """For each article, the share of the words' idf that it has as such or as likely counterparts.

    A match of a phrase covers the words in it.
    """
    articles, words = len(domain.catalog), {expansion.word.query for expansion in expansions}
    covered, total = np.zeros(articles), 0.0
    for word in sorted(w for w in words if not any(holds(w, part) for part in words - {w})):
        is_covered, having = np.zeros(articles, bool), 0
        for expansion in expansions:
            if holds(expansion.word.query, word) and not is_doubtful(expansion):
                is_covered[expansion.hits.articles] = True
                having = max(having, len(expansion.hits.articles))
        covered += idf(having, articles) * is_covered
        total += idf(having, articles)
    return covered / (total or 1)
