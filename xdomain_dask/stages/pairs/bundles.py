"""The bundles stage: what a first question to any pair reads of each domain, in one object."""

from __future__ import annotations

from collections.abc import Iterator
from fnmatch import fnmatchcase
from functools import partial

from xdomain_dask.execution.jobs import BuildContext
from xdomain_dask.stages.costs import MB, Cost, Workload
from xdomain_dask.stages.stage import BuildInputs, Stage
from xdomain_dask.store.artifact import Artifact
from xdomain_dask.store.kinds.bundles import Copy, write_bundle
from xdomain_dask.store.writer import Part

# By kind of artifact, the objects that are copied whole, besides its manifest.
WHOLE = {
    "terms": ["terms/c*", "written/c*", "counts/c*", "capitals/c*"],
    "positions": ["starts/c*"],
    "index": ["*/indptr/c*"],
    "contexts": ["*/indptr/c*"],
    "candidates": ["candidates.parquet", "*/indptr/c*"],
    "aliases": ["groups.parquet"],
}
# The compressed arrays whose index of pages is copied.
PAGED = ["*/entries", "*/indices"]
# Reading a larger one takes longer than asking for it.
LARGEST_COPY = MB


def run(build: BuildContext, inputs: BuildInputs) -> None:
    def make(name: str) -> None:
        sources = {kind: build.contents.get(kind, name) for kind in WHOLE}
        plan = {"built_on": [artifact.checksum for artifact in sources.values()]}
        build.make("bundles", name, plan, lambda job: job.one("bundle", partial(_write, sources)))

    build.each_domain(make)


def _write(sources: dict[str, Artifact], part: Part) -> None:
    write_bundle(
        part, (c for kind, source in sources.items() for c in _copies(source, WHOLE[kind]))
    )


def _copies(artifact: Artifact, patterns: list[str]) -> Iterator[Copy]:
    yield artifact.checksum, 0, artifact.manifest_bytes()
    for path, (size, checksum) in artifact.listed.items():
        name, _, key = path.rpartition("/")
        if size <= LARGEST_COPY and any(fnmatchcase(path, pattern) for pattern in patterns):
            yield checksum, 0, artifact.whole(path)
            continue
        is_paged = key.startswith("c.") and any(fnmatchcase(name, pattern) for pattern in PAGED)
        if is_paged and (start := artifact.array(name).index_start):
            yield checksum, start, artifact.byte_range(path, start, size)


def _cost(work: Workload) -> list[Cost]:
    return [Cost(1, 30 * MB, min(60 * size.terms, 5 * MB), 0.2) for size in work.domains]


STAGE = Stage(
    name="bundles",
    makes=("bundles",),
    needs=tuple(WHOLE),
    version=1,
    parameters={"whole": WHOLE, "paged": PAGED, "largest": LARGEST_COPY},
    cost=_cost,
    run=run,
)
