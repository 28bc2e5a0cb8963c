"""A study on a plain web server, which lists no folder and serves no byte range."""

import shutil
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import dask.array as da
import numpy as np
import pytest
import zarr

import xdomain_dask as xd
from tests.support import EARLY, LATE, PLANTED, xdomain_json


class FilesOnly(SimpleHTTPRequestHandler):
    def list_directory(self, path):
        self.send_error(403)

    def log_request(self, code, *_):
        self.server.seen.append((self.command, int(code)))

    def log_message(self, *_):
        pass


class Server(ThreadingHTTPServer):
    request_queue_size = 64  # With the default of 5, parallel requests wait a second to retry.


@pytest.fixture
def server(planted, tmp_path):
    shutil.copytree(planted.url, tmp_path / "study")
    with Server(("127.0.0.1", 0), partial(FilesOnly, directory=tmp_path)) as server:
        server.seen, server.url = [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def test_every_kind_of_question_needs_only_whole_files(server, planted, answers_as_planted):
    study, term = xd.open(f"{server.url}/study/"), PLANTED[-1][0]
    assert answers_as_planted(study.url)
    assert study.passages(term, LATE).equals(planted.passages(term, LATE))
    ours, theirs = (s.bridge(LATE, EARLY).similar_documents(text=term) for s in (study, planted))
    assert ours.equals(theirs)
    assert study.verify().empty
    assert set(server.seen) <= {("GET", 200), ("GET", 404)}  # It looks for a pair's kept work.


def test_the_command_line_asks_it(server):
    query, counterpart = PLANTED[-1]
    flags = ["--base", LATE, "--target", EARLY]
    found = xdomain_json("counterparts", f"{server.url}/study", query, *flags)
    assert found[0]["term"] == counterpart


@pytest.mark.parametrize("served", [True, False], ids=["over HTTP", "in a folder"])
def test_zarr_and_dask_read_the_arrays(server, planted, served):
    url = (xd.open(f"{server.url}/study") if served else planted).array_url("vectors", EARLY)
    expected = planted.domain(EARLY).artifact("embeddings").array("vectors").read()
    np.testing.assert_array_equal(zarr.open(url, mode="r")[:], expected)
    np.testing.assert_array_equal(da.from_zarr(url).compute(scheduler="sync"), expected)


def test_a_file_left_out_of_the_upload_is_named(server, tmp_path):
    lost = next((tmp_path / "study").glob("embeddings/*/vectors/c.*"))
    lost.unlink()
    faults = xd.open(f"{server.url}/study").verify()
    assert faults["object"].tolist() == [lost.relative_to(tmp_path / "study").as_posix()]


def test_a_wrong_address_is_a_clear_message_with_no_password(server):
    with pytest.raises(xd.XDomainError, match=f"There is no study at {server.url}:"):
        xd.open(server.url.replace("://", "://ann:hunter2@"))
    assert server.seen.count(("GET", 403)) <= 1  # A refusal is not tried again.


@pytest.mark.parametrize("name", ["study", "new"])
def test_building_onto_it_is_refused_without_writing(server, build, corpus, name):
    with pytest.raises(xd.XDomainError, match="read-only"):
        build(corpus, f"{server.url}/{name}")
    assert {method for method, _ in server.seen} <= {"GET", "HEAD"}
