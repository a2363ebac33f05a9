"""The drift that `evaluate` reports: the columns, products and rules that behave otherwise in new data."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from core.budget import Budget
from core.data.dataset import Dataset
from core.data.partitioned_baskets import AnyBaskets
from core.data.partitions import Partitions
from core.kernels import Array
from core.mining.counting import count_rules
from core.model import Notices, OutputModel
from core.rules.drift.columns import ColumnDrift, moved_columns
from core.rules.drift.histograms import Histogram, histograms
from core.rules.drift.rates import RateChange, Rates, RateTests
from core.rules.evaluation import Evaluation
from core.rules.measures import Counts
from core.rules.predict import Predictor
from core.rules.ruleset import NEGATIONS, Rules, RuleSet

MAX_LISTED = 100


class ItemDrift(OutputModel):
    item: str
    """The product."""
    support: RateChange
    """The share of the baskets that hold it, before and now."""
    description: str
    """The change in words."""


class RuleDrift(OutputModel):
    rank: int
    """The rule's place in its rule set, from 1."""
    fire_rate: RateChange | None
    """The share of rows that meet the antecedent, if it has changed."""
    hit_rate: RateChange | None
    """The share of those rows that meet the consequent too, if it has changed."""
    description: str
    """The change in words."""


class FlaggedDrift(OutputModel):
    share: RateChange
    """The share of the rows that get the positive class, before and now."""
    description: str
    """The change in words."""


class Drift(OutputModel):
    """Each list holds at most 100 entries, the clearest changes first. Its count is of all of them."""

    n_rows: int
    """The rows that were examined, with a label or without."""
    n_columns_moved: int
    """How many columns have another distribution than in training."""
    columns: list[ColumnDrift]
    """Those columns."""
    n_items_changed: int
    """How many products are in another share of the baskets."""
    items: list[ItemDrift]
    """The products of baskets."""
    n_rules_changed: int
    """How many rules fire or hit at another rate."""
    rules: list[RuleDrift]
    """Those rules."""
    flagged: FlaggedDrift | None = None
    """Set if a classifier of two classes now flags another share of the rows."""


@dataclass(frozen=True)
class NewData:
    """The rows that a rule set is evaluated on."""

    records: Partitions[Dataset]
    baskets: AnyBaskets
    labelled: Partitions[Dataset] | None  # the rows with a class, if any; all of them if the rule set has no target
    labelled_baskets: AnyBaskets | None


class RecountedChunk(NamedTuple):
    """A chunk of rules in the new data. Each array has an entry for each rule."""

    counts: Counts  # in the labelled rows, or in all if there are none
    fire_rate_changed: Array
    hit_rate_changed: Array


def measure_drift(ruleset: RuleSet, data: NewData, budget: Budget) -> tuple[Drift, list[RecountedChunk]]:
    columns = _moved_columns(ruleset, data)
    n_items_changed, items = _changed_items(ruleset, data.baskets)
    chunks = []
    rules: list[RuleDrift] = []
    for start, chunk_rules in ruleset.scan():
        chunk, changed_rules = _recount(ruleset, chunk_rules, start, data, budget)
        chunks.append(chunk)
        rules = sorted(rules + changed_rules, key=_smallest_p_value)[:MAX_LISTED]
    drift = Drift(
        n_rows=len(data.baskets),
        n_columns_moved=len(columns),
        columns=columns[:MAX_LISTED],
        n_items_changed=n_items_changed,
        items=items,
        n_rules_changed=sum(np.count_nonzero(chunk.fire_rate_changed | chunk.hit_rate_changed) for chunk in chunks),
        rules=rules,
        flagged=_changed_flags(ruleset, data),
    )
    return drift, chunks


def warn_of_drift(drift: Drift, notices: Notices) -> None:
    columns = [entry.column for entry in drift.columns]
    items = [entry.item for entry in drift.items]
    ranks = [f"rule {entry.rank}" for entry in drift.rules]
    notices.add("column_drift", "The distribution of these columns has moved.", drift.n_columns_moved, columns)
    notices.add("item_drift", "These items are in another share of the baskets.", drift.n_items_changed, items)
    notices.add("rule_drift", "These rules fire or hit at another rate.", drift.n_rules_changed, ranks)
    if drift.flagged:
        advice = "To choose its threshold again, run refit on recent rows."
        notices.add("flagged_drift", f"{drift.flagged.description} {advice}")


def _changed_flags(ruleset: RuleSet, data: NewData) -> FlaggedDrift | None:
    """A team's workload depends on this share, and it can change greatly while the accuracy stays the same."""
    stored = ruleset.info.evaluation
    if not isinstance(stored, Evaluation) or stored.positive_class is None:
        return None
    predictor = Predictor(ruleset)
    positive = predictor.classes.index(stored.positive_class)

    def count_flagged(dataset: Dataset) -> int:
        is_flagged = predictor.decide_dataset(dataset).labels == positive
        return int(dataset.record_weights[is_flagged].sum())

    n_flagged = data.records.total("counting flagged rows", count_flagged)
    old = Rates.out_of(np.array([_n_flagged_before(stored, ruleset.info.n_rows)]), ruleset.info.n_rows)
    new = Rates.out_of(np.array([n_flagged]), len(data.baskets))
    change = RateTests(old, new, n_tests=1).change(0)
    if change is None:
        return None
    return FlaggedDrift(share=change, description=f"The classifier flags {_new_and_old(change, 'the rows')}.")


