"""The index stage: for each term, the articles that use it, so that nothing scans the corpus."""

from __future__ import annotations

from functools import partial

import numpy as np
from scipy import sparse

from xdomain_dask.execution.jobs import BuildContext, Job
from xdomain_dask.stages.costs import Cost, Workload, text_pass
from xdomain_dask.stages.stage import BuildInputs, Stage
from xdomain_dask.store.checksums import Json
from xdomain_dask.store.kinds.index import Index
from xdomain_dask.store.kinds.terms import TermText
from xdomain_dask.store.kinds.words import block_spans
from xdomain_dask.store.writer import Part


def run(build: BuildContext, inputs: BuildInputs) -> None:
    def make(domain: str) -> None:
        text = TermText.of(build.contents, domain)
        build.make("index", domain, {"terms": text.terms.checksum}, partial(_fill, text))

    build.runner.each(make, build.contents.snapshot.prepared_domains)


def _fill(text: TermText, job: Job) -> Json:
    spans = block_spans(len(text), tasks=2)
    segments = {f"segment-{n}": partial(_write_segment, text, n, s) for n, s in enumerate(spans)}
    job.run(segments)
    job.one("totals", partial(Index.write_totals, segments=job.writer.so_far(segments)))
    bounds = text.words.bounds
    return {
        "terms": len(text.vocabulary),
        "bounds": [*(bounds[s.start] for s in spans), bounds[-1]],
    }


def _write_segment(text: TermText, number: int, span: range, part: Part) -> None:
    counts = []
    for block in map(text.block, span):
        articles, terms = block.occurrences()
        # Sorting one packed key is several times quicker than SciPy's summing of duplicates.
        keys, uses = np.unique(articles.astype(np.int64) << 32 | terms, return_counts=True)
        indptr = np.searchsorted(keys >> 32, np.arange(len(block.offsets))).astype(np.int32)
        entries = uses.clip(max=np.iinfo(np.uint16).max).astype(np.uint16), keys.astype(np.int32)
        shape = len(indptr) - 1, len(text.vocabulary)
        counts.append(sparse.csr_array((*entries, indptr), shape=shape))
    Index.write_segment(part, number, sparse.vstack(counts, format="csr").T.tocsr())


def _cost(work: Workload) -> list[Cost]:
    return [text_pass(s, s.spans(2) + 1, memory=14, stored=0.7, ns=38) for s in work.domains]


STAGE = Stage(
    name="index",
    makes=("index",),
    needs=("words", "terms"),
    version=2,
    cost=_cost,
    run=run,
)
