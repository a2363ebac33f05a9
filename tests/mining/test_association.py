import random
from fractions import Fraction

import numpy as np
import pytest

from core.mining.ordering import stable_order
from tests.support import count_every_subset, random_baskets, read, rules_of, run, subsets, union


def exhaustive(lists, min_count, min_confidence, min_lift, max_length, max_consequent_length, drop_redundant, **items):
    counts, n, rules = count_every_subset(lists), len(lists), []
    for itemset, count in counts.items():
        if count < min_count or len(itemset) > (max_length or 99) or set(itemset) & set(items["exclude_items"]):
            continue
        for y in subsets(itemset):
            x = tuple(item for item in itemset if item not in y)
            confidence, lift = Fraction(count, counts[x]), Fraction(count * n, counts[x] * counts[y])
            if (
                len(y) <= (max_consequent_length or 99)
                and set(x) <= set(items["antecedent_items"] or x)
                and set(y) <= set(items["consequent_items"] or y)
                and confidence >= Fraction(str(min_confidence))
                and lift >= Fraction(str(min_lift or 0))
            ):
                redundant = any(Fraction(counts[union(part, y)], counts[part]) >= confidence for part in subsets(x))
                if not (redundant and drop_redundant):
                    rules.append(
                        ((-lift, -count, len(itemset), len(x), x, y), (x, y, count, counts[x], counts[y], redundant))
                    )
    return [rule for _, rule in sorted(rules)]


@pytest.mark.parametrize("seed", range(80))
def test_both_engines_give_the_rules_of_exhaustive_search_in_order(seed):
    rng, lists = random.Random(seed), random_baskets(seed, n_items=7)
    items = sorted({item for basket in lists for item in basket})

    def some(share):
        return rng.sample(items, rng.randint(1, len(items))) if rng.random() < share else None

    params = {
        "min_count": 1 + int(len(lists) * rng.choice([0, 0.02, 0.2])),
        "min_confidence": rng.choice([0, 0.5, 0.75, 1]),
        "min_lift": rng.choice([None, None, 1, 1.1]),
        "max_length": rng.choice([None, None, 2, 4]),
        "max_consequent_length": rng.choice([1, 1, 2, None]),
        "drop_redundant": rng.random() < 0.3,
        "antecedent_items": some(0.4),
        "consequent_items": some(0.5),
        "exclude_items": (some(0.2) or [])[:1],
    }
    expected, dataset = exhaustive(lists, **params), read(lists)[0]
    for engine in ("levelwise", "depth_first"):
        rules = rules_of(run("apriori", dataset, threads=seed % 2 + 1, engine=engine, **params))
        counts = ("count", "antecedent_count", "consequent_count", "redundant")
        assert [(tuple(r["antecedent"]), tuple(r["consequent"]), *map(r.get, counts)) for r in rules] == expected


def test_constraints_act_inside_the_search():
    """The forty common items have 2 ** 40 itemsets, which a filter after the search would have to list."""
    dataset, _ = read([[f"common{item}" for item in range(40)]] * 5 + [["common0", "rare"]] * 2)
    (rule,) = rules_of(run("apriori", dataset, min_count=2, min_confidence=0.1, consequent_items=["rare"]))
    assert (rule["antecedent"], rule["count"], rule["antecedent_count"]) == (["common0"], 2, 7)
    assert run("apriori", dataset, min_count=2, antecedent_items=["common1", "rare"]).result.n_rules == 40


@pytest.mark.parametrize("n_rows", [0, 1, 2, 255, 256, 5000])
def test_the_order_is_that_of_lexsort(n_rows):
    rng = np.random.default_rng(n_rows)
    keys = [rng.choice(rng.integers(2**bits, size=6), n_rows) for bits in (63, 0, 20, 60)]
    assert stable_order(keys, n_rows).tolist() == np.lexsort(keys).tolist()
