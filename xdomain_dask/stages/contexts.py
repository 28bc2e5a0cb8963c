"""The contexts stage: each term's strongest contexts, counted for a share of the terms at a time."""

from __future__ import annotations

import math
from dataclasses import asdict
from functools import partial

import numpy as np

from xdomain_dask.config import ContextSettings
from xdomain_dask.execution.workshop import Job, Workshop
from xdomain_dask.methods.contexts import ContextCounter, stack_interleaved, weigh_contexts
from xdomain_dask.store.artifact import Artifact
from xdomain_dask.store.checksums import Json
from xdomain_dask.store.draft import Part
from xdomain_dask.store.text import TermText

TOKENS_A_SHARE = 8_000_000
# Every share reads the whole text, so more of them would make the time grow faster than the text.
MOST_SHARES = 16


def run(shop: Workshop, settings: ContextSettings) -> None:
    def make(domain: str) -> None:
        text = TermText.of(shop.contents, domain)
        plan = {"terms": text.terms.checksum, "settings": asdict(settings)}
        shop.make("contexts", domain, plan, partial(_fill, text, settings))

    shop.each_domain(make)


def _fill(text: TermText, settings: ContextSettings, job: Job) -> Json:
    shares = min(MOST_SHARES, math.ceil(text.words.tokens / TOKENS_A_SHARE))
    counted = job.prepare(
        {f"share-{i}": partial(_count, text, settings, i, shares) for i in range(shares)}
    )
    return job.one("contexts", partial(_assemble, counted, shares, len(text.vocabulary)))


def _count(text: TermText, settings: ContextSettings, share: int, shares: int, part: Part) -> None:
    terms = len(text.vocabulary)
    distances = [d for d in range(-settings.window, settings.window + 1) if d]
    counter = ContextCounter(np.arange(share, terms, shares), terms, distances)
    for block in map(text.block, range(len(text))):
        counter.add(
            block.words, block.offsets, block.phrases, block.phrase_starts, block.phrase_lengths
        )
    weights = weigh_contexts(counter.counts(), text.vocabulary.counts, keep=settings.strongest)
    part.sparse(part.name, weights)


def _assemble(counted: Artifact, shares: int, terms: int, part: Part) -> Json:
    weights = stack_interleaved(counted.sparse(f"share-{i}").read(terms) for i in range(shares))
    part.sparse("by_term", weights)
    part.sparse("by_context", weights.T.tocsr())
    return {"entries": int(weights.nnz)}
