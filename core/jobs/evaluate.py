"""The job kind `evaluate`: do stored rules hold on other data, and has that data drifted?"""

from collections.abc import Iterator
from difflib import get_close_matches

import numpy as np
import polars as pl

from core.classifiers.evaluation import evaluate_predictions
from core.classifiers.predictions import Predictions
from core.data.dataset import Dataset
from core.data.itemise_partitions import encoded_with
from core.data.partitions import Partitions
from core.data.table import NameIndex
from core.data.totals import Same
from core.data.unknown_values import warn_of_unknown
from core.errors import InvalidInput, quote
from core.jobs.applying import ApplyParams, RuleSetName, check_applies, columns_to_apply
from core.jobs.checks import check_expandable
from core.jobs.comparing import ClassifierComparison, check_comparable, compare_with
from core.jobs.drift import Drift, NewData, RecountedChunk, measure_drift, warn_of_drift
from core.jobs.kind import BySegment, Context, DatasetMetadata, Kind, Outcome, Result
from core.jobs.labels import check_some_class_is_known, find_labels, predict_labelled
from core.jobs.recommending import evaluate_recommendations, recommends_products, warn_unless_better
from core.jobs.selection import select_partitions, select_records
from core.jobs.target import labelled_only
from core.jobs.training_rows import columns_of_training, count_training_rows, describe_basis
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
    """The number of rules that were evaluated."""
    evaluation: Evaluation | RecommenderEvaluation | None
    """For a classifier, if the data has labels. For rules between products, how well they recommend."""
    n_training_rows: int | None = None
    """How many of the rows were recognised as those that the rules were found in."""
    comparison: ClassifierComparison | None = None
    """The test of this classifier against the one in `compare_with`."""
    drift: Drift | None = None
    """What behaves otherwise than in the data that the rules were found in."""


def check(params: EvaluateParams, metadata: DatasetMetadata) -> EvaluateParams:
    params, info = check_applies(params, metadata, needs_target=params.compare_with is not None)
    if info.classifier:
        check_expandable(metadata.profile)
    if params.compare_with is None:
        return params
    other_id, other_info = metadata.ruleset(params.compare_with)
    check_comparable(info, other_info, metadata.profile)
    return params.with_values(compare_with=other_id)


def columns_to_read(params: EvaluateParams, metadata: DatasetMetadata) -> list[str] | None:
    names = columns_to_apply(params, metadata)
    ruleset_ids = [params.ruleset_id, params.compare_with] if params.compare_with else [params.ruleset_id]
    infos = [info for _, info in map(metadata.ruleset, ruleset_ids)]
    target = infos[0].target
    if names is None or (target and metadata.profile.names.get(target) is None):
        return None  # any column may be the target, misspelt
    return names + [name for info in infos for name in columns_of_training(info)]


def run(params: EvaluateParams, context: Context) -> Outcome:
    notices = Notices()
    budget = context.budget
    ruleset = context.ruleset(params.ruleset_id)
    info = ruleset.info
    everything = context.data.partitions()
    records = select_partitions(everything, params, notices).map(lambda dataset: dataset.at_levels(info.levels))
    data, labels = _new_data(ruleset, records, notices)
    warn_of_unknown(ruleset.vocabulary, records, notices)
    n_rows = len(data.labelled_baskets or data.baskets)
    result = EvaluateResult(n_rows=n_rows, n_rules=info.n_rules, evaluation=None)
    if info.kind == SEQUENCES:
        detail = "Sequential rules count customers, so only their recommendations were tested, and not their counts."
        notices.add("not_counted", detail)
        result.evaluation = evaluate_recommendations(ruleset, records, n_rows, n_training_rows=0, budget=budget)
        result.warnings = list(notices)
        return Outcome(result)

    def select_labelled(dataset: Dataset) -> Dataset:
        selected = select_records(dataset, params, Notices()).at_levels(info.levels)
        return labelled_only(selected, info.target, Notices()) if info.target else selected

    if data.labelled:
        result.n_training_rows = count_training_rows(ruleset, everything, select_labelled, budget)
        detail = "The rules were found in these rows, so their figures are better than new rows will give."
        notices.add("training_rows", detail, result.n_training_rows)
    if data.labelled and info.classifier:
        other = context.ruleset(params.compare_with) if params.compare_with else None
        predictors = [Predictor(each) for each in (ruleset, other) if each]
        classes, predictions = predict_labelled(predictors, data.labelled, labels)
        result.evaluation = _evaluate(ruleset, classes, predictions[0], result.n_training_rows or 0)
        if other:
            differences = compare_with(ruleset, predictions[0], other, predictions[1])
            n_trained = count_training_rows(other, everything, select_labelled, budget)
            detail = "The rule set compare_with was trained on these rows, which favours it in the comparison."
            notices.add("other_training_rows", detail, n_trained)
            result.comparison = ClassifierComparison(**dict(differences), other_n_training_rows=n_trained)
    elif params.compare_with:
        raise InvalidInput("no_rows", f"compare_with needs labels, and no row has a {quote(info.target)}.")
    elif recommends_products(info):
        result.evaluation = evaluate_recommendations(ruleset, records, n_rows, result.n_training_rows or 0, budget)
        if result.evaluation and info.kind == RECOMMENDER:
            warn_unless_better(result.evaluation, notices)

    result.drift, chunks = measure_drift(ruleset, data, budget)
    warn_of_drift(result.drift, notices)
    result.warnings = list(notices)
    return Outcome(result, output=_old_and_new_measures(ruleset, chunks, has_labels=data.labelled is not None))


