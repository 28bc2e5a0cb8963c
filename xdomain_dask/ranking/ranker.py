"""Scoring every target term for a query."""

from __future__ import annotations

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from xdomain_dask.corpus.domain import Domain
from xdomain_dask.errors import NotBuiltError, SettingsError, quoted
from xdomain_dask.methods import ranking
from xdomain_dask.methods.confidence import CANDIDATES, confidences
from xdomain_dask.methods.maps import unit_rows
from xdomain_dask.methods.ranking import Scores, top_k
from xdomain_dask.ranking.context_match import ContextMatch
from xdomain_dask.ranking.mapping import mapping_of
from xdomain_dask.ranking.pair_stats import PairStats
from xdomain_dask.store.arrays import StoredArray
from xdomain_dask.store.kinds.embeddings import trained_vectors
from xdomain_dask.store.kinds.joint import joint_vectors
from xdomain_dask.store.kinds.rankings import Rankings
from xdomain_dask.store.root import Contents, bridge_name, joint_name

METHODS = ("fused", "cluster", "global", "joint")

Terms = NDArray[np.integer]


class Ranker:
    """What the bridge has not stored is worked out on first use, with the same result."""

    def __init__(self, base: Domain, target: Domain) -> None:
        self.base, self.target = base, target
        self._contents = base.contents
        name = bridge_name(base.name, target.name)
        self.mapping = mapping_of(base, target)
        self.rankings: Rankings | PairStats = (
            Rankings(self._contents.get("rankings", name))
            if self._contents.has("rankings", name)
            else PairStats(base, target, self._apart)
        )

    @classmethod
    def between(cls, contents: Contents, base: str, target: str) -> Ranker:
        """On newly opened domains, which have no tokenizer."""
        return cls(Domain(contents, base, None), Domain(contents, target, None))

    def _apart(self) -> Ranker:
        """The same bridge, sharing nothing that it reads of the domains."""
        other = Ranker.between(self._contents, self.base.name, self.target.name)
        other.mapping, other.rankings = self.mapping, self.rankings
        return other

    @cached_property
    def same_in_target(self) -> NDArray[np.int32]:
        """For each base term, the target's id of the same spelling, or -1."""
        return self.rankings.same_in_target

    @cached_property
    def same_in_base(self) -> NDArray[np.int32]:
        same = np.full(len(self.target.vocabulary), -1, np.int32)
        shared = np.flatnonzero(self.same_in_target >= 0)
        same[self.same_in_target[shared]] = shared
        return same

    @cached_property
    def groups(self) -> NDArray[np.int32]:
        return self.rankings.groups

    @cached_property
    def matches(self) -> list[ContextMatch]:
        if not self.base.has_text:
            return []
        scales = self.rankings.scales.T.copy()
        return [
            ContextMatch(
                self.base.contexts(name), self.target.contexts(name), self.same_in_target, own
            )
            for name, own in zip(ranking.CONTEXT_WEIGHTS, scales, strict=True)
        ]

    @property
    def methods(self) -> tuple[str, ...]:
        """Those that this bridge can answer with."""
        has_joint = self._contents.has("joint", joint_name(self.base.name, self.target.name))
        return tuple(method for method in METHODS if has_joint or method != "joint")

    def best(self, term: int, k: int, method: str = "fused") -> tuple[NDArray, NDArray, NDArray]:
        """The ids, scores and confidences of a base term's first ``k`` counterparts."""
        return self.best_among(self.scores(np.array([term]), method)[0], k, method)

    def best_among(self, scores: Scores, k: int, method: str) -> tuple[NDArray, NDArray, NDArray]:
        ids = top_k(scores, max(k, CANDIDATES))
        calibration = self.rankings.calibration(method)
        sure = confidences(scores[ids[:k]], scores[ids], self.groups[ids], calibration)
        return ids[:k], scores[ids[:k]], sure

    def scores(self, terms: Terms, method: str = "fused", *, spelling: bool = True) -> Scores:
        """(base terms, target terms). Without ``spelling``, as if the terms had been renamed."""
        if method != "fused":
            return self.vectors(terms, method) @ self.space(method).T
        scores = self.likeness(terms)
        scores += self.prior
        if spelling and self.base.has_text:
            self._add_spelling(terms, scores)
        return scores

    def likeness(self, terms: Terms) -> Scores:
        """The map's and the contexts' part of the fused score."""
        total = self.vectors(terms, "fused") @ self.target.space.T
        for match in self.matches:
            total += ranking.context_signal(match.channel, match.cosines(terms))
        return total

    def paired_likeness(self, terms: Terms, others: Terms) -> Scores:
        """:meth:`likeness` of each base term with the target term beside it."""
        total = (unit_rows(self.mapping.mapped.take(terms)) * self.target.space[others]).sum(axis=1)
        for match in self.matches:
            total += ranking.context_signal(match.channel, match.paired_cosines(terms, others))
        return total

    def vectors(self, terms: Terms, method: str) -> NDArray[np.float32]:
        """Base terms, as a method compares them with its :meth:`space`."""
        if method == "joint":
            return unit_rows(self._joint[0].take(terms))
        if method == "global":
            return self.mapping.map_globally(self._trained.take(terms))
        mapped = self.mapping.mapped.take(terms)
        return mapped if method == "cluster" else unit_rows(mapped)

    def space(self, method: str) -> NDArray[np.float32]:
        return self._joint[1] if method == "joint" else self.target.space

    def _add_spelling(self, terms: Terms, scores: Scores) -> None:
        rows = np.flatnonzero(self.same_in_target[terms] >= 0)
        bonus = ranking.spelling_signal(self.base.vocabulary.capitals[terms[rows]])
        scores[rows, self.same_in_target[terms[rows]]] += bonus

    @cached_property
    def priors(self) -> dict[str, Scores]:
        names = ["hubness", "prominence"] if self.base.has_text else ["hubness"]
        return {name: getattr(self.rankings, name) for name in names}

    @cached_property
    def prior(self) -> Scores:
        return np.sum(list(self.priors.values()), axis=0)

    @cached_property
    def _trained(self) -> StoredArray:
        return trained_vectors(self.base.artifact("embeddings"))

    @cached_property
    def _joint(self) -> tuple[StoredArray, NDArray[np.float32]]:
        if "joint" not in self.methods:
            raise NotBuiltError(
                "The joint method needs a space trained on both domains' articles, and this "
                "study has none. Build it from the articles with --joint."
            )
        base, target = self.base.name, self.target.name
        joint = self._contents.get("joint", joint_name(base, target))
        theirs = unit_rows(joint_vectors(joint, target, base).read())
        return joint_vectors(joint, base, target), theirs


def check_method(method: object) -> None:
    if method not in METHODS:
        raise SettingsError(f"There is no method {quoted(method)}. Choose {', '.join(METHODS)}.")
