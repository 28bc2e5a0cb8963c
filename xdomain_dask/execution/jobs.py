"""What stages work with: resumable jobs whose parts run as Dask tasks."""

from __future__ import annotations

import ctypes
import sys
import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any, TypeVar

import psutil

from xdomain_dask.execution.runner import Runner
from xdomain_dask.store.artifact import Artifact, worker_cache
from xdomain_dask.store.checksums import Json
from xdomain_dask.store.root import Contents
from xdomain_dask.store.verify import faults_among
from xdomain_dask.store.writer import ArtifactWriter, Part, folder_for

R = TypeVar("R")

BYTES_A_CHECK = 256 << 20
# Below this, keeping freed memory is quicker than asking the system for it again.
MOST_IDLE_BYTES = 500 << 20


@dataclass(frozen=True, repr=False)
class Task:
    """``write(part, *extra)`` stores one part's objects, and returns figures for its receipt.

    It has no ``repr``, since Dask logs those and ``write`` may hold credentials.
    """

    part: Part
    write: Callable[..., Json | None]

    def __call__(self, *extra: Any) -> Json:
        worker_cache.enabled = True
        try:
            return self.part.finish(self.write(self.part, *extra) or {})
        finally:
            _release_memory()


def _release_memory() -> None:
    """The allocator keeps what a large task freed, and the next would need its own on top."""
    if sys.platform == "linux" and psutil.Process().memory_info().rss > MOST_IDLE_BYTES:
        with suppress(AttributeError):  # Only glibc has the call, and the habit.
            ctypes.CDLL(None).malloc_trim(0)


class Job:
    """The making of one artifact."""

    def __init__(self, writer: ArtifactWriter, runner: Runner) -> None:
        self.writer = writer
        self.scratch: list[str] = []
        self._asked_for = {"plan"}
        self._runner = runner

    def run(
        self,
        parts: Mapping[str, Callable[[Part], Json | None]],
        *,
        scratch: bool = False,
        priority: int = 0,
    ) -> list[Json]:
        """Write the parts that have no receipt yet, as tasks. Returns every part's figures.

        Scratch parts serve later parts only, and go when the artifact is finished.
        """
        if scratch:
            self.scratch += parts
        self._asked_for.update(parts)
        tasks = [
            Task(self.writer.part(name, is_scratch=name in self.scratch), write)
            for name, write in parts.items()
            if name not in self.writer.receipts
        ]
        for receipt in self._runner.submit(self.writer.kind, tasks, priority):
            self.writer.add(receipt)
        return [self.writer.receipts[name]["info"] for name in parts]

    def one(self, name: str, write: Callable[[Part], Json | None]) -> Json:
        """:meth:`run` for a single part."""
        return self.run({name: write})[0]

    def here(self, name: str, write: Callable[[Part], Json | None]) -> Json:
        """:meth:`one`, but in this process, for a part whose content is already here."""
        self._asked_for.add(name)
        if name not in self.writer.receipts:
            part = self.writer.part(name, is_scratch=name in self.scratch)
            self.writer.add(part.finish(write(part) or {}))
        return self.writer.receipts[name]["info"]

    def prepare(self, parts: Mapping[str, Callable[[Part], Json | None]]) -> Artifact:
        """Write scratch parts, and return them for later tasks to read."""
        self.run(parts, scratch=True)
        return self.writer.so_far(parts)

    def finish(self, info: Json) -> Artifact:
        """Write the manifest, without any parts from an attempt that cut the work otherwise."""
        left_over = self.writer.receipts.keys() - self._asked_for
        return self.writer.finish(info, scratch=[*self.scratch, *left_over])


@dataclass
class BuildContext:
    """The snapshot being built, and the means to add to it."""

    contents: Contents
    runner: Runner
    earlier: Sequence[Contents] = ()
    # The running stage's version and parameters, which go into each of its plans.
    code: Json = field(default_factory=dict)
    # The artifacts' folders in the store, if they have been listed.
    stored: set[str] | None = None
    # Jobs run side by side. They hold this while they keep a domain's arrays in the client.
    client_memory: threading.Lock = field(default_factory=threading.Lock)

    def writer(self, kind: str, plan: Json) -> ArtifactWriter:
        """What the store holds so far of the artifact for ``plan``."""
        stored, plan = self.stored, {**plan, "code": self.code}
        is_new = stored is not None and folder_for(kind, plan) not in stored
        if stored is not None:
            stored.add(folder_for(kind, plan))
        return ArtifactWriter(self.contents.objects, kind, plan, is_new=is_new, check=self._faulty)

    def folder_for(self, kind: str, name: str, plan: Json) -> str:
        return folder_for(kind, {"name": name, **plan, "code": self.code})

    def find(self, kind: str, name: str, plan: Json) -> Artifact | None:
        """The artifact for ``plan``, if the store has it whole."""
        return self.writer(kind, {"name": name, **plan}).finished

    def check_intact(self, artifact: Artifact) -> None:
        """Raise if an artifact is damaged that this build needs and cannot make again."""
        for path in self._faulty(artifact.folder, artifact.listed):
            artifact.whole(path)
            raise artifact.damage(path, "fails its checksum")  # A cache still had the object.

    def make(self, kind: str, name: str, plan: Json, fill: Callable[[Job], Json]) -> Artifact:
        """Add the artifact for ``plan``, calling ``fill`` unless it is already there and intact.

        The plan must hold all that the result depends on: settings, and the checksums of the
        artifacts it is built from. ``fill`` returns the figures for the manifest.
        """
        writer = self.writer(kind, {"name": name, **plan})
        artifact = writer.finished
        if artifact is None:
            writer.start()
            job = Job(writer, self.runner)
            artifact = job.finish(fill(job))
        self.contents.add(kind, name, artifact)
        return artifact

    def each_domain(self, action: Callable[[str], R]) -> list[R]:
        """Apply ``action`` to the domains that have vectors."""
        names = [n for n in self.contents.snapshot.domains if self.contents.has("embeddings", n)]
        return self.runner.each(action, names)

    def _faulty(self, folder: str, listed: dict[str, list[Any]]) -> list[str]:
        """The damaged objects. Workers read them, unless starting those would take longer."""
        objects = self.contents.objects
        shares: dict[int, dict[str, list[Any]]] = {}
        total = 0
        for path, entry in listed.items():
            shares.setdefault(total // BYTES_A_CHECK, {})[path] = entry
            total += entry[0]
        if self.runner.cluster.is_own and total < BYTES_A_CHECK:
            return list(faults_among(objects, folder, listed))
        checks = [partial(faults_among, objects, folder, share) for share in shares.values()]
        results = self.runner.submit("check", checks)
        self.runner.progress.update(planned=-len(checks), done=-len(checks))  # They make nothing.
        return [path for faults in results for path in faults]
