"""Aligning two articles' terms by optimal transport."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray


def align(
    ours: NDArray[Any], theirs: NDArray[Any], likeness: NDArray[Any]
) -> tuple[NDArray[np.intp], NDArray[np.intp], NDArray[np.float64]]:
    """Move one article's weight onto the other's, along the most alike terms.

    A target term takes no more than its own weight. Word by word, several terms would all
    claim the same one, and leave the rest of its article unexplained.

    Parameters
    ----------
    ours, theirs : (m,), (n,)
        The terms' positive weights. Each side is scaled to sum to 1.
    likeness : (m, n)

    Returns
    -------
    rows, columns, gains : (pairs,)
        The aligned pairs, and the weight moved times the likeness. The gains sum to the score.

    Examples
    --------
    >>> align(np.ones(2), np.ones(2), np.array([[0.9, 0.8], [0.9, 0.2]]))
    (array([0, 1]), array([1, 0]), array([0.4 , 0.45]))
    """
    import ot  # Slow to import, and few questions need it.

    ours, theirs, likeness = (np.asarray(a, np.float64) for a in (ours, theirs, likeness))
    plan = ot.emd(ours / ours.sum(), theirs / theirs.sum(), 1 - likeness, numItermax=10**7)
    rows, columns = np.nonzero(plan > 1e-12)
    return rows, columns, plan[rows, columns] * likeness[rows, columns]
