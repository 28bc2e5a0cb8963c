"""What a reader does, in a real browser. They are in one file so that they share it."""

import os
import socket
import subprocess
import sys
import threading
import time
from functools import partial
from urllib.parse import urlencode

import nbformat
import pandas as pd
import pytest

import xdomain_dask as xd
from tests.display.awkward import ANSWER, HERE, QUERY, SCRIPT, THERE
from tests.explorer.tabs import Tab
from tests.support import EARLY, LATE, PLANTED

pytestmark = pytest.mark.browser

NAME, OLD_NAME = PLANTED[0]
WORD, OLD_WORD = PLANTED[2]
OTHER, OLD_OTHER = PLANTED[3]
BOX = "[name=q]"
TERMS = ".counterparts .term"
FOUND = "section.articles li a"


def test_the_first_screen_says_what_is_held_and_its_questions_work(tab):
    assert "800 articles from 1980 to 2019" in tab.text("h1")
    assert tab.texts("tbody th") == [EARLY, LATE]
    starters = tab.texts(".cards em")
    assert len(starters) == 6
    dict(PLANTED) | {old: new for new, old in PLANTED}
    for number, query in enumerate(starters[:2], 1):
        tab.click(f".cards li:nth-child({number}) a")
        assert tab.value(BOX) == query
        assert (dict(PLANTED) | dict(map(reversed, PLANTED)))[query].endswith(tab.texts(TERMS)[0])
        tab.back()


def test_an_answer_is_the_table_of_the_python_that_it_shows(tab):
    tab.enter(BOX, NAME)
    table = tab.repeated("counterparts")
    first = table.iloc[0]
    assert tab.texts(TERMS) == table["term"].tolist()
    row = tab.text(".ranking li")
    assert f"{first.confidence:.0%}" in row
    assert f"{first.target_uses} uses in {first.target_articles} articles" in row
    assert first.variants
    assert f"also {first.variants}" in row
    assert tab.texts(".stations h3") == [EARLY, LATE]
    assert tab.texts(".stations a > :first-child") == tab.repeated("timeline")["term"][:3].tolist()

    uses = tab.repeated("frequency").set_index("group")["uses"]
    tab.click(f".chart a[aria-label^='2015: {uses[2015]} uses']")
    assert f"40 of {uses[2015]} uses" in tab.text(".lines")
    tab.choose("Count by", "domain")
    assert tab.texts(".bars tbody td:last-child") == ["0", str(uses[2015])]


def test_a_whole_question_is_read_and_filters_narrow_it(tab, planted):
    tab.enter(BOX, f"{WORD} in 1985")
    assert (tab.value(BOX), tab.value("[name=target_years]")) == (WORD, "1985")
    assert tab.texts(TERMS)[0] == OLD_WORD
    tab.page.get_by_label("Field", exact=True).select_option("title")
    tab.enter("[data-pair=where]", "Article 1*")
    uses = planted.frequency(WORD, where={"title": "Article 1*"})["uses"].sum()
    assert 0 < uses < planted.frequency(WORD)["uses"].sum()
    assert f"From {uses} uses" in tab.text(".counterparts")


def test_a_sense_narrows_the_question(tab, planted):
    tab.enter(BOX, f"{WORD}|{OTHER}")
    cues, firsts = tab.repeated("senses")["cues"], set()
    for number, own in enumerate(cues, 1):
        tab.click(f"ul.senses li:nth-child({number}) a")
        assert tab.value("[name=near]") == own
        narrowed = planted.bridge(LATE, EARLY).counterparts(f"{WORD}|{OTHER}", near=own)
        assert tab.texts(TERMS)[0] == narrowed["term"][0]
        firsts.add(narrowed["term"][0])
    assert len(firsts) > 1
    tab.click("ul.senses [aria-current]")
    assert "near" not in tab.address


