"""The files of the SPMF library in which lines such as "@ITEM=1=tea" name the numbers in the baskets below."""

import re
from collections.abc import Iterable, Iterator

_ITEM_LINE = re.compile(r"@ITEM=(-?\d+)=(.*)", re.IGNORECASE)
_NO_BASKET = ("@", "#", "%")  # what SPMF's metadata and comments start with


def names_its_items(first_lines: list[str]) -> bool:
    """Whether an item is named above the first basket."""
    for line in map(str.strip, first_lines):
        if _ITEM_LINE.match(line):
            return True
        if line and not line.startswith(_NO_BASKET):
            break
    return False


def named_baskets(lines: Iterable[str]) -> Iterator[list[str]]:
    """Yield each basket. An item that no line names keeps its number."""
    name_of: dict[str, str] = {}
    for line in map(str.strip, lines):
        item = _ITEM_LINE.match(line)
        if item:
            name_of[item[1]] = item[2]
        elif line and not line.startswith(_NO_BASKET):
            yield [name_of.get(number, number) for number in re.split(r"[\s,;|]+", line)]
