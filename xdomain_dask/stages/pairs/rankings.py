"""The rankings stage: what the fused score, the confidences and `changes` need of each bridge."""

from __future__ import annotations

from dataclasses import asdict
from functools import partial

from xdomain_dask.execution.jobs import BuildContext, Job
from xdomain_dask.ranking import calibration, similarity, weights
from xdomain_dask.ranking.pair import DomainPair
from xdomain_dask.stages.costs import MB, Cost, Size, Workload
from xdomain_dask.stages.stage import BuildInputs, Stage
from xdomain_dask.store.checksums import Json
from xdomain_dask.store.kinds.rankings import write_statistics
from xdomain_dask.store.root import Contents, bridge_name, joint_name
from xdomain_dask.store.writer import Part


def run(build: BuildContext, inputs: BuildInputs) -> None:
    contents, settings = build.contents, inputs.settings.rankings

    def make(base: str, target: str) -> None:
        name = bridge_name(base, target)
        sources = [
            ("mappings", name),
            ("aliases", base),
            ("aliases", target),
            ("fields", base),
            ("fields", target),
            ("joint", joint_name(base, target)),
        ]
        built_on = [contents.get(*source).checksum for source in sources if contents.has(*source)]
        plan = {"built_on": built_on, "settings": asdict(settings)}
        build.make("rankings", name, plan, partial(_fill, contents, base, target))

    build.each_bridge(make)


def _fill(contents: Contents, base: str, target: str, job: Job) -> Json:
    return job.one("statistics", partial(_write, contents, base, target))


def _write(contents: Contents, base: str, target: str, part: Part) -> Json:
    """Calibrating a method ranks many queries, and so computes all that a query needs."""
    pair = DomainPair.between(contents, base, target)
    for method in pair.methods:
        calibration.calibration_of(pair, method)
    similarity.self_similarity(pair)
    return write_statistics(part, pair.statistics)


def _cost(work: Workload) -> list[Cost]:
    return [_bridge_cost(*pair) for pair in work.pairs]


def _bridge_cost(base: Size, target: Size) -> Cost:
    scored = min(base.terms, similarity.HUB_SAMPLE + calibration.QUESTIONS)
    return Cost(
        tasks=1,
        memory=100 * MB + base.vector_bytes + 2 * target.vector_bytes + 20 * target.context_entries,
        stored=8 * base.terms + 24 * target.terms,
        seconds=scored * target.terms * (1.1e-7 if base.tokens else 4e-8),
    )


STAGE = Stage(
    name="rankings",
    makes=("rankings",),
    needs=("mappings",),
    settings=("rankings",),
    version=4,
    parameters={
        "weights": {signal: list(pair) for signal, pair in weights.WEIGHTS.items()},
        "hub sample": similarity.HUB_SAMPLE,
        "hub neighbours": similarity.HUB_NEIGHBOURS,
        "calibration questions": calibration.QUESTIONS,
    },
    cost=_cost,
    run=run,
    to_lower="terms.max_terms or embeddings.dimensions",
)
