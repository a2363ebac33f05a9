"""The text report of Weka's Apriori, character for character."""

import math
from collections.abc import Iterator
from decimal import ROUND_HALF_UP, Context, Decimal

import numpy as np

from core.data.condition_text import parse_interval
from core.data.conditions import Equals, InInterval
from core.data.items import Item
from core.data.ragged import Ragged
from core.data.table import BINS_NOTATION
from core.data.vocabulary import Vocabulary
from core.errors import cannot_export
from core.rules.ruleset import CHUNK_RULES, Rules, RuleSet
from core.weka.itemsets import CLASS_NUMBER, stored_itemsets
from core.weka.loop import Run
from core.weka.measures import metrics
from core.weka.options import Metric, Options, parse_options
from core.weka.ordering import item_order

_CUT_DECIMALS = 6
_MAX_DIGITS = 400  # enough for the largest float, with its decimals


class _ItemWriter:
    """Writes lists of items with Weka's labels, and in Weka's order."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        original_ids = item_order(vocabulary)
        self._weka_ids = np.argsort(original_ids)
        self._labels = _item_labels(vocabulary, original_ids.tolist())

    def texts(self, item_lists: Ragged) -> list[str]:
        """The text of each list, such as "outlook=sunny play=no"."""
        in_weka_order = item_lists.renumber(self._weka_ids).to_lists()
        return [" ".join(self._labels[item_id] for item_id in item_ids) for item_ids in in_weka_order]


def write(ruleset: RuleSet) -> Iterator[bytes]:
    """Yield the report in chunks. Only the rules of a `weka_apriori` job have one."""
    info = ruleset.info
    if info.kind != "weka_apriori":
        raise cannot_export("weka", f"is the report of a weka_apriori job, and these rules are from {info.kind}", "csv")
    options = parse_options(info.params["options"])
    run = Run(**info.details)
    if len(run.itemsets_by_size) <= 1:
        yield b"\nNo large itemsets and rules found!\n"
        return
    itemsets = stored_itemsets(ruleset, options) if options.list_itemsets else None
    item_writer = _ItemWriter(ruleset.vocabulary)

    yield _header(run, options, info.n_rows).encode()
    for size, n_itemsets in enumerate(run.itemsets_by_size, start=1):
        yield f"\nSize of set of large itemsets L({size}): {n_itemsets}\n".encode()
        if itemsets is not None:
            yield f"\nLarge Itemsets L({size}):\n".encode()
            positions = np.flatnonzero(itemsets.antecedents.lengths == size)
            for start in range(0, len(positions), CHUNK_RULES):
                chunk = itemsets.take(positions[start : start + CHUNK_RULES])
                yield _itemset_lines(chunk, item_writer, options).encode()
    yield b"\nBest rules found:\n\n"
    yield from _rule_lines(ruleset, item_writer, options)


def _header(run: Run, options: Options, n_rows: int) -> str:
    n_instances = int(run.reported_support * n_rows + 0.5)
    lines = [
        "\nApriori\n=======\n",
        f"Minimum support: {_format_number(run.reported_support)} ({n_instances} instances)",
        f"Minimum metric <{options.metric}>: {_format_number(options.min_metric)}",
    ]
    if options.significance >= 0:
        lines.append(f"Significance level: {_format_number(options.significance)}")
    lines.append(f"Number of cycles performed: {run.n_cycles}\n")
    lines.append("Generated sets of large itemsets:\n")
    return "\n".join(lines)


def _itemset_lines(itemsets: Rules, item_writer: _ItemWriter, options: Options) -> str:
    """A line for each itemset, with its count. With -A, a second line has its class's number and its count in that."""
    columns = itemsets.columns
    lines = []
    for i, text in enumerate(item_writer.texts(itemsets.antecedents)):
        lines.append(f"{text} {columns['antecedent_count'][i]}\n")
        if options.class_rules:
            lines.append(f"{columns[CLASS_NUMBER][i]}  {columns['count'][i]}\n")
    return "".join(lines)


