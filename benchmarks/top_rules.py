"""The hundred best rules by Fisher's p, of up to three conditions, beside kingfisher-bnb."""

import math
from typing import Any

import kingfisher_bnb
import numpy as np

from benchmarks.common import best_time, data_file, geometric_mean, print_table, read, run_job

FILES = ["fimi/mushroom.dat", "fimi/chess.dat", "real/groceries.csv", "fimi/T10I4D100K.dat", "fimi/BMS-WebView-1.dat"]


def compare(name: str) -> list[Any]:
    dataset = read(data_file(name))
    lists, n_items = dataset.baskets.items.to_lists(), len(dataset.baskets.names)
    theirs, rules = best_time(
        lambda: kingfisher_bnb.find_rules_from_data(lists, n_items - 1, q=100, l_max=4, t_type=1), 1
    )
    ours, outcome = best_time(lambda: run_job("top_rules", dataset, by="fisher"))
    assert outcome.ruleset
    # Kingfisher lists one of two mirrored rules, so its hundred reach further down.
    found, expected = (
        outcome.ruleset.chunk(0).columns["log10_p"] * math.log(10),
        np.array([r.measure_value for r in rules]),
    )
    same = np.isclose(found[:, None], expected[expected <= found.max() * (1 - 1e-7)], rtol=1e-6)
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
