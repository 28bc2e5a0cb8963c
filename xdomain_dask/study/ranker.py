"""Scoring every target term for a query, from what a bridge has stored."""

from __future__ import annotations

from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from xdomain_dask.errors import NotBuiltError, SettingsError
from xdomain_dask.methods import ranking
from xdomain_dask.methods.confidence import CANDIDATES, Calibration, confidences
from xdomain_dask.methods.maps import unit_rows
from xdomain_dask.methods.ranking import Scores, best_of
from xdomain_dask.store.arrays import StoredArray
from xdomain_dask.store.artifact import Artifact
from xdomain_dask.store.root import bridge_name, joint_name
from xdomain_dask.store.spaces import Mapping
from xdomain_dask.study.context_match import ContextMatch
from xdomain_dask.study.domain import Domain

METHODS = ("fused", "cluster", "global", "joint")
FEWEST_USES = 10
CONVINCING = 0.15

Terms = NDArray[np.integer]


class Table(NamedTuple):
    """The first answers of the most frequent base terms, by the fused score: each (terms, 10)."""

    ids: StoredArray
    scores: StoredArray
    confidence: StoredArray


class Ranker:
    """``stored`` stands in for the bridge's rankings while they are being built."""

    def __init__(self, base: Domain, target: Domain, stored: Artifact | None = None) -> None:
        self.base, self.target = base, target
        self._contents = base.contents
        name = bridge_name(base.name, target.name)
        self.mapping = Mapping(self._contents.get("mappings", name))
        self.stored = stored or self._contents.get("rankings", name)

    @cached_property
    def same_in_target(self) -> NDArray[np.int32]:
        """For each base term, the target's id of the same spelling, or -1."""
        return self.stored.array("same_in_target").read()

    @cached_property
    def same_in_base(self) -> NDArray[np.int32]:
        same = np.full(len(self.target.vocabulary), -1, np.int32)
        shared = np.flatnonzero(self.same_in_target >= 0)
        same[self.same_in_target[shared]] = shared
        return same

    @cached_property
    def groups(self) -> NDArray[np.int32]:
        return self.stored.array("groups").read()

    @cached_property
    def table(self) -> Table:
        return Table(*(self.stored.array(f"table/{name}") for name in Table._fields))

    @cached_property
    def matches(self) -> list[ContextMatch]:
        if not self.base.has_text:
            return []
        sides = self.base.artifact("contexts"), self.target.artifact("contexts")
        scales = self.stored.array("scales").read().T.copy()
        return [
            ContextMatch(channel, *sides, self.same_in_target, own)
            for channel, own in zip(ranking.CONTEXT_WEIGHTS, scales, strict=True)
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
        ids = best_of(scores, max(k, CANDIDATES))
        calibration = Calibration(*self.stored.part_info("calibration")[method])
        sure = confidences(scores[ids[:k]], scores[ids], self.groups[ids], calibration)
        return ids[:k], scores[ids[:k]], sure

    def standing(self, term: int, answer: int) -> tuple[int, float, float]:
        """One answer's rank, score and confidence."""
        ids, scores, sure = self.best(term, len(self.target.vocabulary))
        place = int(np.flatnonzero(ids == answer)[0])
        return place + 1, float(scores[place]), float(sure[place])

    def doubt(self, term: int, confidence: float) -> str:
        """Why an answer to ``term`` should not be relied on; empty if there is no such reason."""
        if self.base.has_text and (count := self.base.vocabulary.counts[term]) < FEWEST_USES:
            return f"too few occurrences to judge ({count})"
        return "no convincing counterpart" if confidence < CONVINCING else ""

    def scores(self, terms: Terms, method: str = "fused", *, spelling: bool = True) -> Scores:
        """(base terms, target terms). Without ``spelling``, as if the terms had been renamed."""
        if method not in METHODS:
            raise SettingsError(f"There is no method {method!r}. Choose {', '.join(METHODS)}.")
        if method == "joint":
            ours, theirs = self._joint
            return unit_rows(ours.take(terms)) @ theirs.T
        if method == "global":
            return self.mapping.map_globally(self._trained.take(terms)) @ self.target.space.T
        if method == "cluster":
            return self.mapping.mapped.take(terms) @ self.target.space.T
        scores = self.likeness(terms)
        scores += self._prior
        if spelling and self.base.has_text:
            self._add_spelling(terms, scores)
        return scores

    def likeness(self, terms: Terms) -> Scores:
        """The map's and the contexts' part of the fused score."""
        total = self._cosines(terms)
        for match in self.matches:
            total += ranking.context_signal(match.channel, match.cosines(terms))
        return total

    def paired_likeness(self, terms: Terms, others: Terms) -> Scores:
        """:meth:`likeness` of each base term with the target term beside it."""
        total = (unit_rows(self.mapping.mapped.take(terms)) * self.target.space[others]).sum(axis=1)
        for match in self.matches:
            total += ranking.context_signal(match.channel, match.paired_cosines(terms, others))
        return total

    def signals(self, term: int) -> dict[str, Scores]:
        """The parts of the fused score, each for every target term."""
        terms = np.array([term])
        signals = {"map": self._cosines(terms)[0]}
        for match in self.matches:
            cosines = match.cosines(terms)[0]
            signals[f"contexts {match.channel}"] = ranking.context_signal(match.channel, cosines)
        signals |= self._priors
        if self.base.has_text:
            signals["spelling"] = np.zeros_like(signals["map"])
            self._add_spelling(terms, signals["spelling"][None])
        return signals

    def shared_contexts(self, term: int, answer: int, k: int) -> tuple[NDArray, NDArray, NDArray]:
        """The ``k`` contexts that add most: their ids in the target, channels and amounts."""
        found = []
        for match in self.matches:
            ids, parts = match.shared(term, answer)
            signal = ranking.context_signal(match.channel, parts.sum(keepdims=True))
            found.append((ids, np.full(len(ids), match.channel), signal * parts / parts.sum()))
        ids, channels, adds = map(np.concatenate, zip(*found, strict=True))
        best = best_of(adds, k)
        return ids[best], channels[best], adds[best].astype(float)

    def _cosines(self, terms: Terms) -> Scores:
        return unit_rows(self.mapping.mapped.take(terms)) @ self.target.space.T

    def _add_spelling(self, terms: Terms, scores: Scores) -> None:
        rows = np.flatnonzero(self.same_in_target[terms] >= 0)
        bonus = ranking.spelling_signal(self.base.vocabulary.capitals[terms[rows]])
        scores[rows, self.same_in_target[terms[rows]]] += bonus

    @cached_property
    def _priors(self) -> dict[str, Scores]:
        names = ["hubness", "prominence"] if self.base.has_text else ["hubness"]
        return {name: self.stored.array(name).read() for name in names}

    @cached_property
    def _prior(self) -> Scores:
        return np.sum(list(self._priors.values()), axis=0)

    @cached_property
    def _trained(self) -> StoredArray:
        return self.base.artifact("embeddings").array("vectors")

    @cached_property
    def _joint(self) -> tuple[StoredArray, NDArray[np.float32]]:
        if "joint" not in self.methods:
            raise NotBuiltError(
                "The joint method needs a space trained on both domains' articles, and this "
                "study has none. Build it from the articles with --joint."
            )
        side = int(self.base.name > self.target.name)
        joint = self._contents.get("joint", joint_name(self.base.name, self.target.name))
        return joint.array(f"vectors-{side}"), unit_rows(joint.array(f"vectors-{1 - side}").read())
