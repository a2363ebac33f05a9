"""`join` and `levels`, against baskets in which the categories are written out."""

import random
from itertools import combinations

import pytest

import migrations
import rulemine
from core.data.options import ReadOptions
from core.data.profile import profile_of
from core.errors import Conflict, InvalidInput
from core.jobs.requests import parse_request
from core.naming import Naming
from core.settings import Settings
from core.store import datasets
from core.store.blobs import Draft
from core.store.database import Database, new_id
from core.store.dataset_drafts import DatasetDraft
from core.store.submission import JobQueue
from tests.client import by_text, ok, problem
from tests.support import count_every_subset, read, rules_of, run

pytestmark = pytest.mark.filterwarnings("ignore::rulemine.DataWarning")

ORDERS = "order,sku,name\n1,101,tea\n1,102,jam\n2,101,tea\n2,ab-1,\n2,999,rare\n3,999,rare\n3,777,odd\n"
PRODUCTS = "sku,name,aisle,weight\n101.0,Tea,drinks,1\n102,Jam,pantry,2\nAB-1,Bun,bakery,\n555,Oil,pantry,4\n"
LINES = {"basket_column": "order", "item_column": "sku"}


def join(tmp_path, products=PRODUCTS, orders=ORDERS, **params):
    (tmp_path / "orders.csv").write_text(orders)
    (tmp_path / "products.csv").write_text(products)
    table = rulemine.read(tmp_path / "products.csv", layout="table")
    return rulemine.mine(tmp_path / "orders.csv", "join", table_id=table, label_column="name", **LINES, **params)


def test_each_line_gets_its_products_row_and_the_rest_are_reported(tmp_path):
    joined = join(tmp_path)
    table = joined.dataset._data.dataset.table
    assert table.column("aisle", "").texts().to_list() == ["drinks", "pantry", "drinks", "bakery", None, None, None]
    assert table.column("weight", "").numbers.tolist() == [1, 2]
    assert joined.result["columns"] == ["name_table", "aisle", "weight"]
    assert joined.to_polars().rows() == [("999", 2), ("777", 1)]
    figures = ["n_matched_lines", "n_unmatched_lines", "n_unmatched_keys", "unmatched_keys", "n_unused_keys"]
    assert [joined.result[name] for name in figures] == [4, 3, 2, ["999", "777"], 1]
    assert [warning["code"] for warning in joined.result["warnings"]] == ["renamed_columns", "unmatched_keys"]


def test_only_rows_that_disagree_are_duplicates(tmp_path):
    joined = join(tmp_path, PRODUCTS + "102,Jam,pantry,2\nAB-1,Bun,frozen,\n", columns=["aisle"])
    assert joined.result["warnings"][0]["examples"] == ["AB-1"]
    assert joined.dataset._data.dataset.table.column("aisle", "").values.to_list() == ["bakery", "drinks", "pantry"]


@pytest.mark.parametrize(
    ("products", "params", "message"),
    [
        (PRODUCTS.replace("sku", "code"), {}, "table_key_column is required.* Choose from: 'code', 'name'"),
        (PRODUCTS, {"columns": ["shelf"]}, "no column 'shelf'. Choose from"),
        (PRODUCTS, {"table_key_column": "aisle"}, "No value of 'sku' is in the table's column 'aisle'"),
    ],
)
def test_a_join_that_cannot_work_says_why(tmp_path, products, params, message):
    with pytest.raises(InvalidInput, match=message):
        join(tmp_path, products, **params)


def test_a_joined_data_set_keeps_its_roles_and_outlives_its_inputs(api):
    lines = "order,sku,n,price\n1,101,2,1.5\n1,102,1,3\n2,101,1,1.5\n2,102,4,3\n3,555,1,9\n"
    orders = api.upload(lines, **LINES, quantity_column="n")
    products = api.upload(PRODUCTS, layout="table")
    assert "layout order_lines" in problem(api.submit("join", orders, table_id=orders["id"]), 422, "wrong_layout")
    problem(api.submit("join", orders, table_id="ds_none"), 404)

    joined = {"id": api.run("join", orders, table_id=products["id"], label_column="name")["dataset_id"]}
    for dataset in (orders, products):
        assert api.delete(f"/v1/datasets/{dataset['id']}").status_code == 204
    assert ok(api.get(f"/v1/datasets/{joined['id']}/items"))["items"][0]["label"] == "Tea"
    rules = by_text(api.rules(api.run("apriori", joined, min_count=2, levels="aisle", price_column="price")))
    assert rules["aisle=drinks => aisle=pantry"]["amount"] == 19.5


