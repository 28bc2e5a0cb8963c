"""The things stage: which terms are one thing, and which spellings are several."""

from __future__ import annotations

import warnings
from functools import partial

import numpy as np

from xdomain_dask.change import senses
from xdomain_dask.corpus import case_variants
from xdomain_dask.corpus.alacarte import induced
from xdomain_dask.corpus.aliases import group_entries
from xdomain_dask.corpus.cooccurrence import contexts_of, stored_contexts
from xdomain_dask.corpus.domain import Domain
from xdomain_dask.corpus.resolver import uses_of_term
from xdomain_dask.errors import XDomainWarning
from xdomain_dask.execution.jobs import BuildContext, Job
from xdomain_dask.stages.costs import Cost, Workload, text_pass
from xdomain_dask.stages.stage import BuildInputs, Stage
from xdomain_dask.store.artifact import Artifact
from xdomain_dask.store.checksums import Json
from xdomain_dask.store.kinds.aliases import TRUSTED_TOKENS, AliasGroups
from xdomain_dask.store.root import Contents
from xdomain_dask.store.writer import Part
from xdomain_dask.text.domains import list_names


def run(build: BuildContext, inputs: BuildInputs) -> None:
    contents = build.contents

    def make(name: str) -> None:
        def fill(job: Job) -> Json:
            figures = job.one("readings", partial(_write_readings, contents, name))
            found = job.writer.so_far(["readings"])
            grouping = {"groups": partial(_write_groups, contents, name, found)}
            job.run(grouping | {"senses": partial(_count_senses, contents, name)})
            return figures

        plan = {
            "built_on": [contents.get(kind, name).checksum for kind in STAGE.needs],
            "prepared": inputs.settings.mappings.prepare,
        }
        build.make("aliases", name, plan, fill)

    build.each_domain(make)


def warn_if_small(build: BuildContext, inputs: BuildInputs) -> None:
    sizes = {name: own["tokens"] for name, own in build.contents.snapshot.domains.items()}
    if small := [f"{name} ({n:,})" for name, n in sizes.items() if n < TRUSTED_TOKENS]:
        warnings.warn(
            f"Too few words to trust the counterparts: {list_names(small, 5)}. A domain needs "
            f"{TRUSTED_TOKENS:,}, and does better with a million. Add articles or widen the "
            "periods. Counts and concordances are exact at any size.",
            XDomainWarning,
            stacklevel=2,
        )


def _write_readings(contents: Contents, name: str, part: Part) -> Json:
    domain = Domain(contents, name, None)
    found = case_variants.find_readings(domain)
    groups = [
        case_variants.in_case(domain, uses_of_term(domain, each.term), each.case).sample()
        for each in found
        if each.entry != each.term
    ]
    contexts = contexts_of(domain, groups) if groups else stored_contexts(domain, np.empty(0, int))
    AliasGroups.write_readings(part, found, contexts, induced(domain, contexts["near"]))
    return {"readings": len(groups)}


def _write_groups(contents: Contents, name: str, earlier: Artifact, part: Part) -> None:
    found = [reading for own in AliasGroups(earlier).readings.values() for reading in own]
    AliasGroups.write_groups(part, *group_entries(Domain(contents, name, None), found))


def _count_senses(contents: Contents, name: str, _: Part) -> Json:
    return AliasGroups.senses_record(senses.count_for_terms(Domain(contents, name, None)))


def _cost(work: Workload) -> list[Cost]:
    passes = ((s, text_pass(s, 3, memory=8, stored=0, ns=300)) for s in work.domains)
    return [
        cost._replace(
            memory=cost.memory + 2500 * size.terms + 2 * size.vector_bytes,
            stored=60 * size.terms,
            seconds=cost.seconds + 4.5e-4 * size.terms,
        )
        for size, cost in passes
    ]


STAGE = Stage(
    name="aliases",
    makes=("aliases",),
    needs=("positions", "terms", "embeddings", "contexts"),
    settings=("mappings",),
    version=3,
    cost=_cost,
    run=run,
    check=warn_if_small,
)
