"""The job kind `refit`: a scorecard with the user's edits, and with its weights fitted again."""

from dataclasses import replace

import numpy as np
import polars as pl

from core.classifiers.assembly import assemble
from core.classifiers.chance import has_rule_beyond_doubt
from core.classifiers.scorecard.model import as_model
from core.classifiers.training import TrainingSet
from core.data.conditions import Equals, InSet, NotEquals
from core.data.dataset import Dataset
from core.data.itemise import products_of
from core.data.items import Feature, Item
from core.data.partitions import Partitions
from core.data.table import Column
from core.data.values import ValueIndex, as_text
from core.data.vocabulary import Vocabulary
from core.errors import InvalidInput, quote, quote_list
from core.jobs.kind import Context, Kind, Outcome, RulesResult
from core.jobs.leakage import warn_of_suspect_columns
from core.jobs.money import classifier_with_money
from core.jobs.refit_changes import RuleChange, describe_changes, net_weight
from core.jobs.refit_comparison import SELECTION_BIAS, compare, was_fitted_to
from core.jobs.refit_edits import CardRule, Schema, apply_edits, card_rules
from core.jobs.refit_params import RefitParams, check, positive_label
from core.jobs.refit_review import RuleReview, check_monotonic, warn_of_rules
from core.jobs.refit_weights import EDITED_RULE_RIDGE, NEW_ROWS_RIDGE, SAME_ROWS_RIDGE, RulePrior, fit_weights
from core.jobs.selection import select_records
from core.jobs.target import labelled_only
from core.jobs.validation import check_training_set, predict_fold, with_evaluation
from core.model import Notices
from core.rules.decision import Objective
from core.rules.evaluation import Evaluation
from core.rules.ruleset import RuleSet

MIN_WEIGHT = 1e-3  # in log odds; a rule with less has no say


class RefitResult(RulesResult):
    objective: Objective
    """Whether each row counts alike (`accuracy`), or each class (`balanced`)."""
    before: Evaluation
    """The original's quality on this data set."""
    after: Evaluation
    """The new rule set's quality on the same rows."""
    comparison: str
    """How before and after were measured, and how far they can be trusted."""
    evaluation: Evaluation | None
    """Of the new rule set, on rows that were held out when its weights were fitted. It is null without validation."""
    changes: list[RuleChange]
    """What became of each of the original's rules, in rank order, and then the rules that were added."""


def run(params: RefitParams, context: Context) -> Outcome:
    notices = Notices()
    original = context.ruleset(params.ruleset_id)
    training = _training_set(params, context, original, notices)
    rules = _edited_rules(params, context.dataset, original, training, notices)
    has_same_rows = was_fitted_to(original, training)
    kept_rule_ridge = SAME_ROWS_RIDGE if has_same_rows else NEW_ROWS_RIDGE

    def fit(rows: TrainingSet) -> RuleSet:
        priors = _priors(rows, rules, original.info.classes or [], kept_rule_ridge)
        return _refit(rows, priors, original, params)

    context.budget.report("fitting weights", 0.0)
    refitted = fit(training)
    held_out = []
    for fold in range(params.folds or 0):
        context.budget.report("validating", fold / (params.folds or 1))
        held_out.append(predict_fold(training, fit, params, fold))
    refitted = with_evaluation(refitted, training, fit, params, held_out, notices)
    _qualify_evaluation(refitted, original, training, has_same_rows, notices)

    _warn_of_card(rules, card_rules(refitted), params, notices)
    changes = describe_changes(original, rules, refitted, params.drop)
    refitted.info.details = {"changes": [change.model_dump(mode="json") for change in changes]}
    comparison = compare(original, refitted, training, params, has_same_rows)
    refitted = classifier_with_money(refitted, training.dataset, params, context.budget, notices)
    result = RefitResult(
        n_rows=training.n_rows,
        n_rules=len(rules),
        n_candidates=len(rules),
        objective=training.objective,
        before=comparison.before,
        after=comparison.after,
        comparison=comparison.detail,
        evaluation=refitted.info.evaluation if params.folds else None,
        changes=changes,
        warnings=notices,
    )
    return Outcome(result, refitted)


