"""What can be done with a rule set: browsing, trying, editing, monitoring and serving."""

import json
import math
import shlex

from playwright.sync_api import expect

from core.data.conditions import InInterval, InSet
from core.data.items import Feature
from core.jobs.examples import customers_csv
from tests.client import ok, table
from tests.console.steps import choose_file, click, download, follow, open_rules, see, shown_ruleset, submit_job
from tests.rules.scorecards import scorecard_of
from tests.rules.support import exported


def test_filters_hold_for_the_download_and_survive_a_reload_and_back(page, local, rules):
    expected = local.rules(rules, consequent="jam", min_confidence=0.7, sort="-count")
    assert 1 < len(expected) < rules["n_rules"]
    ranks = [str(rule["rank"]) for rule in expected]
    open_rules(page, rules, "rules")
    page.get_by_label("In “then”").fill("ja")
    page.get_by_role("option", name="jam").click()
    page.get_by_label("Min confidence").fill("70")
    click(page, "Count")
    shown_ranks = page.locator("tbody td:first-child")
    expect(shown_ranks).to_have_text(ranks)
    page.reload()
    expect(shown_ranks).to_have_text(ranks)
    follow(page, "Jobs")
    page.go_back()
    expect(shown_ranks).to_have_text(ranks)
    expect(page.get_by_label("Min confidence")).to_have_value("70")

    see(page, f"Download these {len(expected)} rules")
    saved = [json.loads(line) for line in download(page, "JSON Lines").splitlines()]
    assert saved == sorted(expected, key=lambda rule: rule["rank"])


def test_the_measures_are_explained_with_the_chosen_rules_numbers(page, local, rules):
    rule = local.rules(rules)[2]
    open_rules(page, rules, "rules")
    click(page, "Explain rule 3")
    meaning = page.locator(".meaning")
    expect(meaning).to_contain_text(f"in {rule['count']} of the {rule['antecedent_count']} baskets")
    expect(meaning).to_contain_text(f"{rule['count']} of all {rules['n_rows']:,} baskets")
    expect(meaning).to_contain_text(f"Lift {rule['measures']['lift']:.3g}")


def test_the_graph_the_table_and_the_sentences_keep_a_not(page, local):
    dataset = local.upload(table("colour,y", "red,a", 30, "green,b", 15, "blue,b", 15))
    result = local.run("train", dataset, target="y", method="arc_pan")

    def side_text(rule, side):
        return "not " * rule[f"{side}_negated"] + rule[side][0]

    texts = [(side_text(rule, "antecedent"), side_text(rule, "consequent")) for rule in local.rules(result)][:8]
    assert any(antecedent.startswith("not ") for antecedent, _ in texts)
    assert any(consequent.startswith("not ") for _, consequent in texts)
    open_rules(page, result)
    for position, (antecedent, consequent) in enumerate(texts):
        sentence = page.locator(".statements li").nth(position)
        expect(sentence).to_contain_text(f"with {antecedent},")
        expect(sentence).to_contain_text(f"have {consequent}.")
    open_rules(page, result, "rules")
    for position, (antecedent, consequent) in enumerate(texts):
        expect(page.locator(".nodes.antecedent").get_by_text(antecedent, exact=True)).to_be_visible()
        expect(page.locator(".nodes.consequent").get_by_text(consequent, exact=True)).to_be_visible()
        expect(page.locator("tbody tr").nth(position)).to_contain_text(antecedent + consequent)


def test_bins_read_as_ranges(page, local):
    dataset = local.upload(table("age,y", "10,a", 5, "35,b", 5, "50,c", 5))
    result = local.run("apriori", dataset, target="y", min_count=5, discretize={"cuts": {"age": [30, 45]}})
    open_rules(page, result)
    for text in ("age ≤ 30, 5 (100%) have y=a", "30 < age ≤ 45, 5 (100%) have y=b", "age > 45, 5 (100%) have y=c"):
        see(page, f"Of the 5 rows with {text}.")


def test_the_cart_finds_products_by_name_also_without_the_data_set(page, local):
    lines = [f"{order},{product}" for order in range(20) for product in ("A1,Crème teapot", "B2,Ann's tray")]
    text = "\n".join(["order,code,name", *lines, "20,C3,Lamp"])
    dataset = local.upload(text, basket_column="order", item_column="code", label_column="name")
    result = local.run("apriori", dataset, min_count=5)
    open_rules(page, result, "try")
    page.get_by_label("Add a product").fill("TEAP creme")
    page.get_by_role("option", name="Crème teapot").click()
    expect(page.locator(".reasons b")).to_have_text(["Ann's tray"])

    assert local.delete(f"/v1/datasets/{dataset['id']}").is_success
    page.reload()
    click(page, "Remove Crème teapot")
    page.keyboard.type("tray")
    expect(page.get_by_role("option")).to_have_count(1)
    page.keyboard.press("Enter")
    expect(page.locator(".reasons b")).to_have_text(["Crème teapot"])


