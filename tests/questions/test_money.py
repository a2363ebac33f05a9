"""`amount` and `opportunity`, against sums of decimal numbers."""

import io
import random
from decimal import Decimal

import openpyxl
import pytest

from core.errors import InvalidInput
from core.rules.query import Filter, find_page
from tests.rules.support import exported
from tests.support import read, rules_of, run

COLUMNS = ["order", "product", "aisle", "quantity", "price", "total", "gift", "copies"]


def random_lines(seed, decimals=2):
    """Some orders list a product twice, and there are more than fit in one block of the kernel."""
    rng = random.Random(seed)
    lines = []
    for order in range(700):
        products = [product for product in "abcdeff" if rng.random() < 0.4] + ["b"] * (order % 3 == 0) + ["g"]
        products += ["h"] * ("a" in products and rng.random() < 0.8)
        gift = "yes" if rng.random() < (0.8 if "c" in products else 0.1) else "no"
        for product in products:
            quantity = rng.randint(1, 9)
            price = Decimal(rng.randint(1, 99_999)).scaleb(-decimals)
            aisle = "left" if product in "abc" else "right"
            values = [f"o{order}", product, aisle, quantity, price, quantity * price, gift, 1 + order % 3]
            lines.append(dict(zip(COLUMNS, values, strict=True)))
    rng.shuffle(lines)
    return lines


def as_dataset(lines, **options):
    rows = [",".join(lines[0])] + [",".join(map(str, line.values())) for line in lines]
    return read("\n".join(rows), basket_column="order", item_column="product", **options)[0]


def paid_by_order(lines, weighted=False):
    """For each order, what it paid for each item of any level. A class costs nothing."""
    orders = {}
    for line in lines:
        paid = orders.setdefault(line["order"], {f"gift={line['gift']}": 0})
        for item in (line["product"], f"aisle={line['aisle']}"):
            paid[item] = paid.get(item, 0) + line["total"]
    copies = {line["order"]: line["copies"] if weighted else 1 for line in lines}
    return [paid for order, paid in orders.items() for _ in range(copies[order])]


def check_money(rules, orders):
    assert rules
    for rule in rules:
        items = rule["antecedent"] + rule["consequent"]
        holding = [paid for paid in orders if paid.keys() >= set(items)]
        assert rule["amount"] == float(sum(paid[item] for paid in holding for item in items))
        if rule["consequent"][0].startswith("gift="):
            assert rule["opportunity"] is None
            continue
        means = [[paid[item] for paid in orders if item in paid] for item in rule["consequent"]]
        mean = sum(float(sum(amounts)) / len(amounts) for amounts in means)
        n_without = rule["antecedent_count"] - rule["count"]
        assert rule["opportunity"] == pytest.approx(n_without * rule["measures"]["confidence"] * mean, abs=0.00501)


@pytest.mark.parametrize(
    ("kind", "params"),
    [
        ("apriori", {"min_count": 30, "min_confidence": 0.3, "max_consequent_length": 2}),
        ("apriori", {"min_count": 30, "target": "gift"}),
        ("apriori", {"min_count": 30, "levels": ["product", "aisle"]}),
        ("significant", {"adjust_for": "basket_size"}),
        ("top_rules", {"k": 30}),
        ("weka_apriori", {"options": "-N 20"}),
        ("train", {"target": "gift"}),
        ("train", {"target": "gift", "method": "cba", "folds": 2}),
    ],
)
def test_every_kind_sums_its_rules_own_lines_exactly(kind, params):
    lines = random_lines(0)
    dataset = as_dataset(lines)
    rules = rules_of(run(kind, dataset, amount_column="Total", **params))
    check_money(rules, paid_by_order(lines))
    assert rules_of(run(kind, dataset, price_column="price", quantity_column="quantity", **params)) == rules

    # Money changes neither which rules there are, nor their order or their p-values.
    without_money = [{name: rule[name] for name in rule.keys() - {"amount", "opportunity"}} for rule in rules]
    assert without_money == rules_of(run(kind, dataset, **params))


