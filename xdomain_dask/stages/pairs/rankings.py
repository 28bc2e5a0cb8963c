"""The rankings stage: for each bridge that was named, all that its first questions would do."""

from __future__ import annotations

from functools import partial

from xdomain_dask.execution.jobs import BuildContext, Job
from xdomain_dask.ranking import calibration, similarity
from xdomain_dask.ranking.pair import DomainPair
from xdomain_dask.ranking.pair_work import STATISTICS_VERSION, PairWork
from xdomain_dask.retrieval import matcher
from xdomain_dask.stages.costs import MB, Cost, Size, Workload
from xdomain_dask.stages.stage import BuildInputs, Stage
from xdomain_dask.store.checksums import Json
from xdomain_dask.store.root import Contents
from xdomain_dask.store.writer import Part


def run(build: BuildContext, inputs: BuildInputs) -> None:
    contents = build.contents

    def make(base: str, target: str) -> None:
        pair = DomainPair.between(contents, base, target)
        works = [*map(calibration.work_for, pair.methods), similarity.SELF_SIMILARITY]
        # Each may read what the earlier ones stored.
        for work in works + [matcher.HUB_ARTICLES] * pair.base.has_text:
            fill = partial(_fill, contents, base, target, work)
            build.make("rankings", work.name_for(pair), work.plan_for(pair), fill)

    build.runner.each(lambda pair: make(*pair), inputs.prepared(contents.snapshot.bridges))


def _fill(contents: Contents, base: str, target: str, work: PairWork, job: Job) -> Json:
    return job.one("rankings", partial(_write, contents, base, target, work))


def _write(contents: Contents, base: str, target: str, work: PairWork, part: Part) -> Json:
    return work.write(DomainPair.between(contents, base, target), part)


def _cost(work: Workload) -> list[Cost]:
    return [_bridge_cost(*pair) for pair in work.pairs]


def _bridge_cost(base: Size, target: Size) -> Cost:
    asked = similarity.HUB_SAMPLE + calibration.QUESTIONS + matcher.HUB_SAMPLE_TERMS
    return Cost(
        tasks=5 if base.tokens else 4,
        memory=100 * MB + base.vector_bytes + 2 * target.vector_bytes + 14 * target.context_entries,
        stored=8 * base.terms + 40 * target.terms + 500_000 * bool(base.tokens),
        seconds=min(base.terms, asked) * (1e-3 + target.terms * (5e-8 if base.tokens else 3e-8)),
    )


STAGE = Stage(
    name="rankings",
    makes=("rankings",),
    needs=("mappings",),
    settings=("rankings",),
    version=STATISTICS_VERSION,
    cost=_cost,
    run=run,
    to_lower="terms.max_terms or embeddings.dimensions",
)
