"""The mappings stage: a named bridge's anchors, its clusters' maps, and the mapped vectors."""

from __future__ import annotations

import math
import os
import warnings
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cache, partial

import numpy as np
from numpy.typing import NDArray

from xdomain_dask.config import MappingSettings, Settings
from xdomain_dask.errors import InputError, SettingsError, XDomainWarning
from xdomain_dask.execution.jobs import BuildContext, Job
from xdomain_dask.inputs.anchor_files import read_anchor_pairs
from xdomain_dask.ranking.mapping import (
    LEAST_ANCHORS,
    MAPPING_VERSION,
    MOST_TASKS,
    TASK_FLOPS,
    assembled,
    mapping_plan,
    plan_solves,
    shared_anchors,
    solve_span,
)
from xdomain_dask.stages.costs import FLOPS_A_SECOND, Cost, Size, Workload
from xdomain_dask.stages.stage import BuildInputs, Stage
from xdomain_dask.store.artifact import Artifact
from xdomain_dask.store.checksums import Json
from xdomain_dask.store.kinds.hierarchy import read_tree
from xdomain_dask.store.kinds.mappings import Mapping
from xdomain_dask.store.kinds.terms import Vocabulary
from xdomain_dask.store.root import Contents, bridge_name
from xdomain_dask.store.writer import Part

# Nearly always these few terms show that two domains share enough, with no need to compare all.
_COMMONEST = 2000

# The user's own anchors, for each (base, target) that has some.
GivenAnchors = dict[tuple[str, str], Sequence[tuple[str, str]]]


@dataclass(frozen=True)
class _Sources:
    """What one bridge's tasks read."""

    base: Artifact
    target: Artifact
    hierarchy: Artifact
    settings: MappingSettings


def check_anchors(build: BuildContext, inputs: BuildInputs) -> None:
    """Refuse a bridge that could not be mapped, before any time goes into training."""
    bridges = build.contents.snapshot.bridges
    own = _own_anchors(inputs, bridges)
    settings = inputs.settings.mappings

    @cache
    def commonest(domain: str) -> set[str]:
        return set(Vocabulary(build.contents.get("terms", domain)).terms[:_COMMONEST].tolist())

    for base, target in {frozenset(pair): pair for pair in reversed(bridges)}.values():
        shared = len(commonest(base) & commonest(target))
        if own or shared * settings.anchor_share <= LEAST_ANCHORS:
            _anchors(build.contents, base, target, settings, own)


def has_own_anchors(study: Contents) -> bool:
    """Such a study has two bridges at most, and only its user has the pairs."""
    names = list(study.snapshot.artifacts.get("mappings", {}))[:2]
    return any(Mapping(study.get("mappings", name)).has_own_anchors for name in names)


def _own_anchors(inputs: BuildInputs, bridges: list[list[str]]) -> GivenAnchors:
    """The user's pairs as given for the first bridge, and reversed for the way back."""
    if inputs.anchors is None:
        return {}
    base, target = bridges[0]
    if any({*bridge} != {base, target} for bridge in bridges):
        raise SettingsError(
            "--anchors pairs the terms of two domains, and this study bridges more. "
            "Choose the two with --pair BASE:TARGET."
        )
    listed = inputs.anchors
    if isinstance(listed, str | os.PathLike):
        listed = read_anchor_pairs(os.fspath(listed), inputs.input_options)
    pairs = [(a, b) for a, b in listed]
    return {
        (base, target): pairs,
        (target, base): [(b, a) for a, b in pairs],
    }


def run(build: BuildContext, inputs: BuildInputs) -> None:
    contents, settings = build.contents, inputs.settings.mappings
    own = _own_anchors(inputs, contents.snapshot.bridges)
    if not inputs.prepared(contents.snapshot.bridges):
        build.runner.progress.tell(
            "Each bridge is worked out on its first question, and then kept."
        )

    def make(base: str, target: str) -> None:
        sources = _Sources(
            contents.get("embeddings", base),
            contents.get("embeddings", target),
            contents.get("hierarchy", base),
            settings,
        )
        plan = mapping_plan(contents, base, target, own.get((base, target)))

        def fill(job: Job) -> Json:
            with build.client_memory:
                anchors = _anchors(contents, base, target, settings, own)
                job.here("anchors", partial(Mapping.write_anchors, anchors=anchors))
                given = read_tree(sources.hierarchy), anchors, asdict(settings)
                spans, figures = plan_solves(sources.base, sources.target, *given)
            _tell_if_slow(build, bridge_name(base, target), sources, figures["flops"])
            _solve(job, sources, spans)
            return figures

        name = bridge_name(base, target)
        build.make("mappings", name, plan, fill)

    build.runner.each(lambda pair: make(*pair), inputs.prepared(contents.snapshot.bridges))


