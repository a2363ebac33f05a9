"""Two threads beside one, and two one-thread workers beside one."""

import hashlib
from collections.abc import Callable
from functools import partial
from typing import Any

import core
from benchmarks.common import ORDERS, RETAIL, best_time, data_file, generated, print_table, read, run_job
from benchmarks.deployed import cost_of, deployed
from core.budget import Budget
from tests.client import ok


def _hash(threads: int) -> None:
    """Work that shares nothing, to show what a second core is worth on this machine just now."""
    Budget(threads).map(lambda block: hashlib.sha3_512(block).digest(), [bytes(1 << 22)] * 100, "hashing")


def _one_and_two(work: Callable[..., Any]) -> list[float]:
    """The runs take turns, since a shared machine's speed drifts."""
    rounds = [[best_time(partial(work, threads=threads), 1)[0] for threads in (1, 2)] for _ in range(5)]
    return [min(times) for times in zip(*rounds, strict=True)]


def _threads() -> list[list[Any]]:
    dense, sparse = (core.Baskets.from_lists(generated(kind, 600_000)) for kind in ("dense", "sparse"))
    retail = read(data_file(RETAIL), **ORDERS)
    searches: dict[str, Callable[..., Any]] = {
        "Frequent itemsets, generated dense": partial(core.frequent_itemsets, dense, min_count=18_000),
        "Frequent itemsets, generated sparse": partial(core.frequent_itemsets, sparse, min_count=100),
        "Closed itemsets, generated dense": partial(core.frequent_itemsets, dense, min_count=36_000, keep="closed"),
        "`significant`, online-retail": partial(run_job, "significant", retail),
        "`top_rules`, online-retail": partial(run_job, "top_rules", retail, k=10_000, by="fisher"),
        "For comparison: hashing": _hash,
    }
    times = {name: _one_and_two(work) for name, work in searches.items()}
    return [[name, one, two, one / two] for name, (one, two) in times.items()]


def _workers() -> list[list[Any]]:
    with deployed(threads=1, concurrency=1) as deployment:
        api = deployment.api
        adult, baskets = api.upload(data_file("tables/adult.csv")), api.upload(data_file("fimi/T10I4D100K.dat"))
        job = {"kind": "train", "dataset_id": adult["id"], "params": {"target": "class"}}
        works: dict[str, Callable[[], Any]] = {
            "`significant` in 8 shards": partial(api.run, "significant", baskets, max_antecedent_length=2, shards=8),
            "Cross-validation in 11 folds": partial(api.run, "train", adult, target="class", folds=11),
            "A batch of 12": lambda: api.finish(
                "batches", ok(api.post("/v1/batches", json={"job": job, "grid": {"seed": list(range(12))}}))
            ),
        }
        alone = [cost_of(deployment, work, 2).seconds for work in works.values()]
        deployment.add_worker()
        deployment.wait(2)
        paired = [cost_of(deployment, work, 2).seconds for work in works.values()]
    return [[name, one, two, one / two] for name, one, two in zip(works, alone, paired, strict=True)]


def main() -> None:
    print_table("Two threads", ["Search", "One, s", "Two, s", "Times the speed"], _threads())
    print_table("Two workers of one thread", ["Work", "One, s", "Two, s", "Times the speed"], _workers())
