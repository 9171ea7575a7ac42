"""The HTML report of `chaos` and `chaos-server`."""

import json
import sys

import pytest
from playwright.sync_api import expect

from mcp_replay.faults.registry import KINDS
from mcp_replay.faults.scenario.loading import load_ready
from tests.support.chaos import ONE_TASK, faults, flawed
from tests.support.chaos_server import ECHO, started
from tests.support.processes import run_cli
from tests.support.wires import write_scenario

MARKUP = "<img src=x>"
TOOLS = [MARKUP, *(f"search_support_tickets_by_organization_and_priority_{n}" for n in range(16))]
SERVER = """
import json, sys
result = {"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}, "content": []}
for request in map(json.loads, sys.stdin):
    if "id" in request:
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), flush=True)
"""
# Makes 18 requests, and dies of any error.
CLIENT = """
import json, subprocess, sys
server = subprocess.Popen(sys.argv[1], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
calls = [("tools/call", {"name": name}) for name in sys.argv[2:]]
info = {"name": "client", "version": "1"}
opening = "initialize", {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": info}
for number, (method, params) in enumerate([opening, *calls]):
    request = {"jsonrpc": "2.0", "id": number, "method": method, "params": params}
    print(json.dumps(request), file=server.stdin, flush=True)
    json.loads(server.stdout.readline())["result"]
    if method == "initialize":
        print('{"jsonrpc": "2.0", "method": "notifications/initialized"}', file=server.stdin)
server.communicate()
"""


def written(folder, command, *arguments):
    done = run_cli(command, "--report-html", file := folder / "report.html", *arguments)
    assert file.exists(), done.stderr
    return file.as_uri()


@pytest.fixture(scope="module")
def sweep(tmp_path_factory):
    """18 failures in one row, and then enough skipped scenarios to make the table scroll down."""
    folder = tmp_path_factory.mktemp("sweep")
    server = "--cmd", sys.executable, "--arg=-Sc", "--arg", SERVER
    for number in range(12):
        scenario = {"description": MARKUP, "faults": [{"kind": "rate_limit"}]}
        (folder / f"skipped_{number:02}.yaml").write_text(json.dumps(scenario))
    client = sys.executable, "-S", "-c", CLIENT, "{command}", *TOOLS
    return written(folder, "chaos", *server, "--sweep", *faults("rpc_error", folder), "--", *client)


def failures(page):
    return page.get_by_role("region", name="Failures").get_by_role("button")


def test_the_failures_come_first_and_open_their_panels(page, sweep):
    page.goto(sweep)
    expect(failures(page).first).to_be_in_viewport()
    expect(failures(page).first).to_contain_text("crashed rpc_error at 1. initialize")
    expect(page.locator("#failures")).to_contain_text(KINDS["rpc_error"].manual())
    page.get_by_text("and 13 more: crashed").click()
    failures(page).filter(has_text=f"18. tools/call {TOOLS[-1]}").click()
    panel = page.get_by_role("dialog", name=f"rpc_error at tools/call {TOOLS[-1]}")
    expect(panel).to_contain_text(KINDS["rpc_error"].manual())
    expect(panel).to_contain_text("--step 18")


def test_a_panel_closes_and_gives_the_focus_back(page, sweep):
    page.goto(sweep)
    panel, cell = page.get_by_role("dialog"), page.locator("td button").first
    for opener in (failures(page).first, cell):
        opener.press("Enter")
        expect(panel).to_be_focused()
        page.keyboard.press("Escape")
        expect(panel).to_have_count(0)
        expect(opener).to_be_focused()
    cell.click()
    panel.get_by_role("button", name="Close").click()
    expect(cell).to_be_focused()

    failures(page).first.click(position={"x": 5, "y": 5})
    failures(page).nth(2).click(position={"x": 5, "y": 5})  # Beside the open panel.
    expect(panel).to_have_accessible_name(f"rpc_error at tools/call {TOOLS[1]}: crashed")
    page.keyboard.press("Escape")
    expect(failures(page).nth(2)).to_be_focused()


@pytest.mark.parametrize("width", [1280, 400])
def test_names_and_headings_stay_in_sight(page, sweep, width):
    page.set_viewport_size({"width": width, "height": 600})
    page.goto(sweep)
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    for heading in page.get_by_role("columnheader").all():
        box = heading.bounding_box()
        assert box["width"] > 120
        assert box["height"] < 120
    page.evaluate("scrollTo(0, 1e6); document.querySelector('.scroller').scrollTo(1e6, 1e6)")
    expect(page.get_by_role("rowheader").first).not_to_be_in_viewport()
    expect(page.get_by_role("rowheader").last).to_be_in_viewport(ratio=0.95)
    expect(page.get_by_role("columnheader").last).to_be_in_viewport(ratio=0.95)


def test_text_stays_text_and_nothing_is_loaded(page, sweep):
    loaded = []
    page.on("request", lambda request: loaded.append(request.url))
    page.goto(sweep)
    for shown in (failures(page), page.get_by_role("columnheader"), page.get_by_role("rowheader")):
        expect(shown.filter(has_text=MARKUP).first).to_be_visible()
    expect(page.locator("img, script")).to_have_count(0)
    assert loaded == [sweep]


def test_a_pass_says_what_was_tried(page, tmp_path):
    undescribed = write_scenario(tmp_path, {"kind": "rpc_error"})
    page.goto(written(tmp_path, "chaos", ONE_TASK, *faults("crlf", undescribed), "--", *flawed()))
    expect(page.get_by_role("heading", name="No failures")).to_be_visible()
    descriptions = [load_ready("crlf").heading.description, KINDS["rpc_error"].manual()]
    expect(page.get_by_role("rowheader")).to_contain_text(descriptions)
    expect(page.get_by_role("columnheader")).to_have_text(["Scenario", "3. tools/call add_task"])


def test_a_server_gets_the_requests_of_each_era(page, tmp_path):
    options = *ECHO, *faults("invalid_request_json"), "--step", 1
    page.goto(written(tmp_path, "chaos-server", *options, *started("stdio", "dies_on_bad_json")))
    requests = ["1. initialize", "1. server/discover"]
    expect(page.get_by_role("columnheader")).to_have_text(["Scenario", *requests])
    expect(failures(page)).to_contain_text(requests)
    failures(page).last.click()
    expect(page.get_by_role("dialog")).to_contain_text(KINDS["invalid_request_json"].manual())
