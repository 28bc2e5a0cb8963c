"""A domain's vectors, as (terms, dimensions)."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from xdomain_dask.methods.maps import prepare
from xdomain_dask.store.arrays import StoredArray
from xdomain_dask.store.artifact import Artifact
from xdomain_dask.store.writer import Part


def write_vectors(part: Part, vectors: NDArray[np.float32]) -> None:
    part.array("vectors", vectors)


def trained_vectors(embeddings: Artifact) -> StoredArray:
    return embeddings.array("vectors")


def read_space(embeddings: Artifact, *, prepared: bool) -> NDArray[np.float32]:
    """A domain's vectors: as trained, or scaled, centred and scaled again."""
    vectors = trained_vectors(embeddings).read()
    return prepare(vectors) if prepared else vectors
