"""The kind `append`, against reading the lines that should be left as one file."""

import random

import pytest

import rulemine
from core.data.appending import Appender
from core.data.options import ReadOptions
from core.data.profile import item_counts, profile_of
from core.data.segment_profile import segmented_item_counts, segmented_profile
from tests.segments.support import ORDER_HEADER, ORDER_OPTIONS, as_one_file, order_files, order_lines, segmented
from tests.support import read

pytestmark = pytest.mark.filterwarnings("ignore::rulemine.DataWarning")


def contents(dataset):
    return [column.texts().to_list() for column in dataset.table.columns], dataset.preview(dataset.n_records, 1000)


@pytest.mark.parametrize("seed", range(8))
def test_the_whole_is_the_file_of_the_latest_version_of_each_recent_order(seed):
    rng = random.Random(seed)
    files = [[ORDER_HEADER, *order_lines(seed, rng.randint(1, 150), rng.randint(2, 80), season)] for season in range(5)]
    appender = Appender(segmented(files[:1], **ORDER_OPTIONS), ["order"])
    lines = files[0][1:]
    n_replaced = 0
    for number, (_, *new_lines) in enumerate(files[1:], start=1):
        old_ids, new_ids = ({line.split(",")[0] for line in each} for each in (lines, new_lines))
        newer = segmented([files[number]], first_id=number, **ORDER_OPTIONS)
        assert appender.add(newer) == (len(new_ids - old_ids), len(new_ids & old_ids))
        n_replaced += len(new_ids & old_ids)
        lines = [line for line in lines if line.split(",")[0] not in new_ids] + new_lines
    assert n_replaced
    appender.drop_before("day", 1_738_368_000, report=lambda _: None)
    lines = [line for line in lines if line.split(",")[1] >= "2025-02-01"]

    whole = appender.whole()
    expected, _ = read("\n".join([ORDER_HEADER, *lines]), **ORDER_OPTIONS)
    assert contents(whole.load()) == contents(expected)
    profile = segmented_profile(whole, ReadOptions(**ORDER_OPTIONS), [])
    assert profile.model_dump(exclude={"n_segments"}) == profile_of(expected, []).model_dump(exclude={"n_segments"})
    assert segmented_item_counts(whole).equals(item_counts(expected))


def test_a_segment_whose_ids_are_all_lower_is_not_read():
    files = order_files(0)
    history = segmented(files[:3], **ORDER_OPTIONS)
    read_ids = []
    spied = type(history)(**vars(history) | {"read": lambda *given: read_ids.append(given[0]) or history.read(*given)})
    newer = segmented([[*files[3], files[2][-1]]], first_id=3, **ORDER_OPTIONS)
    assert Appender(spied, ["order"]).add(newer).n_replaced == 1
    assert set(read_ids) == {"2"}


@pytest.fixture
def dataset(tmp_path):
    def make(text, **options):
        (tmp_path / "file.csv").write_text(text)
        return rulemine.read(tmp_path / "file.csv", **options)

    return make


def append(history, *newer, **params):
    return rulemine.mine(history, "append", dataset_ids=newer, **params)


@pytest.mark.parametrize(
    ("options", "history", "newer", "n_rows", "items"),
    [
        ({"layout": "baskets"}, "a,b\nb,c", "a,b\nd", 4, {"a": 2, "b": 3, "c": 1, "d": 1}),
        (
            {"layout": "one_hot", "basket_column": "id"},
            "id,a,b\n1,1,0\n2,1,1",
            "id,b,c\n2,0,1\n3,1,1",
            3,
            {"a": 1, "b": 1, "c": 2},
        ),
        (
            {"item_column": "items", "item_separator": "|"},
            "items,n\na|b,1\nb,2",
            "n,items\n3,b|c",
            3,
            {"a": 1, "b": 3, "c": 1},
        ),
        (
            {"layout": "table", "weight_column": "n"},
            "x,n\na,2\nb,1",
            "X,N\nb,3\nc,1",
            7,
            {"x=a": 2, "x=b": 4, "x=c": 1},
        ),
        (
            {"basket_column": ["till", "day"], "item_column": "item"},
            "till,day,item\n1,2025-01-01,a\n1,2025-01-02,b",
            "till,day,item\n1,2025-01-02,c\n2,2025-01-01,c",
            3,
            {"a": 1, "c": 2},
        ),
    ],
)
def test_every_layout_can_be_appended(dataset, options, history, newer, n_rows, items):
    whole = append(dataset(history, **options), dataset(newer, **options)).dataset
    assert (whole.n_rows, dict(whole.items().select("item", "count").iter_rows())) == (n_rows, items)


