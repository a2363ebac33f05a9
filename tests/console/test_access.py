"""The console on a phone, by keyboard, with a key and behind a proxy, and the files that it is made of."""

import pytest
from playwright.sync_api import expect

from tests.client import ok, problem
from tests.console.steps import AXE, PHONE, accessibility_faults, click, scrolls_sideways, see


def test_every_page_is_accessible_and_fits_a_phone(page, local, sales, customers, rules, scorecard):
    findings = local.run("findings", sales)
    drift = local.run("evaluate", customers, ruleset_id=scorecard["ruleset_id"])
    ok(local.put("/v1/aliases/console-access", json={"ruleset_id": findings["ruleset_id"]}))
    card = f"rulesets/{scorecard['ruleset_id']}"
    # Each page, and a text that shows that it has loaded.
    pages = {
        "": "Recent answers",
        f"datasets/{sales['id']}": "Asked so far",
        f"datasets/{customers['id']}/ask/train?job=%7B%7D": "Max rules",
        f"rulesets/{findings['ruleset_id']}": "The rules behind it",
        f"rulesets/{rules['ruleset_id']}/rules?item=jam": "Download these",
        f"rulesets/{rules['ruleset_id']}/try?cart=jam": "Recommended",
        card: "The rules behind it",
        f"{card}/quality": "Calibration",
        f"{card}/try": "The bars are probabilities",
        f"{card}/edit": "Data to fit them to",
        f"{card}/monitor": "Earlier checks",
        f"{card}/app": "Take it with you",
        f"jobs/{drift['job_id']}": "The first rows of the output",
        "jobs?search=sales.csv": "From sales.csv",
        "aliases/console-access": "It serves",
    }
    desktop = page.viewport_size
    for path, text in pages.items():
        page.goto(f"/#/{path}")
        see(page, text)
        page.set_viewport_size(desktop)
        assert accessibility_faults(page) == [], path
        page.set_viewport_size(PHONE)
        assert not scrolls_sideways(page), path
        if "/rules?" in path:  # the one page whose parts change their roles on a phone
            assert accessibility_faults(page) == []


def test_from_the_example_to_a_recommendation_by_keyboard_alone(page):
    def tab_to_and_press(role, name):
        target = page.get_by_role(role, name=name)
        expect(target).to_be_visible()
        for _ in range(30):
            page.keyboard.press("Tab")
            if target.evaluate("element => element === document.activeElement"):
                page.keyboard.press("Enter")
                return
        pytest.fail(f"Tab does not reach {name}")

    page.goto("/")
    tab_to_and_press("button", "Try sales.csv")
    expect(page.get_by_role("heading", name="Example sales.csv")).to_be_focused()
    tab_to_and_press("button", "What should we recommend?")
    tab_to_and_press("link", "Try a cart")
    tab_to_and_press("combobox", "Add a product")
    page.keyboard.type("coff")
    expect(page.get_by_role("option")).to_have_text(["coffee", "coffee machine"])
    assert accessibility_faults(page) == []
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    expect(page.get_by_role("button", name="Remove coffee machine")).to_be_visible()


def test_it_asks_for_a_key_until_one_is_right(page, locked):
    page.goto(f"{locked.url}/#/aliases")
    page.get_by_label("API key").fill("wrong")
    click(page, "Use this key")
    see(page, "unknown or revoked")
    page.keyboard.press("Escape")  # it must be answered
    page.get_by_label("API key").fill(locked.keys["read"])
    click(page, "Use this key")
    expect(page.locator(".entries")).to_be_attached()
    expect(page.get_by_role("button", name="Change key")).to_be_visible()


def test_it_works_behind_a_proxys_prefix(page, embedded, rules):
    prefix = f"{embedded.url}/mine/"

    def proxy(route):
        if not route.request.url.startswith(prefix):
            return route.abort()
        headers = route.request.headers | {"X-Forwarded-Prefix": "/mine"}
        return route.continue_(url=route.request.url.replace("/mine/", "/", 1), headers=headers)

    page.route("**/*", proxy)
    page.goto(f"{prefix}#/rulesets/{rules['ruleset_id']}/app")
    see(page, f"curl '{prefix}v1/rulesets/")
    see(page, "Run again with changes")  # which needs the schema
    page.goto(f"{prefix}#/")
    click(page, "Try customers.csv")
    see(page, "A table of 600 rows")


def test_the_reference_needs_no_other_host(page):
    page.goto("/docs")
    see(page, "/v1/aliases")


def test_only_the_consoles_own_files_are_served_under_a_strict_policy(local):
    policy = local.get("/").headers["Content-Security-Policy"]
    assert "default-src 'self'" in policy and "unsafe" not in policy
    assert local.get("/console/lib/api.js").headers["Content-Type"].startswith("text/javascript")
    for path in ("%2E%2E/app.py", "vendor/refresh.sh", "examples/other.csv"):
        problem(local.get(f"/console/{path}"), 404)


def test_the_libraries_are_those_that_package_json_pins():
    packages = AXE.parents[1]
    if not packages.exists():
        pytest.skip("the npm packages are not installed; `make lint` installs them, and needs Node")
    vendor = packages.parent / "service" / "console" / "vendor"
    copies = [line.split()[1:] for line in (vendor / "refresh.sh").read_text().splitlines() if line.startswith("cp ")]
    assert {name for _, name in copies} == {path.name for path in vendor.iterdir()} - {"refresh.sh"}
    for source, name in copies:
        assert (vendor / name).read_bytes() == (packages / source.removeprefix("$packages/")).read_bytes(), name
