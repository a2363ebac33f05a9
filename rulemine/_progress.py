"""A progress bar for a terminal or a notebook, which appears only if the work takes a while."""

import html
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import NamedTuple, Protocol

ReportProgress = Callable[[str, float], None]
"""Takes the name of the present stage, and the fraction of the work that is done, from 0 to 1."""

DELAY_SECONDS = 0.5  # Work that ends sooner shows no bar.
REDRAW_SECONDS = 0.2


class Status(NamedTuple):
    stage: str
    fraction: float


class Bar(Protocol):
    def draw(self, status: Status, elapsed: timedelta) -> None: ...

    def erase(self) -> None: ...


@contextmanager
def progress_bar(enabled: bool = True) -> Iterator[ReportProgress]:
    """Show a bar while the block runs, and erase it afterwards.

    The block gets a function `report(stage, fraction)`, which any thread may call as often as it likes. Nothing is
    shown unless this is a notebook or standard error is a terminal.
    """
    make_bar = _choose_bar() if enabled else None
    if make_bar is None:
        yield _ignore_progress
        return

    drawer = _Drawer(make_bar)
    drawer.start()
    try:
        yield drawer.report
    finally:
        drawer.stop()


def _ignore_progress(stage: str, fraction: float) -> None:
    pass


def _choose_bar() -> Callable[[], Bar] | None:
    if _in_notebook():
        return _NotebookBar
    if sys.stderr is not None and sys.stderr.isatty():
        return _TerminalBar
    return None


def _in_notebook() -> bool:
    ipython = sys.modules.get("IPython")  # A notebook has imported it already.
    if ipython is None:
        return False
    return hasattr(ipython.get_ipython(), "kernel")  # IPython in a terminal has no kernel.


class _Drawer(threading.Thread):
    """The one thread that draws, so that the bar's clock runs on while the work reports nothing."""

    def __init__(self, make_bar: Callable[[], Bar]) -> None:
        super().__init__(name="rulemine-progress", daemon=True)
        self._make_bar = make_bar
        self._status = Status(stage="working", fraction=0.0)
        self._stopped = threading.Event()

    def report(self, stage: str, fraction: float) -> None:
        self._status = Status(stage, fraction)  # One assignment is atomic, so no lock is needed.

    def stop(self) -> None:
        """Return once the bar has been erased."""
        self._stopped.set()
        self.join()

    def run(self) -> None:
        started_at = time.monotonic()
        if self._stopped.wait(DELAY_SECONDS):
            return
        bar = self._make_bar()
        try:
            while not self._stopped.is_set():
                elapsed = timedelta(seconds=int(time.monotonic() - started_at))
                bar.draw(self._status, elapsed)
                self._stopped.wait(REDRAW_SECONDS)
        finally:
            bar.erase()


def _title(stage: str) -> str:
    """The stage with a capital first letter. `str.capitalize` would change the case of a file's name in it."""
    return stage[:1].upper() + stage[1:]


class _TerminalBar:
    def __init__(self) -> None:
        from rich.console import Console
        from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

        console = Console(stderr=True)
        self._progress = Progress(
            TextColumn("{task.description}", markup=False),
            BarColumn(),
            TaskProgressColumn(),
            TextColumn("{task.fields[elapsed]}", style="progress.elapsed"),
            console=console,
            auto_refresh=False,
            transient=True,
            redirect_stdout=False,  # What other threads print must go where they send it.
            redirect_stderr=False,
            disable=not console.is_interactive,
        )
        self._task = self._progress.add_task("", total=1, elapsed="")
        self._progress.start()

    def draw(self, status: Status, elapsed: timedelta) -> None:
        self._progress.update(
            self._task, description=_title(status.stage), completed=status.fraction, elapsed=elapsed, refresh=True
        )

    def erase(self) -> None:
        self._progress.stop()


class _NotebookBar:
    """HTML's own progress element, in an output that is replaced at each redraw. It needs no widgets."""

    def __init__(self) -> None:
        display = sys.modules["IPython.display"].display
        self._output = display({"text/plain": ""}, raw=True, display_id=True)

    def draw(self, status: Status, elapsed: timedelta) -> None:
        text = f"{_title(status.stage)} {status.fraction:.0%} {elapsed}"
        markup = f'<progress max="1" value="{status.fraction:.3f}"></progress> {html.escape(text)}'
        self._output.update({"text/plain": text, "text/html": markup}, raw=True)

    def erase(self) -> None:
        self._output.update({"text/plain": ""}, raw=True)
