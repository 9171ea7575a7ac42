import base64
import json
import re
import subprocess

from playwright.sync_api import expect

from tests.browser.steps import call_with, choose, copied, press, result, rows, switch_on, tab
from tests.support.client import in_each_era, lawful
from tests.support.notes import notes
from tests.support.processes import SDK_SERVER, listen

MARKUP = '<img src=x onerror="window.pwned=1"><script>window.pwned=1</script>'


def test_the_demo_from_a_question_to_the_end_of_its_plan(page, workbench):
    workbench("demo")
    expect(page.get_by_label("goal")).to_have_value("a website")
    page.get_by_label("goal").press("Enter")
    expect(page.get_by_label("weeks")).to_have_value("2")
    page.get_by_label("weeks").press("Enter")
    press(page, "Run all steps")
    expect(result(page)).to_contain_text('"open_tasks": 3')
    command = subprocess.run(["bash", "-c", copied(page)], capture_output=True, text=True)
    assert "3 tasks in 2 weeks" in command.stdout, command.stderr

    page.locator("h1").click()
    page.keyboard.press("/")
    page.keyboard.type("tasks/")
    expect(page.locator(".entry")).to_have_count(1)
    page.locator(".entry").press("Enter")
    press(page, "Read")
    expect(result(page)).to_contain_text("planner://tasks/1")


@in_each_era
def test_questions_progress_and_cancelling_on_an_sdk_server(page, workbench, version):
    workbench("ui", "--protocol-version", version, "--", *SDK_SERVER, "stdio")
    for tool, label, text, accept in (
        ("greet", "name", "Ada", "Accept"),
        ("sample", "Reply", "word", "Send"),
    ):
        choose(page, tool)
        press(page, "Call")
        page.get_by_role("dialog").get_by_label(label).fill(text)
        press(page, accept)
        expect(result(page)).to_contain_text(text)
    choose(page, "hang")
    press(page, "Call")
    expect(page.locator(".progress > span")).to_have_text("1")
    press(page, "Cancel")
    expect(result(page)).to_contain_text("cancelled")
    tab(page, "Traffic")
    expect(rows(page).filter(has_text="hang")).to_contain_text("cancelled")


def test_a_form_follows_a_nested_schema(page, workbench, monkeypatch):
    person = {
        "type": "object",
        "properties": {"name": {"type": "string"}, "boss": {"$ref": "#/$defs/person"}},
    }
    properties = {
        "owner": {"$ref": "#/$defs/person"},
        "sizes": {"type": "array", "items": {"type": "integer"}},
        "colour": {"anyOf": [{"enum": ["red", "blue"]}, {"type": "null"}]},
        "tags": {"type": "array", "default": []},
        "urgent": {"type": "boolean", "default": False},
        "limit": {"type": "integer", "default": 5},
    }
    schema = {
        "type": "object",
        "properties": properties,
        "required": ["owner", "limit"],
        "$defs": {"person": person},
    }
    monkeypatch.setenv("ECHO_TOOL", json.dumps({"inputSchema": schema}))
    workbench("ui", "--", *lawful())
    page.get_by_label("name").first.fill("Ada")
    page.get_by_role("button", name="Add item").first.click()
    page.get_by_label("item").fill("9007199254740993")
    page.get_by_label("colour").select_option("blue")
    press(page, "JSON")
    press(page, "Form")
    press(page, "Call")
    sent = json.loads(result(page).locator("pre").inner_text())
    assert sent == {"owner": {"name": "Ada"}, "sizes": [2**53 + 1], "colour": "blue", "limit": 5}


def test_markup_from_a_server_stays_text(page, workbench, monkeypatch):
    schema = {"type": "object", "properties": {MARKUP: {"description": MARKUP, "enum": [MARKUP]}}}
    monkeypatch.setenv(
        "ECHO_TOOL", json.dumps({"name": MARKUP, "description": MARKUP, "inputSchema": schema})
    )
    workbench("ui", "--", *lawful())
    expect(page.locator("h2.name")).to_have_text(MARKUP)
    expect(page.locator("article > .description")).to_have_text(MARKUP)
    press(page, "Call")
    expect(result(page)).to_contain_text(MARKUP)
    svg = '<svg xmlns="http://www.w3.org/2000/svg" width="7" height="7" onload="top.pwned=1"/>'
    image = {
        "type": "image",
        "mimeType": "image/svg+xml",
        "data": base64.b64encode(svg.encode()).decode(),
    }
    audio = {"type": "audio", "mimeType": "audio/wav", "data": "AAAA"}
    call_with(page, "give", {"content": [{"type": "text", "text": MARKUP}, image, audio]})
    expect(result(page).locator("pre")).to_have_text(MARKUP)
    expect(result(page).locator("img")).to_have_js_property("naturalWidth", 7)
    expect(result(page).locator("audio")).to_have_count(1)
    tab(page, "Traffic")
    rows(page).filter(has_text="onerror").first.click()
    expect(page.locator(".traffic h2")).to_have_text(f"tools/call {MARKUP}")
    assert page.locator("main script, main [onerror]").count() == 0
    assert page.evaluate("window.pwned") is None


