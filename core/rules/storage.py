"""A rule set as named runs of Parquet chunks: the stored format. docs/storage.md describes it."""

from collections.abc import Callable

import numpy as np
import polars as pl

from core.data.ragged import Ragged
from core.data.storage import check_version, to_parquet
from core.data.vocabulary import Feature, Item, Vocabulary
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


def vocabulary_parts(vocabulary: Vocabulary) -> dict[str, bytes]:
    def frame(rows: list[Item] | list[Feature], schema: pl.Schema) -> pl.DataFrame:
        return pl.DataFrame({name: [getattr(row, name) for row in rows] for name in schema}, schema)

    frames = {"items": frame(list(vocabulary.items), _ITEMS), "features": frame(list(vocabulary.features), _FEATURES)}
    return {part: to_parquet(frame) for part, frame in frames.items()}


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
    items = [Item(*row) for row in pl.read_parquet(read("items", 0)).select(_ITEMS.names()).iter_rows()]
    features = [Feature(*row) for row in pl.read_parquet(read("features", 0)).select(_FEATURES.names()).iter_rows()]
    vocabulary = Vocabulary(items, features, info.fold_case)
    return RuleSet(info, vocabulary, lambda number: read_rules(read("rules", number)), cache, ruleset_id)
