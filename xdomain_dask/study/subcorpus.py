"""A subcorpus: any set of a study's articles or speakers' turns."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import pandas as pd

from xdomain_dask.corpus import no_uses
from xdomain_dask.corpus.domain import Domain
from xdomain_dask.corpus.query_plan import QueryPlan
from xdomain_dask.corpus.selection import (
    Selection,
    is_about_turns,
    narrow,
    other_turns,
    speaker_field,
)
from xdomain_dask.display.exports import with_total
from xdomain_dask.errors import counted, quoted, warn
from xdomain_dask.store.kinds.fields import count_values
from xdomain_dask.store.kinds.turns import NOBODY
from xdomain_dask.study.provenance import with_provenance
from xdomain_dask.text.filters import Condition, Filters, Where

# A label that is a person's in under this share of its articles is a namesake's or a misreading.
STRAY_SHARE = 0.02


@dataclass(frozen=True, eq=False, repr=False)
class Subcorpus:
    """Some of a study's articles or turns, which go wherever a domain goes.

    Get one from :meth:`Study.select`. It prints as its definition.

    Attributes
    ----------
    searched
        What is selected of each domain that it was chosen from, which may be nothing.
    filters
        All the filters that chose it.
    too_vague
        How many articles are left out as their dates lie only partly in the years asked for.
    """

    searched: Sequence[Selection]
    filters: Filters = field(default_factory=Filters)
    too_vague: int = 0

    @property
    def selections(self) -> list[Selection]:
        return [selection for selection in self.searched if selection.articles.any()]

    @property
    def domains(self) -> list[str]:
        """The names of the domains in which it has articles."""
        return [selection.domain.name for selection in self.selections]

    @property
    def articles(self) -> int:
        return int(sum(selection.articles.sum() for selection in self.searched))

    @property
    def words(self) -> int:
        return sum(selection.words for selection in self.searched)

    @property
    def years(self) -> str:
        """The years that its articles cover, such as ``1983-1987, 1990``."""
        return str(no_uses.years_of(self.selections))

    def __len__(self) -> int:
        return self.articles

    def __str__(self) -> str:
        names = [domain.name for domain in self.searched_domains]
        scope = "all domains" if self._spans_study and len(names) > 1 else ", ".join(names)
        return "; ".join(filter(None, [scope, self.filters.describe()]))

    def __repr__(self) -> str:
        return f"<Subcorpus {self}: {counted(len(self), 'article')}, {counted(self.words, 'word')}>"

    def select(
        self,
        years: object = None,
        where: object = None,
        containing: str | Sequence[str] | None = None,
        *,
        copies: bool = True,
        own_words: bool = False,
    ) -> Subcorpus:
        """A part of this one. The arguments are those of :meth:`Study.select`."""
        filters = Filters.of(years, where, None, False, containing, copies, own_words)
        return self.narrowed(filters).required()

    def headings(self) -> pd.DataFrame:
        """The ``domain``, ``id``, ``date`` and ``title`` of each article."""
        tables = [
            selection.domain.catalog.headings.select(["id", "date", "title"])
            .filter(selection.articles)
            .to_pandas()
            .assign(domain=selection.domain.name)
            for selection in self.searched
        ]
        table = pd.concat(tables, ignore_index=True)[["domain", "id", "date", "title"]]
        return self.cite(table, "select", Filters())

    @property
    def searched_domains(self) -> list[Domain]:
        return [selection.domain for selection in self.searched]

    def cite(
        self,
        table: pd.DataFrame,
        call: str,
        filters: Filters,
        scope_as: str = "domain",
        **asked: Any,
    ) -> pd.DataFrame:
        """``table``, with what was asked of this subcorpus. Its notes are given as warnings."""
        for note in table.attrs.get("notes", ()):
            warn(note, stacklevel=3)
        if "total" in table.attrs:
            with_total(table, table.attrs["total"])
        asked[scope_as] = None if self._spans_study and not self.filters else str(self)
        return with_provenance(
            table, self.searched[0].domain, call, **asked, **filters.as_arguments()
        )

    def without(self, other: Subcorpus) -> list[Selection]:
        """What is left of each domain when the other subcorpus is taken away."""
        taken = {selection.domain.name: selection for selection in other.selections}
        left = (
            s.without(taken[s.domain.name]) if s.domain.name in taken else s
            for s in self.selections
        )
        return [selection for selection in left if selection.articles.any()]

    def narrowed(self, filters: Filters) -> Subcorpus:
        """What the filters on articles and turns leave, which may be nothing."""
        if not (filters := filters.of_text):
            return self
        no_uses.check_fields(self.searched_domains, filters)
        too_vague = self.too_vague
        if years := filters.years:
            for selection in narrow(self.searched, replace(filters, years=None)):
                fields = selection.domain.fields
                is_vague = fields.lie_within(years, partly=True) & ~fields.lie_within(years)
                too_vague += int((is_vague & selection.articles).sum())
        return Subcorpus(narrow(self.searched, filters), self.filters & filters, too_vague)

    def required(self) -> Subcorpus:
        """Itself, or an error that names the filter which leaves no article."""
        if not self.articles:
            whole = [Selection.whole(domain) for domain in self.searched_domains]
            raise no_uses.why_no_articles(whole, self.filters).as_error()
        return self

    def why_no_uses(self, query: str, filters: Filters) -> no_uses.Diagnosis:
        return no_uses.why_no_uses(self.searched_domains, query, self.filters & filters.of_uses)

    @property
    def takes_in_other_turns(self) -> bool:
        """Whether articles' fields choose it, and it holds turns of others than their speakers."""
        conditions, domain = self.filters.where.conditions, self.searched[0].domain
        if not conditions or any(is_about_turns(domain, c.field) for c in conditions):
            return False
        return any(selection.words for selection in self.in_other_turns())

    def in_other_turns(self) -> list[Selection]:
        return [s.with_turns(other_turns(s.domain)) for s in self.selections]

    def remarks(self, query: str | None = None, filters: Filters | None = None) -> dict[str, Any]:
        """What a table's ``attrs`` should say of the query's uses, or else of all the words."""
        notes, remarks = [], {"too_vague": self.too_vague}
        if self.too_vague:
            notes.append(
                f"The dates of {counted(self.too_vague, 'article')} are too vague to lie wholly "
                f"in {self.filters.years}, so they are left out."
            )
        if self.takes_in_other_turns:
            others = _count(self.in_other_turns(), query, filters)
            remarks["other_turns"] = others
            if others:
                total = _count(self.selections, query, filters)
                notes.append(note_on_other_turns(others, total, query, self))
        elif missed := _count(self._under_other_labels(), query, filters):
            notes.append(
                f"The same speakers have {missed:,} more {_name(query)} under other labels than "
                f"these ({self}). To get them all, choose the articles by their speaker, and give "
                "own_words=True or --own-words."
            )
        return remarks | {"notes": notes}

    def _under_other_labels(self) -> list[Selection]:
        """If a label chooses the articles' own speakers, the turns that it misses of theirs.

        One person may be ``PRIME MINISTER`` in one transcript, and ``PM`` in the next.
        """
        domain, conditions = self.searched[0].domain, self.filters.where.conditions
        labels = [c for c in conditions if is_about_turns(domain, c.field) and not c.is_negated]
        field = speaker_field(domain)
        if not labels or not field or 2 * _count(self.in_other_turns(), None, None) >= self.words:
            return []
        own = [s.with_turns(~other_turns(s.domain)) for s in self.selections]
        filed = count_values(s.column(field) for s in own)
        people = Condition(
            field, tuple(p for p, n in filed.items() if n >= STRAY_SHARE * filed.total())
        )
        where = Where((people, *(c for c in conditions if c not in labels)))
        wholes = [Selection.whole(domain) for domain in self.searched_domains]
        spoken = narrow(wholes, replace(self.filters, where=where, own_words=True))
        return [
            turns.without(chosen).with_turns(turns.domain.turns.speakers != NOBODY)
            for turns, chosen in zip(spoken, self.searched, strict=True)
        ]

    @property
    def _spans_study(self) -> bool:
        return len(self.searched) == len(self.searched[0].domain.contents.snapshot.domains)


def _count(selections: Sequence[Selection], query: str | None, filters: Filters | None) -> int:
    if query is None:
        return sum(selection.words for selection in selections)
    return int(sum(s.count_uses(QueryPlan.of(s.domain, query, filters)).sum() for s in selections))


def _name(query: str | None) -> str:
    return "words" if query is None else f"uses of {quoted(query)}"


def note_on_other_turns(others: int, total: int, query: str | None, part: Subcorpus) -> str:
    return (
        f"{others:,} of the {total:,} {_name(query)} ({part}) are in the turns of people other "
        "than the article's speaker. To leave those out, give own_words=True or --own-words."
    )


def narrow_both(scope: Subcorpus, other: Subcorpus, filters: Filters) -> list[Subcorpus]:
    """Filter both sides of a comparison. ``years`` spares a side that has no such year."""
    dated = [side for side in (scope, other) if side.narrowed(Filters(filters.years)).articles]
    return [
        side.narrowed(filters if side in dated or not dated else replace(filters, years=None))
        for side in (scope, other)
    ]