def _new_data(ruleset: RuleSet, records: Partitions[Dataset], notices: Notices) -> tuple[NewData, pl.DataFrame]:
    """Also return the labels, as `find_labels` does. Rules without a target can use every row."""
    target = ruleset.info.target
    baskets = encoded_with(ruleset.vocabulary, records, target).baskets
    if not len(baskets):
        raise InvalidInput("no_rows", "No row is left to evaluate on. Check `where`.")
    if not target:
        return NewData(records, baskets, labelled=records, labelled_baskets=baskets), pl.DataFrame()

    labels = _find_labels_or_warn(ruleset, target, records, notices)
    if labels.is_empty():
        return NewData(records, baskets, labelled=None, labelled_baskets=None), labels
    check_some_class_is_known(ruleset, labels)

    unlabelled_notices = Notices()  # stays empty if every row has a label
    labelled = records.map_and_warn(
        "reading labels", lambda dataset, notices: labelled_only(dataset, target, notices), unlabelled_notices
    )
    if not unlabelled_notices:
        return NewData(records, baskets, labelled=records, labelled_baskets=baskets), labels
    notices.extend(unlabelled_notices)
    return NewData(records, baskets, labelled, encoded_with(ruleset.vocabulary, labelled, target).baskets), labels


def _find_labels_or_warn(ruleset: RuleSet, target: str, records: Partitions[Dataset], notices: Notices) -> pl.DataFrame:
    names = NameIndex(records.total("reading labels", lambda dataset: Same(dataset.table.names.names)).value)
    if names.get(target) is None:
        labels = pl.DataFrame()
        problem = f"The data has no column {quote(target)}{_misspelling_hint(ruleset, names, target)}"
    else:
        labels = find_labels(ruleset, records)
        problem = f"No row has a value in column {quote(target)}"
    if labels.is_empty():
        notices.add("no_labels", f"{problem}, so only drift was measured, and not whether the rules are right.")
    return labels


def _misspelling_hint(ruleset: RuleSet, names: NameIndex, target: str) -> str:
    known_names = {feature.name for feature in ruleset.vocabulary.features}
    similar = get_close_matches(target, [name for name in names.names if name not in known_names], n=1)
    return f" (if {quote(similar[0])} is meant, rename it)" if similar else ""


def _evaluate(ruleset: RuleSet, classes: list[str], predictions: Predictions, n_training_rows: int) -> Evaluation:
    assert ruleset.info.classifier
    evaluation = evaluate_predictions(classes, ruleset.info.classifier.positive_class, predictions)
    evaluation.basis, evaluation.basis_detail = describe_basis(
        n_training_rows, evaluation.n_rows, origin="the classifier was trained on", records="rows"
    )
    if n_training_rows and evaluation.beats_chance:
        evaluation.beats_chance = None  # Rules that were fitted to noise beat chance on their own rows too.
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


KIND = Kind(
    "evaluate",
    EvaluateParams,
    EvaluateResult,
    check,
    run,
    examples=[("customers", {"ruleset_id": "churn"})],
    by_segment=BySegment(columns_to_read),
)
