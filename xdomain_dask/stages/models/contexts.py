"""The contexts stage: each term's strongest contexts, for a share of the terms at a time."""

from __future__ import annotations

import math
from dataclasses import asdict
from functools import partial

import numpy as np
from scipy import sparse

from xdomain_dask.execution.jobs import BuildContext, Job
from xdomain_dask.methods.contexts import (
    CHANNELS,
    NAME_CAPITALS,
    Channel,
    CountSum,
    Mentions,
    count_contexts,
    join_shares,
    keep_strongest,
    weigh_contexts,
)
from xdomain_dask.stages.costs import Cost, Size, Workload
from xdomain_dask.stages.stage import BuildInputs, Stage
from xdomain_dask.store.artifact import Artifact
from xdomain_dask.store.checksums import Json
from xdomain_dask.store.kinds.contexts import Contexts
from xdomain_dask.store.kinds.terms import TermText
from xdomain_dask.store.kinds.words import BLOCK_TOKENS
from xdomain_dask.store.writer import Part

TOKENS_IN_ONE_SHARE = 1_000_000
# Every share reads the whole text, so more of them would make the time grow faster than the text.
MOST_SHARES = 32


def run(build: BuildContext, inputs: BuildInputs) -> None:
    settings = inputs.settings.contexts

    def make(domain: str) -> None:
        text = TermText.of(build.contents, domain)
        limit = settings.limit_for(len(text.vocabulary))
        plan: Json = {
            "terms": text.terms.checksum,
            "channels": list(map(asdict, CHANNELS)),
            "settings": {"terms_per_context": limit},
        }
        if settings.full_precision:
            plan["full_precision"] = True
        build.make("contexts", domain, plan, partial(_fill, text, limit, settings.full_precision))

    build.each_domain(make)


def count_shares(tokens: int) -> int:
    """About the square root of the work, which balances rereading against memory."""
    return min(MOST_SHARES, math.ceil(math.sqrt(tokens / TOKENS_IN_ONE_SHARE)))


def _fill(text: TermText, limit: int, full_precision: bool, job: Job) -> Json:
    shares = count_shares(text.words.tokens)
    counted = job.prepare({f"share-{i}": partial(_count, text, i, shares) for i in range(shares)})
    terms = len(text.vocabulary)
    join = partial(_join, counted, terms, limit, full_precision)
    infos = job.run({channel.name: partial(join, channel) for channel in CHANNELS})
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


def _join(
    counted: Artifact, terms: int, limit: int, full_precision: bool, channel: Channel, part: Part
) -> Json:
    shares = (counted.sparse(f"{n}/{channel.name}").read(terms) for n in counted.manifest["parts"])
    by_context: sparse.csr_array = join_shares(shares).T.tocsr()
    # This bounds what a query reads. A context that so many terms share says little of any.
    keep_strongest(by_context, limit)
    Contexts.write(part, channel.name, by_context, full_precision=full_precision)
    return {"entries": int(by_context.nnz)}


def _cost(work: Workload) -> list[Cost]:
    return list(map(_domain_cost, work.domains))


def _domain_cost(size: Size) -> Cost:
    shares = count_shares(max(size.tokens, 1))
    pairs = min(6 * size.tokens, 30 * size.tokens**0.88)
    counting = (800 * min(size.tokens, BLOCK_TOKENS) + 40 * pairs) / shares
    return Cost(
        tasks=shares + 3,
        memory=max(counting, 20 * size.context_entries),
        stored=(6 if size.terms <= 1 << 16 else 8) * size.context_entries,
        seconds=size.tokens * (3e-6 + 2e-7 * shares),
    )


STAGE = Stage(
    name="contexts",
    makes=("contexts",),
    needs=("words", "terms"),
    settings=("contexts",),
    version=1,
    parameters={"name capitals": NAME_CAPITALS},
    cost=_cost,
    run=run,
    to_lower="terms.max_terms",
)
