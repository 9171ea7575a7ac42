"""`{config}` is in the format of the file that was given, with its other settings."""

import json
import re
import sys
import tomllib

import pytest

from mcp_replay.host_config.file import read_config
from mcp_replay.host_config.live_server import read_server
from tests.support.folders import run
from tests.support.messages import lines_of

pytestmark = pytest.mark.slow
COPY = "import shutil, sys, os; shutil.copy(sys.argv[1], 'copy'); print(sys.argv[1])"
LOCAL = {"command": "gone", "args": ["x"], "env": {"KEY": "${UNSET}"}, "timeout": 5}
KEPT = {"command": "COMMAND", "args": [], "timeout": 5}
URL, HEADERS = "https://example.com/mcp", {"headers": {"Authorization": "Bearer ${UNSET}"}}
HOSTS = {
    "mcp.json": ("mcpServers", LOCAL, KEPT, {"type": "http", "url": URL}, {"type": "http"}),
    ".cursor/mcp.json": ("mcpServers", LOCAL, KEPT, {"url": URL}, {}),
    ".vscode/mcp.json": ("servers", LOCAL, KEPT, {"type": "http", "url": URL}, {"type": "http"}),
    ".gemini/settings.json": ("mcpServers", LOCAL, KEPT, {"httpUrl": URL}, None),
    ".zed/settings.json": ("context_servers", LOCAL, KEPT, {"url": URL}, {}),
    "opencode.json": (
        "mcp",
        {"type": "local", "command": ["gone", "x"], "environment": {"KEY": "{env:UNSET}"}},
        {"type": "local", "command": ["COMMAND"]},
        {"type": "remote", "url": URL},
        {"type": "remote"},
    ),
}


def given_to_client(folder, name, text, *options):
    """The text of {config} with plain words for its addresses, and its servers' transports."""
    (folder / name).parent.mkdir(exist_ok=True)
    (folder / name).write_text(text)
    done = run(folder, "--config", name, *options, client=[sys.executable, "-c", COPY, "{config}"])
    assert done.stdout.decode().strip().endswith(name), done.stderr
    (folder / name).write_text(copy := (folder / "copy").read_text())
    transports = [read_server(folder / name, each).transport for each in "ab"]
    assert [each.name for each in read_config(folder / name).servers] == ["a", "b"]
    copy = re.sub(r'"[^"]*/server-[ab]"', '"COMMAND"', copy)
    return re.sub(r'"http://127[^"]*"', '"URL"', copy), transports


@pytest.fixture
def folder(recorded):
    """As if a had been written by hand, and b recorded from a server on HTTP."""
    for name, server in (("a", None), ("b", {"transport": "http", "url": URL})):
        lines = lines_of(cassette := recorded / f"tapes/{name}.jsonl")
        lines[1]["server"] = server
        cassette.write_text("".join(f"{json.dumps(each)}\n" for each in lines))
    return recorded


@pytest.mark.parametrize("name", HOSTS)
def test_each_entry_keeps_its_shape(folder, name):
    key, local, kept_local, remote, kept_remote = HOSTS[name]
    content = {"theme": "dark", key: {"a": local, "b": remote | HEADERS}}
    text, transports = given_to_client(folder, name, json.dumps(content))
    kept_remote = {"httpUrl": "URL"} if kept_remote is None else kept_remote | {"url": "URL"}
    assert json.loads(text) == {"theme": "dark", key: {"a": kept_local, "b": kept_remote}}
    assert transports == ["stdio", "http"]


@pytest.mark.parametrize("transport", ["stdio", "http", "sse"])
@pytest.mark.parametrize("name", [".vscode/mcp.json", ".gemini/settings.json", "opencode.json"])
def test_the_host_reads_the_transport_that_was_asked_for(folder, name, transport):
    key, local, _, remote, _ = HOSTS[name]
    text = json.dumps({key: {"a": local, "b": remote}})
    assert given_to_client(folder, name, text, "--listen", transport)[1] == [transport] * 2


def test_codex_keeps_its_comments(folder):
    text = f"""# Mine.
model = "x"
[mcp_servers.a]
command = "gone"
tool_timeout_sec = 5
[mcp_servers.off]
command = "gone"
enabled = false
[mcp_servers.b]
url = "{URL}"
bearer_token_env_var = "UNSET"
[mcp_servers.a.env]
KEY = "1"
"""
    text, _ = given_to_client(folder, ".codex/config.toml", text)
    servers = {"a": {"command": "COMMAND", "args": [], "tool_timeout_sec": 5}, "b": {"url": "URL"}}
    assert (text[:7], tomllib.loads(text)) == ("# Mine.", {"model": "x", "mcp_servers": servers})


def test_only_the_servers_of_this_project_are_served(folder):
    projects = {str(folder): {"mcpServers": {"b": LOCAL}}, "/other": {"mcpServers": {"c": LOCAL}}}
    text = json.dumps({"mcpServers": {"a": LOCAL}, "projects": projects})
    assert "gone" not in given_to_client(folder, ".claude.json", text)[0]
