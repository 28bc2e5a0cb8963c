"""A local cluster of our own: closed to others, quick to start, and leaving no trace here."""

from __future__ import annotations

import atexit
import gc
import logging
import multiprocessing
import os
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import TYPE_CHECKING, Any

from xdomain_dask.execution.workers import Capacity

if TYPE_CHECKING:
    from distributed import Client, Scheduler


def local_capacity(workers: int | None) -> Capacity:
    from dask.system import CPU_COUNT
    from distributed.system import MEMORY_LIMIT

    workers = workers or CPU_COUNT
    return Capacity(workers, MEMORY_LIMIT // workers)


@contextmanager
def local_client(capacity: Capacity, *, processes: bool) -> Iterator[Client]:
    import dask
    from distributed import Client, LocalCluster, Security

    with (
        # Pages have no login, so the workers serve none of their own.
        dask.config.set({"distributed.worker.http.routes": []}),
        _environment_restored(),
        _main_module_hidden(),
        nullcontext() if processes else _one_blas_thread(),
        LocalCluster(
            n_workers=capacity.threads,
            threads_per_worker=1,
            memory_limit=capacity.memory,
            processes=processes,
            # Every user of the machine can reach a loopback port, and Dask runs what it is sent.
            protocol="tls://",
            security=Security.temporary(),
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
            scheduler_kwargs={"dashboard": False},
            silence_logs=logging.CRITICAL,
        ) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        _load_dashboard_on_first_visit(cluster.scheduler)
        if processes:
            client.register_worker_callbacks(_prepare_worker)
        yield client


def _one_blas_thread() -> AbstractContextManager[object]:
    """As Dask sets for a worker process. With more, a product's last bits differ."""
    import scipy.linalg  # noqa: F401  Only a library that is loaded can be limited.
    from threadpoolctl import threadpool_limits

    return threadpool_limits(1, user_api="blas")


def _prepare_worker() -> None:
    """Runs in each worker process, also in one that replaces a dead one."""
    # Python's last garbage collection is most of the time that a worker takes to close.
    atexit.register(gc.freeze)
    # Blosc makes a lock. Under any other start method that is a named semaphore, which a killed
    # worker would leak, with a warning. A worker starts no process, so nothing else changes.
    if "fork" in multiprocessing.get_all_start_methods():
        multiprocessing.set_start_method("fork", force=True)


def _load_dashboard_on_first_visit(scheduler: Scheduler) -> None:
    """Importing Bokeh would be a third of the cluster's start, and most builds go unwatched."""
    from tornado.web import Application, RequestHandler

    site = scheduler.http_application

    class FirstVisit(RequestHandler):
        def get(self) -> None:
            try:
                from distributed.dashboard.scheduler import connect
            except ImportError:
                self.write("The dashboard needs a current version of the package bokeh.")
                return
            if stand_in in site.applications:
                site.applications.remove(stand_in)
                connect(site, scheduler.http_server, scheduler)
            self.redirect("/status")

    stand_in = Application([("/(?:status)?", FirstVisit)])
    site.add_application(stand_in)


@contextmanager
def _environment_restored() -> Iterator[None]:
    """Dask sets its workers' variables here, which would leave a notebook's BLAS one thread."""
    import dask

    names = [*dask.config.get("distributed.nanny.pre-spawn-environ"), "PYTHONHASHSEED"]
    before = {name: os.environ[name] for name in names if name in os.environ}
    try:
        yield
    finally:
        for name in names:
            os.environ.pop(name, None)
        os.environ.update(before)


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
