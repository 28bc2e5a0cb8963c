"""No credential and no folder of this machine is shown, and Windows paths work."""

import ntpath
import pickle
from types import SimpleNamespace

import pytest

from xdomain_dask import urls
from xdomain_dask.errors import InputError, StoreError, XDomainWarning, quoted
from xdomain_dask.execution.progress import Progress
from xdomain_dask.redaction import public_name, redact
from xdomain_dask.store import objects
from xdomain_dask.store.objects import Objects

CREDENTIALS = [
    "https://ann:SECRET@example.org:8443/a.zip",
    "https://ann:SEC@RET@example.org:8443/a.zip",
    "https://ann:SEC/RET+x@example.org:8443/a.zip",
    "https://ann:1SECRET#?@example.org:8443/a.zip",
    "https://:SECRET@example.org:8443/a.zip",
    "https://SECRET@example.org:8443/a.zip",
    "https://SECRET:@example.org:8443/a.zip",
    "https://example.org:8443/a.zip?X-Amz-Signature=SECRET&X-Amz-Credential=a/b:c@d",
    "https://example.org:8443/a.zip?SECRET",
    "https://example.org:8443/a.zip#access_token=SECRET",
    "https://ann:SECRET@example.org:8443/a.zip?sig=SECRET%3D",
]


@pytest.mark.parametrize("url", CREDENTIALS)
@pytest.mark.parametrize("around", ["{}", "simplecache::zip://?/*.txt::{}", "At {}: no, '{}'."])
def test_every_kind_of_credential_goes(url, around):
    clean = around.replace("{}", "https://example.org:8443/a.zip")
    text = around.replace("{}", url)
    assert redact(text) == clean
    for kind in (InputError, XDomainWarning):
        copy = pickle.loads(pickle.dumps(kind(text, suggestions=["a"])))
        assert (str(copy), copy.suggestions) == (clean, ["a"])
    assert "SEC" not in quoted(url, 16) + quoted([url])
    events = []
    Progress(show=events.append).tell(text)
    assert events == [{"event": "message", "text": clean}]


@pytest.mark.parametrize(
    "text",
    [
        "s3://archive/198?/ann@example.org.txt",
        "abfs://container@account.dfs.core.windows.net/a.csv",
        "http://127.0.0.1:9000/mail/ann@example.org",
        "http://[::1]:9000/mail/ann@example.org",
        "zip://ann@example.org.txt::s3://archive/a.zip",
        "Is it at https://example.org? Ask ann@example.org.",
    ],
)
def test_what_is_no_credential_stays(text):
    assert redact(text) == text


@pytest.mark.parametrize("login", ["SECRET", "key:SECRET"])
def test_a_library_that_quotes_part_of_the_url_shows_no_login(login, s3_options, monkeypatch):
    monkeypatch.setattr(objects, "RETRY_PAUSES", ())
    with pytest.raises(StoreError, match="Invalid bucket") as caught:
        Objects.at(f"s3://{login}@archive/study", s3_options).get("study.json")
    assert "SECRET" not in str(caught.value)
    assert caught.value.__suppress_context__


@pytest.mark.parametrize("path", [r"C:\Users\ann\a.study", "file:///C:/Users/ann/a.study/"])
def test_a_windows_folder_lists_its_objects(path, monkeypatch):
    monkeypatch.setattr(urls, "os", SimpleNamespace(path=ntpath, fspath=str))
    # As fsspec lists a folder on Windows.
    disk = SimpleNamespace(find=lambda _: ["C:/Users/ann/a.study/terms/1f/plan.json"])
    monkeypatch.setattr(objects, "_DISK", disk)
    assert Objects.at(path).find("terms") == ["terms/1f/plan.json"]
    assert public_name(path) == "a.study"