def test_a_tables_rows_are_replaced_by_id_column_and_dropped_by_calendar_days(dataset):
    history = dataset(
        "id,day,paid\n1,2025-03-01 23:00,no\n2,2025-03-02 01:00,no\n3,2025-03-02 09:00,no\n4,,no", layout="table"
    )
    newer = dataset("id,day,paid\n3,2025-03-03 08:00,yes\n5,2025-03-03 09:00,no", layout="table")
    done = append(history, newer, id_column="ID", keep_days=2, time_column="day")
    counts = [done.result[name] for name in ("n_added", "n_replaced", "n_dropped", "first_day")]
    assert counts == [1, 1, 1, "2025-03-02"]
    assert [(row[0], row[2]) for row in done.dataset.preview] == [("2", "no"), ("4", "no"), ("3", "yes"), ("5", "no")]
    assert [warning["code"] for warning in done.result["warnings"]] == ["blank_times"]


def test_the_history_settles_what_a_days_file_leaves_open(dataset):
    options = {"basket_column": "order", "item_column": "item"}
    history = dataset("order,item,day,note,zip\n1,a,25/03/2025,,AB1\n2,b,26/03/2025,,CD2", **options)
    newer = dataset("order,item,day,note,zip\n3,A,03/04/2025,7,0150\n3,b,03/04/2025,8,0150", **options)
    done = append(history, newer)
    columns = {column["name"]: column for column in done.dataset.columns}
    assert (columns["day"]["max"], columns["note"]["type"]) == ("2025-04-03", "numeric")
    assert columns["zip"]["commonest"][0]["value"] == "0150"
    assert [(warning["code"], warning["examples"]) for warning in done.result["warnings"]] == [("case_variants", ["A"])]


@pytest.mark.parametrize(
    ("newer", "options", "params", "code", "named"),
    [
        ("order,item,cost\n9,a,1", {}, {}, "columns_do_not_fit", ["'price'", "'cost'"]),
        ("order,item,price\n9,a,free\n9,b,2", {}, {}, "columns_do_not_fit", ["'price'", "'free'"]),
        ("order,item,price\n9,a,2025-01-01", {}, {}, "columns_do_not_fit", ["'price'", "dates"]),
        ("order,item,price\n9,a,1", {"quantity_column": "price"}, {}, "options_do_not_fit", ["quantity_column"]),
        (
            "order,item,price\n9,a,1",
            {"basket_column": None, "item_column": None, "layout": "table"},
            {},
            "wrong_layout",
            ["table"],
        ),
        ("order,item,price\n9,a,1", {}, {"keep_days": 3}, "invalid_parameter", ["time_column"]),
    ],
)
def test_what_does_not_fit_is_refused_by_name(dataset, newer, options, params, code, named):
    roles = {"basket_column": "order", "item_column": "item"}
    history = dataset("order,item,price\n1,a,1.5\n1,b,2", **roles)
    with pytest.raises(rulemine.RulemineError) as raised:
        append(history, dataset(newer, **roles | options), **params)
    assert raised.value.code == code
    assert all(name in raised.value.detail for name in named)


def test_a_product_takes_the_label_of_most_lines_in_the_whole(dataset):
    options = {"basket_column": "order", "item_column": "item", "label_column": "name"}
    history = dataset("order,item,name\n1,a,old\n2,a,old\n3,a,new\n4,a,old\n5,a,new", **options)
    whole = append(history, dataset("order,item,name\n6,a,new\n7,a,new\n7,b,", **options)).dataset
    assert whole.items().rows() == [("a", "new", 7), ("b", None, 1)]


def test_ids_that_start_again_are_warned_of(dataset):
    first, second = (as_one_file(order_files(seed, sizes=(30,))) for seed in (0, 1))
    done = append(dataset(first, **ORDER_OPTIONS), dataset(second, **ORDER_OPTIONS))
    assert [warning["code"] for warning in done.result["warnings"]] == ["nothing_new"]
    assert append(done.dataset, dataset(first, **ORDER_OPTIONS), id_column=[]).result["n_rows"] == 60
