"""The job kind `recommender`: weighted rules for `/recommend`, which choose their own settings and test themselves."""

from collections.abc import Callable

import numpy as np

from core.budget import Budget
from core.data.baskets import Baskets
from core.data.dataset import Dataset
from core.data.itemise_partitions import Encoded, itemise_partitions
from core.data.partitioned_baskets import AnyBaskets, partitions_of
from core.data.partitions import Partitions
from core.data.ragged import Ragged
from core.data.times import is_time
from core.data.totals import Same
from core.errors import InvalidInput, quote
from core.jobs.checks import (
    check_basket_rule_params,
    check_expandable,
    check_is_baskets,
)
from core.jobs.kind import BySegment, Context, DatasetMetadata, Kind, Outcome, RulesResult
from core.jobs.money import find_amounts
from core.jobs.params import BasketRuleParams
from core.jobs.recommending import warn_unless_better
from core.jobs.rulesets import describe_ruleset
from core.jobs.selection import columns_to_mine, find_allowed_items, select_partitions
from core.jobs.time_order import places_in_time
from core.kernels import Array
from core.mining.amounts import Amounts
from core.mining.counting import count_itemsets
from core.model import Notices
from core.recommender import evaluation as testing
from core.recommender.evaluation import Trials
from core.recommender.history import MAX_BASKET_SIZE, History, TimedBaskets
from core.recommender.model import RecommenderSettings, WeightedRules, fit
from core.recommender.tuning import choose_settings
from core.rules.recommender_evaluation import RecommenderEvaluation
from core.rules.ruleset import RECOMMENDER, Rules, RuleSet, chunk_rows
from core.rules.summing import NO_ANTECEDENT

MIN_HELD_OUT = 100  # baskets, unless that is over a fifth of them
RULES_PER_PASS = 1 << 19


class RecommenderParams(BasketRuleParams):
    time_column: str | None = None
    """The column of the baskets' dates. Without it, a basket that stands later in the file is taken to be later."""


class RecommenderResult(RulesResult):
    n_items: int
    """The number of products in the data."""
    n_items_with_rules: int
    """The items that lead to some recommendation. For a cart of only the others, the answer is best sellers."""
    settings: RecommenderSettings
    """The settings that it chose for itself."""
    evaluation: RecommenderEvaluation | None
    """On the latest baskets, which neither the fit nor the choice of settings saw. It is null if they are too few."""


def check(params: RecommenderParams, metadata: DatasetMetadata) -> RecommenderParams:
    profile = metadata.profile
    check_is_baskets(profile, RECOMMENDER)
    check_expandable(profile)
    params = check_basket_rule_params(params, metadata)
    if len(params.levels) > 1:
        raise InvalidInput("invalid_parameter", "A recommender works at one level. Give a single column as levels.")
    if params.time_column is None:
        return params
    needed = "a column of dates, or of numbers that rise with time"
    times = profile.suitable_column(params.time_column, "time_column", needed, is_time)
    return params.with_values(time_column=times.name)


def columns_to_read(params: RecommenderParams, metadata: DatasetMetadata) -> list[str]:
    dates = [column.name for column in metadata.profile.columns if column.type == "date"]
    return [*(columns_to_mine(params, metadata) or ()), *([params.time_column] if params.time_column else dates)]


def run(params: RecommenderParams, context: Context) -> Outcome:
    notices = Notices()
    budget = context.budget
    records = select_partitions(context.data.partitions(), params, notices).map(Dataset.expanded)
    data = itemise_partitions(records)
    n_baskets = len(data.baskets)
    places = places_in_time(records, n_baskets, params.time_column, notices)
    history = History(_timed(data.baskets, places), n_baskets, find_allowed_items(data, params, notices))
    detail = f"Baskets of over {MAX_BASKET_SIZE} items are in the rules' counts, but had no say in their weights."
    notices.add("large_baskets", detail, history.n_large_baskets)

    settings, evaluation = _tune_and_test(history, params.time_column, budget)
    if evaluation:
        warn_unless_better(evaluation, notices)
    else:
        detail = (
            f"This recommender is untested. A test needs {testing.MIN_BASKETS} baskets of 2 to "
            f"{testing.MAX_BASKET_SIZE} items among the latest fifth."
        )
        notices.add("untested", detail)

    rules = _in_rank_order(fit(history, settings, budget))
    n_rules = len(rules.weights)
    budget.check(n_rules, "rules", "Allow fewer antecedent_items")
    load_chunk = _counted(rules, data, find_amounts(records, data, params, notices), budget)

    n_items_with_rules = len(np.unique(rules.antecedents[rules.antecedents != NO_ANTECEDENT]))
    if n_rules and not n_items_with_rules:
        notices.add("only_best_sellers", "No two items were bought together, so every cart gets the best sellers.")
    result = RecommenderResult(
        n_rows=n_baskets,
        n_rules=n_rules,
        n_candidates=n_rules,
        n_items=history.n_items,
        n_items_with_rules=n_items_with_rules,
        settings=settings,
        evaluation=evaluation,
        warnings=notices,
        empty_reason=None if n_rules else "No item is left to recommend. Check `where` and the lists of items.",
    )
    details = {"settings": settings.model_dump()}
    info = describe_ruleset(RECOMMENDER, params, data, n_rules, evaluation=evaluation, details=details)
    return Outcome(result, RuleSet(info, data.vocabulary, load_chunk))


