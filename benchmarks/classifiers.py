"""Classifiers on 34 public tables, by pooled ten-fold cross-validation, beside forests on the same folds."""

import statistics
import time
import warnings
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import product
from multiprocessing import get_context
from typing import Any, NamedTuple

import numpy as np
from imblearn.ensemble import BalancedRandomForestClassifier
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from threadpoolctl import threadpool_limits

from benchmarks.common import as_matrix, best_time, print_table, read_table, run_job
from core.classifiers import METHODS
from core.classifiers.evaluation import evaluate
from core.machine import available_threads
from core.rules.evaluation import Evaluation

# fmt: off
ORDINARY = [
    "australian", "breast-w", "cleve", "crx", "diabetes", "german", "glass", "heart", "hepatitis", "horse",
    "ionosphere", "iris", "labor", "lymph", "sonar", "tic-tac-toe", "vehicle", "vote", "wine", "zoo",
]
IMBALANCED = [
    "abalone9-18", "car-good", "ecoli4", "flare-F", "hypothyroid", "kr-vs-k-zero_vs_eight", "mammography", "oil-spill",
    "sick", "vowel0", "winequality-red-4", "yeast4", "yeast5", "yeast6",
]
# Li, Han and Pei's figures, from their own folds and bins.
PUBLISHED_CMAR = {
    "australian": 86.1, "breast-w": 96.4, "cleve": 82.2, "crx": 84.9, "diabetes": 75.8, "german": 74.9, "glass": 70.1,
    "heart": 82.2, "hepatitis": 80.5, "horse": 82.6, "ionosphere": 91.5, "iris": 94.0, "labor": 89.7, "lymph": 83.1,
    "sonar": 79.4, "tic-tac-toe": 99.2, "vehicle": 68.8, "wine": 95.0, "zoo": 97.1,
}
# fmt: on
PEERS = {
    "random forest": RandomForestClassifier,
    "balanced random forest": BalancedRandomForestClassifier,
    "gradient boosting": HistGradientBoostingClassifier,
}
N_FOLDS = 10
RUN_WITH_TWO_SEEDS = {"scorecard", "significant", "cba", *PEERS}
ADULT_TRAINING_ROWS = 32_561


class Score(NamedTuple):
    quality: float  # accuracy in percent; on the imbalanced tables, balanced accuracy
    brier: float
    seconds: float  # for the ten folds and the final model
    n_rules: float = 0
    n_mined: float = 0
    n_candidates: float = 0


ScoresByTable = dict[str, Score]


def _quality(table: str, evaluation: Evaluation) -> float:
    return 100 * (evaluation.balanced_accuracy if table in IMBALANCED else evaluation.accuracy)


def cross_validate(params: dict[str, Any], seed: int, table: str) -> Score:
    """Score one of our methods on one table."""
    dataset = read_table(table)
    start = time.perf_counter()
    result: Any = run_job("train", dataset, threads=1, target="class", folds=N_FOLDS, seed=seed, **params).result
    return Score(
        quality=_quality(table, result.evaluation),
        brier=result.evaluation.brier_score,
        seconds=time.perf_counter() - start,
        n_rules=result.n_rules,
        n_mined=result.n_rules_mined,
        n_candidates=result.n_candidates,
    )


def cross_validate_peer(peer: str, seed: int, table: str) -> Score:
    """Score one of the PEERS on one table."""
    features, labels = as_matrix(read_table(table))
    needs_class_weights = table in IMBALANCED and peer != "balanced random forest"
    model = PEERS[peer](random_state=0, class_weight="balanced" if needs_class_weights else None)
    start = time.perf_counter()
    folds = StratifiedKFold(N_FOLDS, shuffle=True, random_state=seed)
    with warnings.catch_warnings(action="ignore"):  # of classes with fewer rows than folds
        probabilities = cross_val_predict(model, features, labels, cv=folds, method="predict_proba")
    model.fit(features, labels)  # our time includes a final model too

    classes = [str(number) for number in range(probabilities.shape[1])]
    positive_class = "1" if len(classes) == 2 else None
    predictions = probabilities.argmax(axis=1)
    uncovered = np.zeros(len(labels), bool)
    evaluation = evaluate(classes, positive_class, labels, predictions, probabilities, uncovered)
    return Score(_quality(table, evaluation), evaluation.brier_score, seconds=time.perf_counter() - start)


def _warm_up(score_table: Callable[[str], Score]) -> None:
    threadpool_limits(1)
    score_table("iris")


def score_every_table(score_table: Callable[[str], Score]) -> ScoresByTable:
    """Score the tables in a pool of processes, each with one thread."""
    tables = ORDINARY + IMBALANCED
    with ProcessPoolExecutor(
        available_threads(), mp_context=get_context("spawn"), initializer=_warm_up, initargs=(score_table,)
    ) as pool:
        return dict(zip(tables, pool.map(score_table, tables), strict=True))


