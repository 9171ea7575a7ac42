import json
import re

import pytest
import yaml
from playwright.sync_api import expect

from tests.browser.steps import address_of, call_with, press, result, rows, saved, switch_on, tab
from tests.support.client import lawful, printed
from tests.support.folders import record, write_config
from tests.support.http import HttpSession
from tests.support.messages import call, initialize
from tests.support.processes import PUPPET, listen, run_cli, stdio


def test_a_fault_is_seen_and_saved(page, workbench, tmp_path):
    workbench("ui", "--", *lawful())
    call_with(page, "echo", {"count": 1})
    expect(result(page)).to_contain_text("done")
    switch_on(page, "http_error", tool="echo", status="503", times="1")
    switch_on(page, "delay", tool="write", duration="1ms")
    call_with(page, "echo", {"count": 2})
    expect(result(page)).to_contain_text("503")
    call_with(page, "write", {})
    expect(result(page)).to_contain_text("done")
    tab(page, "Traffic")
    page.get_by_label("Filter").fill("fault")
    expect(rows(page)).to_have_text(
        [re.compile("echo.*http_error.*error"), re.compile("write.*delay.*ok")]
    )

    tab(page, "Faults")
    press(page, "Switch off delay")
    expect(page.get_by_text("fired 1")).to_have_count(1)
    scenario = saved(page, "Download scenario", tmp_path / "scenario.yaml")
    assert yaml.safe_load(scenario.read_text())["faults"] == [
        {"kind": "http_error", "when": {"tool": ["echo"], "after": 1, "times": 1}, "status": 503},
        {"kind": "delay", "when": {"tool": ["write"], "times": 1}, "duration": "1ms"},
    ]
    cassette = saved(page, "Save cassette", tmp_path / "session.jsonl")
    with listen("serve", cassette, "--faults", scenario) as served:
        calls = [("echo", "count=1"), ("echo", "count=2"), ("write",)]
        first, second, third = (
            run_cli("tool", "call", *each, "--url", served.url, "--porcelain") for each in calls
        )
        assert served.stop() == 0
    assert (printed(first), "503" in second.stderr, third.returncode) == ({"count": 1}, True, 0)
    script = saved(page, "Export script", tmp_path / "session.sh").read_text()
    assert script.count("mcp-replay tool call") == 2


@pytest.mark.parametrize(
    ("kind", "texts"),
    [
        ("invalid_json", ["What the server answered", "What the client received"]),
        ("invalid_utf8", ["\\xff"]),
        ("stream_cut", ["What the server answered", "the client had received nothing at all"]),
        ("duplicate_response", ["What the client received again"]),
        ("rate_limit", ["HTTP 429", "retry-after: 1"]),
        ("redirect", ["HTTP 307", "location: /"]),
        ("oversized", ["The start of what the client received, which had 16,777,216 bytes"]),
        ("hang", ["the client has received nothing at all"]),
    ],
)
def test_traffic_shows_what_the_client_received(page, workbench, kind, texts):
    workbench("demo")
    switch_on(page, kind, tool="list_tasks")
    call_with(page, "list_tasks", {})
    tab(page, "Traffic")
    rows(page).filter(has_text=kind).first.click()
    for text in texts:
        expect(page.locator(".traffic article")).to_contain_text(text)
    assert (page.locator(".traffic mark").count() > 0) == kind.startswith(("invalid", "oversized"))


def test_a_cassette_is_read_and_a_call_of_it_opened(page, workbench):
    workbench("demo")
    tab(page, "Traffic")
    expect(page.get_by_text("Take, session")).to_be_visible()
    page.get_by_label("Filter").fill("add_task Build take:1")
    expect(rows(page).filter(has_text="tools/call add_task")).to_have_count(1)
    rows(page).filter(has_text="tools/call add_task").click()
    expect(page.locator(".traffic article")).to_contain_text("Take 1, recorded")
    press(page, "Open in Explore")
    expect(page.get_by_label("title")).to_have_value("Build a website")
    press(page, "Call")
    expect(result(page).locator(".status")).to_contain_text("recorded")
    page.go_back()
    expect(page.get_by_label("Filter")).to_have_value("add_task Build take:1")


def test_a_folder_is_read_with_a_column_for_the_server(page, workbench, tmp_path):
    write_config(tmp_path)
    record(tmp_path)
    workbench("ui", "--cassette", tmp_path / "tapes")
    tab(page, "Traffic")
    page.get_by_label("Filter").fill("tools/call")
    expect(rows(page).locator(".extra:nth-child(2)")).to_have_text(list("ababa"))
    rows(page).nth(1).click()
    press(page, "Open in Explore")
    expect(page.get_by_label("Server", exact=True)).to_have_value("b")
    expect(page.locator(".explore h2.name")).to_have_text("status")


