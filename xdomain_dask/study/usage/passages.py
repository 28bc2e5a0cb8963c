"""Dated passages that show a query in use."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from xdomain_dask.corpus.domain import Domain
from xdomain_dask.corpus.occurrences import Occurrences, codes_around
from xdomain_dask.corpus.offsets import Span, around
from xdomain_dask.ranking.query import ResolvedQuery
from xdomain_dask.store.kinds.positions import FLAG_BITS
from xdomain_dask.study.usage.concordance import locate
from xdomain_dask.text.tokens import BREAK, word_of

COLUMNS = ["domain", "id", "date", "title", "passage", "start", "stop"]
REACH = 140  # Characters on each side of the term.
SUPPORT_WORDS = 6
# Articles read for each passage shown, to choose the ones that bear out the shared contexts.
CHOICE = 2
REPRINT_SHARE = 0.7

# How many of the wanted contexts stand by a use; its article; a text; its bounds in that.
Found = tuple[int, dict[str, Any], str, Span]


def find_passages(asked: ResolvedQuery, *, k: int, contexts: Collection[str] = ()) -> pd.DataFrame:
    """Up to ``k`` passages from different articles, best where ``contexts`` stand near the use.

    ``passage[start:stop]`` is the use itself.
    """
    if asked.domain.has_positions or asked.term is None:
        return passages_of(asked.domain, asked.uses, k=k, contexts=contexts)
    return _table(asked.domain, _by_reading(asked.domain, asked.term, k, set(contexts)), k)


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
    numbers = np.where(inside, codes >> FLAG_BITS, -1)
    support = np.zeros(len(uses), int)
    for number in {number for word in contexts for number in index.numbers(word)}:
        support += (numbers == number).any(axis=1)
    order = np.lexsort((-support, uses.articles))
    best = order[np.flatnonzero(np.diff(uses.articles[order], prepend=-1))]
    found = [
        (int(n), *rest) for n, rest in zip(support[best], locate(domain, uses[best]), strict=True)
    ]
    return _table(domain, [found[i] for i in uses.articles[best].searchsorted(chosen)], k)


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
    return np.argsort(-uses.astype(float) / np.sqrt(lengths), kind="stable")[: CHOICE * k]


def _table(domain: Domain, found: Iterable[Found], k: int) -> pd.DataFrame:
    rows = [
        [domain.name, article["id"], article["date"], article["title"], *_excerpt(text, span)]
        for _, article, text, span in sorted(found, key=lambda each: -each[0])
    ]
    rows = [rows[i] for i in without_reprints([str(row[4]) for row in rows])[:k]]
    return pd.DataFrame(rows, columns=COLUMNS).sort_values("date", ignore_index=True)


def _excerpt(text: str, span: Span) -> tuple[str, int, int]:
    before, term, after = around(text, span, REACH)
    before = "…" * (span[0] > REACH) + before
    after += "…" * (span[1] + REACH < len(text))
    return before + term + after, len(before), len(before) + len(term)


def _by_reading(domain: Domain, term: int, k: int, contexts: set[str]) -> Iterator[Found]:
    """For a study of format 1, which knows only which articles use a term."""
    _, positions, uses = domain.index.postings([term])
    lengths = domain.catalog.headings["tokens"].to_numpy()[positions]
    words = domain.vocabulary.terms[term].split(" ")
    plain = re.compile(r"\s*".join(map(re.escape, words)), re.IGNORECASE)
    for article in domain.catalog.articles(positions[_most_about(uses, lengths, k)].tolist()):
        text = article["text"]
        tokens = domain.tokenizer.located(text) if domain.has_tokenizer else ()
        located = [token for token in tokens if token[0] != BREAK]
        spelt = [word_of(form, words.count) for form, _, _ in located]
        found = [
            (
                len(
                    {*spelt[max(0, i - SUPPORT_WORDS) : i + len(words) + SUPPORT_WORDS]} & contexts
                ),
                (located[i][1], located[i + len(words) - 1][2]),
            )
            for i, word in enumerate(spelt)
            if word == words[0] and spelt[i : i + len(words)] == words
        ]
        if not found and (match := plain.search(text)):
            found = [(0, match.span())]
        if found:
            support, span = max(found, key=lambda use: use[0])
            yield support, article, text, span
