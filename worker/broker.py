"""Celery carries only wake-up calls. The database holds the queue, so a message may be lost or repeated."""

import logging
from concurrent.futures import ThreadPoolExecutor

from celery import Celery

from core.settings import Settings
from core.store.jobs import Lane

TASK = "rulemine.run"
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
            broker_transport_options=(
                {"polling_interval": 0.01}
                if settings.embedded
                else {"socket_connect_timeout": 1, "socket_timeout": 2, "max_retries": 0}
            ),
        )
        self._sender = ThreadPoolExecutor(1, "rulemine-send")

    def queue(self, lane: Lane) -> str:
        return f"rulemine.{lane}"

    def send(self, job_id: str, lane: Lane, hops: int = 0) -> None:
        """Returns at once, and never fails: the sweeper sends again what did not arrive."""
        self._sender.submit(self._send, job_id, lane, hops)

    def _send(self, job_id: str, lane: Lane, hops: int) -> None:
        try:
            self.app.send_task(TASK, (job_id, lane, hops), queue=self.queue(lane))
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
