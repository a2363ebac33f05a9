"""The recommender's hit rate beside EASE (Steck, 2019), and what it costs to train on a large catalogue."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import scipy.linalg
import scipy.sparse

from benchmarks.common import (
    JOURNEY_ORDERS,
    ORDERS,
    RETAIL,
    complete_journey,
    data_file,
    geometric_mean,
    print_table,
    read,
    run_job,
)
from benchmarks.deployed import cost_of, deployed
from core.budget import Budget
from core.data.dataset import Dataset
from core.data.ragged import Ragged
from core.data.times import record_times
from core.kernels import Array
from core.recommender.evaluation import LIST_LENGTH, Recommend, Trials, answer
from core.rules.recommender_evaluation import RecommenderEvaluation

TRAINING_SHARE = 0.9
PENALTIES = (10, 30, 100, 300, 1000)
MAX_EASE_ITEMS = 10_000  # Its matrix is dense, and the time to invert it grows with the cube of this.
JOURNEY_TIME = "transaction_timestamp"


class Case(NamedTuple):
    name: str
    path: Path
    options: dict[str, Any]
    time_column: str | None = None


def _cases() -> list[Case]:
    return [
        Case("online-retail", data_file(RETAIL), ORDERS | {"quantity_column": "Quantity"}, "InvoiceDate"),
        Case("Groceries", data_file("real/groceries.csv"), {"layout": "baskets"}),
        Case("BMS-WebView-2", data_file("fimi/BMS-WebView-2.dat"), {}),
        Case("Complete Journey", complete_journey("transactions"), JOURNEY_ORDERS, JOURNEY_TIME),
    ]


def _is_training(dataset: Dataset, time_column: str | None) -> Array:
    order = np.arange(dataset.n_records)
    if time_column:
        order = np.argsort(record_times(dataset, dataset.table.column(time_column, "time_column")), kind="stable")
    return np.argsort(order) < TRAINING_SHARE * dataset.n_records


def _as_matrix(baskets: Ragged, n_items: int) -> Any:
    ones = np.ones(len(baskets.values), np.float32)
    return scipy.sparse.csr_array((ones, baskets.values, baskets.offsets), shape=(baskets.size, n_items))


def _ease_models(baskets: Ragged, n_items: int) -> Iterator[Recommend]:
    """Yield EASE at each penalty, fitted to the commonest items."""
    items = np.argsort(-np.bincount(baskets.values, minlength=n_items))[:MAX_EASE_ITEMS]
    matrix = _as_matrix(baskets, n_items)[:, items]
    gram = (matrix.T @ matrix).toarray()

    def recommend(weights: Array, carts: Ragged) -> Array:
        cart_matrix = _as_matrix(carts, n_items)[:, items]
        scores = cart_matrix @ weights
        scores[cart_matrix.nonzero()] = -np.inf
        return items[np.argpartition(-scores, LIST_LENGTH, axis=1)[:, :LIST_LENGTH]]

    for penalty in PENALTIES:
        penalised = gram.copy()
        penalised[np.diag_indices(len(items))] += penalty
        precision = scipy.linalg.inv(penalised, overwrite_a=True, assume_a="pos")
        yield partial(recommend, np.ascontiguousarray(precision / -np.diag(precision)))


def _hit_rates(case: Case) -> list[Any]:
    dataset = read(case.path, **case.options)
    is_training = _is_training(dataset, case.time_column)
    ruleset = run_job("recommender", dataset.keep_records(is_training), time_column=case.time_column).ruleset
    later = dataset.keep_records(~is_training)
    ours = run_job("evaluate", later, ruleset=ruleset, ruleset_id="own").result.model_dump()["evaluation"]
    ours = RecommenderEvaluation(**ours)

    # The same trials, in the whole data set's item ids.
    id_by_name = {name: item for item, name in enumerate(dataset.baskets.names)}
    trials = Trials.of(later.baskets.items).renumber(np.array([id_by_name[name] for name in later.baskets.names]))
    training = dataset.baskets.items.take(np.flatnonzero(is_training))
    ease_ranks = (answer(trials, ease, Budget()).ranks for ease in _ease_models(training, len(id_by_name)))
    ease = max(float(trials.mean_by_basket(ranks <= LIST_LENGTH).mean()) for ranks in ease_ranks)
    percentages = [100 * rate for rate in (ours.best_sellers.hit_rate_at_10, ease, ours.hit_rate_at_10)]
    return [case.name, ours.n_rows, *percentages, f"{ours.hit_rate_at_10 / ease:.3f}"]


def compare_with_ease() -> None:
    rows = [_hit_rates(case) for case in _cases()]
    rows.append(["Geometric mean", "", "", "", "", f"{geometric_mean(float(row[-1]) for row in rows):.3f}"])
    print_table("Hit rate at 10, %", ["Data", "Baskets tested", "Best sellers", "EASE", "recommender", "Ratio"], rows)


def measure_training() -> None:
    rows = []
    with deployed() as deployment:
        for case in _cases():
            orders = deployment.api.upload(case.path, **case.options)
            train = partial(deployment.api.run, "recommender", orders, time_column=case.time_column)
            cost = cost_of(deployment, train, repeats=1)
            rows.append([case.name, orders["n_items"], cost.seconds, cost.megabytes])
    print_table("The whole job, over HTTP", ["Data", "Items", "Seconds", "MB"], rows)


def main() -> None:
    compare_with_ease()
    measure_training()
