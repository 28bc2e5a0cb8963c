"""How often queries are used, by domain, time, field or speaker."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from xdomain_dask.corpus import no_uses
from xdomain_dask.corpus.query_plan import QueryPlan
from xdomain_dask.corpus.selection import SPEAKER_FIELDS, Selection, is_about_turns, other_turns
from xdomain_dask.errors import InputError, SettingsError, counted, quoted, warn
from xdomain_dask.methods.association import count_interval
from xdomain_dask.store.kinds.fields import DAY_NUMBERS, count_values
from xdomain_dask.study.subcorpus import Subcorpus, note_on_other_turns
from xdomain_dask.text.collation import unaccented
from xdomain_dask.text.encoding import distinct
from xdomain_dask.text.filters import Filters, folded

Numbers = NDArray[np.integer]
_TIME_LABELS: dict[str, Callable[[int], object]] = {
    "day": lambda n: f"{n // 10_000:04}-{n // 100 % 100:02}-{n % 100:02}",
    "month": lambda n: f"{n // 100:04}-{n % 100:02}",
    "year": int,
    "decade": lambda n: f"{10 * n}s",
}


@dataclass(frozen=True)
class _Grouping:
    """How one selection's spans add up to groups.

    A *unit* is an article, or one speaker's turns in an article. Each span lies in one of
    ``units``, and the unit ``members[i]`` belongs to the group ``groups[i]``.
    """

    units: Numbers
    members: Numbers
    groups: Numbers

    def by_member(self, amounts: NDArray[Any]) -> NDArray[Any]:
        return np.bincount(self.units, amounts)[self.members]


class _Groups:
    """Counts queries in the groups of a subcorpus."""

    def __init__(self, part: Subcorpus, per: str) -> None:
        domain = part.searched[0].domain
        by_speaker = per in SPEAKER_FIELDS and any(s.words for s in part.in_other_turns())
        self._counts_other_turns = by_speaker or part.takes_in_other_turns
        by_turn = self._counts_other_turns or is_about_turns(domain, per)
        self._selections = [s.by_turn() if by_turn else s for s in part.searched]
        self._labels, self._groupings = _group(self._selections, per)
        self._groups = np.concatenate([grouping.groups for grouping in self._groupings])
        self._lengths = self._by_member([s.spans.lengths for s in self._selections])
        self._words, self.articles = self._sum(self._lengths), self._sum(None)
        # A year or a value with no article is no evidence of disuse, so it has no row.
        self._is_shown = (self._words > 0) | (per == "domain") | (not self._words.any())

    def count(self, query: str, filters: Filters) -> pd.DataFrame:
        spans = [s.count_uses(QueryPlan.of(s.domain, query, filters)) for s in self._selections]
        counts = self._by_member(spans)
        uses, words = self._sum(counts), np.where(self._words, self._words, np.nan)
        # Uses come in bursts, so the articles and not the words are taken as independent.
        residuals = counts - np.nan_to_num(uses / words)[self._groups] * self._lengths
        variances = np.bincount(self._groups, residuals**2, len(words))
        low, high = count_interval(
            uses, variances * self.articles / (self.articles - 1).clip(min=1)
        )
        table = {
            "query": query,
            "group": self._labels,
            "uses": uses,
            "articles": self._sum(counts > 0),
            "per_million": 1e6 * uses / words,
            "per_million_low": 1e6 * low / words,
            "per_million_high": 1e6 * high / words,
            "words": self._words,
        }
        if self._counts_other_turns:
            masks = (other_turns(s.domain)[s.turns] for s in self._selections)
            table["other_turns"] = self._sum(self._by_member([*map(np.multiply, spans, masks)]))
        return pd.DataFrame(table)[self._is_shown]

    def _by_member(self, amounts: Sequence[NDArray[Any]]) -> NDArray[np.float64]:
        return np.concatenate([*map(_Grouping.by_member, self._groupings, amounts)])

    def _sum(self, amounts: NDArray[Any] | None) -> NDArray[np.int64]:
        return np.bincount(self._groups, amounts, len(self._labels)).astype(np.int64)


def count_uses(part: Subcorpus, queries: Sequence[str], per: str, filters: Filters) -> pd.DataFrame:
    if not isinstance(per, str) or not (per := folded(per)):
        raise SettingsError(
            f"per must be domain, {', '.join(DAY_NUMBERS)} or a field, not {quoted(per)}."
        )
    groups, tables, notes = _Groups(part, per), [], []
    remarks = {"too_vague": part.too_vague}
    for query in queries:
        try:
            tables.append(table := groups.count(query, filters))
        except InputError as error:
            if len(queries) == 1:
                raise
            tables.append(pd.DataFrame({"query": [query], "note": [str(error)]}))
            continue
        if not table["uses"].any():
            _explain_zero(part, query, filters)
        about_query = part.remarks(query, filters)
        notes += about_query.pop("notes")
        if "other_turns" in table:
            others = int(table["other_turns"].sum())
            remarks["other_turns"] = remarks.get("other_turns", 0) + about_query.get(
                "other_turns", others
            )
            if others and "other_turns" not in about_query:
                notes.append(note_on_other_turns(others, table["uses"].sum(), query, part))
    if per in DAY_NUMBERS and (too_vague := _count_too_vague(part, per)):
        remarks["too_vague"] += too_vague
        notes.append(
            f"The dates of {counted(too_vague, 'article')} are too vague for a {per}. "
            f"They are counted in the row with no {per}."
        )
    table = pd.concat(tables, ignore_index=True)
    if "note" in table:
        names = ["query", "group", "uses", "articles", "per_million", *table.columns.drop("note")]
        table = table.reindex(columns=[*dict.fromkeys(names), "note"]).fillna({"note": ""})
        whole_numbers = ["uses", "articles", "words", "other_turns"] + ["group"] * (per == "year")
        table = table.astype({name: "Int64" for name in whole_numbers if name in table})
    table.attrs |= remarks | {"notes": list(dict.fromkeys(notes))}
    return table


def _explain_zero(part: Subcorpus, query: str, filters: Filters) -> None:
    """A plain zero needs no comment, unless the text has the query in another guise."""
    domains = part.searched_domains
    if (
        part.filters
        or filters
        or query.endswith(("?", "_"))
        or no_uses.accent_variants(domains, query)
    ):
        diagnosis = part.why_no_uses(query, filters)
        warn(diagnosis.message, suggestions=diagnosis.suggestions, stacklevel=4)


def _count_too_vague(part: Subcorpus, per: str) -> int:
    fields = [(s.domain.fields, s.articles) for s in part.selections]
    masks = ((f.enclosing(DAY_NUMBERS[per]) == 0) & (f.days > 0) & chosen for f, chosen in fields)
    return int(sum(mask.sum() for mask in masks))


def _group(selections: Sequence[Selection], per: str) -> tuple[Any, list[_Grouping]]:
    """Each group's label, which is missing for the articles that have no such date or value."""
    if per != "domain" and per not in DAY_NUMBERS:
        no_uses.check_field([selection.domain for selection in selections], per)
        return _group_by_field(selections, per)
    members = [distinct(selection.spans.articles) for selection in selections]
    if per == "domain":
        labels: Any = [selection.domain.name for selection in selections]
        groups = [np.full(len(articles), number) for number, articles in enumerate(members)]
    else:
        times = [
            selection.domain.fields.enclosing(DAY_NUMBERS[per])[articles]
            for selection, articles in zip(selections, members, strict=True)
        ]
        all_times = distinct(np.concatenate(times))
        labels = [_TIME_LABELS[per](time) if time else None for time in all_times.tolist()]
        labels = pd.array(labels, "Int64") if per == "year" and None in labels else labels
        groups = [all_times.searchsorted(time) for time in times]
    units = [selection.spans.articles for selection in selections]
    return labels, [*map(_Grouping, units, members, groups)]


