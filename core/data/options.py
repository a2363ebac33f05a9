"""How a user asks for a file to be read, and how much a server will read."""

import io
from typing import Annotated, Literal, Self

from pydantic import (
    Field,
    StringConstraints,
    TypeAdapter,
    field_validator,
    model_validator,
)

from core.data.table import name_key
from core.errors import TooLarge, quote
from core.model import InputModel

MAX_NAME_LENGTH = 500
MAX_SEPARATOR_LENGTH = 20

Layout = Literal["baskets", "order_lines", "one_hot", "table"]
Name = Annotated[str, StringConstraints(min_length=1, max_length=MAX_NAME_LENGTH, pattern=r"^[^\x00]*$")]

_NAME_VALIDATOR: TypeAdapter[str] = TypeAdapter(Name)
_DELIMITER_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";", "pipe": "|"}
NAME_OF_DELIMITER = {"\t": "tab", " ": "space", ",": "comma", ";": "semicolon", "|": "pipe"}
_FORBIDDEN_DELIMITERS = '"\r\n\0'
_COLUMN_OPTIONS_OF_LAYOUT: dict[Layout, set[str]] = {
    "baskets": set(),
    "order_lines": {"basket_column", "item_column", "label_column", "quantity_column", "weight_column"},
    "one_hot": {"basket_column", "weight_column"},
    "table": {"weight_column"},
}


class ReadOptions(InputModel):
    layout: Layout | None = None
    """What the rows mean. Found from the file where that is safe."""
    basket_column: Name | list[Name] | None = None
    """Order lines: the column that names the basket, or several that do so together. One-hot: a column of ids."""
    item_column: Name | None = None
    """Order lines: the column that names the item."""
    item_separator: str | None = Field(None, min_length=1, max_length=MAX_SEPARATOR_LENGTH, pattern=r"^[^\x00]*$")
    """What stands between the items, if a cell holds a list: any text, or a name as for `delimiter`."""
    label_column: Name | None = None
    """Order lines: each item is labelled with its commonest value here."""
    quantity_column: Name | None = None
    """Order lines: lines with zero or less here are left out."""
    weight_column: Name | None = None
    """How many equal baskets or rows each one stands for: a whole number."""
    ignore_columns: list[Name] = []
    """Columns to leave out, such as ids and totals. One that has no name is `column_1`, `column_2` and so on."""
    fill_down: bool = False
    """Order lines: the basket's id, and other values that stand only on its first line, hold for all its lines."""
    delimiter: str | None = None
    """One character, or `tab`, `space`, `comma`, `semicolon` or `pipe`. Found from the file by default."""
    quoting: Literal["standard", "none"] = "standard"
    """With `none`, quotation marks are ordinary characters."""
    encoding: Name = "utf-8"
    """The encoding of a text file, such as `cp1252` or `utf-16`."""
    sheet: Name | None = None
    """Which sheet of a workbook to read, by name or by its number from 1. By default the first that holds data."""
    skip_rows: int | None = Field(None, ge=0, le=10_000)
    """Rows above the header or the first basket. By default, titles are found and skipped."""
    header_rows: int | None = Field(None, ge=0, le=100)
    """The first of these rows names the columns, and the others are skipped. With 0 the file has no header."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark, where the numbers leave it open."""
    date_order: Literal["dmy", "mdy"] | None = None
    """Day or month first, where the dates leave it open."""
    missing: list[Name] = []
    """Spellings that mean no value, such as `unknown`."""
    categorical: list[Name] = []
    """Columns to read as categories, though they hold numbers or dates."""
    numeric: list[Name] = []
    """Columns to read as numbers. Other values in them become missing."""
    fold_case: bool = False
    """Merge spellings that differ only in case into the commonest one."""

    @property
    def implied_layout(self) -> Layout | None:
        """The layout that is given, or that follows from the columns named. None leaves it to the data."""
        if self.layout:
            return self.layout
        if self.basket_column or self.item_column:
            return "order_lines"
        if self.item_separator:
            return "baskets"
        return "table" if self.weight_column else None

    @property
    def basket_columns(self) -> list[str]:
        """The names in `basket_column`, however many there are."""
        if isinstance(self.basket_column, str):
            return [self.basket_column]
        return self.basket_column or []

    @property
    def named_columns(self) -> list[str]:
        """The columns that are given a role, such as that of the items."""
        others = [self.item_column, self.label_column, self.quantity_column, self.weight_column]
        return self.basket_columns + [name for name in others if name]

    def for_derived_dataset(self) -> "ReadOptions":
        """The options that still hold for a data set that a job has made from this one: those of its columns' roles."""
        roles = {"basket_column", "item_column", "item_separator", "label_column", "quantity_column"}
        return ReadOptions(**self.model_dump(include={"fold_case", *(roles if self.item_column else ())}))

    @field_validator("basket_column", mode="before")
    @classmethod
    def _distinct_names(cls, value: object) -> str | list[str] | None:
        """One name is kept as a plain string, however it was given."""
        if value is None:
            return None
        given = value if isinstance(value, list | tuple) else [value]
        name_by_key: dict[str, str] = {}
        for name in map(_NAME_VALIDATOR.validate_python, given):
            name_by_key.setdefault(name_key(name), name)
        names = list(name_by_key.values())
        return names[0] if len(names) == 1 else names or None

    @field_validator("item_separator")
    @classmethod
    def _named_separator(cls, value: str | None) -> str | None:
        return None if value is None else _DELIMITER_NAMES.get(value.lower(), value)

    @field_validator("delimiter")
    @classmethod
    def _one_character(cls, value: str | None) -> str | None:
        if value is None:
            return None
        value = _DELIMITER_NAMES.get(value.lower(), value)
        if len(value) != 1 or value in _FORBIDDEN_DELIMITERS:
            raise ValueError(f"give one character, or one of {', '.join(_DELIMITER_NAMES)}")
        return value

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, value: str) -> str:
        try:
            io.TextIOWrapper(io.BytesIO(), encoding=value)  # unlike codecs.lookup, this refuses the likes of base64
        except (LookupError, ValueError):
            raise ValueError(f"{quote(value)} is no text encoding; try utf-8, cp1252 or utf-16") from None
        return value

    @model_validator(mode="after")
    def _columns_suit_layout(self) -> Self:
        layout = self.implied_layout or "table"
        if layout == "order_lines" and not (self.item_column and (self.basket_column or self.item_separator)):
            raise ValueError(
                "order lines need both basket_column and item_column, or item_column and item_separator if each row "
                "lists a basket's items"
            )
        if self.item_separator and layout not in ("baskets", "order_lines"):
            raise ValueError(f"item_separator has no meaning for the layout {layout}")
        if self.item_separator and self.label_column:
            raise ValueError("label_column describes one item a line, so it cannot go with item_separator")
        if self.fill_down and not (layout == "order_lines" and self.basket_column):
            raise ValueError("fill_down is for order lines, which need basket_column and item_column")
        column_options = {
            "basket_column": self.basket_column,
            "item_column": self.item_column,
            "label_column": self.label_column,
            "quantity_column": self.quantity_column,
            "weight_column": self.weight_column,
        }
        for option, column in column_options.items():
            if column and option not in _COLUMN_OPTIONS_OF_LAYOUT[layout]:
                raise ValueError(
                    f"{option} has no meaning for the layout {layout}; order lines need basket_column and item_column"
                )
        return self


