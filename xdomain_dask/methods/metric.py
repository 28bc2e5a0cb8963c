"""The metric that minimises distortion within clusters (Mochihashi, Kikui and Kita, 2004).

``scatter`` summarises labelled rows, ``merge`` joins summaries, and ``learn_metric`` solves for
the metric. Rows are therefore read once, in any order and on any number of machines.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy import sparse

from xdomain_dask.errors import InputError, SettingsError, warn

MAX_FEATURES = 16_384  # The scatter is a dense square: 2 GB at this size.
_BATCH_VALUES = 1 << 21
_CONSTANT = 1e-12  # Spread below this share of a feature's magnitude is rounding.
_DEPENDENT = 1e-11  # So is an eigenvalue of the correlations below this share of the largest.


@dataclass(frozen=True)
class Scatter:
    """All that the metric needs to know of some labelled rows.

    Attributes
    ----------
    labels, sizes : (clusters,) arrays
    centroids : (clusters, features) array
    within : (features, features) array
        The paper's A: the sum over rows of (x - centroid)(x - centroid)ᵀ.
    """

    labels: NDArray[Any]
    sizes: NDArray[np.float64]
    centroids: NDArray[np.float64]
    within: NDArray[np.float64]

    @property
    def mean(self) -> NDArray[np.float64]:
        """The mean of all rows."""
        return self.sizes @ self.centroids / self.sizes.sum()

    @property
    def total(self) -> NDArray[np.float64]:
        """The scatter of all rows about their mean."""
        offsets = (self.centroids - self.mean) * np.sqrt(self.sizes)[:, None]
        return self.within + offsets.T @ offsets


def scatter(rows: Any, labels: ArrayLike) -> Scatter:
    """Summarise labelled rows, a batch at a time.

    Parameters
    ----------
    rows : (n, features) NumPy array or SciPy CSR matrix
    labels : (n,) array
        Rows with equal labels form a cluster.

    Examples
    --------
    >>> scatter(np.array([[0.0], [2.0], [7.0]]), ["a", "a", "b"]).within
    array([[2.]])
    """
    labels = np.asarray(labels)
    count, features = rows.shape
    if labels.shape != (count,):
        raise InputError(f"{count} rows need {count} labels, but the labels are {labels.shape}.")
    if features > MAX_FEATURES:
        raise InputError(
            f"A metric on {features:,} features would take {8 * features**2 / 1e9:.0f} GB. Reduce "
            f"them to {MAX_FEATURES:,} or fewer first, as TextVectorizer and TruncatedSVD do."
        )
    summary = Scatter(labels[:0], np.zeros(0), np.zeros((0, features)), np.zeros((features,) * 2))
    step = max(features, _BATCH_VALUES // max(features, 1))
    for start in range(0, count, step):
        batch = rows[start : start + step]
        batch = np.asarray(batch.toarray() if sparse.issparse(batch) else batch, dtype=np.float64)
        if not np.isfinite(batch).all():
            raise InputError("The rows hold NaN or infinity. Impute or drop those values first.")
        names = np.concatenate([summary.labels, labels[start : start + step]])
        sizes = np.concatenate([summary.sizes, np.ones(len(batch))])
        summary = _pool(names, sizes, np.vstack([summary.centroids, batch]), summary.within)
    return summary


def merge(parts: Sequence[Scatter]) -> Scatter:
    """Join summaries into that of all their rows. A cluster may span several of them."""
    return _pool(
        np.concatenate([part.labels for part in parts]),
        np.concatenate([part.sizes for part in parts]),
        np.vstack([part.centroids for part in parts]),
        np.sum([part.within for part in parts], axis=0),
    )


def _pool(
    labels: NDArray[Any], sizes: NDArray[Any], points: NDArray[Any], within: NDArray[Any]
) -> Scatter:
    """Pool weighted points by label. Centring before squaring keeps large offsets harmless."""
    cluster, names = pd.factorize(labels)
    if (cluster < 0).any():
        raise InputError("Some labels are missing (None or NaN). Label or drop those rows.")
    shape = (len(names), len(points))
    members = sparse.csr_array((sizes, (cluster, np.arange(len(points)))), shape=shape)
    pooled = members.sum(axis=1)
    centroids = members @ points / pooled[:, None]
    offsets = (points - centroids[cluster]) * np.sqrt(sizes)[:, None]
    return Scatter(np.asarray(names), pooled, centroids, within + offsets.T @ offsets)


def learn_metric(
    summary: Scatter, *, shrinkage: float = 0.0, n_components: int | None = None
) -> NDArray[np.float64]:
    """Solve for the linear map L under which Euclidean distance is the learned distance.

    By default L is the symmetric root of M = |A|^(1/n) A⁻¹. For a singular A the pseudoinverse,
    the product of the nonzero eigenvalues and the rank stand in for A⁻¹, |A| and n.

    Parameters
    ----------
    shrinkage
        From 0 to 1: how far A moves towards a multiple of the identity with the same trace.
    n_components
        Learn a reduction together with the metric: keep the directions in which the spread
        within clusters is the smallest share of the whole spread.

    Returns
    -------
    (features or n_components, features) array
        L, with M = LᵀL. The nonzero eigenvalues of M multiply to 1.

    Examples
    --------
    >>> rows = np.array([[-4.0, 0], [4, 0], [0, -1], [0, 1]])
    >>> learn_metric(scatter(rows, [0, 0, 0, 0])).diagonal().round(6)
    array([0.5, 2. ])
    """
    _check_settings(shrinkage, n_components, features=len(summary.within))
    spreads, axes = _principal_axes(_regularised(summary, shrinkage))
    whitening = axes.T / spreads[:, None]
    if n_components is None:
        return axes @ whitening * _geometric_mean(spreads)
    _, directions = np.linalg.eigh(whitening @ summary.total @ whitening.T)
    kept = directions[:, ::-1][:, :n_components].T @ whitening
    kept /= _geometric_mean(np.linalg.svd(kept, compute_uv=False))
    # An eigenvector's sign is arbitrary; fix it so that chunking cannot flip a column.
    kept *= np.sign(kept[np.arange(len(kept)), np.abs(kept).argmax(axis=1)])[:, None]
    return np.pad(kept, ((0, n_components - len(kept)), (0, 0)))


def _check_settings(shrinkage: float, n_components: int | None, *, features: int) -> None:
    if not isinstance(shrinkage, int | float | np.number) or not 0 <= shrinkage <= 1:
        raise SettingsError(f"shrinkage must be a number from 0 to 1, not {shrinkage!r}.")
    if n_components is None:
        return
    if not isinstance(n_components, int | np.integer) or not 1 <= n_components <= features:
        raise SettingsError(
            f"n_components must be a whole number from 1 to n_features={features}, "
            f"not {n_components!r}."
        )


def _regularised(summary: Scatter, shrinkage: float) -> NDArray[np.float64]:
    """A, shrunk, with exact zeros for the features that vary only by rounding."""
    varies = summary.within.diagonal() > _CONSTANT**2 * (summary.sizes @ summary.centroids**2)
    identity = np.eye(len(varies))
    if not varies.any():
        warn(
            "No cluster has two different rows, so there is nothing to learn from and the metric "
            "is Euclidean. Give the same label to rows that belong together.",
            stacklevel=4,
        )
        return identity
    within = summary.within * np.outer(varies, varies)
    return (1 - shrinkage) * within + shrinkage * within.diagonal().mean() * identity


def _principal_axes(within: NDArray[np.float64]) -> tuple[NDArray[Any], NDArray[Any]]:
    """Square roots of the nonzero eigenvalues, and their eigenvectors as columns.

    The rank is read from the correlations, or a feature in small units would pass for constant.
    """
    scale = np.sqrt(within.diagonal())
    divisor = np.where(scale > 0, scale, 1)
    values, vectors = np.linalg.eigh(within / np.outer(divisor, divisor))
    nonzero = values > _DEPENDENT * values[-1]
    root = scale[:, None] * vectors[:, nonzero] * np.sqrt(values[nonzero])
    axes, spreads, _ = np.linalg.svd(root, full_matrices=False)
    return spreads[spreads > 0], axes[:, spreads > 0]


def _geometric_mean(values: NDArray[Any]) -> float:
    return float(np.exp(np.log(values).mean()))
