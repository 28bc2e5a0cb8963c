"""`dask scheduler` and `dask worker` over TLS, sharing nothing with the client but a bucket."""

import gzip
import json
import os
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager

import dask
import psutil
import pytest
import s3fs
from distributed import Client, Security

import xdomain_dask as xd
from benchmarks.synthetic import json_lines
from tests.support import EARLY, LATE, PERIOD_FLAGS, PLANTED, QUICK_FLAGS, ROOT, articles, xdomain
from xdomain_dask.execution import cluster
from xdomain_dask.store.objects import Objects

LOOPBACK = ["--host=127.0.0.1", "--no-dashboard", "--dashboard-address=127.0.0.1:0"]
# Put first on the path, these stand in for what another machine has installed.
NO_PACKAGE = {"__init__.py": "raise ModuleNotFoundError(\"No module named 'xdomain_dask'\")"}
OTHER_VERSION = {"__init__.py": "", "version.py": "__version__ = '0.0.1'"}


def make_keys(folder):
    """The environment that turns TLS on, as docs/deployment.md gives it."""
    keys = Security.temporary()
    (folder / "cert.pem").write_text(keys.tls_ca_file)
    (folder / "key.pem").write_text(keys.tls_client_key)
    prefix = "DASK_DISTRIBUTED__COMM__"
    environment = {f"{prefix}REQUIRE_ENCRYPTION": "True"}
    environment[f"{prefix}TLS__CA_FILE"] = str(folder / "cert.pem")
    for role in ("SCHEDULER", "WORKER", "CLIENT"):
        environment[f"{prefix}TLS__{role}__CERT"] = str(folder / "cert.pem")
        environment[f"{prefix}TLS__{role}__KEY"] = str(folder / "key.pem")
    return environment


def configured(environment):
    return dask.config.set(flat(dask.config.collect_env(environment)))


def flat(config, prefix=""):
    if not isinstance(config, dict):
        return {prefix[1:]: config}
    return {k: v for name in config for k, v in flat(config[name], f"{prefix}.{name}").items()}


class Site:
    """Starts Dask's own commands, each with a home, working and temporary folder of its own."""

    def __init__(self, folders, environment):
        self.folders, self.environment = folders, environment

    @contextmanager
    def process(self, *arguments, installed=None):
        home = self.folders.mktemp(arguments[0])
        own = {"HOME": str(home), "TMPDIR": str(home), "DASK_CONFIG": f"{ROOT}/deploy/dask.yaml"}
        if installed:
            (home / "xdomain_dask").mkdir()
            for name, text in installed.items():
                (home / "xdomain_dask" / name).write_text(text)
            own["PYTHONPATH"] = str(home)
        start = [sys.executable, "-m", "dask", *arguments, *LOOPBACK]
        with open(home / "log", "w") as log:
            process = subprocess.Popen(start, cwd=home, env=self.environment | own, stderr=log)
        try:
            yield home
        finally:
            process.kill()
            process.wait()

    @contextmanager
    def scheduler(self, **options):
        with self.process("scheduler", "--port=0", "--scheduler-file=at.json", **options) as home:
            file = home / "at.json"
            wait_until(lambda: file.exists() and file.read_text().endswith("}"))
            yield json.loads(file.read_text())["address"]

    def worker(self, address, **options):
        return self.process("worker", address, "--nthreads=2", "--no-nanny", **options)


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.1)


@pytest.fixture(scope="module")
def site(tmp_path_factory, s3_options):
    bucket = {
        "AWS_ENDPOINT_URL": s3_options["endpoint_url"],
        "AWS_ACCESS_KEY_ID": s3_options["key"],
        "AWS_SECRET_ACCESS_KEY": s3_options["secret"],
    }
    return Site(tmp_path_factory, os.environ | bucket | make_keys(tmp_path_factory.mktemp("tls")))


@pytest.fixture(scope="module")
def remote(site):
    """A client of a scheduler with two workers."""
    with ExitStack() as stack:
        address = stack.enter_context(site.scheduler())
        for _ in range(2):
            stack.enter_context(site.worker(address))
        with configured(site.environment):
            client = stack.enter_context(Client(address, set_as_default=False))
        client.wait_for_workers(2, timeout=120)
        yield client


def build_on(address, store):
    xd.build(articles(each=5), store, periods=[EARLY, LATE], scheduler=address, progress=False)


