"""An agent with several servers."""

import json
import os
import sys

from tests.support.notes import notes
from tests.support.processes import ROOT, run_cli

CALLS = "a/status", "b/status", 'a/add/{"text": "milk"}', "b/count", "a/count"


def agent(*words):
    return [
        sys.executable,
        "-S",
        ROOT / "tests/support/clients/agent.py",
        "{config}",
        *(words or CALLS),
    ]


def entry(command, **more):
    return {"command": command[0], "args": command[1:], **more}


def write_config(folder, **servers):
    usual = {"a": entry(notes()), "b": entry(notes("sad"))}
    (path := folder / "mcp.json").write_text(json.dumps({"mcpServers": usual | servers}))
    return path


def run(folder, *options, client=None, **variables):
    command = "run", "tapes/", *options, "--", *(client or agent())
    return run_cli(*command, cwd=folder, env=os.environ | variables)


def record(folder, *options, **keywords):
    """Returns what the client printed."""
    done = run(folder, "--config", "mcp.json", *options, **keywords)
    assert done.returncode == 0, done.stderr
    return done.stdout


def files_in(folder):
    return {each.name: each.read_bytes() for each in sorted((folder / "tapes").glob("*"))}
