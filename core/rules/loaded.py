"""Predicting from an exported rule set, with no server."""

import io
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Literal

import numpy as np
import orjson

from core.data.where import Value
from core.errors import InvalidInput, quote
from core.rules import archive
from core.rules.predict import Predictor
from core.rules.recommend import Recommending, recommend
from core.rules.ruleset import RuleSet


class LoadedRuleSet:
    """Made by `load_ruleset`. It answers as the routes of the same names do, and threads may share it."""

    def __init__(self, ruleset: RuleSet) -> None:
        self._ruleset = ruleset

    def __len__(self) -> int:
        return self._ruleset.info.n_rules

    def predict(
        self, rows: Iterable[Mapping[str, Any] | Iterable[Any]], *, threshold: float | None = None
    ) -> list[dict[str, Any]]:
        """A prediction for each row of raw values by column; or each basket, if it was trained on order lines."""
        predictor = Predictor.of(self._ruleset)
        if self._ruleset.info.takes_baskets:
            return _own(predictor.predict_baskets(list(map(_basket, rows)), threshold))
        return _own(predictor.predict_rows(list(map(_row, rows)), threshold))

    def recommend(
        self,
        baskets: Iterable[Iterable[Any]],
        *,
        limit: int = 5,
        by: str = "confidence",
        exclude: Iterable[Any] = (),
        fill: Literal["popular"] | None = None,
    ) -> list[dict[str, Any]]:
        """For each basket, the items that it lacks, each by its best rule."""
        options = Recommending(limit=limit, by=by, exclude=_basket(exclude), fill=fill)
        return _own(recommend(self._ruleset, list(map(_basket, baskets)), options))


def load_ruleset(file: str | os.PathLike[str] | bytes) -> LoadedRuleSet:
    """Open what `export?format=rulemine` gave: its path, or its bytes."""
    content = file if isinstance(file, bytes) else Path(file).read_bytes()
    return LoadedRuleSet(archive.read_untrusted(io.BytesIO(content)))


def _own(answers: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """A copy that the caller may change: the rules in an answer are shared with later ones."""
    return orjson.loads(orjson.dumps(answers))


def _value(value: Any) -> Value | None:
    """As JSON would bring it. Data frames have scalars of their own, and NaN for a gap."""
    value = value.item() if isinstance(value, np.number | np.bool_) else value
    if value is None or str(value) == "<NA>" or value != value:
        return None
    return value if isinstance(value, int | float | str) else str(value)


def _row(row: Any) -> dict[str, Value | None]:
    if not isinstance(row, Mapping):
        raise InvalidInput("invalid_row", f"{quote(row)} is no row. Give a list of dicts, of values by column.")
    return {str(name): _value(value) for name, value in row.items()}


def _basket(basket: Any) -> list[Value]:
    if isinstance(basket, str | bytes | Mapping):
        raise InvalidInput("invalid_basket", f"{quote(basket)} is no basket. Give a list of items.")
    return [item for item in map(_value, basket) if item is not None]