def test_weights_and_fractions_of_a_cent():
    lines = random_lines(1, decimals=3)
    outcome = run("top_rules", as_dataset(lines, weight_column="copies"), k=20, amount_column="total")
    check_money(rules_of(outcome), paid_by_order(lines, weighted=True))


def test_a_refit_has_amounts_too():
    lines = random_lines(2)
    dataset = as_dataset(lines)
    card = run("train", dataset, target="gift", amount_column="total").ruleset
    outcome = run("refit", dataset, ruleset=card, ruleset_id="card", amount_column="total")
    check_money(rules_of(outcome), paid_by_order(lines))


def test_rules_can_be_sorted_and_filtered_by_money():
    outcome = run("apriori", as_dataset(random_lines(0)), min_count=30, amount_column="total")
    amounts = [rule["amount"] for rule in rules_of(outcome)]
    least = sorted(amounts)[-20]
    page = find_page(outcome.ruleset, Filter(minimums={"amount": least}), "-amount", 1000, None)
    assert [amounts[position] for position in page.positions] == sorted(a for a in amounts if a >= least)[::-1]


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"amount_column": "aisle"}, "Choose from: 'quantity', 'price', 'total', 'copies'"),
        ({"price_column": "cost"}, "no column 'cost'.* Choose from: 'quantity', 'price'"),
        ({"price_column": "price"}, "named no quantity_column.* from: 'quantity', 'copies'"),
        ({"price_column": "price", "amount_column": "total"}, "not both"),
        ({"quantity_column": "quantity"}, "multiplies price_column"),
    ],
)
def test_a_wrong_column_is_refused_with_those_that_would_do(params, message):
    with pytest.raises(InvalidInput, match=message):
        run("top_rules", as_dataset(random_lines(0)), **params)


def test_blanks_refunds_and_order_totals_get_warnings():
    lines = random_lines(0)
    lines[0]["total"] = ""
    lines[1]["total"] = -5
    dataset = as_dataset(lines)
    warnings = run("top_rules", dataset, amount_column="total").result.warnings
    assert {warning.code: warning.count for warning in warnings} == {"blank_amounts": 1, "negative_amounts": 1}
    (warning,) = run("top_rules", dataset, amount_column="copies").result.warnings
    assert warning.code == "order_totals"


def findings_with_prices(prices):
    """A tenth of the orders have all the priced products, and a tenth have only the first."""
    rng = random.Random(0)
    lines = []
    for order in range(500):
        products = {0: list(prices), 1: list(prices)[:1]}.get(order % 10, [])
        products += rng.sample("abcdefghijkl", 5 - len(products))
        lines += [{"order": order, "product": product, "price": prices.get(product, 1)} for product in products]
    return run("findings", as_dataset(lines), price_column="price")


def test_a_finding_names_a_product_that_brought_in_most_of_its_amount():
    with_postage = findings_with_prices({"postage": 16, "pan": 2, "lid": 2}).result.findings[0]
    assert with_postage.sentence.endswith("brought in 1,000.00. postage alone accounts for 80% of that.")
    assert findings_with_prices({"pot": 5, "pan": 2, "lid": 2}).result.findings[0].sentence.endswith("in 450.00.")


def test_the_workbook_lists_the_findings_after_their_rules():
    outcome = findings_with_prices({"=pot": 5, "pan": 2, "lid": 2})
    workbook = openpyxl.load_workbook(io.BytesIO(exported(outcome.ruleset, "xlsx")))
    assert workbook.sheetnames == ["rules", "findings"]
    finding = outcome.result.findings[0]
    expected_count = pytest.approx(finding.several.expected_count)
    assert list(workbook["findings"].values)[1] == (1, finding.sentence, "=pot, lid, pan", 50, expected_count, 450)
    assert workbook["findings"]["B2"].data_type == "s"
