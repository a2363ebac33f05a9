"""How a command that is a client ends: with one line for an error, and an exit code for each way to fail."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager
from enum import IntEnum

import typer

from core.errors import RulemineError, TooMany
from rulemine._http import Unreachable
from service.cli.display import print_fixes, print_message


class ExitCode(IntEnum):
    """Typer itself exits with 2 if the command line is wrong."""

    FAILED = 1
    UNREACHABLE = 3
    NO_RULES = 4
    HELD_BACK = 5
    INTERRUPTED = 130


# What to do about an error, by its code, where the remedy is particular to the command line.
REMEDIES = {
    "unauthorized": "Set RULEMINE_API_KEY.",
    "unexpected_answer": "Check --url.",
    "unreachable": "Run `rulemine serve`, or give --url.",
}


class CommandError(Exception):
    """The command cannot go on, for a reason of its own and not the server's."""

    def __init__(self, message: str, exit_code: ExitCode = ExitCode.FAILED) -> None:
        super().__init__(message)
        self.exit_code = exit_code


@contextmanager
def exit_on_error() -> Iterator[None]:
    """Turn an error in the block into a message and an exit code. SIGTERM is treated as Ctrl-C is."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    except (CommandError, RulemineError, OSError) as error:
        print_message(f"rulemine: {_message(error)}")
        if isinstance(error, RulemineError):
            print_fixes(error.fixes)
        raise typer.Exit(_exit_code(error)) from None
    except KeyboardInterrupt:
        raise typer.Exit(ExitCode.INTERRUPTED) from None


def _message(error: Exception) -> str:
    if not isinstance(error, RulemineError):
        return str(error)
    if error.code in REMEDIES:
        return f"{error.detail} {REMEDIES[error.code]}"
    return error.detail


def _exit_code(error: Exception) -> ExitCode:
    if isinstance(error, CommandError):
        return error.exit_code
    if isinstance(error, Unreachable | TooMany):
        return ExitCode.UNREACHABLE
    return ExitCode.FAILED
