"""Ready scenarios fail the client that breaks a rule, with no options, and pass a correct one."""

import sys

import pytest

from tests.support.chaos import chaos_report, faults
from tests.support.messages import STATELESS, call, initialize, record_puppet, request
from tests.support.processes import PUPPET, ROOT, stdio

STDIO, HTTP = "{command}", "{url}"
FRESH = {"resultType": "complete", "ttlMs": 0, "cacheScope": "private"}
SCHEMA = {"type": "object", "properties": {"who": {"type": "string"}}}
TOOLS = [
    {"name": name, "inputSchema": SCHEMA, "annotations": {"readOnlyHint": True}}
    for name in ("greet", "wave")
]
TASKS = "as_task task_failed task_cancelled task_expired"
ON_BOTH = (
    "cache_ttl cache_ttl_short unsupported_version unknown_result_type input_loop empty_cursor"
)


def work(extra, meta):
    greeting = {"content": [{"type": "text", "text": "hello"}]}
    yield request("tools/list", {}, ["result", extra | {"tools": TOOLS}], **meta)
    for _ in range(2):
        done = {"resultType": "complete"} if extra else {}
        yield call("greet", {"who": "you"}, ["result", done | greeting], **meta)
    for uri in ("note://a", "note://b"):
        contents = {"contents": [{"uri": uri, "text": uri[-1]}]}
        yield request("resources/read", {"uri": uri}, ["result", extra | contents], **meta)


@pytest.fixture(scope="module")
def cassette(tmp_path_factory):
    """Its server declares no logging, and list changes only in the stateless era."""
    path = tmp_path_factory.mktemp("rules") / "session.jsonl"
    opening = {
        "protocolVersion": "2025-11-25",
        "capabilities": {"tools": {"listChanged": False}, "resources": {}},
        "serverInfo": {"name": "puppet", "version": "1"},
    }
    record_puppet(path, initialize(["result", opening]), *work({}, {}))
    capabilities = {"tools": {"listChanged": True}, "resources": {}}
    discovered = FRESH | {"supportedVersions": ["2026-07-28"], "capabilities": capabilities}
    wanted = {"notifications": {"toolsListChanged": True}}
    granted = wanted | {"_meta": {"io.modelcontextprotocol/subscriptionId": 9}}
    script = ["notify", "notifications/subscriptions/acknowledged", granted], ["silence"]
    with stdio("record", path, "--", *PUPPET) as client:
        client.ask(request("server/discover", {}, ["result", discovered], **STATELESS))
        client.send(request("subscriptions/listen", wanted, *script, id=9, **STATELESS))
        client.line()
        for each in work(FRESH, STATELESS):
            client.ask(each)
        assert client.finish()[0] == 0
    return path


def judged(cassette, traits, way, scenarios):
    client = [sys.executable, "-S", ROOT / "tests/support/clients/lawbreaker.py", traits, way]
    report = chaos_report(*faults(*scenarios.split()), client=client, server=[cassette])
    return [report["clean_run"], *report["results"]]


def slow(*values):
    return pytest.param(*values, marks=pytest.mark.slow)


@pytest.mark.parametrize(
    ("traits", "way", "scenarios"),
    [
        ("none", HTTP, "header_mismatch bad_header_name unknown_result_type"),
        slow("tasks,listens", STDIO, f"{ON_BOTH} {TASKS} tools_changed"),
        slow("tasks,listens", HTTP, f"{ON_BOTH} {TASKS} tools_changed"),
        slow("tasks,watches", STDIO, "as_task task_failed"),
        slow("tasks,watches", HTTP, "as_task task_failed"),
        slow("warns", HTTP, "bad_header_name"),
        slow("quiet,twice", HTTP, "unknown_result_type bad_header_name input_loop"),
        slow("handshake,late_initialized", STDIO, "tools_changed unknown_request"),
        slow("handshake,late_initialized", HTTP, "tools_changed unknown_request"),
    ],
)
def test_a_correct_client_passes(cassette, traits, way, scenarios):
    results = judged(cassette, traits, way, scenarios)
    assert [each["reason"] for each in results if each["pass"] is not True] == []


