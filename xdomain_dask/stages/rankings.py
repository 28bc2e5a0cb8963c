"""The rankings stage: what the fused score needs to know about each bridge."""

from __future__ import annotations

from functools import partial

import numpy as np

from xdomain_dask.execution.workshop import Workshop
from xdomain_dask.methods.maps import unit_rows
from xdomain_dask.methods.neighbours import top_k
from xdomain_dask.store.checksums import Json
from xdomain_dask.store.draft import Part
from xdomain_dask.store.root import Contents, bridge_name
from xdomain_dask.store.spaces import Mapping
from xdomain_dask.study.domain import Domain


def run(shop: Workshop) -> None:
    contents = shop.contents

    def make(base: str, target: str) -> None:
        name = bridge_name(base, target)
        plan = {
            "mapping": contents.get("mappings", name).checksum,
            "contexts": [
                contents.get("contexts", d).checksum
                for d in (base, target)
                if contents.has("contexts", d)
            ],
        }
        write = partial(_write, contents, base, target)
        shop.make("rankings", name, plan, lambda job: job.one("signals", write))

    shop.each_bridge(make)


def _write(contents: Contents, base_name: str, target_name: str, part: Part) -> Json:
    base, target = Domain(contents, base_name, None), Domain(contents, target_name, None)
    mapped = unit_rows(
        Mapping(contents.get("mappings", bridge_name(base_name, target_name))).mapped.read()
    )
    part.array("hubness", top_k(target.space, mapped, 10)[1].mean(axis=1))
    same_in_base = target.vocabulary.ids_in(base.vocabulary)
    part.array("same_in_base", same_in_base)
    part.array("same_in_target", base.vocabulary.ids_in(target.vocabulary))
    if target.has_text:
        weights = target.artifact("contexts").sparse("by_term").read(len(same_in_base))
        part.array("norms", np.sqrt(weights.power(2) @ (same_in_base >= 0).astype(np.float32)))
    return {}
