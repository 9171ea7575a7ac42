"""Talks to the notes server, live or replayed."""

import contextlib
import json
import os
import sys

from tests.support.messages import INITIALIZED, call, initialize, request, result
from tests.support.processes import ROOT, run_cli, stdio

CALLER = [sys.executable, "-S", str(ROOT / "tests/support/clients/caller.py")]


def notes(*changes):
    return [sys.executable, "-S", str(ROOT / "tests/support/servers/notes.py"), *changes]


def open_session(client):
    """Returns a function that calls a tool, and gives its structured result or the error."""
    client.ask(initialize(capabilities={"elicitation": {}}))
    client.send(INITIALIZED)
    page = client.ask(request("tools/list"))["result"]
    if "nextCursor" in page:
        client.ask(request("tools/list", {"cursor": page["nextCursor"]}))

    def use(tool, **arguments):
        answer = client.ask(call(tool, arguments))
        if "method" in answer:
            answer = client.ask(result({"action": "decline"}, id=answer["id"]))
        return answer.get("error") or answer["result"]["structuredContent"]

    return use


@contextlib.contextmanager
def recording(cassette, *changes, options=()):
    with stdio("record", cassette, *options, "--", *notes(*changes)) as client:
        yield open_session(client)
        assert client.finish()[0] == 0


def record_calls(cassette, *tools, changes=(), options=()):
    with recording(cassette, *changes, options=options) as use:
        return [use(tool) for tool in tools]


def takes_of(lines):
    return [line for line in lines if "recorded" in line]


def check(cassette, *options, changes=(), server=None, **variables):
    """The exit status, and the results that are not `same`, by tool or method."""
    command = "check", cassette, "-f", "json", *options, "--", *(server or notes(*changes))
    done = run_cli(*command, env=os.environ | variables, cwd=ROOT)
    report = json.loads(done.stdout)
    assert report["pass"] is (done.returncode == 0)
    assert report["results"]
    return done.returncode, {
        each["name"] or each["method"]: (each["status"], "\n".join(each["details"]))
        for each in report["results"]
        if each["status"] != "same"
    }


def statuses(results):
    return {name: status for name, (status, _) in results.items()}
