"""``prune``: freeing the space of the domains that have left a study."""

from __future__ import annotations

import os
from collections.abc import Mapping
from contextlib import nullcontext
from dataclasses import replace
from typing import Any

from xdomain_dask.errors import DamagedStoreError
from xdomain_dask.execution.progress import Progress
from xdomain_dask.store.artifact import Artifact
from xdomain_dask.store.lease import Lease
from xdomain_dask.store.objects import Objects
from xdomain_dask.store.root import (
    Contents,
    read_root,
    unused_among,
    write_root,
)


def prune(
    store: str | os.PathLike[str],
    *,
    dry_run: bool = False,
    storage_options: Mapping[str, Any] | None = None,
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
        kept = {a.folder: a for old in root.retired for a in Contents(objects, old)}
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
