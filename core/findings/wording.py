"""Findings and differences as sentences."""

from collections.abc import Sequence

from core.data.conditions import InInterval
from core.data.filters import ColumnFilter, Negation, Range, Where
from core.data.items import Item
from core.data.values import as_text
from core.data.vocabulary import Vocabulary
from core.rules.findings import Finding, Together
from core.rules.sentences import format_expected, format_percent, item_in_words, join_words

MAX_NAMED = 6  # products or values in a sentence


def product_names(items: Sequence[Item], vocabulary: Vocabulary) -> list[str]:
    """Return the products' labels. One that several products have is followed by the product's code."""
    names = []
    for item in items:
        is_ambiguous = item.label and (vocabulary.label_series == item.label).sum() > 1
        names.append(f"{item.label} ({item.name})" if is_ambiguous else item.label or item.name)
    return names


def _listed(words: Sequence[str], conjunction: str) -> str:
    """
    >>> _listed("abcdefgh", "and")
    'a, b, c, d, e and 3 more'
    """
    if len(words) > MAX_NAMED:
        words = [*words[: MAX_NAMED - 1], f"{len(words) - MAX_NAMED + 1} more"]
    return join_words(words, conjunction)


def pair_sentence(names: Sequence[str], together: Together, n_with_rarer: int) -> str:
    commoner, rarer = names
    confidence = together.count / n_with_rarer
    return (
        f"{commoner} and {rarer} sell together: {together.count:,} baskets have both, where chance would give "
        f"{format_expected(together.expected_count)}. That is {format_percent(confidence)} of the baskets with {rarer}."
    )


def family_sentence(names: Sequence[str], several: Together) -> str:
    how_many = f"all {len(names)}" if several.n_items == len(names) else f"{several.n_items} or more of them"
    return (
        f"{_listed(names, 'and')} sell together: {several.count:,} baskets have {how_many}, where "
        f"chance would give {format_expected(several.expected_count)}."
    )


def money_sentence(amount: float | None) -> str:
    return "" if amount is None else f" Together they brought in {amount:,.2f}."


def main_earner_sentence(name: str, share: float) -> str:
    return f" {name} alone accounts for {format_percent(share)} of that."


def group_sentence(
    finding: Finding, items: Sequence[Item], class_item: Item, vocabulary: Vocabulary, is_adjusted: bool
) -> str:
    assert finding.group_count
    records = "baskets" if vocabulary.has_products else "rows"
    rate = format_percent(finding.count / finding.group_count)
    expected_rate = format_percent(finding.expected_count / finding.group_count)
    return (
        f"Where {conditions_in_words(items, vocabulary)}, {conditions_in_words([class_item], vocabulary)} in {rate} of "
        f"the {records} ({finding.count:,} of {finding.group_count:,}), against {expected_rate} of "
        f"{'comparable' if is_adjusted else 'all'} {records}."
    )


def conditions_in_words(items: Sequence[Item], vocabulary: Vocabulary) -> str:
    """Join the items' clauses. Two thresholds on one column become a range."""
    merged: dict[str, Item] = {}
    for item in items:
        key = item.column if item.column and isinstance(item.condition, InInterval) else item.name
        earlier = merged.get(key)
        if earlier and isinstance(earlier.condition, InInterval) and isinstance(item.condition, InInterval):
            low = max(earlier.condition.low, item.condition.low)
            high = min(earlier.condition.high, item.condition.high)
            item = item._replace(condition=InInterval(key, low, high))
        merged[key] = item
    date_columns = {feature.name for feature in vocabulary.features if feature.type == "date"}
    return " and ".join(item_in_words(item, item.column in date_columns) for item in merged.values())


def where_in_words(where: Where) -> str:
    """
    >>> where_in_words({"day": Range(month=[11, 12], hour=9), "country": Negation(**{"not": "France"})})
    'the month of day is November or December and the hour of day is 9 and country is not France'
    """
    return " and ".join(clause for name, column_filter in where.items() for clause in _clauses(name, column_filter))


def _clauses(name: str, column_filter: ColumnFilter, verb: str = "is") -> list[str]:
    if not isinstance(column_filter, Range):
        values = column_filter if isinstance(column_filter, list) else [column_filter]
        return [f"{name} {verb} {_listed([as_text(value) for value in values] or ['listed'], 'or')}"]
    clauses = []
    ends = {"at least": column_filter.min, "at most": column_filter.max}
    if bounds := [f"{words} {as_text(end)}" for words, end in ends.items() if end is not None]:
        clauses.append(f"{name} {verb} {' and '.join(bounds)}")
    for part, wanted in column_filter.date_parts.items():
        clauses.append(
            f"the {part.name} of {name} {verb} {_listed([part.text(value) for value in wanted] or ['listed'], 'or')}"
        )
    if isinstance(column_filter, Negation):
        clauses.append(" or ".join(_clauses(name, column_filter.negated, "is not")))
    return clauses
