"""Articles to read, as a table; and the search within one domain."""

from __future__ import annotations

import warnings
from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from xdomain_dask.corpus import resolver
from xdomain_dask.corpus.domain import Domain
from xdomain_dask.errors import XDomainWarning, quoted
from xdomain_dask.methods.ranking import top_k
from xdomain_dask.retrieval.search import Expansion, Search, words_of
from xdomain_dask.study.documents.snippets import SHOWN_MATCHES, Matches, snippet_of
from xdomain_dask.text.domains import list_names
from xdomain_dask.text.query import Filters, check_query


def search_within(domain: Domain, text: str, k: int, filters: Filters) -> pd.DataFrame:
    domain.positions  # noqa: B018
    of_uses = Filters(near=filters.near, match_case=filters.match_case)
    words = words_of(check_query(text), [domain])
    expansions = [Expansion(domain, word, word.query, word.query, 1, of_uses) for word in words]
    search = Search(domain, expansions)
    scores = search.scores()
    best = best_articles(domain, scores, k, filters)
    if len(best):
        warn_of_idle_words(domain, expansions)
    else:
        message = resolver.why_none([domain], words[0].query, filters)
        warnings.warn(f"No article was found. {message}", XDomainWarning, stacklevel=3)
    return as_table(domain, best, scores, search.matched(best))


def best_articles(
    domain: Domain, scores: NDArray[np.floating], k: int, filters: Filters
) -> NDArray[np.intp]:
    """The positions of the first ``k`` that pass ``years`` and ``where``, and score above 0."""
    if filters.years or filters.where:
        scores = np.where(resolver.require_articles(domain, filters), scores, 0)
    best = top_k(scores, k)
    return best[scores[best] > 0]


def as_table(
    domain: Domain, best: NDArray[np.intp], scores: NDArray[np.floating], matched: Iterable[Matches]
) -> pd.DataFrame:
    shown = list(matched)
    articles = domain.catalog.articles(best.tolist()) if len(best) else []
    snippets = [
        snippet_of(domain, position, article["text"], matches)
        for position, article, matches in zip(best.tolist(), articles, shown, strict=True)
    ]
    found = domain.catalog.headings.select(["id", "date", "title"]).take(best).to_pandas()
    found.insert(0, "rank", range(1, len(best) + 1))
    return found.assign(
        score=scores[best].astype(float),
        matches=[", ".join(_arrow(each) for each, _ in own[:SHOWN_MATCHES]) for own in shown],
        snippet=[snippet for snippet, _ in snippets],
        marks=pd.Series([marks for _, marks in snippets], dtype=object),
        expansions=[", ".join(_names(own)) for own in shown],
    )


def warn_of_idle_words(domain: Domain, expansions: Sequence[Expansion]) -> None:
    found = {each.word for each in expansions if len(each.hits.articles)}
    idle = dict.fromkeys(
        e.word.query for e in expansions if e.word.share == 1 and e.word not in found
    )
    if idle:
        warnings.warn(
            f"Nothing in {domain.name} matches {list_names([*map(quoted, idle)])}, so the results "
            "rest on the other words. Check the spelling.",
            XDomainWarning,
            stacklevel=4,
        )


def _arrow(expansion: Expansion) -> str:
    word, name = expansion.word.query, expansion.name
    return name if word.casefold() == name.casefold() else f"{word} → {name}"


def _names(matches: Matches) -> list[str]:
    return list(dict.fromkeys(each.name for each, _ in matches[:SHOWN_MATCHES]))
