"""Significant rules and top rules against exact arithmetic on every possible rule."""

import math
import random
from fractions import Fraction
from functools import cache
from itertools import combinations, count

import numpy as np
import pytest

from core.budget import Budget
from core.data.baskets import Baskets
from core.data.ragged import Ragged
from core.mining import top
from core.mining.allowed_items import AllowedItems
from core.mining.search_strategy import SearchStrategy
from tests.client import by_text
from tests.support import count_every_subset, random_baskets, read, rules_of, run, subsets, union


@cache
def fisher(a, b, c, d):
    """Return the one-sided p of the table [a, b; c, d]."""
    tail = sum(math.comb(a + c, i) * math.comb(b + d, a + b - i) for i in range(a, min(a + b, a + c) + 1))
    return Fraction(tail, math.comb(a + b + c + d, a + b))


def p_against(counts, rule, shorter):
    """Return the rule's p among the rows that hold a shorter antecedent."""
    antecedent, consequent = rule
    positives = counts[union(antecedent, consequent)]
    negatives = counts[antecedent] - positives
    shorter_positives = counts[union(shorter, consequent)]
    shorter_negatives = counts[shorter] - shorter_positives
    return fisher(positives, negatives, shorter_positives - positives, shorter_negatives - negatives)


def without_one_item(antecedent):
    return list(combinations(antecedent, len(antecedent) - 1))


def p_value(counts, rule, combine):
    antecedent, _ = rule
    tests = [p_against(counts, rule, shorter) for shorter in without_one_item(antecedent)]
    return max(*tests, p_against(counts, rule, ())) if combine == "max" else min(tests)


def is_positive(counts, rule):
    antecedent, consequent = rule
    return counts[union(antecedent, consequent)] * counts[()] > counts[antecedent] * counts[consequent]


def as_lists(rows):
    return [[f"{name}={value}" for name, value in row.items()] for row in rows]


def random_table(rng, n_rows):
    """Return rows whose class y depends on the other columns, with some noise."""
    values = {"a": "pq", "b": "pqr", "c": "pq", "d": "pq"}
    rows = [{name: rng.choice(choices) for name, choices in values.items()} for _ in range(n_rows)]
    for row in rows:
        if rng.random() < 0.2:
            row["y"] = rng.choice("uvw")
        else:
            row["y"] = "v" if row["a"] == row["b"] or row["c"] == row["d"] == "p" else "u"
    return rows


def random_data(seed):
    """Return baskets for an odd seed and a table for an even one: as a data set, as lists, and a job's parameters."""
    if seed % 2:
        lists = random_baskets(seed, n_items=6)[-150:]
        return read(lists)[0], lists, {}
    rng = random.Random(seed)
    rows = random_table(rng, n_rows=rng.choice([30, 140]))
    return read(rows)[0], as_lists(rows), {"target": "y"}


def possible_rules(lists, target, max_length):
    """Yield (antecedent, consequent), the shorter first. An item's first letter is its column."""
    items = sorted({item for basket in lists for item in basket})
    for consequent in [item for item in items if target in (None, item[0])]:
        for length in range(1, max_length + 1):
            for antecedent in combinations(items, length):
                if len({item[0] for item in (*antecedent, consequent)}) == length + 1:
                    yield antecedent, (consequent,)


def by_sides(outcome):
    return {(tuple(rule["antecedent"]), tuple(rule["consequent"])): rule for rule in rules_of(outcome)}


def assert_p_values(outcome, expected):
    """Compare with {rule: (p, adjusted p)}."""
    found = {
        allowed_items: (rule["p_value"], rule["adjusted_p_value"]) for allowed_items, rule in by_sides(outcome).items()
    }
    assert found == {
        rule: pytest.approx((float(p), float(adjusted)), rel=1e-9, abs=0) for rule, (p, adjusted) in expected.items()
    }
    p_values = [p for p, _ in found.values()]
    assert p_values == sorted(p_values)