def test_builds_from_the_command_line_with_input_and_study_in_a_bucket(
    site, remote, bucket, s3_options, tmp_path
):
    fs, records = s3fs.S3FileSystem(**s3_options, use_listings_cache=False), articles()
    for half in range(2):
        fs.pipe_file(f"{bucket}/in/{half}.jsonl.gz", gzip.compress(json_lines(records[half::2])))
    address = remote.scheduler.address
    assert address.startswith("tls://")

    flags = ["--store", f"{bucket}/study", "--scheduler", address, "--pair", f"{LATE}:{EARLY}"]
    elsewhere = {"cwd": tmp_path, "env": site.environment}
    xdomain("build", f"{bucket}/in/", *flags, *PERIOD_FLAGS, *QUICK_FLAGS, **elsewhere)

    study = xd.open(f"{bucket}/study", storage_options=s3_options)
    assert study.status()["kept"] == len(records)
    query, counterpart = PLANTED[-1]
    assert study.bridge(LATE, EARLY).counterparts(query)["term"][0] == counterpart
    tasks_run = remote.run(lambda dask_worker: dask_worker.state.executed_count)
    assert [count > 0 for count in tasks_run.values()] == [True, True]
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("installed", "complaint"),
    [(NO_PACKAGE, "does not have xdomain-dask"), (OTHER_VERSION, "has xdomain-dask 0.0.1")],
    ids=["no package", "another version"],
)
def test_an_unfit_worker_is_reported(site, remote, tmp_path, installed, complaint):
    address, fit = remote.scheduler.address, set(remote.nthreads())
    running = cluster.Cluster(Objects.at(tmp_path), workers=None, scheduler=address, tell=print)
    with configured(site.environment), running:
        running.check_alive()
        with site.worker(address, installed=installed):
            remote.wait_for_workers(3, timeout=120)
            (unfit,) = set(remote.nthreads()) - fit
            with pytest.raises(xd.XDomainError, match=f"The worker {unfit} {complaint}"):
                build_on(address, tmp_path / "study")
            assert not (tmp_path / "study/shards").exists()
            # A build that began before it joined finds it too.
            with pytest.raises(xd.XDomainError, match=f"The worker {unfit} {complaint}"):
                running.check_alive()
    wait_until(lambda: set(remote.nthreads()) == fit)


def test_a_scheduler_without_the_package_is_reported(site, tmp_path):
    with (
        site.scheduler(installed=NO_PACKAGE) as address,
        configured(site.environment),
        pytest.raises(xd.XDomainError, match="The scheduler does not have xdomain-dask"),
    ):
        build_on(address, tmp_path / "study")


def test_a_store_that_the_workers_cannot_see_is_reported(site, remote):
    with (
        configured(site.environment),
        pytest.raises(xd.XDomainError, match="cannot use the store memory://only-here"),
    ):
        build_on(remote.scheduler.address, "memory://only-here")


def test_a_client_with_no_keys_is_told_what_to_set(remote, corpus, tmp_path):
    flags = ["--store", tmp_path / "study", "--scheduler", remote.scheduler.address]
    (message,) = xdomain("build", corpus, *flags, *PERIOD_FLAGS, ok=False).stderr.splitlines()
    assert "no certificate" in message
    assert "DASK_DISTRIBUTED__COMM__TLS__CA_FILE" in message


def test_another_clusters_keys_are_refused(remote, tmp_path, monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 2)
    with (
        configured(make_keys(tmp_path)),
        pytest.raises(xd.XDomainError, match=r"Cannot reach .*certificate does not match"),
    ):
        build_on(remote.scheduler.address, tmp_path / "study")


def test_our_own_cluster_listens_on_loopback_alone(tmp_path):
    def listening():
        family = [psutil.Process(), *psutil.Process().children(recursive=True)]
        alive = [process for process in family if process.status() != psutil.STATUS_ZOMBIE]
        return {c.laddr for p in alive for c in p.net_connections() if c.status == "LISTEN"}

    before = listening()
    own = cluster.Cluster(Objects.at(tmp_path), workers=1, scheduler=None, tell=print)
    with own:
        assert own.client.scheduler.address.startswith("tls://")
        opened = listening() - before
        assert any(f":{port}/" in own.client.dashboard_link for _, port in opened)
    assert {ip for ip, _ in opened} == {"127.0.0.1"}


def test_deployed_workers_get_the_settings_of_local_ones():
    (deployed,) = dask.config.collect_yaml([ROOT / "deploy/dask.yaml"])
    # Only a cluster object that starts its own workers reads the ``deploy`` keys.
    shared = {key: value for key, value in cluster.LOCAL_CONFIG.items() if ".deploy." not in key}
    assert flat(deployed) == shared
