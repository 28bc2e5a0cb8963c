"""A base domain and a target domain, with what is known of the two before any query."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from xdomain_dask.corpus.domain import Domain
from xdomain_dask.errors import NotBuiltError, SettingsError, quoted, warn
from xdomain_dask.methods.maps import unit_rows
from xdomain_dask.ranking.mapping import anchors_between, mapping_of, own_anchors_mark
from xdomain_dask.store.arrays import StoredArray
from xdomain_dask.store.kinds.embeddings import trained_vectors
from xdomain_dask.store.kinds.joint import joint_vectors
from xdomain_dask.store.kinds.mappings import Mapping
from xdomain_dask.store.root import Contents, joint_name

METHODS = ("fused", "cluster", "global", "joint")


class DomainPair:
    """
    Attributes
    ----------
    statistics, loaded
        Arrays by name, and the names of the :class:`PairWork` that they come from.
    threads
        How many may work out a statistic.
    """

    def __init__(self, base: Domain, target: Domain) -> None:
        self.base, self.target = base, target
        self.statistics: dict[str, NDArray[Any]] = {}
        self._contents = base.contents
        self.loaded: set[str] = set()
        self.threads = 1

    @classmethod
    def between(cls, contents: Contents, base: str, target: str) -> DomainPair:
        """On newly opened domains, which have no tokenizer."""
        return cls(Domain(contents, base, None), Domain(contents, target, None))

    @cached_property
    def has_map(self) -> bool:
        """Whether the build has got far enough. Until then, answers rest on counts alone."""
        return self.base.is_trained and self.target.is_trained

    @property
    def missing_signals(self) -> list[str]:
        """The signals that a finished build would add."""
        wants_encoder = self._contents.snapshot.settings["encoder"]["model"]
        lacks_encoder = bool(wants_encoder) and not self._contents.has("names", self.target.name)
        return ["map"] * (not self.has_map) + ["encoder"] * lacks_encoder

    @property
    def missing_signals_note(self) -> str:
        missing = " and the ".join(self.missing_signals)
        return missing and f"found without the {missing}, which a finished build adds"

    def warn_of_missing_signals(self) -> None:
        """For a result that has no place for a note."""
        if note := self.missing_signals_note:
            warn(f"This was {note}.", stacklevel=3)

    @cached_property
    def mapping(self) -> Mapping:
        return mapping_of(self.base, self.target)

    @property
    def anchors(self) -> NDArray[np.int32]:
        """Rows of (base id, target id). Reading them solves no map, unless they are a user's."""
        if own_anchors_mark(self.base.name, self.target.name, self._contents):
            return self.mapping.anchors
        return anchors_between(self.base, self.target)

    def statistic(self, name: str, compute: Callable[[], NDArray[Any]]) -> NDArray[Any]:
        """An array that has been loaded under ``name``, or else the computed one."""
        if name not in self.statistics:
            self.statistics[name] = compute()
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
        if not self.has_map:
            return ("fused",)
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

    def require(self, method: str) -> None:
        """Raise an error that says what to build, unless the pair can answer with this method."""
        if method == "joint" and self.has_map and method not in self.methods:
            raise NotBuiltError(
                "The joint method needs a space trained on both domains' articles, and this "
                "study has none. Build it from the articles with --joint."
            )
        for domain in (self.base, self.target) if method != "fused" else ():
            domain.require_trained()

    def space(self, method: str) -> NDArray[np.float32]:
        return self._joint[1] if method == "joint" else self.target.space

    @cached_property
    def _trained(self) -> StoredArray:
        return trained_vectors(self.base.artifact("embeddings"))

    @cached_property
    def _joint(self) -> tuple[StoredArray, NDArray[np.float32]]:
        base, target = self.base.name, self.target.name
        joint = self._contents.get("joint", joint_name(base, target))
        target_space = unit_rows(joint_vectors(joint, target, base).read())
        return joint_vectors(joint, base, target), target_space


def check_method(method: object) -> None:
    if method not in METHODS:
        raise SettingsError(f"There is no method {quoted(method)}. Choose {', '.join(METHODS)}.")
