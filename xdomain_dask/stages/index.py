"""The index stage: for each term, the articles that use it, so that nothing scans the corpus."""

from __future__ import annotations

from functools import partial

import numpy as np
from scipy import sparse

from xdomain_dask.execution.workshop import Job, Workshop
from xdomain_dask.store.artifact import Artifact
from xdomain_dask.store.checksums import Json
from xdomain_dask.store.draft import Part
from xdomain_dask.store.text import TermText, block_spans


def run(shop: Workshop) -> None:
    def make(domain: str) -> None:
        text = TermText.of(shop.contents, domain)
        shop.make("index", domain, {"terms": text.terms.checksum}, partial(_fill, text))

    shop.each_domain(make)


def _fill(text: TermText, job: Job) -> Json:
    spans = block_spans(len(text), tasks=2)
    segments = {f"segment-{n}": partial(_write_segment, text, s) for n, s in enumerate(spans)}
    job.run(segments)
    job.one("totals", partial(_write_totals, job.draft.so_far(segments)))
    bounds = text.words.bounds
    return {
        "terms": len(text.vocabulary),
        "bounds": [*(bounds[s.start] for s in spans), bounds[-1]],
    }


def _write_segment(text: TermText, span: range, part: Part) -> None:
    counts = []
    for block in map(text.block, span):
        articles, terms = block.occurrences()
        # Sorting one packed key is several times quicker than SciPy's summing of duplicates.
        keys, uses = np.unique(articles.astype(np.int64) << 32 | terms, return_counts=True)
        indptr = np.searchsorted(keys >> 32, np.arange(len(block.offsets))).astype(np.int32)
        entries = uses.clip(max=np.iinfo(np.uint16).max).astype(np.uint16), keys.astype(np.int32)
        shape = len(indptr) - 1, len(text.vocabulary)
        counts.append(sparse.csr_array((*entries, indptr), shape=shape))
    part.sparse(part.name, sparse.vstack(counts, format="csr").T.tocsr())


def _write_totals(segments: Artifact, part: Part) -> None:
    names = segments.manifest["parts"]
    totals = [np.diff(segments.array(f"{name}/indptr").read()) for name in names]
    part.array("articles_with_term", np.sum(totals, axis=0))
