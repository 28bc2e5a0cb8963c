"""Builds that are killed, interrupted or starved, as real processes."""

import errno
import json
import os
import shutil
import signal
import socket
import subprocess
import time
from collections import Counter
from contextlib import suppress

import numpy as np
import psutil
import pytest

import xdomain_dask as xd
from tests.support import (
    EARLY,
    LATE,
    PERIOD_FLAGS,
    QUICK_FLAGS,
    ROOT,
    answers,
    built_files_in,
    command,
    xdomain,
)
from xdomain_dask.pipeline.stages import KINDS
from xdomain_dask.store import lease, objects, on_demand
from xdomain_dask.store.kinds.embeddings import trained_vectors
from xdomain_dask.store.objects import Objects
from xdomain_dask.store.root import Contents, read_root


@pytest.fixture(params=["folder", "s3"])
def store(request, tmp_path):
    if request.param == "folder":
        return Objects.at(tmp_path / "study")
    bucket, options = map(request.getfixturevalue, ("bucket", "s3_options"))
    return Objects.at(f"{bucket}/study", options)


@pytest.fixture
def struck(store, planted):
    """The kinds to strike. Stages are alike on any store, so a bucket gets one of each shape."""
    built = {path.parts[0] for path in built_files_in(planted.url)} | {*on_demand.KINDS}
    written = [kind for kind in KINDS if kind != "joint" and kind in built]
    return written if store.is_local else ["shards", "embeddings"]


