"""A bridge: the questions that lead from one domain to another."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import cached_property
from numbers import Integral
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from xdomain_dask.errors import InputError, SettingsError
from xdomain_dask.store.spaces import Mapping
from xdomain_dask.study.domain import Domain
from xdomain_dask.study.ranker import Ranker

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from xdomain_dask.study.documents import Alignment, BridgeDocuments
    from xdomain_dask.study.explanation import Explanation
    from xdomain_dask.study.given_articles import Given


class Bridge:
    """From a ``base`` domain to a ``target``. Get one from :meth:`Study.bridge`.

    ``term in bridge`` says whether the base has the term.
    """

    def __init__(self, base: Domain, target: Domain) -> None:
        self.source, self.destination = base, target

    @property
    def base(self) -> str:
        return self.source.name

    @property
    def target(self) -> str:
        return self.destination.name

    @cached_property
    def ranker(self) -> Ranker:
        return Ranker(self.source, self.destination)

    @property
    def mapping(self) -> Mapping:
        return self.ranker.mapping

    def __repr__(self) -> str:
        return f"<Bridge {self.base} → {self.target}>"

    def __contains__(self, term: str) -> bool:
        return self.source.find(term) is not None

    def counterparts(
        self, term: str | Iterable[str], k: int = 10, *, method: str = "fused"
    ) -> pd.DataFrame:
        """The target's terms that best play the role that ``term`` has in the base.

        Parameters
        ----------
        term
            A word or a name of several words; or a list of them, which adds a ``query`` column.
        k
            How many for each term.
        method
            ``"fused"`` weighs all the evidence. ``"cluster"``, ``"global"`` and ``"joint"`` are
            the first paper's cluster-biased maps, its single map, and its baseline with no map.

        Returns
        -------
        DataFrame
            ``rank``, ``term``, ``score``, ``confidence`` from 0 to 1, the term's ``count`` in
            the target, and on the first row a ``note`` if the answer deserves doubt.
        """
        check_count(k)
        if isinstance(term, str) or not isinstance(term, Iterable):
            return self._counterparts(term, k, method)
        queries = list(term)
        if not queries:
            raise InputError("The list of terms is empty. Give at least one.")
        frames = [self._counterparts(query, k, method) for query in queries]
        return pd.concat(frames, keys=queries, names=["query"]).droplevel(1).reset_index()

    def explain(
        self, term: str, counterpart: str | None = None, *, passages: int = 3
    ) -> Explanation:
        """The evidence that ``counterpart``, by default the first answer, plays ``term``'s role.

        It has the contexts that both share, the nearest anchors, the term's cluster, and up to
        ``passages`` dated passages from each domain.
        """
        from xdomain_dask.study.explanation import explain

        check_count(passages)
        if counterpart is None:
            counterpart = self.counterparts(term, k=1)["term"][0]
        return explain(self, term, counterpart, passages=passages)

    def changes(self, k: int = 20, *, kind: str | None = None) -> pd.DataFrame:
        """The ``k`` terms whose role changed most, and the ``k`` that appeared and that vanished.

        Returns
        -------
        DataFrame
            ``kind`` (changed, appeared or vanished; pass one to get only those), ``rank`` within
            it, ``term``, ``score``, ``base_count`` and ``target_count``; and for a term of the
            base, its ``counterpart``.
        """
        from xdomain_dask.study.changes import find_changes

        check_count(k)
        return find_changes(self, k, kind)

    def cluster_path(self, term: str) -> pd.DataFrame:
        """The clusters from the root down to ``term``.

        Returns
        -------
        DataFrame
            ``depth``, ``cluster``, its numbers of ``terms`` and ``anchors``, and whether it has
            its ``own_map``. ``examples`` are frequent terms that leave the path at that cluster,
            and ``weight`` is what such an anchor weighs in the path's deepest map (mean 1).
        """
        from xdomain_dask.study.tree_view import cluster_path

        return cluster_path(self, self.source.id_of(term))

    def matrix(self, cluster: int | None = None) -> NDArray[np.float32]:
        """A cluster's map, or the global one: (target dimensions, base dimensions).

        One that is not stored is solved now.
        """
        from xdomain_dask.study.tree_view import matrix_of

        return matrix_of(self, int(self.mapping.clusters[0]) if cluster is None else cluster)

    def translate(self, text: str, *, least_confidence: float = 0.3) -> str:
        """Rewrite ``text`` in the target's terms.

        A term stays if it kept its role, or if its counterpart has less than ``least_confidence``.
        """
        return self._documents.translate(text, least_confidence=least_confidence)

    def map_graph(
        self,
        terms: Sequence[str],
        edges: Iterable[tuple[str, str]] | None = None,
        *,
        relation_weight: float = 0.5,
    ) -> pd.DataFrame:
        """Give each of up to 50 related terms a counterpart of its own, keeping their relations.

        ``edges`` are the related pairs, by default all. ``relation_weight`` is what a term's
        relations count for, against its own score.

        Returns
        -------
        DataFrame
            Each ``query``, its ``term`` and that term's ``score``, and what it would get ``alone``.
        """
        return self._documents.map_graph(terms, edges, relation_weight=relation_weight)

    def similar_documents(
        self,
        id: str | None = None,
        k: int = 10,
        *,
        text: str | None = None,
        file: Given | None = None,
        metric_weight: float = 0.0,
    ) -> pd.DataFrame:
        """The target's ``k`` articles most like a base article's ``id``, a ``text`` or a ``file``.

        ``metric_weight``, from 0 to 1, is the share of the score that comes from the learned
        metric. Only articles that score above 0 are results.

        Returns
        -------
        DataFrame
            ``rank``, ``id``, ``date``, ``title``, ``score``, and the terms that add most to it as
            ``matches``.
        """
        return self._documents.similar(id, text, file, k=k, metric_weight=metric_weight)

    def similarity(
        self, a: Given, b: Given, *, method: Alignment = "terms", metric_weight: float = 0.0
    ) -> float:
        """How alike ``a`` of the base and ``b`` of the target are: each an id, a text or a Path.

        ``"terms"`` gives the score of :meth:`similar_documents`. ``"transport"`` aligns the terms
        by optimal transport, so that terms which are only alike count too.
        """
        return self._documents.similarity(a, b, method=method, metric_weight=metric_weight)

    def align(self, a: Given, b: Given, *, method: Alignment = "terms") -> pd.DataFrame:
        """The ``base_term``, ``target_term`` and ``weight`` of the pairs behind a similarity."""
        return self._documents.align(a, b, method=method)

    def article_ids(self) -> tuple[list[str], list[str]]:
        """The base's and the target's, in the order of ``score_matrix``'s rows and columns."""
        ours, theirs = self.source.catalog.headings, self.destination.catalog.headings
        return ours["id"].to_pylist(), theirs["id"].to_pylist()

    def plot_neighbourhoods(
        self, term: str, counterpart: str | None = None, *, k: int = 12
    ) -> Figure:
        """One map of the ``k`` terms nearest to ``term``, and the ``k`` nearest to its counterpart.

        ``counterpart`` is by default the first answer.
        """
        from xdomain_dask.study.plots.neighbourhoods import draw_neighbourhoods

        check_count(k)
        query = self.source.id_of(term)
        if counterpart is None:
            return draw_neighbourhoods(self, query, int(self.ranker.best(query, 1)[0][0]), k)
        return draw_neighbourhoods(self, query, self.destination.id_of(counterpart), k)

    def plot_cluster_path(self, term: str) -> Figure:
        """A picture of :meth:`cluster_path`, with the anchors' weights."""
        from xdomain_dask.study.plots.cluster_path import draw_cluster_path

        return draw_cluster_path(self.cluster_path(term), self.base, self.target)

    def plot_alignment(
        self, a: Given, b: Given, *, k: int = 20, method: Alignment = "terms"
    ) -> Figure:
        """Two documents, with the ``k`` heaviest pairs of :meth:`align` linked."""
        from xdomain_dask.study.plots.alignment import draw_alignment, heading_of

        check_count(k)
        pairs = self.align(a, b, method=method)
        return draw_alignment(pairs, heading_of(self.source, a), heading_of(self.destination, b), k)

    def _repr_html_(self) -> str:
        from xdomain_dask.study.html import render

        sizes = self.source.contents.edition.domains
        domains = {name: sizes[name] for name in (self.base, self.target)}
        return render("bridge", bridge=self, domains=domains)

    @cached_property
    def _documents(self) -> BridgeDocuments:
        from xdomain_dask.study.documents import BridgeDocuments

        return BridgeDocuments(self)

    def _counterparts(self, term: str, k: int, method: str) -> pd.DataFrame:
        query = self.source.id_of(term)
        terms, scores, confidences = self.ranker.best(query, k, method)
        described = self.destination.describe(terms)
        return pd.DataFrame(
            {
                "rank": range(1, len(terms) + 1),
                "term": described.pop("term"),
                "score": scores.astype(float),
                "confidence": confidences,
                **described,
                "note": [self.ranker.doubt(query, confidences[0])] + [""] * (len(terms) - 1),
            }
        )


def check_count(k: object) -> None:
    if not isinstance(k, Integral) or int(k) < 1:
        raise SettingsError(f"The number of results (k) must be 1 or more, not {k!r}.")