def _n_flagged_before(stored: Evaluation, n_training_rows: int) -> int:
    """Return how many of its training rows a classifier flags. With no chosen threshold, its evaluation tells."""
    if stored.threshold:
        return round(stored.threshold.training_flagged_share * n_training_rows)
    positive = stored.classes.index(stored.positive_class or "")
    n_flagged = sum(row[positive] for row in stored.confusion_matrix)
    return round(n_flagged / stored.n_rows * n_training_rows)


def _moved_columns(ruleset: RuleSet, data: NewData) -> list[ColumnDrift]:
    """The target is judged on the labelled rows, since a label that is not known yet is no change of the classes."""
    target = ruleset.info.target
    compared: list[Histogram] = []
    if data.labelled is data.records:
        compared += histograms(ruleset, data.records)
    else:
        compared += [histogram for histogram in histograms(ruleset, data.records) if histogram.column != target]
        if data.labelled:
            compared += [histogram for histogram in histograms(ruleset, data.labelled) if histogram.column == target]
    return moved_columns(compared, used_names=set(ruleset.info.columns))


def _changed_items(ruleset: RuleSet, baskets: AnyBaskets) -> tuple[int, list[ItemDrift]]:
    """Return the number of products whose support has changed, and the clearest of them."""
    items = ruleset.vocabulary.items
    product_ids = [item_id for item_id, item in enumerate(items) if item.column is None]
    old_counts = np.array([items[item_id].n_rows for item_id in product_ids], np.int64)
    tests = RateTests(
        old=Rates.out_of(old_counts, ruleset.info.n_rows),
        new=Rates.out_of(baskets.item_counts()[product_ids], len(baskets)),
        n_tests=len(product_ids),
    )
    listed = []
    for position in _clearest(tests.changed, tests.adjusted_p_values):
        item = items[product_ids[position]]
        change = tests.change(position)
        assert change
        description = f"{item.label or item.name} is in {_new_and_old(change, 'the baskets')}."
        listed.append(ItemDrift(item=item.name, support=change, description=description))
    return int(tests.changed.sum()), listed


def _recount(
    ruleset: RuleSet, rules: Rules, start: int, data: NewData, budget: Budget
) -> tuple[RecountedChunk, list[RuleDrift]]:
    """Count a chunk's rules in the new data. Return the counts, and the rules that have changed most clearly."""
    old = ruleset.counts(rules)
    in_all_rows = count_rules(rules, data.baskets, budget).counts(len(data.baskets))
    new = in_all_rows
    if data.labelled_baskets and data.labelled_baskets is not data.baskets:
        new = count_rules(rules, data.labelled_baskets, budget).counts(len(data.labelled_baskets))
    new_hit_rates = Rates(new.both, new.antecedent)
    if not data.labelled:
        new_hit_rates = Rates.out_of(np.zeros(len(rules), np.int64), 0)

    n_tests = 2 * ruleset.info.n_rules
    new_fire_rates = Rates.out_of(in_all_rows.antecedent, in_all_rows.total)
    firing = RateTests(Rates.out_of(old.antecedent, old.total), new_fire_rates, n_tests)
    hitting = RateTests(Rates(old.both, old.antecedent), new_hit_rates, n_tests)

    listed = []
    p_values = np.minimum(firing.adjusted_p_values, hitting.adjusted_p_values)
    for row in _clearest(firing.changed | hitting.changed, p_values):
        fire_rate = firing.change(row)
        hit_rate = hitting.change(row)
        rank = start + row + 1
        description = _describe_rule(f"Rule {rank} ({_rule_text(ruleset, rules, row)})", fire_rate, hit_rate)
        listed.append(RuleDrift(rank=rank, fire_rate=fire_rate, hit_rate=hit_rate, description=description))
    return RecountedChunk(new, firing.changed, hitting.changed), listed


def _clearest(changed: Array, p_values: Array) -> list[int]:
    positions = np.flatnonzero(changed)
    return positions[np.argsort(p_values[positions], kind="stable")][:MAX_LISTED].tolist()


def _smallest_p_value(rule: RuleDrift) -> float:
    return min(change.adjusted_p_value for change in (rule.fire_rate, rule.hit_rate) if change)


def _rule_text(ruleset: RuleSet, rules: Rules, row: int) -> str:
    items = ruleset.vocabulary.items
    sides = []
    for side, negation in zip(rules.sides.values(), NEGATIONS, strict=True):
        item_ids = side.values[side.offsets[row] : side.offsets[row + 1]]
        text = ", ".join(items[item_id].label or items[item_id].name for item_id in item_ids)
        is_negated = rules.has_negations and rules.columns[negation][row]
        sides.append(f"not {text}" if is_negated else text)
    return " => ".join(sides)


def _describe_rule(subject: str, fire_rate: RateChange | None, hit_rate: RateChange | None) -> str:
    changes = []
    if fire_rate:
        changes.append(f"fires on {_new_and_old(fire_rate, 'the rows')}")
    if hit_rate:
        changes.append(f"is right on {_new_and_old(hit_rate, 'the rows that it fires on')}")
    return f"{subject} {', and '.join(changes)}."


def _new_and_old(change: RateChange, whole: str) -> str:
    return f"{100 * change.new:.3g}% of {whole}, against {100 * change.old:.3g}% before"
