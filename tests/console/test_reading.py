"""From a file to a data set that was read as it was meant."""

import json

from playwright.sync_api import expect

from core.jobs.examples import orders_csv, products_csv, sales_csv
from tests.client import ok
from tests.console.steps import choose_file, click, follow, see, upload


def test_an_order_export_is_offered_its_fix_before_any_question(page, local):
    upload(page, "export of orders.csv", orders_csv(200))
    fix = page.locator(".notice button.primary")
    expect(fix).to_be_visible()
    expect(page.get_by_role("heading", name="What do you want to know?")).to_be_hidden()
    page.reload()  # the file is still kept
    fix.click()
    see(page, "200 baskets")
    expect(page.get_by_role("heading", name="What sells together?")).to_be_visible()
    expect(page.get_by_role("heading", name="What groups are there?")).to_have_count(0)
    stored = ok(local.get("/v1/datasets", params={"name": "export of orders.csv"}))["datasets"]
    assert [dataset["layout"] for dataset in stored] == ["order_lines"]


def test_the_fixes_of_a_refusal_and_of_a_warning_are_buttons(page):
    upload(page, "padded.csv", "a,b,\nb,A,c\nc,,\n")
    see(page, "The file could not be read yet")
    expect(page.get_by_role("alert")).not_to_contain_text("layout=")
    click(page, "Read each row as a basket")
    expect(page.locator(".notice", has_text="kept apart")).not_to_contain_text("fold_case")
    click(page, "Treat values that differ only in case as one")
    see(page, "differ only in case were merged")


def test_a_warning_names_an_option_as_the_form_does(page):
    upload(page, "titled.csv", "Sales report\n\nplan,skip_rows\nmonthly,1\nyearly,2\n")
    see(page, "“Skip rows” set to 0 keeps them")


def test_another_browser_asks_for_the_file_and_reads_it_by_the_form(page, local):
    dataset = local.upload(orders_csv(50), layout="table")
    page.goto(f"/#/datasets/{dataset['id']}")
    page.get_by_text("Read it another way", exact=True).click()
    choose_file(page, "Choose the file", "orders.csv", orders_csv(50))
    page.get_by_label("Shape of the file").select_option("order_lines")
    page.get_by_label("Column of orders").select_option("order")
    page.get_by_label("Column of products").select_option("product")
    click(page, "Read it again")
    see(page, "50 baskets")
    assert ok(local.get(f"/v1/datasets/{dataset['id']}"))["layout"] == "table"  # it may be someone else's


def test_a_later_file_is_appended_and_a_table_is_joined(page, sales):
    header = sales_csv().partition("\n")[0]
    page.goto(f"/#/datasets/{sales['id']}")
    follow(page, "Add newer data")
    choose_file(page, "Upload a file", "today.csv", f"{header}\nnew-1,c1,2026-01-05 09:00:00,tea,1,1.05\n")
    expect(page.get_by_label("Newer data")).not_to_have_value("")
    click(page, "Run")
    see(page, f"{sales['n_rows'] + 1:,} records: 1 added, 0 replaced")
    follow(page, "Open the new data set")
    follow(page, "Add a table of products")
    choose_file(page, "Upload a file", "products.csv", products_csv())
    expect(page.get_by_label("Table of products")).not_to_have_value("")
    click(page, "Run")
    see(page, "lines got department")


def test_markup_in_a_dropped_file_stays_text(page):
    items = ["<script>alert(1)</script>", '<a href="x">&amp;</a>']
    name = "<img src=x>.json"
    make_transfer = """([name, text]) => {
        const transfer = new DataTransfer();
        transfer.items.add(new File([text], name));
        return transfer;
    }"""
    page.goto("/")
    transfer = page.evaluate_handle(make_transfer, [name, json.dumps([items] * 30 + [["tea"]] * 30)])
    page.dispatch_event(".drop", "drop", {"dataTransfer": transfer})
    expect(page.locator("h1")).to_have_text(name)
    follow(page, "Top rules")
    click(page, "Run")
    for item in items:
        expect(page.locator(".statements")).to_contain_text(item)
    page.get_by_role("link", name="Rules", exact=True).click()
    for item in items:
        expect(page.locator(".graph")).to_contain_text(item)
        expect(page.locator("tbody")).to_contain_text(item)
    expect(page.locator("main img, main script, main a[href=x]")).to_have_count(0)
