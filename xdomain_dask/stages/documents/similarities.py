"""Every base article against every target one, as tasks that each take a block of the base."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, vstack

from xdomain_dask.execution.runner import Runner
from xdomain_dask.methods.matching import Articles, all_scores, best_matches
from xdomain_dask.methods.neighbours import merge_top_k
from xdomain_dask.ranking.pair import DomainPair
from xdomain_dask.ranking.pair_work import PairWork
from xdomain_dask.retrieval.matcher import HUB_ARTICLES, Matcher
from xdomain_dask.retrieval.translator import translation_parameters
from xdomain_dask.store.checksums import Json
from xdomain_dask.store.kinds.rankings import Arrays, sparse_arrays, sparse_in
from xdomain_dask.store.matches import Matches
from xdomain_dask.store.root import Contents

VERSION = 3
TARGETS_AT_ONCE = 65_536  # Bounds a task's memory.
TERMS_A_TASK = 4000  # Takes several times longer to translate than the bridge takes to open.


@dataclass(frozen=True, repr=False)
class Comparison:
    """What a task needs to open the bridge. It has no ``repr``, which could show credentials."""

    contents: Contents
    base: str
    target: str
    metric_weight: float

    def open(self, table: csr_array | None = None) -> Matcher:
        return Matcher(DomainPair.between(self.contents, self.base, self.target), table)

    @property
    def shares(self) -> range:
        """The first base term of each share that one task translates."""
        return range(0, self.contents.snapshot.domains[self.base]["terms"], TERMS_A_TASK)

    def queries(self, matcher: Matcher, start: int, stop: int) -> Articles:
        return matcher.queries(matcher.base_vectors.read(start, stop), self.metric_weight)


def parameters() -> Json:
    """The fixed values that the scores depend on. Blocks made with others are not resumed."""
    return HUB_ARTICLES.parameters


def run(runner: Runner, comparison: Comparison, out: Matches) -> list[Json]:
    """Write the blocks that ``out`` lacks. Returns the receipts of all, in order."""
    receipts = out.resume()
    starts = range(0, out.plan["articles"], out.plan["block_size"])
    missing = [start for start in starts if start not in receipts]
    if missing and out.read_prepared() is None:
        out.write_prepared(_translation_table(runner, comparison))
    tasks = [partial(_write_block, comparison, out, start) for start in missing]
    receipts.update(zip(missing, runner.submit("similarities", tasks), strict=True))
    out.finish()
    return [receipts[start] for start in starts]


def _translation_table(runner: Runner, comparison: Comparison) -> csr_array:
    """Tasks translate a share of the terms each. The study keeps the table for the next time."""

    def translate(_: DomainPair) -> Arrays:
        runner.submit("translation", [partial(prepare_pair, comparison)])
        shares = [partial(rank_share, comparison, start) for start in comparison.shares]
        return sparse_arrays("translation", join_shares(runner.submit("translation", shares)))

    pair = comparison.open().pair
    statistics = PairWork("translation", translate, translation_parameters()).load(pair)
    return sparse_in(statistics, "translation", len(pair.target.vocabulary))


def prepare_pair(comparison: Comparison) -> None:
    """Do what a first question does for the pair, so that not every task does."""
    comparison.open().discounts(0)


def rank_share(comparison: Comparison, start: int, _: None = None) -> csr_array:
    """One share's rows of the translation table."""
    matcher = comparison.open()
    terms = np.arange(len(matcher.base.vocabulary))[start : start + TERMS_A_TASK]
    return matcher.translator.table(terms)[terms]


def join_shares(rows: Sequence[csr_array]) -> csr_array:
    return vstack(rows, format="csr")


def score_block(
    comparison: Comparison, table: csr_array, rows: NDArray, columns: NDArray
) -> NDArray[np.float32]:
    """The scores of consecutive base positions ``rows`` against target positions ``columns``."""
    matcher, weight = comparison.open(table), comparison.metric_weight
    queries = comparison.queries(matcher, rows[0], rows[-1] + 1)
    scores = all_scores(queries, matcher.targets(columns[0], columns[-1] + 1, weight))
    scores *= matcher.discounts(weight)[columns]
    return scores


def _write_block(comparison: Comparison, out: Matches, start: int) -> Json:
    matcher = comparison.open(out.read_prepared())
    stop = min(start + out.plan["block_size"], out.plan["articles"])
    queries = comparison.queries(matcher, start, stop)
    positions, scores = _best(matcher, queries, out.plan["k"], comparison.metric_weight)
    base_ids, target_ids = (
        domain.catalog.column("id").combine_chunks() for domain in (matcher.base, matcher.target)
    )
    return out.write_block(start, base_ids[start:stop], target_ids.take(positions.ravel()), scores)


def _best(
    matcher: Matcher, queries: Articles, k: int, metric_weight: float
) -> tuple[NDArray[np.int64], NDArray[np.float32]]:
    discounts = matcher.discounts(metric_weight)

    def among(start: int) -> tuple[NDArray[np.int64], NDArray[np.float32]]:
        stop = start + TARGETS_AT_ONCE
        targets = matcher.targets(start, stop, metric_weight)
        places, scores = best_matches(queries, targets, k, discounts=discounts[start:stop])
        return places + start, scores

    return merge_top_k(map(among, range(0, len(discounts), TARGETS_AT_ONCE)), k)
