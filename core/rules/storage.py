"""A rule set's stored format: named sections, each a run of Parquet chunks. docs/reference/storage.md describes it."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from core.data.conditions import Condition, Equals, HasProduct, InInterval, InSet, IsMissing, NotEquals
from core.data.items import Feature, Item
from core.data.ragged import Ragged
from core.data.storage import check_version, to_parquet
from core.data.vocabulary import Vocabulary
from core.rules.ruleset import FORMAT_VERSION, HAS_ITEMSETS, Cache, Rules, RuleSet, RuleSetInfo

ITEM_SCHEMA = pl.Schema(
    {
        "name": pl.String(),
        "operator": pl.String(),
        "column": pl.String(),
        "value": pl.String(),
        "number": pl.Float64(),
        "low": pl.Float64(),
        "high": pl.Float64(),
        "label": pl.String(),
        "n_rows": pl.Int64(),
    }
)
# Only a rule set in which some condition is a set has the column `values`.
ITEM_SCHEMA_WITH_SETS = pl.Schema({**ITEM_SCHEMA, "values": pl.List(pl.String)})
FEATURE_SCHEMA = pl.Schema(
    {
        "name": pl.String(),
        "type": pl.String(),
        "notation": pl.String(),
        "values": pl.List(pl.String),
        "numbers": pl.List(pl.Float64),
    }
)


def _condition_fields(condition: Condition) -> dict[str, Any]:
    """Return the fields of a row of `items` that hold this condition. The others are null."""
    fields: dict[str, Any] = {"operator": condition.operator, "column": condition.column}
    match condition:
        case Equals() | NotEquals():
            return fields | {"value": condition.text, "number": condition.number}
        case InSet():
            return fields | {"values": list(condition.texts)}
        case InInterval():
            return fields | {"low": condition.low, "high": condition.high}
        case HasProduct() | IsMissing():
            return fields


def _read_condition(row: dict[str, Any]) -> Condition:
    """Return the condition in a row of `items`."""
    match row["operator"]:
        case HasProduct.operator if row["column"] is None:
            return HasProduct(row["name"])
        case Equals.operator:
            return Equals(row["column"], row["value"], row["number"])
        case NotEquals.operator:
            return NotEquals(row["column"], row["value"], row["number"])
        case InSet.operator:
            return InSet(row["column"], tuple(row["values"]))
        case InInterval.operator:
            return InInterval(row["column"], row["low"], row["high"])
        case IsMissing.operator:
            return IsMissing(row["column"])
    raise ValueError("an item is malformed")


def _item_row(item: Item) -> dict[str, Any]:
    return {"name": item.name, "label": item.label, "n_rows": item.n_rows} | _condition_fields(item.condition)


def vocabulary_sections(vocabulary: Vocabulary) -> dict[str, bytes]:
    """Return the single chunk of each of the sections `items` and `features`."""
    has_sets = any(isinstance(item.condition, InSet) for item in vocabulary.items)
    item_schema = ITEM_SCHEMA_WITH_SETS if has_sets else ITEM_SCHEMA
    items = pl.DataFrame([_item_row(item) for item in vocabulary.items], item_schema)
    features = pl.DataFrame([feature._asdict() for feature in vocabulary.features], FEATURE_SCHEMA)
    return {"items": to_parquet(items), "features": to_parquet(features)}


def single_chunk_sections(ruleset: RuleSet) -> dict[str, bytes]:
    """Return the chunk of each section but `rules`."""
    sections = vocabulary_sections(ruleset.vocabulary)
    if ruleset.load_itemsets:
        sections["itemsets"] = ruleset.load_itemsets()
    return sections


def _read_items(chunk: bytes) -> list[Item]:
    rows = pl.read_parquet(chunk).iter_rows(named=True)
    return [Item(row["name"], _read_condition(row), row["label"], row["n_rows"]) for row in rows]


def _read_features(chunk: bytes) -> list[Feature]:
    rows = pl.read_parquet(chunk).select(FEATURE_SCHEMA.names()).iter_rows(named=True)
    return [Feature(**row) for row in rows]


def rules_chunk(rules: Rules) -> bytes:
    """Return a chunk of the section `rules`."""
    sides = {name: side.to_series() for name, side in rules.sides.items()}
    return to_parquet(pl.DataFrame(sides | rules.columns))


def read_rules(chunk: bytes) -> Rules:
    """Return the rules in a chunk that `rules_chunk` wrote."""
    frame = pl.read_parquet(chunk)
    # Polars gives read-only views, for which Numba would compile every kernel a second time. np.array copies them.
    columns = {column.name: np.array(column.to_numpy()) for column in frame.drop("antecedent", "consequent")}
    return Rules(Ragged.from_series(frame["antecedent"]), Ragged.from_series(frame["consequent"]), columns)


def open_ruleset(info: RuleSetInfo, read: Callable[[str, int], bytes], cache: Cache, ruleset_id: str = "") -> RuleSet:
    """Open a stored rule set, of which `read(section, number)` gives a chunk. Rules are read when they are needed."""
    check_version(info.format_version, FORMAT_VERSION)
    items = _read_items(read("items", 0))
    features = _read_features(read("features", 0))
    vocabulary = Vocabulary(items, features, info.fold_case)
    load_itemsets = partial(read, "itemsets", 0) if info.details.get(HAS_ITEMSETS) else None
    return RuleSet(info, vocabulary, lambda number: read_rules(read("rules", number)), cache, ruleset_id, load_itemsets)
