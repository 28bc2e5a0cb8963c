"""What needs no browser: odd addresses, studies that lack something, notes, and the server."""

import json
import socket
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import fields
from urllib.error import HTTPError
from urllib.parse import urlencode
from urllib.request import ProxyHandler, Request, build_opener

import bibtexparser
import lxml.html
import pytest
import rispy

import xdomain_dask as xd
from tests.display.awkward import ANSWER, QUERY, SCRIPT
from tests.display.conftest import awkward  # noqa: F401
from tests.explorer.archive import EARLY, LATE, ODD_TITLE, OLD_WORD, SPEAKERS, WORD, interviews
from tests.explorer.browsers import wait_for
from xdomain_dask.errors import InputError, SettingsError
from xdomain_dask.explorer.server import Tokens, serve
from xdomain_dask.explorer.site import Site
from xdomain_dask.explorer.state import LONGEST_ADDRESS, ViewState

MARKUP = f"=\0\"'></textarea><img src=x onerror=y>{SCRIPT}"


def whole(site, **address):
    """A view's text, once every part has been asked for. No value may have become markup."""
    request = {"address": urlencode(address, doseq=True)}
    view = site.reply({"want": "view", **request})
    request["address"] = view["address"] or request["address"]
    parts = [site.reply({"want": "part", "part": name, **request}) for name in view["waiting"]]
    page = lxml.html.fromstring("".join(reply["html"] for reply in [view, *parts]))
    assert not page.xpath("//script | //img | //u | //s | //*[@onerror]")
    return " ".join(page.text_content().split())


def act(site, action, address="", **values):
    return site.reply({"want": "action", "address": address, "action": action, "values": values})


def saved(site, file):
    request = {"want": "file", "address": "view=notes", "part": "", "file": file}
    return site.reply(request)["content"].decode()


@pytest.fixture(scope="module")
def site(study, notes_path):
    return Site(study, notes_path)


@pytest.mark.parametrize(
    "view", ["", "evidence", "lines", "keywords", "changes", "reading", "subcorpora", "notes"]
)
def test_any_value_in_the_address_gives_a_page_and_no_fault(site, view, caplog):
    for field in fields(ViewState):
        is_text = isinstance(field.default, str | tuple)
        for value in [MARKUP if is_text else "9"] + ["*"] * (field.name in ("q", "text", "target")):
            address = {"view": view, "q": WORD, "text": WORD, field.name: value}
            assert "Reading list" in whole(site, **address)
            assert not caplog.records, address


def test_a_study_of_counts_answers_and_says_what_it_lacks(build, tmp_path, caplog):
    site = Site(
        build(list(interviews()), tmp_path / "study", periods=[EARLY, LATE], until="counts")
    )
    caplog.clear()
    asked = whole(site, q=WORD)
    assert OLD_WORD in asked
    assert "without the map" in asked
    assert "without --until" in whole(site, view="changes")
    assert "without --until" not in whole(site)
    for view in ("evidence", "reading"):
        assert OLD_WORD in whole(site, view=view, q=WORD, text=WORD, answer=OLD_WORD)
    assert not caplog.records


def test_an_endless_address_is_refused(site):
    assert "over 200,000 characters" in whole(site, q="a" * LONGEST_ADDRESS)


def test_a_fault_stays_in_its_part_and_is_logged(study, monkeypatch, caplog):
    monkeypatch.setattr(xd.Study, "timeline", lambda *_, **__: 1 / 0)
    text = whole(Site(study), q=WORD)
    assert OLD_WORD in text
    assert "fault of the program (ZeroDivisionError)" in text
    assert "division by zero" in caplog.text

    monkeypatch.setattr("xdomain_dask.explorer.views.ask.MOST_UNBUILT_UNASKED", -1)
    unasked, asked = (whole(Site(study), q=WORD, everywhere=flag) for flag in "01")
    assert ("Work them out" in unasked, "ZeroDivisionError" in unasked) == (True, False)
    assert ("Work them out" in asked, "ZeroDivisionError" in asked) == (False, True)


def test_the_first_screen_and_the_changes_lead_to_the_planted_words(site, study):
    assert "960 articles from 1984 to 2017" in whole(site)
    assert "sought in" in whole(site)
    changes = whole(site, view="changes")
    assert changes.index(f"Appeared in {LATE}") < changes.rindex(WORD) < changes.rindex(OLD_WORD)
    change = whole(site, view="changes", q=WORD)
    assert f"does not occur in {EARLY}" in change
    assert study.collocates(WORD, LATE)["word"][0] in change


