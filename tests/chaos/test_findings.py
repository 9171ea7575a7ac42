"""Each finding is made of the client that earns it, and of no careful one."""

import json
import os
import shlex
import sys
from xml.etree import ElementTree

import pytest

from tests.support.chaos import ONE_TASK, chaos, chaos_report, faults, flawed, found
from tests.support.processes import ROOT, run_cli
from tests.support.wires import write_scenario

pytestmark = pytest.mark.slow
WAYS = {"stdio": "{command}", "http": "{url}", "sse": "{url}"}
BUGS = "--fail-on", "bugs"


def judged(traits, transport, scenario, *options, timeout=8):
    client = flawed(traits, WAYS[transport], timeout)
    [result] = chaos("--listen", transport, *faults(scenario), *options, client=client)
    return result


@pytest.mark.parametrize(
    ("transport", "scenario", "cause"),
    [
        ("stdio", "crash", "the server's process had ended"),
        ("http", "stream_cut", "its HTTP response had ended"),
        ("http", "invalid_json", "its HTTP response had ended"),
        ("sse", "stream_cut", "the connection was gone"),
    ],
)
def test_waited(transport, scenario, cause):
    result = judged("ignores_end", transport, scenario, timeout=4)
    [finding] = result["findings"]
    assert (result["verdict"], result["pass"], finding["name"]) == (
        "failed-cleanly",
        False,
        "waited",
    )
    assert finding["summary"].endswith(f"for tools/call add_task, though {cause}")
    assert '"add_task"' in finding["timeline"][0]
    assert "gives up after 4." in finding["details"][0]
    assert finding["expected"].startswith("A correct client fails or retries")


@pytest.mark.parametrize(
    ("traits", "transport", "scenario"),
    [
        ("long_backoff", "stdio", "crash_on_tools_list"),
        ("long_backoff", "http", "rate_limit"),
        ("long_backoff,blind_retry", "http", "crash"),
        ("thinks", "http", "http_error"),
        ("none", "stdio", "invalid_json"),  # The line may not have been the answer.
        ("none", "stdio", "endless_line"),  # The next answer is part of that line.
    ],
)
def test_a_silence_as_long_as_the_timeout_may_have_another_reason(traits, transport, scenario):
    assert found(judged(traits, transport, scenario, "--deadline", "1m", timeout=3)) == []


@pytest.mark.parametrize(
    ("traits", "scenario", "options", "names"),
    [
        ("stops", "rpc_error", ["--continues"], ["gave-up"]),
        ("stops", "rpc_error", [], []),
        ("stops", "rpc_error", ["--fail-on=gave-up"], ["gave-up"]),
        ("stops", "crash", ["--continues"], []),  # It has lost its server.
        ("none", "rpc_error", ["--continues"], []),
    ],
)
def test_gave_up(traits, scenario, options, names):
    result = judged(traits, "stdio", scenario, *options)
    assert (found(result), result["pass"]) == (names, not names)
    assert [each["details"] for each in result["findings"]] == [
        ["never sent: tools/call list_tasks"] for _ in names
    ]


@pytest.mark.parametrize("scenario", ["paginate", "empty_cursor"])
def test_wrong_output(scenario):
    result = judged("first_page_only,swallows", "http", scenario)
    assert (result["verdict"], result["pass"], found(result)) == (
        "recovered",
        False,
        ["first-page", "wrong-output"],
    )
    assert result["findings"][-1]["details"][0].startswith("without the fault: {")
    assert "fault: paginate (harmless)" in result["findings"][0]["evidence"]
    assert '"nextCursor"' in result["findings"][0]["evidence"][-1]


def test_the_text_gives_the_sentence_of_a_finding_once_and_the_end_of_a_long_message(tmp_path):
    rule = {"kind": "edit", "class": "harmless", "when": {"tool": "add_task"}}
    rule["set"] = {"/result": {"content": [{"type": "text", "text": "x" * 200}], "isError": True}}
    scenario = write_scenario(tmp_path, rule)
    text = run_cli("chaos", ONE_TASK, *faults(scenario), "--", *flawed("swallows")).stdout.decode()
    assert text.count("printed other output than without it") == 1, text
    assert "xx...xx" in text
    assert '"isError":true}}' in text


