"""The fork server has done every import that the fork for a test needs."""

import sys

import pytest

import mcp_replay
from tests.support.http import HttpSession
from tests.support.messages import call, initialize
from tests.support.processes import StdioClient


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no fork")
def test_a_fork_that_replays_imports_nothing(monkeypatch, capfd):
    monkeypatch.setenv("PYTHONPROFILEIMPORTTIME", "1")  # This makes a new fork server.
    imports = []
    for _ in range(2):
        with mcp_replay.serve("demo", ignore="/arguments/now") as replay:
            replay.answer("login", text="welcome")
            session = HttpSession(replay.url)
            session.ask(call("list_tasks"))
            session.ask(call("login", {"password": "hunter2-hunter2"}))
            with StdioClient([replay.command]) as client:
                client.ask(initialize())
                client.finish()
        printed = capfd.readouterr().err.splitlines()
        imports.append([each for each in printed if each.startswith("import time:")])
    assert imports[0]
    assert not imports[1]
