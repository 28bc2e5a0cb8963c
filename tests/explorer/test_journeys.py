"""What a researcher does, in real browsers. The tests are in one file so that they share them."""

import io
import os
import queue
import socket
import subprocess
import sys
import threading
import time
from urllib.parse import urlencode

import bibtexparser
import nbformat
import pandas as pd
import pytest
import rispy

import xdomain_dask as xd
from tests.explorer.archive import (
    EARLY,
    LATE,
    MIDDLE,
    MIDDLE_WORD,
    NAME,
    OLD_OTHER,
    OLD_WORD,
    OTHER,
    SPEAKERS,
    WORD,
)
from tests.explorer.browsers import wait_for
from tests.explorer.pdfs import write_pdf
from tests.support import LANGUAGE, PLANTED
from xdomain_dask.explorer.server import serve
from xdomain_dask.explorer.site import Site

pytestmark = pytest.mark.browser
in_both_browsers = pytest.mark.parametrize("browser", ["chromium", "firefox"])

BOX = "[role=combobox]"
TERMS = ".counterparts .term"
FOUND = "[data-part=articles] li a"


# One question, one meaning


@in_both_browsers
def test_a_question_means_what_it_means_to_the_library(tab, study):
    # The articles also hold the words "WORD in 1996", which must not hide the question.
    for question in (f"{WORD} in 1996", f"{WORD}|{OTHER} in 1989", f"{NAME} in the 1990s"):
        tab.enter(BOX, question)
        expected = study.ask(question, k=8)
        first = expected.iloc[0]
        assert (
            tab.texts(TERMS)
            == expected["term"].tolist()
            == tab.repeated("counterparts")["term"].tolist()
        )
        assert tab.value(BOX) == first["query"]
        assert tab.text("h1").endswith(f"in {first.target_years}?")
        assert f"{first.target_uses} uses in {first.target_articles} articles" in tab.text(
            ".ranking li"
        )
    assert "1990-1991" in tab.text(".note")
    tab.enter(BOX, f"{WORD} in 1960")
    assert all(period in tab.text(".dead-end") for period in (EARLY, MIDDLE, LATE))

    tab.visit(q=WORD, target=EARLY, target_years="1990s")
    assert tab.text("h1").endswith("in 1990-1991?")
    assert tab.saved("counterparts", "csv")[0] == f"{WORD}-counterparts-in-1990-1991.csv"
    tab.click(".note a", MIDDLE)
    assert tab.texts(TERMS)[0] == MIDDLE_WORD


@in_both_browsers
def test_a_sense_ends_with_its_query_and_the_filters_stay(tab, study):
    tab.visit(q=f"{WORD}|{OTHER}", years="2010-2016", target=EARLY, exclude_self=1)
    cues = tab.repeated("senses")["cues"][0]
    tab.click("ul.senses a")
    narrowed = study.bridge(LATE, EARLY).counterparts(
        f"{WORD}|{OTHER}", 8, near=cues, years="2010-2016", exclude_self=True
    )
    assert tab.texts(TERMS) == narrowed["term"].tolist()
    tab.click("nav a", "Uses")
    tab.enter(BOX, OTHER)
    tab.click("nav a", "Ask")
    expected = {"q": OTHER, "years": "2010-2016", "target": EARLY, "exclude_self": "1"}
    assert tab.address == {name: [value] for name, value in expected.items()}
    assert tab.texts(TERMS)[0] == OLD_OTHER


def test_the_evidence_has_the_uses_of_the_row_and_each_line_opens_at_its_own(tab, study):
    tab.visit(q=NAME, target=EARLY, where=f"speaker={SPEAKERS[0]}")
    row = tab.repeated("counterparts").iloc[0]
    assert row.variants
    tab.click(".ranking a")
    assert tab.text("[data-part=target_lines] .total").startswith(f"{row.target_uses} uses")
    assert tab.text("[data-part=base_lines] .total").startswith(f"{row.base_uses} uses")

    tab.click(".switch a", "Earliest")
    lines = tab.repeated("target_lines")
    second_use = lines.index[lines.groupby("id").cumcount() == 1][0]
    tab.click(f"[data-part=target_lines] li:nth-child({second_use + 1}) a")
    assert tab.each(".text mark.current", "+e.dataset.offset") == [lines["start"][second_use]]
    assert tab.text(".text") == " ".join(study.article(lines["id"][second_use])["text"].split())


