"""The tokens of a line of ARFF, as Weka's ArffLoader finds them.

Commas and white space separate tokens, % starts a comment, and a brace is a token of its own. A token keeps its
quotation marks until `unquote` takes them off, since ? and { have a meaning that '?' and '{' have not.
"""

import re

MISSING = "?"

_SINGLE_QUOTED = r"'(?:[^'\\]++|\\.)*+'"
_DOUBLE_QUOTED = r'"(?:[^"\\]++|\\.)*+"'
_WORD = r"""[^\x00-\x20,%'"{}]+"""
_COMMENT = "%.*"
_OPEN_QUOTE = r"""['"].*"""
_TOKEN = re.compile(f"{_WORD}|{_SINGLE_QUOTED}|{_DOUBLE_QUOTED}|[{{}}]|{_COMMENT}|{_OPEN_QUOTE}")
_CLOSED_QUOTE = re.compile(f"{_SINGLE_QUOTED}|{_DOUBLE_QUOTED}")
_EMPTY_FIELD = r"(?:^|(?<=,))(?=\s*(?:,|%|$))"
_TOKEN_OR_EMPTY_FIELD = re.compile(f"{_EMPTY_FIELD}|{_TOKEN.pattern}")
_NOT_PLAIN = re.compile(r"""[\x00-\x20%'"{}]""")

_ESCAPE = re.compile(r"\\(?:(?P<octal>[0-3][0-7]{2}|[0-7]{1,2})|u(?P<hex>[0-9a-fA-F]{4})|(?P<character>.))")
_CONTROL_CHARACTERS = {"a": "\a", "b": "\b", "f": "\f", "n": "\n", "r": "\r", "t": "\t", "v": "\v"}


class ArffError(Exception):
    """A fault in a line. Its text completes the sentence "Line 7 of the ARFF file ..."."""


def tokenize(line: str) -> list[str]:
    """Split a line that has no line end.

    >>> tokenize("x 'y z',{2} % a note")
    ['x', "'y z'", '{', '2', '}']
    """
    if not _NOT_PLAIN.search(line):
        return list(filter(None, line.split(",")))
    return _without_comment(_TOKEN.findall(line))


def tokenize_with_empty_fields(line: str) -> list[str]:
    """Split a line in which nothing between two commas is a missing value. Weka refuses such lines.

    >>> tokenize_with_empty_fields("x,,'y',")
    ['x', '?', "'y'", '?']
    """
    return _without_comment([token or MISSING for token in _TOKEN_OR_EMPTY_FIELD.findall(line)])


def _without_comment(tokens: list[str]) -> list[str]:
    return tokens[:-1] if tokens and tokens[-1].startswith("%") else tokens


def unquote(token: str) -> str:
    """The text of a token, without its quotation marks and escapes."""
    if token[0] not in "'\"":
        return token
    if not _CLOSED_QUOTE.fullmatch(token):
        raise ArffError("has a quotation mark that is not closed")
    return _ESCAPE.sub(_unescape, token[1:-1])


def _unescape(escape: re.Match[str]) -> str:
    if escape["octal"]:
        return chr(int(escape["octal"], 8))
    if escape["hex"]:
        return chr(int(escape["hex"], 16))
    return _CONTROL_CHARACTERS.get(escape["character"], escape["character"])
