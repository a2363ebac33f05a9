"""Shops to learn from, and the slow way to add up a recommender's rules."""

import random
from collections import defaultdict

from tests.support import read


def themed_baskets(n_baskets, seed=0, n_themes=25, prefix="p"):
    """Each basket has a few of one theme's four products, and one of any."""
    rng = random.Random(seed)
    baskets = []
    for _ in range(n_baskets):
        theme = rng.randrange(n_themes)
        items = {4 * theme + member for member in rng.sample(range(4), rng.randint(1, 3))}
        baskets.append(sorted(f"{prefix}{item}" for item in items | {rng.randrange(4 * n_themes)}))
    return baskets


def noise_baskets(n_baskets, seed=0):
    rng = random.Random(seed)
    return [[f"p{item}" for item in range(60) if rng.random() < 0.6 / (item + 2)] or ["p0"] for _ in range(n_baskets)]


def as_csv(baskets, times=None):
    lines = [
        f"o{number},{item},{item.upper()} label,{times[number] if times else number},2.5"
        for number, basket in enumerate(baskets)
        for item in basket
    ]
    return "\n".join(["order,product,name,time,amount", *lines])


def as_orders(baskets, times=None):
    return read(as_csv(baskets, times), basket_column="order", item_column="product", label_column="name")[0]


def add_up(rules, cart, limit, barred=()):
    """The best items as (item, score, the ranks of the heaviest rules that the cart's items fired)."""
    fired = defaultdict(list)
    for rule in rules:
        if set(rule["antecedent"]) <= set(cart) and rule["consequent"][0] not in {*cart, *barred}:
            fired[rule["consequent"][0]].append(rule)
    entries = [
        (item, sum(rule["weight"] for rule in its), [rule["rank"] for rule in its if rule["antecedent"]][:3])
        for item, its in fired.items()
    ]
    return sorted(entries, key=lambda entry: (-entry[1], entry[0]))[:limit]
