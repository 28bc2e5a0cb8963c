"""The mappings stage: each bridge's anchors, its clusters' maps, and every term's mapped vector."""

from __future__ import annotations

import math
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray

from xdomain_dask.config import MappingSettings
from xdomain_dask.errors import InputError, XDomainWarning
from xdomain_dask.execution.workshop import Job, Workshop
from xdomain_dask.methods.anchors import choose_anchors
from xdomain_dask.methods.cluster_maps import (
    MapRule,
    estimate_flops,
    map_terms,
    solved_clusters,
    split_work,
)
from xdomain_dask.methods.maps import unit_rows
from xdomain_dask.store.artifact import Artifact
from xdomain_dask.store.checksums import Json, checksum, to_json
from xdomain_dask.store.draft import Part
from xdomain_dask.store.root import Contents, bridge_name
from xdomain_dask.store.spaces import read_space, read_tree
from xdomain_dask.store.vocabulary import Vocabulary

FEWEST_ANCHORS = 3
TASK_FLOPS = 1e11
MOST_TASKS = 64
FLOPS_A_SECOND = 4e10

# The user's own anchors, for each (base, target) that has some.
GivenAnchors = Mapping[tuple[str, str], Sequence[tuple[str, str]]]


@dataclass(frozen=True)
class _Sources:
    """What one bridge's tasks read."""

    base: Artifact
    target: Artifact
    hierarchy: Artifact
    settings: MappingSettings

    @property
    def rule(self) -> MapRule:
        chosen = self.settings
        return MapRule(chosen.kind, chosen.gamma, chosen.cluster_anchors, chosen.decay)


def check_anchors(shop: Workshop, settings: MappingSettings, given: GivenAnchors) -> None:
    """Refuse a bridge that could not be mapped, before any time goes into training."""
    one_way = {frozenset(pair): pair for pair in reversed(shop.contents.edition.bridges)}
    for base, target in one_way.values():
        _anchors(shop.contents, base, target, settings, given)


def run(shop: Workshop, settings: MappingSettings, given: GivenAnchors) -> None:
    contents = shop.contents

    def make(base: str, target: str) -> None:
        sources = _Sources(
            contents.get("embeddings", base),
            contents.get("embeddings", target),
            contents.get("hierarchy", base),
            settings,
        )
        plan = {
            "built_on": [a.checksum for a in (sources.base, sources.target, sources.hierarchy)],
            "terms": [contents.get("terms", domain).checksum for domain in (base, target)],
            "anchors": checksum(to_json(given.get((base, target)))),
            "settings": asdict(settings),
        }

        def fill(job: Job) -> Json:
            with shop.client_memory:
                anchors = _anchors(contents, base, target, settings, given)
                job.here("anchors", lambda part: part.array("anchors", anchors))
                spans, figures = _plan_work(sources, anchors)
            _tell_if_slow(shop, bridge_name(base, target), sources, figures["flops"])
            return {**figures, **_solve(job, sources, spans)}

        shop.make("mappings", bridge_name(base, target), plan, fill)

    shop.each_bridge(make)


def _anchors(
    contents: Contents, base: str, target: str, settings: MappingSettings, given: GivenAnchors
) -> NDArray[np.int32]:
    ours, theirs = (Vocabulary(contents.get("terms", domain)) for domain in (base, target))
    if (base, target) in given:
        return _look_up(given[base, target], ours, theirs, bridge_name(base, target))
    same = ours.ids_in(theirs)
    anchors = choose_anchors(
        ours.frequencies,
        theirs.frequencies,
        same,
        share=settings.anchor_share,
        at_least=settings.least_anchors,
    )[: settings.most_anchors]
    if len(anchors) < FEWEST_ANCHORS:
        more_text = "Add articles, widen the periods, or lower terms.min_count; or give"
        raise InputError(
            f"{base} ({len(ours):,} terms) and {target} ({len(theirs):,} terms) have too few "
            f"shared terms: {(same >= 0).sum():,}, which give {len(anchors)} anchors, and a map "
            f"needs at least {FEWEST_ANCHORS}. {'Give' if ours.tokens is None else more_text} "
            "pairs of your own with --anchors."
        )
    return anchors


