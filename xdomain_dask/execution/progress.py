"""Progress on stderr: a bar for each stage on a terminal or in a notebook, lines in a log."""

from __future__ import annotations

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from typing import Any

LOG_EVERY_SECONDS = 30


class Progress:
    """Counts the tasks of one stage at a time. Safe to call from several threads."""

    def __init__(self, *, show: bool) -> None:
        self._show = show
        self._lock = threading.Lock()
        self._stage = ""
        self._bar: Any = None
        self._done = self._total = 0
        self._logged = 0.0

    def tell(self, message: str) -> None:
        if self._show:
            (self._bar.write if self._bar else print)(message, file=sys.stderr)

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        self._stage, self._done, self._total = name, 0, 0
        started = self._logged = time.monotonic()
        try:
            yield
        finally:
            if self._bar is not None:
                self._bar.close()
                self._bar = None
        tasks = f"{self._done:,} task{'s' * (self._done != 1)}"
        took = f"{tasks} in {time.monotonic() - started:.1f} s" if self._done else "up to date"
        self.tell(f"{name}: {took}")

    def update(self, *, planned: int = 0, done: int = 0) -> None:
        with self._lock:
            self._total += planned
            self._done += done
            if self._bar is None and self._show and self._total:
                self._bar = _new_bar(self._stage, self._total)
            if self._bar is not None:
                self._bar.total = self._total
                self._bar.update(done)
            elif time.monotonic() - self._logged > LOG_EVERY_SECONDS:
                self._logged = time.monotonic()
                self.tell(f"{self._stage}: {self._done:,} of {self._total:,} tasks")


def _new_bar(stage: str, total: int) -> Any:
    in_notebook = "ipykernel" in sys.modules
    if not (in_notebook or sys.stderr.isatty()):
        return None
    if in_notebook and find_spec("ipywidgets"):
        from tqdm.notebook import tqdm
    else:
        from tqdm import tqdm
    return tqdm(desc=stage, total=total, unit="task", leave=False)