def test_evidence_leads_to_the_article_and_back_to_the_question(tab, planted):
    tab.visit({"q": WORD, "years": 2015})
    tab.click(".ranking a")
    why = planted.bridge(LATE, EARLY).explain(WORD, OLD_WORD, years=2015)
    assert tab.texts(".contexts .chips a") == why.marked_contexts
    assert {*tab.texts("[data-part=base_lines] mark")} == {WORD}
    assert {*tab.texts("[data-part=target_lines] mark")} == {OLD_WORD}
    in_base, in_target = (
        tab.page.locator(f"[data-part={p}]").bounding_box() for p in ("base_lines", "target_lines")
    )
    assert in_base["y"] == in_target["y"]
    tab.click(".contexts .chips a")
    assert tab.text("[data-part=target_lines] h2").endswith(f"near {why.contexts['context'][0]}")
    tab.back()
    tab.click(".switch >> text=Earliest")
    tab.click("[data-part=target_lines] >> text=Show more")

    lines = tab.repeated("target_lines")
    assert len(lines) == 45
    second_use = lines.index[lines.groupby("id").cumcount() == 1][0]
    tab.click(f"[data-part=target_lines] li:nth-child({second_use + 1}) a")
    article = planted.article(lines["id"][second_use], query=OLD_WORD)
    assert tab.text(".text") == article["text"]
    assert tab.texts(".text mark") == [OLD_WORD] * len(article["matches"])
    assert tab.page.locator(".text mark").nth(1).get_attribute("class") == "current"
    tab.click("[aria-label='Copy the citation']")
    tab.page.wait_for_selector("button:text-is('Copied')")
    citation = tab.page.evaluate("navigator.clipboard.readText()")
    assert all(fact in citation for fact in (article["title"], article["id"], planted.fingerprint))

    tab.back()
    assert len(tab.texts("[data-part=target_lines] mark")) == 45
    tab.click(".back")
    assert (tab.value(BOX), tab.value("[name=years]")) == (WORD, "2015")


def test_changes_run_forwards_and_lead_to_contexts_and_lines(tab):
    tab.click("nav >> text=Changes")
    appeared = tab.texts("[data-part=appeared] .term")
    assert WORD in appeared
    assert OLD_WORD in tab.texts("[data-part=vanished] .term")
    assert appeared == tab.repeated("appeared")["term"].tolist()
    tab.click(f"[data-part=appeared] >> text={WORD}")
    assert f"does not occur in {EARLY}" in tab.text(".lead")
    assert tab.texts(".collocates .chips a") == tab.repeated("collocates")["word"].tolist() != []
    assert {*tab.texts(".concordance mark")} == {WORD}
    tab.click(".back")
    tab.click("text=Swap")
    assert WORD in tab.texts("[data-part=vanished] .term")


def test_a_reading_list_is_searched_pruned_kept_and_saved(tab, planted):
    tab.click("nav >> text=Reading list")
    tab.enter("textarea", f"{WORD} {OTHER}")
    assert tab.texts(FOUND) == tab.repeated("found")["title"].tolist()
    assert OLD_WORD in tab.texts("section.articles mark")
    tab.click(f"[data-unticked][value={OLD_WORD}]")
    assert OLD_WORD not in tab.texts("section.articles mark")
    assert not tab.page.locator(f"[data-unticked][value={OLD_WORD}]").is_checked()

    first = tab.repeated("found").iloc[0]
    tab.click("section.articles .keep")
    tab.back()
    assert OLD_WORD in tab.texts("section.articles mark")
    assert tab.texts(".kept li a") == [first.title]
    assert pd.read_csv(tab.saved("kept", "csv"))["id"].tolist() == [first.id]

    tab.click(".kept li a")
    tab.click("text=Find its like")
    like = planted.bridge(EARLY, LATE).similar_documents(first.id, k=15)
    assert tab.texts(FOUND) == like["title"].tolist()
    tab.click(".kept [data-keep]")
    assert "keep" not in tab.address


