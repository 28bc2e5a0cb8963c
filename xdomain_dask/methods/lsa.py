"""Dense vectors from counts alone, by latent semantic analysis of sparse contexts."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from scipy.sparse import csr_array

DIMENSIONS = 100


def context_basis(rows: csr_array) -> NDArray[np.float32]:
    """(contexts, dimensions): the directions in which these rows of contexts differ most.

    Two small samples share few contexts by chance, but their products with this basis still agree
    if their subjects do. The first direction is left out, since all rows have it in common.
    """
    from scipy.sparse import diags_array

    unit = diags_array(1 / np.sqrt(rows.power(2).sum(axis=1)).clip(min=1e-9)) @ rows
    # Subspace iteration (Halko, Martinsson and Tropp, 2011). Importing scikit-learn for it would
    # take longer than it does.
    sketch = np.random.default_rng(0).standard_normal((rows.shape[0], DIMENSIONS), np.float32)
    for _ in range(2):
        sketch = np.linalg.qr(unit @ (unit.T @ sketch))[0]
    projected = unit.T @ sketch
    energies, rotation = np.linalg.eigh(projected.T @ projected)
    kept = np.flatnonzero(energies > 1e-5 * energies[-1])[:-1]
    return projected @ (rotation[:, kept] / np.sqrt(energies[kept]))
