import re

import pytest

from tests.client import ok, problem
from tests.support import WEATHER

DECLARED = {
    "outlook": "sunny,overcast,rainy",
    "temperature": "hot,mild,cool",
    "humidity": "high,normal",
    "windy": "TRUE,FALSE",
    "play": "yes,no",
}
ATTRIBUTES = "".join(f"@attribute\t{name} {{{values}}}\n" for name, values in DECLARED.items())
WEATHER_ROWS = WEATHER.partition("\n")[2]
WEATHER_ARFF = f"% the weather\n@RELATION w\n{ATTRIBUTES}@data\n{WEATHER_ROWS}"


def report(api, dataset, options="", **params):
    """Run the job, and export its report."""
    result = api.run("weka_apriori", dataset, options=options, **params)
    return api.get(f"/v1/rulesets/{result['ruleset_id']}/export?format=weka").text


def recorded_report(path):
    """The report in a file of Weka's output: from its title to its last rule."""
    return re.search(r"\nApriori\n.*==>[^\n]*\n", path.read_text(), re.S)[0]


def test_the_iris_lab_is_two_jobs(api, shared):
    params = {"k": 3, "seed": 10, "compare_with": "class", "discretize": {"method": "equal_width", "bins": 3}}
    result = api.run("describe_clusters", api.upload(shared / "data/real/iris.arff"), **params)
    assert [cluster["size"] for cluster in result["clusters"]] == [55, 45, 50]
    assert result["misassigned"] == 9
    setosa = result["clusters"][2]
    assert setosa["description"] == "petallength is at most 2.97: all 50 rows of this cluster, and no others"
    assert api.predict(result, {"petallength": 1.4, "petalwidth": 0.2})[0]["label"] == "cluster3"
    clustered = ok(api.get(f"/v1/datasets/{result['dataset_id']}"))
    reports = shared / "reference/weka"
    assert report(api, clustered, "-N 10000") == recorded_report(reports / "iris-apriori-all.txt")
    class_rules = report(api, clustered, "-N 10000 -A -c 5", ignore_columns=["class"])
    assert class_rules == recorded_report(reports / "iris-apriori-cluster-rules.txt")


def test_the_csv_of_monk1_gives_the_same_three_rules(local, shared):
    monk1 = local.upload(shared / "data/tables/monk1-train.csv")
    rules = local.rules(local.run("weka_apriori", monk1, options="-N 19 -M 0.05"))
    assert [rules[rank - 1]["count"] for rank in (1, 2, 5)] == [29, 17, 15]
    assert rules[0]["measures"]["weka_conviction"] == 14.5


@pytest.mark.parametrize(
    ("options", "line"),
    [
        ("", "10. temperature=hot play=no 2 ==> outlook=sunny 2    <conf:(1)> lift:(2.8) lev:(0.09) [1] conv:(1.29)"),
        ("-M 0.12", "Minimum support: 0.17 (2 instances)"),
        ("-T 1 -N 2", "1. humidity=normal 7 ==> play=yes 6    conf:(0.86) < lift:(1.33)> lev:(0.11) [1] conv:(1.25)"),
        ("-T 2 -N 2", "1. humidity=normal 7 ==> play=yes 6    conf:(0.86) lift:(1.33) < lev:(0.11) [1]> conv:(1.25)"),
        ("-T 3 -N 2", "1. humidity=normal 7 ==> play=yes 6    conf:(0.86) lift:(1.33) lev:(0.11) [1] < conv:(1.25)>"),
        ("-A -N 3", "1. outlook=overcast 4 ==> play=yes 4    conf:(1)"),
        ("-S 0.05", "Significance level: 0.05"),
        ("-M 0.6", "No large itemsets and rules found!"),
    ],
)
def test_flags(local, options, line):
    assert line in report(local, local.upload(WEATHER_ARFF), options).split("\n")


def test_the_itemsets_of_a_stored_rule_set_are_in_its_report(local):
    text = report(local, local.upload(WEATHER_ARFF), "-I")
    assert "L(1): 12\n\nLarge Itemsets L(1):\noutlook=sunny 5\noutlook=overcast 4\n" in text


def test_first_values_and_common_rules_can_be_left_out(local):
    weather = local.upload(WEATHER_ARFF)
    text = report(local, weather, "-Z")
    assert "==>" in text
    assert not re.search("=(sunny|hot|high|TRUE|yes)", text)
    rare_rules = local.rules(local.run("weka_apriori", weather, options="-U 0.2"))
    assert max(rule["count"] for rule in rare_rules) == 3


@pytest.mark.parametrize("options", ["-X", "-N", "-N 0", "-M 2", "-A -T 1", "-A -c 9", "-D nan", "-N 1 -N 2"])
def test_bad_flags_are_refused_at_once(local, options):
    problem(local.submit("weka_apriori", local.upload(WEATHER_ARFF), options=options), 422)


def test_only_wekas_rules_have_its_report(local):
    result = local.run("apriori", local.upload(WEATHER_ARFF), min_count=3)
    assert "format=csv" in problem(local.get(f"/v1/rulesets/{result['ruleset_id']}/export?format=weka"), 422)


def test_sparse_arff_keeps_declared_types(local):
    header = "@relation r\n@attribute n integer\n@attribute 'a b' {2,1}\n"
    header += "@attribute d date 'dd/MM/yyyy'\n@attribute s string\n@data\n"
    dataset = local.upload(header + "{0 1.5,2 01/02/2024,3 7}\n{1 1,2 ?,3 'x, y'}\n")
    assert [column["type"] for column in dataset["columns"]] == ["numeric", "nominal", "date", "nominal"]
    assert dataset["preview"] == [["1.5", "2", "2024-02-01", "7"], ["0", "1", None, "x, y"]]
    assert "line 7" in problem(local.send_file(header + "1,3,?,x\n"), 422, "unreadable_file")