def test_a_context_keeps_its_position_and_the_filters(tab, study):
    near = study.collocates(WORD, LATE, k=1)["word"][0]
    tab.visit(view="evidence", q=WORD, target=EARLY, answer=OLD_WORD, near=near)
    context = tab.repeated("contexts").query("position == 'after'")["context"].iloc[0]
    tab.click(".contexts a", f"_ {context}")
    assert {*tab.texts("[data-part=target_lines] mark")} == {f"{OLD_WORD} {context}"}
    assert tab.repeated("base_lines").attrs["uses"] == (
        study.frequency(f"{WORD} {context}", near=near)["uses"].sum()
    )
    assert tab.address["near"] == [near]


def test_what_was_searched_is_listed_and_each_can_be_unticked(tab, study):
    words = [new for new, _ in PLANTED[2:]]
    tab.visit(view="reading", text=" ".join(words), target_years="1990")
    searched = study.bridge(LATE, EARLY).expansions(" ".join(words), target_years="1990")
    assert tab.each("[data-unticked]", "e.value") == searched["expansion"].tolist()
    assert tab.texts(".expansions dt") == words

    tab.enter("textarea", WORD)
    tab.enter("[data-pair=add]", OLD_OTHER)
    tab.click(f"[data-unticked][value={OLD_WORD}]")
    assert OLD_OTHER in tab.texts(".snippet mark")
    assert OLD_WORD not in tab.texts(".snippet mark")
    tab.click(f"[data-unticked][value={OLD_WORD}]")
    tab.click(f"[data-unticked][value={OLD_OTHER}]")
    assert OLD_OTHER not in tab.texts(".snippet mark")
    assert OLD_OTHER not in tab.saved_table("expansions")["expansion"].tolist()

    tab.click(FOUND)
    tab.click("aside a", f"in {EARLY}")
    assert len(tab.texts(FOUND)) == 15


def test_a_saved_picture_is_the_chart_on_screen(tab, study):
    tab.visit(view="lines", q=NAME, years="2010s", match_case=1)
    name, picture = tab.saved("frequency", "svg")
    assert name.endswith(f"how-often-in-{LATE}.svg")
    assert all(text in picture.decode() for text in ("match_case=True", study.fingerprint))
    assert os.path.dirname(study.url) not in picture.decode()


# Work is never lost


class SlowStudy(xd.Study):
    """Its timeline goes on until the test lets it finish, or until it is cancelled."""

    def __init__(self, study):
        vars(self).update(vars(study))
        self.may_finish, self.was_cancelled = threading.Event(), threading.Event()

    def timeline(self, *arguments, **options):
        try:
            while not self.may_finish.is_set():
                time.sleep(0.01)
        except BaseException:
            self.was_cancelled.set()
            raise
        return super().timeline(*arguments, **options)


@in_both_browsers
def test_slow_work_can_be_cancelled_holds_up_no_tab_and_wipes_no_typing(new_tab, study, notes_path):
    slow, urls = SlowStudy(study), queue.Queue()
    arguments = Site(slow, notes_path), "127.0.0.1", 0, lambda url, _: urls.put(url)
    threading.Thread(target=serve, args=arguments, daemon=True).start()
    tab = new_tab(url := urls.get(timeout=60))
    tab.enter(BOX, WORD, wait=False)
    tab.wait_for(".work", "In every period")
    assert tab.texts(TERMS)[0] == OLD_WORD
    assert new_tab(f"{url}#view=lines&q={OTHER}").texts(".concordance mark")

    tab.click(".work button")
    assert slow.was_cancelled.wait(60)
    tab.click(".failure button", "Go on", wait=False)
    tab.type(BOX, "half a que")
    slow.may_finish.set()
    assert OLD_WORD in tab.loaded().text(".timeline")
    tab.window.type("ry")
    assert tab.value(BOX) == "half a query"


