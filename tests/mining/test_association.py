"""Association rules against every split of every subset of the baskets."""

import random
from fractions import Fraction
from itertools import combinations, count

import numpy as np
import pytest

from core.mining.ordering import stable_order
from tests.support import count_every_subset, random_baskets, read, rules_of, run, subsets, union


def exhaustive(
    lists,
    min_count,
    min_confidence,
    min_lift=None,
    max_length=None,
    max_consequent_length=1,
    drop_redundant=False,
    antecedent_items=None,
    consequent_items=None,
    exclude_items=(),
):
    """Return the rules in the job's order, in the form that `mined` gives."""
    counts = count_every_subset(lists)
    keyed_rules = []
    for itemset, both in counts.items():
        if both < min_count or len(itemset) > (max_length or len(itemset)) or set(itemset) & set(exclude_items):
            continue
        for consequent in subsets(itemset):
            antecedent = tuple(item for item in itemset if item not in consequent)
            confidence = Fraction(both, counts[antecedent])
            lift = confidence / Fraction(counts[consequent], len(lists))
            is_rule = (
                len(consequent) <= (max_consequent_length or len(consequent))
                and set(antecedent) <= set(antecedent_items or antecedent)
                and set(consequent) <= set(consequent_items or consequent)
                and confidence >= Fraction(str(min_confidence))
                and lift >= Fraction(str(min_lift or 0))
            )
            if not is_rule:
                continue
            redundant = any(
                Fraction(counts[union(shorter, consequent)], counts[shorter]) >= confidence
                for shorter in subsets(antecedent)
            )
            if not (redundant and drop_redundant):
                key = (-lift, -both, len(itemset), len(antecedent), antecedent, consequent)
                rule = (antecedent, consequent, both, counts[antecedent], counts[consequent], redundant)
                keyed_rules.append((key, rule))
    return [rule for _, rule in sorted(keyed_rules)]


def mined(outcome):
    columns = ("count", "antecedent_count", "consequent_count", "redundant")
    return [
        (tuple(rule["antecedent"]), tuple(rule["consequent"]), *(rule[column] for column in columns))
        for rule in rules_of(outcome)
    ]


def random_params(seed, lists):
    rng = random.Random(seed)
    items = sorted({item for basket in lists for item in basket})

    def some_items(probability):
        return rng.sample(items, rng.randint(1, len(items))) if rng.random() < probability else None

    return {
        "min_count": 1 + int(len(lists) * rng.choice([0, 0.02, 0.2])),
        "min_confidence": rng.choice([0, 0.5, 0.75, 1]),
        "min_lift": rng.choice([None, None, 1, 1.1]),
        "max_length": rng.choice([None, None, 2, 4]),
        "max_consequent_length": rng.choice([1, 1, 2, None]),
        "drop_redundant": rng.random() < 0.3,
        "antecedent_items": some_items(0.4),
        "consequent_items": some_items(0.5),
        "exclude_items": (some_items(0.2) or [])[:1],
    }


@pytest.mark.parametrize("first_seed", range(80))
def test_both_engines_give_the_rules_of_exhaustive_search_in_order(first_seed):
    # A draw that has no rules is compared too, but the test goes on until one has some.
    for seed in count(first_seed, step=1000):
        lists = random_baskets(seed, n_items=7)
        params = random_params(seed, lists)
        expected = exhaustive(lists, **params)
        dataset, _ = read(lists)
        for engine in ("levelwise", "depth_first"):
            assert mined(run("apriori", dataset, threads=seed % 2 + 1, engine=engine, **params)) == expected
        if expected:
            break


@pytest.mark.parametrize("strong_item", "abcde")
def test_a_rule_is_redundant_if_only_a_much_shorter_one_is_as_confident(strong_item):
    near_misses = [list(items) for items in combinations("abcde", 4)]
    lists = [list("abcdey"), list("abcde"), *near_misses, *[[strong_item, "y"]] * 10]
    params = {"min_count": 1, "min_confidence": 0.5, "consequent_items": ["y"]}
    rules = mined(run("apriori", read(lists)[0], drop_redundant=False, **params))
    assert rules == exhaustive(lists, **params)
    assert [(antecedent, redundant) for antecedent, *_, redundant in rules] == [
        ((strong_item,), False),
        (tuple("abcde"), True),
    ]


def test_with_no_threshold_every_candidate_is_a_rule():
    dataset, _ = read([list("abcd")])
    params = {"min_confidence": 0, "max_consequent_length": None, "drop_redundant": False}
    result = run("apriori", dataset, min_count=1, antecedent_items=["a", "b"], **params).result
    assert result.n_candidates == result.n_rules == 7 + 7 + 3  # The antecedents are a, b and ab.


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