def test_output_that_differs_between_clean_runs_is_judged_once_it_is_masked():
    client = flawed("first_page_only,swallows,prints_time", "{url}")
    report = chaos_report(*faults("paginate", "crlf"), client=client)
    assert report["findings"] == {"first-page": 1, "unstable-output": 2}
    assert report["results"][0]["findings"][-1]["details"][0].startswith("one clean run: at 1")
    results = chaos(*faults("paginate", "crlf"), "--ignore-output", r"^at \d+", client=client)
    assert list(map(found, results)) == [["first-page", "wrong-output"], []]


def test_the_clean_run_is_judged_for_its_protocol_and_only_once():
    report = chaos_report(*faults("crlf"), "--fail-on", "protocol:id", client=flawed("reuses_id"))
    [finding] = report["clean_run"]["findings"]
    assert finding["summary"] == "tools/list has an id that the session has used before"
    assert (report["pass"], report["findings"]) == (False, {"protocol": 1})
    assert report["results"][0]["pass"] is True


@pytest.mark.parametrize(
    ("traits", "scenario", "summary"),
    [
        ("ignores_ping", "server_ping", "the server's ping was never answered"),
        ("keeps_session", "session_expired", "after HTTP 404, the client kept its session"),
    ],
)
def test_protocol_under_a_fault(traits, scenario, summary):
    result = judged(traits, "http", scenario)
    [finding] = [each for each in result["findings"] if each["name"] == "protocol"]
    assert finding["summary"].startswith(summary)


@pytest.mark.parametrize(
    ("options", "passes"), [((), True), (BUGS, True), (("--fail-on", "swallowed"), False)]
)
def test_swallowed_is_no_bug_unless_asked_for(options, passes):
    result = judged("swallows", "stdio", "rpc_error", *options)
    assert (result["verdict"], found(result), result["pass"]) == (
        "recovered",
        ["swallowed"],
        passes,
    )


def test_a_failure_that_a_retry_mends_is_not_swallowed():
    assert found(judged("swallows", "stdio", "crash_on_tools_list")) == []


@pytest.mark.parametrize(("options", "passes"), [(BUGS, True), (("--fail-on", "repeat"), False)])
def test_repeat(options, passes):
    result = judged("stateless,blind_retry", "http", "lost_response", *options)
    assert (found(result), result["pass"]) == (["repeat"], passes)


def test_a_scenario_can_say_what_the_options_say(tmp_path):
    expect = {"fail_on": ["gave-up"], "continues": True}
    scenario = write_scenario(tmp_path, {"kind": "rpc_error"}, expect=expect)
    assert judged("stops", "stdio", scenario)["reason"].startswith("gave-up: ")
    expect = {"fail_on": "bugs", "ignore_output": r"at \d+"}
    scenario = write_scenario(tmp_path, {"kind": "paginate"}, expect=expect)
    result = judged("first_page_only,swallows,prints_time", "http", scenario)
    assert result["reason"].startswith("wrong-output: ")


def test_a_bug_fails_in_every_report_which_says_how_to_accept_it(tmp_path):
    junit, page, summary = (tmp_path / f"r.{suffix}" for suffix in ("xml", "html", "md"))
    reports = "--report-junit", junit, "--report-html", page, "--report-markdown", summary
    options = *faults("rpc_error"), "--continues", *reports
    done = run_cli("chaos", ONE_TASK, *options, "--", *flawed("stops"))
    text, failure = done.stdout.decode(), ElementTree.parse(junit).find(".//failure")
    assert (done.returncode, failure.get("type")) == (1, "gave-up")
    assert text.splitlines()[-1].startswith("1 failed; findings: 1 gave-up")
    assert summary.read_text().startswith("## mcp-replay chaos: failed")
    for report in (text, page.read_text(), summary.read_text()):
        assert "gave-up: after the fault on tools/call add_task" in report
    for report in (text, failure.text, page.read_text(), summary.read_text()):
        assert "a correct client fails the one request" in report
        assert "accept: add --baseline FILE before the --, and run once" in report

    _, command, *again = shlex.split(text.partition("reproduce: ")[2].splitlines()[0])
    accepting = "--baseline", tmp_path / "known.json", "--update-baseline"
    done = run_cli(command, *accepting, *again)
    assert (done.returncode, b"1 known to fail" in done.stdout) == (0, True)


@pytest.mark.parametrize(
    ("listed", "passes"),
    [([], True), (["repeat"], True), (["blind-retry"], True), (["storm"], False)],
)
def test_an_entry_accepts_the_misbehaviours_that_it_lists_or_else_any(tmp_path, listed, passes):
    entry = {"scenario": "lost_response", "transport": "stdio", "verdict": "misbehaved"}
    content = {"mcp_replay_baseline": 1, "failures": [entry | {"findings": listed}]}
    (baseline := tmp_path / "known.json").write_text(json.dumps(content))
    assert judged("blind_retry", "stdio", "lost_response", "--baseline", baseline)["pass"] is passes


