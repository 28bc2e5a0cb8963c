"""The aliases stage: what trained vectors add to a domain's candidates.

They show which words are misprints, inflections or acronyms of others, and which have several
senses. The phrases and case variants get vectors of their own.
"""

from __future__ import annotations

from functools import partial

import numpy as np
from numpy.typing import NDArray

from xdomain_dask.change import senses
from xdomain_dask.corpus.alacarte import induced
from xdomain_dask.corpus.candidate_pool import FullPool
from xdomain_dask.corpus.domain import Domain
from xdomain_dask.execution.jobs import BuildContext, Job
from xdomain_dask.methods import aliases
from xdomain_dask.stages.costs import MB, Cost, Workload
from xdomain_dask.stages.stage import BuildInputs, Stage
from xdomain_dask.store.checksums import Json
from xdomain_dask.store.kinds.aliases import AliasGroups
from xdomain_dask.store.kinds.candidates import StoredCandidates
from xdomain_dask.store.root import Contents
from xdomain_dask.store.writer import Part

# Up to about ten seconds of work.
TERMS_A_SENSES_TASK = 10_000
_TERMS_AT_ONCE = 20_000


def run(build: BuildContext, inputs: BuildInputs) -> None:
    contents = build.contents

    def make(name: str) -> None:
        def fill(job: Job) -> Json:
            frequent = len(senses.frequent_terms(Domain(contents, name, None)))
            shares = -(-frequent // TERMS_A_SENSES_TASK)
            parts = {"groups": partial(_write_groups, contents, name)}
            for n in range(shares):
                parts[f"senses-{n}"] = partial(_count_senses, contents, name, n, shares)
            job.scratch += list(parts)[1:]
            counts = (pair for info in job.run(parts)[1:] for pair in info["senses"])
            return AliasGroups.senses_record(dict(counts))

        plan = {
            "built_on": [contents.get(kind, name).checksum for kind in STAGE.needs],
            "prepared": inputs.settings.mappings.prepare,
        }
        build.make("aliases", name, plan, fill)

    build.each_domain(make)


def _write_groups(contents: Contents, name: str, part: Part) -> Json:
    domain = Domain(contents, name, None)
    vocabulary = domain.vocabulary
    pool = FullPool(domain, StoredCandidates(domain.artifact("candidates")), None)
    vectors = _induced_vectors(pool)

    def similarity(a: int, b: int) -> float:
        """The cosine of their trained vectors, or of their induced ones if either has no other."""
        space = domain.space if max(a, b) < pool.terms else vectors
        return float(space[a] @ space[b])

    pairs = list(enumerate(pool.canonical_ids.tolist()))
    pairs += aliases.find_misprints(vocabulary.terms.tolist(), vocabulary.counts, domain.space)
    canonical = aliases.join_groups(pairs, pool.counts)
    added = enumerate(pool.spellings[pool.terms :].tolist(), pool.terms)
    ids = {spelling: candidate for candidate, spelling in added} | vocabulary.ids
    pairs += aliases.find_inflections(ids, similarity)
    pairs += aliases.find_acronyms(pool.written.tolist(), pool.counts, similarity)
    groups = {
        "canonical_id": canonical,
        "group_id": aliases.join_groups(pairs, pool.counts),
        "name_id": pool.name_ids[canonical],
        "is_person": np.isin(canonical, canonical[pool.is_person]),
        "scrap": pool.scraps[canonical],
    }
    vectors[: pool.terms] = domain.space
    AliasGroups.write(part, groups, vectors)
    return {}


def _induced_vectors(pool: FullPool) -> NDArray[np.float32]:
    """Every candidate's vector, as induced from its contexts."""
    domain, terms = pool.domain, pool.terms
    stored = domain.contexts("near").by_term
    pieces = [
        induced(domain, stored.read(terms, start, min(start + _TERMS_AT_ONCE, terms)))
        for start in range(0, terms, _TERMS_AT_ONCE)
    ]
    added = pool.added_contexts("near").read(len(pool) - terms).T
    return np.vstack([*pieces, induced(domain, added)])


def _count_senses(contents: Contents, name: str, share: int, shares: int, _: Part) -> Json:
    domain = Domain(contents, name, None)
    terms = senses.frequent_terms(domain)[share::shares]
    return {"senses": list(map(list, senses.count_for_terms(domain, terms)))}


def _cost(work: Workload) -> list[Cost]:
    return [
        Cost(
            tasks=2 + size.terms // 5 // TERMS_A_SENSES_TASK,
            memory=min(8 * size.tokens, 600 * MB) + 2500 * size.terms + 2 * size.vector_bytes,
            stored=(15 + 1.4 * size.dimensions) * size.terms,
            seconds=4e-5 * size.terms + 8e-4 * size.tokens**0.5,
            serial=4e-5 * size.terms,
        )
        for size in work.domains
    ]


STAGE = Stage(
    name="aliases",
    makes=("aliases",),
    needs=("positions", "candidates", "embeddings"),
    settings=("mappings",),
    version=8,
    parameters={"cosines": [aliases.ALIKE_WORDS, aliases.ALIKE_FORMS, aliases.ALIKE_ACRONYMS]},
    cost=_cost,
    run=run,
    to_lower="terms.max_terms or embeddings.dimensions",
)
