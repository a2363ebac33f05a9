"""Frequent itemsets, from baskets in memory to every itemset with its count, beside pyfim and rusket."""

from functools import partial
from typing import Any

import fim
import numpy as np
import rusket
from scipy.sparse import csr_matrix

import core
from benchmarks.common import best_time, fimi, generated, geometric_mean, isolated, print_table
from core.mining.itemsets import Keep, min_count_for

CASES = [
    ("chess", 0.5, 1_272_932),
    ("mushroom", 0.05, 3_755_511),
    ("connect", 0.8, 533_975),
    ("retail", 0.0001, 240_852),
    ("T10I4D100K", 0.0002, 129_875),
    ("BMS-WebView-1", 0.0006, 461_521),
    ("BMS-WebView-2", 0.0002, 1_316_614),
]


OTHER_SUPPORTS = [("chess", 0.65), ("mushroom", 0.15), ("connect", 0.9), ("retail", 0.001), ("T10I4D100K", 0.002)]
GENERATED = [("dense", 50_000, 0.08), ("sparse", 300_000, 0.0002)]
CONDENSED = [("mushroom", 8), ("connect", 33_779)]


def _peer(algorithm: str, lists: list[list[int]], min_count: int) -> tuple[float, int]:
    package, name = algorithm.split(".")
    if package == "fim":
        work = partial(getattr(fim, name), lists, supp=-min_count, report="a")
    else:
        offsets, items = core.Baskets.from_lists(lists).items
        matrix = csr_matrix((np.ones(len(items), bool), items, offsets))
        # Half a basket less, or rusket loses the itemsets that are exactly at the threshold.
        work = partial(getattr(rusket, name), matrix, (min_count - 0.5) / len(lists), use_colnames=False)
    seconds, found = best_time(work)
    return seconds, len(found)


def fastest(algorithms: list[str], lists: list[list[int]], min_count: int) -> tuple[float, int]:
    """The time of a peer's best algorithm, and how many itemsets it found."""
    first = isolated(_peer, algorithms[0], lists, min_count)
    assert first
    # One that is hopeless on these data is given up.
    others = (isolated(_peer, name, lists, min_count, seconds=5 + 5 * first[0]) for name in algorithms[1:])
    return min([first, *filter(None, others)])


def compare(name: str, lists: list[list[int]], support: float, expected: int | None = None) -> list[Any]:
    min_count = min_count_for(support, None, len(lists))
    pyfim, _ = fastest(["fim.fpgrowth", "fim.eclat"], lists, min_count)
    rust, n_rusket = fastest(["rusket.fpgrowth", "rusket.eclat"], lists, min_count)
    baskets = core.Baskets.from_lists(lists)
    ours, found = best_time(lambda: core.frequent_itemsets(baskets, min_count=min_count))
    if len(found) != (expected or n_rusket):
        raise SystemExit(f"{name}: {len(found):,} itemsets, not {expected or n_rusket:,}")
    return [name, str(support), len(found), pyfim, rust, ours, min(pyfim, rust) / ours]


def condensed(name: str, min_count: int, keep: Keep) -> list[Any]:
    lists = fimi(name)
    runs = [
        best_time(partial(work, lists, target=keep[0], supp=-min_count, report="a"))
        for work in (fim.fpgrowth, fim.eclat)
    ]
    baskets, peer = core.Baskets.from_lists(lists), min(seconds for seconds, _ in runs)
    ours, found = best_time(lambda: core.frequent_itemsets(baskets, min_count=min_count, keep=keep))
    # pyfim leaves out the itemset that is in every basket.
    if {(frozenset(i), n) for i, n in found if n < len(lists)} != {(frozenset(i), n) for i, n in runs[0][1]}:
        raise SystemExit(f"{name}: the {keep} itemsets are not pyfim's")
    return [name, keep, len(found), peer, ours, peer / ours]


def report(title: str, rows: list[list[Any]]) -> None:
    header = ["Data", "Support", "Itemsets", "pyfim, s", "rusket, s", "rulemine, s", "Times the best peer's speed"]
    print_table(title, header, [*rows, ["Geometric mean", *[""] * 5, geometric_mean(row[-1] for row in rows)]])


def main() -> None:
    report("Frequent itemsets", [compare(name, fimi(name), support, count) for name, support, count in CASES])
    others = [compare(name, fimi(name), support) for name, support in OTHER_SUPPORTS]
    others += [compare(f"generated {kind}", generated(kind, size), support) for kind, size, support in GENERATED]
    report("Other supports and data", others)
    rows = [condensed(name, min_count, keep) for name, min_count in CONDENSED for keep in ("closed", "maximal")]
    header = ["Data", "Keep", "Itemsets", "pyfim, s", "rulemine, s", "Times its speed"]
    print_table("Closed and maximal itemsets", header, rows)
