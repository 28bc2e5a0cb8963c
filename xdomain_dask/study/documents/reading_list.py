"""The tables that a search across a bridge gives: its articles, and what it looked for.

A target that is a subcorpus may span several domains, each of which has a search of its own.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from xdomain_dask.display.exports import with_total
from xdomain_dask.errors import InputError, quoted, warn
from xdomain_dask.methods.ranking import top_k
from xdomain_dask.retrieval.coverage import is_doubtful
from xdomain_dask.retrieval.expansion import holds
from xdomain_dask.study.documents.bridge_search import BridgeSearch, Scored, TextSearch
from xdomain_dask.study.documents.search import as_table, warn_of_idle_words
from xdomain_dask.study.documents.search_request import SearchRequest, query_key, spellings_of
from xdomain_dask.study.documents.snippets import Matches
from xdomain_dask.text.domains import list_names

__all__ = ["SearchRequest", "list_articles", "list_expansions"]


def list_expansions(searches: Sequence[BridgeSearch]) -> pd.DataFrame:
    _warn_of_unknown_edits(searches)
    rows = [
        (e.word.query, e.name, float(e.weight), s.chosen[e.hits.articles].sum(), s.target.name)
        for s in searches
        for e in s.expansions
    ]
    table = pd.DataFrame(rows, columns=["word", "expansion", "weight", "articles", "domain"])
    return _finished(table, searches)


def list_articles(
    searches: Sequence[BridgeSearch], k: int, metric_weight: float, encoder_weight: float | None
) -> pd.DataFrame:
    """If no article fits, guesses are left out in favour of articles that fit in part."""
    _warn_of_unknown_edits(searches)
    ceiling = max(search.ceiling for search in searches)
    scored = [search.score(ceiling, metric_weight, encoder_weight) for search in searches]
    scores, fits, is_guess = (np.concatenate([each[n] for each in scored]) for n in range(3))
    is_result = (scores > 0) & np.concatenate([search.chosen for search in searches])
    if not is_result.any():
        raise InputError(
            f"The text has no term that is used in {_describe(searches)}, as itself or as a "
            f"counterpart{' that is not struck out' * bool(searches[0].request.without)}. Check "
            "the spelling, or give more words."
        )
    if not fits[is_result].any():
        has_partial = not is_guess[is_result].all()
        is_result &= ~is_guess | (not has_partial)
        _warn_that_nothing_fits(searches, has_partial)
    elif isinstance(searches[0], TextSearch) and not scored[0].passages:
        expansions = [expansion for search in searches for expansion in search.expansions]
        matched = {e.word.query for e in expansions if len(e.hits.articles)}
        idle = [e for e in expansions if not any(holds(word, e.word.query) for word in matched)]
        warn_of_idle_words([search.target for search in searches], idle)

    total, first, tables = int(is_result.sum()), 0, []
    best = top_k(np.where(is_result, scores, 0), min(k, total))
    for search, each in zip(searches, scored, strict=True):
        if len(rows := np.flatnonzero((best >= first) & (best < first + len(each.scores)))):
            table = _table(search, each, best[rows] - first)
            tables.append(table.assign(rank=rows + 1, domain=search.target.name))
        first += len(each.scores)
    table = pd.concat(tables).sort_values("rank", ignore_index=True)
    notes = table["note"][0], searches[0].pair.missing_signals_note
    table.loc[0, "note"] = "; ".join(filter(None, notes))
    return with_total(_finished(table, searches), total)


def _finished(table: pd.DataFrame, searches: Sequence[BridgeSearch]) -> pd.DataFrame:
    table = table if len(searches) > 1 else table.drop(columns="domain")
    table.attrs["missing_signals"] = searches[0].pair.missing_signals
    return table


def _table(search: BridgeSearch, scored: Scored, articles: NDArray[np.intp]) -> pd.DataFrame:
    matches = search.matches(articles)
    table = as_table(search.target, articles, scored.scores, matches, scored.passages)
    return table.assign(note=list(map(_note, matches, scored.fits[articles])))


def _note(matches: Matches, fits: bool) -> str:
    if fits:
        return ""
    if doubtful := dict.fromkeys(e.name for e, _ in matches if is_doubtful(e)):
        return f"rests on a doubtful counterpart: {', '.join(doubtful)}"
    return "matches only part of the text" if matches else "is only near the text in meaning"


def _describe(searches: Sequence[BridgeSearch]) -> str:
    names, filters = [s.target.name for s in searches], searches[0].request.target.describe()
    return list_names(names, 5) + (f" ({filters})" if filters else "")


def _warn_that_nothing_fits(searches: Sequence[BridgeSearch], has_partial: bool) -> None:
    expansions = [expansion for search in searches for expansion in search.expansions]
    matched = {
        expansion.word.query
        for search in searches
        for expansion in search.expansions
        if not is_doubtful(expansion) and search.chosen[expansion.hits.articles].any()
    }
    missing = [
        e.word.query for e in expansions if e.word.share == 1 and e.word.query not in matched
    ]
    cause = "no article has most of its words, or likely counterparts of them"
    if missing:
        words = list_names([*map(quoted, dict.fromkeys(missing))])
        cause = f"there is no use of {words}, and no likely counterpart"
    rest = (
        "match only part of the text" if has_partial else "are guesses from doubtful counterparts"
    )
    warn(
        f"Nothing in {_describe(searches)} fits {quoted(searches[0].request.text)}: {cause}. "
        f"The articles listed {rest}.",
        stacklevel=4,
    )


def _warn_of_unknown_edits(searches: Sequence[BridgeSearch]) -> None:
    known = set().union(*(spellings_of(e) for search in searches for e in search.proposed))
    if unknown := [quoted(n) for n in searches[0].request.without if query_key(n) not in known]:
        warn(f"There is no expansion {list_names(unknown)} to strike out.", stacklevel=4)
