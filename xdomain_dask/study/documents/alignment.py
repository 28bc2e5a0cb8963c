"""How alike two documents are, and the pairs of terms that make them so."""

from __future__ import annotations

from typing import Literal

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from xdomain_dask.checks import check_range
from xdomain_dask.errors import SettingsError, quoted
from xdomain_dask.methods import transport
from xdomain_dask.methods.documents import linked_terms
from xdomain_dask.methods.maps import unit_rows
from xdomain_dask.retrieval.matcher import Matcher
from xdomain_dask.study.documents.document_vectors import Document, check_translatable, vector_of

Alignment = Literal["terms", "transport"]


def similarity(
    matcher: Matcher, a: Document, b: Document, method: Alignment, metric_weight: float
) -> float:
    check_range(metric_weight, "metric_weight", 0, 1)
    if method == "terms":
        return matcher.score_pair(*_vectors(matcher, a, b, method), metric_weight)
    if metric_weight:
        raise SettingsError("metric_weight goes with method='terms' only. Drop one of them.")
    return float(align(matcher, a, b, method)["weight"].sum())


def align(matcher: Matcher, a: Document, b: Document, method: Alignment) -> pd.DataFrame:
    base, target = _vectors(matcher, a, b, method)
    table = matcher.table_for(base)
    if method == "terms":
        base_terms, target_terms, gains = linked_terms(base, target, table)
        gains = gains * matcher.discounts_of(target, 0)
    else:
        mapped = unit_rows(matcher.pair.mapping.mapped.take(base.indices))
        cosines = mapped @ matcher.target.space[target.indices].T
        links = table[base.indices][:, target.indices].toarray()
        # Squared, since any term has some neighbour at a middling cosine.
        similarities = np.maximum(np.clip(cosines, 0, 1) ** 2, links)
        rows, columns, gains = transport.align(base.data**2, target.data**2, similarities)
        base_terms, target_terms = base.indices[rows], target.indices[columns]
    pairs = {
        "base_term": matcher.base.vocabulary.written[base_terms],
        "target_term": matcher.target.vocabulary.written[target_terms],
        "weight": gains.astype(float),
    }
    return pd.DataFrame(pairs).iloc[np.argsort(-gains, kind="stable")].reset_index(drop=True)


def _vectors(
    matcher: Matcher, a: Document, b: Document, method: str
) -> tuple[csr_array, csr_array]:
    if method not in ("terms", "transport"):
        raise SettingsError(f"There is no method {quoted(method)}. Choose terms or transport.")
    base, target = vector_of(matcher.base, a), vector_of(matcher.target, b)
    if method == "terms":
        check_translatable(matcher.base, matcher.target, base, matcher.table_for(base))
    return base, target