def start_build(corpus, store, *flags, **faults):
    """The real command, whose workers load `saboteur`."""
    options = [f"--storage-option={k}={v}" for k, v in (store.storage_options or {}).items()]
    environment = {
        **os.environ,
        "PYTHONPATH": str(ROOT),
        "DASK_DISTRIBUTED__WORKER__PRELOAD": "['tests.pipeline.saboteur']",
        **{f"SABOTEUR_{name.upper()}": str(value) for name, value in faults.items()},
    }
    flags = *PERIOD_FLAGS, *QUICK_FLAGS, "--pair", f"{LATE}:{EARLY}", *options, *flags
    return subprocess.Popen(
        command("build", corpus, "--store", store.url, *flags),
        env=environment,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        # A shell's background jobs ignore Ctrl-C, and would pass that on.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def survivors(session):
    """The live processes of a build that `start_build` started."""
    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            if os.getsid(process.pid) == session and process.status() != psutil.STATUS_ZOMBIE:
                found.append(process)
    return found


def test_a_worker_killed_in_every_stage_costs_nothing(
    corpus, planted, store, struck, tmp_path, monkeypatch
):
    # As if every restart took longer than Dask waits for one.
    monkeypatch.setenv("DASK_DISTRIBUTED__DEPLOY__LOST_WORKER_TIMEOUT", "1ms")
    marks = tmp_path / "marks"
    build = start_build(corpus, store, "--workers", "2", kill="worker", kinds=struck, marks=marks)
    _, errors = build.communicate()
    assert build.returncode == 0, errors
    assert "leaked semaphore" not in errors
    assert sorted(mark.stem for mark in marks.glob("*.killed")) == sorted(struck)
    study = xd.open(store.url, storage_options=store.storage_options)
    assert answers(study).equals(answers(planted))
    assert study.verify().empty


def test_a_build_killed_in_every_stage_repeats_no_finished_part(
    corpus, planted, store, struck, tmp_path
):
    marks = tmp_path / "marks"
    for _ in struck:
        build = start_build(
            corpus, store, "--workers", "1", kill="build", kinds=struck, marks=marks
        )
        _, errors = build.communicate()
        assert build.returncode == -signal.SIGKILL, errors
        study = xd.open(store.url, storage_options=store.storage_options)
        assert not study.complete
        if not study.has_counterparts:
            with pytest.raises(xd.XDomainError, match="not complete"):
                answers(study)
    build = start_build(corpus, store, "--workers", "1", kill="build", kinds=struck, marks=marks)
    _, errors = build.communicate()
    assert build.returncode == 0, errors

    finished = (marks / "finished").read_text().splitlines()
    assert len(finished) == len(set(finished)) > 30
    study = xd.open(store.url, storage_options=store.storage_options)
    assert answers(study).equals(answers(planted))
    assert study.verify().empty


def test_a_worker_killed_in_a_round_costs_only_that_epoch(build, corpus, planted_copy, tmp_path):
    store, marks = (
        Objects.at(shutil.copytree(planted_copy, tmp_path / "struck")),
        tmp_path / "marks",
    )
    flags = "--workers", "2", "--set", "embeddings.parts=2", "--until", "embeddings"
    struck = start_build(corpus, store, *flags, kill="round", marks=marks)
    _, errors = struck.communicate()
    assert struck.returncode == 0, errors
    assert (marks / "round.killed").exists()

    slices = Counter((marks / "slices").read_text().splitlines())
    repeated = {tuple(line.split()[:2]) for line, times in slices.items() if times > 1}
    epoch_of_domain = dict(repeated)
    assert len(epoch_of_domain) == len(repeated)
    assert "1" in epoch_of_domain.values()

    build(corpus, planted_copy, {"embeddings": {"parts": 2}}, until="embeddings")
    for domain in (EARLY, LATE):
        resumed, spared = (
            trained_vectors(Contents(at, read_root(at).building).get("embeddings", domain)).read()
            for at in (store, Objects.at(planted_copy))
        )
        np.testing.assert_array_equal(resumed, spared)


@pytest.mark.parametrize("whole_group", [True, False], ids=["ctrl-c", "sigterm"])
def test_an_interrupt_leaves_no_process_and_no_lease(corpus, tmp_path, whole_group):
    store, marks = Objects.at(tmp_path / "study"), tmp_path / "marks"
    build = start_build(corpus, store, "--workers", "1", stall="embeddings", marks=marks)
    wait_until((marks / "stalled").exists)

    second = xdomain("build", corpus, "--store", store.url, *PERIOD_FLAGS, ok=False)
    assert "Another build is writing" in second.stderr

    if whole_group:
        os.killpg(build.pid, signal.SIGINT)
    else:
        build.terminate()
    _, errors = build.communicate(timeout=60)
    assert build.returncode == 130
    assert "interrupted" in errors
    assert "leaked semaphore" not in errors
    assert "Traceback" not in errors
    wait_until(lambda: not survivors(build.pid), seconds=20)
    assert store.get(lease.LEASE) is None


@pytest.fixture
def quick_leases(monkeypatch):
    monkeypatch.setattr(lease, "RENEW_SECONDS", 0.1)
    monkeypatch.setattr(lease, "EXPIRY_SECONDS", 2.0)


@pytest.mark.usefixtures("quick_leases")
def test_a_lease_from_another_machine_holds_while_renewed_and_then_runs_out(store, monkeypatch):
    monkeypatch.setattr(lease, "_machine", lambda: "elsewhere")
    with lease.Lease(store, print):
        monkeypatch.setattr(lease, "_machine", lambda: "here")
        with pytest.raises(xd.XDomainError, match="Another build"), lease.Lease(store, print):
            pass
        abandoned = store.get(lease.LEASE)
    store.put(lease.LEASE, abandoned)
    with lease.Lease(store, print):
        assert json.loads(store.get(lease.LEASE))["machine"] == "here"


def test_a_build_that_lost_its_lease_does_not_publish(build, corpus, tmp_path):
    def usurp(text, path=str(tmp_path / "study" / lease.LEASE)):
        with open(path, "w") as file:
            json.dump({"id": "another"}, file)
        return text.split()

    with pytest.raises(xd.XDomainError, match="Another build"):
        build(corpus, tmp_path / "study", tokenizer=usurp)
    assert not xd.open(tmp_path / "study").complete


def test_a_full_disk_is_a_clear_message_and_the_build_resumes(build, corpus, planted, tmp_path):
    store = Objects.at(tmp_path / "study")
    failed = start_build(corpus, store, "--workers", "1", full="mappings", marks=tmp_path / "marks")
    _, errors = failed.communicate()
    assert failed.returncode == 1
    assert os.strerror(errno.ENOSPC) in errors.splitlines()[-1]
    assert "Traceback" not in errors
    assert answers(build(corpus, store.url)).equals(answers(planted))


def test_passing_s3_errors_are_retried_and_lasting_ones_reported(bucket, s3_options, monkeypatch):
    import s3fs

    monkeypatch.setattr(objects, "RETRY_PAUSES", (0, 0, 0))
    real_put, failures = s3fs.S3FileSystem._pipe_file, [2]

    async def flaky_put(self, *arguments, **options):
        failures[0] -= 1
        if failures[0] >= 0:
            raise OSError(errno.EBUSY, "Please reduce your request rate")
        return await real_put(self, *arguments, **options)

    monkeypatch.setattr(s3fs.S3FileSystem, "_pipe_file", flaky_put)
    store = Objects.at(bucket, {**s3_options, "skip_instance_cache": True})
    store.put("object", b"data")
    assert store.get("object") == b"data"
    failures[0] = 99
    with pytest.raises(xd.XDomainError, match="Cannot write .*object.*reduce your request rate"):
        store.put("object", b"data")


def test_a_missing_bucket_is_a_clear_message(build, corpus, s3_options):
    with pytest.raises(xd.XDomainError, match="bucket exists"):
        build(corpus, "s3://no-such-bucket/study", storage_options=s3_options)


def test_an_unreachable_scheduler_is_a_clear_message(corpus, tmp_path, monkeypatch):
    from xdomain_dask.execution import cluster

    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 1)
    with socket.socket() as closed_port:
        closed_port.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{closed_port.getsockname()[1]}"
        with pytest.raises(xd.XDomainError, match=f"Cannot reach a Dask scheduler at {address}"):
            xd.build(corpus, tmp_path / "study", periods=[EARLY, LATE], scheduler=address)
