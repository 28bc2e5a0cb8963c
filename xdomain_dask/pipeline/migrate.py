"""``upgrade`` and ``prune``: changing a study with no input files and no training."""

from __future__ import annotations

import os
from collections.abc import Mapping
from contextlib import nullcontext
from copy import deepcopy
from dataclasses import replace
from typing import Any

from xdomain_dask.config import Settings
from xdomain_dask.errors import DamagedStoreError, NotBuiltError, SettingsError
from xdomain_dask.execution.cluster import Cluster
from xdomain_dask.execution.jobs import BuildContext
from xdomain_dask.execution.progress import Progress
from xdomain_dask.execution.runner import Runner
from xdomain_dask.pipeline.request import tokenizer_for
from xdomain_dask.pipeline.stages import KINDS, stages_for
from xdomain_dask.stages.pairs.mappings import has_own_anchors
from xdomain_dask.stages.stage import BuildInputs, Stage
from xdomain_dask.store.artifact import Artifact
from xdomain_dask.store.lease import LEASE, Lease
from xdomain_dask.store.objects import Objects
from xdomain_dask.store.root import (
    FORMAT_VERSION,
    Contents,
    read_root,
    stored_folders,
    unused_among,
    write_root,
)
from xdomain_dask.study.study import Study
from xdomain_dask.text.tokens import Split

Path = str | os.PathLike[str]


def upgrade(
    store: Path,
    *,
    tokenizer: str | Split | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    storage_options: Mapping[str, Any] | None = None,
    progress: bool = True,
) -> Study:
    """Add to a finished study whatever this release makes and the study lacks or has stale.

    It works from the stored text, and keeps the words and vectors as they are. Afterwards the
    study has the current format, which earlier releases do not open.

    Parameters
    ----------
    tokenizer
        The function that the study was built with, if it was your own.
    workers, scheduler, storage_options, progress
        As for ``build``.
    """
    objects, shown = Objects.at(store, storage_options), Progress(show=progress)
    read_root(objects)  # Before a lease is written where there may be no study.
    cluster = Cluster(objects, workers=workers, scheduler=scheduler, tell=shown.tell, witness=LEASE)
    with Lease(objects, shown.tell) as lease, cluster:
        root = read_root(objects)
        if root.finished is None:
            raise NotBuiltError(
                f"{objects} has no finished build to upgrade. Run its build command again."
            )
        snapshot = deepcopy(root.finished)
        settings = Settings.stored(snapshot.settings)
        given = BuildInputs(settings, tokenizer_for(settings, tokenizer))
        if given.tokenizer.name != settings.corpus.tokenizer:
            raise SettingsError(
                f"The study was built with the tokenizer {settings.corpus.tokenizer}. Pass that."
            )
        shop = BuildContext(
            Contents(objects, snapshot),
            Runner(cluster, shown),
            [Contents(objects, root.finished)],
            stored=stored_folders(objects, KINDS),
            is_upgrade=True,
        )
        stages = stages_for(ready_vectors="catalog" not in snapshot.artifacts)
        for kind in snapshot.artifacts.keys() - _kinds_to_keep(stages, shop.contents):
            del snapshot.artifacts[kind]  # Its stage finds it again, unless it is stale.
        for stage in stages[1:]:  # The first reads the input.
            if "embeddings" not in stage.makes:
                with shown.stage(stage.name):
                    stage.run_in(shop, given)
        snapshot.stages = [stage.name for stage in stages]
        if snapshot != root.finished or root.format_version < FORMAT_VERSION:
            lease.check()
            write_root(objects, new := replace(root, finished=snapshot))
            stale = unused_among(root.finished.folders, [*new.snapshots, *new.retired])
            objects.each(objects.delete, stale)
    return Study(objects, tokenizer)


def _kinds_to_keep(stages: list[Stage], study: Contents) -> set[str]:
    """The vectors and all that they are built on; and maps from anchors that only the user has."""
    kinds = {"embeddings"}
    for stage in reversed(stages):
        if kinds & {*stage.makes}:
            kinds |= {*stage.makes, *stage.needs}
    if has_own_anchors(study):
        kinds |= {"mappings", "hierarchy"}
    return kinds


def prune(
    store: Path, *, dry_run: bool = False, storage_options: Mapping[str, Any] | None = None
) -> dict[str, Any]:
    """Delete what a study keeps of the domains that have left it. No answer changes.

    Building those domains again then needs their files, and trains them anew.

    Parameters
    ----------
    dry_run
        Only say what would be deleted.

    Returns
    -------
    dict
        The names of those ``domains``, and the numbers of ``artifacts`` and of their ``bytes``.
    """
    objects = Objects.at(store, storage_options)
    read_root(objects)
    with nullcontext() if dry_run else Lease(objects, Progress(show=True).tell):
        root = read_root(objects)
        kept = {each.folder: each for old in root.retired for each in Contents(objects, old)}
        folders = unused_among(kept, root.snapshots)
        size = sum(objects.each(_size, [kept[folder] for folder in folders]))
        if root.retired and not dry_run:
            write_root(objects, replace(root, retired=[]))
            objects.each(objects.delete, folders)
    return {"domains": root.retired_domains, "artifacts": len(folders), "bytes": size}


def _size(artifact: Artifact) -> int:
    try:
        return sum(size for size, _ in artifact.listed.values())
    except DamagedStoreError:
        return 0
