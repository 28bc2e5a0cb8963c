"""Getting a Dask client: the caller's, a scheduler's, or a local cluster of our own."""

from __future__ import annotations

import gc
import logging
import pkgutil
import sys
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from xdomain_dask.errors import ClusterError, SettingsError
from xdomain_dask.execution.local import local_capacity, local_client
from xdomain_dask.execution.watch import Watch
from xdomain_dask.execution.workers import (
    Capacity,
    Worker,
    describe_workers,
    reassign_tasks,
    usable_share,
)
from xdomain_dask.store.objects import Objects
from xdomain_dask.urls import protocol_of, redact
from xdomain_dask.version import __version__

if TYPE_CHECKING:
    from distributed import Client

CONNECT_SECONDS = 10
# Looked up by a function of the standard library, which runs where the package is missing.
VERSION = "xdomain_dask.version:__version__"
TLS_REMEDY = "the files in " + ", ".join(
    f"DASK_DISTRIBUTED__COMM__TLS__{name}" for name in ("CA_FILE", "CLIENT__CERT", "CLIENT__KEY")
)

LOCAL_CONFIG = {
    # Results are receipts, so there is nothing to spill and a paused worker would never go on.
    "distributed.worker.memory.target": False,
    "distributed.worker.memory.spill": False,
    "distributed.worker.memory.pause": False,
    # By default, a worker that is restarting 15 s after any death of its own is closed for good.
    "distributed.deploy.lost-worker-timeout": "365d",
    # Tasks take seconds. One that waits at a busy worker could have gone to the first idle one.
    "distributed.scheduler.worker-saturation": 1.0,
    # Both sample every thread's stack, taking the GIL from the work.
    "distributed.worker.profile.enabled": False,
    "distributed.admin.system-monitor.gil.enabled": False,
    # By default, every process wakes 50 times a second only to check that it is awake.
    "distributed.admin.tick.interval": "500ms",
    # Arrays of some megabytes come and go all the time. Returning each to the system is slow.
    "distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": 1 << 28,
    "distributed.nanny.pre-spawn-environ.MALLOC_MMAP_THRESHOLD_": 1 << 25,
    "distributed.nanny.pre-spawn-environ.ARROW_DEFAULT_MEMORY_POOL": "system",
}


