"""Some of one domain's articles or speakers' turns, and the filters that choose them."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import pairwise
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from xdomain_dask.corpus import chunks
from xdomain_dask.corpus.chunks import Chunk, Spans, map_chunks
from xdomain_dask.corpus.domain import Domain
from xdomain_dask.corpus.occurrences import Occurrences
from xdomain_dask.corpus.query_plan import QueryPlan
from xdomain_dask.corpus.turns import others_turns
from xdomain_dask.store.kinds.fields import Column
from xdomain_dask.text.encoding import distinct
from xdomain_dask.text.filters import TURN_SPEAKER, Condition, Filters

T = TypeVar("T")
Mask = NDArray[np.bool_]
# A query that would hold more entries of the index than this at once scans the text instead.
MOST_ENTRIES = 250_000
# But a scan reads this many words in the time that one use takes, so a large domain holds more.
WORDS_A_USE = 200
# The fields that name the person whom an article is filed under, the likeliest first.
SPEAKER_FIELDS = ("speaker", "speaker.name", "speaker_name", "speakers", "author", "president")


@dataclass(frozen=True, eq=False)
class Selection:
    """A mask over a domain's ``articles``, and over its ``turns`` if only some of those count."""

    domain: Domain
    articles: Mask
    turns: Mask | None = None

    @classmethod
    def whole(cls, domain: Domain) -> Selection:
        return domain.cached("all", lambda: cls(domain, np.ones(domain.article_count, bool)))

    @cached_property
    def is_whole(self) -> bool:
        return bool(self.articles.all() and (self.turns is None or self.turns.all()))

    @cached_property
    def spans(self) -> Spans:
        if self.turns is None:
            starts = self.domain.positions.starts
            return Spans(starts[:-1], starts[1:], np.arange(len(self.articles)))[self.articles]
        turns = self.domain.turns
        return Spans(turns.starts[:-1], turns.starts[1:], turns.articles)[self.turns]

    @cached_property
    def words(self) -> int:
        return int(self.spans.lengths.sum())

    def by_turn(self) -> Selection:
        """The same text, with a span for each turn."""
        return self.with_turns(self.articles[self.domain.turns.articles])

    def with_articles(self, mask: Mask) -> Selection:
        turns = None if self.turns is None else self.turns & mask[self.domain.turns.articles]
        return Selection(self.domain, self.articles & mask, turns)

    def with_turns(self, mask: Mask) -> Selection:
        owners = self.domain.turns.articles
        turns = mask & (self.articles[owners] if self.turns is None else self.turns)
        return Selection(self.domain, np.bincount(owners, turns, len(self.articles)) > 0, turns)

    def without(self, other: Selection) -> Selection:
        if other.turns is None:
            return self.with_articles(~other.articles)
        return self.with_turns(~other.turns)

    def keep(self, uses: Occurrences) -> Occurrences:
        """The uses that start in the selection."""
        if self.turns is None:
            return uses if self.is_whole else uses.within(self.articles)
        return uses[self.spans.at(uses.firsts) >= 0]

    def column(self, field: str) -> Column:
        """The selected articles' values of a field, or the labels of their selected turns."""
        if not is_about_turns(self.domain, field):
            column = self.domain.fields.column(field)
            rows = self.articles[column.articles]
            return Column(column.articles[rows], column.codes[rows], column.values)
        turns, labels = self.domain.turns, max(len(self.domain.turns.names), 1)
        rows = self.articles[turns.articles] if self.turns is None else self.turns
        rows = rows & (turns.speakers >= 0)
        pairs = distinct(turns.articles[rows].astype(np.int64) * labels + turns.speakers[rows])
        return Column(pairs // labels, pairs % labels, turns.names)

    def chunks(self) -> list[Chunk]:
        """The chunks of a scan. Those in which nothing is selected are left out."""
        spans, starts = self.spans, self.domain.positions.starts
        cuts = np.flatnonzero(np.diff(starts[spans.articles] // chunks.CHUNK_WORDS, prepend=-1))
        pieces = (spans[first:stop] for first, stop in pairwise([*cuts.tolist(), len(spans)]))
        return [self._chunk(p.articles[0], p.articles[-1] + 1, p, is_scanned=True) for p in pieces]

    def indexed_chunk(self) -> Chunk:
        """All of the domain as one chunk, which is not scanned."""
        return self._chunk(0, len(self.articles), self.spans)

    def map_uses(
        self, plan: QueryPlan, summarise: Callable[[Chunk, Occurrences], T], weight: float = 1
    ) -> Iterator[T]:
        """Summaries of the query's uses, one for each chunk, so that they are never all held.

        ``weight`` is how many times the usual memory ``summarise`` takes for each use.
        """
        size = int(self.domain.positions.starts[-1])
        if weight * plan.cost > max(MOST_ENTRIES, size / WORDS_A_USE):
            pieces = self.chunks()
        else:
            pieces = [self.indexed_chunk()] if len(self.spans) else []
        return map_chunks(partial(_summarise_uses, plan, summarise), pieces)

    def count_uses(self, plan: QueryPlan) -> NDArray[np.int64]:
        """The query's number of uses in each span."""
        return np.concatenate([np.empty(0, np.int64), *self.map_uses(plan, _count_in_spans)])

    def _chunk(self, first: int, stop: int, spans: Spans, is_scanned: bool = False) -> Chunk:
        index, days = self.domain.positions, self.domain.fields.days[first:stop]
        return Chunk(index, int(first), index.starts[first : stop + 1], spans, days, is_scanned)


def _summarise_uses(
    plan: QueryPlan, summarise: Callable[[Chunk, Occurrences], T], chunk: Chunk
) -> T:
    uses = plan.find(chunk)
    if chunk.spans.lengths.sum() < chunk.stop - chunk.start:
        uses = uses[chunk.spans.at(uses.firsts) >= 0]
    return summarise(chunk, uses)


def _count_in_spans(chunk: Chunk, uses: Occurrences) -> NDArray[np.int64]:
    return uses.firsts.searchsorted(chunk.spans.stops) - uses.firsts.searchsorted(
        chunk.spans.starts
    )


def narrow(selections: Sequence[Selection], filters: Filters) -> list[Selection]:
    """What is left of each selection after the filters that choose articles or turns."""
    narrowed = [_narrow(selection, filters) for selection in selections]
    return narrowed if filters.copies else _without_copies(narrowed)


def speaker_field(domain: Domain) -> str | None:
    return next((name for name in SPEAKER_FIELDS if name in domain.fields.names), None)


def other_turns(domain: Domain) -> Mask:
    """Which turns are labelled as somebody's other than the article's own speaker."""
    field = speaker_field(domain)
    return others_turns(domain, field) if field else np.zeros(len(domain.turns), bool)


def is_about_turns(domain: Domain, field: str) -> bool:
    """A field of the articles' own that has this name comes first."""
    return field == TURN_SPEAKER and field not in domain.fields.names


def _narrow(selection: Selection, filters: Filters) -> Selection:
    domain = selection.domain
    if filters.years:
        selection = selection.with_articles(domain.fields.lie_within(filters.years))
    for condition in filters.where.conditions:
        if is_about_turns(domain, condition.field):
            # The last stands for the turns with no label, whose code is -1.
            is_named = np.array([*map(condition.names, domain.turns.names), False])
            selection = selection.with_turns(
                is_named[domain.turns.speakers] != condition.is_negated
            )
        else:
            selection = selection.with_articles(_meeting(domain, condition))
    for query in filters.containing:
        selection = selection.with_articles(_containing(domain, query))
    return selection.with_turns(~other_turns(domain)) if filters.own_words else selection


def _meeting(domain: Domain, condition: Condition) -> Mask:
    def find() -> Mask:
        column = domain.fields.column(condition.field)
        is_named = np.fromiter(map(condition.names, column.values), bool, len(column.values))
        having = np.zeros(domain.article_count, bool)
        having[column.articles[is_named[column.codes]]] = True
        return having != condition.is_negated

    return domain.cached(condition, find)


def _containing(domain: Domain, query: str) -> Mask:
    def find() -> Mask:
        return Selection.whole(domain).count_uses(QueryPlan.of(domain, query)) > 0

    return domain.cached(("containing", query), find)


def _without_copies(selections: Sequence[Selection]) -> list[Selection]:
    """Of each group of near-duplicates, the earliest that is selected stays."""
    earliest: dict[int, int] = {}
    for selection in selections:
        duplicates = selection.domain.duplicates
        members = selection.articles & (duplicates.groups >= 0)
        pairs = duplicates.groups[members].tolist(), duplicates.ranks[members].tolist()
        for group, rank in zip(*pairs, strict=True):
            earliest[group] = min(rank, earliest.get(group, rank))
    kept = []
    for selection in selections:
        duplicates = selection.domain.duplicates
        stays = duplicates.groups < 0
        rows = np.flatnonzero(selection.articles & ~stays)
        stays[rows] = duplicates.ranks[rows] == [earliest[g] for g in duplicates.groups[rows]]
        kept.append(selection.with_articles(stays))
    return kept
