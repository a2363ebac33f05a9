"""Two threads beside one, and two one-thread workers beside one."""

import hashlib
from collections.abc import Callable
from functools import partial
from typing import Any

import core
from benchmarks.common import ORDERS, RETAIL, best_time, data_file, generate_baskets, print_table, read, run_job
from benchmarks.deployed import cost_of, deployed
from core.budget import Budget
from tests.client import ok

N_ROUNDS = 5
N_GENERATED_BASKETS = 600_000


def _hash_blocks(threads: int) -> None:
    """Work that shares nothing, to show what a second core is worth on this machine during the run."""
    blocks = [bytes(4 * 2**20)] * 100
    Budget(threads).map(lambda block: hashlib.sha3_512(block).digest(), blocks, "hashing")


def _best_time_by_threads(work: Callable[..., Any]) -> dict[int, float]:
    """The best time with one thread and with two. The runs take turns, since a shared machine's speed drifts."""
    times: dict[int, list[float]] = {1: [], 2: []}
    for _ in range(N_ROUNDS):
        for threads in times:
            times[threads].append(best_time(partial(work, threads=threads), repeats=1)[0])
    return {threads: min(seconds) for threads, seconds in times.items()}


def _compare_threads() -> list[list[Any]]:
    dense = core.Baskets.from_lists(generate_baskets("dense", N_GENERATED_BASKETS))
    sparse = core.Baskets.from_lists(generate_baskets("sparse", N_GENERATED_BASKETS))
    retail = read(data_file(RETAIL), **ORDERS)
    searches: dict[str, Callable[..., Any]] = {
        "Frequent itemsets, generated dense": partial(core.frequent_itemsets, dense, min_count=18_000),
        "Frequent itemsets, generated sparse": partial(core.frequent_itemsets, sparse, min_count=100),
        "Closed itemsets, generated dense": partial(core.frequent_itemsets, dense, min_count=36_000, keep="closed"),
        "`significant`, online-retail": partial(run_job, "significant", retail),
        "`top_rules`, online-retail": partial(run_job, "top_rules", retail, k=10_000, by="fisher"),
        "For comparison: hashing": _hash_blocks,
    }
    rows = []
    for name, search in searches.items():
        seconds = _best_time_by_threads(search)
        rows.append([name, seconds[1], seconds[2], seconds[1] / seconds[2]])
    return rows


def _run_batch(api: Any, dataset: Any) -> Any:
    """Train with twelve seeds as one batch, and wait for it."""
    job = {"kind": "train", "dataset_id": dataset["id"], "params": {"target": "class"}}
    batch = ok(api.post("/v1/batches", json={"job": job, "grid": {"seed": list(range(12))}}))
    return api.finish("batches", batch)


def _compare_workers() -> list[list[Any]]:
    with deployed(threads=1, concurrency=1) as deployment:
        api = deployment.api
        adult = api.upload(data_file("tables/adult.csv"))
        baskets = api.upload(data_file("fimi/T10I4D100K.dat"))
        jobs: dict[str, Callable[[], Any]] = {
            "`significant` in 8 shards": partial(api.run, "significant", baskets, max_antecedent_length=2, shards=8),
            "Cross-validation in 11 folds": partial(api.run, "train", adult, target="class", folds=11),
            "A batch of 12": partial(_run_batch, api, adult),
        }
        with_one = {name: cost_of(deployment, job, repeats=2).seconds for name, job in jobs.items()}
        deployment.add_worker()
        deployment.wait(2)
        with_two = {name: cost_of(deployment, job, repeats=2).seconds for name, job in jobs.items()}
    return [[name, with_one[name], with_two[name], with_one[name] / with_two[name]] for name in jobs]


def main() -> None:
    print_table("Two threads", ["Search", "One, s", "Two, s", "Times the speed"], _compare_threads())
    print_table("Two workers of one thread", ["Work", "One, s", "Two, s", "Times the speed"], _compare_workers())
