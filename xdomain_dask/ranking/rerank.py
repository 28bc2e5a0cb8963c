"""Scoring a domain's best answers again on some of its articles, with nothing retrained."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from xdomain_dask.corpus.cooccurrence import contexts_of
from xdomain_dask.corpus.domain import Domain
from xdomain_dask.methods.ranking import Scores, top_k
from xdomain_dask.ranking.scorer import Scorer

CANDIDATES = 200
# Answers whose contexts are counted again, and from how many uses each.
RECOUNTED = 24
USES_EACH = 150
CONCENTRATION = 0.2
CONCENTRATION_BOUNDS = (-4.0, 1.0)


class Narrowed(NamedTuple):
    """Entries that the chosen articles use, and what that adds to each one's score."""

    entries: NDArray[np.intp]
    shifts: NDArray[np.float64]


def narrow(scorer: Scorer, scores: Scores, chosen: NDArray[np.bool_], wanted: int) -> Narrowed:
    """At least ``wanted`` entries, if there are so many. The paper's methods keep their scores."""
    depth = max(2 * wanted, CANDIDATES)
    while True:
        entries = top_k(scores, depth)
        entries = entries[np.isfinite(scores[entries])]
        uses, _ = count_within(scorer, entries, chosen)
        if np.count_nonzero(uses) >= wanted or depth >= len(scores):
            break
        depth *= 8
    entries, uses = entries[uses > 0], uses[uses > 0]
    if scorer.method != "fused" or not len(entries):
        return Narrowed(entries, np.zeros(len(entries)))
    shifts = concentration(scorer.ranker.target, uses, scorer.entries.counts[entries], chosen)
    shifts += _context_shifts(scorer, entries, scores[entries] + shifts, chosen)
    return Narrowed(entries, shifts)


def count_within(
    scorer: Scorer, entries: NDArray[np.integer], chosen: NDArray[np.bool_]
) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Each entry's uses in the ``chosen`` articles, and how many of those use it."""
    is_term = np.array([scorer.entries.reading(entry) is None for entry in entries.tolist()], bool)
    which, positions, counts = scorer.ranker.target.index.postings(entries[is_term])
    kept = chosen[positions]
    rows = np.flatnonzero(is_term)[which[kept]]
    uses = np.bincount(rows, counts[kept], len(entries)).astype(np.int64)
    articles = np.bincount(rows, minlength=len(entries))
    for row in np.flatnonzero(~is_term):
        own = scorer.entries.uses(entries[row]).within(chosen)
        uses[row], articles[row] = len(own), own.article_count
    return uses, articles


def concentration(
    domain: Domain, uses: NDArray[np.integer], counts: NDArray[np.integer], chosen: NDArray
) -> NDArray[np.float64]:
    """Favours what the ``chosen`` articles use more than the whole domain does."""
    starts = domain.positions.starts
    expected = counts * np.diff(starts)[chosen].sum() / starts[-1]
    return CONCENTRATION * np.log(uses / expected).clip(*CONCENTRATION_BOUNDS)


def _context_shifts(
    scorer: Scorer, entries: NDArray[np.integer], scores: NDArray[np.floating], chosen: NDArray
) -> NDArray[np.float64]:
    """Half of what each entry's contexts gain when counted in the ``chosen`` articles alone.

    Only the best by ``scores`` are counted. The others get what the worse quarter of those do.
    """
    best = top_k(scores, RECOUNTED)
    groups = [scorer.entries.uses(e).within(chosen).sample(USES_EACH) for e in entries[best]]
    recounted = scorer.context_signals(contexts_of(scorer.ranker.target, groups))
    stored = scorer.signals(entries[best])
    gains = sum(own - stored[name] for name, own in recounted.items()) / 2
    shifts = np.full(len(entries), np.quantile(gains, 0.25))
    shifts[best] = gains
    return shifts
