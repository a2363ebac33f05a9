"""Predicting from an exported rule set, with no server."""

import io
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Literal

import orjson

from core.errors import InvalidInput
from core.exports.importing import import_ruleset
from core.plain_values import plain_basket, plain_baskets, plain_rows
from core.rules.predict import Predictor
from core.rules.recommend import Recommending, recommend
from core.rules.ruleset import RuleSet
from core.validation import validated


class LoadedRuleSet:
    """Made by `load_ruleset`. It answers as the routes of the same names do, and threads may share it."""

    def __init__(self, ruleset: RuleSet) -> None:
        self._ruleset = ruleset

    def __len__(self) -> int:
        return self._ruleset.info.n_rules

    def predict(self, rows: Any, *, threshold: float | None = None) -> list[dict[str, Any]]:
        """A prediction for each row. Give dicts of raw values by column, or a polars or pandas frame.

        A classifier that was trained on order lines takes baskets in place of rows.
        """
        if threshold is not None and not 0 <= threshold <= 1:
            raise InvalidInput("invalid_parameter", f"threshold is {threshold}. Give a score from 0 to 1.")
        predictor = Predictor.of(self._ruleset)
        if self._ruleset.info.takes_baskets:
            return _deep_copy(predictor.predict_baskets(plain_baskets(rows), threshold))
        return _deep_copy(predictor.predict_rows(plain_rows(rows), threshold))

    def recommend(
        self,
        baskets: Iterable[Iterable[Any]],
        *,
        limit: int = 5,
        by: str = "confidence",
        exclude: Iterable[Any] = (),
        allow: Iterable[Any] | None = None,
        fill: Literal["popular"] | None = None,
    ) -> list[dict[str, Any]]:
        """For each basket, the items that it lacks, the best first, with the rules that led to them."""
        allowed = None if allow is None else plain_basket(allow)
        given = {"limit": limit, "by": by, "exclude": plain_basket(exclude), "allow": allowed, "fill": fill}
        options = validated(Recommending, given)
        return recommend(self._ruleset, plain_baskets(baskets), options)


def load_ruleset(file: str | os.PathLike[str] | bytes) -> LoadedRuleSet:
    """Open what `export?format=rulemine` gave: its path, or its bytes."""
    content = file if isinstance(file, bytes) else Path(file).read_bytes()
    return LoadedRuleSet(import_ruleset(io.BytesIO(content)))


def _deep_copy(answers: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """A copy that the caller may change: the rules in an answer are shared with later ones."""
    return orjson.loads(orjson.dumps(answers))