@in_both_browsers
def test_typing_and_kept_lines_outlive_keep_tabs_reload_and_back(tab, new_tab, served, notes_path):
    tab.visit(view="lines", q=WORD)
    tab.type("[name=near]", "unsent")
    tab.click(".concordance .keep")
    tab.click("nav a", "Notes")
    tab.type(".own-note", "My note")
    tab.click("nav a", "Uses")
    assert tab.value("[name=near]") == "unsent"

    tab.reload()
    tab.back()
    # The new tab's address holds no token.
    for window in (tab, new_tab(served.partition("?")[0] + "#view=notes")):
        assert window.texts("[data-part=kept] mark") == [WORD]
        assert window.value(".own-note") == "My note"
    assert '"note": "My note"' in notes_path.read_text()
    assert "token" not in tab.window.run("() => location.href")


def test_every_line_and_result_can_be_reached_and_saved(tab, study):
    tab.visit(view="lines", q=WORD)
    every = study.concordance(WORD, k=None, offsets=True)
    shown = [tab.repeated("lines")]
    while "Next" in tab.texts("[data-part=lines] .pager a"):
        tab.click("[data-part=lines] .pager a", "Next")
        shown.append(tab.repeated("lines"))
        assert tab.texts(".concordance .before") == shown[-1]["before"].str.strip().tolist()
    places = [sorted(zip(t["id"], t["start"], strict=True)) for t in (every, pd.concat(shown))]
    assert places[0] == places[1]
    sheets = pd.read_excel(io.BytesIO(tab.saved("lines", "xlsx")[1]), sheet_name=None, header=None)
    lines, asked = sheets.values()
    assert len(lines) - 1 == dict(asked.values)["total_rows"] == len(every) > 80
    assert dict(asked.values)["study"] == "interviews.study"

    tab.visit(view="reading", text=WORD, page=1)
    saved = tab.saved_table("articles")
    assert len(saved) == saved["asked_total_rows"][0] > 30
    assert [text.split()[-1] for text in tab.texts(".articles li .aside")] == saved["id"][
        15:30
    ].tolist()


def test_a_stopped_server_stays_announced_and_a_note_waits_for_it(
    new_tab, serving, study, notes_path
):
    port = free_port()
    arguments = study.url, "--port", port, "--notes", notes_path
    with serving(*arguments) as url:
        tab = new_tab(f"{url}#article=1985-1")
        tab.click(".keep")
    tab.type(".own-note", "Typed meanwhile")
    tab.click("nav a", "Notes")
    assert "has stopped" in tab.text(".offline")
    with serving(*arguments) as url:
        tab.wait_for(".login input")
        tab.enter(".login input", url, wait=False)
        tab.wait_for("[data-part=kept]")
        assert (tab.text(".offline"), tab.value(".own-note")) == ("", "Typed meanwhile")
    assert "Typed meanwhile" in notes_path.read_text()


# The whole job is on the page


def test_named_subcorpora_serve_for_keywords_uses_and_bridges(tab, study):
    tab.click("nav a", "Subcorpora")
    parts = {}
    for name, speaker, domain in (("Ada", SPEAKERS[0], LATE), ("Ben", SPEAKERS[1], EARLY)):
        tab.choose("From", domain)
        tab.choose("Field", "speaker")
        tab.enter("[data-pair=where]", speaker)
        parts[name] = study.select(domain, where={"speaker": speaker})
        assert tab.text("[data-part=draft] .size").startswith(f"{parts[name].articles} articles")
        tab.enter("[data-part=draft] [name=name]", name)
    tab.click("[data-part=saved-0] a", "Keywords")
    tab.choose("Reference", "Ben")
    keywords = study.keywords(*parts.values(), k=25)["term"].tolist()
    assert tab.texts("[data-part=keywords] tbody th") == keywords
    tab.click("[data-part=keywords] a", "adaism")
    assert tab.text(".total") == "160 uses in 160 articles."

    tab.enter(BOX, WORD)
    tab.choose("Count by", "month")
    month = tab.repeated("frequency").query("uses > 0").iloc[0]
    tab.click(f".chart a[aria-label^='{month.group}']")
    assert tab.text(".total").startswith(f"{month.uses} use")
    tab.choose("Count by", "turn_speaker")
    tab.click(".bars a", "JOURNALIST")
    assert {*tab.texts(".concordance .field")} == {"JOURNALIST"}
    tab.choose("Window", "after")
    collocate = tab.repeated("collocates").iloc[0]
    tab.click(".collocate-list a")
    assert {*tab.texts(".concordance mark")} <= {f"{WORD} {collocate.word}"}

    tab.visit(q=WORD, base="Ada", target="Ben")
    assert tab.texts(TERMS) == study.bridge(*parts.values()).counterparts(WORD, 8)["term"].tolist()
    tab.click(".ranking a")
    assert {*tab.texts("[data-part=target_lines] mark")} == {OLD_WORD}


