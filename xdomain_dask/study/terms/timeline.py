"""A query's counterparts in every domain."""

from __future__ import annotations

from collections.abc import Mapping

import pandas as pd

from xdomain_dask.corpus import resolver
from xdomain_dask.errors import UnknownNameError, warn
from xdomain_dask.ranking.calibration import work_for
from xdomain_dask.ranking.pair import DomainPair
from xdomain_dask.ranking.query import ResolvedQuery
from xdomain_dask.study.terms.counterparts import Request, answer, stacked

# So many new bridges take about a minute.
WORTH_A_WARNING = 15


def follow(
    query: ResolvedQuery, pairs: Mapping[str, DomainPair | None], request: Request
) -> pd.DataFrame:
    """``pairs`` has each domain in order, with None for the query's own.

    A domain of which the target's filters leave nothing has one row, whose note says so.
    """
    resolver.check_fields([each.target for each in pairs.values() if each], request.target)
    work = work_for(request.method)
    waiting = sum(
        request.method in each.methods and not work.is_done(each) for each in pairs.values() if each
    )
    if waiting >= WORTH_A_WARNING:
        warn(
            f"Working out {waiting} bridges for the first time, which takes seconds for each. "
            f"A build with --pair '{query.domain.name}:*' does that on all its workers.",
            stacklevel=3,
        )
    frames, failures = [], []
    for pair in pairs.values():
        try:
            frames.append(answer(pair, query, request) if pair else _row_of_query(query))
        except UnknownNameError as error:
            failures.append(error)
            frames.append(pd.DataFrame({"note": [str(error)]}))
    if len(failures) == len(pairs) - 1:
        raise failures[0]
    return stacked("domain", list(pairs), frames)


def _row_of_query(query: ResolvedQuery) -> pd.DataFrame:
    row = {"rank": 1, "term": query.written, "note": "the query"}
    if query.support:
        uses, articles = query.support
        row |= {"count": uses, "base_uses": uses, "base_articles": articles}
    return pd.DataFrame([row])
