"""A base domain and a target domain, with what is known of the two before any query."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from xdomain_dask.corpus.domain import Domain
from xdomain_dask.errors import NotBuiltError, SettingsError, quoted
from xdomain_dask.methods.maps import unit_rows
from xdomain_dask.ranking.mapping import mapping_of
from xdomain_dask.store.arrays import StoredArray
from xdomain_dask.store.kinds.embeddings import trained_vectors
from xdomain_dask.store.kinds.joint import joint_vectors
from xdomain_dask.store.kinds.rankings import read_statistic
from xdomain_dask.store.root import Contents, bridge_name, joint_name

METHODS = ("fused", "cluster", "global", "joint")


class DomainPair:
    """A pair that was not built computes its statistics on first use, with the same results."""

    def __init__(self, base: Domain, target: Domain) -> None:
        self.base, self.target = base, target
        self.mapping = mapping_of(base, target)
        self.statistics: dict[str, NDArray[Any]] = {}
        self._contents = base.contents

    @classmethod
    def between(cls, contents: Contents, base: str, target: str) -> DomainPair:
        """On newly opened domains, which have no tokenizer."""
        return cls(Domain(contents, base, None), Domain(contents, target, None))

    def reopened(self) -> DomainPair:
        """A copy for scoring thousands of terms, so that what it reads is freed with it."""
        copy = DomainPair.between(self._contents, self.base.name, self.target.name)
        copy.mapping, copy.statistics = self.mapping, self.statistics
        return copy

    def statistic(self, name: str, compute: Callable[[], NDArray[Any]]) -> NDArray[Any]:
        """An array that the rankings stage stores under ``name``, or else the computed one."""
        if name not in self.statistics:
            stored = read_statistic(
                self._contents, bridge_name(self.base.name, self.target.name), name
            )
            self.statistics[name] = compute() if stored is None else stored
        return self.statistics[name]

    @cached_property
    def same_in_target(self) -> NDArray[np.int32]:
        """For each base term, the target's id of the same spelling, or -1."""
        return self.statistic(
            "same_in_target", lambda: self.base.vocabulary.ids_in(self.target.vocabulary)
        )

    @cached_property
    def same_in_base(self) -> NDArray[np.int32]:
        same = np.full(len(self.target.vocabulary), -1, np.int32)
        shared = np.flatnonzero(self.same_in_target >= 0)
        same[self.same_in_target[shared]] = shared
        return same

    @property
    def methods(self) -> tuple[str, ...]:
        """The methods that this pair can answer with."""
        has_joint = self._contents.has("joint", joint_name(self.base.name, self.target.name))
        return tuple(method for method in METHODS if has_joint or method != "joint")

    def vectors(self, terms: NDArray[np.integer], method: str) -> NDArray[np.float32]:
        """Base terms, as a method compares them with the target's terms in its :meth:`space`."""
        if method == "joint":
            return unit_rows(self._joint[0].take(terms))
        if method == "global":
            return self.mapping.map_globally(self._trained.take(terms))
        mapped = self.mapping.mapped.take(terms)
        return mapped if method == "cluster" else unit_rows(mapped)

    def space(self, method: str) -> NDArray[np.float32]:
        return self._joint[1] if method == "joint" else self.target.space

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
        target_space = unit_rows(joint_vectors(joint, target, base).read())
        return joint_vectors(joint, base, target), target_space


def check_method(method: object) -> None:
    if method not in METHODS:
        raise SettingsError(f"There is no method {quoted(method)}. Choose {', '.join(METHODS)}.")
