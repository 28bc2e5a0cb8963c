"""How often each word of a subcorpus is used, and in how many articles."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from xdomain_dask.corpus.chunks import Chunk, map_chunks
from xdomain_dask.corpus.selection import Selection
from xdomain_dask.store.kinds.positions import Positions
from xdomain_dask.text.codes import number_of

Counts = NDArray[np.int64]


class Tally(NamedTuple):
    """For each of some ``ids``: its ``uses``, its ``articles``, and its ``peak`` uses in one."""

    ids: NDArray[np.integer]
    uses: Counts
    articles: Counts
    peak: Counts


def count_runs(values: NDArray[np.integer]) -> tuple[NDArray[np.intp], Counts]:
    """Where each run of equal values starts, and its length.

    >>> [part.tolist() for part in count_runs(np.array([3, 3, 5]))]
    [[0, 2], [2, 1]]
    """
    is_first = np.ones(len(values), bool)
    np.not_equal(values[1:], values[:-1], out=is_first[1:])
    starts = np.flatnonzero(is_first)
    return starts, np.diff(starts, append=len(values))


def count_by_article(
    ids: NDArray[np.integer], articles: NDArray[np.integer]
) -> tuple[Counts, Counts, Counts]:
    """Each distinct pair of an id and an article, in order, and how often it occurs."""
    pairs = ids.astype(np.int64) << 32 | articles
    pairs.sort()
    starts, uses = count_runs(pairs)
    pairs = pairs[starts]
    return pairs >> 32, pairs & 0xFFFFFFFF, uses


def tally(ids: Counts, uses: Counts) -> Tally:
    """Sum up the ids and the uses that :func:`count_by_article` gives."""
    starts, articles = count_runs(ids)
    sums, peaks = np.add.reduceat(uses, starts), np.maximum.reduceat(uses, starts)
    return Tally(ids[starts], sums, articles, peaks)


def add_tallies(tallies: Iterable[Tally], size: int) -> tuple[Counts, Counts, Counts]:
    """The uses, articles and peak of every id below ``size``, over different articles."""
    uses, articles, peak = np.zeros((3, size), np.int64)
    for part in tallies:
        uses[part.ids] += part.uses
        articles[part.ids] += part.articles
        peak[part.ids] = np.maximum(peak[part.ids], part.peak)
    return uses, articles, peak


def are_signs(index: Positions) -> NDArray[np.bool_]:
    """Which words are signs such as ``$`` or ``/``. A query can find those, and lists omit them."""
    is_sign = np.asarray(pc.equal(pc.utf8_length(index.words), 1)).copy()
    is_sign[is_sign] = ~np.asarray(pc.utf8_is_alnum(index.words.filter(is_sign)))
    return is_sign


def count_words(selections: Sequence[Selection]) -> pa.Table:
    """Each ``word`` of the selections, with its ``uses``, ``articles`` and ``peak``."""
    counts = (
        selection.domain.positions.word_counts
        if selection.is_whole
        else add_tallies(map_chunks(_tally_words, selection.chunks()), _size(selection))
        for selection in selections
    )
    return by_spelling(selections, counts)


def by_spelling(
    selections: Sequence[Selection], counts: Iterable[Sequence[Counts] | Counts]
) -> pa.Table:
    """Join domains' uses, articles and peaks, which each has by its own words' numbers."""
    tables = []
    for selection, columns in zip(selections, counts, strict=True):
        used = np.flatnonzero((columns[0] > 0) & ~are_signs(selection.domain.positions))
        arrays = [selection.domain.positions.words.take(used)]
        arrays += [column[used].astype(np.int64) for column in columns]
        tables.append(pa.table(arrays, names=["word", "uses", "articles", "peak"]))
    if len(tables) == 1:
        return tables[0]
    sums = [("uses", "sum"), ("articles", "sum"), ("peak", "max")]
    table = pa.concat_tables(tables).group_by("word", use_threads=False).aggregate(sums)
    return table.rename_columns({f"{name}_{how}": name for name, how in sums})


def look_up(table: pa.Table, words: pa.ChunkedArray, *columns: str) -> list[Counts]:
    """Some columns of a table of words, for other ``words``; 0 for those that it lacks."""
    rows = pc.index_in(words, value_set=table["word"].combine_chunks())
    return [table[column].take(rows).fill_null(0).to_numpy() for column in columns]


def uses_of_words(selections: Sequence[Selection], words: pa.ChunkedArray) -> Counts:
    """How often the selections use each of these words. It is quicker than :func:`count_words`."""
    total = np.zeros(len(words), np.int64)
    for selection in selections:
        index = selection.domain.positions
        uses = index.word_counts[0] if selection.is_whole else np.zeros(_size(selection), np.int64)
        for counts in () if selection.is_whole else map_chunks(_count_words, selection.chunks()):
            uses[: len(counts)] += counts
        rows = pc.index_in(index.words, value_set=words.combine_chunks())
        total[rows.drop_null().to_numpy()] += uses[np.asarray(rows.is_valid())]
    return total


def _size(selection: Selection) -> int:
    return len(selection.domain.positions.words)


def _tally_words(chunk: Chunk) -> Tally:
    selected = chunk.selected()
    numbers, articles = number_of(chunk.codes[selected]), chunk.token_articles()[selected]
    ids, _, uses = count_by_article(numbers, articles)
    return tally(ids, uses)


def _count_words(chunk: Chunk) -> Counts:
    return np.bincount(number_of(chunk.codes[chunk.selected()]))
