"""Real servers for the tests, on loopback: Postgres, Redis, and rulemine's own processes."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
import uuid
from contextlib import closing, suppress
from pathlib import Path

import httpx
import psutil
import psycopg
import pytest

import migrations
from core.store import keys
from core.store.database import Database
from tests.client import Api

RULEMINE = str(Path(sys.executable).with_name("rulemine"))


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def eventually(check, seconds=60):
    """The first true value of `check`."""
    deadline = time.monotonic() + seconds
    while not (value := check()):
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(0.05)
    return value


def program(name, *folders):
    found = shutil.which(name, path=os.pathsep.join([*map(str, folders), os.environ["PATH"]]))
    return found or pytest.skip(f"{name} is not installed")


def clean_environment(**settings):
    environment = {name: value for name, value in os.environ.items() if not name.startswith("RULEMINE_")}
    return environment | {f"RULEMINE_{name.upper()}": str(value) for name, value in settings.items()}


def unprivileged():
    """Options for starting a server that refuses to run as root."""
    return {"user": "nobody", "cwd": "/"} if os.geteuid() == 0 else {}


class Process:
    def __init__(self, command, log, **options):
        self.command, self.log, self.options = [str(part) for part in command], Path(log), options
        self.start()

    def start(self):
        with self.log.open("ab") as log:
            self.popen = subprocess.Popen(
                self.command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, **self.options
            )

    def stop(self, how=signal.SIGTERM):
        self.popen.send_signal(signal.SIGCONT)
        self.popen.send_signal(how)
        try:
            return self.popen.wait(30)
        finally:
            self.popen.kill()

    def children(self):
        with suppress(psutil.NoSuchProcess):
            return psutil.Process(self.popen.pid).children()
        return []

    def wait_for(self, check):
        def ready():
            assert self.popen.poll() is None, self.log.read_text()
            with suppress(OSError, httpx.TransportError, psycopg.OperationalError):
                return check()

        return eventually(ready, 180)


class Postgres:
    def __init__(self):
        folders = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
        initdb, postgres = program("initdb", *folders), program("postgres", *folders)
        self.folder, self.port = Path(tempfile.mkdtemp(prefix="rulemine-postgres-")), free_port()
        user = unprivileged()
        if user:
            shutil.chown(self.folder, "nobody")
        data = self.folder / "data"
        options = ["-U", "postgres", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync"]
        subprocess.run([initdb, "-D", data, *options], check=True, capture_output=True, **user)
        command = [postgres, "-D", data, "-p", self.port, "-h", "127.0.0.1", "-k", self.folder]
        self.process = Process(command, self.folder / "log", **user)
        self.wait()

    def url(self, name="postgres"):
        return f"postgresql://postgres@127.0.0.1:{self.port}/{name}"

    def wait(self):
        self.process.wait_for(lambda: psycopg.connect(self.url()).close() or True)

    def new_database(self):
        name = f"test_{uuid.uuid4().hex}"
        with psycopg.connect(self.url(), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self.url(name)

    def close(self):
        self.process.stop(signal.SIGINT)
        shutil.rmtree(self.folder)


class PgBouncer:
    """In transaction mode, with few connections to Postgres. It can be given to a deployment in place of a Postgres."""

    def __init__(self, postgres):
        command = [program("pgbouncer", "/usr/sbin")]
        self.postgres, self.port = postgres, free_port()
        (postgres.folder / "users").write_text('"postgres" ""\n')
        settings = postgres.folder / "pgbouncer.ini"
        settings.write_text(
            f"[databases]\n* = host=127.0.0.1 port={postgres.port}\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {self.port}\nunix_socket_dir =\n"
            f"auth_type = trust\nauth_file = {postgres.folder / 'users'}\n"
            "pool_mode = transaction\ndefault_pool_size = 3\nserver_round_robin = 1\n"
        )
        self.process = Process([*command, settings], postgres.folder / "pgbouncer.log", **unprivileged())
        self.process.wait_for(lambda: socket.create_connection(("127.0.0.1", self.port)).close() or True)

    def new_database(self):
        return self.postgres.new_database().replace(f":{self.postgres.port}/", f":{self.port}/")


class Redis:
    def __init__(self, folder, *options):
        self.port = free_port()
        self.url = f"redis://127.0.0.1:{self.port}/0"
        command = [program("redis-server"), "--port", self.port, "--bind", "127.0.0.1", "--save", "", "--dir", folder]
        self.process = Process([*command, *options], folder / "redis.log")
        self.process.wait_for(lambda: socket.create_connection(("127.0.0.1", self.port)).close() or True)


class Deployment:
    """`rulemine serve` alone, or with a Postgres in front of Redis and `rulemine worker` processes."""

    def __init__(
        self, folder, postgres=None, n_workers=1, command=RULEMINE, arguments=(), environment=None, **settings
    ):
        self.folder, self.command, self.port = Path(folder), command, free_port()
        self.redis = self.server = None
        self.workers = []
        self.database_url = f"sqlite:///{self.folder / 'rulemine-data' / 'rulemine.db'}"
        try:
            if postgres:
                self.redis, self.database_url = Redis(self.folder), postgres.new_database()
                settings |= {"database_url": self.database_url, "broker_url": self.redis.url}
            self.options = {"env": clean_environment(**settings) | (environment or {}), "cwd": self.folder}
            if postgres:
                with closing(Database(self.database_url)) as db:
                    migrations.upgrade(db)
                for _ in range(n_workers):
                    self.add_worker()
            serve = [command, "serve", "--port", self.port, *arguments]
            self.server = Process(serve, self.folder / "api.log", **self.options)
            self.url = f"http://127.0.0.1:{self.port}"
            self.api = Api(self.url)
            self.wait(n_workers)
        except BaseException:
            self.close()
            raise

    def wait(self, n_workers=0):
        self.server.wait_for(lambda: self.api.get("/readyz").json().get("workers", -1) >= n_workers)

    def run(self, *arguments, check=True):
        return subprocess.run(
            [self.command, *map(str, arguments)], check=check, capture_output=True, text=True, **self.options
        )

    def add_key(self, name, scope, workspace="default"):
        """What `rulemine keys create` does, without the seconds that a new process takes."""
        with closing(Database(self.database_url)) as db:
            secret = keys.create(db, name, scope, workspace)
        time.sleep(keys.CACHE_SECONDS)
        return secret

    def add_worker(self):
        self.workers.append(
            Process([self.command, "worker"], self.folder / f"worker{len(self.workers)}.log", **self.options)
        )
        return self.workers[-1]

    @property
    def host(self):
        """A process that runs jobs."""
        return self.workers[0] if self.workers else self.server

    def close(self):
        for process in filter(None, [self.server, *self.workers, self.redis and self.redis.process]):
            process.stop()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()
