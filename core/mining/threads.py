"""What the threads of one search share, and what each has to itself."""

import threading

from core.budget import Budget
from core.kernels.projection import VerticalIndex, new_workspace


class ResultCounter:
    """Counts the results that the threads find, and fails once there are more than the budget allows."""

    def __init__(self, budget: Budget, what: str, remedy: str) -> None:
        self._budget = budget
        self._what = what
        self._remedy = remedy
        self._lock = threading.Lock()
        self.total = 0

    @property
    def n_allowed(self) -> int:
        """How many more results there may be. A kernel gives up once it has passed this."""
        return self._budget.max_results - self.total

    def add(self, n_results: int) -> None:
        with self._lock:
            self.total += n_results
        self._budget.check(self.total, self._what, self._remedy)


class PerThread(threading.local):
    """Each thread sees a `workspace` of its own here, since Python calls `__init__` again for every new thread."""

    def __init__(self, index: VerticalIndex) -> None:
        self.workspace = new_workspace(index)
