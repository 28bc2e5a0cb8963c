"""What could answer a query: the target's stored candidates, and phrases counted on demand."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from xdomain_dask.corpus import resolver
from xdomain_dask.corpus.alacarte import induced
from xdomain_dask.corpus.candidate_pool import FullPool, pool_of
from xdomain_dask.corpus.case_variants import usual_writing
from xdomain_dask.corpus.cooccurrence import contexts_of, stored_contexts
from xdomain_dask.corpus.domain import Domain
from xdomain_dask.corpus.occurrences import Occurrences, find_spelling
from xdomain_dask.corpus.selection import Selection
from xdomain_dask.methods.contexts import Contexts
from xdomain_dask.methods.ranking import top_k
from xdomain_dask.ranking.pair import DomainPair
from xdomain_dask.ranking.similarity import MappedQuery, hubness
from xdomain_dask.store.kinds.candidates import ANY_CASE
from xdomain_dask.text.codes import Case, case_of

# The query's spellings in the target are read from this many of its uses there.
USES_FOR_SPELLINGS = 200
# Counting a phrase's contexts takes milliseconds, so only the commonest are counted.
MOST_COUNTED_PHRASES = 3

# By name, an array with a value for each candidate: its similarities, "id", "count" and so on.
Columns = dict[str, NDArray[Any]]


@dataclass(frozen=True)
class Phrase:
    """A candidate that the build did not store."""

    spelling: str
    written: str
    uses: Occurrences

    @classmethod
    def of(cls, domain: Domain, spelling: str, uses: Occurrences) -> Phrase:
        places = uses.sample(USES_FOR_SPELLINGS).firsts[:, None] + np.arange(
            spelling.count(" ") + 1
        )
        cases = case_of(domain.positions.codes_at(places))
        commonest = [int(np.bincount(column).argmax()) for column in cases.T]
        return cls(spelling, usual_writing(domain.vocabulary, spelling, commonest), uses)


@dataclass
class Candidates:
    """All that could answer one query. The ids of ``phrases`` follow those of the pool.

    ``chosen`` is what the filters keep of the target. ``as_renamed`` hides which
    candidates are spelt as the query is. ``also`` is one more phrase to consider.
    """

    mapped: MappedQuery
    chosen: Selection | None = None
    as_renamed: bool = False
    also: str = ""
    phrases: list[Phrase] = field(init=False)

    def __post_init__(self) -> None:
        self.pair, self.query, self.pool = self.mapped.pair, self.mapped.query, self.mapped.pool
        self.phrases = self._unstored_phrases() if isinstance(self.pool, FullPool) else []

    @cached_property
    def stored_columns(self) -> Columns:
        """For all the stored candidates."""
        is_query = np.zeros(len(self.pool), bool)
        is_query[[n for n in self.same_spelling if n < len(self.pool)]] = not self.as_renamed
        return self.mapped.to_pool() | self.pair_columns | {"is_query": is_query}

    @cached_property
    def pair_columns(self) -> Columns:
        """Those of :attr:`stored_columns` that are the same for every query."""
        return _query_independent_columns(self.pair, self.mapped.method)

    def columns(self, stored: NDArray[np.integer]) -> Columns:
        """For these stored candidates, and then for all the ``phrases``."""
        columns = {name: values[stored] for name, values in self.stored_columns.items()}
        if self.phrases:
            counted = self._phrase_columns
            columns = {name: np.append(values, counted[name]) for name, values in columns.items()}
        return columns

    def group_ids(self, candidates: Sequence[int]) -> list[int]:
        return [int(self.pool.group_ids[n]) if n < len(self.pool) else n for n in candidates]

    @cached_property
    def same_spelling(self) -> list[int]:
        """The candidates that are spelt as the query is, and agree with it in letter case."""
        pool, query = self.pool, self.query
        stored = [each for spelling in self._spellings for each in pool.find(spelling)]
        counted = [
            n for n, p in enumerate(self.phrases, len(pool)) if p.spelling in self._spellings
        ]
        if not isinstance(pool, FullPool):
            return stored

        def agrees(candidate: int) -> bool:
            case = pool.cases[candidate]
            if ANY_CASE not in (case, query.case):
                return bool(case == query.case)
            is_name = pool.capitals[candidate] > 0.5
            return case == query.case or is_name == (query.capitals > 0.5)

        return [*filter(agrees, stored), *counted]

    @cached_property
    def query_groups(self) -> set[int]:
        """The groups of the query itself, under its spelling or any of its longer names."""
        query, same = self.query, list(self.same_spelling)
        for alias in () if query.candidate is None else query.pool.aliases(query.candidate):
            if " " in (spelling := query.pool.spellings[alias]):
                same += self.pool.find(spelling)
        return set(self.group_ids(same))

    def occurrences(self, candidate: int) -> Occurrences:
        """A candidate's uses in the chosen articles."""
        phrase = self.phrase(candidate)
        uses = phrase.uses if phrase else self.pool.occurrences(candidate)
        return self.chosen.keep(uses) if self.chosen else uses

    def contexts(self, candidate: int) -> Contexts:
        """A term's stored contexts, unless the filters choose among its uses."""
        if candidate < self.pool.terms and self.chosen is None:
            return stored_contexts(self.pair.target, np.array([candidate]))
        return contexts_of(self.pair.target, [self.occurrences(candidate).sample()])

    def vectors(self, ids: NDArray[np.integer]) -> NDArray[np.float32]:
        """In the target's space."""
        vectors, counted = self.pool.vectors(ids.clip(max=len(self.pool) - 1)), ids - len(self.pool)
        if (is_counted := counted >= 0).any():
            of_phrases = induced(self.pair.target, self._phrase_contexts["near"])
            vectors[is_counted] = of_phrases[counted[is_counted]]
        return vectors

    def id_of_phrase(self, spelling: str) -> int:
        return len(self.pool) + [phrase.spelling for phrase in self.phrases].index(spelling)

    def phrase(self, candidate: int) -> Phrase | None:
        return self.phrases[candidate - len(self.pool)] if candidate >= len(self.pool) else None

    def count_chosen(self, ids: NDArray[np.integer]) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """Each candidate's uses in the chosen articles, and the number of those articles."""
        is_stored = ids < len(self.pool)
        uses, articles = np.zeros((2, len(ids)), np.int64)
        if self.chosen is None:
            stored = ids[is_stored]
            uses[is_stored], articles[is_stored] = (
                self.pool.counts[stored],
                self.pool.articles[stored],
            )
        else:
            which, article, counts = self.pool.postings(ids[is_stored])
            kept = self.chosen.articles[article]
            rows = np.flatnonzero(is_stored)[which[kept]]
            uses[:] = np.bincount(rows, counts[kept], len(ids))
            articles[:] = np.bincount(rows, minlength=len(ids))
        # The index counts whole articles, so with chosen turns it only tells which to look up.
        by_turn = self.chosen is not None and self.chosen.turns is not None
        for row in np.flatnonzero(~is_stored | (by_turn & (uses > 0))):
            occurrences = self.occurrences(ids[row])
            uses[row], articles[row] = len(occurrences), occurrences.article_count
        return uses, articles

    @cached_property
    def _spellings(self) -> list[str]:
        """The query's own spellings, from the commonest in the target."""
        query, target = self.query, self.pair.target
        if query.candidate is not None:
            return [query.pool.spellings[query.candidate]]
        uses = resolver.uses_of(target, query.text).sample(USES_FOR_SPELLINGS)
        spellings: Counter[str] = Counter()
        for length in np.unique(uses.lasts - uses.firsts + 1):
            firsts = uses.firsts[uses.lasts - uses.firsts + 1 == length]
            terms = target.terms_of(target.positions.codes_at(firsts[:, None] + np.arange(length)))
            spellings.update(
                map(" ".join, target.vocabulary.terms[terms[(terms >= 0).all(axis=1)]])
            )
        return [spelling for spelling, _ in spellings.most_common()]

    def _unstored_phrases(self) -> list[Phrase]:
        """A stored term stays quick: only a query that was itself counted looks for its phrases."""
        target, own = self.pair.target, self._spellings if self.query.term is None else []
        unstored = [each for each in own if not self.pool.find(each)][:MOST_COUNTED_PHRASES]
        spellings = dict.fromkeys([*unstored, self.also] if self.also else unstored)
        uses = {spelling: find_spelling(target.positions, spelling) for spelling in spellings}
        return [Phrase.of(target, *found) for found in uses.items() if len(found[1])]

    @cached_property
    def _phrase_contexts(self) -> Contexts:
        return contexts_of(self.pair.target, [phrase.uses.sample() for phrase in self.phrases])

    @cached_property
    def _phrase_columns(self) -> Columns:
        base, pool = self.pair.base, self.pool
        counts = np.array([len(phrase.uses) for phrase in self.phrases])
        in_base = [len(find_spelling(base.positions, phrase.spelling)) for phrase in self.phrases]
        ids = len(pool) + np.arange(len(counts), dtype=np.int32)
        # Its hubness is that of the stored candidates which are most like it in frequency.
        first = pool.terms if len(pool) > pool.terms + 20 else 0
        peers = first + np.array([top_k(-np.abs(pool.counts[first:] - n), 20) for n in counts])
        return {
            **self.mapped.to_contexts(self._phrase_contexts),
            **_count_columns(self.pair, counts, np.array(in_base)),
            "id": ids,
            "group_id": ids,
            "is_query": np.isin(ids, self.same_spelling) & (not self.as_renamed),
            "hubness": np.median(self.pair_columns["hubness"][peers], axis=1),
            "scrap": np.zeros(len(ids), np.int8),
            "is_phrase": np.ones(len(ids), bool),
            "is_stored": np.zeros(len(ids), bool),
            "capitals": np.array(
                [phrase.written[0].isupper() for phrase in self.phrases], np.float32
            ),
        }


