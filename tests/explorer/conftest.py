"""One study, the real command serving it, and one tab in each browser."""

import shutil
import signal
import subprocess
from contextlib import ExitStack, contextmanager

import pytest

from tests.explorer import browsers
from tests.explorer.archive import EARLY, LATE, MIDDLE, interviews
from tests.explorer.tabs import Tab
from tests.support import built_files_in, command


@pytest.fixture(scope="session")
def study(build, tmp_path_factory):
    store = tmp_path_factory.mktemp("explorer") / "interviews.study"
    return build(list(interviews()), store, periods=[EARLY, MIDDLE, LATE])


@pytest.fixture(scope="session")
def notes_path(tmp_path_factory):
    return tmp_path_factory.mktemp("notes") / "notes.json"


@pytest.fixture(autouse=True)
def no_notes(notes_path, tmp_path, monkeypatch):
    """Each test starts with no notes, and none touches the user's own."""
    notes_path.unlink(missing_ok=True)
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))


@pytest.fixture(scope="session")
def serving():
    @contextmanager
    def serving(*arguments, **options):
        """The URL. When the server is interrupted, it must have logged nothing."""
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        start = command("explore", "--no-browser", *arguments)
        with subprocess.Popen(start, **pipes, **options) as server:
            try:
                yield server.stdout.readline().strip()
            finally:
                server.send_signal(signal.SIGINT)
                log = server.communicate(timeout=60)[1]
        assert (server.returncode, len(log.splitlines())) == (0, 1), log

    return serving


@pytest.fixture(scope="module")
def served(serving, study, notes_path):
    before = built_files_in(study.url)
    with serving(study.url, "--port", 0, "--notes", notes_path) as url:
        yield url
    assert built_files_in(study.url) == before


@pytest.fixture(scope="module")
def windows(tmp_path_factory):
    """A function from a browser's name to a new window of it. Each browser starts once."""
    with ExitStack() as running:
        started = {}

        def new_window(name):
            if name == "firefox" and not (shutil.which("firefox-esr") or shutil.which("firefox")):
                pytest.fail("These tests need Firefox on PATH.")
            if name not in started:
                browser = getattr(browsers, name)(tmp_path_factory.mktemp(name))
                started[name] = running.enter_context(browser)
            return started[name]()

        yield new_window


@pytest.fixture
def browser():
    """A test that is marked `in_both_browsers` replaces this with each one's name."""
    return "chromium"


@pytest.fixture
def new_tab(windows, browser):
    tabs = []

    def new_tab(url=None):
        tabs.append(Tab(windows(browser)))
        return tabs[-1].open(url) if url else tabs[-1]

    yield new_tab
    for tab in tabs:
        tab.window.close()
    assert not [fault for tab in tabs for fault in tab.window.faults]


@pytest.fixture
def tab(new_tab, served):
    return new_tab(served)
