"""Running the API or a worker until it is told to stop."""

import signal
import socket
import threading
from types import FrameType

import uvicorn

import migrations
from core.errors import InvalidInput, quote
from core.logs import configure_logging
from core.settings import Settings
from core.store import keys, leases
from core.store.database import Database
from service import demo
from service.access import is_loopback
from service.app import create_app
from service.context import Service
from worker.broker import Broker
from worker.host import Worker

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)
SHUTDOWN_SECONDS = 10  # how long open requests may take to end
LISTEN_BACKLOG = 2048
STOP_POLL_SECONDS = 0.2


class _Server(uvicorn.Server):
    def __init__(self, service: Service) -> None:
        app = create_app(service)
        config = uvicorn.Config(app, log_config=None, access_log=False, timeout_graceful_shutdown=SHUTDOWN_SECONDS)
        super().__init__(config)
        self.service = service

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        self.service.closing.set()  # so that requests that wait for a job are answered now
        super().handle_exit(sig, frame)


def _is_ipv6(host: str) -> bool:
    return ":" in host


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if _is_ipv6(host) else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family, backlog=LISTEN_BACKLOG)
    except OSError as error:
        raise InvalidInput(
            "cannot_listen", f"Cannot listen on {host}:{port}: {error.strerror}. Try another --port."
        ) from error


def _url_of(host: str, listener: socket.socket) -> str:
    port = listener.getsockname()[1]  # the system chooses one if 0 was asked for
    return f"http://[{host}]:{port}" if _is_ipv6(host) else f"http://{host}:{port}"


def serve(settings: Settings, host: str, port: int, with_demo: bool) -> None:
    """Run the API, and with the in-memory broker also a worker, until a signal stops it."""
    configure_logging()
    service = Service(settings)
    if settings.embedded:
        migrations.upgrade(service.whole_db)
    if not is_loopback(host) and not keys.list_all(service.whole_db):
        raise InvalidInput(
            "no_key",
            f"Without a key, rulemine listens only on loopback, not on {quote(host)}. "
            "Run `rulemine keys create NAME --scope write` first.",
        )
    listener = _listen(host, port)
    if settings.embedded and not service.whole_db.is_postgres:
        # No other worker shares this file, so what is marked running died with the last process.
        leases.expire(service.whole_db, settings.max_attempts, all_leases=True)
    address = _url_of(host, listener)
    print(f"rulemine is at {address}", flush=True)
    if with_demo:
        threading.Thread(target=demo.run, args=(service, address), daemon=True).start()
    # Uvicorn raises the signal again once it has shut down, which would make a clean stop look like a kill.
    for signal_number in STOP_SIGNALS:
        signal.signal(signal_number, lambda *_: None)
    _Server(service).run([listener])


def run_worker(settings: Settings) -> None:
    """Run a worker until a signal stops it."""
    if settings.embedded:
        raise InvalidInput(
            "invalid_setting",
            "A separate worker needs RULEMINE_BROKER_URL (redis://...) and RULEMINE_DATABASE_URL. "
            "Without them, `rulemine serve` runs the jobs itself.",
        )
    configure_logging()
    stop = threading.Event()
    broker = Broker(settings)
    for signal_number in STOP_SIGNALS:
        signal.signal(signal_number, lambda *_: stop.set())
    worker = Worker(settings, Database(settings.url), broker)
    worker.start()
    print(f"rulemine {worker.id} is running", flush=True)
    while not stop.wait(STOP_POLL_SECONDS):
        pass
    worker.stop()
    broker.close()