def _timed(baskets: AnyBaskets, places: Array) -> Partitions[TimedBaskets]:
    def with_places(partition: tuple[Baskets, int]) -> TimedBaskets:
        part, offset = partition
        return TimedBaskets(part.items, places[offset : offset + part.items.size])

    with_offsets, _ = partitions_of(baskets).with_offsets(len)
    return with_offsets.map(with_places)


def _tune_and_test(
    history: History, time_column: str | None, budget: Budget
) -> tuple[RecommenderSettings, RecommenderEvaluation | None]:
    """The last tenth of the baskets tests, and the tenth before it chooses the settings."""
    n_held_out = min(max(history.n_baskets // 10, MIN_HELD_OUT), history.n_baskets // 5, testing.MAX_BASKETS)
    before_test, test_baskets = history.without_latest(n_held_out)

    def tune() -> Same:
        before_validation, validation_baskets = before_test.without_latest(n_held_out)
        validation = Trials.of(validation_baskets)
        if validation.n_baskets < testing.MIN_BASKETS:
            return Same({})
        return Same(choose_settings(before_validation, validation, budget).model_dump())

    settings = RecommenderSettings(**history.partitions.checkpoint(tune).value)

    def test() -> Same:
        trials = Trials.of(test_baskets)
        if trials.n_baskets < testing.MIN_BASKETS:
            return Same(None)
        index = fit(before_test, settings, budget).index_for(history.n_items)
        order = f"by {quote(time_column)}" if time_column else "in the file"
        detail = (
            f"These figures come from the last {n_held_out:,} baskets {order}, which neither the fit nor the choice of "
            "settings saw. The stored rules were then fitted to all the baskets."
        )
        recommend = testing.by_weights(index)
        quality = testing.evaluate(
            trials, recommend, index.best_sellers, history.n_items, "later_baskets", detail, budget
        )
        return Same(quality.model_dump())

    evaluation = history.partitions.checkpoint(test).value
    return settings, RecommenderEvaluation(**evaluation) if evaluation else None


def _in_rank_order(rules: WeightedRules) -> WeightedRules:
    """The heaviest pair rule comes first, and the rules with no antecedent come last."""
    order = np.lexsort((-rules.weights, rules.antecedents == NO_ANTECEDENT))
    return WeightedRules(*(array[order] for array in rules))


def _counted(rules: WeightedRules, data: Encoded, amounts: Amounts | None, budget: Budget) -> Callable[[int], Rules]:
    """Count the rules, and return the function that gives their chunks."""
    n_rules = len(rules.weights)
    item_counts = data.baskets.item_counts()
    counts = np.empty(n_rules, np.int32)
    rule_amounts = np.empty(n_rules if amounts else 0)
    for start in range(0, n_rules, RULES_PER_PASS):
        budget.report("counting rules", start / n_rules)
        batch = slice(start, start + RULES_PER_PASS)
        itemsets = Ragged.from_matrix(np.sort(np.column_stack([rules.antecedents[batch], rules.consequents[batch]])))
        counts[batch] = count_itemsets(data.baskets, itemsets, budget.without_progress())
        if amounts:
            rule_amounts[batch] = amounts.of_itemsets(itemsets, budget.without_progress())

    def load_chunk(number: int) -> Rules:
        positions = chunk_rows(number, n_rules)
        antecedents = rules.antecedents[positions]
        consequents = rules.consequents[positions]
        columns = {
            "count": counts[positions],
            "antecedent_count": np.where(antecedents == NO_ANTECEDENT, len(data.baskets), item_counts[antecedents]),
            "consequent_count": item_counts[consequents],
            "weight": rules.weights[positions],
        }
        chunk = Rules(Ragged.from_matrix(antecedents[:, None]), Ragged.from_matrix(consequents[:, None]), columns)
        return amounts.with_amounts(chunk, rule_amounts[positions], data.is_class) if amounts else chunk

    return load_chunk


KIND = Kind(
    RECOMMENDER,
    RecommenderParams,
    RecommenderResult,
    check,
    run,
    examples=[("sales", {"time_column": "time"})],
    by_segment=BySegment(columns_to_read),
)
