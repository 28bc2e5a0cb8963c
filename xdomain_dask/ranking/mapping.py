"""A bridge's anchors and maps, as the mappings stage and a bridge that was not built find them."""

from __future__ import annotations

from collections.abc import Mapping as Values
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from xdomain_dask.corpus.domain import Domain
from xdomain_dask.errors import InputError, NotBuiltError
from xdomain_dask.methods.anchors import choose_anchors
from xdomain_dask.methods.cluster_maps import MapRule, map_terms, solved_clusters
from xdomain_dask.methods.maps import unit_rows
from xdomain_dask.methods.tree import Tree
from xdomain_dask.store.artifact import Artifact
from xdomain_dask.store.kinds.embeddings import read_space
from xdomain_dask.store.kinds.hierarchy import read_tree
from xdomain_dask.store.kinds.mappings import Mapping, Maps, Rows, narrowed
from xdomain_dask.store.kinds.terms import Vocabulary
from xdomain_dask.store.root import bridge_name

LEAST_ANCHORS = 3

# The group `mappings`, as a study records it.
Settings = Values[str, Any]


def mapping_of(base: Domain, target: Domain) -> Mapping:
    contents, name = base.contents, bridge_name(base.name, target.name)
    if contents.has("mappings", name):
        return Mapping(contents.get("mappings", name))
    return UnbuiltMapping(base, target)


def rule_of(settings: Settings) -> MapRule:
    return MapRule(*(settings[name] for name in ("kind", "gamma", "cluster_anchors", "decay")))


def shared_anchors(
    base: str, in_base: Vocabulary, target: str, in_target: Vocabulary, settings: Settings
) -> NDArray[np.int32]:
    same = in_base.ids_in(in_target)
    anchors = choose_anchors(
        in_base.frequencies,
        in_target.frequencies,
        same,
        share=settings["anchor_share"],
        at_least=settings["least_anchors"],
    )[: settings["most_anchors"]]
    if len(anchors) < LEAST_ANCHORS:
        more_text = "Add articles, widen the periods, or lower terms.min_count; or give"
        raise InputError(
            f"{base} ({len(in_base):,} terms) and {target} ({len(in_target):,} terms) have too few "
            f"shared terms: {(same >= 0).sum():,}, which give {len(anchors)} anchors, and a map "
            f"needs at least {LEAST_ANCHORS}. {'Give' if in_base.tokens is None else more_text} "
            "the build pairs of your own with --anchors."
        )
    return anchors


def stored_clusters(
    tree: Tree, anchors: NDArray[np.int32], settings: Settings
) -> NDArray[np.int32]:
    solved = solved_clusters(tree, anchors[:, 0], rule_of(settings))
    return solved[: settings["stored_matrices"]].astype(np.int32)


def solve_span(
    base: Artifact,
    target: Artifact,
    tree: Tree,
    anchors: NDArray[np.int32],
    settings: Settings,
    span: tuple[int, int],
) -> tuple[NDArray[np.float32], dict[int, NDArray[np.float32]]]:
    """The mapped vectors of a span of the tree's order, and the matrices to store of it."""
    targets = read_space(target, prepared=settings["prepare"])[anchors[:, 1]]
    in_base = read_space(base, prepared=settings["prepare"])
    keep = stored_clusters(tree, anchors, settings)
    return map_terms(tree, in_base, anchors[:, 0], targets, rule_of(settings), *span, keep=keep)


def assembled(
    base: Artifact,
    tree: Tree,
    anchors: NDArray[np.int32],
    settings: Settings,
    in_tree_order: NDArray[np.float32],
    matrices: dict[int, NDArray[np.float32]],
) -> Maps:
    """From what :func:`solve_span` gave for all the spans."""
    values = in_tree_order if settings["full_precision"] else narrowed(in_tree_order)
    mapped = np.empty_like(values)
    mapped[tree.order] = values
    clusters = stored_clusters(tree, anchors, settings)
    centre = unit_rows(read_space(base, prepared=False)).mean(axis=0, dtype=np.float64)
    stacked = np.stack([matrices[cluster] for cluster in clusters.tolist()])
    return Maps(mapped, clusters, stacked, centre.astype(np.float32))


class UnbuiltMapping(Mapping):
    """Solved on first use, and held in memory."""

    def __init__(self, base: Domain, target: Domain) -> None:
        self._base, self._target = base, target
        self._settings = base.contents.snapshot.settings["mappings"]

    @property
    def artifact(self) -> Artifact:
        base, target = self._base.name, self._target.name
        raise NotBuiltError(
            f"The bridge from {base} to {target} is worked out when asked, so it has no stored "
            f"arrays. Add --pair {base}:{target} to the build command, or use `export`."
        )

    @property
    def prepared(self) -> bool:
        return bool(self._settings["prepare"])

    @property
    def rule(self) -> MapRule:
        return rule_of(self._settings)

    @cached_property
    def anchors(self) -> NDArray[np.int32]:
        """The user's own pairs serve the way back too, as they do in a build."""
        base, target = self._base, self._target
        back = mapping_of(target, base)
        if not isinstance(back, UnbuiltMapping) and back.has_own_anchors:
            return back.anchors[:, ::-1].copy()
        sides = base.name, base.vocabulary, target.name, target.vocabulary
        return shared_anchors(*sides, self._settings)

    def _array(self, name: str) -> Rows:
        return _Held(getattr(self._maps, name))

    @property
    def is_solved(self) -> bool:
        return "_maps" in vars(self)

    @cached_property
    def _maps(self) -> Maps:
        from threadpoolctl import threadpool_limits

        in_base, in_target = self._base.artifact("embeddings"), self._target.artifact("embeddings")
        given = read_tree(self._base.artifact("hierarchy")), self.anchors, self._settings
        # On a busy machine, BLAS's threads make these small solves ten times slower.
        with threadpool_limits(1, user_api="blas"):
            solved = solve_span(in_base, in_target, *given, (0, len(self._base.vocabulary)))
            return assembled(in_base, *given, *solved)


class _Held:
    def __init__(self, values: NDArray[Any]) -> None:
        self._values = values

    def read(self) -> NDArray[Any]:
        return self._values.copy()

    def take(self, rows: ArrayLike) -> NDArray[Any]:
        return self._values[np.asarray(rows, np.int64)]
