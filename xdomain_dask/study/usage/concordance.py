"""A query's uses as lines of the articles' own text."""

from __future__ import annotations

import warnings
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from xdomain_dask.corpus import resolver
from xdomain_dask.corpus.domain import Domain
from xdomain_dask.corpus.occurrences import Occurrences, codes_around
from xdomain_dask.corpus.offsets import LocatedArticle, Span, around
from xdomain_dask.errors import SettingsError, XDomainWarning, quoted
from xdomain_dask.store.kinds.positions import FLAG_BITS
from xdomain_dask.text.query import Filters

COLUMNS = ["domain", "id", "date", "title", "before", "match", "after"]
SORTS = ("date", "left", "right", "random")
SORTED_WORDS = {"left": np.array([-1, -2, -3]), "right": np.array([1, 2, 3])}
_LAST_DAY = 99_999_999


def find_lines(
    domains: Sequence[Domain], query: str, filters: Filters, *, k: int, sort: str, width: int
) -> pd.DataFrame:
    if sort not in SORTS:
        raise SettingsError(f"There is no sort {quoted(sort)}. Choose {', '.join(SORTS)}.")
    resolver.check_fields(domains, filters)
    found = [resolver.select(domain, query, filters) for domain in domains]
    total = sum(map(len, found))
    if not total:
        message = resolver.why_none(domains, query, filters)
        if filters and any(len(resolver.uses_of(domain, query)) for domain in domains):
            raise resolver.NoUsesError(message)
        warnings.warn(message, XDomainWarning, stacklevel=3)
    articles = sum(uses.article_count for uses in found)
    if sort == "random":
        found = _sample(found, k)

    keyed = sorted(
        (key, number, row)
        for number, (domain, uses) in enumerate(zip(domains, found, strict=True))
        for key, row in _first_keys(domain, uses, sort, k)
    )[:k]
    lines = {}
    for number, (domain, uses) in enumerate(zip(domains, found, strict=True)):
        rows = sorted(row for _, own, row in keyed if own == number)
        located = locate(domain, uses[np.array(rows, int)])
        for row, (article, text, span) in zip(rows, located, strict=True):
            heading = domain.name, article["id"], article["date"], article["title"]
            lines[number, row] = (*heading, *around(text, span, width))
    table = pd.DataFrame([lines[number, row] for _, number, row in keyed], columns=COLUMNS)
    table.attrs |= {"uses": total, "articles": articles}
    return table


def find_matches(
    domain: Domain, position: int, text: str, query: str, filters: Filters
) -> list[Span]:
    """The bounds of the query's uses in one article's text, if they can be found in it."""
    uses = resolver.select(domain, query, filters)
    uses, located = uses[uses.articles == position], LocatedArticle(domain, position, text)
    spans = located.spans(uses.firsts.tolist(), uses.lasts.tolist()) if len(uses) else []
    return spans if located.text == text else []


def locate(domain: Domain, uses: Occurrences) -> Iterator[tuple[dict[str, Any], str, Span]]:
    """Each use's article, a text to show, and the use's bounds in that."""
    positions, starts = np.unique(uses.articles, return_index=True)
    articles = domain.catalog.articles(positions.tolist()) if len(uses) else []
    bounds = [*starts.tolist(), len(uses)]
    firsts, lasts = uses.firsts.tolist(), uses.lasts.tolist()
    for number, (position, article) in enumerate(zip(positions.tolist(), articles, strict=True)):
        located = LocatedArticle(domain, position, article["text"])
        own = slice(bounds[number], bounds[number + 1])
        spans = located.spans(firsts[own], lasts[own])
        yield from ((article, located.text, span) for span in spans)


def _sample(found: list[Occurrences], k: int) -> list[Occurrences]:
    bounds = np.cumsum([0, *map(len, found)])
    chosen = np.sort(np.random.default_rng(0).choice(bounds[-1], min(k, bounds[-1]), replace=False))
    parts = np.split(chosen, chosen.searchsorted(bounds[1:-1]))
    return [uses[part - first] for uses, part, first in zip(found, parts, bounds, strict=False)]


def _first_keys(
    domain: Domain, uses: Occurrences, sort: str, k: int
) -> list[tuple[tuple[Any, ...], int]]:
    """The first ``k`` uses in order, each with a key that compares across domains."""
    if not len(uses):
        return []
    days = domain.fields.days[uses.articles]
    days[days == 0] = _LAST_DAY
    if sort not in SORTED_WORDS:
        rows = _least(days, k)
        rows = rows[np.argsort(days[rows], kind="stable")[:k]]
        return [((day,), row) for day, row in zip(days[rows].tolist(), rows.tolist(), strict=True)]
    codes, inside = codes_around(domain.positions, uses, SORTED_WORDS[sort])
    numbers = np.where(inside, codes >> FLAG_BITS, -1)
    rows = _least(numbers[:, 0], k)
    rows = rows[np.lexsort((days[rows], *numbers[rows].T[::-1]))[:k]]
    spell = domain.positions.spelling
    return [
        ((*(spell(n) if n >= 0 else "" for n in numbers[row].tolist()), int(days[row])), row)
        for row in rows.tolist()
    ]


def _least(values: NDArray[np.integer], k: int) -> NDArray[np.intp]:
    """The places of the ``k`` least values and of those that tie with them."""
    k = min(k, len(values))
    return np.flatnonzero(values <= np.partition(values, k - 1)[k - 1])
