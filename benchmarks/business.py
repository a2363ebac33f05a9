"""The scorecard beside an explainable boosting machine (EBM), on six business tables and the same splits of each."""

import time
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from interpret.glassbox import ExplainableBoostingClassifier
from sklearn.metrics import roc_auc_score

from benchmarks.common import print_table, read_table, run_job
from core.data.dataset import Dataset
from core.kernels import Array

TABLES = ["adult", "credit-default", "vehicle-claim-fraud", "cell2cell-churn", "insurance-lapse", "bank-marketing"]
MAX_ROWS = 45_000
TRAINING_SHARE = 0.7
SEEDS = (0, 1, 2)  # of the splits


class Split(NamedTuple):
    training: Dataset
    test: Dataset


class Score(NamedTuple):
    roc_auc: float
    seconds: float  # of training
    n_rules: float = 0
    n_conditions: float = 0


def split(dataset: Dataset, seed: int) -> Split:
    place_in_shuffle = np.random.default_rng(seed).permutation(dataset.n_rows)
    n_kept = min(dataset.n_rows, MAX_ROWS)
    is_training = place_in_shuffle < TRAINING_SHARE * n_kept
    is_test = ~is_training & (place_in_shuffle < n_kept)
    return Split(dataset.keep_records(is_training), dataset.keep_records(is_test))


def score_scorecard(data: Split) -> Score:
    start = time.perf_counter()
    ruleset = run_job("train", data.training, target="class").ruleset
    seconds = time.perf_counter() - start
    assert ruleset
    tested: Any = run_job("evaluate", data.test, ruleset=ruleset, ruleset_id="scorecard").result
    rules = ruleset.take(np.arange(ruleset.info.n_rules))
    return Score(tested.evaluation.roc_auc, seconds, len(rules), len(rules.antecedents.values))


def score_ebm(data: Split) -> Score:
    features, labels = _as_frame(data.training)
    start = time.perf_counter()
    model = ExplainableBoostingClassifier(outer_bags=1, interactions=10, n_jobs=1).fit(features, labels)
    seconds = time.perf_counter() - start
    test_features, test_labels = _as_frame(data.test)
    return Score(roc_auc_score(test_labels, model.predict_proba(test_features)[:, 1]), seconds)


def _as_frame(dataset: Dataset) -> tuple[pd.DataFrame, Array]:
    """Return the features, with categories as text, and the labels."""
    features = {}
    for column in dataset.feature_columns(["class"]):
        if column.numbers is None:
            features[column.name] = np.array([*column.values, None], object)[column.codes]  # -1 takes the last
        else:
            features[column.name] = column.floats()
    return pd.DataFrame(features), dataset.table.column("class", option="target").codes


def _mean(scores: list[Score]) -> Score:
    return Score._make(np.mean(scores, axis=0).tolist())


def _row(name: str, ours: Score, ebm: Score) -> list[Any]:
    aucs = [f"{ours.roc_auc:.3f}", f"{ebm.roc_auc:.3f}"]
    return [name, *aucs, round(ours.n_rules), round(ours.n_conditions), ours.seconds, ours.seconds / ebm.seconds]


def main() -> None:
    run_job("train", read_table("mammography"), target="class")  # loads the kernels and scikit-learn
    our_scores = []
    ebm_scores = []
    for table in TABLES:
        dataset = read_table(table)
        splits = [split(dataset, seed) for seed in SEEDS]
        our_scores.append(_mean([score_scorecard(data) for data in splits]))
        ebm_scores.append(_mean([score_ebm(data) for data in splits]))
    rows = [_row(*scores) for scores in zip(TABLES, our_scores, ebm_scores, strict=True)]
    rows.append(_row("Mean", _mean(our_scores), _mean(ebm_scores)))
    header = ["Table", "ROC AUC", "EBM's", "Rules", "Conditions", "Training, s", "Of EBM's time"]
    print_table("Business tables", header, rows)
