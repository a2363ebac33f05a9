"""From rules of items and their weights to a finished model. Training ends here, and so does refitting."""

import numpy as np

from core.classifiers.scorecard.calibration import calibrate
from core.classifiers.scorecard.unknown_values import (
    SHARE_DECIMALS,
    ColumnTest,
    Shares,
    fit_shares,
    plain_shares,
    rule_memberships,
)
from core.classifiers.training import DefaultPrediction, FittedModel, TrainingSet
from core.data.conditions import HasProduct, InInterval, IsMissing
from core.data.items import Feature, Item
from core.kernels import Array
from core.rules.decision import quantise, softmax

MAX_CLASS_WEIGHT = 4  # more would pass a few rare rows off as ample evidence
MAX_ROWS_FOR_SHARES = 10_000


def class_weights(training: TrainingSet) -> Array:
    """Give the classes of imbalanced data equal total weight, whatever the objective, or a rare one gets no rule."""
    if not training.is_imbalanced:
        return np.ones(training.n_classes)
    total_per_class = min(1 / training.n_classes, MAX_CLASS_WEIGHT * training.priors.min())
    return total_per_class / training.priors


def memberships(training: TrainingSet, antecedents: list[list[Item]]) -> Array:
    """Return how far each rule counts for each row: float32, (n_rules, n_rows). A missing value counts by its share."""
    rules = _column_tests(training, antecedents)
    return _memberships(rules, [plain_shares(tests) for tests in rules], training.n_rows)


def unfitted_shares(training: TrainingSet, antecedents: list[list[Item]]) -> list[Shares]:
    """Return, for each rule and column, the share of the known values that meet its condition."""
    rules = [plain_shares(tests) for tests in _column_tests(training, antecedents)]
    return [{column: round(share, SHARE_DECIMALS) for column, share in shares.items()} for shares in rules]


def as_model(
    training: TrainingSet, features: list[Feature], antecedents: list[list[Item]], weights: Array, n_candidates: int
) -> FittedModel:
    """Return the model with these rules, in this order, and calibrated probabilities.

    `weights` has the shape (n_rules, n_classes). A rule's consequent is the class with its largest weight.
    """
    intercepts, weights, if_unknown = _calibrate(training, _column_tests(training, antecedents), weights)
    return as_fitted_model(training, features, antecedents, weights, intercepts, if_unknown, n_candidates)


def as_fitted_model(
    training: TrainingSet,
    features: list[Feature],
    antecedents: list[list[Item]],
    weights: Array,
    intercepts: Array,
    if_unknown: list[Shares],
    n_candidates: int,
) -> FittedModel:
    """Like `as_model`, for weights that need no calibration."""
    training = training.with_conditions(features, antecedents)
    rules = training.rules_from_items(antecedents, labels=weights.argmax(axis=1))
    if training.n_classes == 2:
        # Only the difference counts, so it is shown on the class that the rule favours.
        weights = weights - weights.min(axis=1, keepdims=True)

    intercepts = quantise(intercepts - intercepts.mean())
    default = DefaultPrediction(
        label=training.best_label(intercepts + training.offsets),
        scores=softmax(intercepts[None, :])[0],
        basis="the probabilities from the intercepts alone",
    )
    return FittedModel(
        encoded=training.encoded,
        rules=rules.with_columns(weights=quantise(weights)),
        procedure="sum",
        default=default,
        n_candidates=n_candidates,
        n_mined=len(rules),
        intercepts=intercepts,
        if_unknown=if_unknown,
    )


def _calibrate(
    training: TrainingSet, rules: list[list[ColumnTest]], weights: Array
) -> tuple[Array, Array, list[Shares]]:
    """Return the intercepts, the scaled weights and the shares for unknown values that suit the real rows."""
    shares = [plain_shares(tests) for tests in rules]
    margins = weights.T @ _memberships(rules, shares, training.n_rows)
    # Class weights blur the high probabilities of a rare class, which are the ones that matter at its real share.
    scale, intercepts = calibrate(margins, training.labels, fit_scale=training.is_imbalanced)
    weights = scale * weights
    margins = scale * margins + intercepts[:, None]

    rows = np.random.default_rng(training.seed).permutation(training.n_rows)[:MAX_ROWS_FOR_SHARES]
    sampled_rules = [[test.take(rows) for test in tests] for tests in rules]
    shares = fit_shares(sampled_rules, shares, margins[:, rows], weights)

    if any(test.is_missing.any() for tests in rules for test in tests):  # then the new shares have moved some scores
        margins = weights.T @ _memberships(rules, shares, training.n_rows)
        _, intercepts = calibrate(margins, training.labels, fit_scale=False)
    return intercepts, weights, shares


def _memberships(rules: list[list[ColumnTest]], shares: list[Shares], n_rows: int) -> Array:
    rows = [rule_memberships(tests, rule_shares, n_rows) for tests, rule_shares in zip(rules, shares, strict=True)]
    return np.array(rows, np.float32).reshape(len(rules), n_rows)


def _column_tests(training: TrainingSet, antecedents: list[list[Item]]) -> list[list[ColumnTest]]:
    """Return, for each rule, a test for each of its columns. Conditions on one column make one test."""
    items = {item.condition: item for antecedent in antecedents for item in antecedent}
    test_of_condition = {condition: _test_of(training, item) for condition, item in items.items()}
    rules = []
    for antecedent in antecedents:
        test_of_column: dict[str | None, ColumnTest] = {}
        for item in antecedent:
            test = test_of_condition[item.condition]
            if item.column in test_of_column:
                test = test._replace(holds=test.holds & test_of_column[item.column].holds)
            test_of_column[item.column] = test
        rules.append(list(test_of_column.values()))
    return rules


def _test_of(training: TrainingSet, item: Item) -> ColumnTest:
    condition = item.condition
    if isinstance(condition, HasProduct):
        baskets = training.dataset.baskets
        holds = np.zeros(training.n_rows, bool)
        if condition.product in baskets.names:
            holds[baskets.items.row_ids[baskets.items.values == baskets.names.index(condition.product)]] = True
        return ColumnTest(None, holds, is_missing=np.zeros(training.n_rows, bool))

    column = training.dataset.record_column(condition.column, "a rule")
    is_missing = column.codes < 0
    if isinstance(condition, IsMissing):
        return ColumnTest(condition.column, holds=is_missing, is_missing=is_missing)
    if isinstance(condition, InInterval) and column.numbers is not None:
        holds_by_code = (condition.low < column.numbers) & (column.numbers <= condition.high)
    else:
        values = column.values.to_list() if column.numbers is None else column.numbers.tolist()
        holds_by_code = np.array([condition.holds_for(value) for value in values], bool)
    holds = np.append(holds_by_code, False)[column.codes]  # the code of a missing value, -1, takes the last
    return ColumnTest(condition.column, holds, is_missing)
