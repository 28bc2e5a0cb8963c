import os
import shutil
import socket
import subprocess
import sys
import time
import uuid

import pytest

import xdomain_dask as xd
from tests.support import EARLY, LATE, QUICK, ROOT, articles, write_articles
from xdomain_dask.store.artifact import worker_cache


@pytest.fixture(autouse=True)
def no_worker_cache():
    """A task run in this process turns the cache on, which would hide later tests' requests."""
    worker_cache.enabled = False


@pytest.fixture(scope="session")
def client():
    """Two real worker processes. Use `with client.as_current():` or the `build` fixture."""
    import dask
    from distributed import Client

    from xdomain_dask.execution.cluster import LOCAL_CONFIG

    with dask.config.set(LOCAL_CONFIG):  # With Dask's defaults, even idle workers are costly.
        client = Client(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
            set_as_default=False,
        )
    with client:
        yield client


@pytest.fixture(scope="session")
def build(client):
    """`xd.build` on the shared workers, with two periods and quick settings unless told."""

    def build(inputs, store, config=None, **options):
        if not {"by", "every", "vectors"} & options.keys():
            options.setdefault("periods", [EARLY, LATE])
        config = config or {}
        merged = {group: QUICK.get(group, {}) | config.get(group, {}) for group in QUICK | config}
        with client.as_current():
            return xd.build(inputs, store, config=merged, **{"progress": False, **options})

    return build


@pytest.fixture(scope="session")
def corpus(tmp_path_factory):
    """A JSON Lines file of two periods, with the counterparts `support.PLANTED`."""
    return write_articles(tmp_path_factory.mktemp("corpus") / "articles.jsonl", articles())


@pytest.fixture(scope="session")
def planted(build, corpus, tmp_path_factory):
    """A finished study of `corpus`. Do not change it: take `planted_copy`."""
    return build(corpus, tmp_path_factory.mktemp("planted") / "study", joint=True)


@pytest.fixture
def planted_copy(planted, tmp_path):
    """As the build left it, without the work that other tests' questions have kept."""
    kept = shutil.ignore_patterns("mappings", "rankings")
    return shutil.copytree(planted.url, tmp_path / "copy", ignore=kept)


@pytest.fixture(scope="session")
def s3_options():
    """The storage options of a real S3 server on loopback."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    start = [sys.executable, ROOT / "tests/s3_server.py", str(port)]
    server = subprocess.Popen(start, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    try:
        for _ in range(600):
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", port)) == 0:
                    break
            time.sleep(0.1)
        yield {"endpoint_url": f"http://127.0.0.1:{port}", "key": "test-key", "secret": "s3cr3t-9f"}
    finally:
        server.terminate()
        server.wait()


@pytest.fixture
def bucket(s3_options):
    """The URL of a new, empty bucket."""
    import s3fs

    name = f"test-{uuid.uuid4().hex[:12]}"
    s3fs.S3FileSystem(**s3_options).mkdir(name)
    return f"s3://{name}"


def pytest_collection_modifyitems(items):
    """The longest files go first, so that no process is left with one of them at the end."""
    longest = ["test_faults.py", "test_docs.py", "test_notebooks.py", "test_real_clusters.py"]
    items.sort(key=lambda item: item.path.name not in longest)


def pytest_configure():
    # Without a key, the AWS library would otherwise look for one at a cloud metadata address.
    os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
