"""The aliases stage: each domain's candidates beyond its terms, and which are one thing."""

from __future__ import annotations

from functools import partial

import numpy as np
import pyarrow as pa

from xdomain_dask.change import senses
from xdomain_dask.corpus import aliases, case_variants, text_sample
from xdomain_dask.corpus import phrase_candidates as phrases
from xdomain_dask.corpus.candidate_pool import TRUSTED_TOKENS
from xdomain_dask.corpus.candidate_table import CandidateTable
from xdomain_dask.corpus.domain import Domain
from xdomain_dask.errors import warn
from xdomain_dask.execution.jobs import BuildContext, Job
from xdomain_dask.methods.spelling import signatures
from xdomain_dask.stages.costs import Cost, Workload, text_pass
from xdomain_dask.stages.stage import BuildInputs, Stage
from xdomain_dask.store.checksums import Json
from xdomain_dask.store.kinds.aliases import AliasGroups
from xdomain_dask.store.root import Contents
from xdomain_dask.store.writer import Part
from xdomain_dask.text.domains import list_names


def run(build: BuildContext, inputs: BuildInputs) -> None:
    contents = build.contents

    def make(name: str) -> None:
        def fill(job: Job) -> Json:
            parts = {"candidates": _write_candidates, "senses": _count_senses}
            return job.run({part: partial(f, contents, name) for part, f in parts.items()})[0]

        plan = {
            "built_on": [contents.get(kind, name).checksum for kind in STAGE.needs],
            "prepared": inputs.settings.mappings.prepare,
        }
        build.make("aliases", name, plan, fill)

    build.each_domain(make)


def warn_if_small(build: BuildContext, inputs: BuildInputs) -> None:
    sizes = {name: own["tokens"] for name, own in build.contents.snapshot.domains.items()}
    if small := [f"{name} ({n:,})" for name, n in sizes.items() if n < TRUSTED_TOKENS]:
        warn(
            f"Too few words to trust the counterparts: {list_names(small, 5)}. A domain needs "
            f"{TRUSTED_TOKENS:,}, and does better with a million. Add articles or widen the "
            "periods. Counts and concordances are exact at any size."
        )


def _write_candidates(contents: Contents, name: str, part: Part) -> Json:
    table = CandidateTable(Domain(contents, name, None))
    AliasGroups.write_added(
        part, table.added_contexts, table.induced_vectors[table.terms :], table.added_postings
    )
    groups = aliases.group_candidates(table)
    columns = {"uses": table.counts, "articles": table.articles, "case": table.cases}
    columns["is_phrase"] = np.array([len(ngram) > 1 for ngram in table.ngrams])
    columns |= {f"signature {n}": bits for n, bits in enumerate(signatures(table.spellings))}
    for name, texts in (("spelling", table.spellings), ("written", table.written)):
        columns[name] = pa.array([None] * table.terms + texts[table.terms :].tolist(), pa.string())
    AliasGroups.write_candidates(part, columns | {"capitals": table.capitals} | groups)
    return {"added": len(table) - table.terms}


def _count_senses(contents: Contents, name: str, _: Part) -> Json:
    return AliasGroups.senses_record(senses.count_for_terms(Domain(contents, name, None)))


def _cost(work: Workload) -> list[Cost]:
    passes = ((s, text_pass(s, 3, memory=8, stored=0, ns=300)) for s in work.domains)
    return [
        cost._replace(
            memory=cost.memory
            + 40 * min(size.tokens, text_sample.MOST_TOKENS)
            + 2500 * size.terms
            + 2 * size.vector_bytes,
            stored=400 * size.terms,
            seconds=cost.seconds + 5e-4 * size.terms,
        )
        for size, cost in passes
    ]


STAGE = Stage(
    name="aliases",
    makes=("aliases",),
    needs=("positions", "terms", "embeddings", "contexts", "index"),
    settings=("mappings",),
    version=6,
    parameters={
        "case variants": [case_variants.LEAST_VARIANT_USES, case_variants.MOST_VARIANT_COSINE],
        "phrases": [phrases.LEAST_PHRASE_USES, phrases.LEAST_NPMI, phrases.FRAGMENT_SHARE],
        "sampled tokens": text_sample.MOST_TOKENS,
    },
    cost=_cost,
    run=run,
    check=warn_if_small,
)
