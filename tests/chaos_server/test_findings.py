"""Each flaw of a server gets its finding, and a careful server gets none."""

import shlex

import pytest

from mcp_replay.faults.registry import FAMILIES
from tests.support.chaos import faults, found
from tests.support.chaos_server import (
    ADD_NOTE,
    ECHO,
    HANDSHAKE,
    SLOW,
    server_report,
    started,
    verdicts,
)
from tests.support.processes import run_cli

pytestmark = pytest.mark.slow
# The flaw, its transport, the scenario that shows it, the verdict, and words of the finding.
FLAWS = [
    ("dies_on_cancel", "stdio", "cancel_running", "crashed", "status 7"),
    ("dies_on_bad_json", "http", "invalid_request_json", "crashed", "status 1"),
    ("raises_at_eof", "stdio", "close_stdin", "crashed", "uncaught Python exception"),
    ("refuses_ping", "stdio", "ping_first", "protocol", "refused a ping"),
    ("forgets_404", "http", "unknown_session", "protocol", "got HTTP 400"),
    ("dies_on_cancel", "http", "cancel_running", "crashed", "status 7"),
    ("dies_on_cancel", "sse", "cancel_running", "crashed", "status 7"),
    ("deaf_after_cancel", "stdio", "cancel_running", "stuck", "got no answer"),
    # The answer comes as soon as the half request is cut, which is too late.
    ("opens_one_at_a_time", "http", "half_initialize", "stuck", "got no answer"),
    ("finds_stream_by_id", "http", "same_id_at_once", "crosstalk", "got the answer to"),
    ("leaks_files", "stdio", "repeat_calls", "leak", "1 files for each finished tools/"),
    ("leaks_memory", "http", "reconnect", "leak", "KB for each closed session"),
    ("has_no_lock", "stdio", "parallel_writes", "lost-write", "acknowledged calls"),
    (
        "has_no_lock truncates",
        "stdio",
        "parallel_writes",
        "lost-write",
        "acknowledged calls",
    ),
    ("lingers", "stdio", "close_stdin", "orphan", "was still running"),
]


@pytest.mark.parametrize(("flaw", "transport", "scenario", "verdict", "words"), FLAWS)
def test_a_flaw_is_found(tour, flaw, transport, scenario, verdict, words):
    timeout = "5s" if verdict in ("stuck", "orphan", "crosstalk") else "60s"
    options = "--allow-writes", "--timeout", timeout, *HANDSHAKE, *faults(scenario)
    report = server_report(tour, *options, *started(transport, *flaw.split()))
    [result] = report["results"]
    assert (report["clean_run"]["pass"], result["pass"]) == (True, False)
    assert (result["verdict"], set(found(result))) == (verdict, {verdict})
    finding = result["findings"][0]
    assert words in finding["summary"]
    assert finding["timeline"]
    assert finding["expected"].startswith("A correct server ")


@pytest.mark.parametrize(
    ("flaw", "finding"),
    [("prints_banner", "protocol"), ("leaves_child", "orphan")],
)
def test_what_each_run_would_show_fails_only_the_clean_run(flaw, finding):
    options = *ECHO, *HANDSHAKE, "--timeout", "3s", *faults("unknown_fields")
    report = server_report(*options, *started("stdio", flaw))
    assert (report["pass"], found(report["clean_run"])) == (False, [finding])
    assert verdicts(report) == {("unknown_fields", "survived")}


@pytest.mark.parametrize("transport", ["stdio", "http", "sse"])
def test_a_careful_server_survives_each_kind_that_fits(tour, transport):
    report = server_report(tour, "--allow-writes", *started(transport))
    assert report["pass"], [each for each in report["results"] if each["pass"] is False]
    fired = {kind for each in report["results"] if each["pass"] for kind in each["faults"]}
    kinds = [kind for family in FAMILIES["server"].values() for kind in family]
    fitting = {each.kind() for each in kinds if transport in each.transports}
    # Clients fall back only from a server that does not speak the stateless era.
    assert fitting - fired == (set() if transport == "sse" else {"discover_first"})
    eras = {"handshake"} if transport == "sse" else {"handshake", "stateless"}
    assert {each["era"] for each in report["results"] if each["pass"]} == eras


def test_a_variable_that_calls_share_is_found():
    options = "--tool", "double", "--tool-args", "number=4", *HANDSHAKE, *faults("parallel_calls")
    report = server_report(*options, *started("stdio", "shares_variable"))
    assert verdicts(report) == {("parallel_calls", "crosstalk")}


def test_refused_writes_do_not_excuse_a_later_error():
    options = *ADD_NOTE, "--tool-args", "note=x", *HANDSHAKE, *faults("wrong_argument_type")
    report = server_report(*options, *started("stdio", "keeps_transaction"))
    assert verdicts(report) == {("wrong_argument_type", "stuck")}


@pytest.mark.parametrize(
    ("habit", "transport", "calls", "scenario", "verdict"),
    [
        ("has_few_pages", "stdio", ADD_NOTE, "parallel_calls", "survived"),
        ("has_few_pages", "stdio", ADD_NOTE, "repeat_calls", "survived"),
        ("limits_rate", "stdio", ECHO, "repeat_calls", "not-triggered"),
        ("limits_calls", "stdio", SLOW, "parallel_calls", "survived"),
        ("limits_sessions", "http", ECHO, "abandon_sessions", "survived"),
        ("evicts_sessions", "http", ECHO, "abandon_sessions", "survived"),
    ],
)
def test_a_limit_that_a_server_sets_is_no_finding(habit, transport, calls, scenario, verdict):
    report = server_report(*calls, *HANDSHAKE, *faults(scenario), *started(transport, habit))
    assert verdicts(report) == {(scenario, verdict)}


def test_a_read_that_shows_only_the_latest_writes_has_lost_none(tour):
    options = "--allow-writes", *HANDSHAKE, *faults("parallel_writes")
    report = server_report(tour, *options, *started("stdio", "lists_latest"))
    assert verdicts(report) == {("parallel_writes", "not-triggered")}


def test_a_run_says_which_tools_it_has_not_measured(tour):
    options = "--allow-writes", *HANDSHAKE, *faults("repeat_calls")
    [result] = server_report(tour, *options, *started("stdio"))["results"]
    assert result["reason"] == "not measured, as a write or a slow call: add_note, slow"


def test_a_server_of_one_era_is_tested_in_that_one():
    options = *ECHO, *faults("discover_first", "parallel_calls")
    report = server_report(*options, *started("stdio", "handshake_only"))
    assert report["versions"] == ["2025-11-25"]
    assert verdicts(report) == {("discover_first", "survived"), ("parallel_calls", "survived")}


def test_the_evidence_is_enough_for_a_bug_report():
    report = server_report(*SLOW, *faults("cancel_running"), *started("stdio", "dies_on_cancel"))
    assert [(each["era"], each["verdict"]) for each in report["results"]] == [
        ("handshake", "crashed"),
        ("stateless", "crashed"),
    ]
    result = report["results"][1]
    timeline = "\n".join(result["findings"][0]["timeline"])
    for part in ('"name":"slow"', "notifications/cancelled", "exited with status 7"):
        assert part in timeline
    assert result["stderr"] == ["the cancellation was too much"]

    again = run_cli(*shlex.split(result["reproduce"])[1:])
    assert again.returncode == 1
    assert "1 failed; findings: 1 crashed (stdio; 2026-07-28" in again.stdout.decode()
