"""One value is one value, however it is spelled, wherever it is compared."""

import random

import polars as pl
import pytest

import rulemine
from core.data.values import as_number, value_key, value_keys
from tests.client import table
from tests.support import read

pytestmark = pytest.mark.filterwarnings("ignore::rulemine.DataWarning")
ORDERS = table("order,sku,name", "1,501.0,Mug", 1, "1,502.0,Lid", 1, "2,501.0,Mug", 1, "2,502.0,Lid", 1) + (
    "3,0042,Tray\n3,502.0,Lid\n4,7.5,\n"
)


@pytest.fixture
def file(tmp_path):
    def write(text):
        path = tmp_path / f"{len(list(tmp_path.iterdir()))}.csv"
        path.write_text(text)
        return path

    return write


@pytest.fixture
def orders(file):
    return rulemine.read(file(ORDERS), basket_column="order", item_column="sku", label_column="name")


@pytest.fixture
def model(file):
    rows = table("member,left", "True,False", 6, "False,True", 4)
    return rulemine.mine(file(rows), "train", target="left", method="cba", positive_class="TRUE")


@pytest.mark.parametrize("fold_case", [False, True])
def test_many_keys_at_once_are_those_of_each_value(fold_case):
    rng = random.Random(0)
    pieces = ["true", "FALSE", "True", "0", "5", "01", ".", ".0", "00", "-", "É", "e"]
    texts = ["".join(rng.choices(pieces, k=rng.randint(1, 3))) for _ in range(3000)]
    expected = [value_key(text, fold_case) for text in texts]
    assert value_keys(pl.Series(texts), fold_case).to_list() == expected
    assert 100 < sum(key != text for key, text in zip(expected, texts, strict=True)) < len(texts)


@pytest.mark.parametrize("spelling", [True, "true", "True", "TRUE", " true "])
def test_a_boolean_is_one_value_in_every_way_of_predicting(model, file, spelling):
    (online,) = model.predict([{"member": spelling}])
    assert (online["label"], online["unknown"], online["default"]) == ("False", [], False)
    bulk = rulemine.mine(file(f"id,member\na,{spelling}\nb,false\n"), "predict", ruleset_id=model)
    assert bulk.to_polars()["label"].to_list() == ["False", "True"]
    assert bulk.result["warnings"] == []


def test_labels_from_another_tool_are_the_models_classes(model, file):
    rows = table("member,left", "TRUE,FALSE", 3, "FALSE,TRUE", 2)
    evaluation = rulemine.mine(file(rows), "evaluate", ruleset_id=model).result["evaluation"]
    assert (evaluation["accuracy"], evaluation["classes"], evaluation["positive_class"]) == (
        1,
        ["False", "True"],
        "True",
    )


def test_an_evaluation_with_no_known_label_fails_with_that_cause(model, file):
    with pytest.raises(rulemine.RulemineError, match=r"labels are 'no', 'yes'.*classes are 'False', 'True'") as raised:
        rulemine.mine(file(table("member,left", "True,no", 3, "False,yes", 2)), "evaluate", ruleset_id=model)
    assert raised.value.code == "unknown_classes"


@pytest.mark.parametrize("spelling", [501, 501.0, "501", "501.0", "501.00", "Mug", "mug"])
def test_a_product_is_found_by_any_spelling_or_by_its_label(orders, spelling):
    rules = rulemine.mine(orders, "apriori", min_count=1)
    (online,) = rules.recommend([[spelling]])
    assert ([entry["item"] for entry in online["items"]], online["unknown"]) == (["502.0"], [])
    assert rulemine.mine([[spelling]], "predict", ruleset_id=rules).to_polars()["items"].to_list() == [["502.0"]]
    assert "501.0" not in [entry["item"] for entry in rules.recommend([["502"]], exclude=[spelling])[0]["items"]]
    assert rulemine.mine(orders, "itemsets", min_count=1, where={"sku": spelling}).result["n_rows"] == 2
    constrained = rulemine.mine(orders, "apriori", min_count=1, antecedent_items=[str(spelling)])
    assert constrained.to_polars()["antecedent"].to_list() == [["501.0"]]


def test_zeros_in_front_make_another_code(orders):
    rules = rulemine.mine(orders, "apriori", min_count=1)
    assert [basket["unknown"] for basket in rules.recommend([["0042"], [42], ["7.50"]])] == [[], ["42"], ["7.50"]]


@pytest.mark.parametrize("typed", ["member=TRUE", "MEMBER = true", "age=30.0", "age=(missing)", "AGE=(missing)"])
def test_a_tables_item_is_found_by_any_spelling(file, typed):
    rows = file(table("member,age,plan", "True,30,gold", 3, "False,,free", 3))
    rules = rulemine.mine(rows, "apriori", min_count=1, missing_as_value=True, antecedent_items=[typed])
    antecedents = set(rules.to_polars()["antecedent"].explode())
    assert len(antecedents) == 1 and antecedents <= {"member=True", "age=30", "age=(missing)"}
    assert rules.recommend([[typed]])[0]["items"]


@pytest.mark.parametrize(
    ("where", "n_rows"),
    [({"age": "(missing)"}, 2), ({"age": [30, "(missing)"]}, 5), ({"plan": "(missing)"}, 3), ({"member": True}, 3)],
)
def test_where_takes_missing_and_booleans(file, where, n_rows):
    rows = file(table("member,age,plan", "TRUE,30,", 3, "FALSE,,free", 2, "FALSE,40,free", 1))
    assert rulemine.mine(rows, "itemsets", min_count=1, where=where).result["n_rows"] == n_rows


def test_missing_can_be_named_in_a_row_to_predict(file):
    rows = file(table("plan,age,left", "gold,1,no", 5, ",,yes", 3))
    model = rulemine.mine(rows, "train", target="left", method="cba", missing_as_value=True)
    named, null = model.predict([dict.fromkeys(["plan", "age"], value) for value in ("(missing)", None)])
    assert named == null and named["label"] == "yes"


def test_two_exports_that_were_joined_have_one_value_for_each_pair_of_spellings():
    dataset, warnings = read(table("flag,code", "True,501", 2, "TRUE,501.0", 1, "false,A7", 1))
    assert [column.values.to_list() for column in dataset.table.columns] == [["True", "false"], ["501", "A7"]]
    assert set(warnings) == {"spellings_merged"}


@pytest.mark.parametrize("text", ["1.2.3", "1/2/3", "2024-03-01+05:30", "2024-03-01-05:00", "1/2/2024 10:00+99:99"])
def test_texts_that_only_look_like_dates_are_unreadable(text):
    assert as_number(text, "date", "dmy") is None


def test_a_request_may_spell_a_date_as_a_file_does():
    assert as_number("Mar 01 2024", "date") == as_number("2024-03-01", "date") == 1_709_251_200


def test_version_numbers_are_no_dates():
    dataset, _ = read("version,n\n1.2.3,1\n2.1.4,2\n13.2.1,3\n")
    assert dataset.table.columns[0].type == "nominal"
