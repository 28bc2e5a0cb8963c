"""The hierarchy stage: a tree of clusters over each base domain's terms."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import asdict
from functools import partial

from numpy.typing import NDArray

from xdomain_dask.config import HierarchySettings
from xdomain_dask.execution.jobs import BuildContext, Job
from xdomain_dask.methods.linkage import build_tree
from xdomain_dask.methods.linkage_clusters import Search
from xdomain_dask.methods.linkage_search import Round, search_part
from xdomain_dask.methods.tree_growth import attach_rare_terms
from xdomain_dask.stages.costs import FLOPS_A_SECOND, Cost, Size, Workload
from xdomain_dask.stages.stage import BuildInputs, Stage
from xdomain_dask.store.artifact import Artifact
from xdomain_dask.store.checksums import Json, checksum
from xdomain_dask.store.kinds.embeddings import read_space
from xdomain_dask.store.kinds.hierarchy import write_tree
from xdomain_dask.store.writer import Part

# A second or two of products. Less is not worth the round trips of sharing it out.
TASK_FLOPS = 1e11
# Every share of a round first makes all the centroids, so shares are few unless they get long.
LONG_TASK_FLOPS = 2e12
ROUND_ARRAYS = ("labels", "items")


def run(build: BuildContext, inputs: BuildInputs) -> None:
    settings, prepared = inputs.settings.hierarchy, inputs.settings.mappings.prepare

    def make(domain: str) -> None:
        embeddings = build.contents.get("embeddings", domain)
        plan = {"vectors": embeddings.checksum, "prepared": prepared, "settings": asdict(settings)}
        build.make("hierarchy", domain, plan, partial(_fill, build, embeddings, prepared, settings))

    build.each_domain(make)


def _fill(
    build: BuildContext, embeddings: Artifact, prepared: bool, settings: HierarchySettings, job: Job
) -> Json:
    exact = _exact_terms(embeddings.info["terms"], settings)
    if exact**2 * embeddings.info["dimensions"] <= TASK_FLOPS:
        return job.one("tree", partial(_write_tree, embeddings, prepared, settings, None))
    # The merges are decided here, and the workers search. Only one tree's vectors are held.
    with build.client_memory:
        threads = build.runner.cluster.capacity().threads
        search = partial(_search_on_cluster, job, embeddings, prepared, threads)
        return job.here("tree", partial(_write_tree, embeddings, prepared, settings, search))


def _exact_terms(terms: int, settings: HierarchySettings) -> int:
    return min(terms, settings.exact_terms or terms)


def _write_tree(
    embeddings: Artifact,
    prepared: bool,
    settings: HierarchySettings,
    search: Search | None,
    part: Part,
) -> Json:
    vectors = read_space(embeddings, prepared=prepared)
    frequent = vectors[: _exact_terms(len(vectors), settings)]
    tree = attach_rare_terms(build_tree(frequent, settings.linkage, search=search), vectors)
    return write_tree(part, tree.cut(settings.max_levels) if settings.max_levels else tree)


def _search_on_cluster(
    job: Job, embeddings: Artifact, prepared: bool, threads: int, round: Round
) -> Iterator[dict[str, NDArray]] | None:
    if round.flops < TASK_FLOPS / 2:
        return None
    turns = math.ceil(round.flops / threads / LONG_TASK_FLOPS)
    parts = min(turns * threads, 2 * math.ceil(round.flops / TASK_FLOPS / 2))
    # Named by its content, so that a resumed build reuses only the results of the same round.
    name = f"round-{round.number}-{checksum(round.labels.tobytes() + round.items.tobytes())}"
    job.scratch.append(name)
    job.here(name, partial(_write_round, round))
    search = partial(_search, embeddings, prepared, job.writer.so_far([name]), name)
    shares = {f"{name}-{i}-of-{parts}": partial(search, i, parts) for i in range(parts)}
    shortlists = job.prepare(shares)
    return (_read_shortlists(shortlists, share) for share in shares)


def _write_round(round: Round, part: Part) -> Json:
    for name in ROUND_ARRAYS:
        part.array(f"{part.name}/{name}", getattr(round, name))
    return {name: value for name, value in vars(round).items() if name not in ROUND_ARRAYS}


def _search(
    embeddings: Artifact,
    prepared: bool,
    stored_round: Artifact,
    name: str,
    share: int,
    shares: int,
    part: Part,
) -> Json:
    arrays: Json = {array: stored_round.array(f"{name}/{array}").read() for array in ROUND_ARRAYS}
    round = Round(**(stored_round.part_info(name) | arrays))
    vectors = read_space(embeddings, prepared=prepared)[: len(round.labels)]
    shortlists = search_part(vectors, round, share, shares)
    for key, values in shortlists.items():
        part.array(f"{part.name}/{key}", values)
    return {"arrays": list(shortlists)}


def _read_shortlists(shortlists: Artifact, name: str) -> dict[str, NDArray]:
    return {
        key: shortlists.array(f"{name}/{key}").read()
        for key in shortlists.part_info(name)["arrays"]
    }


def _cost(work: Workload) -> list[Cost]:
    return [_domain_cost(size, work.settings.hierarchy) for size in work.domains]


def _domain_cost(size: Size, settings: HierarchySettings) -> Cost:
    exact = _exact_terms(size.terms, settings)
    flops, attaching = (
        exact**2 * size.dimensions,
        2 * exact * (size.terms - exact) * size.dimensions,
    )
    seconds = (2.5 * flops + attaching) / FLOPS_A_SECOND / 2 + 5e-5 * exact
    return Cost(
        tasks=1 if flops <= TASK_FLOPS else math.ceil(3 * flops / LONG_TASK_FLOPS) + 12,
        memory=3 * size.vector_bytes + 900 * exact + 300 * size.terms,
        stored=52 * size.terms,
        seconds=seconds,
        serial=seconds if flops <= TASK_FLOPS else 0,
    )


STAGE = Stage(
    name="hierarchy",
    makes=("hierarchy",),
    needs=("embeddings",),
    settings=("hierarchy", "mappings"),
    version=2,
    # The tree follows from the settings alone: the constants above only divide the work.
    cost=_cost,
    run=run,
    to_lower="terms.max_terms or embeddings.dimensions",
)