def test_completion_goes_on_from_the_last_alternative(site):
    act(site, "save_word_list", name="my list", words=WORD)
    for start, completed in ((f"{OLD_WORD}|{WORD[:-1]}", f"{OLD_WORD}|{WORD}"), ("@m", "@my-list")):
        request = {"want": "completions", "start": start, "domain": LATE}
        assert completed in site.reply(request)["terms"]


def test_an_untrained_study_is_counted_read_and_searched(build, tmp_path, caplog):
    study = build(list(interviews())[:20], tmp_path / "study", periods=[EARLY], until="words")
    site, uses = Site(study), study.frequency(OLD_WORD)["uses"].sum()
    assert "no counterparts yet" in whole(site)
    assert f"{uses} uses in" in whole(site, q=OLD_WORD)
    assert "Citation" in whole(site, article="1985-1", mark=OLD_WORD)
    assert "Interview" in whole(site, view="reading", text=OLD_WORD)
    for view in ("changes", "evidence"):
        assert "not complete" in whole(site, view=view, q=OLD_WORD * (view == "evidence"))
    assert not [record for record in caplog.records if record.name.startswith("xdomain")]


def test_a_study_of_vectors_answers_and_says_why_it_has_no_lines(build, study, tmp_path, caplog):
    vectors = {name: tmp_path / f"{name}.txt" for name in (EARLY, LATE)}
    for name, file in vectors.items():
        study.export(name, file)
    site = Site(build(None, tmp_path / "study", vectors=vectors))
    assert OLD_WORD in whole(site, q=WORD)
    assert WORD in whole(site, q=f"{OLD_WORD} in 2012")
    assert "no contexts or passages" in whole(site, q=WORD, view="evidence")
    for view in ("", "lines", "reading"):
        assert "--vectors" in whole(site, view=view)
    assert not [record for record in caplog.records if record.name.startswith("xdomain")]


def test_markup_in_places_terms_and_articles_is_text(awkward, caplog):  # noqa: F811
    site, query = Site(awkward), f'"{QUERY}"' if '"' not in QUERY else QUERY
    line = awkward.concordance(query, k=1).iloc[0]
    act(site, "keep", id=line.id, domain=line.domain)
    for view in ("", "evidence"):
        assert ANSWER in whole(site, q=query, view=view)
    for address in ({"article": line.id}, {"view": "notes"}):
        assert SCRIPT in whole(site, **address)
    assert not [record for record in caplog.records if record.name.startswith("xdomain")]


def test_citations_are_read_back_whole_by_other_libraries(site, study):
    line = study.concordance("JOURNALIST|adaism", where={"id": "1985-1"}, offsets=True).iloc[0]
    act(site, "keep", id="1984-0", domain=EARLY)
    act(site, "keep", id=line.id, domain=EARLY, start=int(line.start), stop=int(line.stop))
    act(site, "keep", id=line.id, domain=EARLY)
    act(site, "write_note", key=f"{line.start}:{line.id}", value="Two}\nER  - lines")
    act(site, "name_archive", archive="Café & Co", article_address="https://example.org/{id}")

    untitled, quoted, _ = rispy.loads(saved(site, "kept.ris"))
    assert "title" not in untitled
    assert (quoted["authors"], quoted["title"]) == ([SPEAKERS[0]], ODD_TITLE)
    assert (quoted["date"], quoted["urls"]) == ("1985/02/15/", ["https://example.org/1985-1"])
    assert (quoted["name_of_database"], quoted["accession_number"]) == ("Café & Co", "1985-1")
    assert quoted["notes"][0].startswith("REED: “")
    assert quoted["notes"][1] == "Two} ER - lines"

    library = bibtexparser.parse_string(saved(site, "kept.bib"))
    assert (len(library.entries), library.failed_blocks) == (3, [])
    assert library.entries[1]["title"].startswith(r"{R\&D at 100\% \textbraceleft{}of")
    assert library.entries[1]["howpublished"] == r"Café \& Co, 1985-1"
    text = saved(site, "kept.txt")
    assert text.startswith("Reed, Ada, 15 January 1984, Café & Co, 1984-0, https://example.org/")
    assert study.fingerprint in text
    assert study.url not in text + saved(site, "kept.csv")


