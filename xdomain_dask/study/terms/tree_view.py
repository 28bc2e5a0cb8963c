"""A term's place in its domain's hierarchy, and the maps along its path."""

from __future__ import annotations

from itertools import pairwise

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from xdomain_dask.corpus.domain import Domain
from xdomain_dask.methods.cluster_maps import anchor_weights, cluster_map, solved_clusters
from xdomain_dask.ranking.pair import DomainPair
from xdomain_dask.store.kinds.embeddings import trained_vectors

SHOWN_MEMBERS = 12
SHOWN_EXAMPLES = 4
# The most frequent terms make poor examples.
FUNCTION_WORDS = 100


def cluster_members(domain: Domain, term: int) -> list[str]:
    """The terms nearest to ``term`` in its smallest cluster that has enough to show."""
    tree = domain.tree
    path = tree.path(term)
    large_enough = np.flatnonzero((tree.stop - tree.start)[path] > SHOWN_MEMBERS)
    members = tree.leaves(path[large_enough[-1]] if len(large_enough) else tree.root)
    members = members[members != term]
    nearest = np.argsort(-(domain.space[members] @ domain.space[term]), kind="stable")
    return domain.vocabulary.written[members[nearest[:SHOWN_MEMBERS]]].tolist()


def neighbourhood(domain: Domain, term: int, k: int) -> NDArray[np.intp]:
    """The term, then its ``k`` nearest."""
    closeness = domain.space @ domain.space[term]
    closeness[term] = np.inf
    return np.argsort(-closeness, kind="stable")[: k + 1]


def cluster_path(pair: DomainPair, term: int) -> pd.DataFrame:
    tree, anchors, rule = pair.base.tree, pair.mapping.anchors[:, 0], pair.mapping.rule
    path = tree.path(term)
    positions = np.sort(tree.start[anchors])
    inside = np.searchsorted(positions, tree.stop[path]) - np.searchsorted(
        positions, tree.start[path]
    )
    own_map = np.isin(path, solved_clusters(tree, anchors, rule))
    deepest = int(np.flatnonzero(own_map)[-1])

    # Each level is told by the terms that leave the path there, since the rest recur below.
    leaving = [
        np.concatenate(
            [
                tree.order[tree.start[above] : tree.start[below]],
                tree.order[tree.stop[below] : tree.stop[above]],
            ]
        )
        for above, below in pairwise(path)
    ]
    written = pair.base.vocabulary.written
    examples = [
        ", ".join(written[terms[np.lexsort((terms, terms < FUNCTION_WORDS))][:SHOWN_EXAMPLES]])
        for terms in [*leaving, np.array([term])]
    ]
    heaviest = anchor_weights(tree, anchors, int(path[deepest]), decay=rule.decay).max()
    return pd.DataFrame(
        {
            "depth": np.arange(len(path)),
            "cluster": path,
            "terms": (tree.stop - tree.start)[path],
            "anchors": inside,
            "own_map": own_map,
            "weight": heaviest * rule.decay ** np.maximum(deepest - np.arange(len(path)), 0),
            "examples": examples,
        }
    )


def matrix_of(pair: DomainPair, cluster: int) -> NDArray[np.float32]:
    mapping = pair.mapping
    if len(stored := np.flatnonzero(mapping.clusters == cluster)):
        return mapping.matrices.take(stored)[0]
    base, target = (
        domain.space if mapping.prepared else trained_vectors(domain.artifact("embeddings")).read()
        for domain in (pair.base, pair.target)
    )
    in_base, in_target = mapping.anchors.T
    solved = cluster_map(
        pair.base.tree, base, in_base, target[in_target], pair.mapping.rule, cluster
    )
    return solved.astype(np.float32)
