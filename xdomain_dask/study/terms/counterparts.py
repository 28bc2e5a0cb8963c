"""A query's counterparts as a table, with their support and the reasons for doubt."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from xdomain_dask.change.senses import count_large
from xdomain_dask.checks import check_count
from xdomain_dask.corpus import resolver
from xdomain_dask.corpus.candidate_pool import TRUSTED_TOKENS, TRUSTED_USES, FullPool
from xdomain_dask.corpus.domain import Domain
from xdomain_dask.errors import (
    InputError,
    NotBuiltError,
    SettingsError,
    UnknownNameError,
    counted,
    quoted,
    warn,
)
from xdomain_dask.ranking.pair import DomainPair, check_method
from xdomain_dask.ranking.query import ResolvedQuery
from xdomain_dask.ranking.rank import Ranking, rank
from xdomain_dask.store.kinds.candidates import ANY_CASE
from xdomain_dask.text.filters import Filters

# A first answer with a lower confidence is wrong about five times in six.
CONVINCING = 0.15
# What one query of a list can fail with, while the others can still be asked.
CANNOT_ASK = (InputError, UnknownNameError, NotBuiltError, SettingsError)
_COUNTS = ("rank", "count", "base_uses", "base_articles", "target_uses", "target_articles")


@dataclass(frozen=True)
class Request:
    """All of a question but its query. Making one checks the arguments."""

    k: int = 10
    method: str = "fused"
    filters: Filters = field(default_factory=Filters)
    target: Filters = field(default_factory=Filters)
    exclude_self: bool = False

    @classmethod
    def of(
        cls,
        k: int = 10,
        method: str = "fused",
        *,
        target_years: object = None,
        target_where: object = None,
        exclude_self: object = False,
        **filters: object,
    ) -> Request:
        check_count(k)
        check_method(method)
        target = Filters.of(target_years, target_where, prefix="target_")
        return cls(int(k), method, Filters.from_arguments(filters), target, bool(exclude_self))

    def ask(self, domain: Domain, query: object) -> ResolvedQuery:
        return ResolvedQuery(domain, query, self.filters, self.method)

    def rank(self, pair: DomainPair, query: ResolvedQuery, also: str = "") -> Ranking:
        options = {"method": self.method, "target": self.target, "exclude_self": self.exclude_self}
        return rank(pair, query, self.k, also=also, **options)  # type: ignore[arg-type]

    def as_arguments(self) -> dict[str, Any]:
        given = self.filters.as_arguments() | self.target.as_arguments()
        return {"method": self.method, **given} | (
            {"exclude_self": True} if self.exclude_self else {}
        )


def listed(queries: object) -> list[Any] | None:
    """None for a single query."""
    if isinstance(queries, str | bytes) or not isinstance(queries, Iterable):
        return None
    if not (queries := list(queries)):
        raise InputError("The list of terms is empty. Give at least one.")
    return queries


def answer(pair: DomainPair, query: ResolvedQuery, request: Request) -> pd.DataFrame:
    ranking = request.rank(pair, query)
    rows = len(ranking)
    spellings, notes = [ranking.spellings(row) for row in range(rows)], [""] * rows
    columns: dict[str, Any] = {
        "rank": np.arange(1, rows + 1),
        "term": [names[0] for names in spellings],
        "score": ranking.answers.scores.astype(float),
        "confidence": ranking.confidence,
    }
    if support := query.support:
        counts, uses, articles = ranking.support()
        notes = [few_uses(count, pair.target) for count in uses.tolist()]
        columns |= {
            "count": counts,
            "note": notes,
            "base_uses": np.full(rows, support[0]),
            "base_articles": np.full(rows, support[1]),
            "target_uses": uses,
            "target_articles": articles,
            "few_uses": uses < TRUSTED_USES,
        }
    notes[0] = "; ".join(filter(None, [*remarks(pair, query, ranking.confidence[0]), notes[0]]))
    columns["note"] = notes
    is_thin = support is not None and (columns["few_uses"] | (support[0] < TRUSTED_USES))
    columns["doubtful"] = is_thin | (ranking.confidence < CONVINCING)
    if ranking.has_aliases:
        columns |= {
            "variants": [", ".join(names[1:]) for names in spellings],
            "kept_name": np.full(rows, ranking.kept_confidence >= 0.5),
            "kept_confidence": np.full(rows, ranking.kept_confidence),
        }
    table = pd.DataFrame(columns, copy=False)
    table.attrs["missing_signals"] = pair.missing_signals
    return table


def check_request(pair: DomainPair, request: Request) -> None:
    """Refuse what would fail for every query of a list."""
    pair.require(request.method)
    if request.filters:
        resolver.check_fields([pair.base], request.filters)
    if request.target:
        resolver.require_articles(pair.target, request.target)


def answer_each(queries: list[Any], answer_one: Callable[[Any], pd.DataFrame]) -> pd.DataFrame:
    """A query that cannot be asked has one row, whose note says why."""
    tables = []
    for query in queries:
        try:
            tables.append(answer_one(query))
        except CANNOT_ASK as error:
            tables.append(pd.DataFrame({"note": [str(error)]}))
    return stacked("query", queries, tables)


def stacked(name: str, keys: list[Any], tables: list[pd.DataFrame]) -> pd.DataFrame:
    """The tables one below another, after a column of their keys. Some may lack columns."""
    widest = max(tables, key=lambda table: table.shape[1])
    columns = dict.fromkeys(["rank", "term", "score", "confidence", *widest.columns])
    table = pd.concat(tables, ignore_index=True).reindex(columns=list(columns))
    table.insert(0, name, np.repeat(np.array(keys, object), list(map(len, tables))).tolist())
    has_gaps = [count for count in _COUNTS if count in table and table[count].isna().any()]
    table = table.astype(dict.fromkeys(has_gaps, "Int64"))
    table.attrs["missing_signals"] = missing_signals_in(tables)
    return table


def missing_signals_in(tables: Iterable[pd.DataFrame]) -> list[str]:
    return [*dict.fromkeys(s for table in tables for s in table.attrs.get("missing_signals", ()))]


def remarks(pair: DomainPair, query: ResolvedQuery, confidence: float) -> list[str]:
    """Why the first answer should not be relied on, and what was assumed of the query."""
    base, pool, notes = query.domain, query.pool, []
    if base.has_text and query.count < TRUSTED_USES:
        notes.append(f"too few occurrences to judge ({query.count})")
    elif confidence < CONVINCING:
        notes.append("no convincing counterpart")
    if not isinstance(pool, FullPool):
        return notes
    meant = (
        pool.preferred_spelling(query.spelling, query.count) if query.count < TRUSTED_USES else None
    )
    if meant is not None:
        usual = pool.written[meant]
        notes.append(f"did you mean {usual} ({counted(pool.counts[meant], 'use')})?")
        message = f"{quoted(query.text)} has {counted(query.count, 'use')} in {base.name}."
        warn(f"{message} Did you mean {usual}?", suggestions=[usual])
    if query.case != ANY_CASE and query.term is None and not query.filters.match_case:
        variants = pool.written[pool.find(query.spelling)]
        others = " or ".join(variants[variants != query.written])
        notes.append(f"read as {query.written}, not {others}")
    if pool.trained is None:
        senses = 1
    elif query.term is not None:
        senses = pool.trained.large_senses(query.term)
    else:
        senses = 1 if query.filters.near else count_large(base, query.uses)
    if senses > 1:
        notes.append("several large senses: choose one with `senses` and near")
    for domain in (base, pair.target):
        if (words := domain.vocabulary.tokens or 0) < TRUSTED_TOKENS:
            notes.append(f"{domain.name} is too small to trust ({words:,} words)")
    return notes + list(filter(None, [pair.missing_signals_note]))


def few_uses(uses: int, domain: Domain) -> str:
    return f"only {counted(uses, 'use')} in {domain.name}" if uses < TRUSTED_USES else ""
