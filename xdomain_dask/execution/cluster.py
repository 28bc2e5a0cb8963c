"""Getting a Dask client: the caller's, a scheduler's, or a local cluster of our own."""

from __future__ import annotations

import gc
import logging
import pkgutil
import sys
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from xdomain_dask.errors import ClusterError, SettingsError
from xdomain_dask.store.objects import Objects
from xdomain_dask.urls import protocol_of, redact
from xdomain_dask.version import __version__

if TYPE_CHECKING:
    from distributed import Client, Security

CONNECT_SECONDS = 10
WORKER_WAIT_SECONDS = 300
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
        self._checked_workers: set[str] = set()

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
        client = self.client
        if client.status != "running":
            raise ClusterError(
                "The connection to the Dask scheduler was lost. "
                "Run the same command again: finished parts are kept."
            )
        if workers := self._worker_details(client):
            self._last_seen_a_worker = time.monotonic()
            if not self.is_own:
                with self._lock:  # Every waiting job calls this.
                    self._check_workers(client, workers)
        elif time.monotonic() - self._last_seen_a_worker > WORKER_WAIT_SECONDS:
            raise _no_workers()

    def _start(self) -> Client:
        import dask
        from distributed import Client, LocalCluster

        enter = self._closing.enter_context
        enter(dask.config.set(LOCAL_CONFIG))
        enter(_main_module_hidden())
        capacity = self.capacity()
        encrypt = dask.config.get("distributed.comm.require-encryption")
        cluster = LocalCluster(
            n_workers=capacity.threads,
            threads_per_worker=1,
            memory_limit=capacity.memory,
            # memory:// lives in this process alone.
            processes=protocol_of(self._store.url) != "memory",
            protocol="tls://" if encrypt else "tcp://",
            security=_temporary_keys() if encrypt else None,
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
            silence_logs=logging.CRITICAL,
        )
        return enter(Client(enter(cluster), set_as_default=False))

    def _connect(self) -> Client:
        client = self._callers or self._closing.enter_context(_client_of(str(self._scheduler)))
        # The scheduler unpickles every task, so it needs the package as much as the workers do.
        try:
            version = client.run_on_scheduler(pkgutil.resolve_name, VERSION)
        except ImportError as error:
            version = error
        _check_version("The scheduler", version)
        if not self._worker_details(client):
            self._tell(f"Waiting up to {WORKER_WAIT_SECONDS} s for a worker to join")
            try:
                client.wait_for_workers(1, timeout=WORKER_WAIT_SECONDS)
            except TimeoutError:
                raise _no_workers() from None
        self._check_workers(client, self._worker_details(client))
        return client

    def _check_workers(self, client: Client, workers: Iterable[str]) -> None:
        """Check the workers not seen before: on a batch system, most join after the start."""
        new = [worker for worker in workers if worker not in self._checked_workers]
        for worker, version in _ask(client, new, pkgutil.resolve_name, VERSION).items():
            _check_version(f"The worker {worker}", version)
        if self._witness:
            for worker, seen in _ask(client, new, self._store.get, self._witness).items():
                if not isinstance(seen, bytes):
                    raise ClusterError(
                        f"The worker {worker} cannot use the store {self._store}. "
                        + (str(seen) if seen else "Use a bucket, or a folder that they all mount.")
                    )
        self._checked_workers.update(new)

    @staticmethod
    def _worker_details(client: Client) -> dict[str, Any]:
        scheduler: Any = client.scheduler  # None once the client has closed.
        try:
            # Unlike client.scheduler_info, this lists every worker and has a time limit.
            return client.sync(scheduler.identity, callback_timeout=60)["workers"]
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
            cause = "no certificate is set" if "ssl_context" in str(error) else str(error)
        else:
            with client:
                yield client
            return
        gc.collect()  # A half-made client that is left until exit hangs there, then complains.
    remedy = TLS_REMEDY if address.startswith("tls://") else "the address (tcp:// or tls://)"
    raise ClusterError(
        redact(f"Cannot reach a Dask scheduler at {address} ({cause}). ")
        + f"Check that it runs, and {remedy}."
    )


def _temporary_keys() -> Security:
    from distributed import Security

    try:
        return Security.temporary()
    except ImportError:
        raise ClusterError(
            "Dask is set to require encryption, and a local cluster cannot make its keys. "
            "Install the package cryptography, or give --scheduler."
        ) from None


def _ask(
    client: Client, workers: list[str], call: Callable[[str], Any], argument: str
) -> dict[str, Any]:
    """Each worker's result or exception. One that has just left is not at fault."""
    answers = client.run(call, argument, workers=workers, on_error="return") if workers else {}
    return {worker: found for worker, found in answers.items() if not isinstance(found, OSError)}


def _check_version(who: str, found: str | Exception) -> None:
    if found != __version__:
        has = f"has xdomain-dask {found}"
        if isinstance(found, Exception):
            has = f"does not have xdomain-dask ({found})"
        raise ClusterError(
            f"{who} {has}, and this client has {__version__}. "
            "Install the same version on the scheduler and on every worker."
        )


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
    hidden: dict[str, Any] = {name: main[name] for name in ("__file__", "__spec__") if name in main}
    main.update(dict.fromkeys(hidden))
    try:
        yield
    finally:
        main.update(hidden)
