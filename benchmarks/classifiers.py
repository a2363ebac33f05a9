"""Classifiers on 34 public tables, by pooled ten-fold cross-validation."""

import statistics
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from typing import Any, NamedTuple

from benchmarks.common import print_table, read_table, run_job
from core.budget import available_threads

ORDINARY = [
    "australian",
    "breast-w",
    "cleve",
    "crx",
    "diabetes",
    "german",
    "glass",
    "heart",
    "hepatitis",
    "horse",
    "ionosphere",
    "iris",
    "labor",
    "lymph",
    "sonar",
    "tic-tac-toe",
    "vehicle",
    "vote",
    "wine",
    "zoo",
]
IMBALANCED = [
    "abalone9-18",
    "car-good",
    "ecoli4",
    "flare-F",
    "hypothyroid",
    "kr-vs-k-zero_vs_eight",
    "mammography",
    "oil-spill",
    "sick",
    "vowel0",
    "winequality-red-4",
    "yeast4",
    "yeast5",
    "yeast6",
]


class Score(NamedTuple):
    quality: float  # accuracy in percent; on the imbalanced tables, balanced accuracy
    brier: float
    seconds: float  # for the ten folds and the final model
    n_rules: float = 0
    n_mined: float = 0
    n_candidates: float = 0


def cross_validate(params: dict[str, Any], seed: int, name: str) -> Score:
    dataset = read_table(name)
    start = time.perf_counter()
    result: Any = run_job("train", dataset, threads=1, target="class", folds=10, seed=seed, **params).result
    quality = result.evaluation.balanced_accuracy if name in IMBALANCED else result.evaluation.accuracy
    sizes = result.n_rules, result.n_rules_mined, result.n_candidates
    return Score(100 * quality, result.evaluation.brier_score, time.perf_counter() - start, *sizes)


def on_every_table(learner: Any) -> dict[str, Score]:
    with ProcessPoolExecutor(
        available_threads(), get_context("spawn"), initializer=learner, initargs=("iris",)
    ) as pool:
        return dict(zip(ORDINARY + IMBALANCED, pool.map(learner, ORDINARY + IMBALANCED), strict=True))


def mean(scores: dict[str, Score], names: list[str]) -> Score:
    return Score(*map(statistics.fmean, zip(*(scores[name] for name in names), strict=True)))


def main() -> None:
    rows, first_seed = [], {}
    for method in ("significant", "cba"):
        runs = [on_every_table(partial(cross_validate, {"method": method}, seed)) for seed in (0, 1)]
        means = [[mean(scores, names) for scores in runs] for names in (ORDINARY, IMBALANCED)]
        cells = [" / ".join(f"{score.quality:.1f}" for score in group) for group in means]
        briers = [group[0].brier for group in means]
        rows.append([method, *cells, *briers, round(means[0][0].n_rules), sum(s.seconds for s in runs[0].values())])
        first_seed[method] = runs[0]
    header = ["Method", "Ordinary", "Imbalanced", "Brier, ordinary", "Brier, imbalanced", "Rules", "Seconds"]
    print_table("Classifiers (fold seeds 0 / 1)", header, rows)
    slides(first_seed)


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
