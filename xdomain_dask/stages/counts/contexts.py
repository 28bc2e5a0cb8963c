"""The contexts stage: each term's strongest contexts, for a share of the terms at a time."""

from __future__ import annotations

import math
from dataclasses import asdict
from functools import partial

import numpy as np
from scipy.sparse import csr_array

from xdomain_dask.execution.jobs import BuildContext, Job
from xdomain_dask.methods.contexts import CHANNELS, NAME_CAPITALS, Mentions, keep_strongest
from xdomain_dask.stages.costs import Cost, Size, Workload
from xdomain_dask.stages.counts import sampling
from xdomain_dask.stages.stage import BuildInputs, Stage
from xdomain_dask.store.artifact import Artifact
from xdomain_dask.store.checksums import Json
from xdomain_dask.store.kinds.contexts import Contexts
from xdomain_dask.store.kinds.terms import TermText
from xdomain_dask.store.writer import Part
from xdomain_dask.text.blocks import TermBlock

# More uses hardly change a term's strongest contexts. The few terms that have more are most of a
# text, and the more so the longer it is.
MOST_USES = 3000


def run(build: BuildContext, inputs: BuildInputs) -> None:
    settings = inputs.settings.contexts

    def make(domain: str) -> None:
        text = TermText.of(build.contents, domain)
        limit = settings.limit_for(len(text.vocabulary))
        plan: Json = {
            "terms": text.terms.checksum,
            "channels": list(map(asdict, CHANNELS)),
            "settings": {"terms_per_context": limit, "full_precision": settings.full_precision},
        }
        build.make("contexts", domain, plan, partial(_fill, text, limit, settings.full_precision))

    build.runner.each(make, build.contents.snapshot.prepared_domains)


def _fill(text: TermText, limit: int, full_precision: bool, job: Job) -> Json:
    shares = sampling.shares_of(text.vocabulary.counts.clip(max=MOST_USES))
    counting = {
        f"terms-{s.start}-{s.stop}": partial(_count, text, s, full_precision) for s in shares
    }
    join = partial(_join, job.prepare(counting), list(counting), len(text.vocabulary), limit)
    job.run({channel.name: join for channel in CHANNELS})
    return {}


def _count(text: TermText, share: range, full_precision: bool, part: Part) -> None:
    chances = np.zeros(len(text.vocabulary) + 1, np.float32)  # The last serves -1, no term.
    chances[share] = sampling.sampling_chances(text.vocabulary.counts[share], MOST_USES)
    windows = []
    for number in range(len(text)):
        block = text.block(number)
        mentions = _mentions(text, block, chances)
        mentions = mentions._replace(rows=mentions.rows - share.start)
        windows.append(sampling.windows_in(text, number, block, mentions))
    sampling.write_share(part, text, windows, len(share), full_precision=full_precision)


def _mentions(text: TermText, block: TermBlock, chances: np.ndarray) -> Mentions:
    """Of words and of phrases, so that a phrase costs its words nothing."""
    draws = sampling.draws(len(block.words))
    places = np.flatnonzero(draws < chances.take(block.words))
    words = sampling.word_mentions(text, block, block.words[places], places)
    starts, phrases = block.phrase_starts, block.phrases
    uses = Mentions(phrases, starts, starts + block.phrase_lengths - 1, np.full(len(starts), -1))
    return Mentions.joined([words, uses.where(draws[starts] < chances[phrases])])


def _join(counted: Artifact, shares: list[str], terms: int, limit: int, part: Part) -> None:
    def by_context() -> csr_array:
        matrix = sampling.read_shares(counted, shares, part.name, terms).T.tocsr()
        # This bounds what a query reads. A context that so many terms share says little of any.
        return keep_strongest(matrix, limit)

    Contexts.write(part, part.name, by_context())


def _cost(work: Workload) -> list[Cost]:
    return list(map(_domain_cost, work.domains))


def _domain_cost(size: Size) -> Cost:
    # By Zipf's law, the term of rank r has a twelfth of the words, divided by r.
    capped_terms = size.tokens / 12 / MOST_USES
    uses = size.tokens * min((1 + math.log(max(size.terms / (capped_terms + 1), 1))) / 12, 1)
    shares = sampling.count_shares(uses + 15 * size.terms)
    joining = 5e-8 * size.context_entries
    return Cost(
        tasks=shares + len(CHANNELS),
        memory=max(170 * uses / shares, 11 * size.context_entries),
        stored=3 * size.context_entries,
        seconds=7e-7 * uses + 1.2e-8 * size.tokens * shares + joining,
        serial=0.85 * joining,
    )


STAGE = Stage(
    name="contexts",
    makes=("contexts",),
    needs=("words", "terms"),
    settings=("contexts",),
    version=2,
    parameters={"name capitals": NAME_CAPITALS, "most uses": MOST_USES},
    cost=_cost,
    run=run,
    to_lower="terms.max_terms",
)
