import os
import re
import shlex
import subprocess
from dataclasses import asdict

import pytest
import s3fs

import xdomain_dask as xd
from tests.display.awkward import ANSWER, HERE, QUERY, SCRIPT, THERE, Page
from tests.support import EARLY, LATE, PLANTED, xdomain
from xdomain_dask.config import load_settings
from xdomain_dask.store.checksums import to_json

QUERY_NOW, ANSWER_THEN = PLANTED[0]


@pytest.fixture(scope="module")
def report(awkward, tmp_path_factory):
    out = tmp_path_factory.mktemp("report") / "report.html"
    awkward.report([QUERY, ANSWER], out)
    return out


def read(path):
    return Page(path.read_text(encoding="utf-8"))


def test_each_term_is_asked_from_the_domain_that_uses_it(report):
    text = read(report).text
    assert text.index(f"In {THERE}: {ANSWER}") < text.index(f"In {HERE}: {QUERY}")


def test_is_self_contained_and_articles_stay_text(report):
    page = read(report)
    assert not page.has_foreign_markup
    assert SCRIPT in page.text
    addresses = [value for name, value in page.attributes if name in ("src", "href")]
    assert [address[:6] for address in addresses if address[0] != "#"] == ["data:i"] * 2


def test_its_command_repeats_it_beside_the_study(awkward, report, tmp_path):
    _, *arguments = shlex.split(read(report).inside["command"][0])
    (tmp_path / "study").symlink_to(awkward.url)
    assert xdomain(*arguments, cwd=tmp_path).stdout == ""
    assert read(tmp_path / report.name).inside["td"] == read(report).inside["td"]


def test_names_no_folder_of_this_machine(planted, tmp_path, tmp_path_factory):
    planted.report(QUERY_NOW, tmp_path / "r.html")
    html = (tmp_path / "r.html").read_text(encoding="utf-8")
    assert "articles.jsonl" in html
    # A short name may be among the letters of an embedded picture by chance.
    text = re.sub(r'base64,[^"]+', "", html)
    assert tmp_path_factory.getbasetemp().name not in text


def test_its_settings_are_a_config_file(awkward, report, tmp_path):
    (config := tmp_path / "study.toml").write_text(read(report).inside["settings"][0])
    assert to_json(asdict(load_settings(None, config))) == to_json(awkward.settings)


def test_fingerprint_follows_the_content(planted, planted_copy, awkward, report):
    assert xd.open(planted_copy).fingerprint == planted.fingerprint != awkward.fingerprint
    assert awkward.fingerprint in read(report).text


def test_has_no_credentials(planted, bucket, s3_options, tmp_path):
    s3fs.S3FileSystem(**s3_options).put(planted.url, f"{bucket}/study", recursive=True)
    xd.open(f"{bucket}/study", storage_options=s3_options).report(QUERY_NOW, tmp_path / "r.html")
    html = (tmp_path / "r.html").read_text(encoding="utf-8")
    assert f"{bucket}/study" in html
    assert [value for value in s3_options.values() if value in html] == []


def test_imported_vectors(imported, tmp_path):
    imported.report(PLANTED[2][0], tmp_path / "r.html", base=LATE)
    assert "no contexts or passages" in read(tmp_path / "r.html").text


@pytest.mark.parametrize(
    ("terms", "name", "options", "message"),
    [
        (["unheard"], "r.html", {}, "No base has the term 'unheard'"),
        ([ANSWER_THEN], "r.html", {"base": LATE}, f"is not a term of {LATE}"),
        ([" "], "r.html", {"base": EARLY}, "must be some text"),
        ([], "r.html", {}, "at least one"),
        ([QUERY_NOW], "r.html", {"k": 0}, "1 or more"),
        ([QUERY_NOW], "r.pdf", {}, "must end in .html"),
        ([QUERY_NOW], "missing/r.html", {}, "folder exists"),
    ],
)
def test_a_mistake_writes_nothing(planted, tmp_path, terms, name, options, message):
    with pytest.raises(xd.XDomainError, match=message):
        planted.report(terms, tmp_path / name, **options)
    assert not list(tmp_path.iterdir())


@pytest.mark.browser
def test_in_chromium(report, tmp_path):
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking"
    flags += " disable-component-update disable-sync dump-dom enable-logging=stderr"
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        flags += " no-sandbox"
    start = ["chromium", f"--user-data-dir={tmp_path}", *(f"--{flag}" for flag in flags.split())]
    done = subprocess.run([*start, report.as_uri()], capture_output=True, text=True, timeout=120)
    page = Page(done.stdout)
    assert page.inside["title"] == [f"Counterparts of {QUERY}, {ANSWER}"]
    assert not page.has_foreign_markup
    assert "CONSOLE" not in done.stderr  # Where it reports whatever the page may not load.
