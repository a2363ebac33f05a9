"""What the API keeps in memory of the rule sets that it serves."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Any, NamedTuple
from weakref import WeakValueDictionary

from core.nonblocking import WouldBlock, must_not_block
from core.rules.ruleset import Cache, Cached

ENTRY_OVERHEAD_BYTES = 512  # roughly what a key and its Python objects take


class _Entry(NamedTuple):
    value: Any
    n_bytes: int


class LruCache(Cache):
    """Evicts what was used least recently. A rule set that does not fit is thus read again, chunk by chunk."""

    def __init__(self, max_bytes: int) -> None:
        self.max_bytes = max_bytes
        self.n_bytes = 0
        self._entries: OrderedDict[Hashable, _Entry] = OrderedDict()  # the least recently used comes first
        self._lock = threading.Lock()
        self._key_locks: WeakValueDictionary[Hashable, threading.Lock] = WeakValueDictionary()

    def get(self, key: Hashable, make: Callable[[], Cached]) -> Cached:
        """Return the key's value, and call `make` for it if it is not in the cache."""
        with self._lock:
            if entry := self._entries.get(key):
                self._entries.move_to_end(key)
                return entry.value
            if must_not_block():
                raise WouldBlock
            key_lock = self._key_locks.setdefault(key, threading.Lock())
        with key_lock:  # so that many first requests at once build an index only once
            if entry := self._entries.get(key):
                return entry.value
            value = make()
            self._add(key, _Entry(value, value.nbytes + ENTRY_OVERHEAD_BYTES))
            return value

    def _add(self, key: Hashable, entry: _Entry) -> None:
        if entry.n_bytes > self.max_bytes:
            return
        with self._lock:
            self._entries[key] = entry
            self.n_bytes += entry.n_bytes
            while self.n_bytes > self.max_bytes:
                _, evicted = self._entries.popitem(last=False)
                self.n_bytes -= evicted.n_bytes

    def clear(self) -> None:
        with self._lock:
            self._entries.clear()
            self.n_bytes = 0
