"""The page shows what has happened, and all that the user needs of it."""

import base64
import re
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters
from playwright.sync_api import expect

from tests.browser.steps import (
    SHELTER,
    address_of,
    call_with,
    press,
    result,
    rows,
    saved,
    switch_on,
    tab,
)
from tests.support.client import in_each_era, lawful
from tests.support.folders import record, write_config
from tests.support.http import HttpSession, post_stateless
from tests.support.messages import call, cancel, initialize, request
from tests.support.processes import Listener, listen, run_cli, stdio

META = "io.modelcontextprotocol/"
STATELESS = {f"{META}protocolVersion": "2026-07-28", f"{META}clientCapabilities": {}}


@in_each_era
def test_a_drip_lasts_until_its_end_or_until_the_client_gives_up(page, workbench, version):
    workbench("ui", "--protocol-version", version, "--", *lawful())
    switch_on(page, "drip", tool="echo", duration="1s")
    switch_on(page, "drip", tool="write", duration="10m")
    call_with(page, "echo", {})
    expect(result(page)).to_contain_text("done")
    call_with(page, "write", {})
    tab(page, "Traffic")
    expect(rows(page).filter(has_text="echo")).to_contain_text(re.compile(r"ok\d+\.\d+ s"))
    expect(rows(page).filter(has_text="write")).to_contain_text("running")
    tab(page, "Explore")
    press(page, "Cancel")
    tab(page, "Traffic")
    expect(rows(page).filter(has_text="write")).to_contain_text("cancelled")


def test_a_cancellation_marks_no_other_clients_call(page):
    with listen("proxy", "--ui", "--no-open", "--", *lawful()) as proxy:
        page.goto(address_of(proxy))
        switch_on(page, "delay", tool="write", duration="2s")
        tab(page, "Traffic")
        with ThreadPoolExecutor(1) as other_client:
            writing = call("write", {}, **STATELESS)
            answer = other_client.submit(lambda: post_stateless(proxy.url, writing).receive())
            rows(page).filter(has_text="write").wait_for()
            notice = cancel(writing["id"])
            notice["params"]["_meta"] = STATELESS
            post_stateless(proxy.url, notice).read()
            HttpSession(proxy.url).post(cancel(writing["id"])).read()
            assert "result" in answer.result()
        expect(rows(page).filter(has_text="write")).to_contain_text("ok")


def test_the_traffic_of_all_servers_is_shown(page, tmp_path):
    write_config(tmp_path)
    record(tmp_path)
    with listen("serve", tmp_path / "tapes", "--ui", "--no-open") as served:
        run_cli("tool", "call", "add", "text=tea", "--url", served.url.replace("/a/", "/b/"))
        page.goto(address_of(served))
        page.get_by_label("Filter").fill("miss server:b")
        expect(rows(page)).to_have_text([re.compile(r'b.*tools/call add.*"tea".*miss')])
        rows(page).click()
        press(page, "Write an answer")
        expect(page.get_by_label("Written answer")).to_have_value(re.compile("server: b"))


def test_the_filter_finds_what_the_messages_say(page, workbench, tmp_path):
    def check():
        for words, tools in (
            ("error", ["fail"]),
            ("zürich", ["echo"]),
            ("needle", ["give"]),
            ("tools/call ok", ["echo", "give"]),
        ):
            page.get_by_label("Filter").fill(words)
            expect(rows(page)).to_have_text([re.compile(f"tools/call {e}") for e in tools])

    workbench("ui", "--", *lawful())
    long = {"isError": False, "padding": "x" * 200, "last": "needle"}
    for tool, arguments in ("echo", {"city": "Zürich"}), ("give", long), ("fail", {}):
        call_with(page, tool, arguments)
        expect(result(page)).to_contain_text("Raw JSON")
    tab(page, "Traffic")
    expect(rows(page).filter(has_text="echo")).to_contain_text('{"city":"Zürich"}')
    check()
    cassette = saved(page, "Save cassette", tmp_path / "session.jsonl")
    cassette.write_text(cassette.read_text().replace('"Zürich"', '"Bern"'))  # Only escaped now.
    workbench("ui", "--cassette", cassette)
    tab(page, "Traffic")
    check()


@in_each_era
@pytest.mark.parametrize("ending", ["kill", "terminate"])
def test_an_http_server_that_ends_and_comes_back_with_a_new_tool(page, workbench, version, ending):
    with Listener([*SHELTER, "0"]) as server:
        workbench("ui", "--protocol-version", version, "--url", server.url)
        call_with(page, "wait", {})
        expect(page.locator(".progress > span")).to_have_text("1")
        getattr(server.process, ending)()
        expect(page.locator("#subject")).to_contain_text("ended")
    with Listener([*SHELTER, re.search(r":(\d+)/", server.url)[1], "newer"]):
        call_with(page, "note", {})
        expect(page.locator(".entry").filter(has_text="newer")).to_be_visible()
        expect(page.locator("#subject")).to_contain_text("live")


@in_each_era
def test_a_changed_list_is_fetched_again(page, workbench, version):
    workbench("ui", "--protocol-version", version, "--", *SHELTER, "stdio")
    call_with(page, "grow", {})
    expect(page.locator(".entry").filter(has_text="grown")).to_be_visible()


