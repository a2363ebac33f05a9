"""The hundred best rules by Fisher's p, of up to three conditions, beside kingfisher-bnb."""

import math
from collections.abc import Sequence
from functools import partial
from itertools import combinations
from typing import Any, NamedTuple

import kingfisher_bnb
import numpy as np
from scipy.stats import hypergeom

from benchmarks.common import best_time, data_file, geometric_mean, print_table, read, run_job
from core.data.ragged import Ragged
from core.kernels import Array

FILES = ["fimi/mushroom.dat", "fimi/chess.dat", "real/groceries.csv", "fimi/T10I4D100K.dat", "fimi/BMS-WebView-1.dat"]


class Comparison(NamedTuple):
    """A row of the table."""

    name: str
    peer_seconds: float
    our_seconds: float
    speedup: float
    same_p_values: str


def _is_redundant(rule: Any, baskets: Ragged) -> bool:
    """Whether a rule of Kingfisher's has a p-value no better than that of a rule with a part of its antecedent."""
    item_ids = np.arange(baskets.values.max() + 1)
    has_item = {item: baskets.contains_any(item_ids == item) for item in (*rule.antecedent, rule.consequent)}
    has_consequent = has_item[rule.consequent]

    def log_p(antecedent: Sequence[int]) -> float:
        has_antecedent = np.logical_and.reduce([has_item[item] for item in antecedent])
        n_both = (has_antecedent & has_consequent).sum()
        return hypergeom.logsf(n_both - 1, M=baskets.size, n=has_consequent.sum(), N=has_antecedent.sum())

    lengths = range(1, len(rule.antecedent))
    subsets = [subset for length in lengths for subset in combinations(rule.antecedent, length)]
    best_log_p = min(map(log_p, subsets), default=0)
    return best_log_p <= rule.measure_value * (1 - 1e-9)


def _have_same_values(our_log_p: Array, peer_log_p: Array) -> bool:
    """Whether each list has every value of the other, as deep as both lists go.

    Kingfisher lists one of two mirrored rules, and some redundant ones, so the two lists end at different depths.
    """
    cutoff = min(our_log_p.max(), peer_log_p.max()) * (1 + 1e-7)
    ours = our_log_p[our_log_p < cutoff]
    peers = peer_log_p[peer_log_p < cutoff]
    is_close = np.isclose(ours[:, None], peers, rtol=1e-6)
    return bool(is_close.any(axis=0).all() and is_close.any(axis=1).all())


def compare(path: str) -> Comparison:
    dataset = read(data_file(path))
    baskets = dataset.baskets.items
    max_item_id = len(dataset.baskets.names) - 1
    # q is the number of rules, l_max counts the consequent too, and t_type=1 asks for positive rules.
    run_peer = partial(kingfisher_bnb.find_rules_from_data, baskets.to_lists(), max_item_id, q=100, l_max=4, t_type=1)
    peer_seconds, peer_rules = best_time(run_peer, repeats=1)
    our_seconds, outcome = best_time(lambda: run_job("top_rules", dataset, by="fisher"))

    assert outcome.ruleset
    our_log_p = outcome.ruleset.chunk(0).columns["log10_p"] * math.log(10)
    peer_log_p = np.array([rule.measure_value for rule in peer_rules if not _is_redundant(rule, baskets)])
    return Comparison(
        name=path.split("/")[1],
        peer_seconds=peer_seconds,
        our_seconds=our_seconds,
        speedup=peer_seconds / our_seconds,
        same_p_values="yes" if _have_same_values(our_log_p, peer_log_p) else "NO",
    )


def main() -> None:
    rows = [compare(path) for path in FILES]
    mean_row = ["Geometric mean", "", "", geometric_mean(row.speedup for row in rows), ""]
    header = ["Data", "kingfisher-bnb, s", "rulemine, s", "Times its speed", "Same p-values"]
    print_table("Top rules", header, [*rows, mean_row])
