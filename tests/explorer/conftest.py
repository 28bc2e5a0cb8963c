"""One browser, the real command serving the planted study, and a tab that fails on any fault."""

import shutil
import signal
import subprocess

import pytest

from tests.display.conftest import awkward, imported  # noqa: F401
from tests.explorer.tabs import Tab
from tests.support import command, files_in


@pytest.fixture(scope="module")
def served(planted):
    """The URL. When the server is interrupted, it must have logged nothing and written nothing."""
    before = files_in(planted.url)
    start = command("explore", planted.url, "--port", 0, "--no-browser")
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(start, **pipes) as server:
        try:
            yield server.stdout.readline().strip()
        finally:
            server.send_signal(signal.SIGINT)
            said = server.communicate(timeout=60)[1]
    assert (server.returncode, len(said.splitlines())) == (0, 1), said
    assert files_in(planted.url) == before


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=20_000)
    with sync_playwright() as playwright:
        # Drawing in software is cheaper than emulating a graphics card.
        flags = ["--disable-gpu", "--disable-software-rasterizer"]
        chromium = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags)
        context = chromium.new_context(
            viewport={"width": 1280, "height": 860},
            permissions=["clipboard-read", "clipboard-write"],
            reduced_motion="reduce",
        )
        context.set_default_timeout(20_000)
        yield context
        chromium.close()


@pytest.fixture(scope="module")
def first_tab(browser, served):
    return Tab(browser, served)


@pytest.fixture
def tab(first_tab):
    """On the first screen. Tests share it, since loading Bokeh is most of what a tab costs."""
    first_tab.page.set_viewport_size({"width": 1280, "height": 860})
    first_tab.visit("")
    yield first_tab
    first_tab.check()


@pytest.fixture
def new_tab(browser):
    tabs = []

    def new_tab(url):
        tabs.append(Tab(browser, url))
        return tabs[-1]

    yield new_tab
    for tab in tabs:
        tab.page.close()
    for tab in tabs:
        tab.check()
