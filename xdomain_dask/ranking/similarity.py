"""How alike a query and the target's candidates are used: by the map, and by shared contexts."""

from __future__ import annotations

from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property, partial
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from xdomain_dask.corpus.alacarte import frequent_means
from xdomain_dask.corpus.candidate_pool import FullPool, pool_of
from xdomain_dask.methods.alacarte import fit_induction, mean_contexts
from xdomain_dask.methods.contexts import CHANNELS, Contexts
from xdomain_dask.methods.maps import unit_rows
from xdomain_dask.methods.ranking import Scores, mean_of_largest, spread_sample, top_k
from xdomain_dask.ranking.pair import DomainPair
from xdomain_dask.ranking.pair_work import PairWork
from xdomain_dask.ranking.query import ResolvedQuery
from xdomain_dask.ranking.weights import NEUTRAL, weights_of
from xdomain_dask.store.kinds.rankings import Arrays

# Hubness is the mean similarity to the nearest ten of so many base terms, as in CSLS. Half as many
# cost office holders 0.01 in MRR.
HUB_SAMPLE, HUB_NEIGHBOURS = 2000, 10
# Before training, a first answer is worth more than that last hundredth.
HUB_SAMPLE_FOR_COUNTS = 1000
SCORES_AT_ONCE = 3_000_000

# By signal: the map's cosine, and the square root of each channel's. The root lets a few shared
# contexts count, which is all that rare terms have.
Similarities = dict[str, Scores]
SIMILARITIES = ("map", *(f"contexts {channel.name}" for channel in CHANNELS))


class MappedQuery:
    """A query's vector and contexts, carried over to the target."""

    def __init__(
        self,
        pair: DomainPair,
        query: ResolvedQuery,
        method: str = "fused",
        pair_weight: float | None = None,
    ) -> None:
        self.pair, self.query, self.method = pair, query, method
        self.pool = pool_of(pair.target, method)
        self.weights = self.weights_for(query.capitals, pair_weight)

    def weights_for(self, capitals: float, pair_weight: float | None = 0) -> Mapping[str, float]:
        held = {"has_text": self.pair.base.has_text, "has_map": self.pair.has_map}
        return weights_of(self.method, capitals, pair_weight, **held)

    @cached_property
    def vector(self) -> NDArray[np.float32]:
        """A query that is no stored term gets its vector from its contexts."""
        pair, base, method = self.pair, self.pair.base, self.method
        if self.query.term is not None:
            return pair.vectors(np.array([self.query.term]), method)[0]
        means = frequent_means(base)
        induction = base.cached(
            ("induction", pair.target.name, method),
            lambda: fit_induction(means, pair.vectors(np.arange(len(means)), method)),
        )
        return unit_rows(mean_contexts(self.query.contexts["near"], base.space) @ induction)[0]

    @cached_property
    def contexts(self) -> dict[str, tuple[NDArray[np.int32], NDArray[np.float32]]]:
        """For each channel, the target's ids of the contexts that it has too, and unit weights."""
        shared = {}
        for channel in CHANNELS:
            if self.query.term is None:
                row = self.query.contexts[channel.name]
                contexts, weights = row.indices, row.data
            else:
                stored = self.pair.base.contexts(channel.name).by_term
                _, contexts, weights = stored.take([self.query.term])
            contexts = self.pair.same_in_target[contexts]
            weights = weights[contexts >= 0].astype(np.float32)
            shared[channel.name] = contexts[contexts >= 0], weights / np.linalg.norm(weights)
        return shared

    def to_pool(self) -> Similarities:
        """To every stored candidate: by their contexts, or by the map if they have none."""
        if isinstance(self.pool, FullPool):
            return self.to_stored_contexts()
        return {"map": self.pair.space(self.method) @ self.vector}

    def to_stored_contexts(self) -> Similarities:
        channels = self.contexts if isinstance(self.pool, FullPool) else {}
        return {f"contexts {name}": self.to_stored(name, *row) for name, row in channels.items()}

    def to_stored(self, channel: str, contexts: NDArray[np.integer], weights: NDArray) -> Scores:
        """The root of the cosine of some contexts with each stored candidate's."""
        pool, sums = self.pool, np.zeros(len(self.pool), np.float32)
        assert isinstance(pool, FullPool)
        pool.domain.contexts(channel).by_context.add_rows(contexts, weights, out=sums[: pool.terms])
        pool.added_contexts(channel).add_rows(contexts, weights, out=sums[pool.terms :])
        sums *= _scales(self.pair, pool, channel)
        return np.sqrt(sums, out=sums)

    def to_contexts(self, counted: Contexts) -> Similarities:
        """To each row of contexts that were just counted in the target."""
        similarities = {}
        for channel, (contexts, weights) in self.contexts.items():
            rows = counted[channel]
            query = np.zeros(rows.shape[1], np.float32)
            query[contexts] = weights
            lengths = np.sqrt(rows.power(2) @ (self.pair.same_in_base >= 0)).clip(min=1e-9)
            similarities[f"contexts {channel}"] = np.sqrt(rows @ query / lengths, dtype=np.float32)
        return similarities

    def shared_contexts(self, counted: Contexts, k: int) -> tuple[NDArray, NDArray, NDArray]:
        """The ``k`` contexts of one row that add most to its score: ids, channels and amounts."""
        shared, similarities = [], self.to_contexts(counted)
        for channel, (contexts, weights) in self.contexts.items():
            row, signal = counted[channel], f"contexts {channel}"
            ids, of_query, of_row = np.intersect1d(contexts, row.indices, return_indices=True)
            products = weights[of_query] * row.data[of_row]
            adds = self.weights[signal] * similarities[signal] * products / products.sum()
            shared.append((ids, np.full(len(ids), channel), adds))
        ids, channels, adds = map(np.concatenate, zip(*shared, strict=True))
        best = top_k(adds, k)
        return ids[best], channels[best], adds[best].astype(float)


