"""Every base article against every target one, as tasks that each take a block of the base."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from xdomain_dask.errors import XDomainError
from xdomain_dask.execution.workshop import Runner
from xdomain_dask.methods.matching import Articles, all_scores, best_matches
from xdomain_dask.methods.neighbours import merge_top_k
from xdomain_dask.store.checksums import Json
from xdomain_dask.store.matches import Matches
from xdomain_dask.store.root import Contents
from xdomain_dask.study.domain import Domain
from xdomain_dask.study.matcher import Matcher

TARGETS_AT_ONCE = 65_536


@dataclass(frozen=True, repr=False)
class Comparison:
    """What a task needs to open the bridge. It has no ``repr``, which could show credentials."""

    contents: Contents
    base: str
    target: str
    metric_weight: float

    def open(self) -> Matcher:
        return Matcher(*(Domain(self.contents, name, None) for name in (self.base, self.target)))

    def queries(self, matcher: Matcher, start: int, stop: int) -> Articles:
        return matcher.queries(matcher.base_vectors.read(start, stop), self.metric_weight)


def run(runner: Runner, comparison: Comparison, out: Matches) -> list[Json]:
    """Write the blocks that ``out`` lacks. Returns the receipts of all, in order."""
    receipts = out.resume()
    starts = range(0, out.plan["articles"], out.plan["block_size"])
    missing = [start for start in starts if start not in receipts]
    tasks: list[partial[Any]] = [partial(_write_block, comparison, out, start) for start in missing]
    receipts.update(zip(missing, runner.submit("similarities", tasks), strict=True))
    out.finish()
    return [receipts[start] for start in starts]


def score_block(comparison: Comparison, rows: NDArray, columns: NDArray) -> NDArray[np.float32]:
    """The scores of consecutive base positions ``rows`` against target positions ``columns``."""
    matcher, weight = comparison.open(), comparison.metric_weight
    queries = comparison.queries(matcher, rows[0], rows[-1] + 1)
    scores = all_scores(queries, matcher.targets(columns[0], columns[-1] + 1, weight))
    scores *= matcher.discounts(weight)[columns]
    return scores


def _write_block(comparison: Comparison, out: Matches, start: int) -> Json | XDomainError:
    try:
        matcher = comparison.open()
        stop = min(start + out.plan["block_size"], out.plan["articles"])
        queries = comparison.queries(matcher, start, stop)
        positions, scores = _best(matcher, queries, out.plan["k"], comparison.metric_weight)
        ours, theirs = (
            domain.catalog.artifact.table("headings", ["id"])[0].combine_chunks()
            for domain in (matcher.base, matcher.target)
        )
        return out.write_block(start, ours[start:stop], theirs.take(positions.ravel()), scores)
    except XDomainError as error:
        return error  # Raised in the client. Raising here would log a traceback too.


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
