"""Tables that spread each basket over numbered columns, such as Item1 to Item5, beside columns about the order."""

from collections import defaultdict
from collections.abc import Sequence

from core.data.diagnosis.column_traits import digit_pattern, first_texts
from core.data.diagnosis.hints import role_of
from core.data.diagnosis.item_places import are_items_in_any_place
from core.data.diagnosis.trials import Reading
from core.data.table import Column
from core.errors import quote
from core.fixes import fix
from core.model import Notice

_N_ROWS = 200
_MAX_ITEM_COLUMNS = 100
_MAX_OTHER_COLUMNS = 6


def check_numbered_columns(reading: Reading) -> Notice | None:
    """Warn if the numbered columns hold baskets of different sizes, and the table has few others."""
    if not reading.is_table_by_default:
        return None
    columns = reading.dataset.table.columns
    numbered = _largest_numbered_series(columns)
    others = [column.name for column in columns if column not in numbered]
    if not 2 <= len(numbered) <= _MAX_ITEM_COLUMNS or not 1 <= len(others) <= _MAX_OTHER_COLUMNS:
        return None
    if numbered[-1].codes[:_N_ROWS].min() >= 0:
        return None
    baskets = [list(row) for row in zip(*(first_texts(column, _N_ROWS) for column in numbered), strict=True)]
    for basket in baskets:
        while basket and not basket[-1]:
            basket.pop()
    if not are_items_in_any_place(baskets, are_named_as_items=role_of(numbered[0].name) == "item"):
        return None
    span = f"{quote(numbered[0].name)} to {quote(numbered[-1].name)}"
    return Notice(
        code="baskets_as_table",
        detail=f"The columns {span} look like the items of a basket, but were read as a table's columns.",
        fixes=[fix(f"Read each row as a basket of the items in {span}.", layout="baskets", ignore_columns=others)],
    )


def _largest_numbered_series(columns: Sequence[Column]) -> list[Column]:
    """The most columns whose names differ only in a number. A table too wide to be baskets has none."""
    if len(columns) > _MAX_ITEM_COLUMNS + _MAX_OTHER_COLUMNS:
        return []
    series = defaultdict(list)
    for column in columns:
        series[digit_pattern(column.name)].append(column)
    return max(series.values(), key=len, default=[])
