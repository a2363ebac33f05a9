"""The job kind `evaluate`: do stored rules hold on other data?"""

from collections.abc import Iterator

import numpy as np
import polars as pl

from core.budget import Budget
from core.classifiers.evaluation import evaluate
from core.data.baskets import Baskets
from core.data.dataset import Dataset
from core.data.table import Column
from core.errors import InvalidInput, quote, quote_list
from core.jobs.applying import ApplyParams, check_applies
from core.jobs.kind import Context, DatasetMetadata, Kind, Outcome, Result
from core.jobs.selection import select_records
from core.jobs.target import check_expandable, labelled_only
from core.kernels import Array
from core.mining.counting import count_rules
from core.model import Notices
from core.rules.evaluation import Evaluation
from core.rules.measures import DEFAULT_MEASURES, Counts, measure
from core.rules.predict import Predictor
from core.rules.ruleset import NEGATIONS, RuleSet
from core.rules.views import as_frame

# The columns that say which rule a row of the output is about.
_RULE_IDENTITY = ("rank", "antecedent", "consequent", "antecedent_labels", "consequent_labels", *NEGATIONS)


class EvaluateParams(ApplyParams):
    pass


class EvaluateResult(Result):
    n_rules: int
    evaluation: Evaluation | None
    """For a classifier."""


def check(params: EvaluateParams, metadata: DatasetMetadata) -> EvaluateParams:
    params, info = check_applies(params, metadata, needs_target=True)
    if info.classifier:
        check_expandable(metadata.profile)
    return params


def run(params: EvaluateParams, context: Context) -> Outcome:
    notices = Notices()
    ruleset = context.ruleset(params.ruleset_id)
    dataset = select_records(context.dataset, params, notices)
    if ruleset.info.target:
        dataset = labelled_only(dataset, ruleset.info.target, notices)
    if not dataset.n_rows:
        raise InvalidInput("no_rows", "No row is left to evaluate on. Check `where`, and that the target has values.")
    if ruleset.info.target:
        _check_some_class_is_known(ruleset, dataset.record_column(ruleset.info.target, "target"))
    if ruleset.info.classifier:
        dataset = dataset.expanded()
    ruleset.vocabulary.warn_of_unknown(dataset, notices)
    baskets = ruleset.vocabulary.encode(dataset)
    evaluation = _evaluate_classifier(Predictor(ruleset), dataset, baskets) if ruleset.info.classifier else None
    result = EvaluateResult(
        n_rows=dataset.n_rows, n_rules=ruleset.info.n_rules, evaluation=evaluation, warnings=notices
    )
    return Outcome(result, output=_old_and_new_measures(ruleset, baskets, context.budget))


def _known_classes(ruleset: RuleSet, column: Column) -> dict[int, str | None]:
    """For each code that occurs in the target column, the rule set's name for that class, if it has one."""
    vocabulary = ruleset.vocabulary
    encoder = next(encoder for encoder in vocabulary.encoders if encoder.feature.name == ruleset.info.target)
    states = encoder.states(column)
    known = {}
    for code in np.flatnonzero(column.counts()).tolist():
        class_items = encoder.items[states[code]]
        known[code] = vocabulary.items[class_items[0]].class_name if class_items else None
    return known


def _check_some_class_is_known(ruleset: RuleSet, column: Column) -> None:
    known = _known_classes(ruleset, column)
    if not any(known.values()):
        found = quote_list(column.values[code] for code in known)
        raise InvalidInput(
            "unknown_classes",
            f"No label in column {quote(column.name)} is one of the rule set's classes. The labels are {found}, and "
            f"the classes are {quote_list(ruleset.info.classes or ())}. Spell the labels as in the training data.",
        )


def _evaluate_classifier(predictor: Predictor, dataset: Dataset, baskets: Baskets) -> Evaluation:
    classes, true_labels = _true_labels(predictor, dataset)
    decisions = predictor.decide(baskets.items)
    n_new_classes = len(classes) - len(predictor.classes)
    scores = np.pad(decisions.scores, ((0, 0), (0, n_new_classes)))
    uncovered = decisions.rules.lengths == 0
    return evaluate(classes, predictor.classifier.positive_class, true_labels, decisions.labels, scores, uncovered)


def _true_labels(predictor: Predictor, dataset: Dataset) -> tuple[list[str], Array]:
    """The classes, and the number of each record's class. Classes that training never saw come after the others."""
    column = dataset.record_column(predictor.ruleset.info.target or "", "target")
    classes = list(predictor.classes)
    label_by_code = np.zeros(len(column.values), np.int64)
    for code, class_name in _known_classes(predictor.ruleset, column).items():
        if class_name is None:
            label_by_code[code] = len(classes)
            classes.append(column.values[code])
        else:
            label_by_code[code] = classes.index(class_name)
    return classes, label_by_code[column.codes]


def _old_and_new_measures(ruleset: RuleSet, baskets: Baskets, budget: Budget) -> Iterator[pl.DataFrame]:
    """Each rule, with its counts and measures where it was mined (`old`) and in these baskets (`new`)."""
    for start, rules in ruleset.scan():
        positions = start + np.arange(len(rules))
        frame = as_frame(ruleset, rules, positions)
        frame = frame.select(name for name in frame.columns if name in _RULE_IDENTITY)
        old_counts = ruleset.counts(rules)
        new_counts = count_rules(rules, baskets, budget).counts(len(baskets))
        yield frame.with_columns(old=_as_struct(old_counts), new=_as_struct(new_counts))


def _as_struct(counts: Counts) -> pl.Series:
    columns = {"count": counts.both, "antecedent_count": counts.antecedent, "consequent_count": counts.consequent}
    for name in (*DEFAULT_MEASURES, "fisher_p", "log10_p"):
        columns[name] = measure(name, counts)
    return pl.DataFrame(columns).fill_nan(None).to_struct()


KIND = Kind("evaluate", EvaluateParams, EvaluateResult, check, run, examples=[("customers", {"ruleset_id": "churn"})])
