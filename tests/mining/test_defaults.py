"""The default search on data that is too wide for it. The limit on work is lowered, so that small tables reach it."""

import numpy as np
import pytest

from core.budget import Budget
from core.data.baskets import Baskets
from core.jobs import KINDS
from core.kernels.rule_scores import MIN_P, Thresholds
from core.mining import work
from core.mining.allowed_items import AllowedItems
from core.mining.rule_search import search_rules
from core.mining.search_strategy import SearchStrategy
from tests.support import read, rules_of, run

PLANTED_PAIR = (("c5=a", "c9=b"), ("y=1",))
PLANTED_TRIPLE = (("c20=c", "c30=c", "c40=c"), ("y=0",))


def wide_table(*, planted, n_columns=60, n_rows=2000, seed=0):
    rng = np.random.default_rng(seed)
    cells = rng.choice(list("abc"), (n_rows, n_columns))
    labels = rng.integers(0, 2, n_rows)
    if planted:
        labels[(cells[:, 5] == "a") & (cells[:, 9] == "b")] = 1
        labels[(cells[:, [20, 30, 40]] == "c").all(axis=1)] = 0
    header = ",".join([*(f"c{column}" for column in range(n_columns)), "y"])
    lines = [",".join([*row, str(label)]) for row, label in zip(cells, labels, strict=True)]
    return read("\n".join([header, *lines]))[0]


@pytest.fixture(scope="module")
def table():
    return wide_table(planted=True)


@pytest.fixture
def limit_work(monkeypatch):
    def limit(max_work):
        monkeypatch.setattr(work, "default_max_work", lambda baskets: max_work)

    return limit


def by_sides(outcome):
    rules = [{name: value for name, value in rule.items() if name not in ("id", "rank")} for rule in rules_of(outcome)]
    return {(tuple(rule["antecedent"]), tuple(rule["consequent"])): rule for rule in rules}


def codes(outcome):
    return [notice.code for notice in outcome.result.warnings]


@pytest.mark.parametrize("kind", ["significant", "top_rules"])
def test_an_affordable_search_is_exhaustive(table, kind):
    default = run(kind, table, target="y")
    assert not codes(default) and not default.ruleset.info.details
    assert rules_of(default) == rules_of(run(kind, table, target="y", max_antecedent_length=3))


@pytest.mark.parametrize(("max_work", "exhaustive_length"), [(4e7, 2), (2e6, 1)])
@pytest.mark.parametrize("kind", ["significant", "top_rules"])
def test_a_narrowed_search_finds_planted_rules_and_says_what_it_did(
    table, limit_work, kind, max_work, exhaustive_length
):
    limit_work(max_work)
    outcome = run(kind, table, target="y")
    assert {PLANTED_PAIR, PLANTED_TRIPLE} <= set(by_sides(outcome))
    assert len(by_sides(outcome)) == outcome.result.n_rules
    assert codes(outcome) == ["search_narrowed"]
    assert outcome.ruleset.info.details == {"exhaustive_length": exhaustive_length}


@pytest.mark.parametrize("correction", ["layered", "none"])
def test_a_narrowed_search_has_all_short_rules_and_the_same_p_values(table, limit_work, correction):
    limit_work(4e7)
    narrowed = by_sides(run("significant", table, target="y", correction=correction))
    full = by_sides(run("significant", table, target="y", correction=correction, exhaustive=True))
    assert narrowed == {sides: full[sides] for sides in narrowed}
    assert {sides for sides in full if len(sides[0]) <= 2} <= set(narrowed)


def test_a_narrowed_search_finds_nothing_in_noise(limit_work):
    limit_work(4e7)
    result = run("significant", wide_table(planted=False), target="y").result
    assert result.n_rules == 0
    assert "the rules that were searched" in result.empty_reason


@pytest.mark.parametrize("max_work", [2e5, 1e7])
def test_threads_and_shards_change_nothing(table, limit_work, max_work):
    limit_work(max_work)
    for kind, params, variant in [
        ("significant", {"target": "y", "correction": "none"}, {"shards": 3}),
        ("significant", {"max_antecedent_length": 2, "exhaustive": False, "correction": "none"}, {"shards": 2}),
        ("top_rules", {"by": "fisher"}, {}),
    ]:
        alone = run(kind, table, threads=1, **params)
        shared = run(kind, table, threads=4, **params, **variant)
        assert "search_narrowed" in codes(alone)
        assert alone.result.warnings == shared.result.warnings
        assert rules_of(alone) == rules_of(shared)


@pytest.mark.parametrize("kind", ["significant", "top_rules"])
@pytest.mark.parametrize(("given", "is_narrowed"), [({}, True), ({"max_antecedent_length": 3}, False)])
def test_whether_a_length_was_given_survives_storage(table, limit_work, kind, given, is_narrowed):
    limit_work(4e7)
    stored = run(kind, table, target="y", **given).ruleset.info.params
    assert stored["max_antecedent_length"] == 3
    assert KINDS[kind].params(**stored).is_bounded == is_narrowed
    assert ("search_narrowed" in codes(run(kind, table, **stored))) == is_narrowed


def test_the_rarest_consequents_are_skipped_if_even_pairs_are_too_many(table, limit_work):
    limit_work(1e5)
    outcome = run("significant", table, correction="none")
    full = by_sides(run("significant", table, correction="none", exhaustive=True))
    (notice,) = outcome.result.warnings
    assert notice.code == "consequents_skipped"
    searched = {consequent for _, consequent in by_sides(outcome)}
    assert len(searched) == 182 - notice.count and ("y=1",) in searched
    assert set(by_sides(outcome)) == {sides for sides in full if sides[1] in searched}


def test_a_search_with_a_limit_stops_where_one_without_would_fail(monkeypatch):
    monkeypatch.setattr("core.budget.DEFAULT_MAX_RESULTS", 10)
    every_item = np.ones(6, bool)
    baskets = Baskets.from_lists([list("abcdef")])
    budget = Budget(max_results=10)
    strategy = SearchStrategy(lambda length: Thresholds(MIN_P, max_log_p=-99.0))  # opens all 30 pairs
    found = search_rules(baskets, AllowedItems(every_item, every_item), strategy, 3, budget, max_candidates=10**9)
    assert found.stopped_at == 1


def test_a_floor_that_longer_rules_raise_makes_the_search_exhaustive(limit_work):
    """Once a rule has a confidence of 1 in a quarter of the baskets, no rare item can be in a better one."""
    rng = np.random.default_rng(0)
    holds = rng.random((2000, 63)) < [0.5, 0.5, 0.3, *[0.1] * 60]
    holds[:, 2] |= holds[:, 0] & holds[:, 1]
    dataset, _ = read([[f"i{item}" for item in np.flatnonzero(row)] for row in holds])
    limit_work(2e6)
    outcome = run("top_rules", dataset, by="confidence", min_count=2, k=1)
    assert not codes(outcome)
    assert list(by_sides(outcome)) == [(("i0", "i1"), ("i2",))]
