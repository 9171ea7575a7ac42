"""A reload loses nothing that was typed, and sends nothing twice."""

from playwright.sync_api import expect

from tests.browser.steps import call_with, choose, press, result, rows, switch_on, tab
from tests.support.client import lawful


def test_a_half_typed_form_is_kept(page, workbench):
    workbench("demo")
    choose(page, "add_task")
    page.get_by_label("hours").fill("1")
    page.get_by_label("hours").fill("1,000")
    page.get_by_label("title").fill("A long note")
    page.reload()
    expect(page.get_by_label("hours")).to_have_value("1,000")
    expect(page.get_by_label("title")).to_have_value("A long note")


def test_a_reply_and_the_progress_of_a_plan_are_kept(page, workbench):
    workbench("demo")
    page.get_by_label("goal").press("Enter")
    page.get_by_label("weeks").fill("7")
    page.reload()
    expect(page.get_by_label("weeks")).to_have_value("7")
    page.get_by_label("weeks").fill("2")
    press(page, "Accept")
    press(page, "Run design")
    expect(page.locator(".plan .result")).to_contain_text("done")
    page.reload()
    expect(page.locator(".plan .result")).to_contain_text("done")
    press(page, "Run all steps")
    expect(page.locator(".plan .result").nth(3)).to_contain_text("done")
    tab(page, "Traffic")
    expect(rows(page).filter(has_text="add_task")).to_have_count(3)


def test_a_running_call_is_not_sent_again(page, workbench):
    workbench("ui", "--", *lawful())
    switch_on(page, "hang")
    call_with(page, "write", {})
    expect(result(page)).to_contain_text("running")
    page.reload()
    expect(page.get_by_role("button", name="Call", exact=True)).to_be_disabled()
    press(page, "Cancel")
    expect(result(page)).to_contain_text("A fault fired: hang")
    expect(page.get_by_role("button", name="Call", exact=True)).to_be_enabled()


def test_an_edited_answer_is_kept(page, workbench):
    workbench("demo")
    call_with(page, "add_task", {"title": "New"})
    press(page, "Write an answer")
    page.get_by_label("Written answer").fill("answers: [half")
    page.reload()
    expect(page.get_by_label("Written answer")).to_have_value("answers: [half")