def test_saved_tables_and_pictures_say_what_was_asked(tab, planted):
    tab.visit({"q": WORD, "years": 2015})
    table = pd.read_csv(tab.saved("counterparts", "csv"))
    assert table["term"].tolist() == tab.texts(TERMS)
    asked = table.iloc[0][["asked_query", "asked_years", "asked_fingerprint"]]
    assert [*map(str, asked)] == [WORD, "2015", planted.fingerprint]
    with open(tab.saved("timeline", "xlsx"), "rb") as file:
        asked = dict(pd.read_excel(file, "Asked", header=None).values)
    assert asked["python"] == f'study.timeline("{WORD}", "{LATE}", k=3, years="2015")'
    picture = tab.saved("frequency", "svg").read_text()
    assert f'study.plot_frequency("{WORD}", per="year", years="2015")' in picture
    assert planted.fingerprint in picture


def test_a_bookmark_reopens_its_view_and_tabs_keep_apart(tab, new_tab):
    tab.visit({"q": WORD, "years": 2015})
    tab.click(".ranking a")
    tab.click(".switch >> text=By the word after")
    second = new_tab(tab.page.url)
    assert second.text() == tab.text()
    second.click(".back")
    second.enter(BOX, OTHER)
    tab.click(".back")
    assert (tab.texts(TERMS)[0], second.texts(TERMS)[0]) == (OLD_WORD, OLD_OTHER)


def test_a_dead_end_has_a_message_and_a_way_on(tab):
    tab.enter(BOX, f"{WORD}x")
    assert "does not occur" in tab.text(".dead-end")
    tab.click(f".dead-end a:text-is('{WORD}')")
    for name in ("years", "target_years"):
        tab.enter(f"[name={name}]", "1900")
        assert f"{name}=1900 leaves none" in tab.text(".dead-end")
        tab.click(".dead-end >> text=Drop")
        assert tab.texts(TERMS)[0] == OLD_WORD
    tab.choose("Base", EARLY)
    tab.click("text=Ask from where it is used most")
    assert tab.texts(TERMS)[0] == OLD_WORD


def test_the_loop_works_by_keyboard_alone(tab):
    def tab_to(selector):
        for _ in range(30):
            tab.page.keyboard.press("Tab")
            if tab.page.locator(f"{selector}:focus").count():
                return
        pytest.fail(f"Tab does not reach {selector}")

    tab.page.keyboard.type(WORD[:-1])
    tab.page.wait_for_selector(f"[role=option]:text-is('{WORD}')")
    for _ in range(tab.texts("[role=option]").index(WORD) + 1):
        tab.press("ArrowDown")
    tab.press("Enter")
    for link in (".ranking a", ".concordance a"):
        tab_to(link)
        tab.press("Enter")
    assert WORD in tab.texts(".text mark")
    tab.back()
    assert tab.page.locator(".concordance a:focus").count() == 1
    tab.back()
    tab.press("/")
    assert tab.page.locator(f"{BOX}:focus").input_value() == WORD


def test_no_view_overflows_a_narrow_window(tab):
    tab.page.set_viewport_size({"width": 360, "height": 700})
    views = [{}, {"q": NAME}, {"q": NAME, "view": "evidence"}, {"q": NAME, "view": "lines"}]
    views += [{"view": "changes"}, {"view": "reading", "text": WORD}, {"article": "1985-0-1"}]
    for view in views:
        tab.visit(view)
        assert tab.page.evaluate("document.documentElement.scrollWidth") <= 360, view


def test_markup_in_the_address_is_shown_and_never_run(tab):
    markup = f"\"'><img src=x onerror=\"document.title='ran'\">{SCRIPT}"
    for address in (
        {"q": markup},
        {"view": markup},
        {"article": markup},
        {"q": WORD, "near": markup, "where": f"{markup}={markup}"},
        {"q": WORD, "per": markup},
        {"view": "reading", "text": f"{WORD} </textarea>{markup}"},
    ):
        tab.visit(address)
        assert "<img src=x" in tab.text() + "".join(tab.texts("textarea"))
        assert not tab.page.locator(".desk :is(img, script)").count()
        assert tab.page.title() != "ran"


