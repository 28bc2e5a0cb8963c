"""Mapping a few related terms together, so that their relations survive."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from xdomain_dask.errors import InputError

# This many partial assignments are kept, which is all of them for up to two terms.
_BEAM = 2048


def map_jointly(
    candidates: NDArray[np.integer],
    scores: NDArray[np.floating],
    sources: NDArray[np.floating],
    targets: NDArray[np.floating],
    edges: Iterable[tuple[int, int]],
    *,
    relation_weight: float = 0.5,
) -> NDArray[np.intp]:
    """Choose a different counterpart for each term, trading its score against its relations.

    An edge costs as much as the choice turns the offset between its two terms, and changes their
    cosine. A beam search minimises the total; for a few terms it tries every choice.

    Parameters
    ----------
    candidates, scores : (terms, k)
        Each term's possible counterparts, as rows of ``targets``, and how well each fits alone.
    sources : (terms, dimensions)
        The terms, mapped into the target's space and of unit length.
    targets : (target terms, dimensions)
        Of unit length.
    edges
        Pairs of rows of ``sources``.
    relation_weight
        What a term's relations count for, against its own score.

    Returns
    -------
    (terms,) array
        The chosen column of ``candidates`` for each term.
    """
    count, width = candidates.shape
    linked = sorted({(min(edge), max(edge)) for edge in edges if edge[0] != edge[1]})
    degrees = np.bincount(np.ravel(linked).astype(int), minlength=count)
    vectors = targets[candidates]
    chosen, totals = np.empty((1, 0), np.intp), np.zeros(1)
    for term in range(count):
        extended = totals[:, None] + scores[term]
        for other in (first for first, second in linked if second == term):
            costs = _distortions(sources[[other, term]], vectors[other], vectors[term])
            # Else a term with many edges would count its own score for nothing.
            share = relation_weight / np.sqrt(degrees[other] * degrees[term])
            extended -= share * costs[chosen[:, other]]
        taken = candidates[np.arange(term), chosen]
        extended[(taken[:, :, None] == candidates[term]).any(axis=1)] = -np.inf
        best = np.argsort(-extended, axis=None, kind="stable")[:_BEAM]
        best = best[np.isfinite(extended.flat[best])]
        if not len(best):
            raise InputError(f"{count} terms cannot all get different counterparts. Give fewer.")
        chosen, totals = np.column_stack([chosen[best // width], best % width]), extended.flat[best]
    return chosen[0]


def _distortions(pair: NDArray[Any], firsts: NDArray[Any], seconds: NDArray[Any]) -> NDArray[Any]:
    """The cost of each (first, second) as the image of a ``pair`` of terms."""
    offset = pair[0] - pair[1]
    cosines = firsts @ seconds.T
    along = (firsts @ offset)[:, None] - seconds @ offset
    lengths = np.sqrt(np.maximum(2 - 2 * cosines, 0)) * np.linalg.norm(offset)
    turn = 1 - along / np.maximum(lengths, 1e-6)
    return turn + np.abs(cosines - pair[0] @ pair[1])
