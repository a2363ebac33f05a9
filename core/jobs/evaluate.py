"""The job kind `evaluate`: do stored rules hold on other data?"""

from collections.abc import Iterator

import numpy as np
import polars as pl

from core.budget import Budget
from core.classifiers.evaluation import Evaluation, evaluate
from core.data.baskets import Baskets
from core.data.dataset import Dataset
from core.errors import InvalidInput
from core.jobs.applying import Applying, check_applies
from core.jobs.kind import Context, DatasetMetadata, Kind, Outcome, Result
from core.jobs.scope import selected
from core.jobs.target import check_expandable, labelled_only
from core.mining.counting import count_rules
from core.model import Notices
from core.rules.measures import DEFAULT_MEASURES, Counts, measure
from core.rules.predict import Predictor
from core.rules.ruleset import COUNTS, RuleSet
from core.rules.views import as_frame


class EvaluateParams(Applying):
    pass


class EvaluateResult(Result):
    n_rules: int
    evaluation: Evaluation | None
    """For a classifier."""


def check(params: EvaluateParams, metadata: DatasetMetadata) -> EvaluateParams:
    params, info = check_applies(params, metadata, with_target=True)
    if info.classifier:
        check_expandable(metadata.profile)
    return params


def run(params: EvaluateParams, context: Context) -> Outcome:
    notices, ruleset = Notices(), context.ruleset(params.ruleset_id)
    dataset, target = selected(context.dataset, params, notices), ruleset.info.target
    if target:
        dataset = labelled_only(dataset, target, notices)
    if not dataset.n_rows:
        raise InvalidInput("no_rows", "No row is left to evaluate on. Check `where`, and that the target has values.")
    if ruleset.info.classifier:
        dataset = dataset.expanded()
    ruleset.vocabulary.warn_of_unknown(dataset, notices)
    baskets = ruleset.vocabulary.encode(dataset)
    evaluation = _evaluate(Predictor(ruleset), dataset, baskets) if ruleset.info.classifier else None
    result = EvaluateResult(
        n_rows=dataset.n_rows, n_rules=ruleset.info.n_rules, evaluation=evaluation, warnings=notices
    )
    return Outcome(result, output=_old_and_new(ruleset, baskets, context.budget))


def _evaluate(predictor: Predictor, dataset: Dataset, baskets: Baskets) -> Evaluation:
    vocabulary, target = predictor.ruleset.vocabulary, predictor.ruleset.info.target or ""
    column, classes = dataset.record_column(target, "target"), list(predictor.classes)
    encoder = next(encoder for encoder in vocabulary.encoders if encoder.feature.name == target)
    numbers = np.zeros(len(column.values), np.int64)
    for code in np.flatnonzero(column.counts()).tolist():
        known = encoder.items[encoder.state(column.values[code])]
        # A class that training never saw is one more class, which is never predicted.
        classes += [] if known else [column.values[code]]
        numbers[code] = classes.index(vocabulary.items[known[0]].class_name) if known else len(classes) - 1
    decided = predictor.decide(baskets.items)
    scores = np.pad(decided.scores, ((0, 0), (0, len(classes) - len(predictor.classes))))
    positive, uncovered = predictor.classifier.positive_class, decided.rules.lengths == 0
    return evaluate(classes, positive, numbers[column.codes], decided.labels, scores, uncovered)


def _old_and_new(ruleset: RuleSet, baskets: Baskets, budget: Budget) -> Iterator[pl.DataFrame]:
    def side_by_side(counts: Counts) -> pl.Series:
        measures = {name: measure(name, counts) for name in (*DEFAULT_MEASURES, "fisher_p", "log10_p")}
        return pl.DataFrame(dict(zip(COUNTS, counts[:3], strict=True)) | measures).fill_nan(None).to_struct()

    for start, rules in ruleset.scan():
        named = as_frame(ruleset, rules, np.arange(len(rules)) + start).select(
            "rank", "^(antecedent|consequent)(_labels|_negated)?$"
        )
        new = count_rules(rules, baskets, budget).counts(len(baskets))
        yield named.with_columns(old=side_by_side(ruleset.counts(rules)), new=side_by_side(new))


KIND = Kind("evaluate", EvaluateParams, EvaluateResult, check, run, examples=[("customers", {"ruleset_id": "churn"})])
