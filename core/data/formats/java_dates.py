"""Dates in the patterns of Java's SimpleDateFormat, which ARFF files declare."""

import re
from contextlib import suppress
from datetime import UTC, datetime
from itertools import product

# A pattern is made of quoted text, runs of one letter, and other characters, which stand for themselves.
_PATTERN_PART = re.compile(r"'(?P<quoted>(?:[^']|'')+)'|(?P<field>(?P<letter>[A-Za-z])(?P=letter)*)|''|.", re.DOTALL)
# For each letter, the directives of strptime that may read it. Java takes a name in its short and in its long form.
_DIRECTIVES = {
    "y": ["%Y"],
    "Y": ["%Y"],
    "M": ["%m"],
    "L": ["%m"],
    "d": ["%d"],
    "D": ["%j"],
    "E": ["%a", "%A"],
    "H": ["%H"],
    "h": ["%I"],
    "a": ["%p"],
    "m": ["%M"],
    "s": ["%S"],
    "S": ["%f"],
    "z": ["%z"],
    "Z": ["%z"],
    "X": ["%z"],
}
_MIN_LETTERS_OF_MONTH_NAME = 3
_MAX_LETTERS_OF_SHORT_YEAR = 2
_ISO_DAY_PATTERN = "yyyy-MM-dd"
_DEFAULT_YEAR = "1970"  # Java's; that of strptime is 1900

# The spellings of a zone that Java reads and strptime does not: GMT, GMT+05:30 and +01.
_UTC_NAME = re.compile(r"(?:GMT|UTC)(?P<offset>[+-]\d\d:?\d\d)?")
_HOURS_ONLY_OFFSET = re.compile(r"(?<=[\d ])[+-]\d\d$")


class DatePattern:
    """A pattern such as d/M/yyyy. An empty one stands for ISO 8601.

    >>> DatePattern("d/M/yyyy h:mm a").to_iso("1/2/2024 3:05 PM")
    '2024-02-01 15:05:00'
    """

    def __init__(self, pattern: str) -> None:
        self.pattern = pattern
        self._formats = _strptime_formats(pattern)

    @property
    def date_order(self) -> str:
        """Whether the day or the month comes first, for the dates that a caller sends later."""
        letters = [part["letter"] for part in _PATTERN_PART.finditer(self.pattern) if part["letter"] in ("d", "M")]
        return "dmy" if letters[:2] == ["d", "M"] else "mdy"

    def to_iso(self, text: str) -> str:
        """Return the time in UTC and in ISO form. A text that does not fit the pattern raises a ValueError."""
        moment = self._parse(text)
        if moment.tzinfo is not None:
            moment = moment.astimezone(UTC).replace(tzinfo=None)
        return moment.isoformat(" ").removesuffix(" 00:00:00")

    def _parse(self, text: str) -> datetime:
        for date_format in self._formats:
            with suppress(ValueError):
                return _strptime(text, date_format)
        if not self.pattern or self.pattern.startswith(_ISO_DAY_PATTERN):
            return datetime.fromisoformat(text)
        raise ValueError(f"{text!r} does not fit {self.pattern!r}")


def _strptime(text: str, date_format: str) -> datetime:
    if "%z" in date_format:
        text = _UTC_NAME.sub(lambda zone: zone["offset"] or "Z", text)
        text = _HOURS_ONLY_OFFSET.sub(r"\g<0>00", text)
    if "%y" not in date_format.lower():
        return datetime.strptime(f"{_DEFAULT_YEAR} {text}", f"%Y {date_format}")
    return datetime.strptime(text, date_format)


def _strptime_formats(pattern: str) -> list[str]:
    """The formats to try in turn. There are none if strptime cannot read one of the pattern's fields."""
    choices = []
    used_directives: set[str] = set()
    for part in _PATTERN_PART.finditer(pattern):
        if not part["field"]:
            literal = (part["quoted"] or part[0]).replace("''", "'")
            choices.append([literal.replace("%", "%%")])
            continue
        directives = _directives(part["field"])
        is_repeated = not used_directives.isdisjoint(directives)
        if not directives or is_repeated:
            return []
        used_directives.update(directives)
        choices.append(directives)
    return ["".join(parts) for parts in product(*choices)] if choices else []


def _directives(field: str) -> list[str]:
    letter = field[0]
    if letter in "ML" and len(field) >= _MIN_LETTERS_OF_MONTH_NAME:
        return ["%b", "%B"]
    if letter in "yY" and len(field) <= _MAX_LETTERS_OF_SHORT_YEAR:
        return ["%y", "%Y"]
    return _DIRECTIVES.get(letter, [])
