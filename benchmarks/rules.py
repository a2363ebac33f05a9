"""Rules until they can be queried in Postgres, beside pyfim making them in memory; and pages of them."""

import resource
from functools import partial
from typing import Any

import fim

from benchmarks.common import best_time, data_file, fimi, geometric_mean, isolated, print_table
from benchmarks.deployed import cost_of, deployed, settle

CASES = [
    ("T10I4D100K", 10, 0.5, 657_871),
    ("chess", 1918, 0.9, 1_592_866),
    ("retail", 5, 0.5, 6_594_155),
    ("BMS-WebView-2", 16, 0.8, 8_005_494),
]
PAGE = {"min_confidence": 0.9, "min_count": 17, "sort": "-leverage", "limit": 100}


def _peer(algorithm: str, name: str, count: int, confidence: float) -> tuple[float, float, int]:
    options = {"target": "r", "supp": -count, "conf": 100 * confidence, "mode": "o", "zmin": 2, "report": "aC"}
    seconds, found = best_time(partial(getattr(fim, algorithm), fimi(name), **options), repeats=2)
    return seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024, len(found)


def _compare(deployment: Any, name: str, count: int, confidence: float, expected: int) -> tuple[list[Any], Any]:
    api, dataset = deployment.api, deployment.api.upload(data_file(f"fimi/{name}.dat"))
    ours = cost_of(deployment, lambda: api.run("apriori", dataset, min_count=count, min_confidence=confidence))
    settle()
    runs = (isolated(_peer, algorithm, name, count, confidence) for algorithm in ("fpgrowth", "eclat"))
    seconds, megabytes, n_rules = min(filter(None, runs))
    if {n_rules, ours.result["n_rules"]} != {expected}:
        raise SystemExit(f"{name}: {ours.result['n_rules']:,} rules, and pyfim {n_rules:,}, not {expected:,}")
    row = [name, expected, seconds, ours.seconds, ours.seconds / seconds]
    return [*row, megabytes, ours.megabytes, ours.megabytes / megabytes], ours.result


def _pages(api: Any, largest: Any) -> list[list[Any]]:
    dataset = api.upload(data_file("fimi/BMS-WebView-2.dat"))
    rows = []
    for mined in (api.run("apriori", dataset, min_count=16, min_confidence=0.8, max_length=6), largest):
        settle()
        cold, warm = (best_time(partial(api.rules, mined, **PAGE), repeats)[0] for repeats in (1, 5))
        rows.append([mined["n_rules"], cold, warm, 1e9 * warm / mined["n_rules"]])
    return rows


def main() -> None:
    with deployed() as deployment:
        rows, results = zip(*(_compare(deployment, *case) for case in CASES), strict=True)
        header = ["Data", "Rules", "pyfim, s", "rulemine, s", "Ratio", "pyfim, MB", "rulemine, MB", "Ratio"]
        mean = ["Geometric mean", "", "", "", geometric_mean(row[4] for row in rows), "", "", ""]
        print_table("Stored rules", header, [*rows, mean])
        header = ["Rules", "First, s", "Warm, s", "Warm, ns a rule"]
        print_table("A filtered, sorted page", header, _pages(deployment.api, results[-1]))
