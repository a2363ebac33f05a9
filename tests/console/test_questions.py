"""Each question, from a data set to an answer in sentences."""

import re

from playwright.sync_api import expect

from tests.client import endless_baskets, ok
from tests.console.steps import click, download, follow, open_rules, see, shown_ruleset, submit_job


def ask(page, dataset, question):
    page.goto(f"/#/datasets/{dataset['id']}")
    follow(page, question)


def test_from_the_example_to_findings_and_their_report(page, local):
    page.goto("/")
    click(page, "Try sales.csv")
    assert submit_job(page, "What sells together?").keys() == {"kind", "dataset_id"}
    findings = shown_ruleset(page, local)["findings"]
    expect(page.locator(".statements p")).to_have_text([finding["sentence"] for finding in findings])
    assert "sell together" in download(page, "Download the report")


def test_only_what_the_user_set_is_sent_and_a_job_is_run_again_with_changes(page, local, sales):
    ask(page, sales, "Association rules")
    page.get_by_label("Min support").press_sequentially("0.005")
    page.reload()
    expect(page.get_by_label("Min support")).to_have_value("0.005")
    assert submit_job(page, "Run") == {"kind": "apriori", "dataset_id": sales["id"], "params": {"min_support": 0.005}}
    assert shown_ruleset(page, local)["n_rules"] == local.run("apriori", sales, min_support=0.005)["n_rules"]

    follow(page, "Run again with changes")
    page.get_by_label("Min confidence").fill("0.9")
    assert submit_job(page, "Run")["params"] == {"min_support": 0.005, "min_confidence": 0.9}
    shown_ruleset(page, local)
    page.go_back()
    expect(page.get_by_label("Min confidence")).to_have_value("0.9")


def test_a_job_that_is_run_again_unchanged_has_the_same_parameters(page, local, customers):
    """These values look like defaults, or like nothing, but leaving them out would change the job."""
    for kind, params in (
        ("train", {"target": "churned", "method": "cba", "discretize": {"method": "equal_frequency"}}),
        ("apriori", {"min_support": 0.2, "max_consequent_length": None, "where": {"calls": {"min": 1}}}),
    ):
        job = local.job(kind, customers, **params)
        page.goto(f"/#/jobs/{job['id']}")
        follow(page, "Run again with changes")
        click(page, "Run")
        assert ok(local.get(f"/v1/jobs/{shown_ruleset(page, local)['job_id']}"))["params"] == job["params"]


def test_every_form_starts_blank(page, local, sales):
    request_schema = ok(local.get("/openapi.json"))["paths"]["/v1/jobs"]["post"]["requestBody"]["content"]
    previous_title = ""
    for kind in request_schema["application/json"]["schema"]["discriminator"]["mapping"]:
        page.goto(f"/#/datasets/{sales['id']}/ask/{kind}")
        expect(page.locator("h1")).not_to_have_text(previous_title)
        previous_title = page.locator("h1").inner_text()
        expect(page.get_by_role("button", name="Run")).to_be_visible()
        values = page.locator("form :is(input, select, textarea)").evaluate_all("all => all.map((each) => each.value)")
        assert set(values) == {""}, kind


def test_a_recommender_shows_its_quality(page, local, sales):
    page.goto(f"/#/datasets/{sales['id']}")
    click(page, "What should we recommend?")
    hit_rate = shown_ruleset(page, local)["evaluation"]["hit_rate_at_5"]
    see(page, f"in their top five {round(100 * hit_rate, 1):g}% of the time")
    follow(page, "Quality")
    see(page, "Mean reciprocal rank")


def test_two_periods_are_compared(page, sales):
    ask(page, sales, "What differs between two groups?")
    page.get_by_label("Column to group by").select_option("time")
    first_group = page.get_by_role("group", name="Group a")
    first_group.get_by_label("From").fill("2025-06-01")
    first_group.get_by_label("Up to").fill("2025-08-31")
    assert submit_job(page, "Run")["params"] == {"a": {"time": {"min": "2025-06-01", "max": "2025-08-31"}}}
    expect(page.locator(".statements li").first).to_contain_text("ice cream")


def test_what_is_bought_next(page, sales):
    ask(page, sales, "What is bought next?")
    page.get_by_label("Column of customers").select_option("customer")
    page.get_by_label("Column of times").select_option("time")
    click(page, "Run")
    sentence = re.compile(r"customers who bought coffee machine, .* later bought filters")
    expect(page.locator(".statements li").first).to_contain_text(sentence)
    # The first rules are all above chance, though most have a lift under 1.
    page.get_by_role("link", name="Rules", exact=True).click()
    expect(page.locator(".graph path")).to_have_count(10)
    expect(page.locator(".graph path.rarer")).to_have_count(0)


def test_a_scorecard_is_trained_with_a_budget(page, local, customers):
    ask(page, customers, "What predicts a column?")
    page.get_by_label("Column to predict").select_option("churned")
    page.get_by_label("held-out rows").fill("2")
    page.get_by_text("More", exact=True).click()
    page.get_by_label("Set it by").select_option("budget")
    page.get_by_label("Flag at most").fill("14")
    page.get_by_label("Max rules").fill("3")
    assert submit_job(page, "Run")["params"] == {
        "target": "churned",
        "folds": 2,
        "threshold": {"budget": 0.14},
        "options": {"max_rules": 3},
    }
    threshold = shown_ruleset(page, local)["evaluation"]["threshold"]["value"]
    see(page, f"when its probability reaches {round(100 * threshold, 1):g}%")
    see(page, "points multiply the odds")


def test_clusters_have_their_table_against_the_classes(page, local, customers):
    ask(page, customers, "More: What groups are there?")
    page.get_by_label("Number of groups").fill("3")
    page.get_by_label("Known classes").select_option("churned")
    click(page, "Run")
    result = ok(local.get(f"/v1/jobs/{shown_ruleset(page, local)['job_id']}"))["result"]
    counts = [str(count) for row in result["comparison"]["counts"] for count in row]
    expect(page.locator(".matrix td")).to_have_text(counts)
    see(page, result["clusters"][0]["description"])


def test_a_refusal_keeps_the_form_and_a_running_job_is_cancelled(page, local):
    ask(page, local.upload(endless_baskets()[:1000]), "Itemsets")
    click(page, "Run")
    expect(page.get_by_role("alert")).to_contain_text("Give “Min support”")
    page.get_by_label("Min support").fill("0.3")
    page.get_by_label("Keep").select_option("maximal")
    page.get_by_text("More", exact=True).click()
    page.get_by_label("Max length").fill("9")
    click(page, "Run")
    click(page, "Cancel")
    see(page, "The job was cancelled")


def test_a_classifier_of_rare_classes_is_not_judged_by_its_accuracy(page, local):
    def train(rows):
        dataset = local.upload("\n".join(["channel,outcome", *rows]), layout="table")
        open_rules(page, local.run("train", dataset, target="outcome"))

    honest = ["shop,honest"] * 720 + ["phone,honest"] * 240
    fraud = ["phone,fraud"] * 36 + ["shop,fraud"] * 4
    train(honest + fraud)
    see(page, "Only 4% of the 1,000 rows are “fraud”. It catches 90% of those, and wrongly flags 25% of the others.")

    train(honest + fraud + ["web,error"] * 40)
    see(page, "With each class counting equally, it is right for 88.3%, where a guess is right for 33.3%.")
