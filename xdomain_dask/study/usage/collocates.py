"""The words that stand near a query, in one subcorpus or in two side by side."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from xdomain_dask.checks import check_count, check_range
from xdomain_dask.corpus.chunks import Chunk
from xdomain_dask.corpus.domain import Domain
from xdomain_dask.corpus.occurrences import Occurrences
from xdomain_dask.corpus.query_plan import QueryPlan
from xdomain_dask.corpus.selection import Selection
from xdomain_dask.corpus.word_counts import (
    Tally,
    add_tallies,
    by_spelling,
    count_by_article,
    look_up,
    tally,
    uses_of_words,
)
from xdomain_dask.errors import SettingsError, quoted, warn
from xdomain_dask.methods.association import (
    G2_1_PERCENT,
    MEASURES,
    Cooccurrence,
    log_likelihood,
    strength,
)
from xdomain_dask.methods.contexts import NEAR_WORDS
from xdomain_dask.study.subcorpus import Subcorpus
from xdomain_dask.text.codes import number_of
from xdomain_dask.text.encoding import concatenated_ranges
from xdomain_dask.text.filters import Filters

# Beyond a long paragraph, words share an article and no longer a passage.
WIDEST_WINDOW = 100
# PMI is highest for the words that occur once, so by default it needs a few uses.
FEWEST_USES_FOR_PMI = 3
# A word is gained if it stands by the query twice as often as by chance, and as on the other side.
LEAST_RATIO = 2.0
# With fewer, a gained word is one speech and its copies.
FEWEST_ARTICLES_TO_GAIN = 4
# A word with this share of the text is a function word, and tells nothing of a change of subject.
FUNCTION_WORD_SHARE = 3e-3

Window = tuple[int, int]
# The words in one chunk's windows, and the query's own numbers of uses and articles there.
_ChunkCounts = tuple[Tally, int, int]


@dataclass(frozen=True)
class CollocateCounts:
    """Each ``word`` of ``table`` has its ``uses`` near a query, and the ``articles`` with one."""

    selections: Sequence[Selection]
    table: pa.Table
    query_uses: int
    query_articles: int

    @classmethod
    def of(
        cls, selections: Sequence[Selection], parts: Iterable[Iterable[_ChunkCounts]]
    ) -> CollocateCounts:
        counts, sizes = [], np.zeros(2, np.int64)

        def tallies(chunks: Iterable[_ChunkCounts]) -> Iterable[Tally]:
            for words, *query_sizes in chunks:
                sizes[:] += query_sizes
                yield words

        for selection, chunks in zip(selections, parts, strict=True):
            counts.append(add_tallies(tallies(chunks), len(selection.domain.positions.words)))
        return cls(selections, by_spelling(selections, counts), *sizes.tolist())

    @property
    def articles(self) -> NDArray[np.int64]:
        return self.table["articles"].to_numpy()

    @cached_property
    def cooccurrence(self) -> Cooccurrence:
        uses, words = self.table["uses"].to_numpy(), sum(s.words for s in self.selections)
        word_uses = uses_of_words(self.selections, self.table["word"])
        return Cooccurrence(uses, word_uses, self.query_uses, int(uses.sum()), words)

    def written(self, rows: NDArray[np.integer]) -> pd.Series:
        """Some of the words, as the largest domain that has each usually writes it."""
        words = self.table["word"].take(rows).to_pylist()
        domains = [s.domain for s in sorted(self.selections, key=lambda s: -s.words)]
        spellings = (next(filter(None, (d.written(word) for d in domains))) for word in words)
        return pd.Series(list(spellings), dtype=str)

    def gained_against(
        self, other: CollocateCounts
    ) -> tuple[NDArray[np.intp], NDArray[np.float64]]:
        """The rows of the words that stand by the query clearly more here, best first, with G².

        Articles are compared and not uses, so that one long speech changes nothing.
        """
        (other_articles,) = look_up(other.table, self.table["word"], "articles")
        g2 = log_likelihood(
            self.articles, self.query_articles, other_articles, other.query_articles
        )
        is_clear = (
            self.articles * other.query_articles
            >= LEAST_RATIO * other_articles * self.query_articles
        )
        is_clear &= (g2 >= G2_1_PERCENT) & (self.articles >= FEWEST_ARTICLES_TO_GAIN)
        rows = np.flatnonzero(is_clear & self.are_attracted())
        rows = rows[np.argsort(-g2[rows], kind="stable")]
        return rows, g2[rows]

    def are_attracted(self) -> NDArray[np.bool_]:
        return self.cooccurrence.observed >= LEAST_RATIO * self.cooccurrence.expected


def check_window(window: object) -> Window:
    """The words to the left and to the right, from a pair or from one number for both."""
    sides = tuple(window) if isinstance(window, list | tuple) else (window,)
    for side in sides:
        check_count(side, "window", least=0)
        check_range(side, "window", 0, WIDEST_WINDOW)
    if len(sides) > 2 or not any(sides):
        raise SettingsError(
            f"window must be the words to the left and right, as in (5, 5), not {quoted(window)}."
        )
    return int(sides[0]), int(sides[-1])


@dataclass(frozen=True)
class CollocateQuestion:
    query: str
    window: Window
    measure: str
    min_uses: int | None
    k: int

    def __post_init__(self) -> None:
        if not isinstance(self.measure, str) or self.measure not in MEASURES:
            choices = ", ".join(MEASURES)
            raise SettingsError(f"There is no measure {quoted(self.measure)}. Choose {choices}.")
        if self.min_uses is not None:
            check_count(self.min_uses, "min_uses")

    def answer(self, part: Subcorpus, filters: Filters) -> pd.DataFrame:
        counts = self._count(part, filters)
        if not counts.query_uses:
            raise part.why_no_uses(self.query, filters).as_error()
        fewest = self.min_uses or (FEWEST_USES_FOR_PMI if self.measure == "pmi" else 1)
        rows = np.flatnonzero(counts.cooccurrence.observed >= fewest)
        scores = MEASURES[self.measure](counts.cooccurrence)
        best = rows[np.argsort(-scores[rows], kind="stable")[: self.k]]
        table = pd.DataFrame(
            {
                "rank": np.arange(1, len(best) + 1),
                "word": counts.written(best),
                "score": scores[best],
                "uses": counts.cooccurrence.observed[best],
                "articles": counts.articles[best],
                "word_uses": counts.cooccurrence.word_uses[best],
            }
        )
        table.attrs |= {"total": len(rows), "uses": counts.query_uses}
        return table

    def compare(self, part: Subcorpus, versus: Subcorpus, filters: Filters) -> pd.DataFrame:
        """The words that ``part`` has gained against ``versus``, and those that it has lost."""
        here, there = self._count(part, filters), self._count(versus, filters)
        for side, counts in ((part, here), (versus, there)):
            if not counts.query_uses:
                raise side.why_no_uses(self.query, filters).as_error()
        tables, total = [], 0
        for change, counts, other in (("gained", here, there), ("lost", there, here)):
            rows, g2 = counts.gained_against(other)
            is_frequent = counts.cooccurrence.observed[rows] >= (self.min_uses or 1)
            total += int(is_frequent.sum())
            rows, g2 = rows[is_frequent][: self.k], g2[is_frequent][: self.k]
            words = counts.table["word"].take(rows)
            columns = {"change": change, "rank": np.arange(1, len(rows) + 1)}
            columns |= {"word": counts.written(rows), **self._side(here, words, "")}
            tables.append(pd.DataFrame(columns | self._side(there, words, "versus_") | {"g2": g2}))
        if not total:
            warn(
                f"No word stands by {quoted(self.query)} clearly more on one side. It has "
                f"{here.query_uses:,} uses in {part} and {there.query_uses:,} in {versus}. "
                "Widen the window, or ask each side alone."
            )
        table = pd.concat(tables, ignore_index=True)
        table.attrs |= {"total": total, "uses": here.query_uses, "versus_uses": there.query_uses}
        return table

    def _side(self, counts: CollocateCounts, words: pa.ChunkedArray, prefix: str) -> dict[str, Any]:
        scores = MEASURES[self.measure](counts.cooccurrence)
        table = counts.table.append_column("score", pa.array(scores))
        score, uses, articles = look_up(table, words, "score", "uses", "articles")
        columns = {"score": np.where(uses, score, np.nan), "uses": uses, "articles": articles}
        return {prefix + name: column for name, column in columns.items()}

    def _count(self, part: Subcorpus, filters: Filters) -> CollocateCounts:
        summarise = partial(_count_in_windows, self.window)
        weight = max(1, sum(self.window) / 10)
        selections = part.selections or part.searched
        plans = [QueryPlan.of(selection.domain, self.query, filters) for selection in selections]
        parts = (
            s.map_uses(plan, summarise, weight) for s, plan in zip(selections, plans, strict=True)
        )
        return CollocateCounts.of(selections, parts)


def contrast_words(
    domain: Domain,
    uses: Occurrences,
    other: Domain | None = None,
    other_uses: Occurrences | None = None,
    k: int = 40,
) -> list[str]:
    """The content words that stand by ``uses`` clearly more than by the others or by chance."""

    def count(domain: Domain, uses: Occurrences) -> CollocateCounts:
        whole = Selection.whole(domain)
        part = _count_in_windows((NEAR_WORDS, NEAR_WORDS), whole.indexed_chunk(), uses)
        return CollocateCounts.of([whole], [[part]])

    counts = count(domain, uses)
    observed, word_uses, *_, words = counts.cooccurrence
    if other is None or other_uses is None:
        scores = strength(counts.articles, observed, counts.cooccurrence.expected)
        rows = np.flatnonzero(counts.are_attracted() & (scores > 0))
        rows = rows[np.argsort(-scores[rows], kind="stable")]
    else:
        rows, _ = counts.gained_against(count(other, other_uses))
    return counts.written(rows[word_uses[rows] < FUNCTION_WORD_SHARE * words][:k]).tolist()


def _count_in_windows(window: Window, chunk: Chunk, uses: Occurrences) -> _ChunkCounts:
    """Each place counts once, however many uses stand near it, and the uses' own do not count."""
    spans = chunk.spans.at(uses.firsts)
    stops = np.minimum(uses.lasts + window[1] + 1, chunk.spans.stops[spans])
    starts = np.maximum(uses.firsts - window[0], chunk.spans.starts[spans])
    starts[1:] = np.maximum(starts[1:], stops[:-1])
    # What is left of each window lies before its use, and after it up to the next use.
    stops[:-1] = np.minimum(stops[:-1], uses.firsts[1:])
    edges = np.r_[starts, uses.lasts + 1], np.r_[uses.firsts, stops]
    lengths = (edges[1] - edges[0]).clip(min=0)
    numbers = number_of(chunk.codes_at(concatenated_ranges(edges[0], lengths)))
    ids, _, counts = count_by_article(numbers, np.repeat(np.tile(uses.articles, 2), lengths))
    return tally(ids, counts), len(uses), uses.article_count
