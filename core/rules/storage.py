"""A rule set as named runs of Parquet chunks: the stored format. docs/storage.md describes it."""

from collections.abc import Callable
from typing import Any

import numpy as np
import polars as pl

from core.data.conditions import Condition, Equals, HasProduct, InInterval, IsMissing, NotEquals
from core.data.items import Feature, Item
from core.data.ragged import Ragged
from core.data.storage import check_version, to_parquet
from core.data.vocabulary import Vocabulary
from core.rules.ruleset import FORMAT_VERSION, Cache, Rules, RuleSet, RuleSetInfo

_ITEMS = pl.Schema(
    dict.fromkeys(("name", "operator", "column", "value"), pl.String)
    | dict.fromkeys(("number", "low", "high"), pl.Float64)
    | {"label": pl.String, "n_rows": pl.Int64}
)
_FEATURES = pl.Schema(
    dict.fromkeys(("name", "type", "notation"), pl.String)
    | {"values": pl.List(pl.String), "numbers": pl.List(pl.Float64)}
)


def _item_row(item: Item) -> dict[str, Any]:
    condition = item.condition
    row: dict[str, Any] = {
        "name": item.name,
        "operator": condition.operator,
        "column": condition.column,
        "label": item.label,
        "n_rows": item.n_rows,
    }
    if isinstance(condition, Equals | NotEquals):
        row |= {"value": condition.text, "number": condition.number}
    elif isinstance(condition, InInterval):
        row |= {"low": condition.low, "high": condition.high}
    return row


def _read_condition(row: dict[str, Any]) -> Condition:
    match row["operator"]:
        case HasProduct.operator if row["column"] is None:
            return HasProduct(row["name"])
        case Equals.operator:
            return Equals(row["column"], row["value"], row["number"])
        case NotEquals.operator:
            return NotEquals(row["column"], row["value"], row["number"])
        case InInterval.operator:
            return InInterval(row["column"], row["low"], row["high"])
        case IsMissing.operator:
            return IsMissing(row["column"])
    raise ValueError("an item is malformed")


def vocabulary_parts(vocabulary: Vocabulary) -> dict[str, bytes]:
    items = pl.DataFrame([_item_row(item) for item in vocabulary.items], _ITEMS)
    features = pl.DataFrame([feature._asdict() for feature in vocabulary.features], _FEATURES)
    return {"items": to_parquet(items), "features": to_parquet(features)}


def rules_chunk(rules: Rules) -> bytes:
    sides = {"antecedent": rules.antecedents.to_series(), "consequent": rules.consequents.to_series()}
    return to_parquet(pl.DataFrame(sides | rules.columns))


def read_rules(chunk: bytes) -> Rules:
    frame = pl.read_parquet(chunk)
    columns = {column.name: np.array(column.to_numpy()) for column in frame.drop("antecedent", "consequent")}
    return Rules(Ragged.from_series(frame["antecedent"]), Ragged.from_series(frame["consequent"]), columns)


def open_ruleset(info: RuleSetInfo, read: Callable[[str, int], bytes], cache: Cache, ruleset_id: str = "") -> RuleSet:
    """`read(part, number)` gives a chunk. The rules are read when they are needed."""
    check_version(info.format_version, FORMAT_VERSION)
    items = [
        Item(row["name"], _read_condition(row), row["label"], row["n_rows"])
        for row in pl.read_parquet(read("items", 0)).iter_rows(named=True)
    ]
    features = [Feature(*row) for row in pl.read_parquet(read("features", 0)).select(_FEATURES.names()).iter_rows()]
    vocabulary = Vocabulary(items, features, info.fold_case)
    return RuleSet(info, vocabulary, lambda number: read_rules(read("rules", number)), cache, ruleset_id)
