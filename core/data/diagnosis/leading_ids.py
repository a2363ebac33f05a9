"""Rows that are baskets, but start with cells that are no items: an id, a row's name, a date or a count."""

from collections import Counter

import polars as pl

from core.data.diagnosis.column_traits import digit_pattern, is_code, is_date
from core.data.diagnosis.examples import as_examples
from core.data.diagnosis.hints import role_of
from core.data.diagnosis.item_places import MIN_SHARE_OF_MOVING_ITEMS, are_items_in_any_place, share_first_and_later
from core.data.diagnosis.trials import Reading, Row
from core.data.formats.sheets import Records
from core.data.notation import NO_NUMBER
from core.data.table import default_name, with_default_names
from core.fixes import Fix, OptionValue
from core.model import Notice

_MAX_LEADING_COLUMNS = 4
_MAX_ROWS_ABOVE = 5  # titles and a header
_MIN_ROWS = 4
_MANY_ROWS = 30
_REGULAR_SHARE = 0.7
_MAX_VALUES_TO_SCAN = 500
_MAX_ID_DIGITS = 18
_MAX_SHARE_OF_IDS_AMONG_ITEMS = 0.2
_MIN_SHARE_OF_RECURRING_ITEMS = 0.6
_MAX_SHARE_OF_CODES = 0.5


