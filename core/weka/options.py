"""Weka's flags."""

import math
from typing import Any, Literal, NamedTuple

from core.errors import quote
from core.model import MAX_COUNT

Metric = Literal["confidence", "lift", "leverage", "conviction"]
_METRICS: dict[Metric, float] = {"confidence": 0.9, "lift": 1.1, "leverage": 0.1, "conviction": 1.1}
_SWITCHES = {"-A": "class_rules", "-Z": "zero_is_missing", "-R": "drop_empty_columns"}
# Each flag's field, type and range.
_NUMBERS: dict[str, tuple[str, type, float, float]] = {
    "-N": ("n_rules", int, 1, MAX_COUNT),
    "-T": ("metric", int, 0, 3),
    "-C": ("min_metric", float, -1, MAX_COUNT),
    "-D": ("delta", float, 0.0001, 1),
    "-U": ("upper_support", float, 0, 1),
    "-M": ("lower_support", float, 0, 1),
    "-S": ("significance", float, -1, 1),
    "-c": ("class_index", int, -1, MAX_COUNT),
}


class Options(NamedTuple):
    metric: Metric
    min_metric: float
    n_rules: int = 10
    delta: float = 0.05
    upper_support: float = 1.0
    lower_support: float = 0.1
    significance: float = -1.0
    class_index: int = -1
    class_rules: bool = False
    zero_is_missing: bool = False
    drop_empty_columns: bool = False


def parse(text: str) -> Options:
    """
    >>> parse("-N 19 -T 1")[:3]
    ('lift', 1.1, 19)
    """
    words, given = (
        iter(text.strip().removeprefix("weka.associations.").removeprefix("Apriori").split()),
        dict[str, Any](),
    )
    for flag in words:
        if flag in _SWITCHES:
            given[_SWITCHES[flag]] = True
            continue
        if flag not in _NUMBERS:
            raise ValueError(f"{quote(flag)} is no flag here; choose from {' '.join([*_NUMBERS, *_SWITCHES])}")
        (name, kind, low, high), word = _NUMBERS[flag], next(words, "")
        try:
            number = kind({"first": "1", "last": "-1"}.get(word, word) if flag == "-c" else word)
        except ValueError:
            number = math.nan
        if not low <= number <= high or name in given:
            whole = "whole " * (kind is int)
            raise ValueError(f"{flag} needs one {whole}number from {low} to {high}, not {quote(word)}")
        given[name] = number
    metric = list(_METRICS)[given.pop("metric", 0)]
    options = Options(metric, given.pop("min_metric", _METRICS[metric]), **given)
    if options.class_rules and metric != "confidence":
        raise ValueError("-A ranks by confidence only; leave -T out")
    if options.lower_support > options.upper_support:
        raise ValueError("-M is above -U; swap them")
    return options
