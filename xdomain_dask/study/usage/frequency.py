"""How often queries are used, by domain, year or field."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from xdomain_dask.corpus import resolver
from xdomain_dask.corpus.domain import Domain
from xdomain_dask.errors import InputError, SettingsError, XDomainWarning, quoted
from xdomain_dask.store.kinds.fields import count_values
from xdomain_dask.text.query import Filters, folded

COLUMNS = ["query", "group", "uses", "articles", "per_million"]


class _Members(NamedTuple):
    """Pairs of an article of one domain and a group that it belongs to."""

    articles: NDArray[np.integer]
    groups: NDArray[np.integer]


def count_uses(
    domains: Sequence[Domain], queries: Sequence[str], per: str, filters: Filters
) -> pd.DataFrame:
    if not isinstance(per, str) or not per.strip():
        raise SettingsError(f'per must be "domain", "year" or a field, not {quoted(per)}.')
    resolver.check_fields(domains, filters)
    labels, members = _groups(domains, folded(per))
    members = [_chosen(domain, own, filters) for domain, own in zip(domains, members, strict=True)]

    def by_group(amounts: list[NDArray[Any]]) -> NDArray[np.int64]:
        sums = (
            np.bincount(own.groups, each[own.articles], len(labels))
            for own, each in zip(members, amounts, strict=True)
        )
        return np.sum(list(sums), axis=0).astype(np.int64)

    lengths = [np.diff(domain.positions.starts) for domain in domains]
    words = by_group(lengths)
    # A year or a value with no article is no evidence of disuse, so it has no row.
    shown = np.flatnonzero(words) if words.any() and folded(per) != "domain" else range(len(labels))
    frames = []
    for query in queries:
        try:
            found = [resolver.select(domain, query, filters).articles for domain in domains]
        except InputError as error:
            if len(queries) == 1:
                raise
            frames.append(pd.DataFrame({"query": [query], "note": [str(error)]}))
            continue
        if not any(map(len, found)) and (filters or resolver.is_no_word(domains[0], query)):
            message = resolver.why_none(domains, query, filters)
            warnings.warn(message, XDomainWarning, stacklevel=3)
        counts = [np.bincount(f, minlength=len(n)) for f, n in zip(found, lengths, strict=True)]
        uses = by_group(counts)
        columns = labels, uses, by_group([c > 0 for c in counts]), 1e6 * uses / words.clip(min=1)
        table = dict(zip(COLUMNS, [query, *columns], strict=True))
        frames.append(pd.DataFrame(table).iloc[shown])
    table = pd.concat(frames, ignore_index=True)
    if "note" not in table:
        return table
    table = table.reindex(columns=[*COLUMNS, "note"]).fillna({"note": ""})
    years = {"group": "Int64"} if folded(per) == "year" else {}
    return table.astype({"uses": "Int64", "articles": "Int64", **years})


def _chosen(domain: Domain, members: _Members, filters: Filters) -> _Members:
    chosen = resolver.chosen_articles(domain, filters)
    if chosen is None:
        return members
    return _Members(*(column[chosen[members.articles]] for column in members))


def _groups(domains: Sequence[Domain], per: str) -> tuple[Any, list[_Members]]:
    """Each group's label, which is missing for the articles that have no year or value."""
    everyone = [np.arange(len(domain.positions.starts) - 1) for domain in domains]
    if per == "domain":
        members = [_Members(own, np.full(len(own), n)) for n, own in enumerate(everyone)]
        return [domain.name for domain in domains], members
    if per == "year":
        years = np.unique(np.concatenate([domain.fields.years for domain in domains]))
        members = [
            _Members(own, years.searchsorted(domain.fields.years))
            for domain, own in zip(domains, everyone, strict=True)
        ]
        return years if years[0] else pd.array([None, *years[1:]], "Int64"), members
    resolver.check_field(domains, per)
    return _by_field(domains, per, everyone)


def _by_field(
    domains: Sequence[Domain], field: str, everyone: list[NDArray[np.intp]]
) -> tuple[list[str | None], list[_Members]]:
    """Values that differ only in case or spaces are one, under their commonest spelling."""
    columns = [domain.fields.column(field) for domain in domains]
    usual = {folded(value): value for value, _ in reversed(count_values(columns).most_common())}
    numbers = {key: number for number, key in enumerate(sorted(usual))}
    members = []
    for column, articles in zip(columns, everyone, strict=True):
        groups = np.array([numbers[folded(value)] for value in column.values], int)[column.codes]
        lacking = np.setdiff1d(articles, column.articles)
        pairs = np.r_[column.articles, lacking], np.r_[groups, np.full(len(lacking), len(numbers))]
        members.append(_Members(*np.unique(pairs, axis=1)))
    return [*map(usual.get, numbers), None], members
