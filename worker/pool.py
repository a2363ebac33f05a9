"""Runner processes, kept warm between jobs so that a small job pays for neither imports nor compilation."""

import os
import queue
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import orjson
import psutil

from core.settings import Settings

WARM_RUNNERS = 2  # one for a job and one for an upload
# An idle runner that is larger than this, from its data set or from what a job left, is replaced. But not at once:
# a job tends to follow an upload, and its replacement's start would slow that job.
RETIRE_BYTES = 1 << 30
RETIRE_SECONDS = 10
_STANDARD_ERROR = 2
_ENVIRONMENT = {
    "OPENBLAS_NUM_THREADS": "1",
    "MALLOC_ARENA_MAX": "1",  # glibc gives back little of what threads took from arenas of their own
}


class Runner:
    """The worker's handle on one runner process. What the process reports arrives in `events`."""

    def __init__(self, settings: Settings) -> None:
        self._scratch = tempfile.mkdtemp(prefix=f"rulemine-runner-{os.getpid()}-")
        thread_limits = {"POLARS_MAX_THREADS": str(settings.threads), "OMP_NUM_THREADS": str(settings.threads)}
        # Events have a pipe of their own, since anything in the process may print, even before our code runs.
        read_end, write_end = os.pipe()
        # -P keeps a folder of the user's named core or worker off the path.
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-m", "worker.runner", self._scratch, str(write_end)],
            stdin=subprocess.PIPE,
            stdout=_STANDARD_ERROR,
            pass_fds=[write_end],
            env=os.environ | thread_limits | _ENVIRONMENT | {"TMPDIR": self._scratch},
        )
        os.close(write_end)
        self.idle_since = time.monotonic()
        self._max_silent_seconds = settings.lease_seconds
        self._alive_at = time.monotonic()
        self._cpu_seconds = 0.0
        self._process_info = psutil.Process(self.process.pid)
        self.events: queue.SimpleQueue[dict[str, Any]] = queue.SimpleQueue()
        self._outbox: queue.SimpleQueue[str | None] = queue.SimpleQueue()
        threading.Thread(target=self._read_events, args=(read_end,), daemon=True).start()
        threading.Thread(target=self._write_lines, daemon=True).start()
        self.send(settings.model_dump_json())

    def _read_events(self, descriptor: int) -> None:
        with os.fdopen(descriptor, "rb") as lines:
            for line in lines:
                if not line.endswith(b"\n"):  # a runner that is killed may leave half a line
                    continue
                self._alive_at = time.monotonic()
                event = orjson.loads(line)
                if event["event"] != "alive":
                    self.events.put(event)
        self.events.put({"event": "died", "status": self.process.wait()})

    def send(self, line: str) -> None:
        """This never waits, not even for a frozen runner whose pipe is full."""
        self._outbox.put(line)

    def _write_lines(self) -> None:
        assert self.process.stdin
        with suppress(OSError), self.process.stdin as pipe:  # a runner that has died says so among its events
            while line := self._outbox.get():
                pipe.write(line.encode() + b"\n")
                pipe.flush()

    def is_frozen(self) -> bool:
        """Whether it has neither spoken nor computed for a lease's time. A library that holds the GIL only computes."""
        with suppress(psutil.Error):
            times = self._process_info.cpu_times()
            if times.user + times.system > self._cpu_seconds:
                self._cpu_seconds = times.user + times.system
                self._alive_at = time.monotonic()
        return time.monotonic() > self._alive_at + self._max_silent_seconds

    @property
    def resident_bytes(self) -> int:
        try:
            return self._process_info.memory_info().rss
        except psutil.Error:
            return 0

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()
        self._outbox.put(None)
        shutil.rmtree(self._scratch, ignore_errors=True)


def _remove_orphaned_scratch() -> None:
    """Delete the temporary folders of runners that were killed together with their worker. Others remove their own."""
    for folder in Path(tempfile.gettempdir()).glob("rulemine-runner-*-*"):
        pid_text = folder.name.split("-")[2]
        if not pid_text.isdigit():
            continue
        worker_pid = int(pid_text)
        # This process has no runner yet, so a folder with its pid is from an earlier process.
        if worker_pid == os.getpid() or not psutil.pid_exists(worker_pid):
            shutil.rmtree(folder, ignore_errors=True)


class RunnerPool:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._lock = threading.Lock()
        _remove_orphaned_scratch()
        self._idle = [Runner(settings) for _ in range(WARM_RUNNERS)]
        self._closed = False

    def take(self) -> Runner:
        """Return the idle runner that worked last, since it may hold the data set, or else a new one."""
        with self._lock:
            while self._idle:
                runner = self._idle.pop()
                is_alive = runner.process.poll() is None
                if is_alive:
                    if not self._idle:  # so that the next job does not wait for a runner to start
                        self._idle.append(Runner(self._settings))
                    return runner
                runner.kill()
        return Runner(self._settings)

    def give_back(self, runner: Runner, *, reusable: bool) -> None:
        """Keep the runner for the next job, or kill it and start another in its place."""
        with self._lock:
            if reusable and not self._closed:
                runner.idle_since = time.monotonic()
                self._idle.append(runner)
                return
        runner.kill()
        with self._lock:
            if not self._closed:
                self._idle.insert(0, Runner(self._settings))

    def replace_unfit(self) -> None:
        """Replace the idle runners that are frozen, and those that have rested a while and hold much memory."""
        with self._lock:
            long_idle = [runner for runner in self._idle if time.monotonic() > runner.idle_since + RETIRE_SECONDS]
            large = [runner for runner in long_idle if runner.resident_bytes > RETIRE_BYTES]
            unfit = [runner for runner in self._idle if runner in large or runner.is_frozen()]
            self._idle = [runner for runner in self._idle if runner not in unfit]
        for runner in unfit:
            self.give_back(runner, reusable=False)

    def close(self) -> None:
        with self._lock:
            self._closed = True
            while self._idle:
                self._idle.pop().kill()
