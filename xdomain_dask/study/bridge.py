"""A bridge: the questions that lead from one domain to another."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from xdomain_dask.checks import check_count, check_range
from xdomain_dask.corpus.domain import Domain
from xdomain_dask.methods.maps import unit_rows
from xdomain_dask.ranking.calibration import work_for
from xdomain_dask.ranking.pair import DomainPair
from xdomain_dask.ranking.query import ResolvedQuery
from xdomain_dask.ranking.rank import rank
from xdomain_dask.store.kinds.mappings import Mapping
from xdomain_dask.study.provenance import with_provenance
from xdomain_dask.study.terms.counterparts import (
    Request,
    answer,
    answer_each,
    check_request,
    listed,
)
from xdomain_dask.text.filters import Filters

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from xdomain_dask.retrieval.matcher import Matcher
    from xdomain_dask.study.documents.alignment import Alignment
    from xdomain_dask.study.documents.bridge_search import BridgeSearch
    from xdomain_dask.study.documents.document_vectors import Document
    from xdomain_dask.study.documents.search_request import SearchRequest
    from xdomain_dask.study.subcorpus import Subcorpus
    from xdomain_dask.study.terms.changes import BridgeChanges
    from xdomain_dask.study.terms.explanation import Explanation

Additions = dict[str, str] | dict[str, list[str]]


class Bridge:
    """From a ``base`` domain to a ``target``. Get one from :meth:`Study.bridge`.

    ``term in bridge`` says whether the base has the term.
    """

    def __init__(self, base: Domain, target: Domain) -> None:
        self.source, self.destination = base, target
        # The two subcorpora, if it is a bridge between such.
        self.parts: tuple[Subcorpus, Subcorpus] | None = None

    @property
    def base(self) -> str:
        return self.source.name

    @property
    def target(self) -> str:
        return self.destination.name

    @cached_property
    def pair(self) -> DomainPair:
        return DomainPair(self.source, self.destination)

    @property
    def mapping(self) -> Mapping:
        return self.pair.mapping

    @property
    def is_ready(self) -> bool:
        """Whether the pair's work is done. If not, the first question takes some seconds."""
        return work_for("fused").is_done(self.pair)

    def __repr__(self) -> str:
        return f"<Bridge {self.base} → {self.target}>"

    def __contains__(self, term: str) -> bool:
        return self.source.find(term) is not None

    def counterparts(
        self,
        term: str | Iterable[str],
        k: int = 10,
        *,
        method: str = "fused",
        target_years: str | int | None = None,
        target_where: Any = None,
        exclude_self: bool = False,
        **filters: Any,
    ) -> pd.DataFrame:
        """What best plays, in the target, the role that ``term`` has in the base.

        Parameters
        ----------
        term
            Any query: ``working families``, ``immigra*``, ``boat people|asylum seekers``. A list
            adds a ``query`` column, and one that cannot be asked has a row whose note says why.
        k
            How many for each query.
        method
            ``"fused"`` weighs all the evidence. ``"cluster"``, ``"global"`` and ``"joint"`` are
            the first paper's cluster-biased maps, its single map, and its baseline with no map.
        target_years, target_where
            Judge the answers by these articles of the target alone.
        exclude_self
            Ask what else played the role, and leave the query's own spelling out.
        filters
            ``years``, ``where``, ``near`` and ``match_case`` choose the base's uses.

        Returns
        -------
        DataFrame
            ``rank``, ``term``, ``score``, ``confidence`` from 0 to 1, the term's ``count`` in
            the target, and a ``note`` if the answer deserves doubt. It rests on ``base_uses`` in
            ``base_articles``, and ``target_uses`` in ``target_articles``.
        """
        filters |= {"target_years": target_years, "target_where": target_where}
        request = Request.of(k, method, exclude_self=exclude_self, **filters)
        if queries := listed(term):
            check_request(self.pair, request)
            found = answer_each(queries, lambda query: self._answer(query, request))
        else:
            found = self._answer(term, request)
        return self._with_provenance(
            found, "counterparts", query=queries or term, **request.as_arguments()
        )

    def explain(
        self, term: str, counterpart: str | None = None, *, passages: int = 3, **filters: Any
    ) -> Explanation:
        """The evidence that ``counterpart``, by default the first answer, plays ``term``'s role.

        It has the contexts that both share, the nearest anchors, the term's cluster, and up to
        ``passages`` dated passages from each domain. ``filters`` are all of :meth:`counterparts`.
        """
        check_count(passages, "passages")
        return self._explain(term, counterpart, Request.of(1, "fused", **filters), passages)

    def changes(
        self,
        k: int = 20,
        kind: str | None = None,
        terms: str | Iterable[str] | None = None,
        names: bool = False,
        **filters: Any,
    ) -> pd.DataFrame:
        """The ``k`` words whose meaning moved most, and the ``k`` terms that appeared and vanished.

        Parameters
        ----------
        kind
            Only the ``"changed"``, ``"appeared"`` or ``"vanished"``.
        terms
            Score all of these queries, however rare, and no others.
        names
            Let names be among the changed. By default those are ordinary words in wide use.
        filters
            They choose from both sides, but ``years`` spares a side that has no such year.
            ``near`` and ``match_case`` need ``terms``.

        Returns
        -------
        DataFrame
            ``kind``, ``rank`` within it, ``term``, ``score``, ``base_count``, ``target_count``, and
            for a term of the base its ``counterpart`` and that one's ``confidence``. The evidence
            is how many ``times_noise`` it moved, the contexts ``lost`` and ``gained``, and a
            ``base_passage`` and a ``target_passage`` from ``base_id`` and ``target_id``.
        """
        check_count(k)
        chosen = Filters.from_arguments(filters)
        queries = None if terms is None else listed(terms) or [terms]
        table = self._changes.narrowed(chosen).table(k, kind, queries, names, chosen.of_uses)
        arguments = {"kind": kind, "terms": queries, "names": names, **chosen.as_arguments()}
        return self._with_provenance(table, "changes", **arguments)

    def cluster_path(self, term: str) -> pd.DataFrame:
        """The clusters from the root down to ``term``.

        Returns
        -------
        DataFrame
            ``depth``, ``cluster``, its numbers of ``terms`` and ``anchors``, and whether it has
            its ``own_map``. ``examples`` are frequent terms that leave the path at that cluster,
            and ``weight`` is what such an anchor weighs in the path's deepest map (mean 1).
        """
        from xdomain_dask.study.terms.tree_view import cluster_path

        return cluster_path(self.pair, self.source.id_of(term))

    def matrix(self, cluster: int | None = None) -> NDArray[np.float32]:
        """A cluster's map, or the global one: (target dimensions, base dimensions).

        One that is not stored is solved now.
        """
        from xdomain_dask.study.terms.tree_view import matrix_of

        cluster = int(self.mapping.clusters[0]) if cluster is None else cluster
        check_count(cluster, "cluster", least=0)
        return matrix_of(self.pair, cluster)

    def translate(self, text: str, *, least_confidence: float = 0.3) -> str:
        """Rewrite ``text`` in the target's terms.

        A term stays if it kept its role, or if its counterpart has less than ``least_confidence``.
        """
        from xdomain_dask.study.documents.rewriting import rewrite

        self.pair.warn_of_missing_signals()
        return rewrite(self._matcher, text, least_confidence)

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
        from xdomain_dask.study.documents.term_graph import map_graph

        return map_graph(self.pair, terms, edges, relation_weight)

    def similar_documents(
        self,
        id: str | None = None,
        k: int = 10,
        *,
        text: str | None = None,
        file: Document | None = None,
        metric_weight: float = 0.0,
        encoder_weight: float | None = None,
        without: str | Iterable[str] = (),
        adding: Additions | None = None,
        target_years: str | int | None = None,
        target_where: Any = None,
        **filters: Any,
    ) -> pd.DataFrame:
        """The target's ``k`` articles most like a base article's ``id``, a ``text`` or a ``file``.

        In a text of up to 60 words, each word counts as itself or as its counterparts, and
        ``"quoted phrases"``, ``*`` and ``|`` work. A longer one is compared as a whole article.

        Parameters
        ----------
        metric_weight
            From 0 to 1: the share of the score that comes from the learned metric.
        encoder_weight
            The same for a pretrained encoder. By default it has a share in a short text with no
            quotes or operators, if the study was built with one.
        without, adding
            The :meth:`expansions` to strike out; and for a word of the text, further queries.
        target_years, target_where
            Only these articles can be results.
        filters
            ``years``, ``where``, ``near`` and ``match_case`` choose the base's uses of a short
            text's words, from which their counterparts are found.

        Returns
        -------
        DataFrame
            ``rank``, ``id``, ``date``, ``title``, a ``score`` above 0, the words that add most to
            it as ``matches``, a ``snippet`` with the (start, stop) of its ``marks``, the
            ``expansions`` that matched, and a ``note`` if the article may be no answer.
        """
        from xdomain_dask.study.documents.reading_list import SearchRequest, list_articles

        check_count(k)
        check_range(metric_weight, "metric_weight", 0, 1)
        target = target_years, target_where
        request = SearchRequest.of(id, text, file, without, adding, *target, filters)
        table = list_articles(self._searches(request), k, metric_weight, encoder_weight)
        weights = {"metric_weight": metric_weight, "encoder_weight": encoder_weight}
        return self._with_provenance(table, "similar_documents", **weights | request.as_arguments())

    def expansions(
        self,
        text: str | None = None,
        *,
        id: str | None = None,
        file: Document | None = None,
        without: str | Iterable[str] = (),
        adding: Additions | None = None,
        target_years: str | int | None = None,
        target_where: Any = None,
        **filters: Any,
    ) -> pd.DataFrame:
        """What :meth:`similar_documents` looks for, given the same arguments.

        Returns
        -------
        DataFrame
            Each ``word`` of the text with each ``expansion``, its ``weight`` up to 1, and the
            number of the target's ``articles`` that have it.
        """
        from xdomain_dask.study.documents.reading_list import SearchRequest, list_expansions

        target = target_years, target_where
        request = SearchRequest.of(id, text, file, without, adding, *target, filters)
        table = list_expansions(self._searches(request))
        return self._with_provenance(table, "expansions", **request.as_arguments())

    def similarity(
        self, a: Document, b: Document, *, method: Alignment = "terms", metric_weight: float = 0.0
    ) -> float:
        """How alike ``a`` of the base and ``b`` of the target are: each an id, a text or a Path.

        ``"terms"`` gives the score that :meth:`similar_documents` gives for a whole article.
        ``"transport"`` aligns the terms by optimal transport, so that terms which are only alike
        count too.
        """
        from xdomain_dask.study.documents.alignment import similarity

        self.pair.warn_of_missing_signals()
        return similarity(self._matcher, a, b, method, metric_weight)

    def align(self, a: Document, b: Document, *, method: Alignment = "terms") -> pd.DataFrame:
        """The ``base_term``, ``target_term`` and ``weight`` of the pairs behind a similarity."""
        from xdomain_dask.study.documents.alignment import align

        self.pair.warn_of_missing_signals()
        return align(self._matcher, a, b, method)

    def article_ids(self) -> tuple[list[str], list[str]]:
        """The base's and the target's, in the order of ``score_matrix``'s rows and columns."""
        base, target = self.source.catalog.headings, self.destination.catalog.headings
        return base["id"].to_pylist(), target["id"].to_pylist()

    def plot_neighbourhoods(
        self, term: str, counterpart: str | None = None, *, k: int = 12
    ) -> Figure:
        """One map of the ``k`` terms nearest to ``term``, and the ``k`` nearest to its counterpart.

        ``counterpart`` is by default the first answer.
        """
        from xdomain_dask.display.plots.neighbourhoods import Neighbourhood, draw_neighbourhoods
        from xdomain_dask.study.terms.tree_view import neighbourhood

        check_count(k)
        base, target, query = self.source, self.destination, self.source.id_of(term)
        if counterpart is None:
            other = rank(self.pair, ResolvedQuery(base, term), 1).best_terms(1)[0][0]
        else:
            other = target.id_of(counterpart)
        near_query, near_other = neighbourhood(base, query, k), neighbourhood(target, other, k)
        mapped = unit_rows(self.mapping.mapped.take(near_query))
        return draw_neighbourhoods(
            Neighbourhood(base.name, base.vocabulary.written[near_query].tolist(), mapped),
            Neighbourhood(
                target.name,
                target.vocabulary.written[near_other].tolist(),
                target.space[near_other],
            ),
        )

    def plot_cluster_path(self, term: str) -> Figure:
        """A picture of :meth:`cluster_path`, with the anchors' weights."""
        from xdomain_dask.display.plots.cluster_path import draw_cluster_path

        return draw_cluster_path(self.cluster_path(term), self.base, self.target)

    def plot_alignment(
        self, a: Document, b: Document, *, k: int = 20, method: Alignment = "terms"
    ) -> Figure:
        """Two documents, with the ``k`` heaviest pairs of :meth:`align` linked."""
        from xdomain_dask.display.plots.alignment import draw_alignment
        from xdomain_dask.study.documents.document_vectors import heading_of

        check_count(k)
        pairs = self.align(a, b, method=method)
        return draw_alignment(pairs, heading_of(self.source, a), heading_of(self.destination, b), k)

    def _answer(self, text: Any, request: Request) -> pd.DataFrame:
        return answer(self.pair, request.ask(self.source, text), request)

    def _explain(
        self, text: str, counterpart: str | None, request: Request, passages: int
    ) -> Explanation:
        from xdomain_dask.study.terms.explanation import explain

        query = request.ask(self.source, text)
        return explain(self.pair, query, counterpart, request, passages=passages)

    def _searches(self, request: SearchRequest) -> list[BridgeSearch]:
        from xdomain_dask.study.documents.bridge_search import prepare_search

        return [prepare_search(self._matcher, request)]

    def _repr_html_(self) -> str:
        from xdomain_dask.display.html import render

        sizes = self.source.contents.snapshot.domains
        domains = {domain.name: sizes[domain.name] for domain in (self.source, self.destination)}
        held = {"anchors": len(self.pair.anchors), "methods": self.pair.methods}
        return render("bridge", base=self.base, target=self.target, domains=domains, **held)

    @cached_property
    def _matcher(self) -> Matcher:
        from xdomain_dask.retrieval.matcher import Matcher

        return Matcher(self.pair)

    @cached_property
    def _changes(self) -> BridgeChanges:
        from xdomain_dask.study.terms.changes import BridgeChanges

        return BridgeChanges(self.pair, self.parts, self._answer)

    def _with_provenance(self, table: pd.DataFrame, call: str, **arguments: Any) -> pd.DataFrame:
        return with_provenance(
            table, self.source, call, base=self.base, target=self.target, **arguments
        )