def check_cells_before_items(reading: Reading) -> Notice | None:
    """Warn of baskets whose first cells were taken for items, and of baskets that were read as a table."""
    is_table = reading.is_table_by_default
    if not is_table and reading.dataset.layout != "baskets":
        return None
    options = reading.options
    if options.ignore_columns or options.item_separator or (is_table and not _may_be_baskets(reading)):
        return None
    n_skipped = options.skip_rows or 0
    head = [_without_padding(row) for row in reading.trials.head if row.position >= n_skipped]
    head = [row for row in head if row.cells]
    # The rows that may be titles or a header are set aside until the pattern of the others is known.
    n_doubtful = min(_MAX_ROWS_ABOVE, len(head) // 4) if reading.grid else 0
    body = [row.cells for row in head[n_doubtful:]]
    if len(body) < _MIN_ROWS:
        return None
    n_leading = _count_leading_columns(body)
    baskets = [cells[n_leading:] for cells in body]
    if not is_table and not n_leading:
        return None
    # Rows that are nearly all of one length may be a table's, even if they were read as baskets.
    _, n_alike = Counter(map(len, baskets)).most_common(1)[0]
    may_be_table = is_table or n_alike >= _REGULAR_SHARE * len(baskets)
    if may_be_table and not are_items_in_any_place(baskets, _has_numbered_items(reading)):
        return None

    n_above = _count_rows_above(head[:n_doubtful], body, n_leading)
    if is_table:
        detail = "The rows look like baskets with an item in each cell, but were read as a table."
    else:
        detail = "The first cell of each row looks like an id, a date or a count, but was read as an item."
    examples = as_examples([", ".join(cells) for cells in body])
    remedy = _fix(reading, n_leading, head[n_above].position if n_above else 0)
    return Notice(
        code="cells_before_items" if n_leading else "baskets_as_table", detail=detail, examples=examples, fixes=[remedy]
    )


def check_ids_before_spaces(reading: Reading) -> Notice | None:
    """Warn of a table of one column whose rows are an id and then words, as in "101 tea jam"."""
    grid = reading.grid
    if grid is None or grid.delimiter is None or not reading.is_table_by_default:
        return None
    if len(reading.dataset.table.columns) > 1:
        return None
    lines = [row.cells[0] for row in reading.trials.head[1:]]
    if len(lines) < _MIN_ROWS or any(map(is_date, lines)):
        return None
    rows = [line.split() for line in lines]
    if not all(len(words) > 1 and is_code(words[0]) for words in rows):
        return None
    if share_first_and_later(rows) >= MIN_SHARE_OF_MOVING_ITEMS:
        return None  # the first words are items that have digits
    return Notice(
        code="spaces_in_rows",
        detail="The file was read as one column, but each row looks like an id with other values after a space.",
        examples=as_examples(lines),
        fixes=[Fix(label="Split the rows at every space.", options={"delimiter": "space"})],
    )


def _may_be_baskets(reading: Reading) -> bool:
    """Whether a table ends as baskets do: in a column with gaps, or in numbered columns such as Item2 and Item3."""
    columns = reading.dataset.table.columns
    filled = [column for column in columns if len(column.values)]
    if len(filled) < 2:
        return False
    is_padded = filled[-1].codes.min() < 0 or not set(NO_NUMBER).isdisjoint(_first_values(filled[-1].values))
    is_numbered = digit_pattern(filled[-1].name) == digit_pattern(filled[-2].name) and filled[-1].type == "nominal"
    return bool(is_padded or is_numbered)


def _has_numbered_items(reading: Reading) -> bool:
    """Whether a table's header ends in names such as Item2 and Item3."""
    names = [column.name for column in reading.dataset.table.columns[-2:]]
    return len(names) == 2 and digit_pattern(names[0]) == digit_pattern(names[1]) and role_of(names[1]) == "item"


def _first_values(values: pl.Series) -> list[str]:
    return [value.lower() for value in values.head(_MAX_VALUES_TO_SCAN)]


def _without_padding(row: Row) -> Row:
    """The row without the marks, such as NA, that fill it up to the width of the longest."""
    cells = list(row.cells)
    while cells and (not cells[-1] or cells[-1].lower() in NO_NUMBER):
        cells.pop()
    return Row(row.position, cells)


def _count_leading_columns(rows: list[list[str]]) -> int:
    """Count the columns before the items. Some may show as such only once the later ones are set aside."""
    max_leading = min(_MAX_LEADING_COLUMNS, *map(len, rows))
    for n_leading in range(max_leading, 0, -1):
        baskets = [cells[n_leading:] for cells in rows]
        if sum(map(bool, baskets)) < len(baskets) / 2 or max(map(len, baskets)) < 2:
            continue
        item_counts = Counter(item for basket in baskets for item in basket)
        columns = [[cells[position] for cells in rows] for position in range(n_leading)]
        if all(_holds_no_items(column, baskets, item_counts) for column in columns):
            return n_leading
    return 0


def _holds_no_items(column: list[str], baskets: list[list[str]], item_counts: Counter[str]) -> bool:
    lengths = [str(len(basket)) for basket in baskets]
    if column == lengths and len(set(lengths)) > 1:
        return True
    if all(map(is_date, column)) or _counts_up(column):
        return True
    if sum(cell in item_counts for cell in column) > _MAX_SHARE_OF_IDS_AMONG_ITEMS * len(column):
        return False
    items_are_words = sum(map(is_code, item_counts)) < _MAX_SHARE_OF_CODES * len(item_counts)
    if items_are_words and all(map(is_code, column)):
        return True
    if len(set(column)) < len(column):
        return False
    patterns = set(map(digit_pattern, column))
    if len(patterns) == 1 and patterns.isdisjoint(map(digit_pattern, item_counts)):
        return True
    return _mostly_recur(item_counts) and (len(column) >= _MANY_ROWS or item_counts.keys().isdisjoint(column))


def _counts_up(column: list[str]) -> bool:
    """Whether the cells are row numbers."""
    if not column[0].isdecimal() or len(column[0]) > _MAX_ID_DIGITS:
        return False
    start = int(column[0])
    return column == [str(number) for number in range(start, start + len(column))]


def _count_rows_above(doubtful: list[Row], body: list[list[str]], n_leading: int) -> int:
    """Count the first rows that are titles or a header."""
    if n_leading and all(is_code(cells[0]) or is_date(cells[0]) for cells in body):
        has_id = [is_code(row.cells[0]) or is_date(row.cells[0]) for row in doubtful]
        return has_id.index(True) if any(has_id) else len(doubtful)

    item_counts = Counter(item for cells in body for item in cells[n_leading:])
    item_patterns = set(map(digit_pattern, item_counts))
    for number, row in enumerate(doubtful, 1):
        if not item_counts.keys().isdisjoint(row.cells[n_leading:]):
            break
        if _is_header(row.cells, item_patterns):
            return number
    # Unknown values mark a header only if the catalogue is small. Otherwise they may be a basket of rare items.
    starts_with_unknown = bool(doubtful) and item_counts.keys().isdisjoint(doubtful[0].cells[n_leading:])
    return int(starts_with_unknown and _mostly_recur(item_counts))


def _is_header(cells: list[str], item_patterns: set[str]) -> bool:
    """Whether the row ends in numbered names that are unlike the items, or has a name such as "items"."""
    last_pattern = digit_pattern(cells[-1])
    if last_pattern in item_patterns:
        return False
    is_numbered = len(cells) > 1 and digit_pattern(cells[-2]) == last_pattern
    return is_numbered or role_of(cells[-1]) in ("item", "order")


def _mostly_recur(item_counts: Counter[str]) -> bool:
    n_recurring = sum(count for count in item_counts.values() if count > 1)
    return n_recurring >= _MIN_SHARE_OF_RECURRING_ITEMS * item_counts.total()


def _fix(reading: Reading, n_leading: int, first_position: int) -> Fix:
    """`first_position` is that of the first basket in the source, or 0 if nothing stands above it."""
    options: dict[str, OptionValue] = {"layout": "baskets"}
    source = reading.trials.source
    names = [default_name(position) for position in range(n_leading)]
    if isinstance(source, Records):
        names = with_default_names(source.names[:n_leading])
    elif first_position and reading.options.skip_rows is None and not reading.options.header_rows:
        options["skip_rows"] = first_position
    if not n_leading:
        return Fix(label="Read each row as a basket.", options=options)
    cells = "its first cell" if n_leading == 1 else f"its first {n_leading} cells"
    return Fix(label=f"Read each row as a basket, without {cells}.", options=options | {"ignore_columns": names})
