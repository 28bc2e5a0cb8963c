"""A browser's tab with the explorer in it."""

import io
import json
from urllib.parse import parse_qs, urlencode

import pandas as pd

from tests.explorer.browsers import wait_for

# In a notebook the explorer lies inside shadow roots.
DESK = """(function find(root) {
    return root.querySelector(".desk") ?? [...root.querySelectorAll("*")]
        .map((element) => element.shadowRoot && find(element.shadowRoot)).find(Boolean);
})(document)"""
MATCHES = f"""(css, text) => [...({DESK})?.querySelectorAll(css) ?? []]
    .filter((element) => !text || element.textContent.includes(text))"""
FIRST = f"(css, text) => ({MATCHES})(css, text)[0]"


class Tab:
    """Each action returns when the view has loaded whole, unless ``wait`` is false."""

    def __init__(self, window):
        self.window = window

    def open(self, url):
        self.window.resize(1280, 860)
        self.window.goto(url)
        return self.loaded()

    def loaded(self):
        self._wait_until(f"({FIRST})('main') && !({DESK}).ariaBusy", "the view")
        assert not self.each("main", "1", "fault of the program")
        return self

    def wait_for(self, css, text=None):
        found = f"({MATCHES})(...{json.dumps([css, text])})"
        self._wait_until(f"{found}.some((e) => e.checkVisibility())", f"{css} {text}")

    def _wait_until(self, condition, what):
        """The page itself looks again and again, which costs far less than asking it to."""
        script = f"""async () => {{
            for (let tries = 0; tries < 100 && !({condition}); tries++) {{
                await new Promise((done) => setTimeout(done, 20));
            }}
            return !!({condition});
        }}"""
        wait_for(lambda: self.window.run(script), what)

    def each(self, css, expression, text=None):
        """The value of a JavaScript expression for each element ``e`` that matches."""
        script = f"(css, text) => ({MATCHES})(css, text).map((e) => {expression})"
        return self.window.run(script, css, text)

    def texts(self, css):
        return [" ".join(text.split()) for text in self.each(css, "e.textContent")]

    def text(self, css):
        return self.texts(css)[0]

    def value(self, css):
        return self.each(css, "e.value")[0]

    @property
    def address(self):
        return parse_qs(self.window.run("() => location.hash.slice(1)"))

    def visit(self, **address):
        """As when a bookmark is chosen."""
        self._travel("location.hash = address", urlencode(address or {"view": ""}, doseq=True))

    def back(self):
        self._travel("history.back()", None)

    def _travel(self, step, address):
        script = f"""address => new Promise(done => {{
            if (location.hash.slice(1) === address) return done();
            addEventListener("popstate", () => done(), {{once: true}});
            {step};
        }})"""
        self.window.run(script, address)
        self.loaded()

    def reload(self):
        self.window.reload()
        self.loaded()

    def click(self, css, text=None, wait=True):
        assert self.each(css, "1", text), f"There is no {css} {text or ''}"
        self.window.click(FIRST, css, text)
        if wait:
            self.loaded()

    def press(self, key, wait=True):
        self.window.press(key)
        if wait:
            self.loaded()

    def type(self, css, text):
        """Type over what the control holds."""
        assert self.each(css, "1"), f"There is no {css}"
        self.window.run(f"css => {{ const e = ({FIRST})(css); e.focus(); e.select(); }}", css)
        self.window.type(text)

    def enter(self, css, text, wait=True):
        self.type(css, text)
        self.press("Enter", wait)

    def choose(self, label, value):
        script = f"""(css, value) => {{
            const select = ({FIRST})(css);
            select.value = value;
            for (const kind of ["input", "change"]) {{
                select.dispatchEvent(new Event(kind, {{bubbles: true}}));
            }}
        }}"""
        self.window.run(script, f"select[aria-label='{label}']", value)
        self.loaded()

    def repeated(self, part):
        """What the Python that a part shows gives, when it is run as shown."""
        *opening, call = self.each(f"[data-part={part}] pre", "e.textContent")[0].splitlines()
        exec("\n".join(opening), names := {})
        return eval(call, names)

    def saved(self, part, file):
        """The name and the content of the file that the browser receives."""
        if self.each(f"[data-part={part}] .take:not([open])", "1"):
            self.click(f"[data-part={part}] .take summary")
        button = f"[data-part={part}] [data-file$='{file}']"
        saved = self.window.download(lambda: self.click(button))
        self.press("Escape")
        return saved

    def saved_table(self, part, file="csv"):
        return pd.read_csv(io.BytesIO(self.saved(part, file)[1]))
