"""One Chromium for all the console's tests, and the data that several of them read."""

import pytest
from playwright.sync_api import expect, sync_playwright

from core.jobs.examples import customers_csv, sales_csv
from tests.servers import program

expect.set_options(timeout=60_000)


@pytest.fixture(scope="package")
def browser(embedded):
    chromium = program("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium).new_context(base_url=embedded.url)


@pytest.fixture
def page(browser):
    """It must raise no error, open no alert, break no security policy, and fetch from no other host."""
    page = browser.new_page()
    page.set_default_timeout(60_000)
    faults = []

    def on_dialog(dialog):
        faults.append(dialog.message)
        dialog.dismiss()

    def on_request(request):
        if not request.url.startswith(("http://127.0.0.1:", "blob:", "data:")):
            faults.append(request.url)

    def on_message(message):
        if "Content Security Policy" in message.text:
            faults.append(message.text)

    page.on("pageerror", lambda error: faults.append(error.stack))
    page.on("dialog", on_dialog)
    page.on("request", on_request)
    page.on("console", on_message)
    yield page
    page.close()
    assert faults == []


@pytest.fixture(scope="package")
def sales(embedded):
    return embedded.api.upload(sales_csv(), name="sales.csv", basket_column="order", item_column="product")


@pytest.fixture(scope="package")
def customers(embedded):
    return embedded.api.upload(customers_csv(300), name="customers.csv")


@pytest.fixture(scope="package")
def rules(embedded, sales):
    return embedded.api.run("apriori", sales, min_support=0.02)


@pytest.fixture(scope="package")
def scorecard(embedded, customers):
    return embedded.api.run("train", customers, target="churned", options={"max_rules": 4})
