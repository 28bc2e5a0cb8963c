"""Stopping a request that is being worked out, as Ctrl-C stops a call in a notebook."""

from __future__ import annotations

import ctypes
import sys
import threading
import time
import traceback
from collections.abc import Iterator
from contextlib import contextmanager


class Cancelled(BaseException):
    """Like KeyboardInterrupt, it passes through ``except Exception``."""


class RunningRequests:
    """The thread of each request, by the id that the browser gave it."""

    def __init__(self) -> None:
        self._threads: dict[str, int] = {}
        self._lock = threading.Lock()

    @contextmanager
    def cancellable(self, request_id: str) -> Iterator[None]:
        self._threads[request_id] = threading.get_ident()
        try:
            yield
        finally:
            with self._lock:
                self._threads.pop(request_id, None)

    def cancel(self, request_id: str) -> None:
        """Raise `Cancelled` in the request's thread, at its next line of Python."""
        while True:
            with self._lock:
                if (thread := self._threads.get(request_id)) is None:
                    return
                if not _is_importing(thread):
                    del self._threads[request_id]
                    raise_in = ctypes.pythonapi.PyThreadState_SetAsyncExc
                    raise_in(ctypes.c_ulong(thread), ctypes.py_object(Cancelled))
                    return
            time.sleep(0.05)


def _is_importing(thread: int) -> bool:
    """A module that is interrupted half way may be broken for the rest of the process."""
    frames = traceback.walk_stack(sys._current_frames()[thread])
    return any("importlib._bootstrap" in frame.f_code.co_filename for frame, _ in frames)
