"""The few things that the tests need of a browser, for Chromium and for Firefox.

Playwright drives Chromium. It needs a Firefox of its own, so Mozilla's Marionette drives that.
"""

import re
import shutil
import time
from contextlib import contextmanager

PATIENCE = 180  # Seconds. One wait spans a whole build, on a machine that may be busy.


def wait_for(condition, what):
    deadline = time.monotonic() + PATIENCE
    while not (outcome := condition()):
        assert time.monotonic() < deadline, f"Gave up waiting for {what}"
        time.sleep(0.03)
    return outcome


@contextmanager
def chromium(folder):
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        # Drawing in software is cheaper than emulating a graphics card.
        flags = ["--disable-gpu", "--disable-software-rasterizer"]
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags)
        context = browser.new_context(reduced_motion="reduce")
        context.set_default_timeout(1000 * PATIENCE)
        yield lambda: ChromiumWindow(context.new_page())
        browser.close()


class ChromiumWindow:
    """It also records the script's errors, and any request for another host."""

    def __init__(self, page):
        self.page, self.faults = page, []
        page.on("pageerror", lambda error: self.faults.append(str(error)))
        page.route(re.compile(r"^https?://(?!127\.0\.0\.1[:/])"), self._refuse)
        self.goto, self.reload, self.close = page.goto, page.reload, page.close
        self.type, self.press = page.keyboard.type, page.keyboard.press

    def _refuse(self, route):
        self.faults.append(f"It asked for {route.request.url}")
        route.abort()

    def run(self, function, *arguments):
        return self.page.evaluate(f"values => ({function})(...values)", list(arguments))

    def click(self, function, *arguments):
        found = self.page.evaluate_handle(f"values => ({function})(...values)", list(arguments))
        found.as_element().click()

    def resize(self, width, height):
        self.page.set_viewport_size({"width": width, "height": height})

    def download(self, start):
        with self.page.expect_download() as download:
            start()
        return download.value.suggested_filename, download.value.path().read_bytes()


@contextmanager
def firefox(folder):
    from marionette_driver.marionette import Marionette

    (downloads := folder / "downloads").mkdir()
    preferences = {
        "browser.download.folderList": 2,
        "browser.download.dir": str(downloads),
        "browser.download.alwaysOpenPanel": False,
        "browser.download.viewableInternally.enabledTypes": "",
        "ui.prefersReducedMotion": 1,
    }
    program = shutil.which("firefox-esr") or shutil.which("firefox")
    options = {"headless": True, "prefs": preferences, "gecko_log": str(folder / "gecko.log")}
    driver = Marionette(bin=program, port=0, workspace=str(folder), **options)
    try:
        driver.start_session({"unhandledPromptBehavior": "accept"})
        yield lambda: FirefoxWindow(driver, downloads)
    finally:
        driver.cleanup()


class FirefoxWindow:
    def __init__(self, driver, downloads):
        self._driver, self._downloads, self.faults = driver, downloads, []
        self._handle = driver.open(type="tab", focus=True)["handle"]

    @property
    def driver(self):
        if self._driver.window != self._handle:
            self._driver.switch_to_window(self._handle)
        return self._driver

    def goto(self, url):
        self.driver.navigate(url)

    def reload(self):
        self.driver.refresh()

    def close(self):
        self._driver.switch_to_window(self.driver.close()[0])

    def run(self, function, *arguments):
        script = f"return ({function})(...arguments)"
        return self.driver.execute_script(script, list(arguments), sandbox=None)

    def click(self, function, *arguments):
        self.run(function, *arguments).click()

    def type(self, text):
        self.driver.actions.sequence("key", "keyboard").send_keys(text).perform()

    def press(self, key):
        from marionette_driver.keys import Keys

        self.type(getattr(Keys, key.upper().replace("ARROW", "ARROW_"), key))

    def resize(self, width, height):
        self.driver.set_window_rect(width=width, height=height)

    def download(self, start):
        start()

        def finished():
            files = list(self._downloads.iterdir())
            is_whole = len(files) == 1 and files[0].suffix != ".part" and files[0].stat().st_size
            return is_whole and files[0]

        file = wait_for(finished, "a download")
        content = file.read_bytes()
        file.unlink()
        return file.name, content
