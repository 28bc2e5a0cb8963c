"""What needs no browser: odd addresses, an unfinished study, and starting the server."""

import html
import json
import re
import socket
import sys
from dataclasses import fields
from urllib.error import HTTPError
from urllib.parse import urlencode
from urllib.request import ProxyHandler, Request, build_opener

import pytest

import xdomain_dask as xd
from tests.support import EARLY, LATE, PLANTED
from xdomain_dask.errors import SettingsError
from xdomain_dask.explorer.server import Tokens, serve
from xdomain_dask.explorer.site import Site
from xdomain_dask.explorer.state import LONGEST, ViewState

WORD, OLD_WORD = PLANTED[2]


def whole(site, **address):
    """A view's text, once every part has been asked for."""
    request = {"address": urlencode(address, doseq=True)}
    shell = site.reply({"want": "view", **request})
    parts = [site.reply({"want": "part", "part": name, **request}) for name in shell["waiting"]]
    markup = "".join(each["html"] for each in [shell, *parts])
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", markup)).split())


@pytest.fixture(scope="module")
def site(planted):
    return Site(planted)


@pytest.mark.parametrize("view", ["", "evidence", "lines", "changes", "reading"])
def test_any_value_in_the_address_gives_a_page_and_no_fault(site, view, caplog):
    for field in fields(ViewState):
        for value in ("-1", "*", "=\0<", EARLY):
            address = {"view": view, "q": WORD, "text": WORD, field.name: value}
            assert "Reading list" in whole(site, **address)
            assert not caplog.records, address


def test_an_endless_address_is_refused(site):
    assert "over 200,000 characters" in whole(site, q="a" * LONGEST)


def test_a_fault_stays_in_its_part_and_is_logged(planted, monkeypatch, caplog):
    monkeypatch.setattr(xd.Study, "timeline", lambda *_, **__: 1 / 0)
    text = whole(Site(planted), q=WORD)
    assert OLD_WORD in text
    assert "fault of the program (ZeroDivisionError)" in text
    assert "division by zero" in caplog.text


def test_a_slow_timeline_waits_to_be_asked_for(planted, monkeypatch):
    monkeypatch.setattr("xdomain_dask.explorer.views.ask.MOST_UNBUILT_UNASKED", -1)
    monkeypatch.setattr(xd.Study, "timeline", lambda *_, **__: 1 / 0)
    unasked, asked = (whole(Site(planted), q=WORD, everywhere=flag) for flag in "01")
    assert ("Work them out" in unasked, "ZeroDivisionError" in unasked) == (True, False)
    assert ("Work them out" in asked, "ZeroDivisionError" in asked) == (False, True)


def test_completion_goes_on_from_the_last_alternative(site):
    request = {"want": "completions", "start": f"{OLD_WORD}|{WORD[:-1]}", "domain": LATE}
    assert f"{OLD_WORD}|{WORD}" in site.reply(request)["terms"]


def test_an_untrained_study_is_counted_and_read(build, corpus, tmp_path, caplog):
    study = build(corpus, tmp_path / "study", until="words")
    site, uses = Site(study), study.frequency(WORD)["uses"].sum()
    assert "build is not finished" in whole(site)
    assert f"40 of {uses} uses" in whole(site, q=WORD)
    assert "Citation" in whole(site, article="1985-0-1", mark=OLD_WORD)
    for view in ("changes", "reading", "evidence"):
        assert "not complete" in whole(site, view=view, q=WORD * (view == "evidence"), text=WORD)
    assert not [each for each in caplog.records if each.name.startswith("xdomain")]


def test_without_panel_the_extra_is_named(planted, monkeypatch):
    monkeypatch.setitem(sys.modules, "panel", None)
    with pytest.raises(SettingsError, match=r"xdomain-dask\[explore\]"):
        xd.explore(planted)


def test_a_port_that_cannot_be_used_is_named(site):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        with pytest.raises(SettingsError, match=f"port {port} of '127.0.0.1'.* another --port"):
            serve(site, "127.0.0.1", port, print)
    with pytest.raises(SettingsError, match="from 0 to 65535"):
        serve(site, "127.0.0.1", 70_000, print)


def fetch(url, request=None, **headers):
    """The status and the body of the server's answer."""
    body = request and json.dumps(request).encode()
    try:
        with build_opener(ProxyHandler({})).open(Request(url, body, headers)) as response:
            return response.status, response.read().decode()
    except HTTPError as error:
        return error.code, error.read().decode()


def test_nothing_of_the_study_is_served_without_the_token(served):
    root, token = served.split("?token=")
    view = {"want": "view", "address": "article=1985-0-1"}
    for wrong in ("", token[:-1], token.upper()):
        status, body = fetch(f"{root}?token={wrong}")
        assert (status, token in body) == (403, False)
        assert fetch(f"{root}request", view, **{"X-Explorer-Token": wrong})[0] == 403
    # A tunnel or a container gives the page another name and port.
    headers = {"X-Explorer-Token": token, "Host": "localhost:1", "Origin": "http://localhost:1"}
    status, body = fetch(f"{root}request", view, **headers)
    assert (status, "1985-0-1" in body) == (200, True)


def test_the_token_on_the_command_line_of_the_browser_works_once():
    tokens = Tokens()
    launch = tokens.single_use
    assert not tokens.allows(launch)
    assert [tokens.redeem(launch), tokens.redeem(launch)] == [True, False]
