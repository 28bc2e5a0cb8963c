"""Progress: a bar for each stage on a terminal or in a notebook, and lines in a log."""

from __future__ import annotations

import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from xdomain_dask.errors import counted
from xdomain_dask.execution.notebook_panel import DASHBOARD, NotebookPanel, in_notebook
from xdomain_dask.redaction import redact

LOG_EVERY_SECONDS = 30

# Whether to show progress, or a function that is given each event in its place.
ShowProgress = bool | Callable[[dict[str, Any]], object]


class Progress:
    """Counts the tasks of one stage at a time. Safe to call from several threads.

    A function given as ``show`` is called, from any thread, with each of these events:

    - ``{"event": "stage", "stage": name, "done": 3, "total": 8, "finished": False}``
    - ``{"event": "message", "text": text}``
    - ``{"event": "dashboard", "url": url}``
    """

    def __init__(self, *, show: ShowProgress) -> None:
        self._listener = show if callable(show) else None
        self._show = bool(show) and not self._listener
        self._lock = threading.RLock()
        self._panel = NotebookPanel() if self._show and in_notebook() else None
        self._stage = ""
        self._bar: Any = None
        self._done = self._total = 0
        self._logged = self._moved = time.monotonic()

    def tell(self, message: str) -> None:
        message = redact(message)
        if self._listener and (link := DASHBOARD.fullmatch(message)):
            self._listener({"event": "dashboard", "url": link[1]})
        elif self._listener:
            self._listener({"event": "message", "text": message})
        elif self._panel:
            with self._lock:
                self._panel.tell(message)
        elif self._show:
            (self._bar.write if self._bar else print)(message, file=sys.stderr)

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        self._stage, self._done, self._total = name, 0, 0
        started = self._logged = self._moved = time.monotonic()
        self.update()
        try:
            yield
        finally:
            if self._panel:
                with self._lock:
                    self._panel.end_stage()
            if self._bar is not None:
                self._bar.close()
                self._bar = None
        self._report(finished=True)
        tasks = counted(self._done, "task")
        took = f"{tasks} in {time.monotonic() - started:.1f} s" if self._done else "up to date"
        self.tell(f"{name}: {took}")

    def update(self, *, planned: int = 0, done: int = 0) -> None:
        with self._lock:
            self._total += planned
            self._done += done
            if done:
                self._moved = time.monotonic()
            self._report(finished=False)
            if self._panel:
                self._panel.count(self._stage, self._done, self._total)
                return
            if self._bar is None and self._show and self._total:
                self._bar = _new_bar(self._stage, self._total)
            if self._bar is not None:
                self._bar.total = self._total
                self._bar.update(done)
            elif time.monotonic() - self._logged > LOG_EVERY_SECONDS:
                self._logged = time.monotonic()
                self.tell(f"{self._stage}: {self._done:,} of {self._total:,} tasks")

    def waiting(self, reason: str) -> None:
        """Say what holds the stage up, if nothing has finished for a while."""
        with self._lock:
            now = time.monotonic()
            quiet = now - self._moved
            # Less and less often, or an epoch of an hour would fill the screen.
            if quiet > LOG_EVERY_SECONDS and now - self._logged > max(LOG_EVERY_SECONDS, quiet / 3):
                self._logged = now
                count = f"{self._done:,} of {self._total:,} tasks"
                self.tell(f"{self._stage}: {count}, waiting for {reason}")

    def _report(self, *, finished: bool) -> None:
        if self._listener:
            counts = {"done": self._done, "total": self._total, "finished": finished}
            self._listener({"event": "stage", "stage": self._stage, **counts})


def _new_bar(stage: str, total: int) -> Any:
    if not sys.stderr.isatty():
        return None
    from tqdm import tqdm

    return tqdm(desc=stage, total=total, unit="task", leave=False)