def _look_up(
    pairs: Sequence[tuple[str, str]], base: Vocabulary, target: Vocabulary, bridge: str
) -> NDArray[np.int32]:
    ids = [(base.find(ours), target.find(theirs)) for ours, theirs in pairs]
    known = list(dict.fromkeys(pair for pair in ids if None not in pair))
    unknown = [" ".join(pair) for pair, found in zip(pairs, ids, strict=True) if None in found]
    summary = (
        f"{len(unknown):,} of the {len(pairs):,} anchor pairs for {bridge} have a term that its "
        f"domain lacks ({', '.join(unknown[:3])})"
    )
    if len(known) < FEWEST_ANCHORS:
        raise InputError(
            f"{summary}, and a map needs at least {FEWEST_ANCHORS} usable ones. "
            "Each line of --anchors must hold a base term, then a target term."
        )
    if unknown:
        warnings.warn(f"{summary}. They are left out.", XDomainWarning, stacklevel=1)
    return np.array(known, np.int32)


def _plan_work(sources: _Sources, anchors: NDArray[np.int32]) -> tuple[list[tuple[int, int]], Json]:
    tree, leaves = read_tree(sources.hierarchy), anchors[:, 0]
    widths = sources.base.info["dimensions"], sources.target.info["dimensions"]
    flops = estimate_flops(tree, leaves, sources.rule, *widths)
    tasks = min(MOST_TASKS, math.ceil(flops / TASK_FLOPS))
    return split_work(tree, leaves, sources.rule, tasks, width=widths[0]), {
        "prepared": sources.settings.prepare,
        "rule": asdict(sources.rule),
        "anchors": len(anchors),
        "maps": len(solved_clusters(tree, leaves, sources.rule)),
        "flops": flops,
    }


def _tell_if_slow(shop: Workshop, bridge: str, sources: _Sources, flops: float) -> None:
    depth = sources.hierarchy.info["mean_depth"]
    if depth > 100 and flops > 10 * FLOPS_A_SECOND:
        shop.runner.progress.tell(
            f"{bridge}: the literal tree is {depth:,.0f} levels deep on average, so its maps cost "
            f"about {flops / FLOPS_A_SECOND / 60:,.1f} core-minutes. "
            "--set hierarchy.max_levels=64 bounds the depth."
        )


def _solve(job: Job, sources: _Sources, spans: list[tuple[int, int]]) -> Json:
    anchors = job.draft.so_far(["anchors"])
    batches = job.prepare(
        {f"batch-{a}-{b}": partial(_solve_batch, sources, anchors, a, b) for a, b in spans}
    )
    return job.one("maps", partial(_assemble, sources, anchors, batches))


def _stored_clusters(sources: _Sources, anchors: NDArray[np.int32]) -> NDArray[np.int32]:
    solved = solved_clusters(read_tree(sources.hierarchy), anchors[:, 0], sources.rule)
    return solved[: sources.settings.stored_matrices].astype(np.int32)


def _solve_batch(sources: _Sources, chosen: Artifact, start: int, stop: int, part: Part) -> Json:
    anchors, prepared = chosen.array("anchors").read(), sources.settings.prepare
    targets = read_space(sources.target, prepared=prepared)[anchors[:, 1]]
    mapped, matrices = map_terms(
        read_tree(sources.hierarchy),
        read_space(sources.base, prepared=prepared),
        anchors[:, 0],
        targets,
        sources.rule,
        start,
        stop,
        keep=_stored_clusters(sources, anchors),
    )
    part.array(f"{part.name}/mapped", mapped)
    if matrices:
        part.array(f"{part.name}/matrices", np.stack(list(matrices.values())))
    return {"start": start, "stop": stop, "clusters": list(matrices)}


def _assemble(sources: _Sources, chosen: Artifact, batches: Artifact, part: Part) -> Json:
    """Batches follow the tree's order; a query wants the vocabulary's."""
    order = sources.hierarchy.array("order").read()
    mapped = np.empty((len(order), sources.target.info["dimensions"]), np.float32)
    matrices: dict[int, NDArray[np.float32]] = {}
    for name in batches.manifest["parts"]:
        batch = batches.part_info(name)
        mapped[order[batch["start"] : batch["stop"]]] = batches.array(f"{name}/mapped").read()
        if batch["clusters"]:
            solved = batches.array(f"{name}/matrices").read()
            matrices.update(zip(batch["clusters"], solved, strict=True))
    clusters = _stored_clusters(sources, chosen.array("anchors").read())
    part.array("mapped", mapped)
    part.array("clusters", clusters)
    part.array("matrices", np.stack([matrices[cluster] for cluster in clusters.tolist()]))
    unit = unit_rows(read_space(sources.base, prepared=False))
    part.array("centre", unit.mean(axis=0, dtype=np.float64).astype(np.float32))
    return {"stored_matrices": len(clusters)}