def exhaustive_significant(counts, rules, max_antecedent_length, alpha, combine, correction, search):
    """Return {rule: (p, adjusted p)}."""
    alpha = Fraction(str(alpha))
    lengths = [len(antecedent) for antecedent, _ in rules]
    passed = {}
    for rule in rules:
        antecedent, consequent = rule
        is_gated = search == "gated" and len(antecedent) > 1
        if is_gated and not all((shorter, consequent) in passed for shorter in without_one_item(antecedent)):
            continue
        p = p_value(counts, rule, combine)
        factors = {"layered": max_antecedent_length * lengths.count(len(antecedent)), "bonferroni": len(rules)}
        adjusted = p * factors.get(correction, 1)
        if adjusted <= alpha:
            passed[rule] = p, adjusted
    significant = {rule: p_values for rule, p_values in passed.items() if is_positive(counts, rule)}
    if correction != "bh":
        return significant
    ranked = sorted(p for p, _ in significant.values())
    bh = {p: min(q * len(rules) / rank for rank, q in enumerate(ranked, 1) if q >= p) for p in set(ranked)}
    return {rule: (p, bh[p]) for rule, (p, _) in significant.items() if bh[p] <= alpha}


@pytest.mark.parametrize("first_seed", range(60))
def test_significant_rules_equal_exhaustive_search(first_seed, monkeypatch):
    if first_seed % 5 == 0:
        monkeypatch.setattr(SearchStrategy, "batch_size", 1)  # The kernel must go on where it left off.
    # A draw that has no rules is compared too, but the test goes on until one has some.
    for seed in count(first_seed, step=1000):
        dataset, lists, params = random_data(seed)
        rng = random.Random(seed)
        options = {
            "max_antecedent_length": rng.choice([1, 2, 3, 4]),
            "alpha": rng.choice([0.05, 0.3]),
            "combine": rng.choice(["max", "min"]),
            "correction": rng.choice(["layered", "bonferroni", "bh", "none", "none"]),
        }
        options["search"] = "gated" if options["correction"] != "bh" and rng.random() < 0.4 else "complete"
        rules = list(possible_rules(lists, params.get("target"), options["max_antecedent_length"]))
        expected = exhaustive_significant(count_every_subset(lists), rules, **options)
        outcome = run("significant", dataset, threads=seed % 3 + 1, shards=rng.choice([1, 1, 3]), **params, **options)
        assert_p_values(outcome, expected)
        assert outcome.result.n_rules == len(expected)
        assert outcome.result.n_hypotheses == len(rules)
        if expected:
            break


def test_a_p_value_that_is_exactly_alpha_is_significant():
    dataset, _ = read([["a", "b"]] * 3 + [["c"]] * 3)  # p is 1 / comb(6, 3).
    assert run("significant", dataset, alpha=0.05, correction="none").result.n_rules == 2


def exact_score(counts, rule, by):
    """Return a number that ranks rules as the measure does."""
    antecedent, consequent = rule
    both = counts[union(antecedent, consequent)]
    if by == "fisher":
        return -p_against(counts, rule, ())
    if by == "leverage":
        return counts[()] * both - counts[antecedent] * counts[consequent]
    confidence = Fraction(both, counts[antecedent])
    return confidence if by == "confidence" else confidence / counts[consequent]


def exhaustive_top(counts, rules, k, by, min_count, drop_redundant):
    """Return the best k rules, in order."""
    keyed_rules = []
    for rule in rules:
        antecedent, consequent = rule
        both = counts[union(antecedent, consequent)]
        if both < min_count:
            continue
        score = exact_score(counts, rule, by)
        general_scores = (exact_score(counts, (shorter, consequent), by) for shorter in subsets(antecedent, 0))
        if not (drop_redundant and max(general_scores) >= score):
            keyed_rules.append((-score, -both, len(antecedent), rule))
    return [rule for *_, rule in sorted(keyed_rules)[:k]]


