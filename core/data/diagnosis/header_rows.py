"""Rows under a table's header that are no records, such as units, types or a survey's questions."""

from collections import Counter

from core.data.diagnosis.column_traits import first_texts, is_date
from core.data.diagnosis.examples import as_examples
from core.data.diagnosis.trials import Reading
from core.data.notation import NO_NUMBER, read_number
from core.data.table import Column
from core.fixes import fix
from core.model import Notice

_MAX_EXTRA_ROWS = 4
_MIN_RECORDS = 3
_N_ROWS = 60
_MAX_COLUMNS = 60
# With no numbers to go by, a row must stand out in this many columns of categories, or in two of a long table.
_MIN_CATEGORY_COLUMNS = 3
_LONG_TABLE_ROWS = 30


def check_rows_under_header(reading: Reading) -> Notice | None:
    """Warn if the first rows have words where the others have numbers, and values that no other row has."""
    dataset = reading.dataset
    if reading.grid is None or reading.options.header_rows is not None or dataset.layout != "table":
        return None
    columns = dataset.table.columns[:_MAX_COLUMNS]
    # A column that was read as numbers, and has one in the first row, shows that row to be a record.
    if any(_starts_with_number(column) for column in columns):
        return None
    texts = [first_texts(column, _N_ROWS) for column in columns]
    max_extra_rows = min(_MAX_EXTRA_ROWS, dataset.table.n_rows - _MIN_RECORDS)
    n_extra = next((n_rows for n_rows in range(max_extra_rows, 0, -1) if _are_no_records(texts, n_rows)), 0)
    if not n_extra:
        return None
    rows = [", ".join(column[row] for column in texts) for row in range(n_extra)]
    label = "Skip the row under the header." if n_extra == 1 else f"Skip the {n_extra} rows under the header."
    return Notice(
        code="rows_under_header",
        detail="The first rows under the header look like units or descriptions, but were read as records.",
        count=n_extra,
        examples=as_examples(rows),
        fixes=[fix(label, header_rows=n_extra + 1)],
    )


def _starts_with_number(column: Column) -> bool:
    return column.type != "nominal" and column.codes[0] >= 0


def _is_number_or_date(text: str) -> bool:
    return read_number(text) is not None or read_number(text, decimal=",") is not None or is_date(text)


def _are_no_records(columns: list[list[str]], n_rows: int) -> bool:
    """Whether the first `n_rows` of these columns' texts are all unlike the rest."""
    n_numeric = 0  # columns of numbers that start with words
    n_categorical = 0  # columns of recurring values that start with others, or with blanks
    has_unseen_category = False
    for texts in columns:
        top = [text for text in texts[:n_rows] if text and text.lower() not in NO_NUMBER]
        below = Counter(text for text in texts[n_rows:] if text and text.lower() not in NO_NUMBER)
        if any(text in below or _is_number_or_date(text) for text in top):
            return False
        if below and all(map(_is_number_or_date, below)):
            n_numeric += bool(top)
        elif below and below.total() >= 2 * len(below):
            n_categorical += 1
            has_unseen_category = has_unseen_category or len(top) == n_rows
        elif not top:
            n_categorical += bool(below)  # a name is blank in a row of units, and hardly ever in a record
    if n_numeric:
        return n_numeric + n_categorical >= 2
    is_long = len(columns[0]) >= _LONG_TABLE_ROWS
    is_complete = all(all(texts[:n_rows]) for texts in columns)
    return has_unseen_category and is_complete and n_categorical >= (2 if is_long else _MIN_CATEGORY_COLUMNS)
