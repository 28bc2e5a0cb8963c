"""A bridge's anchors and maps, as the mappings stage and a first question find them."""

from __future__ import annotations

import math
from collections.abc import Mapping as Values
from contextlib import suppress
from dataclasses import asdict
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from xdomain_dask.corpus.chunks import current_client
from xdomain_dask.corpus.domain import Domain
from xdomain_dask.errors import InputError, StoreError
from xdomain_dask.methods.anchors import choose_anchors
from xdomain_dask.methods.cluster_maps import (
    MapRule,
    estimate_flops,
    map_terms,
    solved_clusters,
    split_work,
)
from xdomain_dask.methods.maps import unit_rows
from xdomain_dask.methods.tree import Tree
from xdomain_dask.store import on_demand
from xdomain_dask.store.artifact import Artifact
from xdomain_dask.store.checksums import Json, checksum, to_json
from xdomain_dask.store.kinds.embeddings import read_space
from xdomain_dask.store.kinds.hierarchy import read_tree
from xdomain_dask.store.kinds.mappings import Mapping, Maps, narrowed
from xdomain_dask.store.kinds.terms import Vocabulary
from xdomain_dask.store.root import Contents, bridge_name
from xdomain_dask.store.writer import Part

LEAST_ANCHORS = 3
MAPPING_VERSION = 2
# A second or two of solves is worth a task.
TASK_FLOPS, MOST_TASKS = 1e11, 64

# The group `mappings`, as a study records it.
Settings = Values[str, Any]


def mapping_of(base: Domain, target: Domain) -> Mapping:
    """The one that the build or an earlier question stored, or else one that is solved now."""
    contents, name = base.contents, bridge_name(base.name, target.name)
    if contents.has("mappings", name):
        return Mapping(contents.get("mappings", name))
    base.require_trained()
    target.require_trained()
    sources = base.artifact("embeddings"), target.artifact("embeddings"), base.artifact("hierarchy")
    own = _own_anchors_reversed(base, target)
    plan = mapping_plan(contents, base.name, target.name, None if own is None else own.tolist())
    plan = on_demand.as_built(plan, name, MAPPING_VERSION)

    def write(part: Part) -> Json:
        anchors = anchors_between(base, target) if own is None else own
        return _solve(*sources, anchors, contents.snapshot.settings["mappings"], part)

    kept = on_demand.find(contents.objects, "mappings", plan)
    return Mapping(kept or on_demand.make(contents.objects, "mappings", plan, write))


def mapping_plan(contents: Contents, base: str, target: str, own_anchors: object) -> Json:
    kinds = "terms", "embeddings", "hierarchy"
    plan = on_demand.pair_plan(contents, (base, target), kinds, ["mappings"])
    return plan | {"anchors": checksum(to_json(own_anchors))}


def own_anchors_mark(base: str, target: str, contents: Contents) -> list[str]:
    """For a plan: checksums of the user's own anchors, which only a build can have stored."""
    names = [bridge_name(base, target), bridge_name(target, base)]
    stored = (Mapping(contents.get("mappings", n)) for n in names if contents.has("mappings", n))
    return [mapping.anchors_checksum for mapping in stored if mapping.has_own_anchors]


def anchors_between(base: Domain, target: Domain) -> NDArray[np.int32]:
    settings = base.contents.snapshot.settings["mappings"]
    return shared_anchors(base.name, base.vocabulary, target.name, target.vocabulary, settings)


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


def plan_solves(
    base: Artifact, target: Artifact, tree: Tree, anchors: NDArray[np.int32], settings: Settings
) -> tuple[list[tuple[int, int]], Json]:
    """The spans of the tree's order that one task solves each, and the figures for the manifest."""
    leaves, rule = anchors[:, 0], rule_of(settings)
    widths = base.info["dimensions"], target.info["dimensions"]
    flops = estimate_flops(tree, leaves, rule, *widths)
    tasks = min(MOST_TASKS, math.ceil(flops / TASK_FLOPS))
    return split_work(tree, leaves, rule, tasks, width=widths[0]), {
        "prepared": settings["prepare"],
        "rule": asdict(rule),
        "anchors": len(anchors),
        "maps": len(solved_clusters(tree, leaves, rule)),
        "flops": flops,
    }


def solve_span(
    base: Artifact,
    target: Artifact,
    hierarchy: Artifact,
    anchors: NDArray[np.int32],
    settings: Settings,
    span: tuple[int, int],
) -> tuple[NDArray[np.float32], dict[int, NDArray[np.float32]]]:
    """The mapped vectors of a span of the tree's order, and the matrices to store of it."""
    targets = read_space(target, prepared=settings["prepare"])[anchors[:, 1]]
    in_base = read_space(base, prepared=settings["prepare"])
    tree = read_tree(hierarchy)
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


def _own_anchors_reversed(base: Domain, target: Domain) -> NDArray[np.int32] | None:
    """The user's own pairs serve the way back too, as they do in a build."""
    contents, name = base.contents, bridge_name(target.name, base.name)
    back = contents.has("mappings", name) and Mapping(contents.get("mappings", name))
    return back.anchors[:, ::-1].copy() if back and back.has_own_anchors else None


def _solve(
    base: Artifact,
    target: Artifact,
    hierarchy: Artifact,
    anchors: NDArray[np.int32],
    settings: Settings,
    part: Part,
) -> Json:
    """The spans are tasks on the caller's Dask client, if there is one."""
    from threadpoolctl import threadpool_limits

    tree = read_tree(hierarchy)
    spans, figures = plan_solves(base, target, tree, anchors, settings)
    solve = partial(solve_span, base, target, hierarchy, anchors, settings)
    solved = None
    if len(spans) > 1 and (client := current_client()):
        with suppress(StoreError):  # The workers may not see a local folder.
            solved = client.gather(client.map(solve, spans, pure=False))
    # As on a worker, so that the last bits are the same. Such small solves gain nothing from more.
    with threadpool_limits(1, user_api="blas"):
        pieces, by_cluster = zip(*(solved or map(solve, spans)), strict=True)
        matrices = {cluster: matrix for each in by_cluster for cluster, matrix in each.items()}
        maps = assembled(base, tree, anchors, settings, np.vstack(pieces), matrices)
    Mapping.write_anchors(part, anchors)
    Mapping.write(part, maps)
    return figures
