"""Extras, endpoints and anonymous access, against a real S3 server."""

import shutil
import subprocess
import sys
import tomllib
import uuid
from pathlib import Path

import dask.array as da
import fsspec
import numpy as np
import pytest
import s3fs
import zarr
from fsspec.implementations.memory import MemoryFileSystem

import xdomain_dask as xd
from tests.support import EARLY, LATE, PLANTED, ROOT, answers, xdomain, xdomain_json
from xdomain_dask.store.objects import Objects
from xdomain_dask.urls import filesystem


@pytest.fixture(scope="module")
def published(planted, s3_options):
    """A copy of `planted` that anyone may read."""
    fs, url = s3fs.S3FileSystem(**s3_options), f"s3://public-{uuid.uuid4().hex[:12]}"
    fs.mkdir(url)
    answers(planted)  # So that the pair's work is among the files.
    files = [path for path in Path(planted.url).rglob("*") if path.is_file()]
    copies = {f"{url}/study/{path.relative_to(planted.url)}": path.read_bytes() for path in files}
    fs.pipe(copies, ACL="public-read")
    return f"{url}/study"


@pytest.fixture
def anonymous(s3_options):
    return {"endpoint_url": s3_options["endpoint_url"], "anon": True}


@pytest.mark.parametrize(
    ("protocol", "package", "extra"),
    [("s3", "s3fs", "s3"), ("gs", "gcsfs", "gcs"), ("az", "adlfs", "azure")],
)
def test_a_missing_extra_is_named(protocol, package, extra):
    hide = f"import sys; sys.modules[{package!r}] = None"
    code = f"{hide}; from xdomain_dask.cli import main; sys.exit(main())"
    start = [sys.executable, "-c", code, "status", f"{protocol}://bucket/study"]
    done = subprocess.run(start, capture_output=True, text=True)
    assert done.returncode == 1
    (message,) = done.stderr.splitlines()
    assert f"xdomain-dask[{extra}]" in message
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    assert project["optional-dependencies"][extra][0].startswith(package)


def test_a_public_study_opens_with_no_credentials(published, anonymous, answers_as_planted):
    assert answers_as_planted(published, storage_options=anonymous)


def test_the_command_line_takes_an_endpoint_and_anon(published, anonymous):
    endpoint = f"--storage-option=endpoint_url={anonymous['endpoint_url']}"
    query, counterpart = PLANTED[-1]
    question = ["counterparts", published, query, "--base", LATE, "--target", EARLY, endpoint]
    assert xdomain_json(*question, "--anon")[0]["term"] == counterpart
    assert "anon" in xdomain(*question, ok=False).stderr


def test_a_private_study_refuses_an_anonymous_reader(planted, bucket, s3_options, anonymous):
    s3fs.S3FileSystem(**s3_options).put_file(f"{planted.url}/study.json", f"{bucket}/study.json")
    assert xd.open(bucket, storage_options=s3_options).complete
    with pytest.raises(xd.XDomainError, match="Check the credentials"):
        xd.open(bucket, storage_options=anonymous)


def test_an_object_is_read_with_one_request(published, anonymous, monkeypatch):
    call, methods = s3fs.S3FileSystem._call_s3, []

    async def recording(self, method, *arguments, **options):
        methods.append(method)
        return await call(self, method, *arguments, **options)

    monkeypatch.setattr(s3fs.S3FileSystem, "_call_s3", recording)
    assert Objects.at(published, anonymous).get("study.json")
    assert methods == ["get_object"]


def test_anon_reaches_gcsfs_in_its_own_spelling(monkeypatch):
    class Recording(MemoryFileSystem):
        pass

    monkeypatch.setitem(sys.modules["fsspec.registry"]._registry, "gs", Recording)
    fs, _ = filesystem("gs://bucket/study", {"anon": True})
    assert fs.storage_options == {"token": "anon", "use_listings_cache": False}


def test_options_reach_the_bucket_behind_a_cache(
    published, anonymous, answers_as_planted, tmp_path
):
    options = anonymous | {"simplecache": {"cache_storage": str(tmp_path)}}
    # Before any request, which would go to the default endpoint if this did not hold.
    fs, _ = filesystem(f"simplecache::{published}", options)
    assert fs.fs.endpoint_url == anonymous["endpoint_url"]
    assert answers_as_planted(f"simplecache::{published}", storage_options=options)
    assert list(tmp_path.iterdir())


def test_a_misspelt_option_is_named_and_no_secret_is_shown(published, s3_options):
    with pytest.raises(xd.XDomainError, match=r"regoin.*Check the storage options") as raised:
        xd.open(published, storage_options=s3_options | {"regoin": "north"})
    assert s3_options["secret"] not in str(raised.value)


def test_a_study_copied_down_and_then_moved_still_answers(
    published, s3_options, answers_as_planted, tmp_path
):
    fsspec.filesystem("s3", **s3_options).get(published, str(tmp_path / "copy"), recursive=True)
    moved = shutil.move(tmp_path / "copy", tmp_path / "moved für später")
    assert answers_as_planted(moved)
    assert xd.open(moved).verify().empty


def test_zarr_and_dask_read_the_arrays_in_a_bucket(planted, published, anonymous):
    study, domain = xd.open(published, storage_options=anonymous), planted.domain(LATE)
    terms = zarr.open(study.array_url("terms", LATE), mode="r", storage_options=anonymous)
    assert terms[:].tolist() == domain.vocabulary.terms.tolist()
    mapped = da.from_zarr(study.array_url("mapped", LATE, into=EARLY), storage_options=anonymous)
    expected = planted.bridge(LATE, EARLY).mapping.mapped.read()
    np.testing.assert_array_equal(mapped.compute(scheduler="sync"), expected)
