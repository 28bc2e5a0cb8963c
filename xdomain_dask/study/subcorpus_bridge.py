"""A bridge between two subcorpora, which may lie in one domain or span several."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, NoReturn

import pandas as pd

from xdomain_dask.corpus import resolver
from xdomain_dask.corpus.candidate_pool import TRUSTED_USES
from xdomain_dask.corpus.domain import Domain
from xdomain_dask.corpus.selection import Selection
from xdomain_dask.errors import NotBuiltError, SettingsError, UnknownNameError, counted
from xdomain_dask.ranking.pair import DomainPair
from xdomain_dask.ranking.query import ResolvedQuery
from xdomain_dask.study.bridge import Bridge
from xdomain_dask.study.subcorpus import Subcorpus
from xdomain_dask.study.terms.counterparts import Request, answer, missing_signals_in
from xdomain_dask.text.filters import TURN_SPEAKER, Filters, Where
from xdomain_dask.text.grammar import literal

if TYPE_CHECKING:
    from xdomain_dask.study.documents.bridge_search import BridgeSearch
    from xdomain_dask.study.documents.search_request import SearchRequest
    from xdomain_dask.study.terms.explanation import Explanation

# So many of each domain's answers are mixed, or more if more are asked for.
MIXED_ANSWERS = 100
_COUNTS = ["count", "target_uses", "target_articles"]


class SubcorpusBridge(Bridge):
    """It asks the bridges between the subcorpora's domains, under the subcorpora's filters.

    Each domain has vectors of its own. So a query is asked from the domain in which the base uses
    it most, of each of the target's domains, and those count by their shares of the target's words.
    Questions about maps and clusters go to the largest domain of each side.
    """

    def __init__(
        self, base: Subcorpus, target: Subcorpus, bridge_of: Callable[[Domain, Domain], Bridge]
    ) -> None:
        if not (base.without(target) and target.without(base)):
            inner, outer = (target, base) if base.without(target) else (base, target)
            raise SettingsError(
                f"All of {inner} lies within {outer}, so there is nothing to tell apart. Choose "
                "parts that differ, as where='speaker=A' and where='speaker!=A' do."
            )
        self._bases, self._targets = _searchable(base), _searchable(target)
        super().__init__(self._bases[0].domain, self._targets[0].domain)
        self.parts: tuple[Subcorpus, Subcorpus] = base, target
        self._bridge_of = bridge_of

    @property
    def base(self) -> str:
        return str(self.parts[0])

    @property
    def target(self) -> str:
        return str(self.parts[1])

    @property
    def pair(self) -> DomainPair:  # type: ignore[override]
        return self._bridge_of(self.source, self.destination).pair

    def __contains__(self, term: str) -> bool:
        with suppress(UnknownNameError):
            return bool(self._resolve(term, Request()))
        return False

    def _answer(self, text: str, request: Request) -> pd.DataFrame:
        return self._mixed(text, request).head(request.k).drop(columns="domain")

    def _explain(
        self, text: str, counterpart: str | None, request: Request, passages: int
    ) -> Explanation:
        mixed = self._mixed(text, request)
        spellings = mixed["term"] + ", " + mixed.get("variants", "")
        rows = mixed[[counterpart in (None, *names.split(", ")) for names in spellings]]
        query, _ = self._resolve(text, request)
        targets = {selection.domain.name: selection.domain for selection in self._targets}
        target = targets[rows["domain"].iloc[0]] if len(rows) else self.destination
        name = rows["term"].iloc[0] if len(rows) else counterpart
        bridge = self._bridge_of(query.domain, target)
        explanation = bridge._explain(
            text, name, self._within(request, query.domain, target), passages
        )
        if len(self._targets) == 1 or not len(rows):
            return explanation
        note = f"The evidence is from {target.name}, where this answer is likeliest."
        standing = {"rank": int(rows["rank"].iloc[0]), "confidence": rows["confidence"].iloc[0]}
        return replace(explanation, notes=[*explanation.notes, note], **standing)

    def _searches(self, request: SearchRequest) -> list[BridgeSearch]:
        from xdomain_dask.study.documents.bridge_search import choose_base, prepare_search

        base, searches = choose_base(self._bases, request), []
        for selection in _searchable(self.parts[1].narrowed(request.target).required()):
            filters = map(_filters_in, (base, selection.domain), self.parts)
            matcher = self._bridge_of(base, selection.domain)._matcher
            searches.append(prepare_search(matcher, request.within(*filters)))
        return searches

    @property
    def _matcher(self) -> NoReturn:  # type: ignore[override]
        raise SettingsError(
            "Translations and the scores of pairs of articles are made between whole domains. "
            "Ask a bridge between two domains, or search this one."
        )

    def _within(self, request: Request, base: Domain, target: Domain) -> Request:
        filters = _filters_in(base, self.parts[0]) & request.filters
        return replace(
            request, filters=filters, target=_filters_in(target, self.parts[1]) & request.target
        )

    def _resolve(self, text: str, request: Request) -> tuple[ResolvedQuery, int]:
        """The query in the domain where the base uses it most, and its uses in all the base."""
        queries = []
        for selection in self._bases:
            with suppress(*[UnknownNameError] * (len(self._bases) > 1)):
                within = self._within(request, selection.domain, self.destination)
                queries.append(within.ask(selection.domain, text))
        if not queries:
            raise self.parts[0].why_no_uses(text, request.filters).as_error()
        return max(queries, key=lambda query: query.count), sum(q.count for q in queries)

    def _mixed(self, text: str, request: Request) -> pd.DataFrame:
        """Each answer with the ``domain`` that gives it most of its confidence."""
        query, uses = self._resolve(text, request)
        targets = _searchable(self.parts[1].narrowed(request.target).required())
        depth = request.k if len(targets) == 1 else max(request.k, MIXED_ANSWERS)
        tables, words = [], sum(selection.words for selection in targets)
        for selection in targets:
            within = self._within(replace(request, k=depth), query.domain, selection.domain)
            table = answer(self._bridge_of(query.domain, selection.domain).pair, query, within)
            chances = table.columns.intersection(["confidence", "kept_confidence"])
            table[chances] *= selection.words / words
            tables.append(table.assign(domain=selection.domain.name))
        table = tables[0] if len(tables) == 1 else self._merged(tables, targets, request.k)
        table.attrs["missing_signals"] = missing_signals_in(tables)
        if uses > query.count:
            asked = f"asked in {query.domain.name}, with {query.count:,} of {counted(uses, 'use')}"
            table.loc[0, "note"] = "; ".join(filter(None, [table["note"][0], asked]))
        return table

    def _merged(self, tables: list[pd.DataFrame], targets: list[Selection], k: int) -> pd.DataFrame:
        rows = pd.concat(tables).sort_values("confidence", ascending=False, kind="stable")
        by_name = rows.groupby(rows["term"].str.casefold(), sort=False)
        table = by_name.first().assign(confidence=by_name["confidence"].sum())
        table = table.sort_values("confidence", ascending=False, kind="stable", ignore_index=True)
        if "kept_confidence" in table:
            kept = sum(each["kept_confidence"][0] for each in tables)
            table = table.assign(kept_confidence=kept, kept_name=kept >= 0.5)
        for row in table.index[:k]:
            listed = by_name.get_group(table["term"][row].casefold())
            # Where the answer is not among the first, its uses still count.
            others = [s for s in targets if s.domain.name not in listed["domain"].tolist()]
            every = [resolver.uses_of(s.domain, literal(table["term"][row])) for s in others]
            kept_uses = [s.keep(uses) for s, uses in zip(others, every, strict=True)]
            articles = sum(uses.article_count for uses in kept_uses)
            elsewhere = sum(map(len, every)), sum(map(len, kept_uses)), articles
            table.loc[row, _COUNTS] = listed[_COUNTS].sum().to_numpy() + elsewhere
        return table.assign(rank=table.index + 1, few_uses=table["target_uses"] < TRUSTED_USES)


def _filters_in(domain: Domain, part: Subcorpus) -> Filters:
    """A domain that lacks a field can only be in the part by a condition that excludes nothing."""
    known = {*domain.fields.names, TURN_SPEAKER}
    conditions = tuple(c for c in part.filters.where.conditions if c.field in known)
    return replace(part.filters, where=Where(conditions))


def _searchable(part: Subcorpus) -> list[Selection]:
    """Its selections in the domains that have candidates, from the largest."""
    searchable = [s for s in part.selections if s.domain.contents.has("candidates", s.domain.name)]
    if not searchable:
        raise NotBuiltError(
            f"{part} lies in no domain with enough text to train. Choose a larger subcorpus."
        )
    return sorted(searchable, key=lambda selection: -selection.words)
