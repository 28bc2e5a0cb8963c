"""A term's place in its domain's hierarchy, and the maps along its path."""

from __future__ import annotations

from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from xdomain_dask.methods.cluster_maps import MapRule, anchor_weights, cluster_map, solved_clusters
from xdomain_dask.study.domain import Domain

if TYPE_CHECKING:
    from xdomain_dask.study.bridge import Bridge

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


def cluster_path(bridge: Bridge, term: int) -> pd.DataFrame:
    tree, anchors, rule = bridge.source.tree, bridge.mapping.anchors[:, 0], _rule(bridge)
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
    written = bridge.source.vocabulary.written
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


def matrix_of(bridge: Bridge, cluster: int) -> NDArray[np.float32]:
    mapping = bridge.mapping
    if len(stored := np.flatnonzero(mapping.clusters == cluster)):
        return mapping.matrices.take(stored)[0]
    base, target = (
        domain.space if mapping.prepared else domain.artifact("embeddings").array("vectors").read()
        for domain in (bridge.source, bridge.destination)
    )
    ours, theirs = mapping.anchors.T
    solved = cluster_map(bridge.source.tree, base, ours, target[theirs], _rule(bridge), cluster)
    return solved.astype(np.float32)


def _rule(bridge: Bridge) -> MapRule:
    return MapRule(**bridge.mapping.artifact.info["rule"])
