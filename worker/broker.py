"""Celery carries only wake-up calls. The database holds the queue, so a message may be lost or repeated."""

import logging
from concurrent.futures import ThreadPoolExecutor

from celery import Celery

from core.settings import Settings
from core.store.jobs import Lane

TASK_NAME = "rulemine.run"
# The times are in seconds.
_MEMORY_OPTIONS = {"polling_interval": 0.01}
_REDIS_OPTIONS = {"socket_connect_timeout": 1, "socket_timeout": 2, "max_retries": 0}
log = logging.getLogger("rulemine.broker")


class Broker:
    def __init__(self, settings: Settings) -> None:
        self.app = Celery("rulemine", broker="memory://localhost" if settings.embedded else settings.broker_url)
        self.app.set_default()  # the pool's threads look tasks up in the default app
        self.app.conf.update(
            task_ignore_result=True,
            task_publish_retry=False,
            worker_enable_remote_control=False,
            worker_prefetch_multiplier=0,  # a worker never sits on a message: it starts the job or passes the id on
            broker_connection_max_retries=None,
            broker_connection_retry_on_startup=True,
            broker_channel_error_retry=True,
            broker_transport_options=_MEMORY_OPTIONS if settings.embedded else _REDIS_OPTIONS,
        )
        self._sender = ThreadPoolExecutor(max_workers=1, thread_name_prefix="rulemine-send")

    def queue_name(self, lane: Lane) -> str:
        return f"rulemine.{lane}"

    def send(self, job_id: str, lane: Lane, hops: int = 0) -> None:
        """Wake a worker for this job. `hops` is how many busy workers have passed the message on.

        This returns at once and never fails, since the sweeper sends again what did not arrive.
        """
        self._sender.submit(self._send, job_id, lane, hops)

    def _send(self, job_id: str, lane: Lane, hops: int) -> None:
        try:
            self.app.send_task(TASK_NAME, args=(job_id, lane, hops), queue=self.queue_name(lane))
        except Exception as error:  # the transports share no base class of errors
            log.warning("The broker took no message (%s)", type(error).__name__, extra={"job_id": job_id})

    def is_up(self) -> bool:
        try:
            with self.app.connection_for_write() as connection:
                connection.ensure_connection(max_retries=0)
        except Exception:
            return False
        return True

    def close(self) -> None:
        self._sender.shutdown(wait=False, cancel_futures=True)
