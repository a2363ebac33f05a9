"""Weka's text report."""

import math
from collections.abc import Iterator
from decimal import ROUND_HALF_UP, Context, Decimal

import numpy as np

from core.data.condition_text import parse_interval
from core.data.conditions import Equals, InInterval
from core.data.items import Item
from core.data.table import BINS
from core.errors import cannot_export
from core.rules.ruleset import RuleSet
from core.weka.loop import Run
from core.weka.measures import item_order, metrics
from core.weka.options import Metric, Options, parse


def _rounded(number: float, decimals: int = 2) -> str:
    """
    >>> _rounded(0.125), _rounded(1.005), _rounded(30.0)
    ('0.13', '1', '30')
    """
    if math.isinf(number):
        return str(number)
    rounded = Decimal(number).quantize(Decimal(10) ** -decimals, ROUND_HALF_UP, Context(prec=400))
    return f"{rounded:f}".rstrip("0").rstrip(".")


def _label(item: Item, is_binned: bool) -> str:
    """`is_binned` says that the column's categories are the labels of bins, which a data set holds as text."""
    match item.condition:
        case InInterval(low=low, high=high):
            ends: tuple[float, float] | None = (low, high)
        case Equals(text=text) if is_binned:
            ends = parse_interval(text, dates=False)
        case _:
            ends = None
    if ends is None:
        return item.name
    low, high = ends
    closing_bracket = ")" if high == math.inf else "]"
    return f"{item.column}='({_rounded(low, 6)}-{_rounded(high, 6)}{closing_bracket}'"


def _measures(values: dict[Metric, float], n_rows: int, options: Options) -> str:
    texts = {
        "confidence": f"conf:({_rounded(values['confidence'])})",
        "lift": f"lift:({_rounded(values['lift'])})",
        "leverage": f"lev:({_rounded(values['leverage'])}) [{int(values['leverage'] * n_rows)}]",
        "conviction": f"conv:({_rounded(values['conviction'])})",
    }
    if options.class_rules:
        return texts["confidence"]
    texts[options.metric] = f"<{' ' * (options.metric != 'confidence')}{texts[options.metric]}>"
    return " ".join(texts.values())


def _header(run: Run, options: Options, n_rows: int) -> str:
    lines = [
        "\nApriori\n=======\n",
        f"Minimum support: {_rounded(run.reported_support)} ({int(run.reported_support * n_rows + 0.5)} instances)",
        f"Minimum metric <{options.metric}>: {_rounded(options.min_metric)}",
        *([f"Significance level: {_rounded(options.significance)}"] if options.significance >= 0 else []),
        f"Number of cycles performed: {run.n_cycles}\n\nGenerated sets of large itemsets:\n",
        *(f"Size of set of large itemsets L({k}): {size}\n" for k, size in enumerate(run.itemsets_by_size, 1)),
        "Best rules found:\n\n",
    ]
    return "\n".join(lines)


def write(ruleset: RuleSet) -> Iterator[bytes]:
    info, vocabulary = ruleset.info, ruleset.vocabulary
    if info.kind != "weka_apriori":
        raise cannot_export("weka", f"is the report of a weka_apriori job, and these rules are from {info.kind}", "csv")
    options, run = parse(info.params["options"]), Run(**info.details)
    if len(run.itemsets_by_size) <= 1:
        yield b"\nNo large itemsets and rules found!\n"
        return
    yield _header(run, options, info.n_rows).encode()
    order, width = item_order(vocabulary), int(math.log(options.n_rules) / math.log(10) + 1)
    binned = {feature.name for feature in vocabulary.features if feature.notation == BINS}
    dates = {feature.name for feature in vocabulary.features if feature.type == "date"}
    items = [vocabulary.items[item_id] for item_id in order.tolist()]
    labels = [item.name if item.column in dates else _label(item, item.column in binned) for item in items]
    for start, rules in ruleset.scan():
        counts = ruleset.counts(rules)
        sides = [side.renumber(np.argsort(order)).to_lists() for side in (rules.antecedents, rules.consequents)]
        lines, measured = [], metrics(counts)
        for row, pair in enumerate(zip(*sides, strict=True)):
            left, right = (" ".join(labels[item] for item in side) for side in pair)
            shown = _measures({name: float(values[row]) for name, values in measured.items()}, counts.total, options)
            rule = f"{left} {counts.antecedent[row]} ==> {right} {counts.both[row]}"
            lines.append(f"{start + row + 1:{width}}. {rule}    {shown}\n")
        yield "".join(lines).encode()
