"""The Celery worker, in a thread, which is started again if it ends."""

import logging
import threading
from collections.abc import Callable, Iterable
from typing import Any

from celery.bootsteps import RUN

from core.store.jobs import Lane
from worker.broker import TASK_NAME, Broker

log = logging.getLogger("rulemine.worker")


class Listener:
    """Calls `on_message` with a job's id, its lane and the message's hops, in up to `n_threads` threads at once."""

    def __init__(
        self,
        broker: Broker,
        name: str,
        lanes: Iterable[Lane],
        n_threads: int,
        on_message: Callable[[str, Lane, int], None],
    ) -> None:
        @broker.app.task(name=TASK_NAME, shared=False)  # type: ignore[untyped-decorator]
        def run(job_id: str, lane: Lane, hops: int) -> None:
            on_message(job_id, lane, hops)

        self._app = broker.app
        self._options: dict[str, Any] = {
            "hostname": f"{name}@rulemine",
            "pool_cls": "threads",
            "concurrency": n_threads,
            "queues": [broker.queue_name(lane) for lane in lanes],
            "use_eventloop": False,
            "without_gossip": True,
            "without_heartbeat": True,
            "without_mingle": True,
        }
        self._start()

    def _start(self) -> None:
        self._celery = self._app.WorkController(**self._options)
        self._thread = threading.Thread(target=self._celery.start, daemon=True, name="rulemine-celery")
        self._thread.start()

    def restart_if_stopped(self) -> bool:
        """Start Celery again if it no longer listens, and return whether that was so."""
        # After an error its thread lives on until the running jobs end, so its state is asked too.
        is_starting_or_running = self._celery.blueprint.state in (None, RUN)
        if self._thread.is_alive() and is_starting_or_running:
            return False
        log.error("Celery stopped listening to the broker, and is started again")
        self._start()
        return True