def test_a_miss_is_fixed_with_a_written_answer(page, workbench, tmp_path):
    workbench("demo")
    call_with(page, "add_task", {"title": "New"})
    press(page, "Write an answer")
    editor = page.get_by_label("Written answer")
    draft = editor.input_value()
    editor.fill(draft.replace("structured", "structred"))
    press(page, "Switch on")
    expect(result(page)).to_contain_text("Did you mean 'structured'?")
    editor.fill(re.sub(r"title: \w+ a website", "title: Mine", draft))
    press(page, "Switch on")
    page.get_by_text("The answer is on").wait_for()
    press(page, "Call")
    expect(result(page).locator(".status")).to_contain_text("written")
    expect(result(page)).to_contain_text('"title": "Mine"')
    tab(page, "Faults")
    with stdio(
        "serve", "demo", "--answers", saved(page, "Download answers", tmp_path / "a.yaml")
    ) as client:
        assert (
            client.ask(call("add_task", {"title": "New"}))["result"]["structuredContent"]["title"]
            == "Mine"
        )
    press(page, "Switch off this answer")
    expect(page.get_by_text("No answer is on")).to_be_visible()


def test_a_mistake_in_a_fault_is_named(page, workbench):
    workbench("demo")
    tab(page, "Faults")
    page.get_by_label("duration").fill("5")
    press(page, "Switch on")
    expect(page.locator(".faults .problem")).to_contain_text("write 5s or 5ms")


def test_the_users_own_client_is_watched_and_gets_faults(page):
    with stdio("serve", "demo", "--ui", "--no-open") as client:
        client.ask(initialize())
        page.goto(address_of(client))
        client.ask(call("add_task", {"title": "Design a website", "hours": 13}))
        rows(page).filter(has_text="miss").click()
        expect(page.locator(".notice")).to_contain_text("/arguments/hours: recorded 12, got 13")
        switch_on(page, "tool_error", tool="list_tasks")
        assert client.ask(call("list_tasks", {}))["result"]["isError"]
        assert client.finish() == (1, [])


def test_a_recording_is_watched_and_takes_no_faults(page, cassette):
    with listen("record", cassette, "--ui", "--no-open", "--", *PUPPET) as recorder:
        HttpSession(recorder.url).post(call("a", {"password": "hunter2-hunter2"})).read()
        page.goto(address_of(recorder))
        rows(page).filter(has_text="tools/call").click()
        expect(page.locator(".traffic pre").first).to_contain_text("<redacted:password>")
        tab(page, "Faults")
        expect(page.get_by_text("No faults while recording")).to_be_visible()


def test_only_what_is_in_sight_of_many_exchanges_and_of_a_large_one_is_drawn(page, tmp_path):
    with stdio("proxy", "--ui", "--no-open", "--", *PUPPET) as client:
        for start in range(0, 10_000, 100):
            client.send(*(call(f"tool{n}", {}) | {"id": n} for n in range(start, start + 100)))
            for _ in range(100):
                client.line()
        client.ask(call("large", {}, ["big", 10**7]))
        page.goto(address_of(client))
        expect(page.get_by_text("10,001 exchanges")).to_be_visible()
        timeline = page.get_by_role("listbox")
        timeline.press("End")
        expect(page.locator(".text > footer")).to_contain_text("30,000 of 10,000,0")
        whole = json.loads(saved(page, "Download all", tmp_path / "large.json").read_text())
        assert len(whole["result"]["text"]) == 10**7
        assert len(page.content()) < 200_000
        timeline.press("Home")
        expect(rows(page).first).to_contain_text("tool0")
        assert rows(page).count() < 60


def test_each_server_of_a_folder_has_its_own_traffic_and_faults(page, workbench, tmp_path):
    write_config(tmp_path)
    record(tmp_path)
    workbench("ui", "--cassette", tmp_path / "tapes")
    switch_on(page, "tool_error", tool="status")
    page.get_by_label("Server", exact=True).select_option("b")
    expect(page.get_by_text("No fault is on")).to_be_visible()
    call_with(page, "status", {})
    expect(result(page)).to_contain_text("sad")


def test_a_live_server_is_not_offered_a_placeholder(page, workbench):
    workbench("ui", "--", *lawful())
    call_with(page, "echo", {"password": "hunter2hunter2", "note": "hi"})
    expect(result(page)).to_contain_text("done")
    tab(page, "Traffic")
    rows(page).last.click()
    press(page, "Open in Explore")
    expect(page.locator("#toast")).to_contain_text("Type them again")
    expect(page.get_by_label("Raw JSON")).to_have_value('{\n  "note": "hi"\n}')
