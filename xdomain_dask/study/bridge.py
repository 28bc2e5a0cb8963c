"""A bridge: the questions that lead from one domain to another."""

from __future__ import annotations

from collections.abc import Iterable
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
    from xdomain_dask.study.explanation import Explanation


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