def _query_independent_columns(pair: DomainPair, method: str) -> Columns:
    pool = pool_of(pair.target, method)

    def make() -> Columns:
        columns: Columns = {"id": np.arange(len(pool), dtype=np.int32), "group_id": pool.group_ids}
        if method == "fused":
            columns["hubness"] = hubness(pair)
        if isinstance(pool, FullPool):
            in_base = pair.statistic("counts_in_base", lambda: _counts_in_base(pair, pool))
            columns |= _count_columns(pair, pool.counts, in_base)
            columns["scrap"], columns["capitals"] = pool.scraps, pool.capitals
            columns["is_phrase"], columns["is_stored"] = pool.is_phrase, np.ones(len(pool), bool)
        return columns

    return pair.base.cached(("candidate columns", pair.target.name, method), make)


def _count_columns(pair: DomainPair, counts: NDArray, counts_in_base: NDArray) -> Columns:
    # Three uses are added, so that a term which the base lacks is not infinitely typical.
    in_base = (counts_in_base + 3) / (pair.base.vocabulary.tokens or 1)
    in_target = counts.clip(min=1) / (pair.target.vocabulary.tokens or 1)
    return {
        "count": counts.astype(np.float32),
        "log_ratio": np.log(in_target / in_base, dtype=np.float32),
    }


def _counts_in_base(pair: DomainPair, pool: FullPool) -> NDArray[np.int64]:
    """How often the base uses each of the target's candidates, if it is one there too."""
    base, same = pool_of(pair.base), pair.same_in_base
    assert isinstance(base, FullPool)
    counts = np.zeros(len(pool), np.int64)
    counts[: pool.terms] = np.where(same >= 0, base.domain.vocabulary.counts[same], 0)
    others: Sequence[int] = np.flatnonzero(
        (pool.cases != ANY_CASE) | (np.arange(len(pool)) >= pool.terms)
    ).tolist()
    for candidate in others:
        case, counts[candidate] = pool.cases[candidate], 0
        for twin in base.find(pool.spellings[candidate]):
            share = float(case in (ANY_CASE, base.cases[twin]))
            if case != ANY_CASE == base.cases[twin]:
                share = 1 - base.capitals[twin] if case == Case.LOWER else base.capitals[twin]
            counts[candidate] += share * base.counts[twin]
    return counts
