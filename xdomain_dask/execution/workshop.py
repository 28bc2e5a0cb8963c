"""What stages work with: resumable jobs whose parts run as Dask tasks."""

from __future__ import annotations

import queue
import threading
import time
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor, as_completed
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, TypeVar

from xdomain_dask.errors import ClusterError, XDomainError
from xdomain_dask.execution.cluster import Cluster
from xdomain_dask.execution.progress import Progress
from xdomain_dask.store.artifact import Artifact
from xdomain_dask.store.checksums import Json
from xdomain_dask.store.draft import Draft, Part
from xdomain_dask.store.root import Contents

if TYPE_CHECKING:
    from distributed import Future

T = TypeVar("T")
R = TypeVar("R")

POLL_SECONDS = 0.2
HEALTH_CHECK_SECONDS = 5.0
JOBS_AT_ONCE = 64


@dataclass(frozen=True, repr=False)
class Task:
    """``write(part, *extra)`` stores one part's objects, and returns figures for its receipt.

    It has no ``repr``, since Dask logs those and ``write`` may hold credentials.
    """

    part: Part
    write: Callable[..., Json | None]

    def __call__(self, *extra: Any) -> Json | XDomainError:
        try:
            return self.part.finish(self.write(self.part, *extra) or {})
        except XDomainError as error:
            return error  # Raised in the client. Raising here would log a traceback too.


@dataclass
class Runner:
    """Waits for tasks on a cluster, with progress, until it is told to stop."""

    cluster: Cluster
    progress: Progress
    _stopped: threading.Event = field(default_factory=threading.Event, init=False)

    def submit(self, name: str, calls: Sequence[Callable[[], Any]], priority: int = 0) -> list[Any]:
        """Run ``calls`` on the cluster, where the dashboard shows them as ``name``."""
        self._check_stopped()
        return self.gather(
            [
                self.cluster.client.submit(
                    call, key=f"{name}-{uuid.uuid4().hex}", priority=priority
                )
                for call in calls
            ]
        )

    def gather(self, futures: Sequence[Future]) -> list[Any]:
        """The futures' results, in order. The first failure cancels the rest."""
        self.progress.update(planned=len(futures))
        finished: queue.SimpleQueue[Future] = queue.SimpleQueue()
        for future in futures:
            future.add_done_callback(finished.put)
        results = {}
        try:
            for _ in futures:
                future = self._next(finished)
                results[future.key] = _result_of(future)
                self.progress.update(done=1)
        finally:
            for future in futures:
                future.release()
        return [results[future.key] for future in futures]

    def each(self, action: Callable[[T], R], items: Iterable[T]) -> list[R]:
        """Apply ``action`` to the items side by side, so that their tasks share the cluster."""
        with ThreadPoolExecutor(JOBS_AT_ONCE, thread_name_prefix="job") as pool:
            try:
                running = [pool.submit(action, item) for item in items]
                for future in as_completed(running):
                    future.result()
            except BaseException:
                self._stopped.set()
                pool.shutdown(cancel_futures=True)
                raise
        return [future.result() for future in running]

    def _next(self, finished: queue.SimpleQueue[Future]) -> Future:
        checked = time.monotonic()
        while True:
            self._check_stopped()
            try:
                return finished.get(timeout=POLL_SECONDS)
            except queue.Empty:
                if time.monotonic() - checked > HEALTH_CHECK_SECONDS:
                    self.cluster.check_alive()
                    checked = time.monotonic()

    def _check_stopped(self) -> None:
        if self._stopped.is_set():
            raise CancelledError


class Job:
    """The making of one artifact."""

    def __init__(self, draft: Draft, runner: Runner) -> None:
        self.draft = draft
        self.scratch: list[str] = []
        self._runner = runner
        self._expected = False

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
        tasks = [
            Task(self.draft.part(name), write)
            for name, write in parts.items()
            if name not in self.draft.receipts
        ]
        if self._expected:
            self._runner.progress.update(planned=-len(tasks))
        for receipt in self._runner.submit(self.draft.kind, tasks, priority):
            self.draft.add(receipt)
        return [self.draft.receipts[name]["info"] for name in parts]

    @contextmanager
    def expecting(self, tasks: int) -> Iterator[None]:
        """Let the progress bar know of tasks that will be submitted one after another."""
        self._runner.progress.update(planned=tasks)
        self._expected = True
        try:
            yield
        finally:
            self._expected = False

    def one(self, name: str, write: Callable[[Part], Json | None]) -> Json:
        """:meth:`run` for a single part."""
        return self.run({name: write})[0]

    def here(self, name: str, write: Callable[[Part], Json | None]) -> Json:
        """:meth:`one`, but in this process, for a part whose content is already here."""
        if name not in self.draft.receipts:
            part = self.draft.part(name)
            self.draft.add(part.finish(write(part) or {}))
        return self.draft.receipts[name]["info"]

    def prepare(self, parts: Mapping[str, Callable[[Part], Json | None]]) -> Artifact:
        """Write scratch parts, and return them for later tasks to read."""
        self.run(parts, scratch=True)
        return self.draft.so_far(parts)


@dataclass
class Workshop:
    """The edition being built, and the means to add to it."""

    contents: Contents
    runner: Runner
    earlier: Sequence[Contents] = ()
    # Jobs run side by side. They hold this while they keep a domain's arrays in the client.
    client_memory: threading.Lock = field(default_factory=threading.Lock)

    def make(self, kind: str, name: str, plan: Json, fill: Callable[[Job], Json]) -> Artifact:
        """Add the artifact for ``plan``, calling ``fill`` unless it is already there and intact.

        The plan must hold all that the result depends on: settings, and the checksums of the
        artifacts it is built from. ``fill`` returns the figures for the manifest.
        """
        draft = Draft(self.contents.objects, kind, {"name": name, **plan})
        artifact = draft.finished
        if artifact is None:
            draft.start()
            job = Job(draft, self.runner)
            info = fill(job)
            artifact = draft.finish(info, scratch=job.scratch)
        self.contents.add(kind, name, artifact)
        return artifact

    def each_domain(self, action: Callable[[str], R]) -> list[R]:
        """Apply ``action`` to the domains that some bridge uses."""
        return self.runner.each(action, self.contents.edition.bridged_domains)

    def each_bridge(self, action: Callable[[str, str], R]) -> list[R]:
        return self.runner.each(lambda pair: action(*pair), self.contents.edition.bridges)


def _result_of(future: Future) -> Any:
    from distributed import KilledWorker

    try:
        result = future.result()
    except (KilledWorker, MemoryError):
        raise ClusterError(
            f"The task {future.key} keeps killing its workers, most likely for lack of memory. "
            "Give each worker more (locally, use fewer --workers) and run the same command again."
        ) from None
    except CancelledError:
        raise ClusterError(
            f"The task {future.key} was cancelled, or the scheduler was lost. "
            "Run the same command again: finished parts are kept."
        ) from None
    if isinstance(result, XDomainError):
        raise result
    return result