def _group_by_field(selections: Sequence[Selection], field: str) -> tuple[Any, list[_Grouping]]:
    """Values that differ only in case or spaces are one, under their commonest spelling."""
    columns = [selection.column(field) for selection in selections]
    usual = {folded(value): value for value, _ in reversed(count_values(columns).most_common())}
    numbers = {
        key: n for n, key in enumerate(sorted(usual, key=lambda key: (unaccented(key), key)))
    }
    size, groupings = len(numbers) + 1, []
    for selection, column in zip(selections, columns, strict=True):
        # The last stands for no value.
        group_of = np.array([numbers.get(folded(value), 0) for value in column.values] + [size - 1])
        units = selection.spans.articles.astype(np.int64)
        if selection.turns is not None and is_about_turns(selection.domain, field):
            speakers = selection.domain.turns.speakers[selection.turns]
            pairs, units = np.unique(units * size + group_of[speakers], return_inverse=True)
            groupings.append(_Grouping(units, np.arange(len(pairs)), pairs % size))
            continue
        lacking = distinct(units[~np.isin(units, column.articles, kind="table")])
        pairs = np.r_[column.articles, lacking].astype(np.int64) * size
        pairs = distinct(pairs + group_of[np.r_[column.codes, np.full(len(lacking), -1)]])
        groupings.append(_Grouping(units, pairs // size, pairs % size))
    return [*map(usual.get, numbers), None], groupings
