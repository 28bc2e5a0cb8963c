"""Scoring every target term for a query, from what a bridge has stored."""

from __future__ import annotations

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from xdomain_dask.errors import NotBuiltError, SettingsError
from xdomain_dask.methods.maps import unit_rows
from xdomain_dask.store.root import bridge_name, joint_name
from xdomain_dask.store.spaces import Mapping
from xdomain_dask.study.domain import Domain

METHODS = ("fused", "cluster", "global", "joint")


class Ranker:
    def __init__(self, base: Domain, target: Domain) -> None:
        self.base, self.target = base, target
        self._contents = base.contents
        self._name = bridge_name(base.name, target.name)
        self.mapping = Mapping(self._contents.get("mappings", self._name))
        self._stored = self._contents.get("rankings", self._name)

    @cached_property
    def same_in_target(self) -> NDArray[np.int32]:
        """For each base term, the target's id of the same spelling, or -1."""
        return self._stored.array("same_in_target").read()

    @cached_property
    def same_in_base(self) -> NDArray[np.int32]:
        return self._stored.array("same_in_base").read()

    def best(self, term: int, k: int, method: str = "fused") -> tuple[NDArray, NDArray, NDArray]:
        """The ids, scores and confidences of a base term's first ``k`` counterparts."""
        scores = self.scores(term, method)
        k = min(k, len(scores))
        top = np.argpartition(-scores, k - 1)[:k]
        top = top[np.lexsort((top, -scores[top]))]
        return top, scores[top], np.full(k, np.nan)

    def scores(self, term: int, method: str) -> NDArray[np.float32]:
        if method not in METHODS:
            raise SettingsError(f"There is no method {method!r}. Choose {', '.join(METHODS)}.")
        if method == "joint":
            ours, theirs = self._joint
            return theirs @ unit_rows(ours.take([term])[0])
        if method == "global":
            vector = self.base.artifact("embeddings").array("vectors").take([term])
            return self.target.space @ self.mapping.map_globally(vector)[0]
        mapped = self.mapping.mapped.take([term])[0]
        if method == "cluster":
            return self.target.space @ mapped
        scores = self.target.space @ unit_rows(mapped) - self._stored.array("hubness").read() / 2
        if not self.base.has_text:
            return scores
        _, contexts, weights = self._contexts[0].take([term])
        contexts = self.same_in_target[contexts]
        weights, contexts = weights[contexts >= 0], contexts[contexts >= 0]
        sizes, terms, theirs = self._contexts[1].take(contexts)
        dot = np.bincount(terms, theirs * np.repeat(unit_rows(weights), sizes), len(scores))
        scores += 2 * dot / np.maximum(self._stored.array("norms").read(), 1e-9)
        b, t = self.base.vocabulary, self.target.vocabulary
        ft = np.log(t.frequencies)
        fb = np.log(
            (np.where(self.same_in_base >= 0, b.counts[self.same_in_base], 0) + 3) / b.tokens
        )
        return (
            scores
            - 0.03 * np.abs(np.log(b.frequencies[term]) - ft)
            + 0.03 * np.clip(ft - fb, -1, 3)
        )

    @cached_property
    def _contexts(self):
        return self.base.artifact("contexts").sparse("by_term"), self.target.artifact(
            "contexts"
        ).sparse("by_context")

    @cached_property
    def _joint(self):
        name = joint_name(self.base.name, self.target.name)
        if not self._contents.has("joint", name):
            raise NotBuiltError(
                "The joint method needs a space trained on both domains' articles, and this "
                "study has none. Add --joint to the build command."
            )
        side = int(self.base.name > self.target.name)
        joint = self._contents.get("joint", name)
        return joint.array(f"vectors-{side}"), unit_rows(joint.array(f"vectors-{1 - side}").read())
