"""`findings`: planted families come out whole and apart, every figure is exact, and noise gives nothing."""

import io
import math
import random
from itertools import combinations

import lxml.html
import pytest

from core.data.strata import find_strata
from core.errors import InvalidInput
from core.findings.families import Link, LinkGraph
from core.rules import archive
from core.rules.views import as_objects
from tests.questions.oracle import grouped, order_lines, rule_test, unequal_baskets, with_family
from tests.rules.support import exported
from tests.support import read, rules_of, run

CUPS = ["cup blue", "cup green", "cup pink"]
BAGS = ["bag 1", "bag 2", "bag 3", "bag 4", "bag 5"]
PAIR = ["p07", "p08"]


def shop(seed):
    baskets = unequal_baskets(seed)
    for family, share in ((CUPS, 0.12), (BAGS, 0.05), (PAIR, 0.04)):
        baskets = with_family(baskets, family, share, seed)
    return baskets


def item_sets(outcome):
    return [sorted(finding.items) for finding in outcome.result.findings]


@pytest.mark.parametrize("seed", range(3))
def test_each_family_is_one_finding_and_the_largest_comes_first(seed):
    first, *others = item_sets(run("findings", order_lines(shop(seed))))
    assert (first, sorted(others)) == (CUPS, [BAGS, PAIR])


def test_a_product_that_goes_with_two_families_does_not_chain_them():
    baskets = unequal_baskets(0)
    for family in (["tea", *CUPS], ["tea", "bun", "jam"], ["jam", "toast"]):
        baskets = with_family(baskets, family, 0.08, seed=0)
    found = [set(items) for items in item_sets(run("findings", order_lines(baskets)))]
    assert any(set(CUPS) <= items for items in found) and any({"jam", "toast"} == items for items in found)
    assert not any(items & set(CUPS) and items & {"bun", "jam", "toast"} for items in found)
    assert all(len(first & second) <= 1 for first, second in combinations(found, 2))


def test_families_are_related_by_the_links_between_their_own_members():
    within = [Link(0, 1, 0.9), Link(2, 3, 0.4), Link(4, 5, 0.4)]
    between = [Link(first, second, 0.25) for first in (0, 1) for second in (2, 3)] + [Link(5, 7, 0.2), Link(0, 6, 0.1)]
    graph = LinkGraph(within + between)
    assert graph.families == [[0, 1], [2, 3], [4, 5], [5, 7], [0, 6]]
    assert [graph.are_related([0, 1], other) for other in graph.families[1:]] == [True, False, False, False]


def test_every_significant_pair_and_every_figure():
    baskets = with_family(with_family(unequal_baskets(0, 300, 26), CUPS, 0.3, seed=0), ["x", "y"], 0.2, seed=0)
    dataset = order_lines(baskets)
    strata = grouped(baskets, find_strata(dataset, ["basket_size"], has_target=False))
    strata = [stratum for stratum in strata if len(stratum[0]) > 1]
    products = sorted(set().union(*baskets))
    tests = {pair: rule_test(strata, pair[:1], pair[1]) for pair in combinations(products, 2)}
    significant = {pair: figures for pair, figures in tests.items() if figures[1] <= 0.05 / len(tests)}

    outcome = run("findings", dataset)
    assert (outcome.result.n_hypotheses, outcome.result.n_significant) == (len(tests), len(significant))
    rules = {tuple(sorted(rule["antecedent"] + rule["consequent"])): rule for rule in rules_of(outcome)}
    assert len(significant) == 4 and rules.keys() == significant.keys()
    for pair, (expected_count, p) in significant.items():
        assert rules[pair]["expected_count"] == pytest.approx(float(expected_count))
        assert rules[pair]["adjusted_p_value"] == pytest.approx(float(p * len(tests)))
        assert set(pair) <= set(outcome.result.findings[rules[pair]["finding"] - 1].items)

    def expected_with(items, held):
        """The baskets that would hold just `held` of the items, if those were independent in each stratum."""
        total = 0
        for stratum in strata:
            shares = {item: sum(item in basket for basket in stratum) / len(stratum) for item in items}
            total += len(stratum) * math.prod(share if item in held else 1 - share for item, share in shares.items())
        return total

    for finding in outcome.result.findings:
        items = finding.items
        assert finding.count == sum(set(items) <= set(basket) for basket in baskets)
        assert finding.expected_count == pytest.approx(expected_with(items, items))
    family = next(finding for finding in outcome.result.findings if len(finding.items) == 3)
    counts = {n: sum(len(set(CUPS) & set(basket)) >= n for basket in baskets) for n in (2, 3)}
    expected = {3: expected_with(CUPS, CUPS)}
    expected[2] = expected[3] + sum(expected_with(CUPS, held) for held in combinations(CUPS, 2))
    n_items = max(counts, key=lambda n: counts[n] - expected[n])
    assert dict(family.several) == {
        "n_items": n_items,
        "count": counts[n_items],
        "expected_count": pytest.approx(expected[n_items]),
    }


