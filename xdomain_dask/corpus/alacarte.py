"""Vectors for sets of uses, induced from their contexts as the frequent terms' could be."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from xdomain_dask.corpus.domain import Domain
from xdomain_dask.methods.alacarte import fit_induction, mean_contexts
from xdomain_dask.methods.maps import unit_rows

if TYPE_CHECKING:
    from scipy.sparse import csr_array

INDUCED_FROM = 3000


def frequent_means(domain: Domain) -> NDArray[np.float32]:
    """The mean vector of each frequent term's contexts."""

    def read() -> NDArray[np.float32]:
        terms = len(domain.vocabulary)
        near = domain.contexts("near").by_term.read(terms, 0, min(terms, INDUCED_FROM))
        return mean_contexts(near, domain.space)

    return domain.cached("frequent means", read)


def induced(domain: Domain, near: csr_array) -> NDArray[np.float32]:
    """For each row of contexts, a unit vector in the domain's own space."""
    means = frequent_means(domain)
    induction = domain.cached("induction", lambda: fit_induction(means, domain.space[: len(means)]))
    return unit_rows(mean_contexts(near, domain.space) @ induction)
