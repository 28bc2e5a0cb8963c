"""Getting a Dask client: the caller's, a scheduler's, or a local cluster of our own."""

from __future__ import annotations

import logging
import sys
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from xdomain_dask.errors import ClusterError, SettingsError
from xdomain_dask.store.objects import Objects
from xdomain_dask.urls import protocol_of, redact
from xdomain_dask.version import __version__

if TYPE_CHECKING:
    from distributed import Client

CONNECT_SECONDS = 10
WORKER_WAIT_SECONDS = 300

LOCAL_CONFIG = {
    # Results are receipts, so there is nothing to spill and a paused worker would never go on.
    "distributed.worker.memory.target": False,
    "distributed.worker.memory.spill": False,
    "distributed.worker.memory.pause": False,
    # Both sample every thread's stack, taking the GIL from the work.
    "distributed.worker.profile.enabled": False,
    "distributed.admin.system-monitor.gil.enabled": False,
    # Arrays of some megabytes come and go all the time. Returning each to the system is slow.
    "distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": 1 << 28,
    "distributed.nanny.pre-spawn-environ.MALLOC_MMAP_THRESHOLD_": 1 << 25,
}


@dataclass(frozen=True)
class Capacity:
    """What a cluster offers. ``memory`` is bytes for each thread, or None if unlimited."""

    threads: int
    threads_on_one_host: int
    memory: int | None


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
        self._callers = None if workers or scheduler else _callers_client()
        self._client: Client | None = None
        self._failure: BaseException | None = None
        self._lock = threading.Lock()
        self._closing = ExitStack()
        self._last_seen_a_worker = time.monotonic()

    def __enter__(self) -> Cluster:
        return self

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._closing.close()

    @property
    def is_own(self) -> bool:
        return self._scheduler is None and self._callers is None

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

    @property
    def planned_threads(self) -> int:
        """How many tasks to plan for at once, without connecting. Another's cluster may grow."""
        return self.capacity().threads if self.is_own else sys.maxsize

    def capacity(self) -> Capacity:
        if self.is_own:
            from dask.system import CPU_COUNT
            from distributed.system import MEMORY_LIMIT

            workers = self._workers or CPU_COUNT
            return Capacity(workers, workers, MEMORY_LIMIT // workers)
        found = list(self._worker_details(self.client).values())
        by_host: Counter[str] = Counter()
        for worker in found:
            by_host[worker["host"]] += worker["nthreads"]
        limits = [w["memory_limit"] // w["nthreads"] for w in found if w["memory_limit"]]
        return Capacity(
            by_host.total() or 1, min(by_host.values(), default=1), min(limits, default=None)
        )

    def check_alive(self) -> None:
        """Raise if tasks can no longer run, rather than wait for them for ever."""
        if self.client.status != "running":
            raise ClusterError(
                "The connection to the Dask scheduler was lost. "
                "Run the same command again: finished parts are kept."
            )
        if self._worker_details(self.client):
            self._last_seen_a_worker = time.monotonic()
        elif time.monotonic() - self._last_seen_a_worker > WORKER_WAIT_SECONDS:
            raise _no_workers()

    def _start(self) -> Client:
        import dask
        from distributed import Client, LocalCluster

        enter = self._closing.enter_context
        enter(dask.config.set(LOCAL_CONFIG))
        enter(_main_module_hidden())
        capacity = self.capacity()
        cluster = LocalCluster(
            n_workers=capacity.threads,
            threads_per_worker=1,
            memory_limit=capacity.memory,
            # memory:// lives in this process alone.
            processes=protocol_of(self._store.url) != "memory",
            protocol="tcp://",
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
            silence_logs=logging.CRITICAL,
        )
        return enter(Client(enter(cluster), set_as_default=False))

    def _connect(self) -> Client:
        from distributed import Client

        client = self._callers
        if client is None:
            try:
                connecting = Client(self._scheduler, timeout=CONNECT_SECONDS, set_as_default=False)
            except (OSError, ValueError, TypeError, RuntimeError) as error:
                raise ClusterError(
                    f"Cannot reach a Dask scheduler at {redact(str(self._scheduler))}: "
                    f"{redact(str(error))}. Check the address (tcp://HOST:8786) and that it runs."
                ) from None
            client = self._closing.enter_context(connecting)
        if not self._worker_details(client):
            self._tell(f"Waiting up to {WORKER_WAIT_SECONDS} s for a worker to join")
            try:
                client.wait_for_workers(1, timeout=WORKER_WAIT_SECONDS)
            except TimeoutError:
                raise _no_workers() from None
        self._check_workers(client)
        return client

    def _check_workers(self, client: Client) -> None:
        def installed_version() -> str | None:  # Local, so that it travels without the package.
            try:
                from xdomain_dask.version import __version__
            except ImportError:
                return None
            return __version__

        for worker, version in client.run(installed_version).items():
            if version != __version__:
                has = f"has xdomain-dask {version}" if version else "does not have xdomain-dask"
                raise ClusterError(
                    f"The worker {worker} {has}, and this client has {__version__}. "
                    "Install the same version on every worker."
                )
        if self._witness:
            for worker, seen in client.run(
                self._store.get, self._witness, on_error="return"
            ).items():
                if not isinstance(seen, bytes):
                    raise ClusterError(
                        f"The worker {worker} cannot read {self._store} ({seen or 'not found'}). "
                        "Use a store that every worker reaches, and give them its credentials."
                    )

    @staticmethod
    def _worker_details(client: Client) -> dict[str, Any]:
        try:
            return client.sync(client.scheduler.identity, n_workers=-1, callback_timeout=60)[
                "workers"
            ]
        except (OSError, AttributeError, RuntimeError) as error:
            raise ClusterError(
                f"The Dask scheduler no longer answers ({error}). "
                "Run the same command again: finished parts are kept."
            ) from None


def _no_workers() -> ClusterError:
    return ClusterError(
        f"The Dask cluster has had no worker for {WORKER_WAIT_SECONDS} s. "
        "Start some, then run the same command again."
    )


def _callers_client() -> Client | None:
    if "distributed" not in sys.modules:
        return None
    from distributed import Client

    try:
        return Client.current()
    except ValueError:
        return None


@contextmanager
def _main_module_hidden() -> Iterator[None]:
    """Keep new workers from running the user's script again, so it needs no ``__main__`` guard."""
    main = vars(sys.modules["__main__"])
    hidden = {name: main[name] for name in ("__file__", "__spec__") if name in main}
    main.update(dict.fromkeys(hidden))
    try:
        yield
    finally:
        main.update(hidden)
