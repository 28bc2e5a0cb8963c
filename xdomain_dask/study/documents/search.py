"""Searching a subcorpus, and the table of articles to read that any search gives."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache
from itertools import pairwise

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from xdomain_dask.corpus.domain import Domain
from xdomain_dask.corpus.query_plan import QueryPlan
from xdomain_dask.corpus.selection import Selection
from xdomain_dask.errors import quoted, warn
from xdomain_dask.methods import bm25
from xdomain_dask.methods.ranking import top_k
from xdomain_dask.retrieval.passages import PassageScores
from xdomain_dask.retrieval.search import (
    PHRASE_SHARE,
    Expansion,
    Search,
    Word,
    score_ceiling,
    words_of,
)
from xdomain_dask.study.documents.snippets import SHOWN_MATCHES, Matches, snippet_of
from xdomain_dask.study.subcorpus import Subcorpus
from xdomain_dask.text.domains import list_names
from xdomain_dask.text.filters import Filters, as_list
from xdomain_dask.text.grammar import LONGEST_QUERY, check_query, has_operators, literal

# A long text is searched by this many of its words. More are slower, and add mostly noise.
TELLING_WORDS = 30
# In a text of up to so many words, two that follow each other this much more often than chance has
# it also count as a phrase.
SHORT_TEXT_WORDS, TIMES_CHANCE = 5, 10


def search_articles(
    part: Subcorpus,
    text: object,
    k: int,
    filters: Filters,
    *,
    without: str | None = None,
    encoder_weight: float | None = None,
) -> pd.DataFrame:
    """The articles that best match ``text``, but for the one with the id ``without``.

    Words are weighed over all the searched domains together, so that scores compare across them.
    """
    domains = part.searched_domains
    is_long_text = isinstance(text, str) and (without is not None or len(text) > LONGEST_QUERY)
    if is_long_text:
        words, encoder_weight = _telling_words(str(text), domains), encoder_weight or 0
    else:
        words = words_of(check_query(text), domains)
        words += _collocations(part, words)
    if any(selection.turns is not None for selection in part.searched):
        filters = replace(part.filters, copies=True) & filters
    if filters:  # They choose among the uses of words, of which the encoder knows nothing.
        encoder_weight = encoder_weight or 0
    expansions = [[Expansion(d, w, w.query, w.query, 1, filters) for d in domains] for w in words]
    bounds = np.cumsum([0, *(domain.article_count for domain in domains)])
    for word, by_domain in zip(words, expansions, strict=True):
        idf = bm25.idf(sum(len(expansion.hits.articles) for expansion in by_domain), bounds[-1])
        for expansion in by_domain:
            expansion.hits = expansion.hits._replace(weight=word.share * idf)
    ceiling = score_ceiling([expansion.hits for expansion in row] for row in expansions)
    norms = bm25.length_norm(np.concatenate([np.diff(d.positions.starts) for d in domains]))
    searches = [
        Search(domain, [row[n] for row in expansions], norms[bounds[n] : bounds[n + 1]])
        for n, domain in enumerate(domains)
    ]
    passages = [PassageScores.of(domain, str(text), encoder_weight) for domain in domains]
    by_words = zip((search.scores(ceiling) for search in searches), passages, strict=True)
    scores = np.concatenate([p.mixed_with(scores) if p else scores for scores, p in by_words])
    scores *= np.concatenate([selection.articles for selection in part.searched])
    for first, domain in zip(bounds, domains, strict=False):
        if without is not None and (position := domain.catalog.position_of(without)) is not None:
            scores[first + position] = 0

    best, tables = top_k(scores, k), []
    best = best[scores[best] > 0]
    for n, (domain, search) in enumerate(zip(domains, searches, strict=True)):
        rows = np.flatnonzero((best >= bounds[n]) & (best < bounds[n + 1]))
        if len(rows) or (not n and not len(best)):
            positions = best[rows] - bounds[n]
            matches = search.matched(positions)
            table = as_table(domain, positions, scores[bounds[n] :], matches, passages[n])
            tables.append(table.assign(rank=rows + 1, domain=domain.name))
    if len(best):
        warn_of_idle_words(domains, [expansion for row in expansions for expansion in row])
    elif words:
        diagnosis = part.why_no_uses(words[0].query, filters)
        warn(f"No article was found. {diagnosis.message}", suggestions=diagnosis.suggestions)
    table = pd.concat(tables).sort_values("rank", ignore_index=True)
    table.attrs["total"] = int(np.count_nonzero(scores))
    # Many words would make an unreadable note, which then counts all the words that were searched.
    typed = [word.query for word in words if word.share == 1]
    is_short = 0 < len(typed) <= SHORT_TEXT_WORDS and not is_long_text
    table.attrs |= part.remarks(" OR ".join(typed) if is_short else None, filters.of_uses)
    return table


def _collocations(part: Subcorpus, words: Sequence[Word]) -> list[Word]:
    """The neighbours in a short text that belong together, though no stored phrase has them."""
    plain = [word.query for word in words if word.share == 1]
    if len(plain) > SHORT_TEXT_WORDS or any(has_operators(q) or " " in q for q in plain):
        return []
    wholes = [Selection.whole(domain) for domain in part.searched_domains]

    @cache
    def count(query: str) -> int:
        return sum(int(s.count_uses(QueryPlan.of(s.domain, query)).sum()) for s in wholes)

    size, stored = sum(whole.words for whole in wholes), {word.query.casefold() for word in words}
    return [
        Word(pair, PHRASE_SHARE)
        for left, right in pairwise(plain)
        if (pair := f"{left} {right}").casefold() not in stored
        and count(pair) >= TIMES_CHANCE * max(count(left) * count(right) / size, 1)
    ]


def _telling_words(text: str, domains: Sequence[Domain]) -> list[Word]:
    """The words with the highest tf-idf, of those that at least two articles use."""
    articles, weights = sum(domain.article_count for domain in domains), {}
    for word, count in Counter(filter(None, domains[0].words(text))).items():
        runs = ((domain.positions, domain.positions.numbers(word)) for domain in domains)
        having = sum(int(index.word_counts[1][run.start]) for index, run in runs if run)
        if having > 1:
            weights[word] = (1 + np.log(count)) * bm25.idf(having, articles)
    telling = sorted(weights, key=weights.__getitem__, reverse=True)[:TELLING_WORDS]
    return [Word(literal(word), weights[word] / weights[telling[0]]) for word in telling]


def as_table(
    domain: Domain,
    best: NDArray[np.intp],
    scores: NDArray[np.floating],
    matched: Iterable[Matches],
    passages: PassageScores | None = None,
) -> pd.DataFrame:
    """An article that only the encoder found shows the passage by which it was found."""
    shown = list(matched)
    articles = domain.catalog.articles(best.tolist()) if len(best) else []
    snippets = [
        (passages.snippet(position, article["text"]), [])
        if passages and not matches
        else snippet_of(domain, position, article["text"], matches)
        for position, article, matches in zip(best.tolist(), articles, shown, strict=True)
    ]
    table = domain.catalog.headings.select(["id", "date", "title"]).take(best).to_pandas()
    table.insert(0, "rank", range(1, len(best) + 1))
    return table.assign(
        score=scores[best].astype(float),
        matches=[", ".join(_arrow(e) for e, _ in matches[:SHOWN_MATCHES]) for matches in shown],
        snippet=[snippet for snippet, _ in snippets],
        marks=pd.Series([marks for _, marks in snippets], dtype=object),
        expansions=[", ".join(_names(matches)) for matches in shown],
    )


def warn_of_idle_words(domains: Domain | Sequence[Domain], expansions: Sequence[Expansion]) -> None:
    matching = {expansion.word for expansion in expansions if len(expansion.hits.articles)}
    idle = [e.word.query for e in expansions if e.word.share == 1 and e.word not in matching]
    if idle:
        warn(
            f"Nothing in {list_names([domain.name for domain in as_list(domains)], 5)} matches "
            f"{list_names([*map(quoted, dict.fromkeys(idle))])}, so the results rest on the other "
            "words. Check the spelling.",
            stacklevel=4,
        )


def _arrow(expansion: Expansion) -> str:
    word, name = expansion.word.query, expansion.name
    return name if word.casefold() == name.casefold() else f"{word} → {name}"


def _names(matches: Matches) -> list[str]:
    return list(dict.fromkeys(expansion.name for expansion, _ in matches[:SHOWN_MATCHES]))