# The type "fresh" stands under both departments, and the product f has no type.
CATEGORIES = {"a": "x fresh", "b": "x fresh", "c": "x dry", "d": "y fresh", "e": "y tinned", "f": "y "}


def items_of(product, levels):
    department, product_type = CATEGORIES[product].split(" ")
    by_level = {"product": product, "department": f"department={department}", "type": f"type={product_type}"}
    return {by_level[level] for level in levels} - {"type="}


def shop(seed):
    rng = random.Random(seed)
    baskets = [[product for product in CATEGORIES if rng.random() < 0.3] or ["f"] for _ in range(150)]
    baskets = [[*basket, "e"] if "c" in basket and "e" not in basket else basket for basket in baskets]
    lines = [f"{n},{item},{CATEGORIES[item].replace(' ', ',')}" for n, items in enumerate(baskets) for item in items]
    dataset, _ = read(
        "order,product,department,type\n" + "\n".join(lines), basket_column="order", item_column="product"
    )
    return baskets, dataset


def are_unrelated(items, levels):
    return not any(set(pair) <= items_of(product, levels) for pair in combinations(items, 2) for product in CATEGORIES)


@pytest.mark.parametrize("levels", [["type"], ["product", "department"], ["department", "type", "product"]])
def test_every_rule_across_levels_but_those_within_one_line(levels):
    baskets, dataset = shop(0)
    counts = count_every_subset([set().union(*(items_of(item, levels) for item in basket)) for basket in baskets])
    frequent = {items: count for items, count in counts.items() if count >= 5 and are_unrelated(items, levels)}
    expected = {
        f"{', '.join(item for item in items if item != consequent)} => {consequent}": count
        for items, count in frequent.items()
        for consequent in items
        if len(items) > 1
    }
    rules = by_text(rules_of(run("apriori", dataset, levels=levels, min_count=5, min_confidence=0)))
    assert expected and {text: rule["count"] for text, rule in rules.items()} == expected

    (itemsets,) = run("itemsets", dataset, levels=levels, min_count=5).output
    assert {tuple(items): count for items, count in itemsets.select("items", "count").rows()} | {(): 150} == frequent

    for kind, params in (("significant", {"max_antecedent_length": 2}), ("top_rules", {})):
        rules = rules_of(run(kind, dataset, levels=levels, **params))
        assert rules and all(are_unrelated(rule["antecedent"] + rule["consequent"], levels) for rule in rules)


def test_a_levels_name_stands_for_its_items():
    _, dataset = shop(0)
    params = {"levels": ["product", "type"], "antecedent_items": ["product"], "consequent_items": ["type"]}
    rules = rules_of(run("apriori", dataset, min_count=5, **params))
    assert rules and all("=" not in "".join(rule["antecedent"]) and "=" in rule["consequent"][0] for rule in rules)


def test_stored_rules_are_applied_at_their_own_levels():
    _, dataset = shop(0)
    ruleset = run("apriori", dataset, levels="type", min_count=5).ruleset
    (frame,) = run("evaluate", dataset, ruleset=ruleset, ruleset_id="rules").output
    assert frame.height and frame["old"].to_list() == frame["new"].to_list()


def test_the_table_cannot_be_deleted_while_a_join_waits_for_it(database_url):
    db = Database(database_url)
    migrations.upgrade(db)
    queue = JobQueue(db, Settings(), wake_worker=lambda job_id, lane: None)
    ids = []
    for text, options in ((ORDERS, LINES), (PRODUCTS, {"layout": "table"})):
        dataset, _ = read(text, **options)
        ids.append(new_id("ds"))
        draft = DatasetDraft.write(Draft.create(db, "data"), dataset, profile_of(dataset, []))
        with db.write() as connection:
            draft.publish_new(connection, ids[-1], Naming(name="shop"), ReadOptions(**options))
    job_id = queue.submit_job(parse_request({"kind": "join", "dataset_id": ids[0], "params": {"table_id": ids[1]}}))
    with pytest.raises(Conflict, match=job_id):
        datasets.delete(db, ids[1])