def test_starting_again_is_not_going_on(tmp_path):
    rule = {"kind": "rpc_error", "when": {"tool": "add_task"}}
    options = *faults(write_scenario(tmp_path, rule)), "--continues"
    live = "--cmd", sys.executable, "--arg", ROOT / "examples/planner_server.py"
    [result] = chaos(*options, client=flawed("stops,restarts", "{command}", 60), server=live)
    assert found(result) == ["gave-up"]


def test_a_baseline_keeps_findings_and_fails_on_a_new_one(tmp_path):
    baseline = tmp_path / "known.json"
    kept = (ROOT / "tests/fixtures/baseline-1-findings.json").read_text()
    options = *faults("rpc_error"), "--continues", "--baseline", baseline
    client = flawed("stops,reuses_id")

    chaos(*options, "--update-baseline", client=client)
    assert json.loads(baseline.read_text()) == json.loads(kept)
    baseline.write_text(kept)
    report = chaos_report(*options, *BUGS, client=client)
    assert [each["baseline"] for each in (report["clean_run"], *report["results"])] == ["known"] * 2

    chaos(*faults("rpc_error"), "--baseline", baseline, "--update-baseline", client=client)
    assert json.loads(baseline.read_text()) == json.loads(kept)  # It lacks --continues.
    baseline.write_text(kept.replace("gave-up", "waited"))
    [result] = chaos(*options, *BUGS, client=client)
    assert result["reason"].startswith("gave-up: ")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--fail-on", "wated"), "'wated' is no finding. Did you mean 'waited'?"),
        (("--fail-on", "protocol:idd"), "Did you mean 'protocol:id'?"),
        (("--ignore-output", "("), "--ignore-output: not a regular expression"),
        (("--seed", 1), "--seed needs --random"),
        (("--random", 2, "--sweep"), "not both"),
        (("--random", 2, "--shard", "1/2"), "needs --seed"),
    ],
)
def test_bad_options(options, message):
    done = run_cli("chaos", ONE_TASK, *options, "--", "true")
    assert (done.returncode, message in done.stderr) == (2, True)


@pytest.mark.parametrize(
    ("mode", "scenarios"), [("legacy", ["hang", "session_expired"]), ("auto", ["hang"])]
)
def test_concurrent_calls_raise_no_false_alarm(mode, scenarios):
    client = [sys.executable, ROOT / "tests/support/clients/concurrent_sdk.py", mode, "{url}"]
    results = chaos(*faults(*scenarios), *BUGS, "--deadline", "1m", client=client)
    assert [(each["pass"], found(each)) for each in results] == [(True, [])] * len(scenarios)


@pytest.mark.parametrize("traits", ["thinks_after_success", "thinks_after_success,stops"])
def test_a_wait_is_not_taken_for_thinking(traits):
    assert found(judged(f"ignores_end,{traits}", "http", "stream_cut", timeout=4)) == ["waited"]


def test_a_request_is_the_same_whatever_its_ignored_arguments():
    ignoring = "--ignore", "/arguments/now"
    assert found(judged("stamps,swallows", "http", "wrong_id", *ignoring)) == ["swallowed"]
    result = judged("stamps,blind_retry", "http", "lost_response", *ignoring)
    assert result["verdict"] == "misbehaved"


def test_a_mask_does_not_hide_a_secret_from_redaction():
    script = 'echo "$KEY $("$@" | wc -l)"'
    client = ["sh", "-c", script, "sh", *flawed("first_page_only", "{url}")]
    options = *faults("paginate"), "--redact-env", "KEY", "--ignore-output", r"\d{3}"
    [result] = chaos(*options, client=client, env=os.environ | {"KEY": "zqKxWmPw481TplmRv"})
    assert result["findings"][-1]["details"][0].split()[-2:] == ["<redacted:KEY>", "2"]


def test_an_update_keeps_the_entry_of_a_scenario_that_was_skipped(tmp_path):
    entry = {"scenario": "redirect", "transport": "stdio", "verdict": "hung", "note": "Why."}
    content = {"mcp_replay_baseline": 1, "failures": [entry]}
    (baseline := tmp_path / "known.json").write_text(json.dumps(content))
    [result] = chaos(*faults("redirect"), "--baseline", baseline, "--update-baseline")
    assert result["pass"] is False
    assert json.loads(baseline.read_text()) == content
