"""Running the stages of a build in order, and switching the study over when all are done."""

from __future__ import annotations

import warnings
from contextlib import suppress
from dataclasses import asdict

from xdomain_dask.errors import StoreError, XDomainWarning
from xdomain_dask.execution.cluster import Cluster
from xdomain_dask.execution.jobs import BuildContext
from xdomain_dask.execution.progress import Progress
from xdomain_dask.execution.runner import Runner
from xdomain_dask.pipeline.planning import measured_plan, quick_plan
from xdomain_dask.pipeline.request import Request
from xdomain_dask.pipeline.stages import KINDS
from xdomain_dask.stages.stage import BuildInputs
from xdomain_dask.store.lease import Lease
from xdomain_dask.store.root import (
    FEWEST_TERMS,
    Contents,
    Root,
    Snapshot,
    root_to_build_on,
    stored_folders,
    unused_among,
    write_root,
)
from xdomain_dask.text.domains import list_names
from xdomain_dask.version import __version__


def run_build(
    request: Request, cluster: Cluster, progress: Progress, added_to: Snapshot | None = None
) -> None:
    store, inputs = request.store, request.inputs
    with Lease(store, progress.tell) as lease, cluster:
        before = root_to_build_on(store)
        if added_to and added_to not in before.snapshots:
            raise StoreError(f"Another build has just changed {store}. Run this again.")
        if not before.snapshots:
            quick_plan(request, cluster.capacity()).check()
        snapshot = Snapshot(__version__, asdict(inputs.settings))
        if added_to:  # How to read the new files holds for them alone.
            snapshot.settings["input"] = added_to.settings["input"]
        earlier = [Contents(store, old) for old in (*before.snapshots, *before.retired)]
        stored = stored_folders(store, KINDS)
        build = BuildContext(
            Contents(store, snapshot), Runner(cluster, progress), earlier, stored=stored
        )
        if inputs.vectors:
            snapshot.bridges = request.bridges_among([*inputs.vectors])

        def record(finished: Snapshot | None, building: Snapshot | None) -> Root:
            retired = [old for old in before.left_behind_by(snapshot) if old is not finished]
            if finished is not snapshot:  # It may yet fail, so it displaces nothing.
                retired += [old for old in before.retired if old not in retired]
            lease.check()
            write_root(store, root := Root(finished, building, retired))
            return root

        # A failure leaves the finished snapshot answering, and shows `status` how far this one got.
        if not before.building:
            record(before.finished, snapshot)
        try:
            for stage in request.stages:
                with progress.stage(stage.name):
                    _look_ahead(request, build)
                    stage.run_in(build, inputs)
                snapshot.stages.append(stage.name)
                if before.finished and stage is request.stages[0]:
                    _name_what_leaves(before.finished, snapshot)
                record(before.finished, snapshot)
        except BaseException:
            with suppress(StoreError):
                record(before.finished, snapshot)
            raise
        if request.stages == request.all_stages:
            root = record(snapshot, None)
            store.each(store.delete, unused_among(stored, [snapshot, *root.retired]))
        elif before.finished and before.finished.includes(snapshot):
            record(before.finished, None)


def _name_what_leaves(finished: Snapshot, snapshot: Snapshot) -> None:
    if leaving := [name for name in finished.domains if name not in snapshot.domains]:
        warnings.warn(
            f"This build leaves out {list_names(leaving)}, which the study has. Their artifacts "
            "are kept, so building them again trains nothing, and `xdomain prune` frees the "
            "space. To keep a study's articles and add others, use --add.",
            XDomainWarning,
            stacklevel=2,
        )
    shrinking = [
        f"{name} from {then['articles']:,} to {now['articles']:,}"
        for name, now in snapshot.domains.items()
        if (then := finished.domains.get(name)) and now["articles"] < then["articles"]
    ]
    if shrinking:
        warnings.warn(
            f"This build has fewer articles than the study: {list_names(shrinking, 4)}. It "
            "replaces those domains when it finishes. To keep the study's articles and add "
            "others, stop it and use --add.",
            XDomainWarning,
            stacklevel=2,
        )


def _look_ahead(request: Request, build: BuildContext) -> None:
    """Refuse what cannot work as soon as the stages so far show it."""
    snapshot, inputs = build.contents.snapshot, request.inputs
    tell = build.runner.progress.tell
    if snapshot.domains and not snapshot.bridges:
        snapshot.bridges = request.bridges_among([*snapshot.domains])
    if any("terms" in s.makes and [s.name] == snapshot.stages[-1:] for s in request.stages):
        if not request.makes_bridges:
            return
        snapshot.bridges = request.bridges_among(_large_enough(snapshot, inputs), tell)
        for later in request.all_stages:
            if later.check:
                later.check(build, inputs)
        if not inputs.vectors:
            measured_plan(request, snapshot, build.runner.cluster.capacity()).check()


def _large_enough(snapshot: Snapshot, inputs: BuildInputs) -> list[str]:
    """The domains to bridge. One stray article must not stop a study of fifty years."""
    small = [name for name, size in snapshot.domains.items() if size["terms"] < FEWEST_TERMS]
    if inputs.settings.domains.pairs or len(snapshot.domains) - len(small) < 2:
        return [*snapshot.domains]
    if small:
        warnings.warn(
            f"Too little text to train on, with under {FEWEST_TERMS} terms: {list_names(small)}. "
            "Their articles can be searched, but they get no vectors. Wider domains would.",
            XDomainWarning,
            stacklevel=2,
        )
    return [name for name in snapshot.domains if name not in small]
