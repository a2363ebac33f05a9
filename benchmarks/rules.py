"""The time until mined rules can be queried in Postgres, beside pyfim mining in memory; and the time of a query."""

import resource
from functools import partial
from typing import Any, NamedTuple

import fim

from benchmarks.common import best_time, data_file, fimi, geometric_mean, print_table, run_in_subprocess
from benchmarks.deployed import Cost, cost_of, deployed, wait_until_idle


class Case(NamedTuple):
    name: str  # of a FIMI data set
    min_count: int
    min_confidence: float
    n_rules: int  # what both programs must find


CASES = [
    Case("T10I4D100K", min_count=10, min_confidence=0.5, n_rules=657_871),
    Case("chess", min_count=1918, min_confidence=0.9, n_rules=1_592_866),
    Case("retail", min_count=5, min_confidence=0.5, n_rules=6_594_155),
    Case("BMS-WebView-2", min_count=16, min_confidence=0.8, n_rules=8_005_494),
]
PAGE_QUERY = {"min_confidence": 0.9, "min_count": 17, "sort": "-leverage", "limit": 100}


def _run_pyfim(algorithm: str, case: Case) -> Cost:
    """The cost of one of pyfim's algorithms, with its number of rules as the result. It needs a process of its own."""
    mine = partial(
        getattr(fim, algorithm),
        fimi(case.name),
        target="r",  # rules
        supp=-case.min_count,  # a negative support is a count
        conf=100 * case.min_confidence,
        mode="o",  # a rule's support is that of both its sides
        zmin=2,  # no empty antecedents
        report="aC",  # the count and the confidence
    )
    seconds, rules = best_time(mine, repeats=2)
    peak_kilobytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return Cost(seconds, megabytes=peak_kilobytes / 1024, result=len(rules))


def _measure(deployment: Any, case: Case) -> tuple[Cost, Cost]:
    """Return our cost, and that of the faster of pyfim's algorithms."""
    api = deployment.api
    dataset = api.upload(data_file(f"fimi/{case.name}.dat"))
    mine = partial(api.run, "apriori", dataset, min_count=case.min_count, min_confidence=case.min_confidence)
    ours = cost_of(deployment, mine)
    wait_until_idle()
    peer_runs = [run_in_subprocess(_run_pyfim, algorithm, case) for algorithm in ("fpgrowth", "eclat")]
    peer = min(run for run in peer_runs if run is not None)

    n_rules = ours.result["n_rules"]
    if n_rules != case.n_rules or peer.result != case.n_rules:
        raise SystemExit(f"{case.name}: {n_rules:,} rules, and pyfim {peer.result:,}, not {case.n_rules:,}")
    return ours, peer


def _time_pages(api: Any, largest_result: Any) -> list[list[Any]]:
    """Time a query on the largest rule set, and on a smaller one from the same data."""
    dataset = api.upload(data_file("fimi/BMS-WebView-2.dat"))
    smaller_result = api.run("apriori", dataset, min_count=16, min_confidence=0.8, max_length=6)
    rows = []
    for result in (smaller_result, largest_result):
        wait_until_idle()
        query = partial(api.rules, result, **PAGE_QUERY)
        first_seconds, _ = best_time(query, repeats=1)
        warm_seconds, _ = best_time(query, repeats=5)
        nanoseconds_per_rule = 1e9 * warm_seconds / result["n_rules"]
        rows.append([result["n_rules"], first_seconds, warm_seconds, nanoseconds_per_rule])
    return rows


def main() -> None:
    with deployed() as deployment:
        rows: list[list[Any]] = []
        time_ratios = []
        results = []
        for case in CASES:
            ours, peer = _measure(deployment, case)
            time_ratio = ours.seconds / peer.seconds
            memory_cells = [peer.megabytes, ours.megabytes, ours.megabytes / peer.megabytes]
            rows.append([case.name, case.n_rules, peer.seconds, ours.seconds, time_ratio, *memory_cells])
            time_ratios.append(time_ratio)
            results.append(ours.result)
        rows.append(["Geometric mean", "", "", "", geometric_mean(time_ratios), "", "", ""])
        header = ["Data", "Rules", "pyfim, s", "rulemine, s", "Ratio", "pyfim, MB", "rulemine, MB", "Ratio"]
        print_table("Stored rules", header, rows)

        header = ["Rules", "First, s", "Warm, s", "Warm, ns a rule"]
        print_table("A filtered, sorted page", header, _time_pages(deployment.api, largest_result=results[-1]))
