"""The job kind `recommender`: weighted rules for `/recommend`, which choose their own settings and test themselves."""

import numpy as np

from core.budget import Budget
from core.data.dataset import Dataset
from core.data.itemise import EncodedDataset, itemise
from core.data.ragged import Ragged
from core.data.times import is_time, record_times
from core.errors import InvalidInput, quote
from core.jobs.checks import check_constraints, check_is_baskets, check_levels, check_selection
from core.jobs.kind import Context, DatasetMetadata, Kind, Outcome, RulesResult
from core.jobs.money import check_money, find_amounts, with_money
from core.jobs.params import ConstraintParams, MoneyParams
from core.jobs.recommending import warn_unless_better
from core.jobs.rulesets import describe_ruleset
from core.jobs.selection import find_allowed_items, select_records
from core.jobs.target import check_expandable
from core.kernels import Array
from core.mining.counting import count_rules
from core.model import Notices
from core.recommender import evaluation as testing
from core.recommender.evaluation import Trials
from core.recommender.model import MAX_BASKET_SIZE, History, RecommenderSettings, WeightedRules, fit
from core.recommender.tuning import choose_settings
from core.rules.recommender_evaluation import RecommenderEvaluation
from core.rules.ruleset import RECOMMENDER, Rules, RuleSet, chunk_rows
from core.rules.summing import NO_ANTECEDENT

MIN_HELD_OUT = 100  # baskets, unless that is over a fifth of them
MIN_CORRELATION_WITH_TIME = 0.8  # of the baskets' order in the file


class RecommenderParams(MoneyParams, ConstraintParams):
    time_column: str | None = None
    """The column of the baskets' dates. Without it, a basket that stands later in the file is taken to be later."""


class RecommenderResult(RulesResult):
    n_items: int
    n_items_with_rules: int
    """The items that lead to some recommendation. For a cart of only the others, the answer is best sellers."""
    settings: RecommenderSettings
    evaluation: RecommenderEvaluation | None
    """On the latest baskets, which neither the fit nor the choice of settings saw. It is null if they are too few."""


def check(params: RecommenderParams, metadata: DatasetMetadata) -> RecommenderParams:
    profile = metadata.profile
    check_is_baskets(profile, RECOMMENDER)
    check_expandable(profile)
    check_selection(params, metadata)
    params = check_money(check_levels(params, metadata), metadata)
    if len(params.levels) > 1:
        raise InvalidInput("invalid_parameter", "A recommender works at one level. Give a single column as levels.")
    check_constraints(params, metadata)
    if params.time_column is None:
        return params
    needed = "a column of dates, or of numbers that rise with time"
    times = profile.suitable_column(params.time_column, "time_column", needed, is_time)
    return params.with_values(time_column=times.name)


def run(params: RecommenderParams, context: Context) -> Outcome:
    notices = Notices()
    budget = context.budget
    dataset = select_records(context.dataset, params, notices).expanded()
    data = itemise(dataset)
    baskets = data.baskets.items.take(_oldest_first(dataset, params.time_column, notices))
    history = History(baskets, find_allowed_items(data, params, notices))
    detail = f"Baskets of over {MAX_BASKET_SIZE} items are in the rules' counts, but had no say in their weights."
    notices.add("large_baskets", detail, (baskets.lengths > MAX_BASKET_SIZE).sum())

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
    amounts = find_amounts(dataset, data, params, notices)

    def load_chunk(number: int) -> Rules:
        return with_money(_counted(rules, chunk_rows(number, n_rules), data, budget), amounts, data, budget)

    n_items_with_rules = len(np.unique(rules.antecedents[rules.antecedents != NO_ANTECEDENT]))
    if n_rules and not n_items_with_rules:
        notices.add("only_best_sellers", "No two items were bought together, so every cart gets the best sellers.")
    result = RecommenderResult(
        n_rows=baskets.size,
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


def _oldest_first(dataset: Dataset, time_column: str | None, notices: Notices) -> Array:
    """Return the baskets' positions in the order of time. Those with the same time keep the file's order."""
    if time_column is None:
        _warn_if_not_in_order(dataset, notices)
        return np.arange(dataset.n_records)
    times = record_times(dataset, dataset.table.column(time_column, "time_column"))
    is_blank = np.isnan(times)
    notices.add("blank_times", f"Baskets with no {quote(time_column)} were taken to be the oldest.", is_blank.sum())
    return np.argsort(np.where(is_blank, -np.inf, times), kind="stable")


def _warn_if_not_in_order(dataset: Dataset, notices: Notices) -> None:
    """Many shops export the newest order first, or sort by customer."""
    dates = [column for column in dataset.table.columns if column.type == "date"]
    if dates and not any(_rises(record_times(dataset, column)) for column in dates):
        detail = (
            "The last baskets of the file were taken to be the latest, but the file is not in the order of its dates. "
            "Give one of these columns as time_column."
        )
        notices.add("not_in_time_order", detail, len(dates), [column.name for column in dates])


def _rises(times: Array) -> bool:
    known = times[~np.isnan(times)]
    if len(known) < 2:
        return True
    places = np.argsort(known, kind="stable")
    return np.corrcoef(places, np.arange(len(known)))[0, 1] >= MIN_CORRELATION_WITH_TIME


def _tune_and_test(
    history: History, time_column: str | None, budget: Budget
) -> tuple[RecommenderSettings, RecommenderEvaluation | None]:
    """The last tenth of the baskets tests, and the tenth before it chooses the settings."""
    n_baskets = history.baskets.size
    n_held_out = min(max(n_baskets // 10, MIN_HELD_OUT), n_baskets // 5, testing.MAX_BASKETS)
    before_test, test_baskets = history.without_latest(n_held_out)
    before_validation, validation_baskets = before_test.without_latest(n_held_out)

    settings = RecommenderSettings()
    validation = Trials.of(validation_baskets)
    if validation.n_baskets >= testing.MIN_BASKETS:
        settings = choose_settings(before_validation, validation, budget)

    trials = Trials.of(test_baskets)
    if trials.n_baskets < testing.MIN_BASKETS:
        return settings, None
    index = fit(before_test, settings, budget).index_for(history.n_items)
    order = f"by {quote(time_column)}" if time_column else "in the file"
    detail = (
        f"These figures come from the last {n_held_out:,} baskets {order}, which neither the fit nor the choice of "
        "settings saw. The stored rules were then fitted to all the baskets."
    )
    recommend = testing.by_weights(index)
    return settings, testing.evaluate(trials, recommend, index.best_sellers, history.n_items, detail, budget)


def _in_rank_order(rules: WeightedRules) -> WeightedRules:
    """The heaviest pair rule comes first, and the rules with no antecedent come last."""
    order = np.lexsort((-rules.weights, rules.antecedents == NO_ANTECEDENT))
    return WeightedRules(*(array[order] for array in rules))


def _counted(rules: WeightedRules, positions: Array, data: EncodedDataset, budget: Budget) -> Rules:
    antecedents = Ragged.from_matrix(rules.antecedents[positions, None])
    consequents = Ragged.from_matrix(rules.consequents[positions, None])
    counted = count_rules(Rules(antecedents, consequents, {}), data.baskets, budget.without_progress())
    return counted.with_columns(weight=rules.weights[positions])


KIND = Kind(
    RECOMMENDER,
    RecommenderParams,
    RecommenderResult,
    check,
    run,
    examples=[("sales", {"time_column": "time"})],
)