def _training_set(params: RefitParams, context: Context, original: RuleSet, notices: Notices) -> TrainingSet:
    target = context.dataset.table.column(original.info.target or "", "target").name
    dataset = labelled_only(select_records(context.dataset, params, notices), target, notices)
    if not dataset.n_rows:
        raise InvalidInput("no_rows", f"No row is left to fit the weights to. {_advice_on_where(params)}".strip())
    training = TrainingSet(
        dataset=_with_original_classes(dataset.expanded(), target, original, params),
        target=target,
        budget=context.budget,
        ignore_columns=[*params.ignore_columns, *params.split_columns],
        objective=params.objective or "accuracy",
        named_positive_class=None if params.positive_class is None else as_text(params.positive_class),
        seed=params.seed,
    )
    check_training_set(training, params)
    return training


def _advice_on_where(params: RefitParams) -> str:
    if not params.where:
        return ""
    return (
        f"`where` selects rows by {quote_list(params.where)}. It is the original's unless you give one, such as {{}}."
    )


def _with_original_classes(dataset: Dataset, target: str, original: RuleSet, params: RefitParams) -> Dataset:
    """Spell the classes as the original does, so that a program which reads its labels can read the new ones."""
    classes = original.info.classes or []
    index = ValueIndex(classes, original.info.fold_case or dataset.fold_case)
    column = dataset.table.column(target, "target")
    spellings = []
    for value in column.values.to_list():
        label = index.get(value)
        spellings.append(value if label is None else classes[label])
    respelled = replace(column, values=pl.Series(spellings, dtype=pl.String))

    found = _categories(respelled)
    if sorted(found) != sorted(classes):
        detail = (
            f"The rule set has the classes {quote_list(classes)}, but in these rows column {quote(target)} has "
            f"{quote_list(found)}. refit needs rows of each of its classes, and of no other."
        )
        raise InvalidInput("unknown_classes", f"{detail} {_advice_on_where(params)}".strip())
    columns = [respelled if other is column else other for other in dataset.table.columns]
    return replace(dataset, table=replace(dataset.table, columns=columns))


def _categories(column: Column) -> list[str]:
    return column.values.filter(column.counts() > 0).to_list()


def _edited_rules(
    params: RefitParams, dataset: Dataset, original: RuleSet, training: TrainingSet, notices: Notices
) -> list[CardRule]:
    """Return the new scorecard's rules. `dataset` has all the rows, as it had when the edits were checked."""
    schema = Schema(
        types={column.name: column.type for column in dataset.feature_columns()},
        categories=lambda name: _categories(dataset.table.column(name, "a rule")),
        products=Vocabulary(_counted_products(dataset), fold_case=dataset.fold_case),
        fold_case=dataset.fold_case,
    )
    classes = original.info.classes or []
    original_labels = np.array([classes.index(name) for name in training.classes])
    review = RuleReview(training, original_labels[training.labels])
    rules = review.settle(apply_edits(original, params, schema), notices)
    check_monotonic(rules, params.options.monotonic, positive_label(params, original.info))

    names = dataset.table.names
    absent = [name for name in original.info.columns if names.get(name) is None]
    notices.add("absent_columns", "The data set lacks these columns, so `before` does without.", len(absent), absent)
    newly_used = {item.column for rule in rules if rule.edit != "kept" for item in rule.antecedent}
    other_columns = [name for name in names.names if name not in newly_used]
    warn_of_suspect_columns(Partitions.of(training.dataset), training.target, other_columns, notices)
    return rules


def _counted_products(dataset: Dataset) -> list[Item]:
    """With the counts, a description that several products share stands for the commonest."""
    counts = dataset.baskets.item_counts().tolist()
    return [item._replace(n_rows=count) for item, count in zip(products_of(dataset), counts, strict=True)]


