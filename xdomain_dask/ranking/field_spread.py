"""How the uses of a query and of each candidate spread over one field, such as the country.

The same delegation speaks of "Burma" in one period and of "Myanmar" in the other. A *profile* is
how much more of a term's articles than of all articles have each value of the field.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from xdomain_dask.corpus.candidate_pool import pool_of
from xdomain_dask.corpus.domain import Domain
from xdomain_dask.methods.ranking import Scores
from xdomain_dask.ranking.pair import DomainPair
from xdomain_dask.ranking.query import ResolvedQuery
from xdomain_dask.text.encoding import distinct
from xdomain_dask.text.filters import folded

# A field says something of terms if the values that both domains have cover so many articles,
# and if each value has so many articles on average.
LEAST_SHARED_ARTICLES, LEAST_ARTICLES_A_VALUE = 0.5, 3
# A candidate's profile keeps its strongest values, which hold nearly all of its weight.
KEPT_VALUES = 4
# Dates and identifiers differ between domains by their nature.
_NEVER = ("id", "date", "title")
_BATCH = 4000


class SharedField(NamedTuple):
    """For each article of the base and of the target, the number of its value, or -1."""

    base: NDArray[np.int32]
    target: NDArray[np.int32]

    @property
    def values(self) -> int:
        return int(self.target.max()) + 1


def spread_similarity(
    pair: DomainPair, query: ResolvedQuery, ids: NDArray[np.integer]
) -> Scores | None:
    """The inner products of the query's profile with those of the candidates."""
    field, usual = pair.base.cached(("shared field", pair.target.name), lambda: _with_shares(pair))
    if not len(usual):
        return None
    values, weights = pair.statistic("spread_profiles", lambda: _profiles(pair, field))
    articles: NDArray[np.integer]
    if query.term is None:
        articles = distinct(query.uses.articles)
    else:
        articles = pair.base.index.articles_with(query.term)
    counts = np.bincount(field.base[articles] + 1, minlength=len(usual) + 1)[1:]
    profile, is_stored = _excess(counts[None], usual)[0], ids < len(values)
    rows = ids * is_stored
    return (profile[values[rows].astype(np.intp)] * weights[rows]).sum(axis=1) * is_stored


def _with_shares(pair: DomainPair) -> tuple[SharedField, NDArray[np.float64]]:
    field = _shared_field(pair)
    return field, _shares(field.base, field.values)


def _shares(codes: NDArray[np.int32], values: int) -> NDArray[np.float64]:
    """Each value's share of the articles that have one."""
    return np.bincount(codes[codes >= 0], minlength=values) / max(int((codes >= 0).sum()), 1)


def _shared_field(pair: DomainPair) -> SharedField:
    """Of the fields that both domains have, the one whose values tell most articles apart."""

    def choose() -> NDArray[np.int32]:
        base, target = pair.base, pair.target
        names = sorted({*base.fields.names} & {*target.fields.names} - {*_NEVER})
        usable = filter(None, (_numbered(base, target, name) for name in names))
        none = SharedField(*(np.full(d.article_count, -1, np.int32) for d in (base, target)))
        return np.concatenate(max(usable, key=_entropy, default=none))

    codes = pair.statistic("spread_field", choose)
    return SharedField(*np.split(codes, [pair.base.article_count]))


def _numbered(base: Domain, target: Domain, name: str) -> SharedField | None:
    """None if the two share too little of the field, or if its values are too rare."""
    values = [{*map(folded, domain.fields.column(name).values)} for domain in (base, target)]
    numbers = {value: number for number, value in enumerate(sorted(values[0] & values[1]))}
    field = SharedField(_codes(base, name, numbers), _codes(target, name, numbers))
    for codes in field:
        least = max(LEAST_SHARED_ARTICLES * len(codes), LEAST_ARTICLES_A_VALUE * len(numbers))
        if len(numbers) < 2 or np.count_nonzero(codes >= 0) < least:
            return None
    return field


def _entropy(field: SharedField) -> float:
    counts = np.unique(field.target[field.target >= 0], return_counts=True)[1]
    return float(-counts @ np.log(counts / counts.sum()) / counts.sum())


def _codes(domain: Domain, field: str, numbers: dict[str, int]) -> NDArray[np.int32]:
    column, codes = domain.fields.column(field), np.full(domain.article_count, -1, np.int32)
    codes[column.articles] = np.array([numbers.get(folded(v), -1) for v in column.values])[
        column.codes
    ]
    return codes


def _profiles(pair: DomainPair, field: SharedField) -> NDArray[np.float32]:
    """(2, candidates, KEPT_VALUES): each candidate's strongest values, and their weights."""
    pool, size, pieces = pool_of(pair.target), field.values + 1, []
    usual = _shares(field.target, field.values)
    for start in range(0, len(pool), _BATCH):
        ids = np.arange(start, min(start + _BATCH, len(pool)))
        rows, articles, _ = pool.postings(ids)
        counts = np.bincount(rows * size + field.target[articles] + 1, minlength=len(ids) * size)
        excess = _excess(counts.reshape(-1, size)[:, 1:], usual)
        best = np.argsort(-excess, axis=1, kind="stable")[:, :KEPT_VALUES]
        pieces.append(np.stack([best, np.take_along_axis(excess, best, axis=1)]))
    return np.concatenate(pieces, axis=1, dtype=np.float32)


def _excess(counts: NDArray[np.integer], usual: NDArray[np.float64]) -> NDArray[np.float32]:
    """Roots of shares, as in Hellinger's distance. One article with a value is taken for chance."""
    shares = np.maximum(counts - 1, 0) / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    return np.maximum(np.sqrt(shares) - np.sqrt(usual), 0).astype(np.float32)
