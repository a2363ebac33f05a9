"""The hundred best rules by Fisher's p, of up to three conditions, beside kingfisher-bnb."""

import math
from collections.abc import Sequence
from itertools import combinations
from typing import Any

import kingfisher_bnb
import numpy as np
from scipy.stats import hypergeom

from benchmarks.common import best_time, data_file, geometric_mean, print_table, read, run_job
from core.data.ragged import Ragged

FILES = ["fimi/mushroom.dat", "fimi/chess.dat", "real/groceries.csv", "fimi/T10I4D100K.dat", "fimi/BMS-WebView-1.dat"]


def _is_redundant(rule: Any, baskets: Ragged) -> bool:
    def log_p(antecedent: Sequence[int]) -> float:
        x = np.logical_and.reduce([holders[item] for item in antecedent])
        return hypergeom.logsf((x & y).sum() - 1, len(x), y.sum(), x.sum())

    ids = np.arange(baskets.values.max() + 1)
    holders = {item: baskets.contains_any(ids == item) for item in (*rule.antecedent, rule.consequent)}
    y, lengths = holders[rule.consequent], range(1, len(rule.antecedent))
    shorter = (log_p(part) for length in lengths for part in combinations(rule.antecedent, length))
    return min(shorter, default=0) <= rule.measure_value * (1 - 1e-9)


def compare(name: str) -> list[Any]:
    dataset = read(data_file(name))
    lists, n_items = dataset.baskets.items.to_lists(), len(dataset.baskets.names)
    theirs, rules = best_time(
        lambda: kingfisher_bnb.find_rules_from_data(lists, n_items - 1, q=100, l_max=4, t_type=1), 1
    )
    ours, outcome = best_time(lambda: run_job("top_rules", dataset, by="fisher"))
    assert outcome.ruleset
    found = outcome.ruleset.chunk(0).columns["log10_p"] * math.log(10)
    expected = np.array([rule.measure_value for rule in rules if not _is_redundant(rule, dataset.baskets.items)])
    # Kingfisher lists one of two mirrored rules, and some redundant ones, so the two lists end at different depths.
    end = min(found.max(), expected.max()) * (1 + 1e-7)
    same = np.isclose(found[found < end, None], expected[expected < end], rtol=1e-6)
    return [
        name.split("/")[1],
        theirs,
        ours,
        theirs / ours,
        "yes" if same.any(axis=0).all() and same.any(axis=1).all() else "NO",
    ]


def main() -> None:
    rows = [compare(name) for name in FILES]
    header = ["Data", "kingfisher-bnb, s", "rulemine, s", "Times its speed", "Same p-values"]
    print_table("Top rules", header, [*rows, ["Geometric mean", "", "", geometric_mean(row[3] for row in rows), ""]])
