"""The library, from a pandas frame of order lines to a frame of rules, beside rusket and mlxtend."""

import subprocess
import sys
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import rusket
from mlxtend import frequent_patterns
from mlxtend.preprocessing import TransactionEncoder

import rulemine
from benchmarks.common import best_time, fimi, geometric_mean, print_table, run_in_subprocess
from core.mining.itemsets import min_count_for

# A FIMI data set, a support and a confidence. The supports are high enough for mlxtend to finish.
CASES = [
    ("chess", 0.8, 0.9),
    ("mushroom", 0.3, 0.9),
    ("connect", 0.95, 0.99),
    ("retail", 0.001, 0.5),
    ("T10I4D100K", 0.002, 0.5),
    ("BMS-WebView-1", 0.001, 0.5),
    ("BMS-WebView-2", 0.002, 0.5),
]
PEER_MEASURES = ["support", "confidence", "lift", "leverage", "conviction"]  # those that we give by default
# The peers compare rounded quotients, so a rule that is exactly at the confidence may fall on either side.
TOLERANCE = 1e-9

Miner = Callable[[pd.DataFrame, float, float], Any]  # takes order lines, a support and a confidence


def order_lines(name: str) -> pd.DataFrame:
    """A FIMI data set as a shop would export it, with numbers for orders and text for products."""
    baskets = fimi(name)
    orders = np.repeat(np.arange(len(baskets)), [len(basket) for basket in baskets])
    return pd.DataFrame({"order": orders, "product": [f"P{item}" for basket in baskets for item in basket]})


def with_rulemine(lines: pd.DataFrame, support: float, confidence: float, as_pandas: bool = False) -> Any:
    orders = rulemine.read(lines, basket_column="order", item_column="product")
    rules = rulemine.mine(
        orders, "apriori", min_support=support, min_confidence=confidence, max_consequent_length=None, progress=False
    )
    return rules.to_pandas() if as_pandas else rules.to_polars()


def with_rusket(lines: pd.DataFrame, support: float, confidence: float, method: str) -> Any:
    one_hot = rusket.from_transactions(lines, transaction_col="order", item_col="product")
    itemsets = rusket.mine(one_hot, min_support=support, method=method)
    return rusket.association_rules(
        itemsets, num_itemsets=len(one_hot), min_threshold=confidence, return_metrics=PEER_MEASURES
    )


def with_mlxtend(lines: pd.DataFrame, support: float, confidence: float) -> Any:
    baskets = lines.groupby("order")["product"].agg(list).tolist()
    encoder = TransactionEncoder()
    matrix = encoder.fit(baskets).transform(baskets, sparse=True)
    one_hot = pd.DataFrame.sparse.from_spmatrix(matrix, columns=encoder.columns_)
    itemsets = frequent_patterns.fpgrowth(one_hot, min_support=support, use_colnames=True)
    return frequent_patterns.association_rules(itemsets, min_threshold=confidence, return_metrics=PEER_MEASURES)


def time_miner(miner: Miner, repeats: int, name: str, support: float, confidence: float) -> tuple[float, int]:
    """Return the miner's time, and how many rules it found."""
    warnings.simplefilter("ignore")
    lines = order_lines(name)
    n_orders = lines["order"].nunique()
    # Half a basket less, or the peers lose the itemsets that are exactly at the threshold.
    support = (min_count_for(support, None, n_orders) - 0.5) / n_orders
    seconds, rules = best_time(partial(miner, lines, support, confidence - TOLERANCE), repeats)
    return seconds, len(rules)


def compare(name: str, support: float, confidence: float) -> list[Any]:
    """Time each miner in a process of its own, and return a row of the table."""
    miners: dict[str, tuple[Miner, int]] = {
        "rulemine": (with_rulemine, 5),
        "rulemine to pandas": (partial(with_rulemine, as_pandas=True), 5),
        "rusket fpgrowth": (partial(with_rusket, method="fpgrowth"), 3),
        "rusket eclat": (partial(with_rusket, method="eclat"), 3),
        "mlxtend": (with_mlxtend, 1),
    }
    seconds = {}
    rule_counts = {}
    for title, (miner, repeats) in miners.items():
        timed = run_in_subprocess(time_miner, miner, repeats, name, support, confidence)
        assert timed
        seconds[title], rule_counts[title] = timed
    if len(set(rule_counts.values())) > 1 or not rule_counts["rulemine"]:
        raise SystemExit(f"{name}: the numbers of rules differ: {rule_counts}")
    ours = seconds["rulemine"]
    best_rusket = min(seconds["rusket fpgrowth"], seconds["rusket eclat"])
    times = [best_rusket, seconds["mlxtend"], ours, seconds["rulemine to pandas"]]
    return [name, f"{support}, {confidence}", rule_counts["rulemine"], *times, best_rusket / ours, times[1] / ours]


def time_import() -> float:
    code = "import time; start = time.perf_counter(); import rulemine; print(time.perf_counter() - start)"
    return min(float(subprocess.check_output([sys.executable, "-c", code])) for _ in range(3))


def main() -> None:
    header = ["Data", "Support, confidence", "Rules", "rusket, s", "mlxtend, s", "rulemine, s", "To pandas, s"]
    header += ["Times rusket's speed", "Times mlxtend's"]
    rows = [compare(name, support, confidence) for name, support, confidence in CASES]
    means = [geometric_mean(row[-2] for row in rows), geometric_mean(row[-1] for row in rows)]
    blanks = [""] * (len(header) - 3)
    print_table("From a frame of order lines to a frame of rules", header, [*rows, ["Geometric mean", *blanks, *means]])
    print(f"\n`import rulemine` takes {time_import():.3f} s.")
