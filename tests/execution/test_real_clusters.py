"""Clusters that pause, scale from nothing, span hosts or lose a worker."""

import os
import signal
import subprocess
import sys
import time
from functools import partial
from urllib.request import urlopen

import dask
import pandas as pd
import psutil
import pytest
from distributed import Client, LocalCluster, Scheduler, SpecCluster, Worker

import xdomain_dask as xd
from tests.support import EARLY, LATE, QUICK, articles
from xdomain_dask.execution import progress, runner, watch
from xdomain_dask.execution.cluster import LOCAL_CONFIG, Cluster
from xdomain_dask.store.objects import Objects

LOOPBACK = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
LOCAL = {"threads_per_worker": 1, "scheduler_kwargs": {"dashboard": False}, **LOOPBACK}
MEMORY = 500_000_000


@pytest.fixture(autouse=True)
def impatient(monkeypatch):
    monkeypatch.setattr(runner, "HEALTH_CHECK_SECONDS", 0.2)
    monkeypatch.setattr(watch, "PAUSE_WAIT_SECONDS", 2)
    monkeypatch.setattr(watch, "SETTLE_SECONDS", 1.5)
    monkeypatch.setattr(watch, "WORKER_WAIT_SECONDS", 60)
    with dask.config.set({k: v for k, v in LOCAL_CONFIG.items() if ".memory." not in k}):
        yield


def runner_on(client, folder):
    shown = progress.Progress(show=True)
    with client.as_current():
        cluster = Cluster(Objects.at(folder), workers=None, scheduler=None, tell=shown.tell)
    return runner.Runner(cluster, shown)


def test_a_paused_worker_hands_over_its_tasks_and_a_paused_cluster_is_an_error(tmp_path, capsys):
    def hoard():
        """As a library that never gives memory back."""
        time.hoard = b"x" * (int(0.87 * MEMORY) - psutil.Process().memory_info().rss)
        time.sleep(1)
        return os.getpid()

    # Stealing sometimes frees such tasks, and would hide that we do.
    with (
        dask.config.set({"distributed.scheduler.work-stealing": False}),
        LocalCluster(n_workers=2, memory_limit=MEMORY, **LOCAL) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        run = runner_on(client, tmp_path)
        assert run.cluster.capacity().memory == 0.8 * MEMORY
        first = [*client.nthreads()][:1]
        hoarding = run.start("hoard", hoard, workers=first, priority=1)
        behind = run.start("behind", os.getpid, workers=first)
        assert len(set(run.gather([hoarding, behind]))) == 2
        assert f"Dask has paused the worker {first[0]}" in capsys.readouterr().err

        run.submit("hoard", [hoard])
        with pytest.raises(xd.XDomainError, match="paused .* of its 500 MB .*--memory-limit"):
            run.submit("never", [os.getpid])


def test_an_adaptive_cluster_starts_from_no_worker(tmp_path, capsys):
    with (
        LocalCluster(n_workers=0, **LOCAL) as cluster,
        Client(cluster, set_as_default=False) as client,
        client.as_current(),
    ):
        cluster.adapt(minimum=0, maximum=1, interval="200ms", wait_count=25)
        study = xd.build(articles(each=5), tmp_path / "s", periods=[EARLY, LATE], until="corpus")
    assert study.status()["kept"] == 10
    assert "for a worker to join" in capsys.readouterr().err


def test_trainings_go_to_different_hosts(tmp_path):
    hosts = [f"127.0.0.{number}" for number in range(1, 5)]
    workers = {
        f"{host}-{n}": {"cls": Worker, "options": {**LOOPBACK, "host": host, "nthreads": 1}}
        for host in hosts
        for n in range(5)
    }
    scheduler = {"cls": Scheduler, "options": {**LOOPBACK, "dashboard": False}}
    records = [each | {"paper": n % 4} for n, each in enumerate(articles(periods=1))]
    config = {"embeddings": QUICK["embeddings"] | {"epochs": 1}, "phrases": {"enabled": False}}
    with (
        dask.config.set({"distributed.worker.memory.pause": False}),
        SpecCluster(workers, scheduler) as cluster,
        Client(cluster, set_as_default=False) as client,
        client.as_current(),
    ):
        client.wait_for_workers(len(workers))
        client.get_task_stream()
        xd.build(records, tmp_path / "s", by="paper", config=config, until="embeddings")
        ran = [task for task in client.get_task_stream() if "embeddings-train" in str(task["key"])]
    assert sorted(task["worker"].split("//")[1].split(":")[0] for task in ran) == hosts


def test_a_long_wait_says_what_it_is_for(client, tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(progress, "LOG_EVERY_SECONDS", 0.3)
    run = runner_on(client, tmp_path)
    others = [client.submit(time.sleep, 2.5, workers=[w], pure=False) for w in client.nthreads()]
    with run.progress.stage("napping"):
        run.submit("nap", [partial(time.sleep, 2)], priority=-1)
    said = capsys.readouterr().err
    assert "napping: 0 of 1 tasks, waiting for a free worker, behind 2 other tasks" in said
    assert "waiting for 1 running task" in said
    del others


def test_a_build_from_a_dataframe_outlives_the_worker_that_reads_it(tmp_path):
    client = os.getpid()

    def split(text, mark=tmp_path / "killed"):
        if os.getpid() != client and not mark.exists():
            mark.touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return text.split()

    frame, periods = pd.DataFrame(articles(each=5)), [EARLY, LATE]
    study = xd.build(
        frame, tmp_path / "s", periods=periods, tokenizer=split, until="corpus", workers=1
    )
    assert (tmp_path / "killed").exists()
    assert study.status()["kept"] == 10


def test_fed_data_outlives_a_worker_and_our_cluster_leaves_no_trace(tmp_path, monkeypatch):
    def total(numbers, mark=tmp_path / "killed"):
        if numbers[0] == 2 and not mark.exists():
            mark.touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return sum(numbers)

    monkeypatch.setenv("MKL_NUM_THREADS", "7")
    for name in ("OMP_NUM_THREADS", "MALLOC_TRIM_THRESHOLD_", "PYTHONHASHSEED"):
        monkeypatch.delenv(name, raising=False)
    before = dict(os.environ)
    with Cluster(Objects.at(tmp_path), workers=1, scheduler=None, tell=print) as cluster:
        run = runner.Runner(cluster, progress.Progress(show=False))
        assert run.feed("total", [partial(total, [n] * 10) for n in range(6)]) == [
            *range(0, 60, 10)
        ]
        assert run.submit("look", [partial(os.getenv, "OMP_NUM_THREADS")]) == ["1"]
        with urlopen(cluster.client.dashboard_link) as page:
            assert b"Bokeh" in page.read()
    assert (tmp_path / "killed").exists()
    assert dict(os.environ) == before


def test_a_process_that_never_imported_distributed_can_start_two_clusters(tmp_path):
    script = """
from xdomain_dask.execution.cluster import Cluster
from xdomain_dask.store.objects import Objects
for _ in range(2):
    with Cluster(Objects.at("memory://a"), workers=1, scheduler=None, tell=str) as cluster:
        print(cluster.client.submit(abs, -2).result())
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "2\n2\n"
