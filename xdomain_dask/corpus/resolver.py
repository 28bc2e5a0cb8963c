"""The one way from a query and its filters to all of its uses in a domain."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from xdomain_dask.corpus.chunks import Chunk, map_chunks
from xdomain_dask.corpus.domain import Domain
from xdomain_dask.corpus.no_uses import NoUsesError, check_fields, why_no_articles, why_no_uses
from xdomain_dask.corpus.occurrences import Occurrences, find_spelling
from xdomain_dask.corpus.query_plan import QueryPlan
from xdomain_dask.corpus.selection import Selection, narrow
from xdomain_dask.text.filters import Filters

__all__ = ["NoUsesError", "check_fields"]


def select(domain: Domain, query: str, filters: Filters) -> Occurrences:
    """The uses of ``query`` that pass the filters. There may be none."""
    plan = QueryPlan.of(domain, query, filters)
    if plan.cost > max(domain.positions.starts[-1], 1):  # Thousands of words, each looked up.
        uses = Occurrences.joined(list(map_chunks(plan.find, Selection.whole(domain).chunks())))
    else:
        uses = plan.find(Chunk.of_domain(domain.positions))
    return selection_of(domain, filters).keep(uses)


def require(domain: Domain, query: str, filters: Filters) -> Occurrences:
    """:func:`select`, or an error that says why there is none."""
    check_fields([domain], filters)
    uses = select(domain, query, filters)
    if not len(uses):
        raise why_no_uses([domain], query, filters).as_error()
    return uses


def uses_of(domain: Domain, query: str, *, match_case: bool = False) -> Occurrences:
    return select(domain, query, Filters(match_case=match_case))


def uses_of_term(domain: Domain, term: int) -> Occurrences:
    return find_spelling(domain.positions, domain.vocabulary.terms[term])


def selection_of(domain: Domain, filters: Filters) -> Selection:
    """The domain's articles and turns that pass the filters."""
    return narrow([Selection.whole(domain)], filters)[0]


def require_articles(domain: Domain, filters: Filters) -> NDArray[np.bool_]:
    """Which articles pass the filters, or an error that says which filter leaves none."""
    check_fields([domain], filters)
    articles = selection_of(domain, filters).articles
    if not articles.any():
        raise why_no_articles([Selection.whole(domain)], filters).as_error()
    return articles
