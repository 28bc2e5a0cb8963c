"""Progress: a bar for each stage on a terminal or in a notebook, and lines in a log."""

from __future__ import annotations

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from xdomain_dask.errors import counted
from xdomain_dask.execution.notebook_panel import NotebookPanel, in_notebook

LOG_EVERY_SECONDS = 30


class Progress:
    """Counts the tasks of one stage at a time. Safe to call from several threads."""

    def __init__(self, *, show: bool) -> None:
        self._show = show
        self._lock = threading.RLock()
        self._panel = NotebookPanel() if show and in_notebook() else None
        self._stage = ""
        self._bar: Any = None
        self._done = self._total = 0
        self._logged = self._moved = time.monotonic()

    def tell(self, message: str) -> None:
        if self._panel:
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
        tasks = counted(self._done, "task")
        took = f"{tasks} in {time.monotonic() - started:.1f} s" if self._done else "up to date"
        self.tell(f"{name}: {took}")

    def update(self, *, planned: int = 0, done: int = 0) -> None:
        with self._lock:
            self._total += planned
            self._done += done
            if done:
                self._moved = time.monotonic()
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


def _new_bar(stage: str, total: int) -> Any:
    if not sys.stderr.isatty():
        return None
    from tqdm import tqdm

    return tqdm(desc=stage, total=total, unit="task", leave=False)