@pytest.fixture(scope="module")
def embedded(awkward, imported, planted, tmp_path_factory):
    """The URL under which a Panel application of the user's own has each of these studies."""
    import panel as pn

    studies = {
        "places": awkward,
        "vectors": imported,
        "slow": Slow(planted),
    }
    pages = {name: partial(xd.explore, study) for name, study in studies.items()}
    port = free_port()
    server = pn.serve(
        {name: lambda page=page: page() for name, page in pages.items()},
        port=port,
        address="127.0.0.1",
        websocket_origin=f"127.0.0.1:{port}",
        threaded=True,
        show=False,
    )
    wait_for(port)
    yield f"http://127.0.0.1:{port}/"
    Slow.may_finish.set()
    server.stop()


class Slow(xd.Study):
    """Its timeline takes as long as a test wants."""

    may_finish = threading.Event()

    def __init__(self, study):
        vars(self).update(vars(study))

    def timeline(self, *arguments, **named):
        self.may_finish.wait(120)
        return super().timeline(*arguments, **named)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def wait_for(port):
    for _ in range(1200):
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", port)) == 0:
                return
        time.sleep(0.1)
    pytest.fail(f"Nothing listens on port {port}")


def test_long_work_shows_progress_beside_what_is_ready(embedded, new_tab):
    tab = new_tab(embedded + "slow")
    tab.page.locator(BOX).fill(WORD)
    tab.page.keyboard.press("Enter")
    tab.page.wait_for_selector(f"{TERMS}:text-is('{OLD_WORD}')")
    tab.page.wait_for_selector(".desk[aria-busy] .timeline .waiting")
    Slow.may_finish.set()
    tab.loaded()
    assert OLD_WORD in tab.text(".timeline")


def test_places_stand_side_by_side_and_their_markup_is_text(embedded, new_tab):
    tab = new_tab(embedded + "places")
    tab.enter(BOX, QUERY)
    assert tab.texts(TERMS)[0] == ANSWER
    assert tab.texts(".stations:not(.in-time) h3") == tab.texts(".bars tbody th") == [HERE, THERE]
    for link in (".ranking a", ".concordance a"):
        assert not tab.page.locator(".desk :is(img, script, u, s)").count()
        tab.click(link)
    assert SCRIPT in tab.text("h1")
    assert SCRIPT in tab.text(".text")
    assert HERE in tab.text(".fields")
    assert not tab.page.locator(".desk :is(img, script, i, u, s)").count()
    assert tab.page.title() != "ran"


def test_a_study_of_vectors_answers_and_says_why_it_has_no_lines(embedded, new_tab):
    tab = new_tab(embedded + "vectors")
    assert "imported with --vectors" in tab.text(".note")
    assert tab.texts(".cards em")
    tab.enter(BOX, WORD)
    assert tab.texts(TERMS)[0] == OLD_WORD
    tab.click(".ranking a")
    assert "no contexts or passages" in tab.text()
    assert tab.texts(".anchors .chips li")
    tab.click("nav >> text=Changes")
    assert tab.texts("[data-part=changed] .term")
    assert "needs their counts" in tab.text("[data-part=appeared]")
    tab.click("nav >> text=Reading list")
    assert "no articles" in tab.text("h1")


def test_it_works_in_jupyter_lab(browser, planted, tmp_path):
    code = f"import xdomain_dask as xd\nxd.explore(xd.open({planted.url!r}))"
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

    def run_cell(page):
        page.wait_for_selector("text=| Idle")
        page.locator(".jp-Cell .cm-content").click()
        page.keyboard.press("Control+Enter")

    with subprocess.Popen(start, **options) as jupyter:
        try:
            wait_for(port)
            url = f"http://127.0.0.1:{port}/doc/tree/explore.ipynb?{urlencode({'token': token})}"
            tab = Tab(browser, url, run_cell)
            # These letters are also Jupyter's commands, such as the one that cuts a cell.
            tab.page.locator(BOX).press_sequentially(WORD)
            tab.press("Enter")
            assert tab.texts(TERMS)[0] == OLD_WORD
            assert pd.read_csv(tab.saved("counterparts", "csv"))["term"][0] == OLD_WORD
            tab.click(".ranking a")
            tab.click("[data-history]")
            assert tab.value(BOX) == WORD
            tab.page.close()
            tab.check()
        finally:
            jupyter.terminate()
