"""The contexts stage: each term's strongest contexts, for a share of the terms at a time."""

from __future__ import annotations

import math
from dataclasses import asdict
from functools import partial

import numpy as np
from scipy import sparse

from xdomain_dask.config import ContextSettings
from xdomain_dask.execution.workshop import Job, Workshop
from xdomain_dask.methods.contexts import (
    CHANNELS,
    Channel,
    CountSum,
    Mentions,
    count_contexts,
    join_shares,
    keep_strongest,
    weigh_contexts,
)
from xdomain_dask.store.artifact import Artifact
from xdomain_dask.store.checksums import Json
from xdomain_dask.store.draft import Part
from xdomain_dask.store.text import TermText

TOKENS_IN_ONE_SHARE = 1_000_000
# Every share reads the whole text, so more of them would make the time grow faster than the text.
MOST_SHARES = 32


def run(shop: Workshop, settings: ContextSettings) -> None:
    def make(domain: str) -> None:
        text = TermText.of(shop.contents, domain)
        limit = settings.limit_for(len(text.vocabulary))
        plan = {
            "terms": text.terms.checksum,
            "channels": list(map(asdict, CHANNELS)),
            "settings": {"terms_per_context": limit},
        }
        shop.make("contexts", domain, plan, partial(_fill, text, limit))

    shop.each_domain(make)


def count_shares(tokens: int) -> int:
    """About the square root of the work, which balances rereading against memory."""
    return min(MOST_SHARES, math.ceil(math.sqrt(tokens / TOKENS_IN_ONE_SHARE)))


def _fill(text: TermText, limit: int, job: Job) -> Json:
    shares = count_shares(text.words.tokens)
    counted = job.prepare({f"share-{i}": partial(_count, text, i, shares) for i in range(shares)})
    terms = len(text.vocabulary)
    infos = job.run({c.name: partial(_join, counted, terms, c, limit) for c in CHANNELS})
    return {channel.name: info["entries"] for channel, info in zip(CHANNELS, infos, strict=True)}


def _count(text: TermText, share: int, shares: int, part: Part) -> None:
    vocabulary = text.vocabulary
    sums = {channel: CountSum() for channel in CHANNELS}
    for block in map(text.block, range(len(text))):
        phrases = block.phrases, block.phrase_starts, block.phrase_lengths
        mentions = Mentions.of(block.words, *phrases, vocabulary.capitals)
        mentions = mentions.where(mentions.terms % shares == share)
        place = block.words, block.article_of, np.cumsum(block.after_break, dtype=np.int32)
        for channel, counts in sums.items():
            counts.add(count_contexts(*place, mentions, channel, len(vocabulary)))
    for channel, counts in sums.items():
        weights = weigh_contexts(counts.total(), vocabulary.frequencies, channel)
        part.sparse(f"{part.name}/{channel.name}", weights)


def _join(counted: Artifact, terms: int, channel: Channel, limit: int, part: Part) -> Json:
    shares = (counted.sparse(f"{n}/{channel.name}").read(terms) for n in counted.manifest["parts"])
    by_context: sparse.csr_array = join_shares(shares).T.tocsr()
    # This bounds what a query reads. A context that so many terms share says little of any.
    keep_strongest(by_context, limit)
    part.sparse(f"{channel.name}/by_context", by_context)
    part.sparse(f"{channel.name}/by_term", by_context.T.tocsr())
    return {"entries": int(by_context.nnz)}
