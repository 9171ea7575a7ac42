"""Puts off a search for secrets until something is written that could hold one."""

import threading
from collections import deque
from collections.abc import Callable

_MOST_BYTES = 2**21
_OVERHEAD = 200  # Bytes for each entry.


class Postponed:
    """A short replay logs nothing, and then never has to search."""

    def __init__(self, lock: "threading.RLock") -> None:
        self._waiting: deque[tuple[Callable[[], None], int]] = deque()
        self._size = 0
        self._lock = lock
        self._is_running = False

    def add(self, search: Callable[[], None], size: int = 0) -> None:
        with self._lock:
            self._waiting.append((search, size + _OVERHEAD))
            self._size += size + _OVERHEAD
        if self._size > _MOST_BYTES:
            self.run(down_to=_MOST_BYTES)

    def run(self, down_to: int = 0) -> None:
        if self._size <= down_to:
            return
        with self._lock:
            if self._is_running:  # A search itself asks for what is known.
                return
            self._is_running = True
            try:
                while self._size > down_to:
                    search, size = self._waiting.popleft()
                    try:
                        search()
                    finally:
                        self._size -= size
            finally:
                self._is_running = False
