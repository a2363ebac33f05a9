"""Data and rule sets as the files that a server takes. The engine is imported only for what is not a file yet."""

import io
import os
from pathlib import Path
from typing import IO, Any

from core.errors import InvalidInput
from rulemine._http import Json


def dataset_file(data: Any, read_options: Json) -> tuple[IO[bytes], Json]:
    """Return an open file, and the options that make the server parse it as `rulemine.read` would."""
    if isinstance(data, str | os.PathLike):
        return _open_seekable(Path(data)), read_options

    from rulemine._upload_in_memory import in_memory_file

    return in_memory_file(data, read_options)


def ruleset_file(rules: Any) -> IO[bytes]:
    """The open .rulemine file of a path, a local rule set or a fitted estimator."""
    if isinstance(rules, str | os.PathLike):
        return _open_seekable(Path(rules))

    from core.exports.loaded import LoadedRuleSet
    from core.rules import archive

    ruleset = getattr(rules, "rules_", rules)
    if not isinstance(ruleset, LoadedRuleSet):
        raise InvalidInput(
            "invalid_parameter",
            f"This {type(rules).__name__} holds no rules. Give a rule set, a RuleClassifier that has been fitted, "
            "or the path of a .rulemine file.",
        )
    return io.BytesIO(b"".join(archive.write(ruleset._ruleset)))


def _open_seekable(path: Path) -> IO[bytes]:
    """A retry must send the file from its start again, so a pipe is read into memory."""
    file = path.expanduser().open("rb")
    if file.seekable():
        return file
    with file:
        return io.BytesIO(file.read())
