"""The job kind `evaluate`: do stored rules hold on other data, and has that data drifted?"""

from collections.abc import Iterator
from difflib import get_close_matches

import numpy as np
import polars as pl

from core.classifiers.evaluation import evaluate_predictions
from core.classifiers.predictions import Predictions
from core.data.dataset import Dataset
from core.errors import InvalidInput, quote
from core.jobs.applying import ApplyParams, RuleSetName, check_applies
from core.jobs.comparing import ClassifierComparison, check_comparable, compare_with
from core.jobs.drift import Drift, NewData, RecountedChunk, measure_drift, warn_of_drift
from core.jobs.kind import Context, DatasetMetadata, Kind, Outcome, Result
from core.jobs.labels import check_some_class_is_known, predict_labelled
from core.jobs.recommending import evaluate_recommendations, recommends_products, warn_unless_better
from core.jobs.selection import select_records
from core.jobs.target import check_expandable, labelled_only
from core.jobs.training_rows import count_training_rows
from core.model import Notices
from core.rules.evaluation import Evaluation
from core.rules.measures import DEFAULT_MEASURES, Counts, measure
from core.rules.predict import Predictor
from core.rules.recommender_evaluation import RecommenderEvaluation
from core.rules.ruleset import NEGATIONS, RECOMMENDER, SEQUENCES, RuleSet
from core.rules.views import as_frame

# The columns that say which rule a row of the output is about.
_RULE_IDENTITY = ("rank", "antecedent", "consequent", "antecedent_labels", "consequent_labels", *NEGATIONS)


class EvaluateParams(ApplyParams):
    compare_with: RuleSetName | None = None
    """The id or alias of another classifier of the same classes, to test this one against on the same rows."""


class EvaluateResult(Result):
    n_rules: int
    evaluation: Evaluation | RecommenderEvaluation | None
    """For a classifier, if the data has labels. For rules between products, how well they recommend."""
    n_training_rows: int | None = None
    """How many of the rows were recognised as those that the rules were found in."""
    comparison: ClassifierComparison | None = None
    """With the classifier `compare_with`."""
    drift: Drift | None = None


def check(params: EvaluateParams, metadata: DatasetMetadata) -> EvaluateParams:
    params, info = check_applies(params, metadata, needs_target=params.compare_with is not None)
    if info.classifier:
        check_expandable(metadata.profile)
    if params.compare_with is None:
        return params
    other_id, other_info = metadata.ruleset(params.compare_with)
    check_comparable(info, other_info, metadata.profile)
    return params.with_values(compare_with=other_id)


def run(params: EvaluateParams, context: Context) -> Outcome:
    notices = Notices()
    ruleset = context.ruleset(params.ruleset_id)
    dataset = select_records(context.dataset, params, notices).at_levels(ruleset.info.levels)
    data = _new_data(ruleset, dataset, notices)
    result = EvaluateResult(
        n_rows=(data.labelled or data.dataset).n_rows, n_rules=ruleset.info.n_rules, evaluation=None
    )
    if ruleset.info.kind == SEQUENCES:
        detail = "Sequential rules count customers, so only their recommendations were tested, and not their counts."
        notices.add("not_counted", detail)
        result.evaluation = evaluate_recommendations(ruleset, dataset, 0, context.budget)
        result.warnings = list(notices)
        return Outcome(result)

    if data.labelled:
        result.n_training_rows = count_training_rows(ruleset, context.dataset, data.labelled, context.budget)
        detail = "The rules were found in these rows, so their figures are better than new rows will give."
        notices.add("training_rows", detail, result.n_training_rows)
    if data.labelled and ruleset.info.classifier:
        classes, predictions = predict_labelled(Predictor(ruleset), data.labelled.expanded())
        result.evaluation = _evaluate(ruleset, classes, predictions, result.n_training_rows or 0)
        if params.compare_with:
            result.comparison = compare_with(params.compare_with, ruleset, predictions, data.labelled, context, notices)
    elif params.compare_with:
        raise InvalidInput("no_rows", f"compare_with needs labels, and no row has a {quote(ruleset.info.target)}.")
    elif recommends_products(ruleset.info):
        result.evaluation = evaluate_recommendations(ruleset, dataset, result.n_training_rows or 0, context.budget)
        if result.evaluation and ruleset.info.kind == RECOMMENDER:
            warn_unless_better(result.evaluation, notices)

    result.drift, chunks = measure_drift(ruleset, data, context.budget)
    warn_of_drift(result.drift, notices)
    result.warnings = list(notices)
    return Outcome(result, output=_old_and_new_measures(ruleset, chunks, has_labels=data.labelled is not None))


