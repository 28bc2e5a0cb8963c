"""A pair's statistics are worked out when a question first needs them, and then kept.

The rankings stage does the same work, under the same plans, for the pairs that a build names.
"""

from __future__ import annotations

import logging
import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from xdomain_dask.errors import StoreError
from xdomain_dask.ranking.mapping import own_anchors_mark
from xdomain_dask.ranking.pair import DomainPair
from xdomain_dask.store import on_demand
from xdomain_dask.store.artifact import Artifact
from xdomain_dask.store.checksums import Json
from xdomain_dask.store.kinds.rankings import Arrays, read_statistics, write_statistics
from xdomain_dask.store.root import bridge_name, joint_name
from xdomain_dask.store.writer import Part

# Raise it when the same plan would give other statistics.
STATISTICS_VERSION = 5
# With more, the threads of a first question would only wait for Python.
MOST_THREADS = 4
# All that any statistic reads of the two domains.
_COUNTED = "terms", "fields", "contexts", "candidates", "articles"
_TRAINED = "embeddings", "hierarchy", "aliases", "names"
_LOG = logging.getLogger("xdomain_dask")


@dataclass(frozen=True)
class PairWork:
    """Statistics that are worked out together.

    ``compute`` gives them by name, and ``parameters`` are the fixed values that they depend on.
    """

    name: str
    compute: Callable[[DomainPair], Arrays]
    parameters: Json

    def load(self, pair: DomainPair) -> Arrays:
        """The pair's statistics, with these among them."""
        if self.name not in pair.loaded:
            pair.statistics |= self._read(pair)
            pair.loaded.add(self.name)
        return pair.statistics

    def is_done(self, pair: DomainPair) -> bool:
        """Whether :meth:`load` would only read."""
        return self.name in pair.loaded or bool(self._built(pair) or self._kept(pair))

    def name_for(self, pair: DomainPair) -> str:
        return f"{bridge_name(pair.base.name, pair.target.name)} ({self.name})"

    def plan_for(self, pair: DomainPair) -> Json:
        contents, names = pair.base.contents, (pair.base.name, pair.target.name)
        plan = on_demand.pair_plan(contents, names, _COUNTED + _TRAINED, ["mappings", "rankings"])
        if self.name == "joint":
            plan["joint"] = contents.get("joint", joint_name(*names)).checksum
        return plan | {"anchors": own_anchors_mark(*names, contents), "parameters": self.parameters}

    def write(self, pair: DomainPair, part: Part, threads: int = 1) -> Json:
        """It asks thousands of questions of a copy, so that what those read is freed with it."""
        from threadpoolctl import threadpool_limits

        copy = DomainPair.between(pair.base.contents, pair.base.name, pair.target.name)
        copy.threads = threads
        with threadpool_limits(1, user_api="blas"):  # As on a worker, for the same last bits.
            return write_statistics(part, self.compute(copy))

    def _read(self, pair: DomainPair) -> Arrays:
        if built := self._built(pair):
            return read_statistics(built)
        with suppress(StoreError):  # What a question has kept, another can make again.
            if kept := self._kept(pair):
                return read_statistics(kept)
        _LOG.info("Working out %s, which later questions reuse", self.name_for(pair))
        write = partial(self.write, pair, threads=min(os.cpu_count() or 1, MOST_THREADS))
        objects = pair.base.contents.objects
        return read_statistics(on_demand.make(objects, "rankings", self._whole_plan(pair), write))

    def _built(self, pair: DomainPair) -> Artifact | None:
        contents, name = pair.base.contents, self.name_for(pair)
        return contents.get("rankings", name) if contents.has("rankings", name) else None

    def _kept(self, pair: DomainPair) -> Artifact | None:
        return on_demand.find(pair.base.contents.objects, "rankings", self._whole_plan(pair))

    def _whole_plan(self, pair: DomainPair) -> Json:
        return on_demand.as_built(self.plan_for(pair), self.name_for(pair), STATISTICS_VERSION)
