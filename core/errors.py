"""One family of errors. Each has a stable code, and a detail that names the value, the cause and the remedy."""

from collections.abc import Iterable
from itertools import islice
from typing import Any

from core.fixes import Fix, fix_line


class RulemineError(Exception):
    """The base of every error that rulemine raises on purpose."""

    def __init__(self, code: str, detail: str, fixes: Iterable[Fix] = ()) -> None:
        super().__init__(detail)
        self.code = code
        self.detail = detail
        self.fixes = list(fixes)  # for an error about how to read a file; the likeliest comes first

    def __str__(self) -> str:
        """What a Python caller sees: the detail, and each fix with the keywords to add."""
        return "\n".join([self.detail, *map(fix_line, self.fixes)])

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickled without calling `__init__`, whose parameters vary. Parallel cross-validation pickles errors."""
        return Exception.__new__, (type(self), *self.args), vars(self)


class InvalidInput(RulemineError):
    """A file or a parameter cannot be used as it is."""


class NotFound(RulemineError):
    """Nothing is stored under that id."""

    def __init__(self, what: str, key: str) -> None:
        super().__init__("not_found", f"There is no {what} {quote(key)}. It may have been deleted.")


class Conflict(RulemineError):
    """The request is sound, but not in the present state."""


class TooLarge(RulemineError):
    """The input passes a limit of the server's."""


class TooMany(RulemineError):
    """The same request may succeed later."""


class LimitExceeded(RulemineError):
    """A job passed one of its limits."""

    def __init__(self, detail: str) -> None:
        super().__init__("limit_exceeded", detail)


def quote(value: object) -> str:
    """A user's value for a message: quoted, and cut short if it is long."""
    text = str(value)
    return repr(text if len(text) <= 80 else text[:77] + "...")


def quote_list(values: Iterable[object], max_shown: int = 12) -> str:
    """The first few values, for a message.

    >>> quote_list("abc", max_shown=2)
    "'a', 'b', ..."
    """
    shown = [quote(value) for value in islice(values, max_shown + 1)]
    if len(shown) > max_shown:
        shown[-1] = "..."
    return ", ".join(shown)


def cannot_export(format: str, why: str, instead: str) -> InvalidInput:
    return InvalidInput("unsupported_format", f"The format {format} {why}. Use format={instead}.")
