"""Dated passages that show a query in use."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from xdomain_dask.corpus.domain import Domain
from xdomain_dask.corpus.occurrences import Occurrences, codes_around
from xdomain_dask.corpus.offsets import Span, around
from xdomain_dask.errors import UnknownNameError
from xdomain_dask.ranking.query import ResolvedQuery
from xdomain_dask.study.subcorpus import Subcorpus
from xdomain_dask.study.usage.concordance import locate
from xdomain_dask.text.codes import number_of
from xdomain_dask.text.filters import Filters

COLUMNS = ["domain", "id", "date", "title", "passage", "start", "stop"]
REACH = 140  # Characters on each side of the term.
SUPPORT_WORDS = 6  # A context this near the use is sure to be shown.
# Articles read for each passage shown, to choose the ones that bear out the shared contexts.
ARTICLES_A_PASSAGE = 2
# A passage is a reprint if an earlier one has this share of its runs of three words.
REPRINT_SHARE = 0.7

# How many of the wanted contexts stand by a use; its article; a text; its bounds in that.
Passage = tuple[int, dict[str, Any], str, Span]


def find_passages(query: ResolvedQuery, *, k: int, contexts: Collection[str] = ()) -> pd.DataFrame:
    """Up to ``k`` passages from different articles, best where ``contexts`` stand near the use.

    ``passage[start:stop]`` is the use itself.
    """
    return passages_of(query.domain, query.uses, k=k, contexts=contexts)


def passages_in(part: Subcorpus, query: str, filters: Filters, k: int) -> pd.DataFrame:
    """``k`` passages in order of date, taken in turn from the domains that have a use."""
    domains, resolved = [selection.domain for selection in part.selections], []
    for domain in domains:
        try:
            resolved.append(ResolvedQuery(domain, query, filters))
        except UnknownNameError:
            if len(domains) == 1:
                raise
    if not resolved:
        raise part.why_no_uses(query, filters).as_error()
    tables = [find_passages(in_domain, k=k) for in_domain in resolved]
    table = pd.concat(tables).sort_index(kind="stable").head(k)
    table.attrs["total"] = sum(in_domain.uses.article_count for in_domain in resolved)
    return table.sort_values("date", ignore_index=True)


def passages_of(
    domain: Domain, uses: Occurrences, *, k: int, contexts: Collection[str] = ()
) -> pd.DataFrame:
    """:func:`find_passages` among these uses."""
    index = domain.positions
    positions, counts = np.unique(uses.articles, return_counts=True)
    lengths = index.starts[positions + 1] - index.starts[positions]
    chosen = positions[_most_about(counts, lengths, k)]
    uses = uses[np.isin(uses.articles, chosen)]

    codes, inside = codes_around(index, uses, np.arange(-SUPPORT_WORDS, SUPPORT_WORDS + 1))
    numbers = np.where(inside, number_of(codes), -1)
    support = np.zeros(len(uses), int)
    for number in {number for word in contexts for number in index.numbers(word)}:
        support += (numbers == number).any(axis=1)
    order = np.lexsort((-support, uses.articles))
    best = order[np.flatnonzero(np.diff(uses.articles[order], prepend=-1))]
    passages = [
        (int(n), *rest) for n, rest in zip(support[best], locate(domain, uses[best]), strict=True)
    ]
    return _table(domain, [passages[i] for i in uses.articles[best].searchsorted(chosen)], k)


def without_reprints(passages: Sequence[str]) -> list[int]:
    """The places of the passages that do not mostly repeat an earlier one, in runs of three words.

    >>> without_reprints(["We met Mr Hawke in Perth today", "we met Mr. Hawke in Perth", "Hawke"])
    [0, 2]
    """
    kept: dict[int, set[tuple[str, ...]]] = {}
    for place, passage in enumerate(passages):
        words = re.findall(r"\w+", passage.casefold())
        runs = {tuple(words[i : i + 3]) for i in range(max(len(words) - 2, 1))}
        if all(len(runs & earlier) < REPRINT_SHARE * len(runs) for earlier in kept.values()):
            kept[place] = runs
    return list(kept)


def _most_about(uses: np.ndarray, lengths: np.ndarray, k: int) -> np.ndarray:
    """Articles that are about the term, rather than those that are merely long."""
    return np.argsort(-uses.astype(float) / np.sqrt(lengths), kind="stable")[
        : ARTICLES_A_PASSAGE * k
    ]


def _table(domain: Domain, passages: Iterable[Passage], k: int) -> pd.DataFrame:
    rows = [
        [domain.name, article["id"], article["date"], article["title"], *_excerpt(text, span)]
        for _, article, text, span in sorted(passages, key=lambda passage: -passage[0])
    ]
    rows = [rows[i] for i in without_reprints([str(row[4]) for row in rows])[:k]]
    return pd.DataFrame(rows, columns=COLUMNS).sort_values("date", ignore_index=True)


def _excerpt(text: str, span: Span) -> tuple[str, int, int]:
    before, term, after = around(text, span, REACH)
    before = "…" * (span[0] > REACH) + before
    after += "…" * (span[1] + REACH < len(text))
    return before + term + after, len(before), len(before) + len(term)
