import math
import random
from fractions import Fraction
from functools import cache
from itertools import combinations

import numpy as np
import pytest

from tests.client import by_text
from tests.support import count_every_subset, random_baskets, read, rules_of, run, subsets, union


@cache
def fisher(a, b, c, d):
    tail = sum(math.comb(a + c, i) * math.comb(b + d, a + b - i) for i in range(a, min(a + b, a + c) + 1))
    return Fraction(tail, math.comb(a + b + c + d, a + b))


def p_against(counts, x, y, parent):
    a, b = counts[union(x, y)], counts[x] - counts[union(x, y)]
    return fisher(a, b, counts[union(parent, y)] - a, counts[parent] - counts[union(parent, y)] - b)


def related(seed):
    """A table whose class depends on its columns, or baskets; and the same as lists of items."""
    rng = random.Random(seed)
    if seed % 2:
        lists = random_baskets(seed, n_items=6)[-150:]
        return read(lists)[0], lists, {}
    rows = [{name: rng.choice("pqr"[: 2 + (name == "b")]) for name in "abcd"} for _ in range(rng.choice([30, 140]))]
    for row in rows:
        row["y"] = (
            rng.choice("uvw") if rng.random() < 0.2 else "uv"[row["a"] == row["b"] or row["c"] == row["d"] == "p"]
        )
    return read(rows)[0], [[f"{name}={value}" for name, value in row.items()] for row in rows], {"target": "y"}


def possible(lists, params, max_length):
    items = sorted({item for basket in lists for item in basket})
    for y in [item for item in items if item[0] == "y"] if params else items:
        for length in range(1, max_length + 1):
            for x in combinations(items, length):
                if len({item[0] for item in (*x, y)}) == length + 1:
                    yield x, (y,)


def keyed(rules, value):
    return {(tuple(rule["antecedent"]), tuple(rule["consequent"])): value(rule) for rule in rules}


@pytest.mark.parametrize("seed", range(60))
def test_significant_rules_equal_exhaustive_search(seed):
    (dataset, lists, params), rng = related(seed), random.Random(seed)
    counts, length = count_every_subset(lists), rng.choice([1, 2, 3, 4])
    alpha, combine = rng.choice([0.05, 0.3]), rng.choice(["max", "min"])
    correction = rng.choice(["layered", "bonferroni", "bh", "none", "none"])
    gated = correction != "bh" and rng.random() < 0.4
    rules = list(possible(lists, params, length))
    sizes = [sum(len(x) == size for x, _ in rules) for size in range(length + 1)]
    passed = {}
    for x, y in rules:
        parents = list(combinations(x, len(x) - 1))
        if gated and len(x) > 1 and not all((parent, y) in passed for parent in parents):
            continue
        tests = [p_against(counts, x, y, parent) for parent in parents]
        p = max(*tests, p_against(counts, x, y, ())) if combine == "max" else min(tests)
        factor = {"layered": length * sizes[len(x)], "bonferroni": len(rules)}.get(correction, 1)
        if p * factor <= Fraction(str(alpha)):
            passed[x, y] = p, p * factor
    expected = {(x, y): p for (x, y), p in passed.items() if counts[union(x, y)] * len(lists) > counts[x] * counts[y]}
    if correction == "bh":
        ranked = sorted(p for p, _ in expected.values())
        adjusted = {p: min(q * len(rules) / rank for rank, q in enumerate(ranked, 1) if q >= p) for p in set(ranked)}
        expected = {key: (p, adjusted[p]) for key, (p, _) in expected.items() if adjusted[p] <= Fraction(str(alpha))}
    options = {"alpha": alpha, "combine": combine, "correction": correction, "search": "gated" if gated else "complete"}
    outcome = run("significant", dataset, seed % 3 + 1, max_antecedent_length=length, **params, **options)
    found = keyed(rules_of(outcome), lambda rule: (rule["p_value"], rule["adjusted_p_value"]))
    assert found == {key: pytest.approx(tuple(map(float, p)), rel=1e-9, abs=0) for key, p in expected.items()}
    assert outcome.result.n_hypotheses == len(rules)
    assert [p for p, _ in found.values()] == sorted(p for p, _ in found.values())


@pytest.mark.parametrize("seed", range(60))
def test_top_rules_equal_exhaustive_search(seed):
    (dataset, lists, params), rng = related(seed), random.Random(seed)
    counts, n = count_every_subset(lists), len(lists)
    by, k, length = (
        rng.choice(["leverage", "fisher", "lift", "confidence"]),
        rng.choice([1, 5, 40]),
        rng.randint(1, 4),
    )
    min_count, drop_redundant = rng.choice([1, 3]), rng.random() < 0.6

    def score(x, y):
        a = counts[union(x, y)]
        if by == "fisher":
            return -p_against(counts, x, y, ())
        return {
            "leverage": n * a - counts[x] * counts[y],
            "lift": Fraction(a, counts[x] * counts[y]),
            "confidence": Fraction(a, counts[x]),
        }[by]

    ranked = sorted(
        (-score(x, y), -counts[union(x, y)], len(x), x, y)
        for x, y in possible(lists, params, length)
        if counts[union(x, y)] >= min_count
        and not (drop_redundant and any(score(part, y) >= score(x, y) for part in subsets(x, 0)))
    )[:k]
    options = {
        "k": k,
        "by": by,
        "max_antecedent_length": length,
        "min_count": min_count,
        "drop_redundant": drop_redundant,
    }
    found = list(keyed(rules_of(run("top_rules", dataset, seed % 3 + 1, **params, **options)), id))
    assert [-score(x, y) for x, y in found] == [key[0] for key in ranked]
    assert by == "fisher" or found == [key[3:] for key in ranked]  # equal p-values of different tables may round apart


@pytest.mark.parametrize("seed", range(0, 12, 2))
def test_holdout_tests_on_the_half_that_it_did_not_search(seed):
    dataset, lists, params = related(seed)
    first = np.random.default_rng(seed).permutation(len(lists)) % 2 == 0
    selected = keyed(rules_of(run("significant", dataset.keep_records(first), correction="none", **params)), id)
    counts = count_every_subset([basket for basket, explored in zip(lists, first, strict=True) if not explored])
    tested = sorted(
        (max(p_against(counts, x, y, g) for g in [(), *combinations(x, len(x) - 1)]), x, y) for x, y in selected
    )
    expected = {}
    for rank, (p, x, y) in enumerate(tested):
        if p * (len(tested) - rank) > Fraction(1, 20):
            break
        expected[x, y] = counts[union(x, y)]
    outcome = run("significant", dataset, correction="holdout", seed=seed, **params)
    assert keyed(rules_of(outcome), lambda rule: rule["count"]) == expected
    assert (outcome.result.n_hypotheses, outcome.ruleset.info.n_rows) == (len(tested), len(lists) // 2)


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
    dataset, plain = read(shared / f"data/tables/{name}.csv")[0], {"correction": "none"}
    settings = [{}, plain, plain | {"search": "gated"}, plain | {"search": "gated", "combine": "min"}]
    assert [run("significant", dataset, target="class", **options).result.n_rules for options in settings] == expected


def test_groceries_and_the_true_rules_of_monk1(shared):
    assert (
        run("significant", read(shared / "data/real/groceries.csv")[0], max_antecedent_length=2).result.n_rules == 696
    )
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
        return (
            run(
                "significant",
                read("a,b,c,d,e,f,y\n" + "\n".join(",".join(map(str, row)) for row in rows))[0],
                1,
                target="y",
            ).result.n_rules
            > 0
        )

    assert sum(map(has_rules, range(200))) <= 10
