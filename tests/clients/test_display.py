import io
import sys
import threading
from types import SimpleNamespace

import pytest

from rulemine import _progress
from rulemine._display import html_table, text_table
from rulemine._progress import progress_bar
from tests.servers import eventually


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.fixture
def no_delay(monkeypatch):
    monkeypatch.setattr(_progress, "DELAY_SECONDS", 0)
    monkeypatch.setenv("TERM", "xterm")


def test_users_text_stays_text_in_a_table():
    text = "<b>[/bold]\x1b[2J"
    rows = [{text: text}]
    assert text_table(rows, text).count("<b>[/bold]\\x1b[2J") == 3
    assert html_table(rows, text).count("&lt;b&gt;[/bold]\\x1b[2J") == 3


def test_a_terminal_gets_a_bar_that_is_erased(no_delay, monkeypatch):
    monkeypatch.setattr(sys, "stderr", Terminal())
    with progress_bar() as report:
        report("counting [/pairs]", 0.25)
        eventually(lambda: "25%" in sys.stderr.getvalue())
    assert "Counting [/pairs]" in sys.stderr.getvalue()
    assert sys.stderr.getvalue().endswith("\x1b[2K")  # the code that erases a line


def test_work_that_ends_within_the_delay_shows_no_bar(monkeypatch):
    monkeypatch.setattr(_progress, "DELAY_SECONDS", 600)
    monkeypatch.setattr(sys, "stderr", Terminal())
    with progress_bar() as report:
        report("counting", 0.25)
    assert sys.stderr.getvalue() == ""


@pytest.mark.parametrize(("stream", "enabled"), [(io.StringIO, True), (Terminal, False)])
def test_nothing_draws_into_a_log_or_when_disabled(monkeypatch, stream, enabled):
    monkeypatch.setattr(sys, "stderr", stream())
    with progress_bar(enabled):
        assert "rulemine-progress" not in [thread.name for thread in threading.enumerate()]


def test_a_notebook_gets_one_output_that_is_updated_and_emptied(no_delay, monkeypatch):
    shown = []
    output = SimpleNamespace(update=lambda bundle, raw: shown.append(bundle))
    monkeypatch.setitem(sys.modules, "IPython", SimpleNamespace(get_ipython=lambda: SimpleNamespace(kernel=None)))
    monkeypatch.setitem(sys.modules, "IPython.display", SimpleNamespace(display=lambda *_, **__: output))
    with progress_bar() as report:
        report("sending <a>", 0.25)
        eventually(lambda: shown and "Sending &lt;a&gt; 25%" in shown[-1]["text/html"])
    assert shown[-1] == {"text/plain": ""}
