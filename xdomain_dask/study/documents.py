"""A bridge's questions about whole documents."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import combinations
from typing import TYPE_CHECKING, Literal

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from xdomain_dask.errors import InputError, SettingsError
from xdomain_dask.methods.graphs import map_jointly
from xdomain_dask.methods.maps import unit_rows
from xdomain_dask.study import given_articles, term_pairs
from xdomain_dask.study.bridge import check_count
from xdomain_dask.study.given_articles import Given
from xdomain_dask.study.matcher import Matcher, check_metric_weight
from xdomain_dask.study.rewriting import Rewriter

if TYPE_CHECKING:
    from xdomain_dask.study.bridge import Bridge

Alignment = Literal["terms", "transport"]
MOST_GRAPH_TERMS = 50


class BridgeDocuments:
    """The work behind the methods of :class:`Bridge` about documents, which describe it."""

    def __init__(self, bridge: Bridge) -> None:
        self._bridge = bridge
        self._base, self._target = bridge.source, bridge.destination

    @cached_property
    def matcher(self) -> Matcher:
        return Matcher(self._base, self._target)

    def translate(self, text: str, *, least_confidence: float) -> str:
        if not 0 <= least_confidence <= 1:
            raise SettingsError(f"least_confidence must be from 0 to 1, not {least_confidence!r}.")
        table = self.matcher.translation.table
        return Rewriter(self._bridge.ranker, table, least_confidence).rewrite(text)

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
        if not 0 <= relation_weight < np.inf:
            raise SettingsError(f"relation_weight must be 0 or more, not {relation_weight!r}.")
        ranked = [self._bridge.ranker.best(term, 20 + len(ids))[:2] for term in ids]
        candidates, scores = (np.array(column) for column in zip(*ranked, strict=True))
        links = combinations(range(len(ids)), 2) if edges is None else self._links(edges, ids)
        sources = unit_rows(self._bridge.mapping.mapped.take(ids))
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

    def similar(
        self, id: str | None, text: str | None, file: Given | None, *, k: int, metric_weight: float
    ) -> pd.DataFrame:
        check_count(k)
        check_metric_weight(metric_weight)
        matcher, ours = self.matcher, self._query(id, text, file)
        scores = matcher.scores(matcher.queries(ours, metric_weight), metric_weight)
        floor = np.partition(scores, -min(k, len(scores)))[-min(k, len(scores))]
        best = np.flatnonzero((scores >= floor) & (scores > 0))
        best = best[np.argsort(-scores[best], kind="stable")[:k]]
        if not len(best):
            raise InputError(
                f"No article of {self._target.name} stands out for any of these terms or their "
                "counterparts. Give a longer text, or more telling words."
            )
        pairs = term_pairs.matched(matcher, ours, matcher.target_vectors.take(best))
        found = self._target.catalog.headings.select(["id", "date", "title"]).take(best).to_pandas()
        found.insert(0, "rank", range(1, len(best) + 1))
        matches = [term_pairs.summary(matcher, each) for each in pairs]
        return found.assign(score=scores[best].astype(float), matches=matches)

    def similarity(self, a: Given, b: Given, *, method: Alignment, metric_weight: float) -> float:
        check_metric_weight(metric_weight)
        if method == "terms":
            return self.matcher.score_pair(*self._pair(a, b), metric_weight)
        if metric_weight:
            raise SettingsError("metric_weight goes with method='terms' only. Drop one of them.")
        return float(self.align(a, b, method=method)["weight"].sum())

    def align(self, a: Given, b: Given, *, method: Alignment) -> pd.DataFrame:
        if method not in ("terms", "transport"):
            raise SettingsError(f"There is no method {method!r}. Choose terms or transport.")
        matcher, (ours, theirs) = self.matcher, self._pair(a, b, carried=method == "terms")
        if method == "transport":
            pairs = term_pairs.transported(matcher, self._bridge.mapping, ours, theirs)
        else:
            (pairs,) = term_pairs.matched(matcher, ours, theirs)
            pairs = pairs._replace(gains=pairs.gains * matcher.discount_of(theirs, 0))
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
                raise InputError(f"The edge {edge!r} must be a pair of the graph's own terms.")
            links.append((ids.index(ends[0]), ids.index(ends[1])))
        return links

    def _query(self, id: str | None, text: str | None, file: Given | None) -> csr_array:
        match id, text, file:
            case str() | int() | np.integer(), None, None:
                return self._carried(given_articles.of_id(self._base, str(id)))
            case None, _, None if text is not None:
                return self._carried(given_articles.of_text(self._base, text))
            case None, None, _ if file is not None:
                return self._carried(given_articles.of_file(self._base, file))
        raise SettingsError("Give exactly one of an article's id, a text and a file.")

    def _pair(self, a: Given, b: Given, *, carried: bool = True) -> tuple[csr_array, csr_array]:
        ours, theirs = given_articles.of_any(self._base, a), given_articles.of_any(self._target, b)
        return self._carried(ours) if carried else ours, theirs

    def _carried(self, vector: csr_array) -> csr_array:
        if not self.matcher.translation.table[vector.indices].nnz:
            terms = ", ".join(self._base.vocabulary.written[vector.indices[:5]])
            raise InputError(
                f"{self._target.name} has neither these terms ({terms}) nor a likely counterpart "
                "of any. Give a longer text."
            )
        return vector