def _anchors(
    contents: Contents, base: str, target: str, settings: MappingSettings, inputs: GivenAnchors
) -> NDArray[np.int32]:
    in_base, in_target = (Vocabulary(contents.get("terms", domain)) for domain in (base, target))
    if (base, target) in inputs:
        return _look_up(inputs[base, target], in_base, in_target, bridge_name(base, target))
    return shared_anchors(base, in_base, target, in_target, asdict(settings))


def _look_up(
    pairs: Sequence[tuple[str, str]], base: Vocabulary, target: Vocabulary, bridge: str
) -> NDArray[np.int32]:
    ids = [(base.find(in_base), target.find(in_target)) for in_base, in_target in pairs]
    known = list(dict.fromkeys(pair for pair in ids if None not in pair))
    unknown = [" ".join(pair) for pair, found in zip(pairs, ids, strict=True) if None in found]
    summary = (
        f"{len(unknown):,} of the {len(pairs):,} anchor pairs for {bridge} have a term that its "
        f"domain lacks ({', '.join(unknown[:3])})"
    )
    if len(known) < LEAST_ANCHORS:
        raise InputError(
            f"{summary}, and a map needs at least {LEAST_ANCHORS} usable ones. "
            "Each line of --anchors must hold a base term, then a target term."
        )
    if unknown:
        warnings.warn(f"{summary}. They are left out.", XDomainWarning, stacklevel=1)
    return np.array(known, np.int32)


def _tell_if_slow(build: BuildContext, bridge: str, sources: _Sources, flops: float) -> None:
    depth = sources.hierarchy.info["mean_depth"]
    if depth > 100 and flops > 10 * FLOPS_A_SECOND:
        build.runner.progress.tell(
            f"{bridge}: the literal tree is {depth:,.0f} levels deep on average, so its maps cost "
            f"about {flops / FLOPS_A_SECOND / 60:,.1f} core-minutes. "
            "--set hierarchy.max_levels=64 bounds the depth."
        )


def _solve(job: Job, sources: _Sources, spans: list[tuple[int, int]]) -> None:
    anchors = job.writer.so_far(["anchors"])
    batches = job.prepare(
        {f"batch-{a}-{b}": partial(_solve_batch, sources, anchors, a, b) for a, b in spans}
    )
    job.one("maps", partial(_assemble, sources, anchors, batches))


def _solve_batch(sources: _Sources, chosen: Artifact, start: int, stop: int, part: Part) -> Json:
    inputs = sources.hierarchy, Mapping(chosen).anchors, asdict(sources.settings)
    mapped, matrices = solve_span(sources.base, sources.target, *inputs, (start, stop))
    part.array(f"{part.name}/mapped", mapped)
    if matrices:
        part.array(f"{part.name}/matrices", np.stack(list(matrices.values())))
    return {"start": start, "stop": stop, "clusters": list(matrices)}


def _assemble(sources: _Sources, chosen: Artifact, batches: Artifact, part: Part) -> None:
    """Batches follow the tree's order; a query wants the vocabulary's."""
    tree = read_tree(sources.hierarchy)
    mapped = np.empty((tree.n_leaves, sources.target.info["dimensions"]), np.float32)
    matrices: dict[int, NDArray[np.float32]] = {}
    for name in batches.manifest["parts"]:
        batch = batches.part_info(name)
        mapped[batch["start"] : batch["stop"]] = batches.array(f"{name}/mapped").read()
        if batch["clusters"]:
            solved = batches.array(f"{name}/matrices").read()
            matrices.update(zip(batch["clusters"], solved, strict=True))
    inputs = tree, Mapping(chosen).anchors, asdict(sources.settings)
    Mapping.write(part, assembled(sources.base, *inputs, mapped, matrices))


def _cost(work: Workload) -> list[Cost]:
    return [_bridge_cost(*pair, work.settings) for pair in work.pairs]


def _bridge_cost(base: Size, target: Size, settings: Settings) -> Cost:
    chained = settings.hierarchy.linkage == "single" and not settings.hierarchy.max_levels
    matrix_bytes = 4 * base.dimensions * target.dimensions
    flops = matrix_bytes / 2 * base.terms * (0.4 * base.terms if chained else 40)
    return Cost(
        tasks=min(MOST_TASKS, math.ceil(flops / TASK_FLOPS)) + 1,
        memory=3 * base.vector_bytes + 2 * target.vector_bytes,
        stored=(4 if settings.mappings.full_precision else 2) * base.terms * target.dimensions
        + settings.mappings.stored_matrices * matrix_bytes,
        seconds=2 * flops / FLOPS_A_SECOND + 7e-5 * base.terms,
    )


STAGE = Stage(
    name="mappings",
    makes=("mappings",),
    needs=("terms", "embeddings", "hierarchy"),
    settings=("mappings",),
    version=MAPPING_VERSION,
    cost=_cost,
    run=run,
    check=check_anchors,
    to_lower="terms.max_terms or embeddings.dimensions",
)