def _rule_lines(ruleset: RuleSet, item_writer: _ItemWriter, options: Options) -> Iterator[bytes]:
    """Yield a line for each rule, a chunk of rules at a time."""
    rank_width = int(math.log(options.n_rules) / math.log(10) + 1)  # Weka's formula, which gives 3 for 1000

    for start, rules in ruleset.scan():
        counts = ruleset.counts(rules)
        metric_columns = metrics(counts)
        antecedents = item_writer.texts(rules.antecedents)
        consequents = item_writer.texts(rules.consequents)
        lines = []
        for i in range(len(rules)):
            rank = start + i + 1
            rule = f"{antecedents[i]} {counts.antecedent[i]} ==> {consequents[i]} {counts.both[i]}"
            metric_values = {metric: float(column[i]) for metric, column in metric_columns.items()}
            lines.append(f"{rank:{rank_width}}. {rule}    {_format_metrics(metric_values, counts.total, options)}\n")
        yield "".join(lines).encode()


def _item_labels(vocabulary: Vocabulary, item_ids: list[int]) -> list[str]:
    """The items' names, with a bin of numbers written as Weka's Discretize filter writes it."""
    binned_columns = {feature.name for feature in vocabulary.features if feature.notation == BINS_NOTATION}
    date_columns = {feature.name for feature in vocabulary.features if feature.type == "date"}
    labels = []
    for item_id in item_ids:
        item = vocabulary.items[item_id]
        interval = _interval_of(item, is_binned=item.column in binned_columns)
        if interval is None or item.column in date_columns:
            labels.append(item.name)
        else:
            low, high = interval
            labels.append(f"{item.column}='{_format_interval(low, high)}'")
    return labels


def _interval_of(item: Item, is_binned: bool) -> tuple[float, float] | None:
    """The ends of an item's bin, or None if it is not a bin.

    `is_binned` says that the column's categories are the labels of bins, which a data set holds as text.
    """
    match item.condition:
        case InInterval(low=low, high=high):
            return low, high
        case Equals(text=text) if is_binned:
            return parse_interval(text, dates=False)
    return None


def _format_interval(low: float, high: float) -> str:
    """Write a bin as Weka does.

    >>> _format_interval(-math.inf, 5.5), _format_interval(6.7, math.inf)
    ('(-inf-5.5]', '(6.7-inf)')
    """
    closing_bracket = ")" if high == math.inf else "]"
    return f"({_format_number(low, _CUT_DECIMALS)}-{_format_number(high, _CUT_DECIMALS)}{closing_bracket}"


def _format_metrics(values: dict[Metric, float], n_rows: int, options: Options) -> str:
    """Write a rule's metrics, with angle brackets around the one that ranks the rules."""
    leverage_in_rows = int(values["leverage"] * n_rows)
    texts = {
        "confidence": f"conf:({_format_number(values['confidence'])})",
        "lift": f"lift:({_format_number(values['lift'])})",
        "leverage": f"lev:({_format_number(values['leverage'])}) [{leverage_in_rows}]",
        "conviction": f"conv:({_format_number(values['conviction'])})",
    }
    if options.class_rules:
        return texts["confidence"]
    opening_bracket = "<" if options.metric == "confidence" else "< "
    texts[options.metric] = f"{opening_bracket}{texts[options.metric]}>"
    return " ".join(texts.values())


def _format_number(number: float, decimals: int = 2) -> str:
    """Round the float's exact value half up, and drop trailing zeros. The float 1.005 is a little under 1.005.

    >>> _format_number(0.125), _format_number(1.005), _format_number(30.0)
    ('0.13', '1', '30')
    """
    if math.isinf(number):
        return str(number)
    last_place = Decimal(10) ** -decimals
    rounded = Decimal(number).quantize(last_place, rounding=ROUND_HALF_UP, context=Context(prec=_MAX_DIGITS))
    return f"{rounded:f}".rstrip("0").rstrip(".")
