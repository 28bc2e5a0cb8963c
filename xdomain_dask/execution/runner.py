"""Submitting tasks to the cluster, and waiting for them."""

from __future__ import annotations

import pickle
import queue
import threading
import time
import uuid
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor, as_completed
from dataclasses import dataclass, field
from itertools import islice
from typing import TYPE_CHECKING, Any, TypeVar

import cloudpickle

from xdomain_dask.errors import ClusterError, XDomainError
from xdomain_dask.execution.cluster import Cluster
from xdomain_dask.execution.progress import Progress
from xdomain_dask.execution.watch import waiting_for

if TYPE_CHECKING:
    from distributed import Future

T = TypeVar("T")
R = TypeVar("R")

# Short enough for Ctrl-C to be felt at once.
POLL_SECONDS = 0.2
# Each check is a call to the scheduler.
HEALTH_CHECK_SECONDS = 5.0
# Each job is a thread of the client, which mostly waits.
JOBS_AT_ONCE = 64


@dataclass
class Runner:
    """Waits for tasks on a cluster, with progress, until it is told to stop."""

    cluster: Cluster
    progress: Progress
    _stopped: threading.Event = field(default_factory=threading.Event, init=False)
    _keys: set[Hashable] = field(default_factory=set, init=False)
    _checking: threading.Lock = field(default_factory=threading.Lock, init=False)
    _checked: float = field(default_factory=time.monotonic, init=False)

    def submit(self, name: str, calls: Sequence[Callable[[], Any]], priority: int = 0) -> list[Any]:
        """Run ``calls`` on the cluster, where the dashboard shows them as ``name``."""
        self._check_stopped()
        return self.gather([self.start(name, call, priority=priority) for call in calls])

    def feed(self, name: str, calls: Sequence[Callable[[], Any]]) -> list[Any]:
        """:meth:`submit` for calls that carry data, which goes out as the workers need it.

        The scheduler keeps each call until it is done. Scattered data would die with its worker.
        """
        import dask

        self.progress.update(planned=len(calls))
        futures = (self.start(name, call) for call in calls)
        at_once = 2 * self.cluster.capacity().threads  # Imports `distributed` first.
        with dask.config.set({"distributed.admin.large-graph-warning-threshold": "100GB"}):
            return self._results(futures, at_once=at_once, counted=1)

    def start(
        self,
        name: str,
        call: Callable[..., Any],
        *arguments: Any,
        priority: int = 0,
        workers: Sequence[str] = (),
    ) -> Future:
        """Submit one task, to ``workers`` while any is there. It gets its futures' results."""
        self._check_stopped()
        key = f"{name}-{uuid.uuid4().hex}"
        self._keys.add(key)
        where = {"workers": list(workers), "allow_other_workers": True} if workers else {}
        task = _PrivateTask(call)
        return self.cluster.client.submit(task, *arguments, key=key, priority=priority, **where)

    def gather(self, futures: Sequence[Future], *, counted: bool = True) -> list[Any]:
        """The futures' results, in order. The first failure cancels the rest."""
        self.progress.update(planned=counted * len(futures))
        return self._results(iter(futures), at_once=len(futures), counted=counted)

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

    def _results(self, futures: Iterator[Future], *, at_once: int, counted: int) -> list[Any]:
        finished: queue.SimpleQueue[Future] = queue.SimpleQueue()
        taken: list[Future] = []
        results: dict[Hashable, Any] = {}
        try:
            while True:
                for future in islice(futures, at_once - len(taken) + len(results)):
                    self._keys.add(future.key)
                    future.add_done_callback(finished.put)
                    taken.append(future)
                if len(results) == len(taken):
                    return [results[future.key] for future in taken]
                future = self._next(finished)
                results[future.key] = _result_of(future)
                future.release()
                self.progress.update(done=counted)
        finally:
            for future in taken:
                future.release()

    def _next(self, finished: queue.SimpleQueue[Future]) -> Future:
        while True:
            self._check_stopped()
            try:
                return finished.get(timeout=POLL_SECONDS)
            except queue.Empty:
                self._check_cluster()

    def _check_cluster(self) -> None:
        with self._checking:
            if time.monotonic() - self._checked > HEALTH_CHECK_SECONDS:
                self.progress.waiting(waiting_for(self.cluster.check_alive(), self._keys))
                self._checked = time.monotonic()

    def _check_stopped(self) -> None:
        if self._stopped.is_set():
            raise CancelledError


class _SealedError(Exception):
    """Carries a task's error to the client. Dask's logs and dashboard show only its type."""

    def __init__(self, error: BaseException) -> None:
        super().__init__(error)
        self.error = error

    def __repr__(self) -> str:
        return f"{type(self.error).__name__} (the client has the message)"

    __str__ = __repr__


@dataclass(frozen=True, repr=False)
class _PrivateTask:
    """A task whose arguments and errors, which may quote articles or keys, Dask cannot show."""

    call: Callable[..., Any]

    def __call__(self, *arguments: Any) -> Any:
        try:
            return self.call(*arguments)
        except XDomainError as error:
            return error  # The client raises it. Raising it here would log a traceback too.
        except Exception as error:
            sealed = _SealedError(_picklable(error)).with_traceback(error.__traceback__)
        raise sealed


def _picklable(error: Exception) -> Exception:
    try:
        return pickle.loads(cloudpickle.dumps(error))
    except Exception:
        return RuntimeError(repr(error))


def _result_of(future: Future) -> Any:
    from distributed import KilledWorker

    try:
        try:
            result = future.result()
        except _SealedError as sealed:
            raise sealed.error.with_traceback(sealed.__traceback__) from None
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
