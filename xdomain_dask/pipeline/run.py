"""Running the stages of a build in order, and switching the study over when all are done."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import asdict

from xdomain_dask.errors import InputError, StoreError, warn
from xdomain_dask.execution.cluster import Cluster
from xdomain_dask.execution.jobs import BuildContext
from xdomain_dask.execution.progress import Progress, ShowProgress
from xdomain_dask.execution.runner import Runner
from xdomain_dask.pipeline.planning import measured_plan, quick_plan
from xdomain_dask.pipeline.request import Request
from xdomain_dask.pipeline.stages import KINDS
from xdomain_dask.stages.stage import BuildInputs
from xdomain_dask.stages.text.corpus.checks import describe_losses
from xdomain_dask.store.edits import read_edits
from xdomain_dask.store.lease import LEASE, Lease
from xdomain_dask.store.objects import Objects
from xdomain_dask.store.on_demand import kept_for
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
from xdomain_dask.store.verify import find_faults
from xdomain_dask.text.domains import list_names
from xdomain_dask.version import __version__


def make_runner(
    store: Objects,
    workers: int | None,
    scheduler: str | None,
    progress: ShowProgress,
    *,
    writes: bool = True,
) -> Runner:
    """Its cluster starts on first use. The workers of one that ``writes`` must see the lease."""
    shown, witness = Progress(show=progress), LEASE if writes else None
    cluster = Cluster(store, workers=workers, scheduler=scheduler, tell=shown.tell, witness=witness)
    return Runner(cluster, shown)


def run_build(request: Request, runner: Runner, before: Root) -> None:
    """Build a new snapshot. ``before`` is the root that the request was worked out from."""
    store, inputs = request.store, request.inputs
    with Lease(store, runner.progress.tell) as lease, runner.cluster:
        if root_to_build_on(store) != before or read_edits(store, before) != inputs.edits:
            raise StoreError(f"Another build has just changed {store}. Run this again.")
        if not before.snapshots:
            quick_plan(request, runner.cluster.capacity()).check()
        snapshot = Snapshot(__version__, asdict(inputs.settings))
        if inputs.source and inputs.source.added_to:  # The input flags hold for the new files.
            snapshot.settings["input"] = inputs.source.already.settings["input"]
        earlier = [Contents(store, old) for old in (*before.snapshots, *before.retired)]
        stored = stored_folders(store, KINDS)
        build = BuildContext(Contents(store, snapshot), runner, earlier, stored=stored)
        if inputs.vectors:
            snapshot.bridges = request.bridges_among([*inputs.vectors])

        def record(finished: Snapshot | None, building: Snapshot | None) -> Root:
            retired = [old for old in before.left_behind_by(snapshot) if old is not finished]
            if finished is not snapshot:  # It may yet fail, so it displaces nothing.
                retired += [old for old in before.retired if old not in retired]
            lease.check()
            write_root(store, root := Root(finished, building, retired))
            return root

        def goes_over_old_ground() -> bool:
            """An unfinished study must go on answering while its stages are only checked."""
            old = None if before.finished else before.building
            return bool(old and old.includes(snapshot) and len(old.stages) > len(snapshot.stages))

        def record_progress() -> None:
            """Show `status` how far the build is, but never for input that may yet be refused."""
            if not before.current or (snapshot.stages and not goes_over_old_ground()):
                record(before.finished, snapshot)

        record_progress()
        try:
            for stage in request.stages:
                with runner.progress.stage(stage.name):
                    stage.run_in(build, inputs)
                    if not snapshot.stages:
                        _check_domains(request, build, before.current)
                    if "terms" in stage.makes and request.makes_bridges:
                        _check_vocabularies(request, build)
                snapshot.stages.append(stage.name)
                record_progress()
        except BaseException:
            with suppress(StoreError):
                record_progress()
            raise
        if request.stages == request.all_stages:
            root = record(snapshot, None)
            unused = unused_among(stored_folders(store, KINDS), [snapshot, *root.retired])
            kept = {a.folder for a in kept_for(build.contents) if not find_faults([a])}
            store.each(store.delete, [folder for folder in unused if folder not in kept])
        elif before.finished and before.finished.includes(snapshot):
            record(before.finished, None)


def _check_domains(request: Request, build: BuildContext, current: Snapshot | None) -> None:
    """Refuse domains that cannot be bridged, or that lack some of the study's articles."""
    snapshot, inputs = build.contents.snapshot, request.inputs
    snapshot.bridges = request.bridges_among([*snapshot.domains])
    if current is None:
        return
    study = Contents(request.store, current)
    if lost := describe_losses(study, build.contents, inputs.edits.removed_keys):
        if not inputs.replace:
            raise InputError(
                f"This build would drop {lost}. The study is unchanged. To keep its articles and "
                "add others, use --add. To drop them, use --replace."
            )
        build.runner.progress.tell(f"This build drops {lost}.")
    if leaving := [name for name in current.domains if name not in snapshot.domains]:
        build.runner.progress.tell(
            f"{list_names(leaving)} will leave the study. Their artifacts are kept, so building "
            "them again trains nothing, and `xdomain prune` frees the space."
        )


def _check_vocabularies(request: Request, build: BuildContext) -> None:
    """Refuse what cannot work, before any time goes into training."""
    snapshot, inputs, runner = build.contents.snapshot, request.inputs, build.runner
    snapshot.bridges = request.bridges_among(_large_enough(snapshot, inputs), runner.progress.tell)
    for stage in request.all_stages:
        if stage.check:
            stage.check(build, inputs)
    if not inputs.vectors:
        measured_plan(request, snapshot, runner.cluster.capacity()).check()


def _large_enough(snapshot: Snapshot, inputs: BuildInputs) -> list[str]:
    """The domains to bridge. One stray article must not stop a study of fifty years."""
    small = [name for name, size in snapshot.domains.items() if size["terms"] < FEWEST_TERMS]
    if inputs.settings.domains.pairs or len(snapshot.domains) - len(small) < 2:
        return [*snapshot.domains]
    if small:
        warn(
            f"Too little text to train on, with under {FEWEST_TERMS} terms: {list_names(small)}. "
            "Their articles can be searched, but they get no vectors. Wider domains would."
        )
    return [name for name in snapshot.domains if name not in small]
