"""A cache of the results of API calls, shared by all tabs."""

from __future__ import annotations

import threading
from typing import Any, NamedTuple
from weakref import WeakValueDictionary

from cachetools import LRUCache

import xdomain_dask as xd
from xdomain_dask.errors import collect_warnings
from xdomain_dask.explorer.calls import STUDY, Call

CACHED_RESULTS = 200  # Some thirty views, so that going back is instant.


class Result(NamedTuple):
    value: Any
    warnings: list[xd.XDomainWarning]


class ResultCache:
    """Runs a call, or returns its earlier result. A thread waits only for the very same call."""

    def __init__(self, study: xd.Study | None = None) -> None:
        self._study = study
        self._cache: LRUCache[Call, Result] = LRUCache(CACHED_RESULTS)
        self._running: WeakValueDictionary[Call, Any] = WeakValueDictionary()
        self._lock = threading.Lock()

    def __contains__(self, call: Call) -> bool:
        return call in self._cache

    def __getitem__(self, call: Call) -> Result:
        with self._lock:
            turn = self._running.setdefault(call, threading.RLock())
        with turn:
            with self._lock:
                result = self._cache.get(call)
            if result is None:
                result = self.run(call)
                with self._lock:
                    self._cache[call] = result
        return result

    def value(self, call: Call) -> Any:
        return self._study if call is STUDY else self[call].value

    def run(self, call: Call) -> Result:
        """Run a call without keeping its result, as for a whole table that is being saved."""
        with collect_warnings() as caught:
            value = call.run(self.value)
        return Result(value, list({str(warning): warning for warning in caught}.values()))
