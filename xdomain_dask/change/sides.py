"""One side of a comparison: its text without repeated lines, and its counts of terms."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property, partial

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from xdomain_dask.change.uses import Uses
from xdomain_dask.corpus.candidate_pool import FullPool, pool_of
from xdomain_dask.corpus.chunks import Chunk, Spans, map_chunks
from xdomain_dask.corpus.domain import Domain
from xdomain_dask.corpus.occurrences import Occurrences
from xdomain_dask.corpus.selection import Selection
from xdomain_dask.corpus.word_counts import count_words, look_up
from xdomain_dask.store.kinds.repeats import Repeats
from xdomain_dask.store.kinds.words import WordText
from xdomain_dask.text.codes import after_break, number_of

# A term is shown as the name that it is part of, if that name has this share of its uses.
WHOLE_NAME_SHARE = 0.5
# A node of a tree of phrases is known by its parent's row, above the number of its last word.
_WORD_BITS = 32


class Side:
    """A subcorpus's text. If the build dropped repeated lines, they are no part of it."""

    def __init__(self, selections: Sequence[Selection]) -> None:
        self.is_domain = len(selections) == 1 and selections[0].is_whole
        self.selections = list(map(_without_repeated_lines, selections))
        self.words = sum(selection.words for selection in self.selections)
        self.articles = sum(int(selection.articles.sum()) for selection in selections)

    @cached_property
    def terms(self) -> pd.DataFrame:
        """:func:`listable_terms` of all its domains. The largest that has a spelling decides."""
        terms = pd.concat(map(listable_terms, self.trained_domains))
        return terms[~terms.index.duplicated() & terms["is_whole"]]

    @cached_property
    def trained_domains(self) -> list[Domain]:
        """Those of its domains that have vectors, from the one in which it has most words."""
        domains = [s.domain for s in sorted(self.selections, key=lambda s: -s.words)]
        return [domain for domain in domains if domain.aliases] or domains

    def keep(self, uses: Uses) -> Uses:
        """Those of a query's uses in the subcorpus that lie in no repeated line."""
        pairs = zip(self.selections, uses.parts, strict=True)
        return Uses(uses.domains, [selection.keep(part) for selection, part in pairs])

    def count_words(self, words: Sequence[str], column: str = "uses") -> NDArray[np.int64]:
        """Each word's number of ``uses`` or of ``articles``."""
        return look_up(self._word_counts, pa.chunked_array([list(words)], pa.string()), column)[0]

    def count(self, spellings: Sequence[str]) -> NDArray[np.int64]:
        """The uses of words and phrases. All the phrases are counted in one scan of the text."""
        counts = self.count_words(spellings).copy()
        rows = np.flatnonzero([" " in spelling for spelling in spellings])
        for selection in self.selections if len(rows) else ():
            counts[rows] += count_phrases(selection, [spellings[row] for row in rows.tolist()])
        return counts

    @cached_property
    def _word_counts(self) -> pa.Table:
        return count_words(self.selections)


def shown_candidates(domain: Domain) -> NDArray[np.int32]:
    """The candidate that a list shows for each: itself, the whole of a fragment, or -1."""

    def choose() -> NDArray[np.int32]:
        pool = pool_of(domain)
        is_fragment = pool.counts[pool.name_ids] >= WHOLE_NAME_SHARE * pool.counts
        shown = np.where(is_fragment & (pool.counts > 0), pool.name_ids, np.arange(len(pool)))
        return np.where(pool.scraps == 0, shown, -1).astype(np.int32)

    return domain.cached("shown candidates", choose)


def listable_terms(domain: Domain) -> pd.DataFrame:
    """By spelling: how a candidate is ``written``, its ``group``, and whether it ``is_whole``."""

    def describe() -> pd.DataFrame:
        pool = pool_of(domain)
        columns = {
            "written": pool.written,
            "group": pool.spellings[pool.group_ids],
            "uses": pool.counts,
            "capitals": (pool if isinstance(pool, FullPool) else domain.vocabulary).capitals,
            "is_whole": shown_candidates(domain) == np.arange(len(pool)),
        }
        table = pd.DataFrame(columns, pd.Index(pool.spellings, object))
        table = table.sort_values("uses", ascending=False, kind="stable")
        return table[~table.index.duplicated()]  # The commonest case variant stands for all.

    return domain.cached("listable terms", describe)


def count_phrases(selection: Selection, spellings: Sequence[str]) -> NDArray[np.int64]:
    """How often each of these phrases starts in the selection, with no punctuation inside it."""
    words = pc.split_pattern(pa.array(spellings, pa.string()), " ")
    lexicon, offsets = selection.domain.positions.words, words.offsets.to_numpy()
    # A word that the domain lacks gets a number that no token has.
    numbers = pc.index_in(words.flatten(), lexicon).fill_null(len(lexicon)).to_numpy()
    lengths, nodes, levels = np.diff(offsets), np.zeros(len(spellings), np.int64), []
    for depth in range(lengths.max()):
        rows = np.flatnonzero(lengths > depth)
        keys = nodes[rows] << _WORD_BITS | numbers[offsets[rows] + depth]
        level, nodes[rows] = np.unique(keys, return_inverse=True)
        levels.append(level)
    firsts = np.cumsum([0, *map(len, levels)])
    counts = sum(
        map_chunks(partial(_count_nodes, levels), selection.chunks()), np.zeros(firsts[-1])
    )
    return counts[firsts[lengths - 1] + nodes].astype(np.int64)


def _count_nodes(levels: Sequence[NDArray[np.int64]], chunk: Chunk) -> NDArray[np.int64]:
    """Walks the tree of phrases from all places at once, and counts the visits to each node."""
    numbers, joins = number_of(chunk.codes), np.append(~after_break(chunk.codes), False)
    places = np.flatnonzero(chunk.selected() & np.isin(numbers, levels[0], kind="table"))
    nodes, counts = np.zeros(len(places), np.int64), []
    for level in levels:
        keys = nodes << _WORD_BITS | numbers[places]
        nodes = level.searchsorted(keys)
        fits = level.take(nodes, mode="clip") == keys
        counts.append(np.bincount(nodes[fits], minlength=len(level)))
        fits &= joins[places + 1]
        places, nodes = places[fits] + 1, nodes[fits]
    return np.concatenate(counts)


class _WithoutRepeatedLines(Selection):
    is_whole = False

    @cached_property
    def spans(self) -> Spans:
        whole, repeated = Selection(self.domain, self.articles, self.turns).spans, self._repeated()
        starts = np.setdiff1d(np.append(whole.starts, repeated + 1), repeated)
        starts = starts[whole.at(starts) >= 0]
        rows = whole.at(starts)
        next_repeated = np.append(repeated, whole.stops[-1])[repeated.searchsorted(starts)]
        return Spans(starts, np.minimum(whole.stops[rows], next_repeated), whole.articles[rows])

    def keep(self, uses: Occurrences) -> Occurrences:
        return uses[self.spans.at(uses.firsts) >= 0]

    def _repeated(self) -> NDArray[np.int64]:
        """The places of the words in repeated lines."""
        repeats, text = Repeats(self.domain.artifact("repeats")), self.domain.artifact("words")
        firsts = self.domain.positions.starts[WordText(text).bounds[:-1]]
        return np.concatenate([first + repeats.tokens(n) for n, first in enumerate(firsts)])


def _without_repeated_lines(selection: Selection) -> Selection:
    domain = selection.domain
    if domain.has_terms and domain.artifact("terms").info.get("has_gaps"):
        return _WithoutRepeatedLines(domain, selection.articles, selection.turns)
    return selection