def test_signing_in_comes_back_to_the_page_and_no_token_does(page, workbench, store):
    bodies = []
    page.on(
        "requestfinished",
        lambda request: "/api/" in request.url and bodies.append(request.response()),
    )
    with listen("serve", "demo", "--require-auth", "oauth") as server:
        process = workbench("ui", "--url", server.url)
        page.locator(".entry").first.wait_for()
        bodies.clear()  # Those from before the sign-in are gone with their page.
        page.reload()
        choose(page, "list_tasks")
        press(page, "Call")
        expect(result(page)).to_contain_text('"tasks": []')
        tab(page, "Traffic")
        rows(page).last.click()
        expect(page.locator(".traffic pre")).to_have_count(2)
    assert process.url.startswith(page.url.partition("#")[0] + "?token=")
    seen = "".join(each.text() for each in list(bodies)[-8:])
    assert ("list_tasks" in seen, store.grant()["access_token"] in seen) == (True, False)


def test_a_server_that_fails_and_a_command_that_has_ended_are_shown(page, workbench):
    process = workbench("ui", "--", *lawful("only_handshake", "only_stateless"))
    expect(page.get_by_text("Could not connect")).to_be_visible()
    assert process.stop() == 0
    expect(page.get_by_role("alert").first).to_contain_text("Disconnected")


def test_a_handshake_that_failed_is_made_again(page, workbench, notes_log):
    workbench("ui", "--protocol-version", "2025-11-25", "--", *lawful())
    switch_on(page, "session_expired", times="1")
    switch_on(page, "bad_version", times="1")
    call_with(page, "echo", {})
    expect(result(page)).to_contain_text("A fault fired: bad_version, session_expired")
    notes_log()
    press(page, "Call")
    expect(result(page)).to_contain_text("done")
    assert notes_log() == ["initialize", "notifications/initialized", "tools/call:echo"]
    press(page, "Reconnect")
    tab(page, "Traffic")
    expect(rows(page).filter(has_text="prompts/list")).to_have_count(2)


def test_a_double_click_makes_one_call(page, workbench, notes_log):
    workbench("ui", "--", *lawful())
    choose(page, "write")
    call = page.get_by_role("button", name="Call", exact=True)
    call.dblclick(delay=150)
    expect(result(page)).to_contain_text("done")
    call_with(page, "echo", {})
    expect(result(page)).to_contain_text("done")
    assert notes_log().count("tools/call:write") == 1


def test_a_dead_server_is_shown_and_reconnected(page, workbench, tmp_path):
    (marker := tmp_path / "starts").touch()
    script = f'test -e {marker} || exit 9; "$@"; status=$?; echo "<b>last words" >&2; exit $status'
    workbench("ui", "--", "sh", "-c", script, "sh", *notes("dying"))
    expect(page.locator("#subject")).to_contain_text("live")
    call_with(page, "count", {})
    expect(page.locator("#subject")).to_contain_text("ended")
    expect(page.locator("#ending")).to_contain_text(re.compile("status 7.*<b>last words"))
    press(page, "Reconnect")
    expect(page.locator("#toast")).to_have_text("Reconnected")
    expect(page.locator("#subject")).to_contain_text("live")
    marker.unlink()
    press(page, "Reconnect")
    expect(page.locator("#toast")).to_contain_text("Could not reconnect")
    expect(page.locator("#ending")).to_contain_text("status 9")
    expect(page.locator("#ending")).not_to_contain_text("last words")


def test_reload_and_back_keep_the_users_place(page, workbench):
    workbench("ui", "--", *lawful())
    for word in ("first", "hunter2"):
        call_with(page, "echo", {"word": word})
        expect(result(page).locator("pre")).to_contain_text(word)
    page.get_by_label("Raw JSON").fill('{"half": ')
    page.get_by_label("Search").fill("ech")
    tab(page, "Traffic")
    page.get_by_label("Filter").fill("echo")
    rows(page).last.click()
    page.reload()
    expect(rows(page)).to_have_count(2)
    expect(page.locator(".traffic h2")).to_have_text("tools/call echo")
    page.go_back()
    expect(page.get_by_label("Raw JSON")).to_have_value('{"half": ')
    expect(page.locator(".entry")).to_have_count(1)
    expect(result(page).locator("pre")).to_contain_text("hunter2")
    expect(page.locator(".earlier .result")).to_contain_text("first")
    assert not re.search("token|hunter2|half", page.url)
