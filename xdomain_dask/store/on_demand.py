"""Artifacts for a pair of domains that a question makes, and keeps in the study for the next.

No snapshot lists them, so keeping one needs no lease and changes no fingerprint. A reader finds
one by its plan, which names its folder. A study that cannot be written to has them in memory.
"""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field

from cachetools import LRUCache

from xdomain_dask.errors import StoreError
from xdomain_dask.store.artifact import MANIFEST, PLAN, Artifact, objects_in
from xdomain_dask.store.checksums import Json, seal, unseal
from xdomain_dask.store.objects import Objects
from xdomain_dask.store.root import Contents, Snapshot, stored_folders, unused_among
from xdomain_dask.store.verify import find_faults
from xdomain_dask.store.writer import ArtifactWriter, Part, folder_for

KINDS = ("mappings", "rankings")

# By store and folder. A worker's tasks open the same pair again and again.
_not_kept: LRUCache[tuple[str, str], Artifact] = LRUCache(16)
_lock = threading.Lock()


def pair_plan(
    contents: Contents, pair: Iterable[str], kinds: Iterable[str], settings: Iterable[str]
) -> Json:
    """What work rests on that reads these kinds of artifact and these groups of settings."""
    pair = list(pair)
    return {
        "pair": pair,
        "built_on": {
            kind: [contents.get(kind, d).checksum if contents.has(kind, d) else None for d in pair]
            for kind in kinds
        },
        "settings": {group: contents.snapshot.settings[group] for group in settings},
    }


def as_built(plan: Json, name: str, version: int) -> Json:
    """With what a stage adds to its plans, so that a build reuses what a question has kept."""
    return plan | {"name": name, "code": {"version": version, "parameters": {}}}


def find(objects: Objects, kind: str, plan: Json) -> Artifact | None:
    """The artifact for ``plan``, if an earlier question has made it."""
    folder = folder_for(kind, plan)
    with _lock:
        held = _not_kept.get((objects.url, folder))
    return held or _stored(objects, folder)


def make(objects: Objects, kind: str, plan: Json, write: Callable[[Part], Json]) -> Artifact:
    """Make the artifact in memory, and then keep it in the store if that can be written to."""
    memory = _InMemory("memory")
    writer = ArtifactWriter(memory, kind, plan, is_new=True)
    writer.start()
    part = writer.part(kind)
    writer.add(part.finish(info := write(part)))
    manifest = seal({"info": info, "parts": writer.receipts})
    paths = [f"{writer.folder}/{path}" for path in objects_in(writer.receipts)]
    with suppress(StoreError):
        objects.each(lambda path: objects.put(path, memory.held[path]), paths)
        objects.put(f"{writer.folder}/{MANIFEST}", manifest)
        if kept := _stored(objects, writer.folder):  # A right to write need not be one to read.
            return kept
    with _lock:
        held = Artifact.with_manifest(memory, writer.folder, manifest)
        return _not_kept.setdefault((objects.url, writer.folder), held)


def is_kept(artifact: Artifact) -> bool:
    return not isinstance(artifact.objects, _InMemory)


def kept_for(contents: Contents) -> list[Artifact]:
    """Those that questions have kept, and whose domains have not changed since."""

    def if_current(folder: str) -> Artifact | None:
        plan = unseal(contents.objects.get(f"{folder}/{PLAN}")) or {}
        if "pair" not in plan:
            return None
        now = pair_plan(contents, plan["pair"], plan["built_on"], plan["settings"])
        return _stored(contents.objects, folder) if plan | now == plan else None

    return list(filter(None, contents.objects.each(if_current, _unlisted(contents, ()))))


def faults_in_kept(contents: Contents, others: Iterable[Snapshot]) -> dict[str, str]:
    """Path → fault. A folder with no manifest is none, since the next question fills it."""
    objects = contents.objects
    faults: dict[str, str] = {}
    for folder in _unlisted(contents, others):
        if artifact := _stored(objects, folder):
            faults |= find_faults([artifact])
        elif objects.get(f"{folder}/{MANIFEST}") is not None:
            faults[f"{folder}/{MANIFEST}"] = "fails its checksum"
    return faults


def _unlisted(contents: Contents, others: Iterable[Snapshot]) -> list[str]:
    if contents.objects.is_on_web:
        return []
    try:
        return unused_among(stored_folders(contents.objects, KINDS), [contents.snapshot, *others])
    except StoreError:  # A public bucket may refuse to be listed.
        return []


def _stored(objects: Objects, folder: str) -> Artifact | None:
    # A bucket that may not be listed answers "forbidden" for an object that is not there.
    with suppress(StoreError):
        if (data := objects.get(f"{folder}/{MANIFEST}")) and unseal(data):
            return Artifact.with_manifest(objects, folder, data)
    return None


@dataclass(frozen=True)
class _InMemory(Objects):
    held: dict[str, bytes] = field(default_factory=dict, repr=False, compare=False)

    def get(self, path: str) -> bytes | None:
        return self.held.get(path)

    def get_range(self, path: str, start: int, stop: int) -> bytes:
        return self.held[path][start:stop]

    def put(self, path: str, data: bytes) -> None:
        self.held[path] = data
