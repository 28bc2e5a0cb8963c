"""Reading stored objects back and comparing them with their manifests."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from xdomain_dask.store.artifact import MANIFEST, Artifact, fault_in
from xdomain_dask.store.objects import Objects


def faults_among(objects: Objects, folder: str, listed: dict[str, list[Any]]) -> dict[str, str]:
    """Path → fault, for the listed objects that are missing or altered."""
    paths = list(listed)
    faults = objects.each(
        lambda path: fault_in(objects.get(f"{folder}/{path}"), *listed[path]), paths
    )
    return {path: fault for path, fault in zip(paths, faults, strict=True) if fault}


def find_faults(artifacts: Iterable[Artifact]) -> dict[str, str]:
    """Path from the study's root → fault, over whole artifacts."""
    all_faults: dict[str, str] = {}
    for artifact in artifacts:
        objects, folder = artifact.objects, artifact.folder
        faults = faults_among(objects, folder, {MANIFEST: [None, artifact.checksum]})
        faults = faults or faults_among(objects, folder, artifact.listed)
        all_faults |= {f"{folder}/{path}": fault for path, fault in faults.items()}
    return all_faults
