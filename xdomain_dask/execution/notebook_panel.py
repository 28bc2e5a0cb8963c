"""Progress in a notebook: one output that is redrawn in place, so it needs no widgets."""

from __future__ import annotations

import re
import sys
import time
from html import escape
from typing import Any

REDRAW_EVERY_SECONDS = 0.25
DASHBOARD = re.compile(r"Dashboard: ((?:https?:/)?/\S+)")


def in_notebook() -> bool:
    ipython = sys.modules.get("IPython")
    return ipython is not None and hasattr(ipython.get_ipython(), "kernel")


class NotebookPanel:
    """The messages so far, and below them a bar for the running stage.

    Make it on the cell's own thread, which decides where it appears. Any thread may update it.
    """

    def __init__(self) -> None:
        from IPython.display import display

        self._messages: list[str] = []
        self._bar: tuple[str, int, int] | None = None
        self._drawn = 0.0
        self._output = display(self._content(), raw=True, display_id=True)

    def tell(self, message: str) -> None:
        self._messages.append(message)
        self._draw()

    def count(self, stage: str, done: int, total: int) -> None:
        # A stage's first count is always drawn, since its first task may take long.
        is_first = self._bar is None or not self._bar[2]
        self._bar = stage, done, total
        if is_first or time.monotonic() - self._drawn > REDRAW_EVERY_SECONDS:
            self._draw()

    def end_stage(self) -> None:
        self._bar = None
        self._draw()

    def _draw(self) -> None:
        self._drawn = time.monotonic()
        self._output.update(self._content(), raw=True)

    def _content(self) -> dict[str, Any]:
        plain, lines = list(self._messages), [_as_html(message) for message in self._messages]
        if self._bar:
            stage, done, total = self._bar
            plain.append(f"{stage}: {done:,} of {total:,} tasks" if total else stage)
            value = f' value="{done}" max="{total}"' if total else ""
            lines.append(f"<b>{escape(plain[-1])}</b> <progress{value}></progress>")
        return {
            "text/plain": "\n".join(plain),
            "text/html": f'<div class="tex2jax_ignore mathjax_ignore">{"<br>".join(lines)}</div>',
        }


def _as_html(message: str) -> str:
    """Only the dashboard's address becomes a link: other messages may quote the input."""
    if found := DASHBOARD.fullmatch(message):
        link = escape(found[1])
        anchor = f'<a href="{link}" target="_blank" rel="noopener">{link}</a>'
        return f"Dashboard, while the cluster runs: {anchor}"
    return escape(message)
