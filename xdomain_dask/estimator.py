"""``ClusterMetric``: the learned metric as a scikit-learn transformer."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Self

import dask
import dask.array as da
import numpy as np
from numpy.typing import NDArray
from scipy.spatial.distance import cdist
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags, check_array
from sklearn.utils.validation import check_is_fitted, validate_data

from xdomain_dask.errors import InputError
from xdomain_dask.methods.maps import unit_rows
from xdomain_dask.methods.metric import Scatter, learn_metric, merge, scatter

_MERGED_AT_ONCE = 8


class ClusterMetric(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """Learn the Mahalanobis metric under which labelled clusters are tightest.

    With the defaults this is M = |A|^(1/n) A⁻¹ of Mochihashi, Kikui and Kita (2004), where A is
    the scatter within clusters, and ``transform`` multiplies by M^(1/2). Rows may be a NumPy,
    SciPy sparse or Dask array. They are read once; memory holds A and one centroid a cluster.

    Parameters
    ----------
    n_components
        Learn a reduction to this many dimensions together with the metric.
    shrinkage
        From 0 (the paper) to 1 (Euclid). It helps when there are few rows for the dimensions.
    cosine
        Centre the transformed rows and scale them to unit length, so that they rank by cosine.

    Attributes
    ----------
    components_ : (n_features or n_components, n_features) array
        The map L, with M = LᵀL.
    mean_ : (n_features,) array
        The mean of the training rows.

    Examples
    --------
    >>> X = [[-4, 0], [4, 0], [9, -1], [9, 1]]
    >>> metric = ClusterMetric().fit(X, ["wide", "wide", "tall", "tall"])
    >>> metric.distances([[0, 0]], [[2, 0], [0, 2]]).round(6)
    array([[1., 4.]])
    """

    def __init__(
        self, *, n_components: int | None = None, shrinkage: float = 0.0, cosine: bool = False
    ) -> None:
        self.n_components = n_components
        self.shrinkage = shrinkage
        self.cosine = cosine

    def fit(self, X: Any, y: Any) -> Self:
        """Learn from rows ``X`` (n, n_features) and their cluster labels ``y`` (n,)."""
        if isinstance(X, da.Array):
            summary = _scatter_of_blocks(self._whole_rows(X, reset=True), y)
        else:
            with _as_input_error():
                X, y = validate_data(self, X, y, accept_sparse="csr")
            summary = scatter(X, y)
        if not len(summary.sizes):
            raise InputError("X has no rows. Give at least two rows with the same label.")
        self.components_ = learn_metric(
            summary, shrinkage=self.shrinkage, n_components=self.n_components
        )
        self.mean_ = summary.mean
        self._n_features_out = len(self.components_)
        return self

    def transform(self, X: Any) -> Any:
        """Map rows into the space where the learned distance is Euclidean; lazily for Dask."""
        return self._mapped(X)

    def distances(self, X: Any, Y: Any = None, *, squared: bool = False) -> Any:
        """Learned distances from each row of ``X`` to each row of ``Y`` (by default ``X``).

        ``squared=True`` gives the paper's (u - v)ᵀM(u - v). The result is a lazy Dask array if
        either input is one.
        """
        left = self._mapped(X)
        right = left if Y is None else self._mapped(Y)
        name = "sqeuclidean" if squared else "euclidean"
        if not isinstance(left, da.Array) and not isinstance(right, da.Array):
            return cdist(left, right, metric=name)
        left, right = (da.asarray(side).rechunk({1: -1}) for side in (left, right))
        return da.blockwise(
            cdist, "ij", left, "ik", right, "jk", concatenate=True, meta=np.empty((0, 0)),
            metric=name,
        )  # fmt: skip

    @property
    def metric_(self) -> NDArray[np.float64]:
        """The matrix M, (n_features, n_features)."""
        check_is_fitted(self)
        return self.components_.T @ self.components_

    def _mapped(self, X: Any) -> Any:
        check_is_fitted(self)
        centre = self.mean_ if self.cosine else None
        if isinstance(X, da.Array):
            X = self._whole_rows(X, reset=False)
            chunks = (X.chunks[0], (len(self.components_),))
            shared = dask.delayed(self.components_)
            return X.map_blocks(_project, shared, centre, chunks=chunks, meta=np.empty((0, 0)))
        with _as_input_error():
            X = validate_data(self, X, accept_sparse="csr", reset=False)
        return _project(X, self.components_, centre)

    def _whole_rows(self, X: da.Array, *, reset: bool) -> da.Array:
        if X.ndim != 2:
            raise InputError(f"X must have rows and columns, but its shape is {X.shape}.")
        with _as_input_error():
            validate_data(self, np.zeros((1, X.shape[1])), reset=reset)
        return X.rechunk({1: -1})

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.target_tags.required = True
        return tags


@contextmanager
def _as_input_error() -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise InputError(str(error)) from None


def _checked(block: Any) -> Any:
    with _as_input_error():
        return check_array(block, accept_sparse="csr", ensure_min_samples=0, input_name="X")


def _project(rows: Any, components: NDArray[Any], centre: NDArray[Any] | None) -> NDArray[Any]:
    mapped = np.asarray(_checked(rows) @ components.T)
    if centre is None:
        return mapped
    return unit_rows(mapped - components @ centre)


def _scatter_of_block(rows: Any, labels: Any) -> Scatter:
    return scatter(_checked(rows), labels)


def _scatter_of_blocks(X: da.Array, y: Any) -> Scatter:
    blocks = zip(X.to_delayed().ravel(), _label_blocks(y, X.chunks[0]), strict=True)
    parts = [dask.delayed(_scatter_of_block)(rows, labels) for rows, labels in blocks]
    while len(parts) > 1:
        starts = range(0, len(parts), _MERGED_AT_ONCE)
        parts = [dask.delayed(merge)(parts[start : start + _MERGED_AT_ONCE]) for start in starts]
    return parts[0].compute()


def _label_blocks(y: Any, sizes: tuple[int, ...]) -> list[Any]:
    """The labels, cut like the rows."""
    lazy = isinstance(y, da.Array)
    y = y if lazy else np.asarray(y)
    if y.ndim != 1:
        raise InputError(f"y must hold one label a row, but its shape is {y.shape}.")
    if np.isnan(sum(sizes) + y.shape[0]):
        if lazy and y.numblocks == (len(sizes),):
            return list(y.to_delayed())
        raise InputError("The Dask chunks have unknown sizes. Call compute_chunk_sizes() first.")
    if len(y) != sum(sizes):
        raise InputError(f"X has {sum(sizes)} rows, but y has {len(y)} labels.")
    return list(y.rechunk((sizes,)).to_delayed()) if lazy else np.split(y, np.cumsum(sizes)[:-1])
