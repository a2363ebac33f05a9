"""Small generated data sets, for the demo and for compiling the kernels before a user needs them."""

import random
from collections.abc import Callable
from datetime import datetime, timedelta
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from core.budget import Budget
from core.data.dataset import Dataset
from core.data.options import ReadLimits, ReadOptions
from core.data.partitions import Partitions
from core.data.reading import read_file
from core.jobs import KINDS
from core.jobs.in_memory import InMemoryDataset, InMemoryStore, run_with_shards
from core.jobs.kind import Kind, Outcome
from core.rules.ruleset import RuleSet

_MEALS = [
    ["pasta", "tomato sauce", "parmesan", "red wine"],
    ["bread", "butter", "jam"],
    ["coffee", "milk", "sugar"],
    ["tortillas", "beans", "avocado", "lime"],
    ["flour", "eggs", "butter", "sugar"],
]
_EXTRAS = ["apples", "bananas", "chocolate", "crisps", "milk", "rice", "soap", "tea", "water", "yogurt"]
_DEPARTMENTS = {
    "bakery": ["bread", "tortillas"],
    "dairy": ["butter", "eggs", "ice cream", "milk", "parmesan", "yogurt"],
    "drinks": ["coffee", "red wine", "tea", "water"],
    "fruit": ["apples", "avocado", "bananas", "lime"],
    "household": ["coffee machine", "filters"],
    "pantry": ["beans", "chocolate", "crisps", "flour", "jam", "pasta", "rice", "sugar", "tomato sauce"],
}


def orders_csv(n_orders: int = 1000) -> str:
    """Order lines of a shop whose customers buy for meals."""
    rng = random.Random(1)
    lines = ["order,product,quantity,country"]
    for order in range(1, n_orders + 1):
        ingredients = [product for product in rng.choice(_MEALS) if rng.random() < 0.75]
        country = rng.choice(["France", "Italy", "Spain"])
        extras = rng.sample(_EXTRAS, rng.randint(1, 3))
        for product in dict.fromkeys(ingredients + extras):
            lines.append(f"{order},{product},{rng.randint(1, 4)},{country}")
    return "\n".join(lines) + "\n"


def sales_csv(n_customers: int = 300) -> str:
    """Order lines with customers, times and prices. A coffee machine leads to filters, and summer to ice cream."""
    rng = random.Random(3)
    lines = ["order,customer,time,product,quantity,price"]
    for customer in range(1, n_customers + 1):
        time = datetime(2025, 1, 1, 8) + timedelta(days=rng.randint(0, 200))
        has_machine = False
        for visit in range(1, rng.randint(3, 7)):
            time += timedelta(days=rng.randint(5, 30), hours=rng.randint(0, 1))
            products = [product for product in rng.choice(_MEALS) if rng.random() < 0.75]
            products += rng.sample(_EXTRAS, rng.randint(1, 3))
            if rng.random() < (0.4 if time.month in (6, 7, 8) else 0.05):
                products.append("ice cream")
            if rng.random() < (0.5 if has_machine else 0.01):
                products.append("filters")
            if not has_machine and rng.random() < 0.06:
                products.append("coffee machine")
                has_machine = True
            for product in dict.fromkeys(products):
                price = 0.35 * len(product)
                lines.append(f"{customer}-{visit},c{customer},{time},{product},{rng.randint(1, 4)},{price:g}")
    return "\n".join(lines) + "\n"


def products_csv() -> str:
    """The department of the products of `orders_csv` and `sales_csv`. Soap is left out, as some product always is."""
    lines = ["product,department"]
    for department, products in _DEPARTMENTS.items():
        lines += [f"{product},{department}" for product in products]
    return "\n".join(lines) + "\n"


def customers_csv(n_customers: int = 600) -> str:
    """A table of subscribers. New ones on a monthly plan leave, as do those who call often."""
    rng = random.Random(2)
    lines = ["plan,months,calls,region,churned"]
    for _ in range(n_customers):
        plan = rng.choice(["monthly", "yearly"])
        months = rng.randint(1, 60)
        calls = int(rng.expovariate(0.5))
        region = rng.choice(["east", "north", "south", "west"])
        is_at_risk = (plan == "monthly" and months <= 12) or calls >= 6
        risk = 0.85 if is_at_risk else 0.04
        churned = "yes" if rng.random() < risk else "no"
        lines.append(f"{plan},{months},{calls},{region},{churned}")
    return "\n".join(lines) + "\n"


_ORDER_LINES = ReadOptions(basket_column="order", item_column="product", quantity_column="quantity")
FILES: dict[str, tuple[Callable[[], str], ReadOptions]] = {
    "orders": (orders_csv, _ORDER_LINES),
    "sales": (sales_csv, _ORDER_LINES),
    "products": (products_csv, ReadOptions(layout="table")),
    "customers": (customers_csv, ReadOptions()),
}


@cache
def example_dataset(name: str) -> Dataset:
    make_text, options = FILES[name]
    with TemporaryDirectory() as folder:
        path = Path(folder, name)
        path.write_text(make_text())
        dataset, _ = read_file(path, options, ReadLimits())
    return dataset


def run_in_memory(
    kind: Kind[Any],
    dataset: Dataset,
    params: dict[str, Any],
    budget: Budget,
    ruleset: Callable[[], RuleSet] | None = None,
    options: ReadOptions | None = None,
    partitions: Partitions[Dataset] | None = None,
) -> Outcome:
    """Check and run a job. Whichever rule set the parameters name, it is `ruleset()`, or else the example's.

    `options` are those that the data set was read with. Other data sets are named as in FILES. With
    `partitions` of the data set, a kind that can goes through those.
    """

    def find_ruleset(ruleset_id: str) -> RuleSet:
        return ruleset() if ruleset else example_classifier()

    def find_dataset(dataset_id: str) -> InMemoryDataset:
        if dataset_id in FILES:
            return InMemoryDataset(example_dataset(dataset_id), FILES[dataset_id][1])
        return InMemoryDataset(dataset, options or ReadOptions(fold_case=dataset.fold_case), in_partitions=partitions)

    store = InMemoryStore(find_dataset, find_ruleset)
    checked_params = kind.check(kind.params(**params), store.metadata("own"))
    return run_with_shards(kind, checked_params, store.context("own", budget))


@cache
def example_classifier() -> RuleSet:
    params = {"target": "churned", "method": "significant"}
    outcome = run_in_memory(KINDS["train"], example_dataset("customers"), params, Budget())
    assert outcome.ruleset
    return outcome.ruleset
