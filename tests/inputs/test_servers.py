"""Inputs on web servers and object stores, as those really behave."""

import gzip
import logging
import threading
import traceback
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import fsspec
import pytest
from fsspec.spec import AbstractBufferedFile, AbstractFileSystem

from tests.inputs.sample_archives import RECORDS, as_records, dated, jsonl, many, read, zipped
from xdomain_dask import urls
from xdomain_dask.errors import InputError
from xdomain_dask.inputs import find_files


class Pages(BaseHTTPRequestHandler):
    def do_GET(self):
        failures, body = self.server.failures, self.server.pages.get(self.path)
        self.send_response(failures.pop() if failures else 404 if body is None else 200)
        self.send_header("Content-Length", len(body or b""))
        self.send_header("Content-Type", "text/html" if self.path[-1] == "/" else "text/plain")
        self.send_header("Last-Modified", "Wed, 04 Mar 1987 10:15:00 GMT")
        self.send_header("Retry-After", 0)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body or b"")

    do_HEAD = do_GET

    def log_message(self, *_):
        pass


@pytest.fixture
def server():
    with ThreadingHTTPServer(("127.0.0.1", 0), Pages) as server:
        server.pages, server.failures = {}, []
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def test_queries_tell_inputs_apart_and_are_not_kept(server):
    queries = {f"/a.jsonl?n={n}&signature=hunter2": dated(1987 + n) for n in (1, 2)}
    server.pages |= queries
    first, second = (read(server.url + path).units[0].fingerprint() for path in queries)
    assert first != second
    assert "hunter2" not in repr(first)
    assert read(*(server.url + path for path in queries)).dates == ["1988", "1989"]


@pytest.mark.parametrize("login", ["ann:hunter2@", "hunter2@", ""])
def test_credentials_reach_no_name_record_or_error(server, login, caplog):
    caplog.set_level(logging.INFO)
    query, url = "?sig=hunter2&a=b/1999.txt", server.url.replace("://", f"://{login}")
    archive = zipped({"1987.txt": "Words", "b.jsonl": "{", "c.png": ""})
    pages = {"/1987.txt": b"Words", "/a.zip": archive, "/cut.zip": archive[:60], "/a.csv": b"x,y"}
    server.pages |= pages | {path + query: data for path, data in pages.items()}
    server.pages["/news/"], server.pages["/news/1987.txt"] = b'<a href="1987.txt">', b"Words"
    for address in ("{}/1987.txt{}", "{}/a.zip{}", "{}/news/", "simplecache::{}/1987.txt{}"):
        result = read(address.format(url, query))
        assert result.dates == ["1987"]
        assert "hunter2" not in repr([result, [unit.fingerprint() for unit in result.units]])
    for path in ("/cut.zip", "/a.csv", "/missing.txt"):
        with pytest.raises(InputError) as error:
            read(url + path + query)
        assert "hunter2" not in "".join(traceback.format_exception(error.value))
    assert "hunter2" not in caplog.text


def test_a_busy_server_is_asked_again_but_not_for_ever(server):
    server.pages["/a.jsonl"] = jsonl(RECORDS)
    server.failures += [503, 503, 200, 429, 502]
    assert as_records(read(f"{server.url}/a.jsonl").articles) == RECORDS
    server.failures += [503] * 100
    with pytest.raises(InputError, match=r"a.jsonl.*503"):
        read(f"{server.url}/a.jsonl")


def test_a_download_has_no_deadline_and_obeys_proxy_settings(server):
    server.pages["/a"] = b"a"
    fs, path = urls.filesystem(f"{server.url}/a")
    fs.cat_file(path)
    assert (fs._session.timeout.total, fs._session.trust_env) == (None, True)


def test_apaches_folder_pages(server):
    def listing(*links):
        return "".join(f'<a href="{link}">x</a>' for link in ("?C=N;O=D", "./", *links)).encode()

    server.pages |= {
        "/": listing("other.jsonl", "news/"),
        "/news/": listing("/", "../", "a.jsonl", "old/"),
        "/news/old/": listing("/news/", "b.jsonl"),
        **dict.fromkeys(["/other.jsonl", "/news/a.jsonl", "/news/old/b.jsonl"], dated(1987)),
    }
    names = [file.name for file in find_files([f"{server.url}/news/"]).files]
    assert names == ["news/a.jsonl", "news/old/b.jsonl"]


class Transcoding(AbstractFileSystem):
    """Cloud Storage, holding an object that was uploaded with Content-Encoding: gzip."""

    protocol = "transcoding"
    content = jsonl(many(1000))

    def info(self, path, **_):
        size = len(gzip.compress(self.content))
        return {"name": path, "type": "file", "size": size, "contentEncoding": "gzip"}

    def cat_file(self, path, start=None, end=None, **_):
        return self.content[start:end]

    def get_file(self, path, to, headers=None):
        with open(to, "wb") as file:
            file.write(self.content if headers else self.content[: self.info(path)["size"]])

    def _open(self, path, **options):
        return AbstractBufferedFile(self, path, **options)


@pytest.mark.parametrize("block", [5000, 10**7])
def test_an_object_that_is_unpacked_in_transit_is_read_whole(block):
    fsspec.register_implementation("transcoding", Transcoding, clobber=True)
    assert as_records(read("transcoding://news/a.jsonl", block=block).articles) == many(1000)
