"""What the API keeps in memory of the rule sets that it serves."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Any

from core.rules.ruleset import Kept, Memo


class BoundedMemo(Memo):
    """Forgets what was used least recently. A rule set that does not fit is thus read again, chunk by chunk."""

    def __init__(self, max_bytes: int) -> None:
        self.max_bytes, self.n_bytes = max_bytes, 0
        self._entries: OrderedDict[Hashable, tuple[Any, int]] = OrderedDict()
        self._lock = threading.Lock()

    def get(self, key: Hashable, make: Callable[[], Kept]) -> Kept:
        with self._lock:
            if key in self._entries:
                self._entries.move_to_end(key)
                return self._entries[key][0]
        value = make()
        size = value.nbytes + 512
        with self._lock:
            if key not in self._entries and size <= self.max_bytes:
                self._entries[key] = value, size
                self.n_bytes += size
                while self.n_bytes > self.max_bytes:
                    self.n_bytes -= self._entries.popitem(last=False)[1][1]
        return value