@pytest.mark.parametrize("first_seed", range(60))
def test_top_rules_equal_exhaustive_search(first_seed, monkeypatch):
    if first_seed % 5 == 0:
        monkeypatch.setattr(top, "MIN_BATCH_SIZE", 1)  # The floor then rises in the middle of a task.
    # A draw that has no rules is compared too, but the test goes on until one has some.
    for seed in count(first_seed, step=1000):
        dataset, lists, params = random_data(seed)
        counts = count_every_subset(lists)
        rng = random.Random(seed)
        by = rng.choice(["leverage", "fisher", "lift", "confidence"])
        k = rng.choice([1, 5, 40])
        max_length = rng.randint(1, 4)
        options = {"k": k, "by": by, "min_count": rng.choice([1, 3]), "drop_redundant": rng.random() < 0.6}
        expected = exhaustive_top(counts, possible_rules(lists, params.get("target"), max_length), **options)
        outcome = run("top_rules", dataset, seed % 3 + 1, max_antecedent_length=max_length, **params, **options)
        found = list(by_sides(outcome))
        assert [exact_score(counts, rule, by) for rule in found] == [exact_score(counts, rule, by) for rule in expected]
        if by != "fisher":  # Equal p-values of different tables may round apart, and so come in another order.
            assert found == expected
        if expected:
            break


def test_a_rare_rule_is_counted_when_its_rows_lie_far_apart():
    """Its bitset is then mostly empty words, which the search skips."""
    dataset, _ = read([["a", "b", "c"], *[["other"]] * 3000, ["a", "b", "c"]])
    rules = by_sides(run("top_rules", dataset, drop_redundant=False))
    assert rules[("a", "b"), ("c",)]["count"] == 2


@pytest.mark.parametrize(("max_candidates", "stopped_at", "longest"), [(11, 1, 1), (12, None, 3)])
def test_a_level_with_too_many_candidates_is_not_searched(max_candidates, stopped_at, longest):
    """Each of the four consequents has three pairs of other items."""
    baskets = Baskets.from_lists([list("abcd")])
    every_item = np.ones(4, bool)
    allowed_items = AllowedItems(every_item, every_item)
    found = top.top_rules(
        baskets,
        allowed_items,
        top.TopK(100, "leverage", drop_redundant=False),
        3,
        Budget(),
        max_candidates=max_candidates,
    )
    assert found.stopped_at == stopped_at
    assert found.rules.antecedents.lengths.max() == longest


@pytest.mark.parametrize("batch_size", [1, 10**6])
def test_where_a_top_search_stops_does_not_depend_on_when_its_floor_rises(monkeypatch, batch_size):
    """Threads change that moment as the batch size does. Only the rules that the final floor leaves open may count."""
    monkeypatch.setattr(top, "MIN_BATCH_SIZE", batch_size)
    rng = np.random.default_rng(0)
    holds = rng.random((500, 41)) < [0.5, 0.5, *[0.1] * 39]
    holds[:, 1] = holds[:, 0] ^ (rng.random(500) < 0.1)
    baskets = Baskets.of(Ragged.from_lists([np.flatnonzero(row).tolist() for row in holds]), range(41))
    is_consequent = np.arange(41) == 0
    allowed_items = AllowedItems(~is_consequent, is_consequent)
    found = top.top_rules(baskets, allowed_items, top.TopK(1, "fisher"), 3, Budget(), max_candidates=10)
    assert found.stopped_at is None
    assert found.rules.antecedents.at(0) == [1]


def is_in_first_half(seed, n_rows):
    return np.random.default_rng(seed).permutation(n_rows) % 2 == 0


def assert_holdout_is_exact(rows, seed, combine):
    """Return the rules that the first half proposed, and those that the second half confirmed."""
    is_explored = is_in_first_half(seed, len(rows))
    lists = as_lists(rows)
    first_counts = count_every_subset([lists[row] for row in np.flatnonzero(is_explored)])
    second_counts = count_every_subset([lists[row] for row in np.flatnonzero(~is_explored)])
    rules = list(possible_rules(lists, "y", 3))
    proposed = exhaustive_significant(first_counts, rules, 3, 0.05, combine, correction="none", search="complete")

    # Holm's procedure.
    tested = [
        (p_value(second_counts, rule, combine) if is_positive(second_counts, rule) else 1, rule) for rule in proposed
    ]
    confirmed = {}
    adjusted = 0
    for rank, (p, rule) in enumerate(sorted(tested)):
        adjusted = max(adjusted, p * (len(tested) - rank))
        if adjusted <= Fraction(1, 20):
            confirmed[rule] = p, adjusted

    outcome = run("significant", read(rows)[0], target="y", correction="holdout", combine=combine, seed=seed)
    assert_p_values(outcome, confirmed)
    found_counts = {allowed_items: rule["count"] for allowed_items, rule in by_sides(outcome).items()}
    assert found_counts == {rule: second_counts[union(*rule)] for rule in confirmed}
    assert outcome.result.n_hypotheses == len(proposed)
    assert outcome.ruleset.info.n_rows == len(rows) // 2
    return set(proposed), set(confirmed)