@pytest.mark.parametrize("seed", range(5))
def test_noise_gives_nothing_and_says_so(seed):
    outcome = run("findings", order_lines(unequal_baskets(seed)))
    assert (outcome.result.findings, outcome.result.n_rules) == ([], 0)
    assert "Nothing was found" in outcome.result.empty_reason
    assert b"Nothing was found" in exported(outcome.ruleset, "html")


def priced_shop(label):
    prices = dict.fromkeys(PAIR, 100)
    lines = ["order,product,name,total"]
    for number, basket in enumerate(shop(0)):
        lines += [f"o{number},{product},{label} {product},{prices.get(product, 1.01)}" for product in basket]
    return read("\n".join(lines), basket_column="order", item_column="product", label_column="name")[0]


def test_with_money_the_most_valuable_comes_first_and_k_cuts_the_rest():
    outcome = run("findings", priced_shop("Fine"), amount_column="total", k=2)
    assert item_sets(outcome) == [PAIR, CUPS]
    pair, cups = outcome.result.findings
    assert pair.amount == 200 * pair.count == rules_of(outcome)[0]["amount"]
    n_cups = [len(set(CUPS) & set(basket)) for basket in shop(0)]
    assert cups.amount == 101 * sum(n for n in n_cups if n >= cups.several.n_items) / 100
    assert "Fine p07" in pair.sentence and f"{pair.amount:,.2f}" in pair.sentence


def test_the_report_is_one_page_with_a_picture_for_each_finding_and_labels_stay_text():
    outcome = run("findings", priced_shop("<script src=//x></script>"))
    imported = archive.read_untrusted(io.BytesIO(b"".join(archive.write(outcome.ruleset))))
    page = lxml.html.fromstring(exported(imported, "html").decode())
    sections = page.findall(".//section")
    assert [section.find("p").text for section in sections] == [each.sentence for each in outcome.result.findings]
    assert [len(section.findall(".//svg")) for section in sections] == [1, 1, 1]
    assert page.xpath("//script | //link | //*[@src] | //*[@href]") == []

    with pytest.raises(InvalidInput, match="of the kind findings"):
        exported(run("top_rules", priced_shop("Fine")).ruleset, "html")


def claims(seed, has_signal=True):
    """Fraud is 1% of the rows. `value` is a near copy of `amount`, so the same group can be written in many ways."""
    rng = random.Random(seed)
    rows = []
    for _ in range(20_000):
        amount = round(rng.expovariate(0.001))
        row = {"amount": amount, "value": amount + rng.randint(0, 9), "night": rng.choice(["yes", "no", "no"])}
        row |= {"agent": f"a{rng.randrange(40)}", "age": rng.randint(18, 80), "region": rng.choice("NESW")}
        is_risky = (amount > 3000 and row["night"] == "yes") or row["agent"] == "a7"
        rows.append(row | {"fraud": "yes" if rng.random() < (0.2 if is_risky and has_signal else 0.003) else "no"})
    lines = [",".join(rows[0])] + [",".join(map(str, row.values())) for row in rows]
    return rows, read("\n".join(lines))[0]


@pytest.mark.parametrize("seed", range(3))
def test_a_table_gives_each_group_once(seed):
    rows, dataset = claims(seed)
    outcome = run("findings", dataset, target="fraud")
    findings = outcome.result.findings
    assert outcome.result.n_significant > 2 * len(findings)
    columns = sorted(sorted(item.replace(">", "=").split("=")[0] for item in finding.items) for finding in findings)
    assert columns in ([["agent"], ["amount", "night"]], [["agent"], ["night", "value"]])

    conditions = {item.name: item.condition for item in outcome.ruleset.vocabulary.items}
    base_rate = sum(row["fraud"] == "yes" for row in rows) / len(rows)
    for finding, rule in zip(findings, rules_of(outcome), strict=True):
        held = [conditions[item] for item in finding.items]
        group = [row for row in rows if all(condition.holds_for(row[condition.column]) for condition in held)]
        assert (finding.class_name, finding.group_count) == ("yes", len(group))
        assert finding.count == rule["count"] == sum(row["fraud"] == "yes" for row in group)
        assert finding.expected_count == pytest.approx(base_rate * len(group))
    imported = archive.read_untrusted(io.BytesIO(b"".join(archive.write(outcome.ruleset))))
    assert as_objects(imported, outcome.ruleset.chunk(0).columns["finding"] - 1) == rules_of(outcome)
    assert exported(imported, "html").count(b"<svg") == 2


def test_a_table_of_noise_gives_nothing_and_one_without_a_target_is_refused():
    _, dataset = claims(0, has_signal=False)
    assert "Nothing was found" in run("findings", dataset, target="fraud").result.empty_reason
    with pytest.raises(InvalidInput, match=r"target is required.* Choose from: 'night', 'agent', 'region', 'fraud'"):
        run("findings", dataset)