def _refit(training: TrainingSet, priors: list[RulePrior], original: RuleSet, params: RefitParams) -> RuleSet:
    """Return the scorecard with these rules, fitted to these rows."""
    assert original.info.classifier
    weights = fit_weights(training, priors) if priors else np.zeros((0, training.n_classes))
    antecedents = [prior.antecedent for prior in priors]
    model = as_model(training, _features(training, antecedents, original), antecedents, weights, len(priors))
    method = original.info.classifier.method
    return assemble(training, model, method, kind="refit", params=params.model_dump(mode="json"))


def _priors(
    training: TrainingSet, rules: list[CardRule], classes: list[str], kept_rule_ridge: float
) -> list[RulePrior]:
    """Return the rules in terms of these rows' labels. A fold may lack a rare class, and so that class's rules."""
    if training.n_classes < 2:
        return []
    original_labels = [classes.index(name) for name in training.classes]
    return [
        RulePrior(
            antecedent=rule.antecedent,
            label=original_labels.index(rule.label),
            weights=np.zeros(training.n_classes) if rule.weights is None else rule.weights[original_labels],
            ridge=kept_rule_ridge if rule.edit == "kept" else EDITED_RULE_RIDGE,
        )
        for rule in rules
        if rule.label in original_labels
    ]


def _features(training: TrainingSet, antecedents: list[list[Item]], original: RuleSet) -> list[Feature]:
    """Return the columns that the rules use, and those that the original knew, which a caller may go on sending."""
    items = [item for antecedent in antecedents for item in antecedent]
    names = training.dataset.table.names
    wanted_names = [feature.name for feature in original.vocabulary.features]
    wanted_names += [item.column for item in items if item.column]
    positions = {names.get(name) for name in wanted_names}
    features = []
    for column in training.dataset.feature_columns():
        if names.get(column.name) not in positions or column.name == training.target:
            continue
        values = None
        if column.type == "nominal":
            # A category that a rule names must meet that rule, even if these rows lack it.
            named = [text for item in items if item.column == column.name for text in _named_categories(item)]
            values = list(dict.fromkeys(_categories(column) + named))
        features.append(Feature(column.name, column.type, column.notation, values))
    return features


def _named_categories(item: Item) -> list[str]:
    condition = item.condition
    if isinstance(condition, InSet):
        return list(condition.texts)
    return [condition.text] if isinstance(condition, Equals | NotEquals) else []


def _qualify_evaluation(
    refitted: RuleSet, original: RuleSet, training: TrainingSet, has_same_rows: bool, notices: Notices
) -> None:
    """Make the stored evaluation say that only the weights were validated, and not the choice of rules."""
    evaluation = refitted.info.evaluation
    assert isinstance(evaluation, Evaluation)
    evaluation.basis_detail = f"{evaluation.basis_detail} {SELECTION_BIAS}"
    was_chance = isinstance(original.info.evaluation, Evaluation) and original.info.evaluation.beats_chance is False
    if has_same_rows and was_chance and evaluation.beats_chance and not has_rule_beyond_doubt(refitted, training):
        evaluation.beats_chance = False
        notices.add(
            "no_better_than_chance",
            "The original was no better than chance on these same rows, and new weights do not change that. Do not "
            "rely on its rules. Add rows, or columns that bear on the target.",
        )


def _warn_of_card(rules: list[CardRule], fitted_rules: list[CardRule], params: RefitParams, notices: Notices) -> None:
    warn_of_rules(
        notices,
        "zero_weights",
        "These rules have no weight, since they add nothing for their class to the other rules. They stay on the "
        "scorecard until you drop them.",
        [str(rule) for rule, fitted in zip(rules, fitted_rules, strict=True) if net_weight(fitted) < MIN_WEIGHT],
    )
    n_conditions = sum(len(rule.antecedent) for rule in rules)
    max_conditions = params.options.max_conditions
    if max_conditions and n_conditions > max_conditions:
        detail = f"The scorecard has {n_conditions} conditions, and options.max_conditions is {max_conditions}."
        notices.add("too_many_conditions", detail)


KIND = Kind(
    "refit",
    RefitParams,
    RefitResult,
    check,
    run,
    examples=[("customers", {"ruleset_id": "churn", "drop": [2], "add": [{"antecedent": ["calls>=8"]}]})],
)
