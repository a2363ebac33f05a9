"""A webhook as a user names it, the hosts that it may go to, and its signature by Standard Webhooks."""

import base64
import hmac
import re
from collections.abc import Collection

from pydantic import Field

from core.errors import InvalidInput, quote
from core.model import InputModel

SECRET_PREFIX = "whsec_"
MIN_SECRET_BYTES = 24
MAX_SECRET_BYTES = 64
_DEFAULT_PORTS = {"http": "80", "https": "443"}
# Strict, so that no HTTP library can find another host in the same text.
_URL = re.compile(
    r"(?P<scheme>https?)://(?P<host>[a-z0-9._-]+|\[[0-9a-f:]+\])(?::(?P<port>[0-9]{1,5}))?(?:[/?][!-\[\]-~]*)?",
    re.IGNORECASE | re.ASCII,
)


class Webhook(InputModel):
    url: str = Field(max_length=2000)
    """Where to send a POST. Its host must be one that the operator has listed."""
    secret: str = Field(repr=False)
    """The key of the signature: `whsec_`, and then 24 to 64 random bytes in base64. It is never shown again."""


def check_webhook(webhook: Webhook, allowed_hosts: Collection[str]) -> None:
    """These checks are not pydantic's, whose errors would repeat the secret."""
    check_url(webhook.url, allowed_hosts)
    if not MIN_SECRET_BYTES <= len(_signing_key(webhook.secret)) <= MAX_SECRET_BYTES:
        raise InvalidInput(
            "invalid_parameter",
            f"webhook.secret must be {SECRET_PREFIX} and then {MIN_SECRET_BYTES} to {MAX_SECRET_BYTES} random bytes in "
            "base64, such as `openssl rand -base64 32` prints.",
        )


def check_url(url: str, allowed_hosts: Collection[str]) -> None:
    """An entry of `allowed_hosts` is a host, which allows all its ports, or host:port."""
    parts = _URL.fullmatch(url)
    if not parts:
        raise InvalidInput(
            "invalid_parameter",
            "webhook.url must look like https://host/path, in ASCII, with no spaces and no user name or password.",
        )
    host = parts["host"].lower()
    port = parts["port"] or _DEFAULT_PORTS[parts["scheme"].lower()]
    if not {host, f"{host}:{port}"} & {allowed.lower() for allowed in allowed_hosts}:
        raise InvalidInput(
            "webhook_not_allowed",
            f"Webhooks may not go to {quote(f'{host}:{port}')}. The operator lists hosts in RULEMINE_WEBHOOK_HOSTS.",
        )


def _signing_key(secret: str) -> bytes:
    """Return no bytes if the secret is malformed."""
    try:
        return base64.b64decode(secret.removeprefix(SECRET_PREFIX), validate=True)
    except ValueError:
        return b""


def signed_headers(secret: str, message_id: str, timestamp: int, body: bytes) -> dict[str, str]:
    signed_content = f"{message_id}.{timestamp}.".encode() + body
    signature = base64.b64encode(hmac.digest(_signing_key(secret), signed_content, "sha256")).decode()
    return {
        "content-type": "application/json",
        "webhook-id": message_id,
        "webhook-timestamp": str(timestamp),
        "webhook-signature": f"v1,{signature}",
    }
