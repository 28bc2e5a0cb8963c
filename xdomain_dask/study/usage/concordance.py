"""A query's uses as lines of the articles' own text."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import xxhash
from numpy.typing import NDArray

from xdomain_dask.checks import check_count
from xdomain_dask.corpus import no_uses
from xdomain_dask.corpus.chunks import Chunk
from xdomain_dask.corpus.domain import Domain
from xdomain_dask.corpus.occurrences import Occurrences
from xdomain_dask.corpus.offsets import LocatedArticle, Span, around
from xdomain_dask.corpus.query_plan import QueryPlan
from xdomain_dask.corpus.selection import is_about_turns
from xdomain_dask.errors import SettingsError, quoted
from xdomain_dask.study.subcorpus import Subcorpus
from xdomain_dask.text.codes import number_of
from xdomain_dask.text.collation import collation_keys
from xdomain_dask.text.filters import Filters, field_values, folded

COLUMNS = ["domain", "id", "date", "title", "before", "match", "after"]
# For each order, how far from the use are the words that decide it.
SORTS = {"date": (), "left": (-1, -2, -3), "right": (1, 2, 3), "random": ()}
# The articles of this many lines are in memory at once.
BATCH_LINES = 1000
_UNDATED = 99_999_999


@dataclass(frozen=True)
class LineOrder:
    """Which of a query's uses become lines, and in what order.

    A use is a row of a table, whose columns ``word0`` to ``word2``, ``day``, ``domain`` and
    ``first`` sort it. A sample is the uses with the lowest ``draw``, a hash of their places.
    """

    sort: str
    k: int | None
    offset: int
    sample: int | None
    seed: int

    def __post_init__(self) -> None:
        if not isinstance(self.sort, str) or self.sort not in SORTS:
            raise SettingsError(f"There is no sort {quoted(self.sort)}. Choose {', '.join(SORTS)}.")
        for name, least in (("k", 1), ("sample", 1), ("offset", 0), ("seed", 0)):
            if getattr(self, name) is not None or not least:
                check_count(getattr(self, name), name, least=least)

    @property
    def is_drawn(self) -> bool:
        return self.sort == "random" or self.sample is not None

    @property
    def limit(self) -> int | None:
        """How many uses must be kept until all have been seen."""
        return self.sample or (self.k and self.offset + self.k)

    def rows_of(
        self, domain: int, name: str, chunk: Chunk, uses: Occurrences
    ) -> tuple[pa.Table, int, int]:
        """The chunk's uses that may be among the first, and its numbers of uses and articles."""
        sizes, distances = (len(uses), uses.article_count), SORTS[self.sort]
        if self.limit and len(uses) > self.limit:
            if self.is_drawn:
                keys: NDArray[np.integer] = self._draws(name, uses)
            elif distances:
                keys = _ranks(chunk, _neighbours(chunk, uses, distances[0]))
            else:
                keys = _days(chunk, uses)
            uses = uses[keys <= np.partition(keys, self.limit - 1)[self.limit - 1]]
        columns = {
            f"word{number}": _sort_keys(chunk, _neighbours(chunk, uses, distance))
            for number, distance in enumerate(distances)
        }
        columns |= {"day": _days(chunk, uses), "domain": np.full(len(uses), domain)}
        columns |= {"first": uses.firsts, "last": uses.lasts, "article": uses.articles}
        return pa.table(columns | {"draw": self._draws(name, uses)}), *sizes

    def leading(self, rows: pa.Table) -> pa.Table:
        rows = rows.sort_by("draw") if self.is_drawn else _sorted(rows)
        return rows.slice(0, self.limit)

    def page(self, rows: pa.Table) -> pa.Table:
        rows = self.leading(rows)
        if self.sort == "random":
            return _sorted(rows.slice(self.offset, self.k))
        return (_sorted(rows) if self.is_drawn else rows).slice(self.offset, self.k)

    def _draws(self, domain: str, uses: Occurrences) -> NDArray[np.uint64]:
        salt = xxhash.xxh3_64_intdigest(f"{self.seed} {domain}".encode())
        return pd.util.hash_array(uses.firsts.astype(np.uint64) + np.uint64(salt))


def _sorted(rows: pa.Table) -> pa.Table:
    keys = rows.column_names[: rows.column_names.index("last")]
    return rows.sort_by([(name, "ascending") for name in keys])


def _days(chunk: Chunk, uses: Occurrences) -> NDArray[np.integer]:
    days = chunk.days[uses.articles - chunk.first_article]
    return np.where(days, days, _UNDATED)


def _neighbours(chunk: Chunk, uses: Occurrences, distance: int) -> NDArray[np.int32]:
    """The number of the word so far from each use, or -1 outside its article."""
    places = (uses.firsts if distance < 0 else uses.lasts) + distance
    starts, stops = chunk.limits_of(uses.articles)
    inside = places.clip(starts, stops - 1)
    return np.where(inside == places, number_of(chunk.codes_at(inside)), -1)


def _ranks(chunk: Chunk, numbers: NDArray[np.int32]) -> NDArray[np.int32]:
    """Each word's rank in dictionary order, among these words."""
    ranks = np.zeros(len(chunk.index.words) + 1, np.int32)  # The last is for -1, no word.
    ranks[numbers] = 1
    distinct = np.flatnonzero(ranks[:-1])
    ranks[distinct], ranks[-1] = pc.rank(_sort_keys(chunk, distinct)).to_numpy(), 0
    return ranks[numbers]


