"""One space trained on two domains. Its sides, 0 and 1, are in the order of their names."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from xdomain_dask.store.arrays import StoredArray
from xdomain_dask.store.artifact import Artifact
from xdomain_dask.store.writer import Part


def write_side(part: Part, side: int, vectors: NDArray[np.float32]) -> None:
    part.array(f"vectors-{side}", vectors)


def side_vectors(joint: Artifact, side: int) -> StoredArray:
    return joint.array(f"vectors-{side}")


def joint_vectors(joint: Artifact, domain: str, other: str) -> StoredArray:
    """The rows of ``domain``'s terms."""
    return side_vectors(joint, int(domain > other))
