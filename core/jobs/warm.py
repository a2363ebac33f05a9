"""Compiling the kernels, or loading them from Numba's cache, ahead of the requests that need them."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from core.budget import Budget
from core.data.items import product_item
from core.data.partitions import LocalPasses, Partitions
from core.data.ragged import Ragged
from core.data.reading.text_codes import factorize
from core.data.vocabulary import Vocabulary
from core.jobs import KINDS
from core.jobs.examples import FILES, example_dataset, run_in_memory
from core.jobs.kind import Kind
from core.rules.decision import add_up, softmax
from core.rules.matching import build_trie, match
from core.rules.query import Filter, find_page
from core.rules.recommend import Recommending, recommend
from core.rules.ruleset import COUNTS, Rules, RuleSet, RuleSetInfo
from core.rules.storage import read_rules, rules_chunk
from core.rules.summing import WeightIndex


def warm_reading() -> None:
    for name in FILES:
        example_dataset(name)
    factorize(pl.Series(["a"]))  # which only a long file needs


def warm_kind(kind: Kind[Any]) -> None:
    for name, params in kind.examples:
        _, options = FILES[name]
        outcome = run_in_memory(kind, example_dataset(name), params, Budget(), options=options)
        # Outputs and chunks of rules are made only when they are read.
        list(outcome.output or ())
        if outcome.ruleset:
            rules_chunk(outcome.ruleset.load_chunk(0))
    if kind.by_segment:
        _warm_by_segment(kind)


def _warm_by_segment(kind: Kind[Any]) -> None:
    """A job that goes by segment has no memory to spare for compiling."""
    assert kind.by_segment
    for name, params in kind.examples:
        checked = kind.params(**params)
        if FILES[name][1].item_column and not kind.by_segment.obstacle(checked):
            dataset = example_dataset(name)
            partitions = Partitions([dataset].__getitem__, LocalPasses(n_partitions=1))
            run_in_memory(kind, dataset, params, Budget(), options=FILES[name][1], partitions=partitions)
            return


def warm_serving() -> None:
    """The kernels that the API runs itself. It needs no search, so the one rule here is written out: a => b."""
    rule = Rules(
        antecedents=Ragged.from_lists([[0]]),
        consequents=Ragged.from_lists([[1]]),
        columns={name: np.ones(1, np.int32) for name in COUNTS},
    )
    info = RuleSetInfo(kind="apriori", params={}, n_rows=2, n_rules=1, n_items=2)
    vocabulary = Vocabulary([product_item("a"), product_item("b")])
    # Through Parquet, since Numba compiles a kernel anew for each type of array, and stored rules have those types.
    ruleset = RuleSet(info, vocabulary, lambda _: read_rules(rules_chunk(rule)))
    find_page(ruleset, Filter(items=["a"]), "fisher_p", 1, None)
    recommend(ruleset, [["a"]], Recommending())
    WeightIndex.of_best_sellers(2, np.arange(2, dtype=np.int32)).top(rule.antecedents, 1, np.zeros(2, np.bool_))
    fired = match(build_trie(rule.antecedents), rule.antecedents)
    softmax(add_up(fired, np.ones((1, 2))))


def warm_ups() -> dict[str, Callable[[], None]]:
    """By the kind of job that needs them, the likeliest first."""
    return {"read": warm_reading} | {name: partial(warm_kind, kind) for name, kind in KINDS.items()}
