"""A browser's tab with the explorer in it."""

from urllib.parse import parse_qs, urlencode, urlsplit

import xdomain_dask as xd


class Tab:
    """Each action returns when the view has loaded whole. There is no internet."""

    def __init__(self, browser, url, start=lambda page: None):
        self.page, self.faults = browser.new_page(), []
        self.page.on("pageerror", lambda error: self.faults.append(str(error)))
        self.page.route(lambda url: urlsplit(url).hostname != "127.0.0.1", self._refuse)
        self.page.goto(url)
        start(self.page)
        self.loaded()

    def _refuse(self, route):
        self.faults.append(f"It asked for {route.request.url}")
        route.abort()

    def check(self):
        faults, self.faults = self.faults, []
        assert not faults

    def loaded(self):
        self.page.wait_for_selector(".desk:not([aria-busy]) main")
        assert "fault of the program" not in self.text()

    def visit(self, address):
        """As when a bookmark is chosen."""
        self._travel("location.hash = address", urlencode(address or {"view": ""}, doseq=True))

    def back(self):
        self._travel("history.back()", None)

    def _travel(self, step, address):
        self.page.evaluate(
            f"""address => new Promise(done => {{
                if (location.hash.slice(1) === address) return done();
                addEventListener("popstate", done, {{once: true}});
                {step};
            }})""",
            address,
        )
        self.loaded()

    def click(self, selector):
        self.page.locator(selector).first.click()
        self.loaded()

    def press(self, key):
        self.page.keyboard.press(key)
        self.loaded()

    def enter(self, selector, text):
        self.page.locator(selector).first.fill(text)
        self.press("Enter")

    def choose(self, label, option):
        self.page.get_by_label(label, exact=True).select_option(option)
        self.loaded()

    def text(self, selector=".desk main"):
        return " ".join(self.page.locator(selector).first.inner_text().split())

    def texts(self, selector):
        return [" ".join(text.split()) for text in self.page.locator(selector).all_text_contents()]

    def value(self, selector):
        return self.page.locator(selector).first.input_value()

    @property
    def address(self):
        return parse_qs(self.page.evaluate("location.hash.slice(1)"))

    def repeated(self, part):
        """What the Python that a part shows gives, when it is run as shown."""
        code = self.page.locator(f"[data-part={part}] pre").text_content()
        *opening, call = code.splitlines()
        exec("\n".join(opening), names := {})
        assert names["xd"] is xd
        return eval(call, names)

    def saved(self, part, ending):
        """The path of the file that the browser receives."""
        self.click(f"[data-part={part}] summary")
        with self.page.expect_download() as download:
            self.click(f"[data-part={part}] [data-save={ending}]")
        self.press("Escape")
        assert download.value.suggested_filename.endswith(f".{ending}")
        return download.value.path()