def test_a_word_list_is_a_query_and_marks_are_a_gold_set(tab, study, tmp_path):
    tab.click("nav a", "Notes")
    tab.type("[name=name]", "pair")
    tab.type("[name=words]", f"{WORD}\n{OTHER}")
    tab.click("button", "Save the list")
    tab.click("nav a", "Ask")
    tab.enter(BOX, "@pair in 1989")
    assert tab.value(BOX) == "@pair"
    assert tab.texts(TERMS) == study.ask(f"{WORD}|{OTHER} in 1989", k=8)["term"].tolist()

    tab.enter(BOX, WORD)
    tab.click(".ranking li:nth-child(1) .right")
    tab.click(".ranking li:nth-child(2) .wrong")
    tab.click("nav a", "Notes")
    assert tab.saved_table("marks", "marks.csv")["right"].tolist() == [True, False]
    assert tab.saved_table("marks", f"{EARLY}.csv").to_numpy().tolist() == [[WORD, OLD_WORD]]
    (gold := tmp_path / "gold.csv").write_bytes(tab.saved("marks", "gold.csv")[1])
    assert pd.read_csv(gold)["target_years"].tolist() == [1989]
    assert study.evaluate(gold).rows["rank"].tolist() == [1]


def test_from_a_folder_of_pdfs_and_a_catalogue_to_a_cited_finding(new_tab, serving, tmp_path):
    (folder := tmp_path / "speeches").mkdir()
    rows = [("blank.pdf", "", "", "")]
    write_pdf(folder / "blank.pdf", "No row gives this one a date.")
    for period, year in enumerate((1985, 2015)):
        for number, text in enumerate(LANGUAGE.texts(period, 12, 1500)):
            name = f"{'ab'[period]}{number}.pdf"
            write_pdf(folder / name, text)
            rows.append((name, f"{year + number % 2}-03-04", SPEAKERS[period], f"Speech {number}"))
    catalogue = pd.DataFrame(rows, columns=["filename", "date", "speaker", "title"])
    catalogue.to_csv(folder / "catalogue.csv", index=False)

    with serving("--port", 0, cwd=tmp_path) as url:
        tab = new_tab(url)
        tab.click(".listing a", "speeches")
        tab.click("a", "Use this folder")
        assert tab.text(".size").startswith("24 articles")
        assert "blank.pdf" in tab.text(".set-aside")
        assert tab.value("[name=periods]") == "1985-1986, 1987-2016"
        tab.click("[name=any_set_aside]")
        tab.click("button", "Build the study")
        tab.window.goto("about:blank")
        tab.open(f"{url}#view=build").wait_for("a.primary")
        tab.wait_for("h1", "is ready")

        tab.click("a.primary")
        tab.enter(BOX, f"{WORD} in 1985")
        tab.click(".ranking a")
        tab.click("[data-part=base_lines] .keep")
        tab.click("nav a", "Notes")
        tab.enter("[name=archive]", "Speech Archive")
        (entry,) = rispy.loads(tab.saved("kept", "kept.ris")[1].decode())
        (item,) = bibtexparser.parse_string(tab.saved("kept", "kept.bib")[1].decode()).entries
    assert (entry["authors"], entry["name_of_database"]) == ([SPEAKERS[1]], "Speech Archive")
    assert (item["author"], item["year"]) == (SPEAKERS[1], entry["year"])
    study = xd.open(tmp_path / "speeches.study")
    provenance, call = entry["notes"][-1].split(" by ", 1)
    assert study.fingerprint in provenance
    assert entry["accession_number"] in eval(call, {"study": study})["id"].tolist()