@pytest.mark.parametrize("combine", ["max", "min"])
@pytest.mark.parametrize("seed", range(4))
def test_holdout_tests_on_the_half_that_it_did_not_search(seed, combine):
    rows = random_table(random.Random(seed), n_rows=600)
    proposed, confirmed = assert_holdout_is_exact(rows, seed, combine)
    assert any(len(antecedent) > 1 for antecedent, _ in confirmed)
    assert confirmed < proposed


@pytest.mark.parametrize("combine", ["max", "min"])
@pytest.mark.parametrize("n_other_positives", [25, 60])
def test_holdout_rejects_a_rule_that_beats_its_generalisations_but_not_the_whole_data(combine, n_other_positives):
    """In the second half, a=p with b=p has a confidence of 2/3, and the whole data 45/120 or 80/120."""

    def half(n_both_positives, n_neither_positives):
        cells = [("p", "p", 30, n_both_positives), ("p", "q", 15, 0), ("q", "p", 15, 0)]
        cells.append(("q", "q", 60, n_neither_positives))
        return [{"a": a, "b": b, "y": "v" if i < n_v else "u"} for a, b, size, n_v in cells for i in range(size)]

    first = half(30, 0)
    second = half(20, n_other_positives)
    rows = [first.pop() if is_explored else second.pop() for is_explored in is_in_first_half(0, 240)]
    proposed, confirmed = assert_holdout_is_exact(rows, 0, combine)
    rule = ("a=p", "b=p"), ("y=v",)
    assert rule in proposed
    assert (rule in confirmed) == (n_other_positives == 25)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("monk1-test", [7, 31, 4, 4]),
        ("monk1-train", [2, 12, 7, 10]),
        ("titanic", [13, 16, 14, 19]),
        ("tic-tac-toe", [22, 234, 52, 122]),
        ("vote", [65, 284, 247, 851]),
    ],
)
def test_public_tables_give_the_counts_of_exhaustive_search(shared, name, expected):
    dataset, _ = read(shared / f"data/tables/{name}.csv")
    plain = {"correction": "none"}
    settings = [{}, plain, plain | {"search": "gated"}, plain | {"search": "gated", "combine": "min"}]
    assert [run("significant", dataset, target="class", **options).result.n_rules for options in settings] == expected


def test_groceries_and_the_true_rules_of_monk1(shared):
    groceries, _ = read(shared / "data/real/groceries.csv")
    assert run("significant", groceries, max_antecedent_length=2).result.n_rules == 696
    rules = by_text(rules_of(run("significant", read(shared / "data/tables/monk1-test.csv")[0], target="class")))
    assert {text: rule["p_value"] for text, rule in rules.items() if text.endswith("class=1")} == pytest.approx(
        {"a5=1 => class=1": 4.053e-41} | {f"a1={v}, a2={v} => class=1": 1.876e-16 for v in "123"}, rel=1e-3, abs=0
    )


def test_noise_seldom_gives_any_rule():
    def has_rules(seed):
        rng = np.random.default_rng(seed)
        columns = [
            rng.integers(0, 2 + seed % 3, 300) if (seed + j) % 2 else rng.normal(size=300).round(3) for j in range(6)
        ]
        rows = zip(*columns, rng.random(300) < [0.5, 0.1][seed % 2], strict=True)
        dataset, _ = read("a,b,c,d,e,f,y\n" + "\n".join(",".join(map(str, row)) for row in rows))
        return run("significant", dataset, threads=1, target="y").result.n_rules > 0

    assert sum(map(has_rules, range(200))) <= 10
