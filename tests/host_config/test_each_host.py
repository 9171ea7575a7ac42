"""Each host's file gives the same two servers, and is wrapped in its own format."""

import json
import os
import tomllib

import pytest

from mcp_replay.errors import UsageError
from mcp_replay.host_config.servers import read_server
from tests.support.http import scripted_server
from tests.support.messages import STATELESS, call, result
from tests.support.processes import PUPPET, StdioClient, run_cli, stdio

URL = "http://localhost:1/stream"
LOCAL = {"command": "app", "args": ["-x"], "env": {"A": "k"}}
REMOTE = {"url": URL, "headers": {"Key": "k"}}
CODEX = f"""# Mine.
model = "any"

[mcp_servers.local]
command = "app"  # The app.
args = ["-x"]

[mcp_servers.local.env]
A = "k"

[mcp_servers.remote]
url = "{URL}"
startup_timeout_sec = 20

[mcp_servers.remote.env_http_headers]
Key = "GIVEN"

[features]
other = true
"""
OPENCODE = {
    "local": {"type": "local", "command": ["app", "-x"], "environment": {"A": "{env:GIVEN}"}},
    "remote": {"type": "remote", "url": URL, "headers": {"Key": "{file:key}"}, "oauth": False},
    "inherited": {"enabled": True},
}
FILES = {
    "plugin/.mcp.json": {"local": LOCAL, "remote": REMOTE | {"type": "http"}},
    ".claude.json": {
        "history": ["cut \ud83d"],
        "mcpServers": {"local": LOCAL},
        "projects": {"/one": {"mcpServers": {}}, "/two": {"mcpServers": {"remote": REMOTE}}},
    },
    ".gemini/settings.json": {
        "mcp": {"allowed": ["local"]},
        "mcpServers": {
            "local": LOCAL | {"env": {"A": "$GIVEN"}},
            "remote": {"httpUrl": URL, "headers": {"Key": "${GIVEN}"}},
        },
    },
    ".cursor/mcp.json": {
        "mcpServers": {"local": {"command": "app -x", "env": {"A": "k"}}, "remote": REMOTE}
    },
    ".codex/config.toml": CODEX,
    "opencode.json": {"mcp": OPENCODE},
    "opencode.jsonc": {"mcp": {"servers": OPENCODE}},
    ".zed/settings.json": {
        "context_servers": {"local": LOCAL, "remote": REMOTE, "extension": {"settings": {}}}
    },
    "zed.json": {
        "context_servers": {
            "local": {"command": {"path": "app", "args": ["-x"], "env": {"A": "k"}}},
            "remote": REMOTE,
        }
    },
    ".vscode/mcp.json": {
        "servers": {
            "local": {"command": "app", "args": ["-x"], "envFile": "${workspaceFolder}/.env"},
            "remote": {"type": "http", "url": URL, "headers": {"Key": "${input:api-key}"}},
        }
    },
}


@pytest.fixture
def saved(tmp_path, monkeypatch):
    def save(name, content):
        (path := tmp_path / name).parent.mkdir(exist_ok=True)
        path.write_text(content if isinstance(content, str) else json.dumps(content))
        return path

    save("key", "k\n")
    save(".env", "# Mine.\r\nexport A='k'\r\n")
    for name in ("GIVEN", "MCP_REPLAY_INPUT_API_KEY"):
        monkeypatch.setenv(name, "k")
    return save


@pytest.mark.parametrize("name", FILES)
def test_a_file_is_read_and_wrapped(name, saved):
    path = saved(name, FILES[name])
    local, remote = read_server(path, "local"), read_server(path, "remote")
    assert (local.command, local.environment) == (["app", "-x"], {"A": "k"})
    assert (remote.transport, remote.url, remote.headers) == ("http", URL, {"key": "k"})

    done = run_cli("wrap", path, "--mode", "proxy")
    path.write_bytes(done.stdout)
    local, remote = read_server(path, "local"), read_server(path, "remote")
    assert (local.command[-4:], local.environment) == (["proxy", "--", "app", "-x"], {"A": "k"})
    assert (remote.transport, URL in remote.command) == ("stdio", True)
    header, variable = remote.command[-1].split(": ")
    assert (header, (os.environ | remote.environment)[variable]) == ("Key", "k")


