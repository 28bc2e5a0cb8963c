"""A bridge: the questions that lead from one domain to another."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property
from numbers import Integral

import pandas as pd

from xdomain_dask.errors import InputError, SettingsError
from xdomain_dask.store.spaces import Mapping
from xdomain_dask.study.domain import Domain
from xdomain_dask.study.ranker import Ranker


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
                "note": "",
            }
        )


def check_count(k: object) -> None:
    if not isinstance(k, Integral) or int(k) < 1:
        raise SettingsError(f"The number of results (k) must be 1 or more, not {k!r}.")