@pytest.mark.parametrize(
    ("traits", "way", "scenario", "reason"),
    [
        slow("ignores_type", STDIO, "unknown_result_type", "protocol:result-type"),
        slow("caches_by_method", STDIO, "cache_ttl", "protocol:cache"),
        slow("short_timer", STDIO, "cache_ttl", "needless-failure"),
        slow("polls_at_ttl", STDIO, "cache_ttl_short", "storm"),
        slow("keeps_probing", HTTP, "unsupported_version", "storm"),
        slow("always_falls_back", STDIO, "unsupported_version", "protocol:fallback"),
        slow("never_lists_again", HTTP, "header_mismatch", "storm"),
        slow("no_param_headers", HTTP, "header_mismatch", "protocol:mirrored-headers"),
        slow("keeps_invalid_tools", HTTP, "bad_header_name", "protocol:invalid-tool"),
        slow("rejects_whole_list", HTTP, "bad_header_name", "protocol:invalid-tool"),
        slow("tasks,ignores_tasks", STDIO, "as_task", "needless-failure"),
        slow("tasks,awaits_success", STDIO, "task_failed", "storm"),
        slow("tasks,awaits_success", HTTP, "task_cancelled", "storm"),
        slow("tasks,awaits_success", STDIO, "task_expired", "storm"),
        slow("listens,chokes_on_changes", STDIO, "tools_changed", "needless-failure"),
        slow("handshake,chokes_on_changes", HTTP, "tools_changed", "needless-failure"),
        slow("drops_state", STDIO, "input_loop", "protocol:retry"),
        slow("stops_at_empty_cursor,quiet", STDIO, "empty_cursor", "protocol:cursor"),
        slow("handshake,answers_only_ping", STDIO, "unknown_request", "protocol:answer"),
        slow("handshake,answers_only_ping", HTTP, "unknown_request", "protocol:answer"),
    ],
)
def test_a_flaw_fails_its_scenario(cassette, traits, way, scenario, reason):
    clean, result = judged(cassette, traits, way, scenario)
    assert (clean["pass"], result["pass"]) == (True, False)
    assert result["reason"].startswith(f"{reason}: ")


@pytest.mark.parametrize(("connection", "is_excused"), [("same", True), ("other", False)])
def test_only_the_cancellation_of_the_probe_excuses_a_fallback(cassette, connection, is_excused):
    client = [sys.executable, "-S", ROOT / "tests/support/clients/falls_back.py", connection, STDIO]
    report = chaos_report(*faults("unsupported_version"), client=client, server=[cassette])
    [result] = report["results"]
    assert report["clean_run"]["pass"]
    assert result["pass"] is is_excused
    assert result["reason"].startswith("protocol:fallback: ") is not is_excused


@pytest.mark.slow
@pytest.mark.parametrize("traits", ["logs", "handshake"])
def test_a_server_without_logging_sends_no_log(cassette, traits):
    _, *results = judged(cassette, traits, STDIO, "interleave notification_flood")
    assert [(each["exit_code"], each["verdict"]) for each in results] == [(0, "not-triggered")] * 2


@pytest.mark.slow
@pytest.mark.parametrize("way", [STDIO, HTTP])
@pytest.mark.parametrize(
    ("trait", "rule"), [("no_initialized", "initialized"), ("cancels_stranger", "cancel")]
)
def test_a_rule_that_takes_a_whole_run_fails_the_clean_one(cassette, trait, way, rule):
    clean, result = judged(cassette, f"handshake,{trait}", way, "crlf")
    assert (clean["pass"], result["pass"]) == (False, True)
    assert clean["reason"].startswith(f"protocol:{rule}: ")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("traits", "way", "scenarios"),
    [
        ("handshake", HTTP, f"{TASKS} cache_ttl header_mismatch bad_header_name"),
        ("none", STDIO, f"{TASKS} tools_changed header_mismatch bad_header_name"),
        ("reads_first", STDIO, "cache_ttl"),
    ],
)
def test_a_scenario_that_does_not_apply_costs_no_run(cassette, traits, way, scenarios):
    _, _, *results = judged(cassette, traits, way, f"crlf {scenarios}")
    assert {each["verdict"] for each in results} == {"skipped"}
