"""The table of commands, by task. Each is a function, or a dict of verbs, in `cli/commands`."""

import keyword
from collections.abc import Mapping
from importlib import import_module

from mcp_replay.cli.signatures import Command

SUMMARIES = {
    "Record and replay": {
        "record": "Record what a client and a live server say to each other.",
        "serve": "Answer clients from a cassette, with no server.",
        "run": "Serve a cassette while one command runs.",
        "snapshot": "Record a server without a client of your own.",
        "import": "Turn a HAR file, a transcript or a log into a cassette.",
        "wrap": "Put mcp-replay into a host's configuration.",
        "intercept": "Record or replay for a client whose URL cannot be changed.",
    },
    "Find a client's bugs": {
        "chaos": "Run a client under each fault, and judge it.",
        "faults": "List the ready scenarios, and check your own.",
        "proxy": "Relay to a live server, with faults if you like.",
    },
    "Look after cassettes": {
        "show": "Print a cassette as a timeline.",
        "check": "Compare a cassette with its live server.",
        "diff": "Compare two cassettes, or cassettes with a git revision.",
        "scrub": "Remove secrets from cassettes.",
        "answers": "Print an answers file to start from.",
        "export": "Write a cassette as a bash script, or as JSON.",
    },
    "Explore and test a server": {
        "demo": "Open the workbench on the bundled cassette.",
        "ui": "Open the workbench on a server or a cassette.",
        "tool": "List, describe and call tools.",
        "resource": "List and read resources.",
        "prompt": "List and get prompts.",
        "server": "Print a server's identity and capabilities.",
        "chaos-server": "Test whether a server survives its clients.",
        "conform": "Check that a server follows the protocol.",
        "verify": "Probe an HTTP server's defences.",
    },
    "Sign in": {
        "login": "Sign in to a server, and store the token.",
        "logout": "Remove a server's stored tokens.",
    },
}
LISTED = [name for section in SUMMARIES.values() for name in section]
NAMES = [*LISTED, "host"]  # Only the npm package runs that.
# The other commands have a module of their own name.
_MODULES = {
    "record": "listen",
    "serve": "listen",
    "proxy": "listen",
    "verify": "conform",
    "demo": "ui",
    "logout": "login",
}


def load(name: str) -> Command | Mapping[str, Command]:
    """Clients start us once for each test, so only the command that is asked for is imported."""
    name = name.replace("-", "_") + "_" * keyword.iskeyword(name)
    module = import_module(f"mcp_replay.cli.commands.{_MODULES.get(name, name)}")
    command: Command | Mapping[str, Command] = getattr(module, name)
    return command
