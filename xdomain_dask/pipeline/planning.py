"""Sizing a build before it runs: for ``--dry-run``, and to refuse what cannot fit."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import permutations

import pandas as pd

from xdomain_dask.errors import ClusterError
from xdomain_dask.execution.cluster import Capacity
from xdomain_dask.inputs import find_files
from xdomain_dask.inputs.vector_files import estimate_shape
from xdomain_dask.pipeline.request import Request
from xdomain_dask.pipeline.sampling import measure_slowness, sample_sizes
from xdomain_dask.pipeline.stages import STAGES
from xdomain_dask.stages import costs
from xdomain_dask.stages.costs import BYTES_A_TOKEN, Size, Workload
from xdomain_dask.stages.text.corpus.shards import check_domains
from xdomain_dask.store.root import Snapshot


@dataclass(frozen=True, repr=False)
class Plan:
    """What a build from nothing would cost, on cores as quick as this machine's. Times are rough.

    Attributes
    ----------
    stages
        For each ``stage``: its ``tasks``, one worker thread's peak ``memory_bytes``, its
        ``stored_bytes``, and ``seconds`` on ``threads`` cores.
    domains
        The estimated ``tokens`` and ``terms`` of each ``domain``.
    memory
        The bytes that each worker thread has, or None if there is no limit.
    """

    stages: pd.DataFrame
    domains: pd.DataFrame
    threads: int
    memory: int | None

    def check(self) -> None:
        """Raise if a stage cannot fit its workers."""
        stage, needed = self.stages.sort_values("memory_bytes").iloc[-1][["stage", "memory_bytes"]]
        if self.memory is not None and needed > self.memory:
            to_lower = next(each.to_lower for each in STAGES if each.name == stage)
            lower = f"; or lower {to_lower}" if to_lower else ""
            raise ClusterError(
                f"The {stage} stage needs about {format_bytes(needed)} for a task, and each worker "
                f"thread has {format_bytes(self.memory)}. Use fewer --workers, or give the workers "
                f"more memory (--memory-limit) or fewer threads{lower}."
            )

    def __repr__(self) -> str:
        stages = self.stages[self.stages["tasks"] > 0].set_index("stage")
        stages.loc["all"] = stages.agg(dict.fromkeys(stages, "sum") | {"memory_bytes": "max"})
        table = pd.DataFrame(
            {
                "tasks": stages["tasks"].astype(int),
                "peak memory": stages["memory_bytes"].map(format_bytes),
                "stored": stages["stored_bytes"].map(format_bytes),
                "rough time": stages["seconds"].map(_format_time),
            }
        )
        limit = f" with {format_bytes(self.memory)} each" if self.memory else ""
        return (
            f"Estimates for a build from nothing, on {self.threads} cores{limit}.\n\n"
            f"{self.domains.to_string(index=False)}\n\n{table.rename_axis(None).to_string()}"
        )


def sampled_plan(request: Request, capacity: Capacity) -> Plan:
    """A plan that reads some of the input, to learn the domains and their sizes."""
    sizes: dict[str, Size] = {}
    reading = 0.0
    if (source := request.inputs.source) is None:
        sizes = _vector_sizes(request)
    else:
        settings = request.inputs.settings
        if source.pieces:
            sizes, reading = sample_sizes(request.inputs, source.pieces)
        for name, old in source.already.domains.items():
            tokens = old["tokens"] + (sizes[name].tokens if name in sizes else 0)
            size = Size.of_text(tokens, settings)
            sizes[name] = replace(size, terms=max(size.terms, old.get("terms", 0)))
        check_domains(sizes, settings.domains.max_domains)
    sizes = dict(sorted(sizes.items())) if source else sizes
    bridges = request.bridges_among([*sizes])
    pieces = len(source.pieces) if source else 0
    return _plan(request, sizes, bridges, capacity, pieces, reading, measure_slowness())


def quick_plan(request: Request, capacity: Capacity) -> Plan:
    """A plan from the files' sizes alone. It guesses low, so that it refuses only the hopeless."""
    if (source := request.inputs.source) is None:
        sizes = _vector_sizes(request)
    else:
        partition = request.inputs.partition
        domains = 100 if partition.step or partition.by else 4 * len(partition.periods) or 1
        tokens = sum(piece.size for piece in source.pieces) / BYTES_A_TOKEN / domains
        sizes = dict.fromkeys("ab", Size.of_text(tokens, request.inputs.settings))
    return _plan(request, sizes, list(permutations(sizes, 2)), capacity)


def measured_plan(request: Request, snapshot: Snapshot, capacity: Capacity) -> Plan:
    """A plan for the stages still to come, once the vocabularies are known."""
    dimensions = request.inputs.settings.embeddings.dimensions
    sizes = {
        name: Size(snapshot.domains[name]["tokens"], snapshot.domains[name]["terms"], dimensions)
        for name in snapshot.prepared_domains
    }
    return _plan(request, sizes, snapshot.bridges, capacity, done=snapshot.stages)


def format_bytes(count: float) -> str:
    return f"{count / 1e9:,.1f} GB" if count >= 1e9 else f"{count / 1e6:,.0f} MB"


def _format_time(seconds: float) -> str:
    if seconds < 120:
        return f"{max(seconds, 1):.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 7200 else f"{seconds / 3600:.1f} h"


def _plan(
    request: Request,
    sizes: Mapping[str, Size],
    bridges: Sequence[Sequence[str]],
    capacity: Capacity,
    pieces: int = 0,
    reading: float = 0.0,
    slowness: float = 1.0,
    done: Sequence[str] = (),
) -> Plan:
    work = Workload(
        sizes,
        bridges,
        request.inputs.settings,
        pieces,
        request.inputs.prepared(bridges),
        reading / slowness,
    )
    by_stage = {stage.name: stage.cost(work) for stage in request.stages}
    stages = [
        {
            "stage": stage,
            "tasks": sum(cost.tasks for cost in by_stage[stage]),
            "memory_bytes": round(costs.peak_memory(by_stage[stage], capacity)),
            "stored_bytes": round(sum(cost.stored for cost in by_stage[stage])),
            "seconds": round(slowness * costs.elapsed_seconds(by_stage[stage], capacity), 1),
        }
        for stage in by_stage
        if stage not in done
    ]
    domains = [{"domain": name, "tokens": s.tokens, "terms": s.terms} for name, s in sizes.items()]
    return Plan(pd.DataFrame(stages), pd.DataFrame(domains), capacity.threads, capacity.memory)


def _vector_sizes(request: Request) -> dict[str, Size]:
    options = request.inputs.input_options
    files = {
        name: find_files([url], options).files[0] for name, url in request.inputs.vectors.items()
    }
    return {name: Size(0, *estimate_shape(file, options)) for name, file in files.items()}
