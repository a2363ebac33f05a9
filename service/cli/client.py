"""The API as the command line calls it: with progress, with retries, and with an exit code for each way to fail."""

import os
import signal
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any
from urllib.parse import quote

import httpx
import typer
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

from service.cli.display import printable, tell

Json = dict[str, Any]
FAILED, UNREACHABLE, EMPTY, INTERRUPTED = 1, 3, 4, 130  # 2 is a wrong command line
PATIENCE_SECONDS = 60  # for a server that has answered before, and may be restarting


class Stop(Exception):
    def __init__(self, message: str, exit_code: int = FAILED) -> None:
        super().__init__(message)
        self.exit_code = exit_code


class Client:
    def __init__(self, http: httpx.Client, progress: Progress) -> None:
        self.http, self.progress = http, progress
        self.uploaded: list[str] = []
        self._has_answered = False

    def _insist(self, send: Callable[[], httpx.Response]) -> httpx.Response:
        deadline = time.monotonic() + PATIENCE_SECONDS * self._has_answered
        while True:
            try:
                response = send()
                if response.is_success:
                    self._has_answered = True
                    return response
                trouble = _detail(response)
                if response.status_code not in (429, 502, 503, 504):
                    raise Stop(trouble)
            except httpx.TransportError as error:
                trouble = f"No answer from {self.http.base_url} ({error}). Run `rulemine serve`, or give --url."
            if time.monotonic() >= deadline:
                raise Stop(trouble, UNREACHABLE)
            time.sleep(2)

    def call(self, method: str, path: str, body: Json | None = None, **query: Any) -> Json:
        headers = {"Idempotency-Key": uuid.uuid4().hex}  # so that a retry never makes a second job
        return _json(self._insist(lambda: self.http.request(method, path, json=body, params=query, headers=headers)))

    def lines(self, path: str, **query: Any) -> Iterator[str]:
        with self.stream(path, **query) as response:
            pending = ""
            for text in response.iter_text():  # not iter_lines, which also splits at what items may hold
                *whole, pending = (pending + text).split("\n")
                yield from whole

    @contextmanager
    def stream(self, path: str, **query: Any) -> Iterator[httpx.Response]:
        response = self._insist(lambda: self.http.send(self.http.build_request("GET", path, params=query), stream=True))
        try:
            yield response
        finally:
            response.close()

    def upload(self, path: Path, options: Json) -> str:
        """The data set's id, once it has been read."""
        self.call("GET", "datasets", limit=1)  # a wrong address or key should not cost a whole upload
        task, headers = self.progress.add_task(f"Sending {printable(path.name)}"), {"Idempotency-Key": uuid.uuid4().hex}

        def send() -> httpx.Response:
            with self.progress.open(path, "rb", task_id=task) as file:
                blocks = iter(lambda: file.read(1 << 20), b"")
                query = {"name": printable(path.name)} | options
                return self.http.post("datasets", content=blocks, params=query, headers=headers)

        dataset = _json(self._insist(send))
        self.uploaded.append(dataset["id"])
        task = self.progress.add_task("Reading", total=None)
        while dataset["state"] == "reading":
            dataset = self.call("GET", f"datasets/{dataset['id']}", wait=10)
        self.progress.update(task, total=1, completed=1)
        if dataset["error"]:
            raise Stop(dataset["error"]["detail"])
        tell(f"{path.name}: {dataset['n_rows']:,} rows, read as {dataset['layout']}", dataset["warnings"])
        return dataset["id"]

    def run(self, resource: str, request: Json) -> Json:
        """A job or a batch, once it has ended. If we are stopped first, it is cancelled."""
        entry, task = self.call("POST", resource, request), self.progress.add_task("Queued", total=None)
        try:
            while entry["state"] in ("queued", "running"):
                if now := entry.get("progress"):
                    self.progress.update(
                        task, description=now["stage"].capitalize(), total=1, completed=now["fraction"]
                    )
                elif counts := entry.get("counts"):
                    n_ended = sum(n for state, n in counts.items() if state not in ("queued", "running"))
                    self.progress.update(task, description="Jobs", total=len(entry["jobs"]), completed=n_ended)
                entry = self.call("GET", f"{resource}/{entry['id']}", wait=0.5 if resource == "jobs" else 2)
        except KeyboardInterrupt:
            with suppress(httpx.HTTPError):
                self.http.post(f"{resource}/{entry['id']}/cancel")
            raise
        finally:
            self.progress.stop()
        return entry

    def point_alias(self, name: str, job: Json) -> None:
        """An app is better served by the old rules than by none."""
        if not job["result"].get("n_rules") or not job["result"].get("ruleset_id"):
            raise Stop(f"The job made no rules, so the alias {name} was left as it was.", EMPTY)
        self.call("PUT", f"aliases/{quote(name, safe='')}", {"ruleset_id": job["result"]["ruleset_id"]})
        tell(f"The alias {name} now names {job['result']['ruleset_id']}")


def _json(response: httpx.Response) -> Json:
    try:
        return response.json()
    except ValueError:
        raise Stop(f"{response.url} answers no JSON, so it is not rulemine. Check --url.") from None


def _detail(response: httpx.Response) -> str:
    response.read()
    with suppress(ValueError, KeyError, TypeError):
        return response.json()["detail"] + " Set RULEMINE_API_KEY." * (response.status_code == 401)
    return f"{response.url} answered {response.status_code}. Check --url."


@contextmanager
def connect(url: str, keep_data: bool) -> Iterator[Client]:
    """Unless they are to be kept, what was uploaded is deleted at the end: a nightly run must not fill the disk."""
    key, console = os.environ.get("RULEMINE_API_KEY", "").strip(), Console(stderr=True)
    columns = TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn(), TimeElapsedColumn()
    try:
        base_url = httpx.URL(url if "://" in url else f"http://{url}")
    except httpx.InvalidURL as error:
        raise typer.BadParameter(str(error), param_hint="--url") from None
    http = httpx.Client(
        base_url=str(base_url).rstrip("/").removesuffix("/v1") + "/v1",
        headers={b"Authorization": b"Bearer " + printable(key).encode()} if key else {},
        timeout=httpx.Timeout(120, connect=10),
        trust_env=base_url.host not in ("127.0.0.1", "localhost", "::1"),  # a proxy cannot reach this machine
    )
    client = Client(http, Progress(*columns, console=console, transient=True, disable=not console.is_terminal))
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with client.progress:
            yield client
    except (Stop, httpx.HTTPError, OSError) as error:
        tell(f"rulemine: {error}")
        raise typer.Exit(getattr(error, "exit_code", FAILED if isinstance(error, OSError) else UNREACHABLE)) from None
    except KeyboardInterrupt:
        raise typer.Exit(INTERRUPTED) from None
    finally:
        with closing(http), suppress(httpx.HTTPError):
            for dataset_id in () if keep_data else client.uploaded:
                http.delete(f"datasets/{dataset_id}", timeout=10)
