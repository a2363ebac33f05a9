"""The console in Chromium, as a user clicks through it."""

import json
import math

import pytest
from playwright.sync_api import expect, sync_playwright

from core.data.conditions import InInterval, InSet
from core.data.items import Feature
from core.jobs.examples import customers_csv, orders_csv
from tests.client import endless_baskets, ok
from tests.rules.scorecards import scorecard_of
from tests.rules.support import exported
from tests.servers import program

expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    chromium = program("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def page(browser):
    """It must raise no error, open no alert, and fetch from no other host."""
    page, faults = browser.new_page(), []
    page.on("pageerror", faults.append)
    page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
    page.on("request", lambda r: r.url.startswith(("http://127.0.0.1:", "blob:", "data:")) or faults.append(r.url))
    yield page
    page.close()
    assert faults == []


def upload(page, url, name, text):
    page.goto(f"{url}/#/datasets")
    page.set_input_files("input[type=file]", {"name": name, "mimeType": "text/plain", "buffer": text.encode()})


def click(page, text, role="button"):
    page.get_by_role(role, name=text).first.click()


def test_from_an_upload_to_a_prediction(page, embedded):
    upload(page, embedded.url, "customers.csv", customers_csv())
    expect(page.locator("[name=target]")).to_have_value("churned")
    click(page, "Start the job")
    click(page, "Evaluation", "link")
    expect(page.locator(".matrix td")).to_have_count(6)
    expect(page.locator(".scatterlayer .trace")).to_have_count(1)
    click(page, "Try a row", "link")
    for months, label in (("3", "yes"), ("50", "no")):
        for name, value in {"plan": "monthly", "months": months, "calls": "0"}.items():
            page.get_by_label(name).fill(value)
        click(page, "Predict")
        expect(page.locator("#label")).to_have_text(label)
    click(page, "Export", "link")
    with page.expect_download() as saving:
        click(page, "sql")
    assert "predicted_label" in saving.value.path().read_text()


def test_the_evaluation_outlives_its_job(page, embedded):
    api = embedded.api
    result = api.run("train", api.upload(customers_csv(200)), target="churned", threshold={"budget": 0.1})
    content = api.get(f"/v1/rulesets/{result['ruleset_id']}/export", params={"format": "rulemine"}).content
    imported = ok(api.post("/v1/rulesets", content=content))
    page.goto(f"{embedded.url}/#/rulesets/{imported['id']}/evaluation")
    for title in ("On held-out rows", "The threshold for yes", "Calibration", "Gains for yes"):
        expect(page.get_by_role("heading", name=title)).to_be_visible()
    expect(page.get_by_text("ROC AUC (0.")).to_be_visible()


def test_a_row_is_tried_on_a_set_and_shows_its_reasons_and_gaps(page, embedded):
    jobs = ("<b>clerk</b>", 'driver, "heavy"')
    features = [Feature("job", "nominal", values=[*jobs, "nurse"]), Feature("age", "numeric", ".")]
    rules = [([InSet("job", jobs)], [0, 3], {"job": 0.1}), ([InInterval("age", 30, math.inf)], [1, 0], {"age": 0.5})]
    content = exported(scorecard_of(features, rules, intercepts=[0, 0]), "rulemine")
    imported = ok(embedded.api.post("/v1/rulesets", content=content))
    page.goto(f"{embedded.url}/#/rulesets/{imported['id']}/try")
    expect(page.locator("#gaps")).to_contain_text("Not known: job, age")
    assert [option.get_attribute("value") for option in page.locator("#values-0 option").all()] == list(jobs)
    page.get_by_label("job").fill(jobs[1])
    click(page, "Predict")
    expect(page.locator("#label")).to_have_text("b")
    expect(page.locator("#gaps")).to_contain_text("Not known: age")
    expect(page.locator("#reasons")).to_contain_text(jobs[0])


def test_from_order_lines_to_filtered_rules_and_a_cart(page, embedded):
    upload(page, embedded.url, "orders.csv", orders_csv())
    page.select_option("[name=basket_column]", "order")
    page.select_option("[name=item_column]", "product")
    click(page, "Read it again")
    expect(page.get_by_text("The first baskets")).to_be_visible()
    click(page, "Start the job")
    expect(page.locator(".scatterlayer .point").first).to_be_attached()
    page.get_by_label("In “Then”").fill("jam")
    page.keyboard.press("Enter")
    expect(page.locator("tbody td:nth-child(3)").filter(has_not_text="jam")).to_have_count(0)
    click(page, "Count")
    first = embedded.api.rules({"ruleset_id": page.url.rpartition("/")[2]}, consequent="jam", sort="-count")[0]
    expect(page.locator("tbody td").first).to_have_text(str(first["rank"]))
    click(page, "Try a cart", "link")
    page.get_by_label("Item", exact=True).fill("tortillas")
    click(page, "Add")
    expect(page.locator("tbody").get_by_text("avocado").first).to_be_visible()


def test_every_kind_of_job_succeeds_with_the_forms_own_values(page, embedded):
    dataset = embedded.api.upload(customers_csv(200))
    embedded.api.run("train", dataset, target="churned", method="cba")
    kinds = [
        "Predictions",
        "Evaluation",
        "Association rules",
        "Significant",
        "Top rules",
        "Itemsets",
        "Findings",
        "Weka",
        "Clusters",
    ]
    for kind in kinds:
        page.goto(f"{embedded.url}/#/datasets/{dataset['id']}")
        page.locator(".choice b", has_text=kind).click()
        click(page, "Start the job")
        expect(page.get_by_text("Start the job")).to_have_count(0)
        expect(page.locator("nav.tabs, .badge.succeeded, .badge.failed").first).to_be_visible()
    jobs = ok(embedded.api.get("/v1/jobs", params={"dataset_id": dataset["id"]}))["jobs"]
    assert len({job["kind"] for job in jobs if job["state"] == "succeeded"}) == len(kinds) + 1
    expect(page.get_by_text("rows of this cluster").first).to_be_visible()


def test_a_running_job_is_cancelled(page, embedded):
    dataset = embedded.api.upload(endless_baskets())
    job = ok(embedded.api.submit("itemsets", dataset, min_support=0.3, keep="maximal", max_length=9))
    page.goto(f"{embedded.url}/#/jobs/{job['id']}")
    click(page, "Cancel")
    expect(page.get_by_text("The job was cancelled")).to_be_visible()


def test_an_ambiguous_file_is_settled_in_the_form(page, embedded):
    upload(page, embedded.url, "padded.csv", "a,b,\nb,a,c\nc,,\n")
    expect(page.get_by_role("alert")).to_contain_text("layout=baskets")
    page.select_option("[name=layout]", "baskets")
    click(page, "Read it again")
    expect(page.get_by_text("The first baskets")).to_be_visible()


def test_markup_in_items_stays_text(page, embedded):
    items = ["<script>alert(1)</script>", '<a href="x">&amp;</a>']
    upload(page, embedded.url, "<img src=x>.json", json.dumps([items] * 9))
    expect(page.locator("h1")).to_have_text("<img src=x>.json")
    click(page, "Start the job")
    page.locator(".scatterlayer .point").first.hover(force=True)
    for item in items:
        for place in (".hovertext", "tbody", ".graph"):
            expect(page.locator(place)).to_contain_text(item)


def test_the_reference_needs_no_other_host(page, embedded):
    page.goto(f"{embedded.url}/docs")
    expect(page.get_by_text("/v1/aliases").first).to_be_visible()


def test_it_asks_for_a_key_until_one_is_right(page, locked):
    page.goto(locked.url)
    page.get_by_label("API key").fill("wrong")
    click(page, "Use this key")
    expect(page.get_by_text("unknown or revoked")).to_be_visible()
    page.get_by_label("API key").fill(locked.keys["read"])
    click(page, "Use this key")
    expect(page.get_by_text("Drop a file here")).to_be_visible()
