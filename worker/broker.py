"""Celery carries only wake-up calls. The database holds the queue, so a message may be lost or repeated."""

import logging
import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from urllib.parse import parse_qs, urlsplit

from celery import Celery
from kombu.transport import TRANSPORT_ALIASES

from core.errors import InvalidInput
from core.settings import Settings
from core.store.jobs import Lane

TASK_NAME = "rulemine.run"
# The times are in seconds.
_MEMORY_OPTIONS = {"polling_interval": 0.01}
_REDIS_OPTIONS = {"socket_connect_timeout": 1, "socket_timeout": 2, "max_retries": 0}
log = logging.getLogger("rulemine.broker")


def _checked_url(broker_url: str) -> str:
    """Return the URL as Celery is to have it. It may list several, between semicolons, to fail over to."""
    return ";".join(_with_verification(_valid_url(url)) for url in broker_url.split(";"))


def _valid_url(url: str) -> str:
    with suppress(ValueError):
        parts = urlsplit(url)
        transport, _, _variant = parts.scheme.partition("+")
        if transport in TRANSPORT_ALIASES and parts.port != 0:  # `port` raises if it is no number
            return url
    raise InvalidInput("invalid_setting", "RULEMINE_BROKER_URL must look like redis://host:6379/0, or rediss://.")


def _with_verification(url: str) -> str:
    """Left alone, Celery would accept any certificate."""
    parts = urlsplit(url)
    if parts.scheme == "rediss" and "ssl_cert_reqs" not in parse_qs(parts.query):
        return f"{url}{'&' if parts.query else '?'}ssl_cert_reqs=required"
    return url


def _forget_other_programs_settings() -> None:
    """Celery prefers variables such as CELERY_BROKER_URL to what it is given, and they are not meant for us."""
    for name in [name for name in os.environ if name.startswith("CELERY_")]:
        del os.environ[name]


class Broker:
    def __init__(self, settings: Settings) -> None:
        _forget_other_programs_settings()
        url = "memory://localhost" if settings.embedded else _checked_url(settings.broker_url)
        self.app = Celery("rulemine", broker=url)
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
