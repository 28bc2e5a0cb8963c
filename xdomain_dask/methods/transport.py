"""Aligning two articles' terms by optimal transport."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

# The solver's tolerances are absolute, at 1e-7, so small weights need larger units.
_SCALE = 1e5


def align(
    base: NDArray[Any], target: NDArray[Any], similarity: NDArray[Any]
) -> tuple[NDArray[np.intp], NDArray[np.intp], NDArray[np.float64]]:
    """Move one article's weight onto the other's, along the most similar terms.

    A target term takes no more than its own weight. Word by word, several terms would all
    claim the same one, and leave the rest of its article unexplained.

    Parameters
    ----------
    base, target : (m,), (n,)
        The terms' positive weights. Each side is scaled to sum to 1.
    similarity : (m, n)

    Returns
    -------
    rows, columns, gains : (pairs,)
        The aligned pairs, and the weight moved times the similarity. The gains sum to the score.

    Examples
    --------
    >>> align(np.ones(2), np.ones(2), np.array([[0.9, 0.8], [0.9, 0.2]]))
    (array([0, 1]), array([1, 0]), array([0.4 , 0.45]))
    """
    from scipy import optimize, sparse  # Slow to import, and few questions need them.

    base, target, similarity = (np.asarray(a, np.float64) for a in (base, target, similarity))
    m, n = similarity.shape
    of_rows = sparse.kron(sparse.eye(m), np.ones((1, n)))
    sums = [of_rows, sparse.kron(np.ones((1, m)), sparse.eye(n))]
    weights = _SCALE * np.concatenate([base / base.sum(), target / target.sum()])
    solution = optimize.linprog(
        -_SCALE * similarity.ravel(),
        A_eq=sparse.vstack(sums),
        b_eq=weights,
        method="highs-ds",
        options={"presolve": False},  # It finds nothing to remove, and takes most of the time.
    )
    plan = solution.x.reshape(m, n) / _SCALE
    rows, columns = np.nonzero(plan > 1e-12)
    return rows, columns, plan[rows, columns] * similarity[rows, columns]