def mean_score(scores: ScoresByTable, tables: list[str]) -> Score:
    """The mean of each field over these tables."""
    return Score._make(np.mean([scores[table] for table in tables], axis=0).tolist())


def compare_methods() -> dict[str, ScoresByTable]:
    """Print a row for each method and peer, and return their scores with the first seed."""
    scorers = {method: partial(cross_validate, {"method": method}) for method in METHODS}
    scorers |= {peer: partial(cross_validate_peer, peer) for peer in PEERS}
    rows = []
    first_seed_scores = {}
    for method, scorer in scorers.items():
        seeds = [0, 1] if method in RUN_WITH_TWO_SEEDS else [0]
        runs = [score_every_table(partial(scorer, seed)) for seed in seeds]
        ordinary = [mean_score(scores, ORDINARY) for scores in runs]
        imbalanced = [mean_score(scores, IMBALANCED) for scores in runs]
        row = [
            method,
            " / ".join(f"{score.quality:.1f}" for score in ordinary),
            " / ".join(f"{score.quality:.1f}" for score in imbalanced),
            f"{ordinary[0].brier:.3f}",
            f"{imbalanced[0].brier:.3f}",
            round(ordinary[0].n_rules) or "",
            sum(score.seconds for score in runs[0].values()),
        ]
        rows.append(row)
        first_seed_scores[method] = runs[0]
    header = ["Method", "Ordinary", "Imbalanced", "Brier, ordinary", "Brier, imbalanced", "Rules", "Seconds"]
    print_table("Classifiers (fold seeds 0 / 1)", header, rows)
    return first_seed_scores


def compare_cmar_with_its_paper(cmar_scores: ScoresByTable) -> None:
    here = mean_score(cmar_scores, list(PUBLISHED_CMAR)).quality
    published = statistics.fmean(PUBLISHED_CMAR.values())
    print_table(f"`cmar` on {len(PUBLISHED_CMAR)} tables of its paper", ["Here", "Published"], [[here, published]])


def compare_significant_with_cba(significant_scores: ScoresByTable, cba_scores: ScoresByTable) -> None:
    """Print what the search for significant rules needs, as a share of what support and confidence need."""
    gated_params = {"method": "significant", "options": {"search": "gated", "combine": "min"}}
    gated_scores = score_every_table(partial(cross_validate, gated_params, 0))
    rows = []
    for group, tables in (("ordinary", ORDINARY), ("imbalanced", IMBALANCED)):
        cba = mean_score(cba_scores, tables)
        for search, scores in (("defaults", significant_scores), ("gated, min", gated_scores)):
            significant = mean_score(scores, tables)
            row = [
                group,
                search,
                f"{significant.quality - cba.quality:+.1f}",
                f"{significant.n_mined / cba.n_mined:.1%}",
                f"{significant.n_candidates / cba.n_candidates:.1%}",
                f"{significant.seconds / cba.seconds:.1%}",
            ]
            rows.append(row)
    header = ["Tables", "Search", "Quality", "Rules mined", "Candidates", "Time"]
    print_table("`significant` beside `cba`", header, rows)


def compare_on_adult() -> None:
    dataset = read_table("adult")
    is_training = np.arange(dataset.n_rows) < ADULT_TRAINING_ROWS
    our_seconds, outcome = best_time(lambda: run_job("train", dataset.keep_records(is_training), target="class"))
    assert outcome.ruleset
    test_set = dataset.keep_records(~is_training)
    tested: Any = run_job("evaluate", test_set, ruleset=outcome.ruleset, ruleset_id="scorecard").result

    features, labels = as_matrix(dataset)
    forest = RandomForestClassifier(n_jobs=-1)
    forest_seconds, _ = best_time(lambda: forest.fit(features[is_training], labels[is_training]))
    forest_accuracy = forest.score(features[~is_training], labels[~is_training])
    rows = [
        ["scorecard", our_seconds, 100 * tested.evaluation.accuracy],
        ["random forest, on all cores", forest_seconds, 100 * forest_accuracy],
    ]
    print_table("adult, on its standard split", ["Method", "Training, s", "Accuracy"], rows)


def compare_on_wide_tables() -> None:
    rows = []
    for table, method in product(("colon", "leukemia"), ("farmer", "rcbt", "scorecard")):
        train = partial(run_job, "train", read_table(table), target="class", method=method)
        result: Any = train(folds=N_FOLDS).result
        evaluation = result.evaluation
        seconds, _ = best_time(train, repeats=1)
        rows.append([table, method, seconds, 100 * evaluation.accuracy, 100 * evaluation.baseline_accuracy])
    print_table("Wide tables", ["Data", "Method", "Training, s", "Accuracy", "Majority class"], rows)


def main() -> None:
    scores = compare_methods()
    compare_cmar_with_its_paper(scores["cmar"])
    compare_significant_with_cba(scores["significant"], scores["cba"])
    compare_on_adult()
    compare_on_wide_tables()
