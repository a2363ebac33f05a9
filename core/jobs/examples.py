"""Small generated data sets, for the demo and for compiling the kernels before a user needs them."""

import random
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from core.budget import Budget
from core.data.dataset import Dataset
from core.data.options import ReadLimits, ReadOptions
from core.data.profile import item_counts, profile_of
from core.data.reading import read_file
from core.jobs import KINDS
from core.jobs.kind import Context, DatasetMetadata, Kind, Outcome
from core.rules.ruleset import RuleSet

_MEALS = [
    ["pasta", "tomato sauce", "parmesan", "red wine"],
    ["bread", "butter", "jam"],
    ["coffee", "milk", "sugar"],
    ["tortillas", "beans", "avocado", "lime"],
    ["flour", "eggs", "butter", "sugar"],
]
_EXTRAS = ["apples", "bananas", "chocolate", "crisps", "milk", "rice", "soap", "tea", "water", "yogurt"]


def orders_csv(n_orders: int = 1000) -> str:
    """Order lines of a shop whose customers buy for meals."""
    rng, lines = random.Random(1), ["order,product,quantity,country"]
    for order in range(1, n_orders + 1):
        products = [product for product in rng.choice(_MEALS) if rng.random() < 0.75]
        country = rng.choice(["France", "Italy", "Spain"])
        for product in dict.fromkeys(products + rng.sample(_EXTRAS, rng.randint(1, 3))):
            lines.append(f"{order},{product},{rng.randint(1, 4)},{country}")
    return "\n".join(lines) + "\n"


def customers_csv(n_customers: int = 600) -> str:
    """A table of subscribers. New ones on a monthly plan leave, as do those who call often."""
    rng, lines = random.Random(2), ["plan,months,calls,region,churned"]
    for _ in range(n_customers):
        plan, months, calls = rng.choice(["monthly", "yearly"]), rng.randint(1, 60), int(rng.expovariate(0.5))
        risk = 0.85 if (plan == "monthly" and months <= 12) or calls >= 6 else 0.04
        region = rng.choice(["east", "north", "south", "west"])
        lines.append(f"{plan},{months},{calls},{region},{'yes' if rng.random() < risk else 'no'}")
    return "\n".join(lines) + "\n"


FILES = {
    "orders": (orders_csv, ReadOptions(basket_column="order", item_column="product", quantity_column="quantity")),
    "customers": (customers_csv, ReadOptions()),
}


@cache
def example_dataset(name: str) -> Dataset:
    text, options = FILES[name]
    with TemporaryDirectory() as folder:
        Path(folder, name).write_text(text())
        return read_file(Path(folder, name), options, ReadLimits())[0]


def run_in_memory(
    kind: Kind[Any],
    dataset: Dataset,
    params: dict[str, Any],
    budget: Budget,
    ruleset: Callable[[], RuleSet] | None = None,
) -> Outcome:
    """Check and run a job with no store. `ruleset` stands for whichever one the parameters name."""
    stored = ruleset or example_classifier
    options = ReadOptions(fold_case=dataset.fold_case)
    metadata = DatasetMetadata(
        profile_of(dataset, []), lambda: item_counts(dataset), options, lambda key: (key, stored().info)
    )
    checked, context = kind.check(kind.params(**params), metadata), Context(dataset, budget, lambda key: stored())
    parts = [
        kind.sharding.run(checked, context, number) for number in range(kind.count_shards(checked)) if kind.sharding
    ]
    return kind.run(checked, replace(context, shard_results=parts))


@cache
def example_classifier() -> RuleSet:
    outcome = run_in_memory(
        KINDS["train"], example_dataset("customers"), {"target": "churned", "method": "cba"}, Budget()
    )
    assert outcome.ruleset
    return outcome.ruleset
