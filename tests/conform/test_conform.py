from xml.etree import ElementTree

import pytest

from mcp_replay.conform.shapes import result_problem
from mcp_replay.conform.suite import CHECKS
from mcp_replay.transports.live.server import Server, http_server
from tests.support.checks import failed, outcomes_of
from tests.support.client import VERSIONS, ask, in_each_era, lawful, printed
from tests.support.http import scripted_server
from tests.support.http_scripts import in_session
from tests.support.messages import result
from tests.support.processes import PLANNER, cli, listen, planner_on_http, run_cli

# Each flaw, and the one check that it trips.
TRIPS = {
    "spoils:initialize": "initialize",
    "spoils:server/discover": "initialize",
    "any_version": "version.negotiation",
    "lacks:ping": "ping",
    "spoils:tools/list": "tools.list",
    "null_description": "tools.list",
    "bad_schema": "tools.schemas",
    "spoils:tools/call": "tools.call",
    "mute_error": "tools.call.isError",
    "lacks:resources/list": "resources.list",
    "spoils:resources/templates/list": "resources.templates.list",
    "spoils:resources/read": "resources.read",
    "lacks:resources/subscribe": "resources.subscribe",
    "spoils:prompts/list": "prompts.list",
    "spoils:prompts/get": "prompts.get",
    "lacks:completion/complete": "completion.complete",
    "lacks:logging/setLevel": "logging.setLevel",
    "untagged": "subscriptions.listen",
    "lacks:tasks/get": "tasks.get",
    "loop": "pagination",
    "overlap": "pagination",
    "wrong_code": "errors.method",
    "any_resource": "errors.resource",
    "any_prompt": "errors.prompt",
    "any_meta": "errors.meta",
    "numbers_ids": "ids",
    "dies_of_a_stray_cancellation": "cancellation",
    "repeats:prompts/list": "messages",
    "bad_log": "messages",
    "banner": "stdout",
    "lingers": "eof",
}


def conform(*flaws, **settings):
    return outcomes_of(Server("stdio", lawful(*flaws)), CHECKS, "fail", **settings)


def test_a_lawful_server_passes_every_check_and_each_can_be_tripped():
    passed = {name for name, each in conform().items() if each["pass"] and "warning" not in each}
    assert set(TRIPS.values()) == CHECKS.keys() - {"http"}
    assert passed == CHECKS.keys() - {"http", "cancellation"}  # That one needs a slow tool.


@pytest.mark.parametrize(
    ("status", "kind", "passes"),
    [(202, "application/json", True), (204, "application/json", False), (202, "text/plain", False)],
)
def test_http_framing(status, kind, passes):
    def script(http):
        if "id" not in http.message:
            return http.reply(status)
        return http.reply(200, result({}, http.message["id"]), {"content-type": kind})

    with scripted_server(in_session(script)) as server:
        outcomes = outcomes_of(http_server(server.url), {"http": CHECKS["http"]}, None, VERSIONS[1])
    assert outcomes["http"]["pass"] is passes


@pytest.mark.parametrize(
    ("block", "flaw"),
    [
        ({"type": "image", "data": "AA=="}, "content/0/mimeType: Field required"),
        ({"type": "audio", "data": "!", "mimeType": "a/b"}, "content/0/data: it is not base64"),
    ],
)
@in_each_era
def test_a_flaw_in_a_shape_is_named(block, flaw, version):
    assert (
        result_problem("tools/call", version, {"resultType": "complete", "content": [block]})
        == flaw
    )


@pytest.mark.parametrize(
    "flaw",
    [
        pytest.param(each, marks=[pytest.mark.slow] * (each in ("lingers", "untagged")))
        for each in TRIPS
    ],
)
def test_a_flaw_trips_its_check_and_no_other(flaw):
    also = ["messages"] * (flaw == "numbers_ids")  # Its answer belongs to no request.
    assert failed(conform(flaw)) == [TRIPS[flaw], *also]


@pytest.mark.parametrize(
    ("flaw", "version"), list(zip(("only_stateless", "only_handshake"), VERSIONS, strict=True))
)
def test_only_the_eras_that_the_server_speaks_are_checked(flaw, version):
    outcomes = conform(flaw)
    assert (failed(outcomes), outcomes["ids"]["versions"]) == ([], {version: True})


def test_a_server_that_opens_no_session_fails():
    outcomes = conform("only_stateless", "only_handshake")
    assert failed(outcomes) == ["initialize"]
    assert not any(each["pass"] for each in outcomes.values())


def test_reports_and_no_tool_is_called_unasked(tmp_path, notes_log):
    done = ask("conform", "--report-junit", tmp_path / "junit.xml", flaws=["banner"])
    assert (done.returncode, b"FAIL stdout (2026-07-28, 2025-11-25): " in done.stdout) == (1, True)
    cases = ElementTree.parse(tmp_path / "junit.xml").findall(".//testcase")
    assert {each.get("name"): each[0].tag for each in cases if len(each)} == {
        "stdout": "failure",
        "cancellation": "skipped",
        "http": "skipped",
        "tools.call": "skipped",
        "tools.call.isError": "skipped",
    }
    assert not [each for each in notes_log() if each.startswith("tools/call")]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("fault", "check"),
    [
        ("stdout_noise", "stdout"),
        ("bad_envelope", "messages"),
        ("output_schema_mismatch", "tools.call"),
        ("bad_tool_schema", "tools.schemas"),
        ("bad_version", "initialize"),
    ],
)
def test_one_scenario_finds_one_of_our_faults(fault, check):
    server = cli("serve", "demo", "--faults", fault)
    done = run_cli(
        "conform", "--scenario", check, "--tool", "list_tasks", "-f", "json", "--", *server
    )
    report = printed(done, 1)
    assert (report["pass"], [(each["name"], each["pass"]) for each in report["results"]]) == (
        False,
        [(check, False)],
    )


def passes(command, *naming):
    options = "-f", "json", "--tool", "complete_task", "--tool-args", "task_id=9"
    results = printed(run_cli(command, *options, *naming))["results"]
    assert not any("warning" in each for each in results)
    return {each["name"]: each["versions"] for each in results if each["pass"]}


@pytest.mark.slow
def test_the_example_server_and_the_demo_pass_alike_on_stdio():
    live = passes("conform", "--", *PLANNER)
    assert len(live) == 22
    assert passes("conform", "--", *cli("serve", "demo", "--allow-inexact")) == live


@pytest.mark.slow
def test_the_example_server_and_the_demo_pass_alike_on_http():
    with planner_on_http() as url, listen("serve", "demo", "--allow-inexact") as demo:
        for command, count in (("conform", 21), ("verify", 6)):
            live = passes(command, url)
            assert len(live) == count
            assert passes(command, demo.url) == live
        assert demo.stop() == 0


def test_a_run_that_skips_every_check_fails():
    done = run_cli("conform", "--scenario", "tools.call", "--cassette", "demo")
    assert (done.returncode, "nothing was tested" in done.stderr) == (1, True)
