"""What a user does in the console, and checks that hold for every page."""

from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.client import ok

AXE = Path(__file__).parents[2] / "node_modules" / "axe-core" / "axe.min.js"
PHONE = {"width": 360, "height": 740}


def as_file(name, text):
    return {"name": name, "mimeType": "text/plain", "buffer": text.encode()}


def choose_file(page, button, name, text):
    with page.expect_file_chooser() as choosing:
        click(page, button)
    choosing.value.set_files(as_file(name, text))


def upload(page, name, text):
    page.goto("/")
    choose_file(page, "Choose a file", name, text)


def click(page, name):
    page.get_by_role("button", name=name).first.click()


def follow(page, name):
    page.get_by_role("link", name=name).first.click()


def see(page, text):
    expect(page.get_by_text(text).first).to_be_visible()


def open_rules(page, result, tab="answer"):
    page.goto(f"/#/rulesets/{result['ruleset_id']}/{tab}")


def submit_job(page, button):
    """Click the button, and return the request that it sends."""
    with page.expect_request(lambda request: request.method == "POST" and request.url.endswith("/jobs")) as sending:
        click(page, button)
    return sending.value.post_data_json


def download(page, button):
    with page.expect_download() as saving:
        click(page, button)
    return saving.value.path().read_text()


def shown_ruleset(page, api):
    """Wait for a job to lead to its rule set's page, and return that rule set."""
    page.wait_for_url(lambda url: url.rpartition("/")[2].startswith("rs_"))
    return ok(api.get(f"/v1/rulesets/{page.url.rpartition('/')[2]}"))


def accessibility_faults(page):
    """Return what axe-core finds, with its rules for WCAG 2.2 AA and its best practices."""
    if not AXE.exists():
        pytest.skip("axe-core is not installed; `make lint` installs it, and needs Node")
    if not page.evaluate("'axe' in window"):
        page.evaluate(AXE.read_text())
    options = {"rules": {"target-size": {"enabled": True}}, "resultTypes": ["violations"], "preload": False}
    violations = page.evaluate("options => axe.run(options)", options)["violations"]
    return [(violation["id"], violation["nodes"][0]["html"]) for violation in violations]


def scrolls_sideways(page):
    return page.evaluate("document.documentElement.scrollWidth > document.documentElement.clientWidth")