def test_a_row_is_tried_on_an_imported_scorecard_with_its_reasons_and_gaps(page, tmp_path):
    jobs = ("<b>clerk</b>", 'driver, "heavy"')
    features = [Feature("job", "nominal", values=[*jobs, "nurse"]), Feature("age", "numeric", ".")]
    card = [([InSet("job", jobs)], [0, 3], {"job": 0.1}), ([InInterval("age", 30, math.inf)], [1, 0], {"age": 0.5})]
    path = tmp_path / "card.rulemine"
    path.write_bytes(exported(scorecard_of(features, card, intercepts=[0, 0]), "rulemine"))
    page.goto("/#/rulesets")
    page.set_input_files("input[type=file]", path)
    follow(page, "Try a row")
    see(page, "Not known: job, age")
    expect(page.locator("datalist option")).to_have_count(2)
    assert [option.get_attribute("value") for option in page.locator("datalist option").all()] == list(jobs)
    page.get_by_label("job").fill(jobs[1])
    see(page, "Not known: age")
    expect(page.locator(".label")).to_have_text("b")
    expect(page.locator(".reasons")).to_contain_text(jobs[0])


def test_the_evaluation_outlives_its_job(page, local, scorecard):
    content = local.get(f"/v1/rulesets/{scorecard['ruleset_id']}/export", params={"format": "rulemine"}).content
    imported = ok(local.post("/v1/rulesets", content=content))
    page.goto(f"/#/rulesets/{imported['id']}/quality")
    counts = [str(count) for row in imported["evaluation"]["confusion_matrix"] for count in row]
    expect(page.locator(".matrix td")).to_have_text(counts)
    for title in ("Precision and recall for “yes”", "Gains", "Calibration"):
        expect(page.get_by_role("heading", name=title)).to_be_visible()


def test_a_scorecard_is_edited(page, local, scorecard):
    open_rules(page, scorecard, "edit")
    page.get_by_label("Drop rule 3").check()
    page.get_by_label("Rule 1: if").fill("plan=monthly\nmonths<=10")
    click(page, "Add a rule")
    page.get_by_label("New rule 1").fill("calls>=9")
    page.reload()
    assert submit_job(page, "Fit the points again")["params"] == {
        "ruleset_id": scorecard["ruleset_id"],
        "drop": [3],
        "change": [{"rank": 1, "antecedent": ["plan=monthly", "months<=10"]}],
        "add": [{"antecedent": ["calls>=9"]}],
    }
    changes = shown_ruleset(page, local)["details"]["changes"]
    edits = page.get_by_role("group", name="Changes").locator("td:first-child")
    expect(edits).to_have_text([change["edit"].capitalize() for change in changes])
    see(page, "Accuracy went from")


def test_drift_is_found_in_a_newer_file_which_is_then_scored(page, scorecard):
    open_rules(page, scorecard, "monitor")
    choose_file(page, "Upload a file", "march.csv", customers_csv(500).replace("yearly", "monthly"))
    expect(page.get_by_label("Newer data")).not_to_have_value("")
    click(page, "Check for drift")
    see(page, "The data has drifted")
    see(page, "In column 'plan'")
    page.go_back()
    follow(page, "an answer for each of its records")
    click(page, "Run")
    assert len(download(page, "CSV").splitlines()) == 1 + 500


def test_the_request_that_is_shown_works(page, local, rules, scorecard):
    for result, field in ((rules, "results"), (scorecard, "predictions")):
        open_rules(page, result, "app")
        command = page.locator("pre", has_text=f"{result['ruleset_id']}/")
        _, url, *_, body = shlex.split(command.inner_text())
        assert len(ok(local.post(url, content=body))[field]) == 1
    assert "predicted_label" in download(page, "SQL")


def test_an_alias_in_use_moves_only_when_confirmed_and_is_rolled_back(page, local, rules, scorecard):
    def served():
        return ok(local.get("/v1/aliases/console-live"))["ruleset_id"]

    ok(local.put("/v1/aliases/console-live", json={"ruleset_id": scorecard["ruleset_id"]}))
    open_rules(page, rules, "app")
    page.get_by_label("Alias").fill("console-live")
    click(page, "Point the alias here")
    expect(page.get_by_role("dialog")).to_contain_text("It now serves “What predicts churned?”")
    page.keyboard.press("Escape")
    expect(page.get_by_role("dialog")).to_have_count(0)
    assert served() == scorecard["ruleset_id"]

    click(page, "Point the alias here")
    click(page, "Move it")
    see(page, "rulesets/console-live/recommend")
    assert served() == rules["ruleset_id"]

    follow(page, "History of console-live")
    click(page, "Roll back")
    click(page, "Roll it back")
    expect(page.locator("tbody td:nth-child(3)")).to_have_text(["Rolled back", "Pointed", "Pointed"])
    assert served() == scorecard["ruleset_id"]


def test_lists_tell_entries_apart_and_are_searched(page, local):
    dataset = local.upload([["a", "b"]] * 10, name="Zanzibar till")
    for min_count in (6, 7):
        local.run("apriori", dataset, min_count=min_count)
    entries = page.locator(".entries li")
    for section in ("jobs", "rulesets"):
        page.goto(f"/#/{section}")
        page.get_by_label("Search").fill("zanzibar")
        expect(entries.locator("small")).to_have_text(["Min count: 7", "Min count: 6"])
        expect(entries.first).to_contain_text("From Zanzibar till")

    entries.first.get_by_role("link").click()
    click(page, "Rename")
    page.get_by_label("Name", exact=True).fill("Spice rules")
    click(page, "Save")
    expect(page.locator("h1")).to_have_text("Spice rules")
    page.go_back()
    expect(entries.get_by_role("link")).to_have_text(["Spice rules", "Association rules"])

    page.goto("/#/datasets?search=zanzibar")
    follow(page, "Zanzibar till")
    click(page, "Delete")
    click(page, "Delete it")
    expect(page.locator("h1")).to_have_text("Data sets")
    assert local.get(f"/v1/datasets/{dataset['id']}").status_code == 404
