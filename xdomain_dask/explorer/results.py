"""A cache of the results of API calls, shared by all tabs."""

from __future__ import annotations

import threading
from typing import Any, NamedTuple

from cachetools import LRUCache

import xdomain_dask as xd
from xdomain_dask.errors import collect_warnings
from xdomain_dask.explorer.calls import Call

CACHED_RESULTS = 200  # Some thirty views, so that going back is instant.


class Result(NamedTuple):
    value: Any
    warnings: list[xd.XDomainWarning]


class ResultCache:
    """Runs a call on the study, or returns its earlier result. Threads may share it."""

    def __init__(self, study: xd.Study) -> None:
        self._study = study
        self._cache: LRUCache[Call, Result] = LRUCache(CACHED_RESULTS)
        self._lock = threading.Lock()

    def __contains__(self, call: Call) -> bool:
        return call in self._cache

    def __getitem__(self, call: Call) -> Result:
        with self._lock:
            result = self._cache.get(call)
        if result is None:
            with collect_warnings() as caught:
                value = call.run(self._study)
            result = Result(value, list({str(warning): warning for warning in caught}.values()))
            with self._lock:
                self._cache[call] = result
        return result
