"""The job kind `join`: a new data set, in which each order line has the columns of its product's row in a table."""

from dataclasses import replace

import numpy as np
import polars as pl
from pydantic import Field

from core.data.basket_dataset import BasketDataset
from core.data.codes import recode
from core.data.dataset import Dataset
from core.data.joining import conflicting_keys, copied, first_rows, match_values
from core.data.profile import ColumnProfile, Profile
from core.data.table import Column, NameIndex, Table
from core.errors import InvalidInput, quote, quote_list
from core.jobs.kind import Context, DatasetId, DatasetMetadata, DerivedResult, Kind, Outcome
from core.jobs.params import Names
from core.kernels import Array
from core.model import InputModel, Notices

MAX_LISTED_KEYS = 100
MIN_DISTINCT_SHARE = 0.5  # of a table's rows, for a column to be offered as its key


class JoinParams(InputModel):
    table_id: DatasetId
    """The data set that holds the table, with a row for each product."""
    key_column: str | None = None
    """The column of the order lines to look up. By default it is their products."""
    table_key_column: str | None = None
    """The table's column that holds those keys. By default it is the one of the same name."""
    columns: Names | None = Field(None, min_length=1)
    """The table's columns to add. By default all of them are."""
    label_column: str | None = None
    """The table's column of descriptions, which become the products' labels."""


class JoinResult(DerivedResult):
    columns: list[str]
    """The columns that were added."""
    n_matched_lines: int
    """The lines whose key is in the table."""
    n_unmatched_lines: int
    """These lines are kept, and have no value in the added columns."""
    n_unmatched_keys: int
    """How many different keys are not in the table."""
    unmatched_keys: list[str]
    """The 100 with the most lines. The job's output lists all of them."""
    n_unused_keys: int
    """The table's keys that no line has."""


def check(params: JoinParams, metadata: DatasetMetadata) -> JoinParams:
    table = metadata.other_dataset(params.table_id).profile
    if not table.is_table:
        raise InvalidInput(
            "wrong_layout",
            f"table_id must name a table, and that data set has the layout {table.layout}. Upload the products with "
            "layout=table, and give the order lines as dataset_id.",
        )
    key_column = _key_column(params, metadata)
    table_key = _table_key_column(params.table_key_column, key_column, table)

    positions = table.names.find_all(params.columns, "columns") if params.columns else range(len(table.columns))
    columns = [table.columns[position].name for position in sorted(positions)]
    columns = [name for name in columns if name != table_key]
    if not columns:
        raise InvalidInput("invalid_parameter", f"The table has no column to add, besides its key {quote(table_key)}.")

    label_column = None
    if params.label_column is not None:
        label_column = table.column(params.label_column, "label_column").name
        if metadata.profile.is_table or key_column != _product_column(metadata):
            raise InvalidInput("invalid_parameter", "label_column describes products, so the key must be the product.")
    values = {"key_column": key_column, "table_key_column": table_key, "columns": columns, "label_column": label_column}
    return params.model_copy(update=values)


def _product_column(metadata: DatasetMetadata) -> str | None:
    """Baskets that were not read from order lines have products, but no column of them."""
    name = metadata.options.item_column
    return name and metadata.profile.column(name, "item_column").name


def _key_column(params: JoinParams, metadata: DatasetMetadata) -> str | None:
    if params.key_column is None and not metadata.profile.is_table:
        return _product_column(metadata)
    return metadata.profile.suitable_column(params.key_column, "key_column", "a column of keys", lambda _: True).name


def _table_key_column(name: str | None, key_column: str | None, table: Profile) -> str:
    def may_be_a_key(column: ColumnProfile) -> bool:
        return column.n_distinct >= MIN_DISTINCT_SHARE * (table.n_rows - column.n_missing) > 0

    if name is None and key_column is not None and table.names.get(key_column) is not None:
        name = key_column
    if name is not None and table.names.get(name) is not None:
        return table.column(name, "table_key_column").name
    return table.suitable_column(name, "table_key_column", "the table's column of keys", may_be_a_key).name


