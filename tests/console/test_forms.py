"""A job's form: ordinary controls for what the API takes as objects, and refusals that lead to their fields."""

import json
from urllib.parse import quote

from playwright.sync_api import expect

from tests.console.steps import PHONE, accessibility_faults, click, follow, scrolls_sideways, shown_ruleset, submit_job


def open_form(page, dataset, kind, **params):
    page.goto(f"/#/datasets/{dataset['id']}/ask/{kind}?params={quote(json.dumps(params))}")


def open_more(page):
    page.get_by_text("More", exact=True).click()


def add_column(page, menu, column):
    """Return the column's new row."""
    page.get_by_label(menu).select_option(column)
    return page.get_by_role("group", name=column, exact=True)


def test_rows_are_selected_without_json(page, local, customers):
    open_form(page, customers, "apriori", min_support=0.2)
    open_more(page)
    plan = add_column(page, "Add a condition on", "plan")
    plan.get_by_label("yearly").check()
    plan.get_by_role("combobox").select_option("is none of")
    add_column(page, "Add a condition on", "calls").get_by_label("From").fill("1")
    months = add_column(page, "Add a condition on", "months")
    months.get_by_role("combobox").select_option("is one of")
    months.get_by_label("Values").press_sequentially("3\n12")
    add_column(page, "Add a condition on", "churned").get_by_label("yes").check()
    click(page, "Remove churned")

    page.reload()
    expect(plan.get_by_label("yearly")).to_be_checked()
    page.set_viewport_size(PHONE)
    assert not scrolls_sideways(page)
    assert accessibility_faults(page) == []
    where = {"plan": {"not": ["yearly"]}, "calls": {"min": 1}, "months": ["3", "12"]}
    assert submit_job(page, "Run")["params"]["where"] == where
    assert 0 < shown_ruleset(page, local)["n_rows"] < customers["n_rows"]


def test_a_filter_that_has_no_controls_is_shown_and_kept(page, sales):
    weekends = {"time": {"weekday": ["Saturday", "Sunday"]}}
    open_form(page, sales, "findings", where=weekends)
    expect(page.get_by_label("Filter")).to_have_value('{"weekday":["Saturday","Sunday"]}')
    assert submit_job(page, "Run")["params"] == {"where": weekends}


def test_cuts_directions_and_ignored_columns_are_chosen_without_json(page, local, customers):
    open_form(page, customers, "train", target="churned")
    open_more(page)
    page.get_by_role("group", name="Ignore columns").get_by_label("plan").check()
    add_column(page, "Cut a column", "months").get_by_role("textbox").press_sequentially("6.5\n24")
    add_column(page, "Constrain a column", "calls").get_by_role("combobox").select_option("May only rise")
    assert submit_job(page, "Run")["params"] == {
        "target": "churned",
        "ignore_columns": ["plan"],
        "discretize": {"cuts": {"months": [6.5, 24]}},
        "options": {"monotonic": {"calls": "increasing"}},
    }
    assert "plan" not in shown_ruleset(page, local)["columns"]


def test_a_refusal_leads_to_each_field_that_it_names(page, customers):
    open_form(page, customers, "train", target="churned", folds=1)
    open_more(page)
    page.get_by_label("Max rules").fill("0")
    open_more(page)  # which folds it away again
    click(page, "Run")
    refusal = page.get_by_role("alert")
    expect(refusal).to_contain_text("“Tests on held-out rows” is '1'")
    expect(refusal).not_to_contain_text("params")
    assert accessibility_faults(page) == []
    for label in ("Max rules", "Tests on held-out rows"):
        refusal.get_by_role("button", name=label).click()
        expect(page.get_by_label(label)).to_be_focused()


def test_a_refusal_leaves_the_users_own_text_as_it_is(page, customers):
    open_form(page, customers, "train", target="churned", positive_class="max_rules")
    click(page, "Run")
    expect(page.get_by_role("alert")).to_contain_text("“Positive class” is 'max_rules'")


def test_a_job_that_found_nothing_or_failed_leads_back_to_the_field(page, sales, customers):
    open_form(page, sales, "sequences", customer_column="customer", time_column="time", min_count=299)
    click(page, "Run")
    follow(page, "“Min count”")
    expect(page.get_by_label("Min count")).to_be_focused()
    expect(page.get_by_label("Min count")).to_have_value("299")

    open_form(page, customers, "train", target="churned", where={"churned": "yes"})
    click(page, "Run")
    follow(page, "“Column to predict”")
    expect(page.get_by_label("Column to predict")).to_be_focused()