class Cluster:
    """A context that connects on first use, so a build with nothing to do starts no process.

    ``witness`` names an object in ``store`` that every worker must be able to read.
    """

    def __init__(
        self,
        store: Objects,
        *,
        workers: int | None,
        scheduler: str | None,
        tell: Callable[[str], None],
        witness: str | None = None,
    ) -> None:
        if workers is not None and scheduler is not None:
            raise SettingsError("Give --workers or --scheduler, not both.")
        if workers is not None and workers < 1:
            raise SettingsError(f"--workers must be at least 1, not {workers}.")
        self._store, self._witness = store, witness
        self._workers, self._scheduler = workers, scheduler
        self._tell = tell
        self._callers_client = None if workers or scheduler else _callers_client()
        self._client: Client | None = None
        self._failure: BaseException | None = None
        self._lock = threading.Lock()
        self._closing = ExitStack()
        self._watch = Watch(tell)
        self._checking = threading.Lock()
        self._usable_shares: dict[str, float] = {}

    def __enter__(self) -> Cluster:
        return self

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._closing.close()

    @property
    def is_own(self) -> bool:
        return self._scheduler is None and self._callers_client is None

    @property
    def client(self) -> Client:
        with self._lock:
            if self._failure:
                raise self._failure
            if self._client is None:
                try:
                    self._client = self._start() if self.is_own else self._connect()
                except BaseException as failure:
                    self._failure = failure
                    raise
                if self._client.dashboard_link:
                    self._tell(f"Dashboard: {self._client.dashboard_link}")
            return self._client

    def capacity(self) -> Capacity:
        return local_capacity(self._workers) if self.is_own else Capacity.of(self.workers())

    def workers(self) -> list[Worker]:
        """The workers that are there now. Raises if one of them is unfit."""
        return self._checked_workers(self.client)

    def check_alive(self) -> list[Worker]:
        """The workers. Raises if tasks can no longer run, rather than wait for them for ever."""
        client = self.client
        if client.status != "running":
            raise ClusterError(
                "The connection to the Dask scheduler was lost. "
                "Run the same command again: finished parts are kept."
            )
        workers = self.workers()
        if stuck := self._watch.check(workers):
            _on_scheduler(client, reassign_tasks, stuck)
        return workers

    def _start(self) -> Client:
        import dask

        # First, since it imports `distributed`, whose defaults must be there to come back to.
        capacity = self.capacity()
        self._closing.enter_context(dask.config.set(LOCAL_CONFIG))
        # memory:// lives in this process alone.
        processes = protocol_of(self._store.url) != "memory"
        return self._closing.enter_context(local_client(capacity, processes=processes))

    def _connect(self) -> Client:
        client = self._callers_client or self._closing.enter_context(
            _client_of(str(self._scheduler))
        )
        # The scheduler unpickles every task, so it needs the package as much as the workers do.
        try:
            version = client.run_on_scheduler(pkgutil.resolve_name, VERSION)
        except ImportError as error:
            version = error
        _check_version("The scheduler", version)
        if not self._checked_workers(client):
            self._wait_for_a_worker(client)
        return client

    def _wait_for_a_worker(self, client: Client) -> None:
        # An adaptive cluster starts workers only for tasks that wait.
        demand = client.submit(int, key=f"start-{uuid.uuid4().hex}")
        try:
            while not (workers := self._checked_workers(client)):
                self._watch.check(workers)
                time.sleep(0.2)
            self._watch.check(workers)
        finally:
            demand.release()

    def _checked_workers(self, client: Client) -> list[Worker]:
        """Checks the workers not seen before: on a batch system, most join after the start."""
        workers: list[Worker] = _on_scheduler(client, describe_workers)
        if self.is_own:
            return workers
        with self._checking:
            new = [
                worker.address for worker in workers if worker.address not in self._usable_shares
            ]
            for worker, version in _ask(client, new, pkgutil.resolve_name, VERSION).items():
                _check_version(f"The worker {worker}", version)
            if self._witness:
                self._check_store(_ask(client, new, self._store.get, self._witness))
            answers = _ask(client, new, usable_share).items()
            self._usable_shares |= {w: share for w, share in answers if isinstance(share, float)}
        return [replace(w, usable_share=self._usable_shares.get(w.address, 1.0)) for w in workers]

    def _check_store(self, read: dict[str, Any]) -> None:
        for worker, seen in read.items():
            if not isinstance(seen, bytes):
                raise ClusterError(
                    f"The worker {worker} cannot use the store {self._store}. "
                    + (str(seen) if seen else "Use a bucket, or a folder that they all mount.")
                )


def _on_scheduler(client: Client, call: Callable[..., Any], *arguments: Any) -> Any:
    try:
        # On the client's own loop, since the blocking call has no time limit.
        return client.sync(client.run_on_scheduler, call, *arguments, callback_timeout=60)
    except (OSError, AttributeError, RuntimeError) as error:
        raise ClusterError(
            f"The Dask scheduler no longer answers ({error}). "
            "Run the same command again: finished parts are kept."
        ) from None


@contextmanager
def _client_of(address: str) -> Iterator[Client]:
    from distributed import Client
    from distributed.utils import silence_logging_cmgr

    # Dask logs tracebacks when it loses its scheduler. We say so in one line.
    with silence_logging_cmgr(logging.CRITICAL):
        try:
            client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError, TypeError, RuntimeError) as error:
            lacks_keys = address.startswith("tls://") and isinstance(error, TypeError)
            cause = "no certificate is set" if lacks_keys else redact(str(error), address)
        else:
            with client:
                yield client
            return
        gc.collect()  # A half-made client that is left until exit hangs there, then complains.
    remedy = TLS_REMEDY if address.startswith("tls://") else "the address (tcp:// or tls://)"
    raise ClusterError(
        f"Cannot reach a Dask scheduler at {address} ({cause}). Check that it runs, and {remedy}."
    )


def _ask(
    client: Client, workers: list[str], call: Callable[..., Any], *arguments: str
) -> dict[str, Any]:
    """Each worker's result or exception. One that has just left is not at fault."""
    answers = client.run(call, *arguments, workers=workers, on_error="return") if workers else {}
    return {w: answer for w, answer in answers.items() if not isinstance(answer, OSError)}


def _check_version(who: str, version: str | Exception) -> None:
    if version != __version__:
        has = f"has xdomain-dask {version}"
        if isinstance(version, Exception):
            has = f"does not have xdomain-dask ({version})"
        raise ClusterError(
            f"{who} {has}, and this client has {__version__}. "
            "Install the same version on the scheduler and on every worker."
        )


def _callers_client() -> Client | None:
    if "distributed" not in sys.modules:
        return None
    from distributed import Client

    try:
        return Client.current()
    except ValueError:
        return None