class ReadLimits(InputModel):
    max_decompressed_bytes: int = 16 * 2**30
    """The most that a compressed upload may expand to."""
    max_columns: int = 50_000
    """The most columns in a file."""
    max_cells: int = 2_000_000_000
    """The most cells in a file, empty ones included. The rectangle of an xlsx sheet may have a tenth of this."""
    max_cell_length: int = 100_000
    """The longest text in one cell."""
    max_basket_length: int = 50_000
    """The most items in one basket."""
    max_json_file_bytes: int = 512 * 2**20
    """The largest JSON file. A file of JSON Lines may be larger."""
    segment_rows: int = Field(1_000_000, gt=0)
    """About the most order lines, basket entries or table rows of one segment of a data set."""

    def check_columns(self, n_columns: int) -> None:
        if n_columns > self.max_columns:
            raise TooLarge(
                "too_many_columns",
                f"The file has {n_columns:,} columns, and the limit is {self.max_columns:,} (max_columns). "
                "Send wide, sparse data as baskets or order lines.",
            )

    def check_cells(self, n_rows: int, n_columns: int) -> None:
        if n_rows * n_columns > self.max_cells:
            raise TooLarge(
                "too_many_cells",
                f"The file has more than {self.max_cells:,} cells, empty ones included (max_cells). "
                "Leave out rows or columns, or send sparse data as order lines.",
            )

    def check_decompressed(self, n_bytes: int) -> None:
        if n_bytes > self.max_decompressed_bytes:
            raise TooLarge(
                "decompressed_too_large",
                f"The file expands to more than {self.max_decompressed_bytes:,} bytes (max_decompressed_bytes). "
                "Leave out rows or columns that you do not need.",
            )
