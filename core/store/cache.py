"""What the API keeps in memory of the rule sets that it serves."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Any, TypeVar
from weakref import WeakValueDictionary

from core.rules.ruleset import Cache, Cached

Result = TypeVar("Result")


class CacheMiss(Exception):
    """Something would have to be made, and the caller cannot wait for that."""


class LruCache(Cache):
    """Forgets what was used least recently. A rule set that does not fit is thus read again, chunk by chunk."""

    def __init__(self, max_bytes: int) -> None:
        self.max_bytes, self.n_bytes = max_bytes, 0
        self._entries: OrderedDict[Hashable, tuple[Any, int]] = OrderedDict()
        self._lock = threading.Lock()
        self._makers: WeakValueDictionary[Hashable, threading.Lock] = WeakValueDictionary()
        self._hurried: set[int] = set()  # threads

    def get(self, key: Hashable, make: Callable[[], Cached]) -> Cached:
        with self._lock:
            if entry := self._entries.get(key):
                self._entries.move_to_end(key)
                return entry[0]
            if threading.get_ident() in self._hurried:
                raise CacheMiss
            maker = self._makers.setdefault(key, threading.Lock())
        with maker:  # so that a crowd of first requests builds an index once
            entry = self._entries.get(key)
            return entry[0] if entry else self._keep(key, make())

    def _keep(self, key: Hashable, value: Cached) -> Cached:
        if (size := value.nbytes + 512) <= self.max_bytes:
            with self._lock:
                self._entries[key] = value, size
                self.n_bytes += size
                while self.n_bytes > self.max_bytes:
                    self.n_bytes -= self._entries.popitem(last=False)[1][1]
        return value

    def without_waiting(self, work: Callable[[], Result]) -> Result:
        """Do work that raises NotKept where it would otherwise read or build something."""
        self._hurried.add(thread := threading.get_ident())
        try:
            return work()
        finally:
            self._hurried.remove(thread)
