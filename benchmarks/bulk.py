"""An upload beside polars, a predict job beside a forest, and ten times the rows beside the usual size."""

import gzip
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import polars as pl
from sklearn.ensemble import RandomForestClassifier

from benchmarks.common import ORDERS, RETAIL, as_matrix, best_time, data_file, print_table, read_table
from benchmarks.deployed import Cost, cost_of, deployed, settle

CUTS = {
    "age": [25, 35, 45, 60],
    "fnlwgt": [100_000, 200_000],
    "education-num": [9, 12],
    "capital-gain": [0, 5000],
    "capital-loss": [0],
    "hours-per-week": [35, 45],
}


def _upload(deployment: Any) -> list[Any]:
    path = data_file(RETAIL)
    ours = cost_of(deployment, partial(deployment.api.upload, path.read_bytes(), **ORDERS), 5)
    settle()
    peer, _ = best_time(lambda: pl.read_csv(path, infer_schema=False).group_by("InvoiceNo").agg("StockCode"), 5)
    return ["Upload of online-retail.csv.gz", "polars reading and grouping it", peer, ours.seconds, ours.seconds / peer]


def _adult(n_rows: int) -> bytes:
    table = pl.read_csv(data_file("tables/adult.csv"), infer_schema=False)
    return table[np.arange(n_rows) % table.height].write_csv().encode()


def _predict(deployment: Any) -> list[Any]:
    api, (matrix, classes) = deployment.api, as_matrix(read_table("adult"))
    model = api.run("train", api.upload(data_file("tables/adult.csv")), target="class")
    million = api.upload(_adult(10**6))
    ours = cost_of(deployment, lambda: api.run("predict", million, ruleset_id=model["ruleset_id"]))
    forest = RandomForestClassifier(100, n_jobs=-1, random_state=0).fit(matrix, classes)
    peer, _ = best_time(partial(forest.predict, matrix[np.arange(10**6) % len(matrix)]), 2)
    return ["A million predictions, stored", "a random forest in memory", peer, ours.seconds, ours.seconds / peer]


def _order_lines(n_lines: int) -> bytes:
    """The retail file over and over, with new invoice numbers each time."""
    lines = pl.read_csv(data_file(RETAIL), infer_schema=False)
    copies = [lines.with_columns(pl.col("InvoiceNo") + f"-{n}") for n in range(n_lines // lines.height + 1)]
    return gzip.compress(pl.concat(copies).head(n_lines).write_csv().encode(), 1)


def _costs(deployment: Any, times: int) -> Iterator[tuple[str, Cost]]:
    api, measure = deployment.api, partial(cost_of, deployment, repeats=2)
    yield "Upload, order lines", (orders := measure(partial(api.upload, _order_lines(times * 10**6), **ORDERS)))
    yield "`apriori`, order lines", measure(partial(api.run, "apriori", orders.result, min_support=0.01))
    yield "`significant`, order lines", measure(partial(api.run, "significant", orders.result))
    yield "Upload, adult", (table := measure(partial(api.upload, _adult(times * 48_842))))
    run = partial(api.run, dataset=table.result, target="class", discretize={"cuts": CUTS})
    yield "`apriori`, adult", measure(partial(run, "apriori", min_support=0.01))
    yield "`significant`, adult", measure(partial(run, "significant"))
    yield "`train`, adult", measure(partial(run, "train", options={"max_rules": 30}))


def main() -> None:
    with deployed() as deployment:
        header = ["Work", "Beside", "Peer, s", "rulemine, s", "Ratio"]
        print_table("Uploading and predicting", header, [_upload(deployment), _predict(deployment)])
    sizes = []
    for times in (1, 10):
        with deployed() as deployment:
            sizes.append(dict(_costs(deployment, times)))
    rows = [
        [name, a.seconds, b.seconds, b.seconds / a.seconds, a.megabytes, b.megabytes, b.megabytes / a.megabytes]
        for (name, a), b in zip(sizes[0].items(), sizes[1].values(), strict=True)
    ]
    header = ["Work", "Usual, s", "Ten times, s", "Ratio", "Usual, MB", "Ten times, MB", "Ratio"]
    print_table("Ten times the rows", header, rows)
