"""The slow, obvious answers to a shop's questions, and small shops to ask them of."""

import math
import random
from collections import defaultdict
from fractions import Fraction
from itertools import combinations

from tests.support import read


def stratified_test(tables):
    """The expected count and the exact one-sided p, of a list of (both, antecedent, consequent, total)."""
    ways_by_sum = {0: 1}
    for _, antecedent, consequent, total in tables:
        next_ways = defaultdict(int)
        for both in range(min(antecedent, consequent) + 1):
            ways = math.comb(consequent, both) * math.comb(total - consequent, antecedent - both)
            for earlier_sum, earlier_ways in ways_by_sum.items():
                next_ways[earlier_sum + both] += ways * earlier_ways
        ways_by_sum = next_ways
    count = sum(table[0] for table in tables)
    expected = sum(Fraction(antecedent * consequent, total) for _, antecedent, consequent, total in tables if total)
    tail = sum(ways for possible_sum, ways in ways_by_sum.items() if possible_sum >= count)
    return expected, Fraction(tail, sum(ways_by_sum.values())) if count > expected else Fraction(1)


def tables_against(strata, antecedent, consequent, shorter):
    """A rule's table in each stratum, among the baskets that hold a shorter antecedent."""
    tables = []
    for stratum in strata:
        baskets = [basket for basket in stratum if set(shorter) <= basket]
        covered = [basket for basket in baskets if set(antecedent) <= basket]
        both = sum(consequent in basket for basket in covered)
        tables.append((both, len(covered), sum(consequent in basket for basket in baskets), len(baskets)))
    return tables


def rule_test(strata, antecedent, consequent, combine="max"):
    """A rule's expected count, and its p-value when every condition, or just one, must earn its place."""
    expected, p_whole = stratified_test(tables_against(strata, antecedent, consequent, ()))
    shorter_antecedents = combinations(antecedent, len(antecedent) - 1)
    tests = [stratified_test(tables_against(strata, antecedent, consequent, each))[1] for each in shorter_antecedents]
    if p_whole == 1:
        return expected, p_whole
    return expected, max(p_whole, *tests) if combine == "max" else min(tests)


def grouped(baskets, keys):
    groups = defaultdict(list)
    for basket, key in zip(baskets, keys, strict=True):
        groups[key].append(set(basket))
    return list(groups.values())


def order_lines(baskets, **columns):
    """A data set of these baskets. Each further column has a value for each basket."""
    lines = [",".join(["order", "product", *columns])]
    for number, basket in enumerate(baskets):
        values = [str(column[number]) for column in columns.values()]
        lines += [",".join([f"o{number}", product, *values]) for product in basket]
    dataset, _ = read("\n".join(lines), basket_column="order", item_column="product")
    return dataset


def unequal_baskets(seed, n_baskets=3000, n_products=60):
    """Unrelated products, in baskets of which a few are very large."""
    rng = random.Random(seed)
    products = [f"p{number:02}" for number in range(n_products)]
    return [rng.sample(products, rng.choice([1, 2, 2, 3, 3, 4, 6, 25])) for _ in range(n_baskets)]


def with_family(baskets, family, share, seed, keep=0.8):
    """Add most of a family of products to a share of the baskets."""
    rng = random.Random(f"{seed} {family}")
    return [
        basket + [product for product in family if rng.random() < keep and product not in basket]
        if rng.random() < share
        else basket
        for basket in baskets
    ]
