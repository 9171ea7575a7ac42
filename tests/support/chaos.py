"""Runs `chaos` on the client with flaws."""

import json
import sys

from tests.support.processes import ROOT, run_cli

ONE_TASK = ROOT / "tests/fixtures/one-task.jsonl"  # The client's calls, in both eras.
# What each flaw costs: its way to the server, its verdict, and the ready scenarios that find it.
FLAWS = {
    "no_timeout": (
        "{command}",
        "hung",
        "deep_nesting endless_line hang initialize_hang invalid_json invalid_utf8 late_response "
        "string_id wrong_id",
    ),
    "blind_retry": (
        "{url}",
        "misbehaved",
        "deep_nesting invalid_json invalid_utf8 lost_response stream_cut string_id wrong_id",
    ),
    "ignores_retry_after": ("{url}", "misbehaved", "rate_limit"),
    "keeps_session": ("{url}", "misbehaved", "session_expired session_lost_400"),
    "follows_cursors": ("{command}", "misbehaved", "pagination_loop"),
    "leaves_child": ("{command}", "misbehaved", "refuse_exit"),
    "first_page_only": ("{url}", "failed-cleanly", "empty_cursor paginate"),
}


def flawed(flaw="none", way="{command}", *more):
    return [
        sys.executable,
        "-S",
        ROOT / "tests/support/clients/flawed.py",
        flaw,
        way,
        *map(str, more),
    ]


def faults(*names):
    return [word for name in names for word in ("--faults", name)]


def chaos_report(*options, client=None, server=(ONE_TASK,), **settings):
    """The exit status is checked against the results."""
    done = run_cli("chaos", *server, "-f", "json", *options, "--", *client or flawed(), **settings)
    assert done.stdout, done.stderr
    report = json.loads(done.stdout)
    assert "error" not in report, done.stderr
    results = [report["clean_run"], *report["results"]]
    assert done.returncode == any(each["pass"] is False for each in results)
    assert report["pass"] == (done.returncode == 0)
    return report | {"stderr": done.stderr}


def chaos(*options, **settings):
    return chaos_report(*options, **settings)["results"]


def found(result):
    return [each["name"] for each in result["findings"]]


def failures(results):
    return {each["scenario"]: each["verdict"] for each in results if each["pass"] is False}
