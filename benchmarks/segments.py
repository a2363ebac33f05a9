"""Mining more order lines than fit in a job's memory: beside mining in one piece, on two workers, and beside Spark."""

import io
import os
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import polars as pl
import psutil
import pyarrow.parquet as pq

from benchmarks.common import print_table, run_in_subprocess
from benchmarks.deployed import Cost, cost_of, deployed, wait_until_idle

N_LINES = int(os.environ.get("RULEMINE_BENCH_LINES", 100_000_000))
N_SEASONS = 20
N_PRODUCTS = 20_000
N_PATTERNS = 2000
PATTERN_LENGTH = 4
N_LOOSE_PRODUCTS = 7  # in each order, besides a pattern
KEEP_PROBABILITY = 0.8  # of each of those products
MEAN_ORDER_LINES = KEEP_PROBABILITY * (PATTERN_LENGTH + N_LOOSE_PRODUCTS)

APRIORI: dict[str, Any] = {"min_support": 0.001, "min_confidence": 0.5}
MEMORY_MB = 1024
SMALL_LINES = 10_000_000  # for the other kinds,
SMALL_MEMORY_MB = 512  # with this limit
SPARK_SECONDS = 720
SPARK_LINES = 2_000_000  # On two cores, it does not finish N_LINES in that time.
COLUMNS = {"basket_column": "order", "item_column": "product"}


def _zipf(rng: np.random.Generator, n_values: int, shape: tuple[int, ...]) -> Any:
    popularity = 1 / np.arange(10, n_values + 10)
    return rng.choice(n_values, shape, p=popularity / popularity.sum())


def generate_season(season: int, n_orders: int, first_order: int) -> pl.DataFrame:
    """Each order has a pattern of products and some loose ones. Half of the patterns' popularity moves by season."""
    patterns = _zipf(np.random.default_rng(0), N_PRODUCTS, (N_PATTERNS, PATTERN_LENGTH))
    rng = np.random.default_rng(1 + season)
    shifts = rng.integers(2, size=n_orders) * season * N_PATTERNS // N_SEASONS
    pattern_ids = (_zipf(rng, N_PATTERNS, (n_orders,)) + shifts) % N_PATTERNS
    products = np.hstack([patterns[pattern_ids], _zipf(rng, N_PRODUCTS, (n_orders, N_LOOSE_PRODUCTS))])
    is_kept = rng.random(products.shape) < KEEP_PROBABILITY
    lines = pl.DataFrame({"order": first_order + is_kept.nonzero()[0], "product": products[is_kept]})
    return lines.with_columns(product=pl.format("SKU-{}", "product"))


def write_orders(path: Path, n_lines: int) -> None:
    n_orders = round(n_lines / MEAN_ORDER_LINES / N_SEASONS)
    with pq.ParquetWriter(path, generate_season(0, 1, 0).to_arrow().schema, compression="zstd") as file:
        for season in range(N_SEASONS):
            file.write_table(generate_season(season, n_orders, first_order=season * n_orders).to_arrow())


def _spark(path: Path) -> tuple[float, float, int]:
    """Return the seconds to group the lines, those to mine the cached baskets, and the number of rules."""
    from pyspark.ml.fpm import FPGrowth
    from pyspark.sql import SparkSession, functions

    os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
    settings: dict[str, Any] = {
        "spark.driver.memory": f"{psutil.virtual_memory().total // 2 >> 20}m",
        "spark.driver.host": "127.0.0.1",
        "spark.sql.shuffle.partitions": 2,  # FPGrowth repeats work for each partition, so it gets one for each core.
        "spark.ui.enabled": False,
        "spark.ui.showConsoleProgress": False,
    }
    with SparkSession.builder.master("local[2]").config(map=settings).getOrCreate() as spark:
        start = time.perf_counter()
        lines = spark.read.parquet(str(path))
        baskets = lines.groupBy("order").agg(functions.collect_set("product").alias("items")).select("items").cache()
        baskets.count()
        grouped = time.perf_counter()
        model = FPGrowth(minSupport=APRIORI["min_support"], minConfidence=APRIORI["min_confidence"]).fit(baskets)
        n_rules = len(model.associationRules.collect())
        return grouped - start, time.perf_counter() - grouped, n_rules


def _once(deployment: Any, work: Callable[[], Any]) -> Cost:
    return cost_of(deployment, work, repeats=1)


def _wait(api: Any, resource: str, entry: Any) -> Any:
    while entry["state"] in ("reading", "queued", "running"):
        entry = api.finish(resource, entry)
    assert not entry["error"], entry["error"]
    return entry


def _upload(api: Any, path: Path) -> Any:
    return _wait(api, "datasets", api.upload(path, **COLUMNS))


def _job(api: Any, kind: str, dataset: Any, memory_mb: int | None, **params: Any) -> Any:
    return _wait(api, "jobs", api.job(kind, dataset, {"max_memory_mb": memory_mb}, **params))["result"]


