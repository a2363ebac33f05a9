"""An upload beside polars, a predict job beside a forest, and ten times the rows beside the usual size."""

import gzip
from functools import partial
from typing import Any

import numpy as np
import polars as pl
from sklearn.ensemble import RandomForestClassifier

from benchmarks.common import ORDERS, RETAIL, as_matrix, best_time, data_file, print_table, read_table
from benchmarks.deployed import Cost, cost_of, deployed, wait_until_idle

MILLION = 10**6
ADULT_ROWS = 48_842
# Fixed cuts, so that both sizes of the table have the same items.
ADULT_CUTS = {
    "age": [25, 35, 45, 60],
    "fnlwgt": [100_000, 200_000],
    "education-num": [9, 12],
    "capital-gain": [0, 5000],
    "capital-loss": [0],
    "hours-per-week": [35, 45],
}


def _adult_csv(n_rows: int) -> bytes:
    """The adult table, repeated until it has this many rows."""
    table = pl.read_csv(data_file("tables/adult.csv"), infer_schema=False)
    rows = np.arange(n_rows) % table.height
    return table[rows].write_csv().encode()


def _order_lines_csv_gz(n_lines: int) -> bytes:
    """The retail file, repeated with new invoice numbers until it has this many lines."""
    lines = pl.read_csv(data_file(RETAIL), infer_schema=False)
    n_copies = n_lines // lines.height + 1
    copies = [lines.with_columns(pl.col("InvoiceNo") + f"-{copy}") for copy in range(n_copies)]
    text = pl.concat(copies).head(n_lines).write_csv()
    return gzip.compress(text.encode(), compresslevel=1)


def _compare_upload(deployment: Any) -> list[Any]:
    path = data_file(RETAIL)
    upload = partial(deployment.api.upload, path.read_bytes(), **ORDERS)
    our_seconds = cost_of(deployment, upload, repeats=5).seconds
    wait_until_idle()

    def read_and_group() -> pl.DataFrame:
        return pl.read_csv(path, infer_schema=False).group_by("InvoiceNo").agg("StockCode")

    peer_seconds, _ = best_time(read_and_group, repeats=5)
    ratio = our_seconds / peer_seconds
    return ["Upload of online-retail.csv.gz", "polars reading and grouping it", peer_seconds, our_seconds, ratio]


def _compare_predictions(deployment: Any) -> list[Any]:
    api = deployment.api
    model = api.run("train", api.upload(data_file("tables/adult.csv")), target="class")
    million_rows = api.upload(_adult_csv(MILLION))
    predict = partial(api.run, "predict", million_rows, ruleset_id=model["ruleset_id"])
    our_seconds = cost_of(deployment, predict).seconds

    features, labels = as_matrix(read_table("adult"))
    forest = RandomForestClassifier(n_estimators=100, n_jobs=-1, random_state=0).fit(features, labels)
    repeated_features = features[np.arange(MILLION) % len(features)]
    peer_seconds, _ = best_time(partial(forest.predict, repeated_features), repeats=2)
    ratio = our_seconds / peer_seconds
    return ["A million predictions, stored", "a random forest in memory", peer_seconds, our_seconds, ratio]


def _costs_at_scale(scale: int) -> dict[str, Cost]:
    """The cost of each upload and job on a new deployment, with `scale` times the usual rows."""
    costs = {}
    with deployed() as deployment:
        api = deployment.api
        measure = partial(cost_of, deployment, repeats=2)

        costs["Upload, order lines"] = measure(partial(api.upload, _order_lines_csv_gz(scale * MILLION), **ORDERS))
        orders = costs["Upload, order lines"].result
        costs["`apriori`, order lines"] = measure(partial(api.run, "apriori", orders, min_support=0.01))
        costs["`significant`, order lines"] = measure(partial(api.run, "significant", orders))

        costs["Upload, adult"] = measure(partial(api.upload, _adult_csv(scale * ADULT_ROWS)))
        adult = costs["Upload, adult"].result
        run_on_adult = partial(api.run, dataset=adult, target="class", discretize={"cuts": ADULT_CUTS})
        costs["`apriori`, adult"] = measure(partial(run_on_adult, "apriori", min_support=0.01))
        costs["`significant`, adult"] = measure(partial(run_on_adult, "significant"))
        costs["`train`, adult"] = measure(partial(run_on_adult, "train", options={"max_rules": 30}))
    return costs


def main() -> None:
    with deployed() as deployment:
        rows = [_compare_upload(deployment), _compare_predictions(deployment)]
    print_table("Uploading and predicting", ["Work", "Beside", "Peer, s", "rulemine, s", "Ratio"], rows)

    usual_costs = _costs_at_scale(1)
    tenfold_costs = _costs_at_scale(10)
    rows = []
    for work, usual in usual_costs.items():
        tenfold = tenfold_costs[work]
        time_cells = [usual.seconds, tenfold.seconds, tenfold.seconds / usual.seconds]
        memory_cells = [usual.megabytes, tenfold.megabytes, tenfold.megabytes / usual.megabytes]
        rows.append([work, *time_cells, *memory_cells])
    header = ["Work", "Usual, s", "Ten times, s", "Ratio", "Usual, MB", "Ten times, MB", "Ratio"]
    print_table("Ten times the rows", header, rows)
