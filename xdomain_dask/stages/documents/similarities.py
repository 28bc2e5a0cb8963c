"""Every base article against every target one, as tasks that each take a block of the base."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray

from xdomain_dask.execution.runner import Runner, caught
from xdomain_dask.methods.matching import Articles, all_scores, best_matches
from xdomain_dask.methods.neighbours import merge_top_k
from xdomain_dask.ranking.ranker import Ranker
from xdomain_dask.retrieval.matcher import Matcher, Whole
from xdomain_dask.retrieval.translator import Ranked
from xdomain_dask.store.checksums import Json
from xdomain_dask.store.matches import Matches
from xdomain_dask.store.root import Contents

VERSION = 2
TARGETS_AT_ONCE = 65_536
TERMS_A_TASK = 8000


@dataclass(frozen=True, repr=False)
class Comparison:
    """What a task needs to open the bridge. It has no ``repr``, which could show credentials."""

    contents: Contents
    base: str
    target: str
    metric_weight: float

    def open(self, whole: Whole | None = None) -> Matcher:
        return Matcher(Ranker.between(self.contents, self.base, self.target), whole)

    @property
    def shares(self) -> range:
        """Of the base's terms, each for one task to rank."""
        most = self.contents.snapshot.settings["rankings"]["translated_terms"]
        terms = min(most, self.contents.snapshot.domains[self.base]["terms"])
        return range(math.ceil(terms / TERMS_A_TASK))

    def queries(self, matcher: Matcher, start: int, stop: int) -> Articles:
        return matcher.queries(matcher.base_vectors.read(start, stop), self.metric_weight)


def run(runner: Runner, comparison: Comparison, out: Matches) -> list[Json]:
    """Write the blocks that ``out`` lacks. Returns the receipts of all, in order."""
    receipts = out.resume()
    starts = range(0, out.plan["articles"], out.plan["block_size"])
    missing = [start for start in starts if start not in receipts]
    if missing and out.read_prepared() is None:
        shares = [partial(caught, rank_share, comparison, n) for n in comparison.shares]
        ranked = runner.submit("translation", shares)
        runner.submit("translation", [partial(caught, _prepare, comparison, ranked, out)])
    tasks = [partial(caught, _write_block, comparison, out, start) for start in missing]
    receipts.update(zip(missing, runner.submit("similarities", tasks), strict=True))
    out.finish()
    return [receipts[start] for start in starts]


def rank_share(comparison: Comparison, share: int) -> Ranked:
    matcher = comparison.open()
    terms = matcher.translator.in_doubt(np.arange(len(matcher.base.vocabulary)))
    return matcher.translator.rank(terms[share :: len(comparison.shares)])


def join_shares(comparison: Comparison, ranked: Sequence[Ranked]) -> Whole:
    matcher = comparison.open()
    matcher.translator.learn(ranked)
    return matcher.whole()


def score_block(
    comparison: Comparison, whole: Whole, rows: NDArray, columns: NDArray
) -> NDArray[np.float32]:
    """The scores of consecutive base positions ``rows`` against target positions ``columns``."""
    matcher, weight = comparison.open(whole), comparison.metric_weight
    queries = comparison.queries(matcher, rows[0], rows[-1] + 1)
    scores = all_scores(queries, matcher.targets(columns[0], columns[-1] + 1, weight))
    scores *= matcher.discounts(weight)[columns]
    return scores


def _prepare(comparison: Comparison, ranked: Sequence[Ranked], out: Matches) -> None:
    out.write_prepared(*join_shares(comparison, ranked))


def _write_block(comparison: Comparison, out: Matches, start: int) -> Json:
    prepared = out.read_prepared()
    matcher = comparison.open(prepared and Whole(*prepared))
    stop = min(start + out.plan["block_size"], out.plan["articles"])
    queries = comparison.queries(matcher, start, stop)
    positions, scores = _best(matcher, queries, out.plan["k"], comparison.metric_weight)
    ours, theirs = (
        domain.catalog.column("id").combine_chunks() for domain in (matcher.base, matcher.target)
    )
    return out.write_block(start, ours[start:stop], theirs.take(positions.ravel()), scores)


def _best(
    matcher: Matcher, queries: Articles, k: int, metric_weight: float
) -> tuple[NDArray[np.int64], NDArray[np.float32]]:
    discounts = matcher.discounts(metric_weight)

    def among(start: int) -> tuple[NDArray[np.int64], NDArray[np.float32]]:
        stop = start + TARGETS_AT_ONCE
        targets = matcher.targets(start, stop, metric_weight)
        found, scores = best_matches(queries, targets, k, discounts=discounts[start:stop])
        return found + start, scores

    return merge_top_k(map(among, range(0, len(discounts), TARGETS_AT_ONCE)), k)
