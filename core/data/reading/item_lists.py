"""Cells that hold a list of items, as in "tea | jam", or as a program prints one, as in "['tea', 'jam']"."""

import ast
import csv
import re
import shlex
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import polars as pl

from core.data.formats.json_text import JSON_DECODER
from core.data.notation import PRINTED_LIST
from core.data.ragged import Ragged
from core.errors import InvalidInput, quote
from core.kernels import Array

_CONSTRUCTOR = re.compile(r"^(?:frozenset|set)\((.*)\)$|^c(\(.*\))$", re.DOTALL)  # of Python's sets and R's vectors
_SPACE_BETWEEN_QUOTES = re.compile(r"""['"]\s+['"]""")
_COMMA_BETWEEN_QUOTES = re.compile(r"""['"],\s*['"]""")
_NUMBERS_BETWEEN_SPACES = re.compile(r"[-\d.\s]+")
_NO_ITEM = ("None", "nan", "null")
_ELLIPSIS = "..."


class ItemLists(NamedTuple):
    """The lists of some cells. A cell that lists nothing has one blank item."""

    lists: Ragged  # for each cell, positions in `texts`
    texts: pl.Series  # the distinct items, not yet trimmed


def split_cells(codes: Array, texts: pl.Series, separator: str) -> ItemLists:
    """Split the cells with these codes into `texts`. Each distinct text is split once."""
    used_codes, cell_positions = np.unique(codes, return_inverse=True)
    used_texts = texts.extend_constant("", 1).gather(used_codes)  # the code -1 takes the last
    lists = _split_texts(used_texts, separator)
    items = lists.explode()
    distinct_items = items.unique(maintain_order=True)
    item_codes = items.cast(pl.Enum(distinct_items)).to_physical().to_numpy().astype(np.int32)
    distinct_lists = Ragged.from_lengths(lists.list.len().to_numpy().astype(np.int64), item_codes)
    return ItemLists(distinct_lists.take(cell_positions), distinct_items)


def _split_texts(texts: pl.Series, separator: str) -> pl.Series:
    """A list for each text. An empty list is given as one blank item."""
    plain = texts.str.replace_all(r"\s+", " ") if separator == " " else texts
    lists = plain.str.split(separator)
    is_printed = texts.str.contains(PRINTED_LIST)
    if not is_printed.any():
        return lists
    parsed = [_printed_items(text, separator) or [""] for text in texts.filter(is_printed)]
    # Splitting is much quicker than building a series from Python's lists. No cell may hold a NUL.
    parsed_lists = pl.Series(["\0".join(items) for items in parsed]).str.split("\0")
    positions = pl.concat([(~is_printed).arg_true(), is_printed.arg_true()])
    return pl.concat([lists.filter(~is_printed), parsed_lists]).gather(positions.arg_sort())


def _printed_items(text: str, separator: str) -> list[str]:
    """The items of a list that a program has printed.

    >>> _printed_items("['tea', 'a, b']", ","), _printed_items("['tea' 'jam']", ","), _printed_items("{tea,jam}", ",")
    (['tea', 'a, b'], ['tea', 'jam'], ['tea', 'jam'])
    """
    printed = _CONSTRUCTOR.sub(r"\1\2", text)
    inner = printed[1:-1].strip()
    values = _quoted_values(printed) if "'" in inner or '"' in inner else None
    if values is None:
        values = list(_bare_values(inner, separator))
    if _ELLIPSIS in values or Ellipsis in values:
        raise InvalidInput(
            "invalid_basket", f"The list {quote(text)} was cut short when it was printed. Export the lists in full."
        )
    if any(isinstance(value, list | tuple | set | dict) for value in values):
        raise InvalidInput("too_deep", f"{quote(text)} is nested. A list in a cell may hold only plain items.")
    return [str(value) for value in values if value is not None]


def _quoted_values(printed: str) -> list[object] | None:
    """The values of a list in the syntax of JSON, NumPy or Python, or None if it is in none of them."""
    with suppress(ValueError, RecursionError):
        decoded = JSON_DECODER.decode(printed)
        return decoded if isinstance(decoded, list) else [decoded]
    # NumPy prints no commas, and Python would join 'a' 'b' into one text.
    if _SPACE_BETWEEN_QUOTES.search(printed) and not _COMMA_BETWEEN_QUOTES.search(printed):
        with suppress(ValueError):
            return list(shlex.split(printed[1:-1]))
    with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        tree = ast.parse(printed, mode="eval").body
        elements = tree.elts if isinstance(tree, ast.List | ast.Tuple | ast.Set) else [tree]
        return [_literal(element) for element in elements]
    return None


def _literal(node: ast.expr) -> object:
    """The value of a literal. Nothing is run. NumPy prints a text as np.str_('tea'), and pandas a gap as nan."""
    if isinstance(node, ast.Constant):
        return node.value
    if isinstance(node, ast.Name) and node.id in _NO_ITEM:
        return None
    if isinstance(node, ast.Call) and len(node.args) == 1 and ast.unparse(node.func).startswith("np."):
        return ast.literal_eval(node.args[0])
    return ast.literal_eval(node)


def _bare_values(inner: str, separator: str) -> list[str]:
    """The values between the brackets of lists such as {tea,jam}, [1 2] and PostgreSQL's {"green tea",jam}."""
    if separator not in ", " and separator in inner:
        values = inner.split(separator)
    elif "," in inner:
        values = next(csv.reader([" ".join(inner.splitlines())], skipinitialspace=True))
    elif separator == " " or _NUMBERS_BETWEEN_SPACES.fullmatch(inner):
        values = inner.split()
    else:
        values = [inner]
    return [value for value in map(str.strip, values) if value not in _NO_ITEM]