def _sort_keys(chunk: Chunk, numbers: NDArray[np.integer]) -> pa.Array:
    return collation_keys(chunk.index.words.take(pa.array(numbers, mask=numbers < 0)).fill_null(""))


class Concordance:
    """The chosen uses of a query. Their text is read only when lines are asked for."""

    def __init__(self, part: Subcorpus, query: str, filters: Filters, order: LineOrder) -> None:
        self._domains = part.searched_domains
        self.uses = self.articles = 0
        tables: list[pa.Table] = []
        for number, selection in enumerate(part.searched):
            plan = QueryPlan.of(selection.domain, query, filters)
            summarise = partial(order.rows_of, number, selection.domain.name)
            for rows, uses, articles in selection.map_uses(plan, summarise):
                self.uses, self.articles = self.uses + uses, self.articles + articles
                tables.append(rows)
                if order.limit and sum(map(len, tables)) > 2 * max(order.limit, BATCH_LINES):
                    tables = [order.leading(pa.concat_tables(tables))]
        self._rows = order.page(pa.concat_tables(tables)) if tables else pa.table({})

    def batches(self, width: int, fields: Sequence[str], offsets: bool) -> Iterator[pd.DataFrame]:
        """The lines in order, in at least one table."""
        check_count(width, "width")
        for field in fields:
            if not any(folded(field) in domain.fields.too_long for domain in self._domains):
                no_uses.check_field(self._domains, folded(field))
        fields = [f for f in dict.fromkeys(fields) if f not in ("id", "date", "title")]
        columns = COLUMNS + ["start", "stop"] * offsets + ["duplicate_group"]
        names = [f"field_{field}" if field in columns else field for field in fields]
        has_duplicates = any((domain.duplicates.groups >= 0).any() for domain in self._domains)
        shown = columns[:-1] + names + columns[-1:] * has_duplicates

        def batch(start: int) -> pd.DataFrame:
            lines = self._lines(
                self._rows.slice(start, BATCH_LINES),
                width,
                dict(zip(names, map(folded, fields), strict=True)),
            )
            return pd.DataFrame(
                lines, columns=shown, index=pd.RangeIndex(start, start + len(lines))
            )

        return map(batch, range(0, max(len(self._rows), 1), BATCH_LINES))

    def _lines(self, rows: pa.Table, width: int, fields: dict[str, str]) -> list[dict[str, Any]]:
        lines: list[dict[str, Any]] = [{} for _ in range(len(rows))]
        if not lines:
            return lines
        numbers, *places = (
            rows[name].to_numpy() for name in ("domain", "first", "last", "article")
        )
        for number in np.unique(numbers).tolist():
            domain, chosen = self._domains[number], np.flatnonzero(numbers == number)
            chosen = chosen[np.argsort(places[0][chosen])]
            uses = Occurrences(*places)[chosen]
            for row, (article, text, span) in zip(
                chosen.tolist(), locate(domain, uses), strict=True
            ):
                heading = domain.name, article["id"], article["date"], article["title"]
                line = dict(zip(COLUMNS, (*heading, *around(text, span, width)), strict=True))
                line |= {"start": span[0], "stop": span[1]}
                position, place = places[2][row], places[0][row]
                group = domain.duplicates.groups[position]
                line["duplicate_group"] = (
                    None if group < 0 else domain.duplicates.original_ids[group]
                )
                for name, field in fields.items():
                    line[name] = _value(domain, field, article, place)
                lines[row] = line
        return lines


def with_attrs_of(first: pd.DataFrame, others: Iterator[pd.DataFrame]) -> Iterator[pd.DataFrame]:
    """All the tables, each with the first one's ``attrs``."""
    yield first
    for table in others:
        table.attrs = first.attrs
        yield table


def _value(domain: Domain, field: str, article: dict[str, Any], place: int) -> object:
    """A field's value as it came. Several values are joined into one text."""
    if is_about_turns(domain, field):
        (speaker,) = domain.turns.speaker_at(np.array([place]))
        return domain.turns.names[speaker] if speaker >= 0 else None
    fields = article["fields"] | {name: article[name] for name in ("id", "date", "title")}
    for name, value in fields.items():
        if folded(name) == field and not isinstance(value, list | dict):
            return value
    return "; ".join(v for name, v in field_values(fields) if folded(name) == field) or None


def find_matches(domain: Domain, position: int, text: str, uses: Occurrences) -> list[Span]:
    """The bounds of the uses that lie in one article's text, if they can be found in it."""
    uses, located = uses[uses.articles == position], LocatedArticle(domain, position, text)
    spans = located.spans(uses.firsts.tolist(), uses.lasts.tolist()) if len(uses) else []
    return spans if located.text == text else []


def locate(domain: Domain, uses: Occurrences) -> Iterator[tuple[dict[str, Any], str, Span]]:
    """Each use's article, a text to show, and the use's bounds in that."""
    positions, starts = np.unique(uses.articles, return_index=True)
    articles = domain.catalog.articles(positions.tolist()) if len(uses) else []
    bounds = [*starts.tolist(), len(uses)]
    firsts, lasts = uses.firsts.tolist(), uses.lasts.tolist()
    for number, (position, article) in enumerate(zip(positions.tolist(), articles, strict=True)):
        located = LocatedArticle(domain, position, article["text"])
        rows = slice(bounds[number], bounds[number + 1])
        spans = located.spans(firsts[rows], lasts[rows])
        yield from ((article, located.text, span) for span in spans)
