"""The things stage: which terms are one thing, and which spellings are several."""

from __future__ import annotations

import warnings
from functools import partial

import numpy as np

from xdomain_dask.errors import XDomainWarning
from xdomain_dask.execution.workshop import Job, Workshop
from xdomain_dask.scoring import readings, senses
from xdomain_dask.scoring.domain import Domain
from xdomain_dask.scoring.grouping import group_entries
from xdomain_dask.scoring.induction import induced
from xdomain_dask.scoring.resolver import uses_of_term
from xdomain_dask.scoring.surroundings import contexts_of, stored_contexts
from xdomain_dask.stages.costs import Cost, Workload, text_pass
from xdomain_dask.stages.stage import Given, Stage
from xdomain_dask.store.artifact import Artifact
from xdomain_dask.store.checksums import Json
from xdomain_dask.store.draft import Part
from xdomain_dask.store.kinds.things import TRUSTED_TOKENS, Things
from xdomain_dask.store.root import Contents
from xdomain_dask.text.domains import list_names


def run(shop: Workshop, given: Given) -> None:
    contents = shop.contents

    def make(name: str) -> None:
        def fill(job: Job) -> Json:
            figures = job.one("readings", partial(_write_readings, contents, name))
            found = job.draft.so_far(["readings"])
            grouping = {"groups": partial(_write_groups, contents, name, found)}
            job.run(grouping | {"senses": partial(_count_senses, contents, name)})
            return figures

        plan = {
            "built_on": [contents.get(kind, name).checksum for kind in STAGE.needs],
            "prepared": given.settings.mappings.prepare,
        }
        shop.make("things", name, plan, fill)

    shop.each_domain(make)


def warn_if_small(shop: Workshop, given: Given) -> None:
    sizes = {name: own["tokens"] for name, own in shop.contents.edition.domains.items()}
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
    found = readings.find_readings(domain)
    groups = [
        readings.in_case(domain, uses_of_term(domain, each.term), each.case).sample()
        for each in found
        if each.entry != each.term
    ]
    contexts = contexts_of(domain, groups) if groups else stored_contexts(domain, np.empty(0, int))
    Things.write_readings(part, found, contexts, induced(domain, contexts["near"]))
    return {"readings": len(groups)}


def _write_groups(contents: Contents, name: str, earlier: Artifact, part: Part) -> None:
    found = [reading for own in Things(earlier).readings.values() for reading in own]
    Things.write_groups(part, *group_entries(Domain(contents, name, None), found))


def _count_senses(contents: Contents, name: str, _: Part) -> Json:
    return Things.senses_record(senses.count_for_terms(Domain(contents, name, None)))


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
    name="things",
    makes=("things",),
    needs=("positions", "terms", "embeddings", "contexts"),
    settings=("mappings",),
    version=3,
    cost=_cost,
    run=run,
    check=warn_if_small,
    tuning=("TRUSTED_TOKENS",),
)
