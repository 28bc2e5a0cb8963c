"""What a study's pretrained encoder, if it has one, makes of names, passages and queries."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from xdomain_dask.corpus.domain import Domain
from xdomain_dask.store.kinds.encodings import NameVectors, PassageVectors, read_encoder


def name_vectors(domain: Domain) -> NameVectors | None:
    """Of ``pool_of(domain).written``. Reading them needs neither the model nor its packages."""
    if not domain.contents.has("names", domain.name):
        return None
    return domain.cached("name vectors", lambda: NameVectors(domain.artifact("names")))


def encode(domain: Domain, texts: Sequence[str]) -> NDArray[np.float32]:
    """Unit vectors, as (texts, dimensions). The first call loads the study's copy of the model."""
    return read_encoder(domain.contents.get("encoder")).encode(texts)


def passage_vectors(domain: Domain) -> PassageVectors | None:
    if not domain.contents.has("passages", domain.name):
        return None
    return domain.cached("passage vectors", lambda: PassageVectors(domain.artifact("passages")))
