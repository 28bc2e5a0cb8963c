"""A cache of bounded size, for values that a checksum names and so can never be stale."""

from __future__ import annotations

import sys
import threading
from collections.abc import Hashable
from typing import Any

from cachetools import LRUCache


class SharedCache:
    """An ``LRUCache`` of ``most_bytes`` that threads can share."""

    def __init__(self, most_bytes: int, *, enabled: bool = True) -> None:
        self.enabled = enabled
        self._values: LRUCache[Hashable, Any] = LRUCache(most_bytes, sys.getsizeof)
        self._lock = threading.Lock()

    def get(self, key: Hashable) -> Any:
        with self._lock:
            return self._values.get(key) if self.enabled else None

    def put(self, key: Hashable, value: Any) -> None:
        """Keep ``value``, unless it would push out half of the others."""
        if self.enabled and sys.getsizeof(value) <= self._values.maxsize / 2:
            with self._lock:
                self._values[key] = value
