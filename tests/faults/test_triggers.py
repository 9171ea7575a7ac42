"""When rules fire, and what is said about it."""

import contextlib
import json

from tests.support.http import Response, post_stateless
from tests.support.messages import INITIALIZED, STATELESS, call, initialize, request
from tests.support.processes import PUPPET, as_bytes, listen, run_cli, stdio
from tests.support.wires import write_scenario


def error_when(code=-1, **when):
    return {"kind": "rpc_error", "code": code, "when": when}


def codes(messages, *options):
    """The error code of each answer, or 0, and the log."""
    sent = b"".join(as_bytes(each | {"id": n}) + b"\n" for n, each in enumerate(messages))
    done = run_cli("proxy", *options, "--", *PUPPET, stdin=sent)
    answers = sorted(map(json.loads, done.stdout.splitlines()), key=lambda each: each["id"])
    return [each.get("error", {}).get("code", 0) for each in answers], done.stderr


def test_counters(tmp_path):
    expected = {
        "nth": ({"nth": 3}, [3]),
        "after": ({"after": 6}, [7, 8]),
        "every": ({"every": 3}, [3, 6]),
        "times": ({"times": 2}, [1, 2]),
        "after-nth": ({"after": 2, "nth": 2}, [4]),
        "all": ({"after": 1, "every": 2, "times": 2}, [3, 5]),
        "never": ({"probability": 0}, []),
    }
    rules = [error_when(tool=tool, **when) for tool, (when, _) in expected.items()]
    seen, _ = codes(
        [call(tool) for tool in expected] * 8, "--faults", write_scenario(tmp_path, *rules)
    )
    hits = [
        [n for n, code in enumerate(seen[i :: len(expected)], 1) if code]
        for i in range(len(expected))
    ]
    assert hits == [numbers for _, numbers in expected.values()]


def test_what_a_rule_matches(tmp_path):
    scenario = write_scenario(
        tmp_path,
        error_when(1, tool=["search*", "find"]),
        error_when(2, uri="file:///*.txt"),
        error_when(3, arguments={"repo": "demo", "options": {"n": 1}}),
        error_when(4, method="*/list"),
    )
    cases = [
        (call("search_all"), 1),
        (request("prompts/get", {"name": "find"}), 0),
        (request("resources/read", {"uri": "file:///a/b.txt"}), 2),
        (call("a", {"repo": "demo", "options": {"n": 1.0, "more": 2}, "x": 1}), 3),
        (call("a", {"repo": "demo", "options": {"n": True}}), 0),
        (request("prompts/list"), 4),
    ]
    assert codes([each for each, _ in cases], "--faults", scenario)[0] == [
        code for _, code in cases
    ]


def test_the_first_rule_wins_and_the_others_still_count(tmp_path):
    first = write_scenario(tmp_path, error_when(1, nth=2))
    seen, log = codes(
        [call("a")] * 3, "--faults", first, "--faults", first, "--faults", "rpc_error"
    )
    assert seen == [-32603, 1, 0]
    assert f"fault: rpc_error ({first}:1) fired on tools/call a (id 1)" in log
    assert "never fired: an earlier rule fired in its place (matching requests: 3)" in log


def test_a_seed_gives_the_same_faults_also_across_restarts(tmp_path):
    def hits(seed, calls, *options):
        scenario = write_scenario(tmp_path, error_when(probability=0.5), seed=seed)
        return codes([call("a")] * calls, "--faults", scenario, *options)[0]

    journal = "--journal", tmp_path / "journal"
    whole = hits(7, 60)
    assert 15 < whole.count(0) < 45
    assert hits(7, 25, *journal) + hits(7, 35, *journal) == whole != hits(8, 60)


def test_crash_once_lets_a_restarted_server_succeed(tmp_path):
    serve = "serve", "demo", "--faults", "crash", "--journal", tmp_path / "new/journal"
    sent = as_bytes(call("list_tasks", **STATELESS))
    first, second = run_cli(*serve, stdin=sent), run_cli(*serve, stdin=sent)
    assert (first.returncode, first.stdout, "resuming" in first.stderr) == (1, b"", False)
    assert (second.returncode, "result" in json.loads(second.stdout)) == (0, True)
    assert second.stderr.startswith("mcp-replay: resuming the fault counters")
    assert "never fired" not in second.stderr


def test_processes_that_share_a_journal_share_the_counts(tmp_path):
    options = (
        "--faults",
        write_scenario(tmp_path, error_when(every=10)),
        "--journal",
        tmp_path / "j",
    )
    with contextlib.ExitStack() as stack:
        clients = [stack.enter_context(stdio("proxy", *options, "--", *PUPPET)) for _ in range(3)]
        for client in clients:
            client.send(*(call("a", id=n) for n in range(37)))
        assert sum("error" in client.receive() for client in clients for _ in range(37)) == 11


def test_another_file_is_not_taken_for_a_journal(tmp_path):
    (notes := tmp_path / "notes").write_text("precious")
    done = run_cli("serve", "demo", "--faults", "crash", "--journal", notes)
    assert (done.returncode, notes.read_text()) == (2, "precious")
    assert "not a journal" in done.stderr


def test_counts_span_connections_until_a_reset():
    with listen("serve", "demo", "--faults", "rpc_error") as player:

        def is_hit(track):
            url = f"{player.url}?track={track}"
            return "error" in post_stateless(url, call("list_tasks", **STATELESS)).receive()

        assert [is_hit("a"), is_hit("b")] == [True, False]
        Response("POST", f"{player.base}/reset")
        assert [is_hit("b"), is_hit("a")] == [True, False]


def test_a_firing_that_the_answer_rules_out_is_not_spent():
    with stdio("proxy", "--faults", "bad_result", "--", *PUPPET) as client:
        assert "error" in client.ask(call("a", {}, ["error", -1]))
        assert client.ask(call("a"))["result"] == {}
        assert client.ask(call("a"))["result"] != {}


def test_only_a_rule_that_names_a_notification_matches_one(tmp_path):
    scenario = write_scenario(
        tmp_path,
        {"kind": "crash", "exit_code": 5, "when": {"method": "*", "nth": 2}},
        {"kind": "crash", "exit_code": 6, "when": {"method": "notifications/*"}},
    )
    with stdio("serve", "demo", "--faults", scenario) as client:
        client.ask(initialize())
        client.send(INITIALIZED)
        assert client.process.wait() == 6


def test_a_kind_that_cannot_apply_says_so():
    options = [f"--faults={name}" for name in ("rate_limit", "input_loop", "paginate")]
    seen, log = codes([call("a")], *options)
    assert seen == [0]
    assert "rate_limit (rate_limit:3) does not apply: it needs Streamable HTTP or HTTP+SSE" in log
    assert "never fired: it needs the stateless era, and the client is in the handshake era" in log
    assert "paginate (paginate:3) never fired: no tools/list or" in log


def test_a_delayed_answer_outlasts_eof_but_a_hang_does_not(tmp_path):
    delay = write_scenario(tmp_path, {"kind": "delay", "duration": "200ms"})
    options = "--faults", "hang", "--faults", "late_response", "--faults", delay
    assert codes([call("a")] * 3, *options)[0] == [0]


def test_record_refuses_faults(cassette):
    done = run_cli("record", cassette, "--faults", "crash", "--", *PUPPET)
    assert (done.returncode, cassette.exists()) == (2, False)
    assert "retries would end up in the cassette" in done.stderr