# Every reader


@in_both_browsers
def test_the_loop_works_by_keyboard_alone(tab):
    def tab_to(css):
        for _ in range(60):
            tab.press("Tab", wait=False)
            if tab.each(f"{css}:focus", "1"):
                return tab.press("Enter")
        pytest.fail(f"Tab does not reach {css}")

    tab.window.type(WORD[:-1])
    tab.wait_for("[role=option]", WORD)
    for _ in range(tab.texts("[role=option]").index(WORD) + 1):
        tab.press("ArrowDown")
    tab.press("Enter")
    for css in (".ranking a", ".concordance a"):
        tab_to(css)
    assert WORD in tab.texts(".text mark")
    tab.back()
    assert tab.each(".concordance a:focus", "1") == [1]
    tab_to(".concordance .keep")
    assert tab.texts(".keep:focus") == ["Kept"]
    tab.back()
    tab.press("/")
    assert tab.value(f"{BOX}:focus") == WORD


def test_no_view_overflows_a_narrow_window(tab):
    tab.window.resize(360, 700)
    views = [{}, {"q": NAME}, {"q": NAME, "view": "evidence"}, {"q": NAME, "view": "lines"}]
    views += [{"view": view} for view in ("changes", "subcorpora", "notes")]
    views += [{"view": "keywords", "within": LATE}, {"view": "reading", "text": WORD}]
    for view in [*views, {"article": "1985-1"}]:
        tab.visit(**view)
        assert tab.window.run("() => document.documentElement.scrollWidth <= innerWidth"), view


def test_a_dead_end_has_a_message_and_a_way_on(tab):
    tab.enter(BOX, f"{WORD}x")
    tab.click(".dead-end .chips a", WORD)
    for name in ("years", "target_years"):
        tab.enter(f"[name={name}]", "1900")
        assert "1900 leaves none" in tab.text(".dead-end")
        assert "_" not in tab.text(".dead-end")
        tab.click(".dead-end a", "Drop")
        assert tab.texts(TERMS)[0] == OLD_WORD
    tab.enter(BOX, f"{WORD} (a|b")
    assert tab.text(".misplaced mark") == "("


def test_it_works_in_jupyter_lab(new_tab, study, tmp_path):
    code = f"import xdomain_dask as xd\nxd.explore(xd.open({study.url!r}))"
    kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(code)], metadata=kernel)
    nbformat.write(notebook, tmp_path / "explore.ipynb")
    port, token = free_port(), os.urandom(16).hex()
    start = [sys.executable, "-m", "jupyterlab", "--no-browser", "--allow-root", "--ip=127.0.0.1"]
    start += [f"--port={port}", f"--IdentityProvider.token={token}", "--LabApp.news_url=None"]
    start += ["--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate"]
    start += ["--LabApp.extension_manager=readonly"]
    own = {f"JUPYTER_{kind}_DIR": str(tmp_path / kind) for kind in ("CONFIG", "DATA", "RUNTIME")}
    options = {"cwd": tmp_path, "env": os.environ | own, "stderr": subprocess.DEVNULL}

    with subprocess.Popen(start, **options) as jupyter:
        try:
            wait_for(lambda: is_listening(port), "Jupyter")
            page = (tab := new_tab()).window.page
            page.goto(
                f"http://127.0.0.1:{port}/doc/tree/explore.ipynb?{urlencode({'token': token})}"
            )
            page.wait_for_selector("text=| Idle")
            page.locator(".jp-Cell .cm-content").click()
            page.keyboard.press("Control+Enter")
            page.wait_for_selector(".desk main")
            # These letters are also Jupyter's commands, such as the one that cuts a cell.
            tab.loaded().enter(BOX, WORD)
            assert tab.saved_table("counterparts")["term"][0] == tab.texts(TERMS)[0] == OLD_WORD
            tab.click(".ranking a")
            tab.click(".concordance .keep")
            tab.click("[data-history]")
            assert (tab.value(BOX), tab.text("nav .count")) == (WORD, "1")
            page.close()
        finally:
            jupyter.terminate()


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
