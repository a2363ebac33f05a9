"""Frequent itemsets beside pyfim and rusket: the search alone, and the whole way from Python lists to a frame."""

from functools import partial
from typing import Any

import fim
import numpy as np
import polars as pl
import rusket
from scipy.sparse import csr_matrix

import core
from benchmarks.common import best_time, fimi, generate_baskets, geometric_mean, print_table, run_in_subprocess
from core.data.ragged import Ragged
from core.mining.itemsets import Keep, min_count_for

# A FIMI data set, a support, and the known number of frequent itemsets.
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
# A kind of generated baskets, their number, and a support.
GENERATED = [("dense", 50_000, 0.08), ("sparse", 300_000, 0.0002)]
# A FIMI data set and a min_count, for closed and maximal itemsets.
CONDENSED = [("mushroom", 8), ("connect", 33_779)]

PYFIM = ["fim.fpgrowth", "fim.eclat"]
RUSKET = ["rusket.fpgrowth", "rusket.eclat"]
Lists = list[list[int]]


def _time_peer(algorithm: str, lists: Lists, min_count: int) -> tuple[float, int]:
    """Return the time of one of a peer's algorithms, and how many itemsets it found."""
    package, name = algorithm.split(".")
    if package == "fim":
        # To pyfim, a negative support is a count, and the report "a" asks for counts.
        work = partial(getattr(fim, name), lists, supp=-min_count, report="a")
    else:
        offsets, items = core.Baskets.from_lists(lists).items
        matrix = csr_matrix((np.ones(len(items), bool), items, offsets))
        # Half a basket less, or rusket loses the itemsets that are exactly at the threshold.
        work = partial(getattr(rusket, name), matrix, (min_count - 0.5) / len(lists), use_colnames=False)
    seconds, found = best_time(work)
    return seconds, len(found)


def fastest(algorithms: list[str], lists: Lists, min_count: int) -> tuple[float, int]:
    """Return the time of a peer's best algorithm, and how many itemsets it found."""
    first = run_in_subprocess(_time_peer, algorithms[0], lists, min_count)
    assert first
    first_seconds, _ = first
    # An algorithm that is hopeless on these data is given up.
    timeout = 5 + 5 * first_seconds
    others = [run_in_subprocess(_time_peer, name, lists, min_count, seconds=timeout) for name in algorithms[1:]]
    return min(run for run in [first, *others] if run)


def compare_search(name: str, lists: Lists, support: float, expected: int | None = None) -> list[Any]:
    """Time the search for frequent itemsets in baskets that are encoded already, and return a row of the table."""
    min_count = min_count_for(support, None, len(lists))
    pyfim_seconds, _ = fastest(PYFIM, lists, min_count)
    rusket_seconds, n_rusket = fastest(RUSKET, lists, min_count)
    baskets = core.Baskets.from_lists(lists)
    seconds, found = best_time(lambda: core.frequent_itemsets(baskets, min_count=min_count))
    if len(found) != (expected or n_rusket):
        raise SystemExit(f"{name}: {len(found):,} itemsets, not {expected or n_rusket:,}")
    speedup = min(pyfim_seconds, rusket_seconds) / seconds
    return [name, str(support), len(found), pyfim_seconds, rusket_seconds, seconds, speedup]


def compare_lists_to_frame(name: str, lists: Lists, support: float) -> list[Any]:
    """Time the whole way from Python lists to a result that a user can hold, and return a row of the table."""
    min_count = min_count_for(support, None, len(lists))
    pyfim_seconds, _ = fastest(PYFIM, lists, min_count)

    def mine() -> pl.DataFrame:
        return core.frequent_itemsets(core.Baskets.from_lists(lists), min_count=min_count).to_polars()

    seconds, frame = best_time(mine)
    # pyfim leaves out the itemsets that are in every basket.
    ours = frame.filter(pl.col("count") < len(lists))
    theirs = _pyfim_frame(lists, min_count).cast(frame.schema)
    if ours.is_empty() or not _row_hashes(ours).equals(_row_hashes(theirs)):
        raise SystemExit(f"{name}: the itemsets or their counts are not pyfim's")
    return [name, str(support), len(frame), pyfim_seconds, seconds, pyfim_seconds / seconds]


