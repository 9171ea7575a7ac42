"""What `chaos` works out by itself, so that it needs no option."""

import json
import sys

import pytest

from tests.support.chaos import chaos, chaos_report, faults, flawed, found

SLOW = pytest.mark.slow


@pytest.mark.parametrize(
    ("traits", "scenario", "names"),
    [
        pytest.param("dies_of_status", "http_error", ["gave-up"], marks=SLOW),
        ("stops", "http_error", []),
        # It handles the errors that a server reports, and no others.
        pytest.param("stops_unless_reported", "http_error", [], marks=SLOW),
        pytest.param("stops_unless_reported", "invalid_json", [], marks=SLOW),
        # It makes its later calls after `rpc_error` only because the retry succeeds.
        pytest.param("stops,retries_errors", "http_error", [], marks=SLOW),
        pytest.param("dies_of_status,retries_errors", "http_error", ["gave-up"], marks=SLOW),
        # The later calls would be refused too.
        pytest.param("dies_of_status", "auth_expired", [], marks=SLOW),
    ],
)
def test_whether_a_client_means_to_go_on_is_learnt(traits, scenario, names):
    [result] = chaos(*faults(scenario), client=flawed(traits, "{url}"))
    assert (found(result), result["pass"]) == (names, not names)


@SLOW
def test_a_shard_learns_it_too():
    options = *faults("rpc_error", "http_error"), "--shard", "2/2"
    [result] = chaos(*options, client=flawed("dies_of_status", "{url}"))
    assert (result["scenario"], found(result)) == ("http_error", ["gave-up"])


@SLOW
def test_a_baseline_keeps_a_stop_that_could_not_be_judged(tmp_path):
    options = *faults("http_error"), "--baseline", tmp_path / "known.json", "--update-baseline"
    chaos(*options, "--continues", client=flawed("stops", "{url}"))
    chaos(*options, client=flawed("stops", "{url}"))
    [entry] = json.loads((tmp_path / "known.json").read_text())["failures"]
    assert entry["findings"] == ["gave-up"]


@SLOW
@pytest.mark.parametrize(("traits", "names"), [("keeps_session", ["stale-session"]), ("none", [])])
def test_a_session_lost_with_400_fails_a_client_that_never_opens_another(traits, names):
    [result] = chaos(*faults("session_lost_400"), client=flawed(traits, "{url}"))
    assert found(result) == names


def test_a_client_that_speaks_only_sse_gets_it():
    report = chaos_report(*faults("crlf"), client=flawed("sse", "{url}"))
    assert (report["transport"], report["pass"]) == ("sse", True)


PINGS = """
import json, subprocess, sys
hello = {"protocolVersion": "2025-11-25", "capabilities": {}}
hello["clientInfo"] = {"name": "pings", "version": "1"}
messages = [
    {"id": 1, "method": "initialize", "params": hello},
    {"method": "notifications/initialized"},
    {"id": 2, "method": sys.argv[2]},
]
lines = "".join(json.dumps({"jsonrpc": "2.0"} | each) + "\\n" for each in messages)
while '"error"' in subprocess.run(sys.argv[1], input=lines, text=True, stdout=-1).stdout:
    pass
"""


@SLOW
@pytest.mark.parametrize(
    ("scenario", "method"),
    [("ping_unsupported", "ping"), ("ping_error", "ping"), ("only_tools", "prompts/list")],
)
def test_a_client_that_reconnects_for_ever_after_a_refusal_fails(scenario, method):
    client = [sys.executable, "-S", "-c", PINGS, "{command}", method]
    [result] = chaos(*faults(scenario), client=client, server=["demo"])
    assert found(result)[0] in ("storm", "hung")


TERMINATES_AT_ONCE = """
import json, subprocess, sys
meta = {"io.modelcontextprotocol/protocolVersion": "2026-07-28"}
meta["io.modelcontextprotocol/clientCapabilities"] = {}
params = {"name": "list_tasks", "_meta": meta}
call = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
server = subprocess.Popen(sys.argv[1], stdin=-1, stdout=-1, text=True)
print(json.dumps(call), file=server.stdin, flush=True)
server.stdout.readline()
server.terminate()
"""


@SLOW
def test_a_sigterm_right_after_the_answer_is_ignored_every_time(tmp_path):
    for number in range(12):
        (tmp_path / f"{number}.yaml").write_text("faults: [{kind: refuse_exit, duration: 10m}]")
    client = [sys.executable, "-S", "-c", TERMINATES_AT_ONCE, "{command}"]
    results = chaos(*faults(tmp_path), client=client, server=["demo"])
    assert list(map(found, results)) == [["left-running"]] * 12


@SLOW
def test_a_slow_start_does_not_count_against_within(tmp_path):
    (tmp_path / "quick.yaml").write_text("faults: [{kind: crlf}]\nexpect: {within: 6s}")
    script = 'test -e started && sleep 7; touch started; exec "$@"'
    client = ["sh", "-c", script, "sh", *flawed()]
    [result] = chaos(*faults("quick.yaml"), client=client, cwd=tmp_path)
    assert (result["pass"], result["seconds"] > 7) == (True, True)


@SLOW
@pytest.mark.parametrize(
    ("traits", "verdict"), [("thinks_over_pages", "failed-cleanly"), ("follows_cursors", "hung")]
)
def test_a_limit_on_pages_counts_however_long_it_takes_to_reach(traits, verdict):
    [result] = chaos(*faults("endless_pages"), client=flawed(traits))
    assert result["verdict"] == verdict
