"""Giving each of a few related terms a counterpart of its own."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import combinations

import numpy as np
import pandas as pd

from xdomain_dask.checks import check_range
from xdomain_dask.errors import InputError, quoted
from xdomain_dask.methods.graphs import map_jointly
from xdomain_dask.methods.maps import unit_rows
from xdomain_dask.ranking.pair import DomainPair
from xdomain_dask.ranking.query import ResolvedQuery
from xdomain_dask.ranking.rank import rank

# The search for the best assignment grows with the cube of this.
MOST_GRAPH_TERMS = 50
# Each term chooses among this many answers, beyond those that the other terms may take.
GRAPH_CANDIDATES = 20


def map_graph(
    pair: DomainPair,
    terms: Sequence[str],
    edges: Iterable[tuple[str, str]] | None,
    relation_weight: float,
) -> pd.DataFrame:
    names = [terms] if isinstance(terms, str) else list(terms)
    ids = list(map(pair.base.id_of, names))
    if not 0 < len(set(ids)) == len(ids) <= MOST_GRAPH_TERMS:
        raise InputError(f"A graph needs 1 to {MOST_GRAPH_TERMS} terms, each given once.")
    check_range(relation_weight, "relation_weight")
    links = []
    for edge in combinations(names, 2) if edges is None else edges:
        ends = [] if isinstance(edge, str) else list(map(pair.base.id_of, edge))
        if len(ends) != 2 or not set(ends) <= set(ids):
            raise InputError(f"The edge {quoted(edge)} must be a pair of the graph's own terms.")
        links.append((ids.index(ends[0]), ids.index(ends[1])))

    depth = GRAPH_CANDIDATES + len(ids)
    rankings = [rank(pair, ResolvedQuery(pair.base, name), depth) for name in names]
    best = [ranking.best_terms(depth) for ranking in rankings]
    candidates = np.array([terms for terms, _, _ in best])
    scores = np.array([r.shortlist.scores[b[1]] for r, b in zip(rankings, best, strict=True)])
    sources = unit_rows(pair.mapping.mapped.take(ids))
    places = map_jointly(
        candidates, scores, sources, pair.target.space, links, relation_weight=relation_weight
    )
    written, chosen = pair.target.vocabulary.written, (np.arange(len(ids)), places)
    answers = {"term": written[candidates[chosen]], "score": scores[chosen].astype(float)}
    return pd.DataFrame({"query": names, **answers, "alone": written[candidates[:, 0]]})