def run(params: JoinParams, context: Context) -> Outcome:
    notices = Notices()
    dataset = context.dataset
    table = context.other_data(params.table_id).load().table
    key = _keys_of(dataset, params.key_column)
    table_key = table.column(params.table_key_column or "", "table_key_column")
    table_columns = [table.column(name, "columns") for name in params.columns or ()]

    table_row_by_key = recode(match_values(key.values, table_key.values), first_rows(table_key))
    table_rows = recode(key.codes, table_row_by_key)
    if (table_rows < 0).all():
        raise _nothing_matches(key, table_key)
    conflicts = conflicting_keys(table_key, table_columns)
    detail = "These keys stand in several rows of the table, which differ. The first row of each was used."
    notices.add("duplicate_keys", detail, len(conflicts), conflicts)

    added = _renamed([copied(column, table_rows) for column in table_columns], dataset.table.names, notices)
    joined = replace(dataset, table=Table([*dataset.table.columns, *added], dataset.table.n_rows))
    if params.label_column:
        labels = copied(table.column(params.label_column, "label_column"), table_row_by_key)
        joined = _with_labels(joined, labels.texts())

    unmatched = _unmatched_keys(key, table_row_by_key)
    detail = "These keys are not in the table. Their lines were kept, and have no value in the added columns."
    notices.add("unmatched_keys", detail, unmatched.height, unmatched["key"])
    n_matched_lines = int((table_rows >= 0).sum())
    result = JoinResult(
        n_rows=dataset.n_rows,
        columns=[column.name for column in added],
        n_matched_lines=n_matched_lines,
        n_unmatched_lines=len(table_rows) - n_matched_lines,
        n_unmatched_keys=unmatched.height,
        unmatched_keys=unmatched["key"].head(MAX_LISTED_KEYS).to_list(),
        n_unused_keys=np.count_nonzero(table_key.counts()) - len(np.unique(table_rows[table_rows >= 0])),
        warnings=notices,
    )
    return Outcome(result, output=[unmatched], dataset=joined)


def _keys_of(dataset: Dataset, key_column: str | None) -> Column:
    if key_column is not None:
        return dataset.table.column(key_column, "key_column")
    assert isinstance(dataset, BasketDataset)
    return Column("item", "nominal", dataset.lines.items, dataset.lines.names)


def _nothing_matches(key: Column, table_key: Column) -> InvalidInput:
    return InvalidInput(
        "no_matching_keys",
        f"No value of {quote(key.name)} is in the table's column {quote(table_key.name)}. The first has "
        f"{quote_list(key.values, 3)}, and the second has {quote_list(table_key.values, 3)}. Check key_column and "
        "table_key_column.",
    )


def _renamed(columns: list[Column], taken: NameIndex, notices: Notices) -> list[Column]:
    """Give another name to each column whose own is taken."""
    all_names = [*taken.names, *(column.name for column in columns)]
    renamed = []
    new_names: list[str] = []
    for column in columns:
        if taken.get(column.name) is not None:
            column = replace(column, name=NameIndex([*all_names, *new_names]).unused(f"{column.name}_table"))
            new_names.append(column.name)
        renamed.append(column)
    detail = "The data set had columns of the same names as the table's, so these got other names."
    notices.add("renamed_columns", detail, len(new_names), new_names)
    return renamed


def _with_labels(dataset: Dataset, labels: pl.Series) -> Dataset:
    """A product that the table does not describe keeps the label that it had."""
    assert isinstance(dataset, BasketDataset)
    if dataset.lines.labels is not None:
        labels = labels.fill_null(dataset.lines.labels)
    return replace(dataset, lines=replace(dataset.lines, labels=labels))


def _unmatched_keys(key: Column, table_row_by_key: Array) -> pl.DataFrame:
    keys = pl.DataFrame({"key": key.values, "n_lines": key.counts()})
    unmatched = keys.filter(pl.Series(table_row_by_key < 0), pl.col("n_lines") > 0)
    return unmatched.sort("n_lines", "key", descending=[True, False])


KIND = Kind(
    "join",
    JoinParams,
    JoinResult,
    check,
    run,
    examples=[("sales", {"table_id": "products"})],
    other_datasets=lambda params: [params.table_id],
)