def combined(similarities: Mapping[str, Scores], weights: Mapping[str, Any]) -> Scores:
    return sum(np.float32(weights[name]) * values for name, values in similarities.items())  # type: ignore[return-value]


def hubness(pair: DomainPair) -> Scores:
    """For each candidate, how similar it is to the base's terms in general."""

    def compute() -> Scores:
        if isinstance(pool := pool_of(pair.target), FullPool):
            for channel in CHANNELS:
                pool.domain.contexts(channel.name).by_context.read_all()
                pool.added_contexts(channel.name).read_all()
        size = HUB_SAMPLE if pair.has_map else HUB_SAMPLE_FOR_COUNTS
        sample = spread_sample(pair.base.vocabulary.frequencies, size)
        blocks = np.array_split(sample, len(sample) * len(pool) // SCORES_AT_ONCE + 1)
        measure = partial(similarities, pool.vectors() if pair.has_map else None)
        first = measure(blocks[0])  # Alone, since it computes what the others share.
        with ThreadPoolExecutor(pair.threads) as threads:
            turns = (
                blocks[n : n + 4 * pair.threads] for n in range(1, len(blocks), 4 * pair.threads)
            )
            others = chain.from_iterable(threads.map(measure, turn) for turn in turns)
            return mean_of_largest(chain(first, chain.from_iterable(others)), HUB_NEIGHBOURS)

    def similarities(space: NDArray[np.float32] | None, terms: NDArray[np.intp]) -> list[Scores]:
        """One product for a block of terms is many times quicker than one for each."""
        pool, rows = pool_of(pair.target), []
        by_map = None if space is None else pair.vectors(terms, "fused") @ space.T
        for number, term in enumerate(terms):
            mapped = MappedQuery(pair, ResolvedQuery.of_term(pair.base, term))
            signals = {} if by_map is None else {"map": by_map[number]}
            row = combined(signals | mapped.to_stored_contexts(), NEUTRAL)
            if pair.base.name == pair.target.name:  # Being like itself makes no term a hub.
                row[pool.aliases(term)] = 0
            rows.append(row)
        return rows

    return pair.statistic("hubness", compute)


def self_similarity(pair: DomainPair) -> Scores:
    """Each base term's combined similarity to its own spelling in the target, or NaN."""
    return SELF_SIMILARITY.load(pair)["self_similarity"]


def _self_similarity(pair: DomainPair) -> Arrays:
    shared = np.flatnonzero(pair.same_in_target >= 0)
    values = np.full(len(pair.same_in_target), np.nan, np.float32)
    for terms in np.array_split(shared, len(shared) // 10_000 + 1):
        values[terms] = combined(_to_own_spellings(pair, terms), NEUTRAL)
    return {"self_similarity": values}


SELF_SIMILARITY = PairWork("own spellings", _self_similarity, {n: NEUTRAL[n] for n in SIMILARITIES})


def _to_own_spellings(pair: DomainPair, terms: NDArray[np.intp]) -> Similarities:
    base, target, same = pair.base, pair.target, pair.same_in_target
    similarities, shared = {}, np.flatnonzero(same >= 0)
    if pair.has_map:
        similarities["map"] = (pair.vectors(terms, "fused") * target.space[same[terms]]).sum(axis=1)
    for channel in CHANNELS if base.has_text else ():
        left = base.contexts(channel.name).by_term.rows(terms, len(same))[:, shared]
        right = target.contexts(channel.name).by_term.rows(same[terms], len(target.vocabulary))
        right = right[:, same[shared]]
        lengths = np.sqrt(left.power(2).sum(axis=1) * right.power(2).sum(axis=1)).clip(min=1e-9)
        similarities[f"contexts {channel.name}"] = np.sqrt((left * right).sum(axis=1) / lengths)
    return similarities


def _scales(pair: DomainPair, pool: FullPool, channel: str) -> Scores:
    """1 ÷ each candidate's length over the contexts that both domains have, or 0 with none."""

    def compute() -> Scores:
        is_shared = (pair.same_in_base >= 0).astype(np.float32)
        of_terms = pool.domain.contexts(channel).by_term.read(pool.terms).power(2) @ is_shared
        of_added = is_shared @ pool.added_contexts(channel).read(len(pool) - pool.terms).power(2)
        lengths = np.sqrt(np.append(of_terms, of_added))
        return np.divide(1, lengths, out=np.zeros_like(lengths), where=lengths > 0)

    return pair.statistic(f"scales_{channel}", compute)