def _new_data(ruleset: RuleSet, dataset: Dataset, notices: Notices) -> NewData:
    if not dataset.n_rows:
        raise InvalidInput("no_rows", "No row is left to evaluate on. Check `where`.")
    labelled = _labelled_rows(ruleset, dataset, notices)
    ruleset.vocabulary.warn_of_unknown(dataset, notices)
    baskets = ruleset.vocabulary.encode(dataset)
    if labelled is None:
        return NewData(dataset, baskets, labelled=None, labelled_baskets=None)
    labelled_baskets = baskets if labelled is dataset else ruleset.vocabulary.encode(labelled)
    return NewData(dataset, baskets, labelled, labelled_baskets)


def _labelled_rows(ruleset: RuleSet, dataset: Dataset, notices: Notices) -> Dataset | None:
    """Return the rows that have a class, or None if none has. Rules without a target can use every row."""
    target = ruleset.info.target
    if not target:
        return dataset
    if dataset.table.names.get(target) is None:
        problem = f"The data has no column {quote(target)}{_misspelling_hint(ruleset, dataset, target)}"
    elif (dataset.record_column(target, "target").codes < 0).all():
        problem = f"No row has a value in column {quote(target)}"
    else:
        labelled = labelled_only(dataset, target, notices)
        check_some_class_is_known(ruleset, labelled.record_column(target, "target"))
        return labelled
    notices.add("no_labels", f"{problem}, so only drift was measured, and not whether the rules are right.")
    return None


def _misspelling_hint(ruleset: RuleSet, dataset: Dataset, target: str) -> str:
    known_names = {feature.name for feature in ruleset.vocabulary.features}
    new_names = [name for name in dataset.table.names.names if name not in known_names]
    similar = get_close_matches(target, new_names, n=1)
    return f" (if {quote(similar[0])} is meant, rename it)" if similar else ""


def _evaluate(ruleset: RuleSet, classes: list[str], predictions: Predictions, n_training_rows: int) -> Evaluation:
    assert ruleset.info.classifier
    evaluation = evaluate_predictions(classes, ruleset.info.classifier.positive_class, predictions)
    if n_training_rows:
        evaluation.basis = "training_rows"
        evaluation.basis_detail = (
            f"The classifier was trained on {n_training_rows:,} of these {evaluation.n_rows:,} rows, so new rows will "
            "give worse figures."
        )
        if evaluation.beats_chance:
            evaluation.beats_chance = None  # Rules that were fitted to noise beat chance on their own rows too.
    else:
        evaluation.basis = "other_data"
        evaluation.basis_detail = (
            "These figures come from other data than the classifier was trained on. Any rows that the two share make "
            "them too good."
        )
    return evaluation


def _old_and_new_measures(ruleset: RuleSet, chunks: list[RecountedChunk], has_labels: bool) -> Iterator[pl.DataFrame]:
    """Each rule, with its counts and measures where it was mined (`old`) and in the new data (`new`)."""
    for (start, rules), chunk in zip(ruleset.scan(), chunks, strict=True):
        positions = start + np.arange(len(rules))
        frame = as_frame(ruleset, rules, positions)
        frame = frame.select(name for name in frame.columns if name in _RULE_IDENTITY)
        new = _measures(chunk.counts)
        hit_rate_changed = pl.Series(chunk.hit_rate_changed)
        if not has_labels:
            new = new.with_columns(column.clear(len(new)) for column in new.drop("antecedent_count"))
            hit_rate_changed = hit_rate_changed.clear(len(new))
        yield frame.with_columns(
            old=_measures(ruleset.counts(rules)).to_struct(),
            new=new.to_struct(),
            fire_rate_changed=pl.Series(chunk.fire_rate_changed),
            hit_rate_changed=hit_rate_changed,
        )


def _measures(counts: Counts) -> pl.DataFrame:
    columns = {"count": counts.both, "antecedent_count": counts.antecedent, "consequent_count": counts.consequent}
    for name in (*DEFAULT_MEASURES, "fisher_p", "log10_p"):
        columns[name] = measure(name, counts)
    return pl.DataFrame(columns).fill_nan(None)


KIND = Kind("evaluate", EvaluateParams, EvaluateResult, check, run, examples=[("customers", {"ruleset_id": "churn"})])
