"""Sending the webhooks that are due. Any worker may send any of them."""

import asyncio
import logging
import ssl
import threading
import time
from contextlib import suppress
from functools import cached_property
from http import HTTPStatus

import httpx

from core.errors import InvalidInput
from core.settings import Settings
from core.store import webhooks
from core.store.database import Database
from core.store.faults import Unavailable
from core.store.webhooks import Message
from core.webhook import check_url, signed_headers

POLL_SECONDS = 0.5
TIMEOUT_SECONDS = 15  # for the whole of one attempt
LEASE_SECONDS = TIMEOUT_SECONDS + 5
MAX_AT_ONCE = 50
log = logging.getLogger("rulemine.webhooks")


class WebhookSender(threading.Thread):
    """Sends several at once, so that a receiver that hangs holds up no other."""

    def __init__(self, db: Database, settings: Settings, stopping: threading.Event) -> None:
        super().__init__(daemon=True, name="rulemine-webhooks")
        self._db = db
        self._allowed_hosts = settings.webhook_hosts
        self._stopping = stopping

    def run(self) -> None:
        asyncio.run(self._send_until_stopped())

    async def _send_until_stopped(self) -> None:
        deliveries: set[asyncio.Task[None]] = set()
        while not self._stopping.is_set():
            for message in await asyncio.to_thread(self._claim, MAX_AT_ONCE - len(deliveries)):
                delivery = asyncio.create_task(self._deliver(message))
                deliveries.add(delivery)
                delivery.add_done_callback(deliveries.discard)
            await asyncio.sleep(POLL_SECONDS)

    def _claim(self, limit: int) -> list[Message]:
        try:
            return webhooks.claim_due(self._db, limit, LEASE_SECONDS)
        except Unavailable:
            return []
        except Exception:
            log.exception("Webhooks could not be read")
            return []

    async def _deliver(self, message: Message) -> None:
        status = None
        try:
            check_url(message.url, self._allowed_hosts)  # the operator may have changed the list since
            status = await asyncio.wait_for(self._post(message), TIMEOUT_SECONDS)
            error = None if httpx.codes.is_success(status) else f"The receiver answered {status}."
        except InvalidInput as refusal:
            error = refusal.detail
        except TimeoutError:
            error = f"The receiver did not answer within {TIMEOUT_SECONDS} seconds."
        except Exception as fault:  # not only httpx's own: a port or a name may be refused below it
            error = f"The receiver could not be reached ({type(fault).__name__})."
        if error:
            log.warning("The webhook of %s failed: %s", message.resource_id, error)
        may_retry = status != HTTPStatus.GONE
        with suppress(Unavailable):  # it is then sent again when its lease ends
            await asyncio.to_thread(webhooks.record_outcome, self._db, message, error, may_retry)

    async def _post(self, message: Message) -> int:
        """Return the answer's status. Its body is never read."""
        body = message.body.encode()
        headers = signed_headers(message.secret, message.id, int(time.time()), body)
        # A redirect or a proxy from the environment would lead to a host that the operator has not listed.
        client = httpx.AsyncClient(follow_redirects=False, trust_env=False, verify=self._tls, timeout=None)
        async with client, client.stream("POST", message.url, content=body, headers=headers) as answer:
            return answer.status_code

    @cached_property
    def _tls(self) -> ssl.SSLContext:
        return httpx.create_ssl_context()  # which reads SSL_CERT_FILE
