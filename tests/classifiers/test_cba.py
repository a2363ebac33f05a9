import random
from collections import Counter
from fractions import Fraction

import numpy as np
import pytest

from core.classifiers.cba import pessimistic_error
from tests.client import by_text
from tests.support import WEATHER, count_every_subset, read, rules_of, run, union


def test_m1_on_the_weather_data():
    outcome = run("train", read(WEATHER)[0], target="play", method="cba", options={"min_support": 0.14})
    chosen = list(by_text(rules_of(outcome)))
    assert chosen[:2] == ["outlook=overcast => play=yes", "humidity=normal, windy=FALSE => play=yes"]
    assert run("evaluate", read(WEATHER)[0], ruleset=outcome.ruleset, ruleset_id="it").result.evaluation.accuracy == 1


@pytest.mark.parametrize("pessimistic", [False, True])
@pytest.mark.parametrize("seed", range(12))
def test_the_decision_list_equals_plain_m1_over_every_rule(seed, pessimistic):
    rng = random.Random(seed)
    rows = [{name: rng.choice("pqr") for name in "abcd"} for _ in range(70)]
    rows = [row | {"y": rng.choice("uvw") if rng.random() < 0.4 else "uv"[row["a"] == row["b"]]} for row in rows]
    lists = [[f"{name}={value}" for name, value in row.items()] for row in rows]
    counts = count_every_subset(lists)

    def error(x, y):
        return pessimistic_error(np.array(counts[x]), np.array(counts[x] - counts[union(x, [y])]))

    ranked = sorted(
        (-Fraction(count, counts[items[:-1]]), -count, len(items), items[:-1], items[-1])
        for items, count in counts.items()
        if 2 <= len(items) <= 4 and items[-1][0] == "y" and count >= 2 and 2 * count >= counts[items[:-1]]
    )
    remaining, chosen, errors, totals = lists, [], 0, []
    for *_, x, y in ranked:
        if pessimistic and len(x) > 1 and any(error(x, y) > error(x[:i] + x[i + 1 :], y) for i in range(len(x))):
            continue
        matched = [row for row in remaining if set(x) <= set(row)]
        if any(y in row for row in matched):
            remaining = [row for row in remaining if not set(x) <= set(row)]
            errors += sum(y not in row for row in matched)
            chosen.append(f"{', '.join(x)} => {y}")
            totals.append(errors + len(remaining) - max(Counter(row[-1] for row in remaining).values(), default=0))
    options = {"min_support": 0.02, "pessimistic_pruning": pessimistic}
    outcome = run("train", read(rows)[0], target="y", method="cba", options=options)
    assert list(by_text(rules_of(outcome))) == chosen[: totals.index(min(totals)) + 1]


def test_cross_validation_fits_bins_and_rules_inside_each_fold():
    """On noise, anything learnt from the held-out rows would show as accuracy above chance."""
    rng = np.random.default_rng(0)
    rows = [{f"x{j}": round(rng.normal(), 3) for j in range(12)} | {"y": "ab"[i % 2]} for i in range(300)]
    dataset = read(rows)[0]
    outcome = run("train", dataset, target="y", method="cba", folds=5, discretize={"method": "equal_frequency"})
    seen = run("evaluate", dataset, ruleset=outcome.ruleset, ruleset_id="it").result.evaluation
    assert outcome.result.evaluation.accuracy < 0.6 < 0.9 < seen.accuracy