@pytest.mark.slow
def test_each_host_gets_its_own_shape(saved):
    def wrapped(name):
        return run_cli("wrap", saved(name, FILES[name]), "--mode", "record").stdout.decode()

    remote = json.loads(wrapped("opencode.json"))["mcp"]["remote"]
    assert (remote.keys(), remote["type"]) == ({"type", "command", "environment"}, "local")
    assert json.loads(wrapped(".claude.json"))["history"] == ["cut \ud83d"]
    codex = wrapped(".codex/config.toml")
    assert ("# Mine." in codex, "# The app." in codex) == (True, True)
    remote = tomllib.loads(codex)["mcp_servers"]["remote"]
    assert remote.keys() == {"command", "args", "env_vars", "startup_timeout_sec"}


def test_a_wrapped_codex_server_gets_its_token_and_headers(saved):
    with scripted_server(lambda http: http.reply(200, result({}))) as server:
        text = CODEX.replace(f'"{URL}"', f'"{server.url}"\nbearer_token_env_var = "TOKEN"')
        done = run_cli("wrap", saved("config.toml", text), "--mode", "proxy")
        entry = tomllib.loads(done.stdout.decode())["mcp_servers"]["remote"]
        environment = os.environ | {name: name.lower() for name in entry["env_vars"]}
        with StdioClient([entry["command"], *entry["args"]], env=environment) as client:
            assert client.ask(call("a", **STATELESS)) == result({})
    sent = server.seen[0].headers
    assert (sent["authorization"], sent["key"]) == ("Bearer token", "given")


def test_a_plain_url_is_sse_for_gemini_alone(saved):
    content = {"mcpServers": {"a": {"url": URL}}}
    paths = (saved(name, content) for name in (".gemini/settings.json", "mcp.json"))
    assert [read_server(path, None).transport for path in paths] == ["sse", "http"]


def test_the_current_project_chooses(saved, tmp_path, monkeypatch):
    projects = {str(tmp_path / name): {"mcpServers": {"a": {"command": name}}} for name in "xy"}
    path = saved(".claude.json", {"projects": projects})
    with pytest.raises(UsageError, match="several projects"):
        read_server(path, "a")
    (tmp_path / "y/src").mkdir(parents=True)
    monkeypatch.chdir(tmp_path / "y/src")
    assert (read_server(path, "a").command, read_server(path, "a").folder.name) == (["y"], "y")
    wrapped = json.loads(run_cli("wrap", path, "--mode", "record").stdout)["projects"]
    assert len({str(each["mcpServers"]["a"]["args"][:-1]) for each in wrapped.values()}) == 2


def test_a_password_input_reaches_the_server_and_not_the_cassette(saved, cassette, monkeypatch):
    monkeypatch.setenv("MCP_REPLAY_INPUT_WORD", "plainword")
    inputs = [{"id": "word", "password": True}, {"id": "size", "default": "9"}]
    entry = {"command": PUPPET[0], "args": [PUPPET[1], "${input:word}", "${input:size}"]}
    path = saved("mcp.json", {"inputs": inputs, "servers": {"a": entry}})
    with stdio("record", cassette, "--config", path, "--redact", "x{9}") as client:
        assert client.ask(call("a", {}, ["inspect"]))["result"]["argv"] == ["plainword", "9"]
    assert "plainword" not in cassette.read_text()
    with stdio("serve", cassette) as client:
        advice = client.ask(call("b"))["error"]["message"]
    assert all(part in advice for part in ("--redact PATTERN", "mcp.json", "--server a"))


def test_a_wrapped_entry_keeps_a_password_input_out_of_the_cassette(saved, tmp_path):
    entry = {"command": PUPPET[0], "args": PUPPET[1:], "env": {"PUPPET": "${input:word}"}}
    path = saved(
        "mcp.json", {"inputs": [{"id": "word", "password": True}], "servers": {"a": entry}}
    )
    text = run_cli("wrap", path, "--mode", "record").stdout.decode()
    entry = json.loads(text.replace("${input:word}", "plum-tree-4"))["servers"]["a"]
    with StdioClient([entry["command"], *entry["args"]], env=os.environ | entry["env"]) as client:
        assert client.ask(call("a", {}, ["inspect"]))["result"]["env"] == "plum-tree-4"
    assert "plum" not in (tmp_path / "cassettes/a.jsonl").read_text()


def test_a_header_without_its_variable_is_left_out(saved, monkeypatch):
    monkeypatch.delenv("GIVEN")
    assert read_server(saved("config.toml", CODEX), "remote").headers == {}
