"""The default local cluster serves only its own client, and its dashboard shows no text."""

import re
import threading
import time
from functools import partial
from urllib.error import HTTPError
from urllib.parse import quote, urljoin
from urllib.request import urlopen

import pytest
from distributed import Client, Security
from distributed.comm import connect

from xdomain_dask.execution.cluster import Cluster
from xdomain_dask.execution.progress import Progress
from xdomain_dask.execution.runner import Runner
from xdomain_dask.store.objects import Objects

SECRET = "".join(reversed("eton-etavirp-a"))  # Call stacks show lines of source.


@pytest.fixture(scope="module")
def runner(tmp_path_factory):
    store = Objects.at(tmp_path_factory.mktemp("private"))
    with Cluster(store, workers=1, scheduler=None, tell=str) as cluster:
        yield Runner(cluster, Progress(show=False))


def test_a_second_client_is_refused(runner):
    client = runner.cluster.client
    for address in (client.scheduler.address, *client.nthreads()):
        assert address.startswith("tls://127.0.0.1:")
        # It trusts the cluster, so that it is the cluster that refuses.
        stranger = Security.temporary()
        stranger.tls_ca_file = client.security.tls_ca_file
        plain = address.replace("tls://", "tcp://")
        for target, keys in ((address, stranger.get_connection_args("client")), (plain, {})):
            with pytest.raises(OSError, match="(?i)handshak|connect|closed"):
                client.sync(connect, target, timeout=0.5, **keys)
    with pytest.raises(OSError, match="(?i)handshak|connect|closed"):
        Client(client.scheduler.address, security=stranger, timeout=1, set_as_default=False)
    assert runner.submit("sum", [partial(sum, [1, 2])]) == [3]


def test_no_page_shows_what_a_task_holds_or_raises(runner, tmp_path):
    class UnpicklableError(Exception):
        def __init__(self, text):
            super().__init__(text, threading.Lock())

    def fail(kind, text):
        raise kind(text)

    def wait(_text, mark=tmp_path / "go"):
        while not mark.exists():
            time.sleep(0.05)

    client = runner.cluster.client
    failed = [runner.start("fail", partial(fail, k, SECRET)) for k in (KeyError, UnpicklableError)]
    assert all(future.exception() for future in failed)
    running = runner.start("wait", partial(wait, SECRET))
    while not client.call_stack():
        time.sleep(0.05)
    keys = [future.key for future in (*failed, running)]
    paths = ["/status", "/info/main/workers.html", "/info/main/exceptions.html", "/metrics"]
    paths += ["/json/identity.json", *(f"/info/task/{quote(key)}.html" for key in keys)]
    pages, waiting = {}, [urljoin(client.dashboard_link, path) for path in paths]
    while waiting:
        url = waiting.pop()
        try:
            with urlopen(url) as response:
                pages[url] = response.read().decode()
        except HTTPError as error:
            pages[url] = error.read().decode()
        links = {urljoin(url, link) for link in re.findall(r'href="([^"]+)"', pages[url])}
        info = urljoin(client.dashboard_link, "/info/")
        waiting += [link for link in links - {*pages, *waiting} if link.startswith(info)]
    # The live plots draw on these.
    state = client.get_scheduler_logs(), client.get_worker_logs(), client.get_events()
    (tmp_path / "go").touch()

    shown = "".join(pages.values()) + repr(state)
    assert all(any(kind in url for url in pages) for kind in ("call-stack", "logs", "worker/"))
    assert "KeyError" in shown
    assert SECRET not in shown
    for future, kind in zip(failed, (KeyError, RuntimeError), strict=True):
        with pytest.raises(kind, match=SECRET) as caught:
            runner.gather([future])
        assert caught.traceback[-1].name == "fail"