def test_a_question_closes_when_its_call_ends(page, workbench):
    with Listener([*SHELTER, "0"]) as server:
        workbench("ui", "--protocol-version", "2025-11-25", "--url", server.url)
        call_with(page, "ask_briefly", {})
        expect(page.get_by_role("dialog")).to_be_visible()
        run_cli("tool", "call", "lose_patience", "--url", server.url)
        expect(page.get_by_role("dialog")).to_be_hidden()
        expect(page.locator("#toast")).to_contain_text("no longer waits")
        expect(result(page)).to_contain_text("too late")


def test_a_password_in_a_cassette_is_hidden_and_its_call_replays(page, workbench, cassette):
    options = "--record", cassette, "--no-default-redaction", "--", *lawful()
    run_cli("tool", "call", "echo", "password=Wint3r-Harb0ur", *options)
    seen = []
    page.on("requestfinished", lambda each: seen.append(each.response().text()))
    workbench("ui", "--cassette", cassette)
    tab(page, "Traffic")
    rows(page).filter(has_text="tools/call").click()
    press(page, "Open in Explore")
    press(page, "Call")
    expect(result(page).locator(".status")).to_contain_text("recorded")
    expect(result(page).locator("pre")).to_have_text('{"password": "<redacted:password>"}')
    assert "Wint3r" in cassette.read_text()
    assert ("<redacted:password>" in "".join(seen), "Wint3r" in "".join(seen)) == (True, False)


def test_each_part_of_a_result_is_shown(page, workbench):
    workbench("ui", "--", *lawful())
    blob = base64.b64encode("a,b\nZürich,2".encode()).decode()
    resource = {"uri": "file:///out/my%20table", "mimeType": "text/csv", "blob": blob}
    link = {"type": "resource_link", "uri": "n://a", "name": "a", "description": "The first one"}
    call_with(page, "give", {"content": [{"type": "resource", "resource": resource}, link]})
    blocks = result(page).locator(".block")
    expect(blocks).to_contain_text([re.compile(r"file:///out/my%20tablea,b\sZürich"), "The first"])
    with page.expect_download() as download:
        press(page, "Download")
    assert download.value.suggested_filename == "my table.csv"
    call_with(page, "task", {})
    expect(result(page)).to_contain_text("task: completed")


def test_an_errors_data_and_the_instructions_are_shown(page, workbench):
    workbench("ui", "--", *SHELTER, "stdio")
    expect(page.get_by_text("Adopt one pet at a time.")).to_be_visible()
    call_with(page, "refuse", {})
    expect(result(page)).to_contain_text('"opens": "Monday"')


def test_the_last_line_of_a_traceback_is_in_sight(page, workbench):
    code = "import sys; print(*range(30), sep='\\n', file=sys.stderr); input(); 1 / 0"
    workbench("ui", "--protocol-version", "2025-11-25", "--", sys.executable, "-c", code)
    log = page.locator("#ending pre")
    expect(log).to_contain_text("ZeroDivisionError")
    hidden = log.evaluate("(e) => [e.scrollTop, e.scrollHeight - e.clientHeight - e.scrollTop]")
    assert (hidden[0] > 0, hidden[1] < 2) == (True, True)


def test_the_fault_form_knows_the_tools_of_a_watched_server(page):
    with stdio("proxy", "--ui", "--no-open", "--", *lawful()) as client:
        client.ask(initialize())
        client.ask(request("tools/list"))
        page.goto(address_of(client))
        tab(page, "Faults")
        expect(page.locator("datalist > option").first).to_have_attribute("value", "echo")
        page.get_by_label("tool", exact=True).fill("ehco")
        press(page, "Switch on")
        expect(page.locator(".faults .problem")).to_contain_text("Did you mean 'echo'?")


def test_an_sdk_client_on_stdio_is_watched(page, tmp_path):
    log = tmp_path / "stderr"
    command = f"exec mcp-replay serve demo --ui --no-open 2> {log}"
    client = Client(StdioServerParameters(command="sh", args=["-c", command]))
    with start_blocking_portal() as portal, portal.wrap_async_context_manager(client):
        assert not portal.call(client.call_tool, "list_tasks").is_error
        page.goto(re.search(r"the traffic is at (\S+)", log.read_text())[1])
        expect(rows(page).filter(has_text="list_tasks")).to_contain_text("ok")
        switch_on(page, "tool_error", tool="list_tasks")
        assert portal.call(client.call_tool, "list_tasks").is_error


def test_a_result_names_no_other_calls_fault(page, workbench):
    workbench("ui", "--", *lawful())
    switch_on(page, "tool_error", tool="echo")
    call_with(page, "hang", {})
    call_with(page, "echo", {})
    expect(result(page)).to_contain_text("A fault fired")
    page.go_back()
    press(page, "Cancel")
    expect(result(page).locator(".status")).to_contain_text("cancelled")
    expect(result(page).locator(".progress")).to_have_count(0)
    expect(result(page)).not_to_contain_text("A fault fired")


@in_each_era
def test_a_timeout_is_called_one(page, workbench, version):
    workbench("ui", "--protocol-version", version, "--timeout", "3s", "--cassette", "demo")
    switch_on(page, "drip", duration="10m")
    call_with(page, "list_tasks", {})
    expect(result(page)).to_contain_text("did not answer in 3s")
    tab(page, "Traffic")
    expect(rows(page).filter(has_text="drip")).to_contain_text(re.compile(r"cancelled\d+\.\d+ s"))
