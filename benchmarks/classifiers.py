"""Classifiers on 34 public tables, by pooled ten-fold cross-validation, beside forests on the same folds."""

import statistics
import time
import warnings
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
from core.budget import available_threads
from core.classifiers import METHODS
from core.classifiers.evaluation import Evaluation, evaluate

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
ADULT_TRAINING_ROWS = 32_561


class Score(NamedTuple):
    quality: float  # accuracy in percent; on the imbalanced tables, balanced accuracy
    brier: float
    seconds: float  # for the ten folds and the final model
    n_rules: float = 0
    n_mined: float = 0
    n_candidates: float = 0


def _quality(name: str, evaluation: Evaluation) -> tuple[float, float]:
    return 100 * (evaluation.balanced_accuracy if name in IMBALANCED else evaluation.accuracy), evaluation.brier_score


def cross_validate(params: dict[str, Any], seed: int, name: str) -> Score:
    dataset = read_table(name)
    start = time.perf_counter()
    result: Any = run_job("train", dataset, threads=1, target="class", folds=10, seed=seed, **params).result
    sizes = result.n_rules, result.n_rules_mined, result.n_candidates
    return Score(*_quality(name, result.evaluation), time.perf_counter() - start, *sizes)


def cross_validate_peer(peer: str, seed: int, name: str) -> Score:
    features, labels = as_matrix(read_table(name))
    weighted = name in IMBALANCED and peer != "balanced random forest"
    model = PEERS[peer](random_state=0, class_weight="balanced" if weighted else None)
    start, folds = time.perf_counter(), StratifiedKFold(10, shuffle=True, random_state=seed)
    with warnings.catch_warnings(action="ignore"):  # of classes with fewer rows than folds
        scores = cross_val_predict(model, features, labels, cv=folds, method="predict_proba")
    model.fit(features, labels)
    classes = list(map(str, range(scores.shape[1])))
    evaluation = evaluate(
        classes, "1" if len(classes) == 2 else None, labels, scores.argmax(axis=1), scores, labels < 0
    )
    return Score(*_quality(name, evaluation), time.perf_counter() - start)


def _prepare(learner: Any) -> None:
    threadpool_limits(1)
    learner("iris")


def on_every_table(learner: Any) -> dict[str, Score]:
    with ProcessPoolExecutor(available_threads(), get_context("spawn"), _prepare, (learner,)) as pool:
        return dict(zip(ORDINARY + IMBALANCED, pool.map(learner, ORDINARY + IMBALANCED), strict=True))


def mean(scores: dict[str, Score], names: list[str]) -> Score:
    return Score(*map(statistics.fmean, zip(*(scores[name] for name in names), strict=True)))


def main() -> None:
    learners = {method: partial(cross_validate, {"method": method}) for method in METHODS}
    rows, first_seed = [], {}
    for label, learner in (learners | {peer: partial(cross_validate_peer, peer) for peer in PEERS}).items():
        seeds = (0, 1) if label in ("scorecard", "significant", "cba", *PEERS) else (0,)
        runs = [on_every_table(partial(learner, seed)) for seed in seeds]
        means = [[mean(scores, names) for scores in runs] for names in (ORDINARY, IMBALANCED)]
        cells = [" / ".join(f"{score.quality:.1f}" for score in group) for group in means]
        briers, n_rules = [f"{group[0].brier:.3f}" for group in means], round(means[0][0].n_rules) or ""
        rows.append([label, *cells, *briers, n_rules, sum(score.seconds for score in runs[0].values())])
        first_seed[label] = runs[0]
    header = ["Method", "Ordinary", "Imbalanced", "Brier, ordinary", "Brier, imbalanced", "Rules", "Seconds"]
    print_table("Classifiers (fold seeds 0 / 1)", header, rows)
    published = [mean(first_seed["cmar"], list(PUBLISHED_CMAR)).quality, statistics.fmean(PUBLISHED_CMAR.values())]
    print_table(f"`cmar` on {len(PUBLISHED_CMAR)} tables of its paper", ["Here", "Published"], [published])
    slides(first_seed)
    adult()
    wide()


def adult() -> None:
    dataset = read_table("adult")
    known, (features, labels) = np.arange(dataset.n_rows) < ADULT_TRAINING_ROWS, as_matrix(dataset)
    ours, outcome = best_time(lambda: run_job("train", dataset.keep_records(known), target="class"))
    assert outcome.ruleset
    tested: Any = run_job("evaluate", dataset.keep_records(~known), ruleset=outcome.ruleset, ruleset_id="x").result
    theirs, forest = best_time(lambda: RandomForestClassifier(n_jobs=-1).fit(features[known], labels[known]))
    rows = [
        ["scorecard", ours, 100 * tested.evaluation.accuracy],
        ["random forest, on all cores", theirs, 100 * forest.score(features[~known], labels[~known])],
    ]
    print_table("adult, on its standard split", ["Method", "Training, s", "Accuracy"], rows)


def wide() -> None:
    rows = []
    for name, method in product(("colon", "leukemia"), ("farmer", "rcbt", "scorecard")):
        train = partial(run_job, "train", read_table(name), target="class", method=method)
        result: Any = train(folds=10).result
        shares = result.evaluation.accuracy, result.evaluation.baseline_accuracy
        rows.append([name, method, best_time(train, 1)[0], *(100 * share for share in shares)])
    print_table("Wide tables", ["Data", "Method", "Training, s", "Accuracy", "Majority class"], rows)


def slides(known: dict[str, dict[str, Score]]) -> None:
    """Significant rules as a share of what support and confidence need."""
    gated = {"method": "significant", "options": {"search": "gated", "combine": "min"}}
    ours = {"defaults": known["significant"], "gated, min": on_every_table(partial(cross_validate, gated, 0))}
    rows = []
    for group, names in (("ordinary", ORDINARY), ("imbalanced", IMBALANCED)):
        cba = mean(known["cba"], names)
        for label, scores in ours.items():
            score = mean(scores, names)
            shares = score.n_mined / cba.n_mined, score.n_candidates / cba.n_candidates, score.seconds / cba.seconds
            rows.append([group, label, f"{score.quality - cba.quality:+.1f}", *(f"{share:.1%}" for share in shares)])
    print_table(
        "`significant` beside `cba`", ["Tables", "Search", "Quality", "Rules mined", "Candidates", "Time"], rows
    )