def _rules(api: Any, result: Any) -> pl.DataFrame:
    rules = pl.read_parquet(api.get(f"/v1/rulesets/{result['ruleset_id']}/export?format=parquet").content)
    assert rules.height
    return rules


def _large(path: Path) -> None:
    write_orders(path, N_LINES)
    with deployed(threads=1) as deployment:
        api = deployment.api
        upload = _once(deployment, partial(_upload, api, path))
        mine = partial(_job, api, "apriori", upload.result, **APRIORI)
        one_worker = _once(deployment, partial(mine, MEMORY_MB))
        deployment.add_worker()
        deployment.wait(n_workers=2)
        two_workers = _once(deployment, partial(mine, MEMORY_MB))

        day = io.BytesIO()
        generate_season(0, upload.result["n_rows"] // 365, first_order=upload.result["n_rows"] - 100).write_parquet(day)
        day_upload = _once(deployment, partial(api.upload, day.getvalue(), **COLUMNS))
        append = _once(
            deployment, partial(_job, api, "append", upload.result, None, dataset_ids=[day_upload.result["id"]])
        )

        # This is last, since the runner then keeps the whole data set.
        one_piece = _once(deployment, partial(mine, None))
        expected = _rules(api, one_piece.result)
        assert _rules(api, one_worker.result).equals(expected) and _rules(api, two_workers.result).equals(expected)

    costs = {
        "Upload of the Parquet file, on one thread": upload,
        f"apriori in {MEMORY_MB:,} MB, one worker of one thread": one_worker,
        f"apriori in {MEMORY_MB:,} MB, two such workers": two_workers,
        "apriori in one piece, on one thread": one_piece,
        "Upload of one more day": day_upload,
        "append of that day": append,
    }
    rows = [[name, cost.seconds, cost.megabytes] for name, cost in costs.items()]
    print_table(f"{N_LINES:,} order lines, {expected.height:,} rules", ["Work", "Seconds", "Runner's peak, MB"], rows)
    print(f"\nTwo workers are {one_worker.seconds / two_workers.seconds:.2f} times as fast as one.")

    _compare_with_spark(path, N_LINES, expected.height, upload.seconds, two_workers.seconds)


def _compare_with_spark(path: Path, n_lines: int, n_rules: int, upload_seconds: float, job_seconds: float) -> None:
    wait_until_idle()
    spark = run_in_subprocess(_spark, path, seconds=SPARK_SECONDS)
    if spark is None:
        print(f"Spark did not finish {n_lines:,} lines in {SPARK_SECONDS:,} seconds.")
        return
    group_seconds, mine_seconds, n_spark_rules = spark
    assert n_spark_rules == n_rules, n_spark_rules
    pairs = {
        "From stored baskets": (mine_seconds, job_seconds),
        "From the file": (group_seconds + mine_seconds, upload_seconds + job_seconds),
    }
    rows = [[name, theirs, ours, theirs / ours] for name, (theirs, ours) in pairs.items()]
    title = f"{n_lines:,} order lines and {n_rules:,} rules, beside PySpark's FPGrowth"
    print_table(title, ["Work", "Spark, s", "rulemine, s", "Ratio"], rows)


def _size_that_spark_finishes(path: Path) -> None:
    write_orders(path, SPARK_LINES)
    with deployed() as deployment:
        api = deployment.api
        upload = _once(deployment, partial(_upload, api, path))
        job = _once(deployment, partial(_job, api, "apriori", upload.result, None, **APRIORI))
        n_rules = _rules(api, job.result).height
    _compare_with_spark(path, SPARK_LINES, n_rules, upload.seconds, job.seconds)


def _other_kinds(path: Path) -> None:
    write_orders(path, SMALL_LINES)
    rows = []
    with deployed() as deployment:
        api = deployment.api
        dataset = _upload(api, path)
        ruleset = {"ruleset_id": _job(api, "apriori", dataset, None, **APRIORI)["ruleset_id"]}
        jobs = {
            "apriori": APRIORI,
            "significant": {},
            "findings": {},
            "recommender": {},
            "predict": ruleset,
            "evaluate": ruleset,
        }
        for kind, params in jobs.items():
            by_segment = _once(deployment, partial(_job, api, kind, dataset, SMALL_MEMORY_MB, **params))
            one_piece = _once(deployment, partial(_job, api, kind, dataset, None, **params))
            assert by_segment.result | {"ruleset_id": None} == one_piece.result | {"ruleset_id": None}
            rows.append([kind, one_piece.seconds, one_piece.megabytes, by_segment.seconds, by_segment.megabytes])
    header = ["Kind", "In one piece, s", "Peak, MB", f"In {SMALL_MEMORY_MB} MB, s", "Peak, MB"]
    print_table(f"{SMALL_LINES:,} order lines, on one worker of two threads", header, rows)


def main() -> None:
    with TemporaryDirectory() as folder:
        _other_kinds(Path(folder, "small.parquet"))
        _size_that_spark_finishes(Path(folder, "spark.parquet"))
        _large(Path(folder, "large.parquet"))