def _pyfim_frame(lists: Lists, min_count: int) -> pl.DataFrame:
    """Return pyfim's itemsets as a frame. Polars is far slower at reading millions of tuples than `Ragged` is."""
    found = fim.fpgrowth(lists, supp=-min_count, report="a")
    itemsets = Ragged.from_lists(items for items, _ in found)
    return pl.DataFrame({"items": itemsets.to_series(), "count": [count for _, count in found]})


def _row_hashes(itemsets: pl.DataFrame) -> pl.Series:
    """Return a hash of each itemset with its count, such that the order of rows and of items does not matter."""
    return itemsets.with_columns(pl.col("items").list.sort()).hash_rows().sort()


def compare_condensed(name: str, min_count: int, keep: Keep) -> list[Any]:
    """Time the search for closed or maximal itemsets, and return a row of the table."""
    lists = fimi(name)
    options = {"target": keep[0], "supp": -min_count, "report": "a"}
    fpgrowth_seconds, theirs = best_time(lambda: fim.fpgrowth(lists, **options))
    eclat_seconds, _ = best_time(lambda: fim.eclat(lists, **options))
    pyfim_seconds = min(fpgrowth_seconds, eclat_seconds)
    baskets = core.Baskets.from_lists(lists)
    seconds, found = best_time(lambda: core.frequent_itemsets(baskets, min_count=min_count, keep=keep))
    # pyfim leaves out the itemset that is in every basket.
    ours = {(frozenset(items), count) for items, count in found if count < len(lists)}
    if ours != {(frozenset(items), count) for items, count in theirs}:
        raise SystemExit(f"{name}: the {keep} itemsets are not pyfim's")
    return [name, keep, len(found), pyfim_seconds, seconds, pyfim_seconds / seconds]


def print_with_mean(title: str, header: list[str], rows: list[list[Any]]) -> None:
    """Print a table whose last column is a ratio, with the geometric mean of that column below it."""
    blanks = [""] * (len(header) - 2)
    mean = geometric_mean(row[-1] for row in rows)
    print_table(title, header, [*rows, ["Geometric mean", *blanks, mean]])


def report_search() -> None:
    header = ["Data", "Support", "Itemsets", "pyfim, s", "rusket, s", "rulemine, s", "Times the best peer's speed"]
    rows = [compare_search(name, fimi(name), support, expected) for name, support, expected in CASES]
    print_with_mean("Frequent itemsets", header, rows)

    rows = [compare_search(name, fimi(name), support) for name, support in OTHER_SUPPORTS]
    for kind, n_baskets, support in GENERATED:
        rows.append(compare_search(f"generated {kind}", generate_baskets(kind, n_baskets), support))
    print_with_mean("Other supports and data", header, rows)


def report_lists_to_frame() -> None:
    header = ["Data", "Support", "Itemsets", "pyfim, s", "rulemine, s", "Times its speed"]
    rows = [compare_lists_to_frame(name, fimi(name), support) for name, support, _ in CASES]
    print_with_mean("From lists to a frame", header, rows)

    rows = [compare_lists_to_frame(name, fimi(name), support) for name, support in OTHER_SUPPORTS]
    print_with_mean("From lists to a frame, at other supports", header, rows)


def report_condensed() -> None:
    header = ["Data", "Keep", "Itemsets", "pyfim, s", "rulemine, s", "Times its speed"]
    rows = [compare_condensed(name, min_count, keep) for name, min_count in CONDENSED for keep in ("closed", "maximal")]
    print_table("Closed and maximal itemsets", header, rows)


def main() -> None:
    report_search()
    report_lists_to_frame()
    report_condensed()
