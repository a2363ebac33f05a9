"""The command-line flags of Weka's Apriori."""

import math
from typing import Any, Literal, NamedTuple

from core.errors import quote
from core.model import MAX_COUNT

Metric = Literal["confidence", "lift", "leverage", "conviction"]

_METRICS: list[Metric] = ["confidence", "lift", "leverage", "conviction"]  # in the order that -T numbers them
_DEFAULT_MIN_METRIC: dict[Metric, float] = {"confidence": 0.9, "lift": 1.1, "leverage": 0.1, "conviction": 1.1}
_CLASS_INDEX_WORDS = {"first": "1", "last": "-1"}


class Options(NamedTuple):
    metric: Metric  # -T: what the rules are ranked by
    min_metric: float  # -C
    n_rules: int = 10  # -N: the number of rules to find
    delta: float = 0.05  # -D: the step by which each cycle lowers the minimum support
    upper_support: float = 1.0  # -U: a rule with more support than this is left out
    lower_support: float = 0.1  # -M: the minimum support is lowered no further than this
    significance: float = -1.0  # -S: the level of a chi-squared test of each rule; negative for no test
    class_index: int = -1  # -c: the class column, counted from 1; -1 is the last
    class_rules: bool = False  # -A: find class association rules, whose consequent is the class
    zero_is_missing: bool = False  # -Z: treat each column's first value as missing
    drop_empty_columns: bool = False  # -R
    list_itemsets: bool = False  # -I: list the frequent itemsets in the report


class _NumericFlag(NamedTuple):
    """A flag that is followed by a number from `low` to `high`, which sets a field of `Options`."""

    field: str
    number_type: type
    low: float
    high: float


_NUMERIC_FLAGS = {
    "-N": _NumericFlag("n_rules", int, low=1, high=MAX_COUNT),
    "-T": _NumericFlag("metric", int, low=0, high=len(_METRICS) - 1),
    "-C": _NumericFlag("min_metric", float, low=-1, high=MAX_COUNT),
    "-D": _NumericFlag("delta", float, low=0.0001, high=1),
    "-U": _NumericFlag("upper_support", float, low=0, high=1),
    "-M": _NumericFlag("lower_support", float, low=0, high=1),
    "-S": _NumericFlag("significance", float, low=-1, high=1),
    "-c": _NumericFlag("class_index", int, low=-1, high=MAX_COUNT),
}
_SWITCHES = {"-A": "class_rules", "-Z": "zero_is_missing", "-R": "drop_empty_columns", "-I": "list_itemsets"}


def parse_options(text: str) -> Options:
    """Read Weka's flags, which may follow the name of its class. Raise ValueError if they are not valid.

    >>> options = parse_options("weka.associations.Apriori -N 19 -T 1")
    >>> options.n_rules, options.metric, options.min_metric
    (19, 'lift', 1.1)
    """
    flags = text.strip().removeprefix("weka.associations.").removeprefix("Apriori")
    given = _read_flags(flags)
    metric = _METRICS[given.pop("metric", 0)]
    given.setdefault("min_metric", _DEFAULT_MIN_METRIC[metric])
    options = Options(metric=metric, **given)
    if options.class_rules and metric != "confidence":
        raise ValueError("-A ranks by confidence only; leave -T out")
    if options.lower_support > options.upper_support:
        raise ValueError("-M is above -U; swap them")
    return options


def _read_flags(text: str) -> dict[str, Any]:
    """The value of each flag that is given, by the name of its field."""
    given: dict[str, Any] = {}
    words = iter(text.split())
    for flag in words:
        if flag in _SWITCHES:
            given[_SWITCHES[flag]] = True
        elif flag in _NUMERIC_FLAGS:
            field, number_type, low, high = _NUMERIC_FLAGS[flag]
            word = next(words, "")
            number = _read_number(flag, word)
            if not low <= number <= high or field in given:
                noun = "whole number" if number_type is int else "number"
                raise ValueError(f"{flag} needs one {noun} from {low} to {high}, not {quote(word)}")
            given[field] = number
        else:
            known_flags = " ".join([*_NUMERIC_FLAGS, *_SWITCHES])
            raise ValueError(f"{quote(flag)} is no flag here; choose from {known_flags}")
    return given


def _read_number(flag: str, word: str) -> float:
    """The number that follows a flag. If the word is not one, the result is NaN, which lies in no range."""
    if flag == "-c":
        word = _CLASS_INDEX_WORDS.get(word, word)
    try:
        return _NUMERIC_FLAGS[flag].number_type(word)
    except ValueError:
        return math.nan
