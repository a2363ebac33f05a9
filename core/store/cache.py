"""What the API keeps in memory of the rule sets that it serves."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Any, NamedTuple, TypeVar
from weakref import WeakValueDictionary

from core.rules.ruleset import Cache, Cached

ENTRY_OVERHEAD_BYTES = 512  # roughly what a key and its Python objects take
Result = TypeVar("Result")


class CacheMiss(Exception):
    """A value is not in the cache, and the caller cannot wait for it to be made."""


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
        self._nonblocking_threads: set[int] = set()

    def get(self, key: Hashable, make: Callable[[], Cached]) -> Cached:
        """Return the key's value, and call `make` for it if it is not in the cache."""
        with self._lock:
            if entry := self._entries.get(key):
                self._entries.move_to_end(key)
                return entry.value
            if threading.get_ident() in self._nonblocking_threads:
                raise CacheMiss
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

    def run_nonblocking(self, work: Callable[[], Result]) -> Result:
        """Call `work`, and raise `CacheMiss` where it would have to read or build something that is not cached."""
        thread_id = threading.get_ident()
        self._nonblocking_threads.add(thread_id)
        try:
            return work()
        finally:
            self._nonblocking_threads.remove(thread_id)
