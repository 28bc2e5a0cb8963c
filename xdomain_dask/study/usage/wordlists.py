"""A subcorpus's commonest words and n-grams, and its keywords against another."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from xdomain_dask.checks import check_count, check_range
from xdomain_dask.corpus import ngrams
from xdomain_dask.corpus.selection import Selection
from xdomain_dask.corpus.word_counts import Counts, count_runs, count_words, look_up
from xdomain_dask.errors import warn
from xdomain_dask.methods.association import G2_5_PERCENT, log_likelihood, log_ratio
from xdomain_dask.text.collation import unaccented

# Longer runs of words recur only in copied text, which the concordance shows better.
LONGEST_NGRAM = 10
# Of the n-grams that tie with the last one shown, this many are spelt out and put in order.
SORTED_TIES = 1000
# In a smaller focus, one article always has half of a term's uses.
FEWEST_ARTICLES_TO_SPREAD = 3

Selections = Sequence[Selection]


def list_words(selections: Selections, k: int, n: int) -> pd.DataFrame:
    _check_length(n)
    if n == 1:
        words = count_words(selections)
        best = words.take(_leaders(words["uses"].to_numpy(), k))
        keys = np.array([*map(ngrams.key_of, best["word"].to_pylist())], np.uint64)
        order = np.argsort(keys)
        keys, uses, total = keys[order], best["uses"].to_numpy()[order], len(words)
    else:
        keys, uses, total = _commonest_ngrams(selections, k, n)
    profile = ngrams.profile(selections, n, keys, uses)
    columns = {"uses": uses, "articles": profile.articles, "dispersion": profile.dispersion}
    return _table(profile.spell(np.arange(len(keys))), columns, "uses", k, total)


def _commonest_ngrams(selections: Selections, k: int, n: int) -> tuple[ngrams.Keys, Counts, int]:
    keys, uses, total = np.empty(0, np.uint64), np.empty(0, np.int64), 0
    for piece in ngrams.sorted_keys(selections, n, _words(selections)):
        starts, counts = count_runs(piece)
        total += len(starts)
        may_lead = counts >= (uses.min() if len(uses) >= k else 0)
        keys, uses = np.r_[keys, piece[starts[may_lead]]], np.r_[uses, counts[may_lead]]
        best = _leaders(uses, k)
        keys, uses = keys[best], uses[best]
    return keys, uses, total


def find_keywords(focus: Selections, reference: Selections, k: int, n: int) -> pd.DataFrame:
    """The terms that the focus uses significantly more, and not through one article alone."""
    _check_length(n)
    test = _KeywordTest(focus, reference)
    if n == 1:
        words = count_words(focus)
        uses, articles, peak = (words[name].to_numpy() for name in ("uses", "articles", "peak"))
        other_uses, other_articles = look_up(
            count_words(reference), words["word"], "uses", "articles"
        )
    else:
        keys, uses, other_uses = _overused_ngrams(focus, reference, n, test)
        profile = ngrams.profile(focus, n, keys, uses)
        articles, peak = profile.articles, profile.peak
    g2 = test.g2(uses, other_uses)
    passing = np.flatnonzero(
        (g2 >= G2_5_PERCENT) & test.is_spread(uses, other_uses, articles, peak)
    )
    rows = passing[_leaders(g2[passing], k)]
    if n == 1:
        terms, other_articles = words["word"].take(rows).to_pylist(), other_articles[rows]
    else:
        terms = profile.spell(rows)
        other_articles = ngrams.profile(reference, n, keys[rows], other_uses[rows]).articles
    if not len(rows):
        warn("No term is significantly commoner in the focus, apart from single articles' own.")
    columns = {
        "log_ratio": log_ratio(uses[rows], test.words, other_uses[rows], test.other_words),
        "g2": g2[rows],
        "focus_uses": uses[rows],
        "reference_uses": other_uses[rows],
        "focus_articles": articles[rows],
        "reference_articles": other_articles,
    }
    return _table(terms, columns, "g2", k, len(passing))


class _KeywordTest:
    def __init__(self, focus: Selections, reference: Selections) -> None:
        self.words, self.other_words = _words(focus), _words(reference)
        self._articles = sum(int(selection.articles.sum()) for selection in focus)

    def g2(self, uses: Counts, other_uses: Counts) -> NDArray[np.float64]:
        return log_likelihood(uses, self.words, other_uses, self.other_words)

    def is_spread(
        self, uses: Counts, other_uses: Counts, articles: Counts, peak: Counts
    ) -> NDArray[np.bool_]:
        """Whether no one article supplies over half of the uses beyond the reference's rate.

        One very long article may, if most articles use the term and it is a keyword without that.
        """
        spread = 2 * peak <= uses - other_uses * (self.words / self.other_words)
        common = np.flatnonzero(2 * articles > self._articles)
        spread[common] |= self.g2((uses - peak)[common], other_uses[common]) >= G2_5_PERCENT
        return spread | (self._articles < FEWEST_ARTICLES_TO_SPREAD)


def _overused_ngrams(
    focus: Selections, reference: Selections, n: int, test: _KeywordTest
) -> list[NDArray[Any]]:
    """The keys of the n-grams that may be keywords, and their uses on each side."""
    words, pieces = test.words + test.other_words, []
    sides = ngrams.sorted_keys(focus, n, words), ngrams.sorted_keys(reference, n, words)
    ones = np.ones(1, np.int64)
    fewest = 1 if test.is_spread(ones, 0 * ones, ones, ones)[0] else 2
    for piece, other in zip(*sides, strict=True):
        starts, uses = count_runs(piece)
        keys, uses = piece[starts[uses >= fewest]], uses[uses >= fewest]
        other_uses = other.searchsorted(keys, side="right") - other.searchsorted(keys)
        is_overused = test.g2(uses, other_uses) >= G2_5_PERCENT
        pieces.append((keys[is_overused], uses[is_overused], other_uses[is_overused]))
    return [np.concatenate(column) for column in zip(*pieces, strict=True)]


def _leaders(scores: NDArray[Any], k: int) -> NDArray[np.intp]:
    """The places of the ``k`` highest scores and of some that tie with the last, in order."""
    if len(scores) <= k:
        return np.arange(len(scores))
    least = np.partition(scores, -k)[-k]
    ties = np.flatnonzero(scores == least)[: k + SORTED_TIES]
    return np.sort(np.r_[np.flatnonzero(scores > least), ties])


def _table(terms: list[str], columns: dict[str, Any], by: str, k: int, total: int) -> pd.DataFrame:
    scores = columns[by].tolist()
    order = sorted(range(len(terms)), key=lambda i: (-scores[i], unaccented(terms[i]), terms[i]))
    table = pd.DataFrame({"term": pd.Series(terms, dtype=str), **columns})
    table = table.take(order[:k]).reset_index(drop=True)
    table.attrs["total"] = total
    return table


def _words(selections: Selections) -> int:
    return sum(selection.words for selection in selections)


def _check_length(n: int) -> None:
    check_count(n, "n")
    check_range(n, "n", 1, LONGEST_NGRAM)