def test_explorers_that_share_notes_lose_nothing_of_each_other(study, notes_path):
    sites, ids = [Site(study, notes_path) for _ in "ab"], [f"1984-{8 * n}" for n in range(16)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda n: act(sites[n % 2], "keep", id=ids[n], domain=EARLY), range(16)))
    assert {source["id"] for source in json.loads(notes_path.read_text())["kept"]} == {*ids}


def test_damaged_notes_are_named_and_never_overwritten(site, study, notes_path):
    notes_path.write_text(damaged := '{"kept": [{"id": "1984-0", "domain": "x", "nose": "Mine"}]}')
    assert "nose" in act(site, "keep", id="1985-1", domain=EARLY)["failure"]
    assert str(notes_path) in whole(site, view="notes")
    with pytest.raises(InputError, match="Mend it"):
        Site(study, notes_path)
    assert notes_path.read_text() == damaged


def test_a_saved_name_is_replaced_only_by_editing_it(site):
    assert "failure" not in act(site, "save_word_list", name="a", words=WORD)
    assert "is taken" in act(site, "save_word_list", name="a", words=OLD_WORD)["failure"]
    assert "failure" not in act(site, "save_word_list", "name=a", name="a", words=OLD_WORD)
    assert "has no )" in act(site, "save_word_list", name="b", words="(x")["failure"]
    assert "leaves none" in act(site, "save_subcorpus", "years=1900", name="c")["failure"]


def test_an_explorer_of_a_study_shows_no_files_and_builds_nothing(site, tmp_path):
    assert "no view called" in whole(site, view="files", folder=tmp_path)
    assert "no action" in act(site, "build", store=str(tmp_path / "new"))["failure"]


def test_a_build_that_fails_or_is_stopped_says_so(corpus, tmp_path):
    site, chosen = Site(None), urlencode({"view": "files", "inputs": corpus})
    act(site, "build", chosen, store=str(tmp_path / "study"), periods="1980 - 1990, 1990-2019")
    wait_for(lambda: not site.builder.build.is_running, "the build")
    assert "1980-1990 and 1990-2019 overlap" in whole(site, view="build")
    act(site, "resume")
    assert "is running" in act(site, "resume")["failure"]
    act(site, "stop")
    wait_for(lambda: not site.builder.build.is_running, "the build")
    assert "was stopped" in whole(site, view="build")


def test_the_preview_counts_what_a_build_would_read(tmp_path):
    records = list(interviews())
    lines = [*map(json.dumps, records), json.dumps({"text": "It has no date."})]
    (file := tmp_path / "articles.jsonl").write_text("\n".join(lines))
    preview = xd.preview(file)
    assert (preview.kept, preview.share_read) == (len(records), 1)
    assert preview.words == sum(len(record["text"].split()) for record in records)
    assert {*preview.years["articles"]} == {40}
    assert preview.periods == ["1984-1995", "1996-2017"]
    assert preview.rejected[["line", "reason"]].to_numpy().tolist() == [[961, "no date"]]
    assert preview.fields[["field", "values"]].to_numpy().tolist() == [["speaker", 2]]
    assert xd.preview([{"text": "It has no date."}]).kept == 1


def test_without_panel_the_extra_is_named(study, monkeypatch):
    monkeypatch.setitem(sys.modules, "panel", None)
    with pytest.raises(SettingsError, match=r"xdomain-dask\[explore\]"):
        xd.explore(study)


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
    view = {"want": "view", "address": "article=1985-1"}
    for wrong in ("", token[:-1], token.upper()):
        status, body = fetch(f"{root}?token={wrong}")
        assert (status, token in body) == (403, False)
        assert fetch(f"{root}request", view, **{"X-Explorer-Token": wrong})[0] == 403
    # A tunnel or a container gives the page another name and port.
    headers = {"X-Explorer-Token": token, "Host": "localhost:1", "Origin": "http://localhost:1"}
    status, body = fetch(f"{root}request", view, **headers)
    assert (status, "1985-1" in body) == (200, True)


def test_the_token_on_the_command_line_of_the_browser_works_once():
    tokens = Tokens()
    launch = tokens.single_use
    assert not tokens.allows(launch)
    assert [tokens.redeem(launch), tokens.redeem(launch)] == [True, False]
