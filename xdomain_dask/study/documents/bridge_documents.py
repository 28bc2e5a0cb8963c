"""A bridge's questions about whole documents."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import combinations
from typing import Literal

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from xdomain_dask.checks import check_range
from xdomain_dask.errors import InputError, SettingsError, quoted
from xdomain_dask.methods.graphs import map_jointly
from xdomain_dask.methods.maps import unit_rows
from xdomain_dask.ranking.query import ResolvedQuery
from xdomain_dask.ranking.rank import rank
from xdomain_dask.ranking.ranker import Ranker
from xdomain_dask.retrieval.matcher import Matcher, check_metric_weight
from xdomain_dask.study.documents import given_articles, term_pairs
from xdomain_dask.study.documents.given_articles import Given
from xdomain_dask.study.documents.rewriting import rewrite
from xdomain_dask.study.documents.similar import SearchOptions, ShortText, WholeArticle, is_short

Alignment = Literal["terms", "transport"]
MOST_GRAPH_TERMS = 50
# Each term of a graph chooses among so many answers, beyond those that the others may take.
GRAPH_CANDIDATES = 20


class BridgeDocuments:
    """The work behind the methods of :class:`Bridge` about documents, which describe it."""

    def __init__(self, ranker: Ranker) -> None:
        self._ranker = ranker
        self._base, self._target = ranker.base, ranker.target

    @cached_property
    def matcher(self) -> Matcher:
        return Matcher(self._ranker)

    def translate(self, text: str, *, least_confidence: float) -> str:
        check_range(least_confidence, "least_confidence", 0, 1)
        return rewrite(self.matcher, text, least_confidence)

    def map_graph(
        self,
        terms: Sequence[str],
        edges: Iterable[tuple[str, str]] | None,
        *,
        relation_weight: float,
    ) -> pd.DataFrame:
        names = [terms] if isinstance(terms, str) else list(terms)
        ids = [self._base.id_of(name) for name in names]
        if not 0 < len(set(ids)) == len(ids) <= MOST_GRAPH_TERMS:
            raise InputError(f"A graph needs 1 to {MOST_GRAPH_TERMS} terms, each given once.")
        check_range(relation_weight, "relation_weight")
        depth, queries = GRAPH_CANDIDATES + len(ids), (ResolvedQuery(self._base, n) for n in names)
        rankings = [rank(self._ranker, query, depth) for query in queries]
        best = [ranking.best_terms(depth) for ranking in rankings]
        candidates = np.array([terms for terms, _, _ in best])
        scores = np.array([r.shortlist.scores[b[1]] for r, b in zip(rankings, best, strict=True)])
        links = combinations(range(len(ids)), 2) if edges is None else self._links(edges, ids)
        sources = unit_rows(self._ranker.mapping.mapped.take(ids))
        places = map_jointly(
            candidates, scores, sources, self._target.space, links, relation_weight=relation_weight
        )
        written, chosen = self._target.vocabulary.written, (np.arange(len(ids)), places)
        return pd.DataFrame(
            {
                "query": names,
                "term": written[candidates[chosen]],
                "score": scores[chosen].astype(float),
                "alone": written[candidates[:, 0]],
            }
        )

    def sought(
        self, id: str | None, text: str | None, file: Given | None, options: SearchOptions
    ) -> ShortText | WholeArticle:
        matcher = self.matcher
        match id, text, file:
            case str() | int() | np.integer(), None, None:
                vector = given_articles.of_id(self._base, str(id))
            case None, _, None if text is not None:
                if is_short(self._ranker, text):
                    return ShortText(self._ranker, text, options)
                vector = given_articles.of_text(self._base, text)
            case None, None, _ if file is not None:
                vector = given_articles.of_file(self._base, file)
            case _:
                raise SettingsError("Give exactly one of an article's id, a text and a file.")
        return WholeArticle(matcher, vector, options)

    def similarity(self, a: Given, b: Given, *, method: Alignment, metric_weight: float) -> float:
        check_metric_weight(metric_weight)
        if method == "terms":
            return self.matcher.score_pair(*self._pair(a, b), metric_weight)
        if metric_weight:
            raise SettingsError("metric_weight goes with method='terms' only. Drop one of them.")
        return float(self.align(a, b, method=method)["weight"].sum())

    def align(self, a: Given, b: Given, *, method: Alignment) -> pd.DataFrame:
        if method not in ("terms", "transport"):
            raise SettingsError(f"There is no method {quoted(method)}. Choose terms or transport.")
        matcher, (ours, theirs) = self.matcher, self._pair(a, b, carried=method == "terms")
        if method == "transport":
            pairs = term_pairs.transported(matcher, self._ranker.mapping, ours, theirs)
        else:
            (pairs,) = term_pairs.matched(matcher.table_for(ours), ours, theirs)
            pairs = pairs._replace(gains=pairs.gains * matcher.discounts_of(theirs, 0))
        return pd.DataFrame(
            {
                "base_term": self._base.vocabulary.written[pairs.ours],
                "target_term": self._target.vocabulary.written[pairs.theirs],
                "weight": pairs.gains.astype(float),
            }
        )

    def _links(self, edges: Iterable[tuple[str, str]], ids: list[int]) -> list[tuple[int, int]]:
        links = []
        for edge in edges:
            ends = [] if isinstance(edge, str) else [self._base.id_of(end) for end in edge]
            if len(ends) != 2 or not set(ends) <= set(ids):
                raise InputError(
                    f"The edge {quoted(edge)} must be a pair of the graph's own terms."
                )
            links.append((ids.index(ends[0]), ids.index(ends[1])))
        return links

    def _pair(self, a: Given, b: Given, *, carried: bool = True) -> tuple[csr_array, csr_array]:
        ours, theirs = given_articles.of_any(self._base, a), given_articles.of_any(self._target, b)
        return self._carried(ours) if carried else ours, theirs

    def _carried(self, vector: csr_array) -> csr_array:
        if not self.matcher.table_for(vector)[vector.indices].nnz:
            raise given_articles.nothing_carried(self._base, self._target, vector)
        return vector
