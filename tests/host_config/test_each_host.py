"""Each host's file gives the same two servers, and is wrapped in its own format."""

import json
import os
import re
import tomllib

import pytest
import yaml

from mcp_replay.errors import UsageError
from mcp_replay.host_config.live_server import read_server
from mcp_replay.host_config.wrapping import wrapped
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
GOOSE = f"""GOOSE_TEMPERATURE: .5
extensions:
  todo: {{enabled: true, type: platform, name: todo}}
  local:
    enabled: true
    type: stdio
    name: local
    cmd: app
    args: [-x]
    envs: {{A: k}}
  remote:
    enabled: true
    type: streamable_http
    name: remote
    uri: {URL}
    env_keys: [GIVEN]
    headers:
      Key: ${{GIVEN}}
"""
CONTINUE = f"""%YAML 1.1
---
name: Mine
version: "1.0"
usual: &usual {{connectionTimeout: 500}}
mcpServers:
  - name: local
    <<: *usual
    command: app
    args: ["-x"]
    env:
      A: ${{{{ secrets.GIVEN }}}}
  - name: remote
    type: streamable-http
    url: {URL}
    requestOptions:
      headers: {{Key: k}}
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
    "goose/config.yaml": GOOSE,
    ".continue/config.yaml": CONTINUE,
    "cline_mcp_settings.json": {
        "mcpServers": {
            "local": {"transport": LOCAL | {"type": "stdio"}, "disabled": False},
            "remote": {"transport": REMOTE | {"type": "streamableHttp"}},
        }
    },
    ".kiro/mcp.json": {
        "mcpServers": {"local": LOCAL},
        "powers": {"mcpServers": {"remote": REMOTE}},
    },
    "intellij/mcp.json": {
        "servers": {
            "local": LOCAL,
            "remote": {"url": URL, "requestInit": {"headers": {"Key": "k"}}},
        }
    },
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


@pytest.mark.parametrize("name", FILES)
def test_a_file_is_read_and_wrapped(name, saved):
    path = saved(name, FILES[name])
    local, remote = read_server(path, "local"), read_server(path, "remote")
    assert (local.command, local.environment) == (["app", "-x"], {"A": "k"})
    assert (remote.transport, remote.url, remote.headers) == ("http", URL, {"key": "k"})

    done = run_cli("wrap", path, "--mode", "proxy")
    path.write_bytes(done.stdout)
    local, remote = read_server(path, "local"), read_server(path, "remote")
    assert (local.command[-4:], local.environment["A"]) == (["proxy", "--", "app", "-x"], "k")
    assert (remote.transport, URL in remote.command) == ("stdio", True)
    header, variable = remote.command[-1].split(": ")
    expected = "${GIVEN}" if FILES[name] is GOOSE else "k"  # Goose leaves that to the process.
    assert (header, (os.environ | remote.environment)[variable]) == ("Key", expected)


@pytest.mark.slow
def test_each_host_gets_its_own_shape(saved):
    def recording(name):
        return run_cli("wrap", saved(name, FILES[name]), "--mode", "record").stdout.decode()

    remote = json.loads(recording("opencode.json"))["mcp"]["remote"]
    assert (remote.keys(), remote["type"]) == ({"type", "command", "environment"}, "local")
    assert json.loads(recording(".claude.json"))["history"] == ["cut \ud83d"]
    codex = recording(".codex/config.toml")
    assert ("# Mine." in codex, "# The app." in codex) == (True, True)
    remote = tomllib.loads(codex)["mcp_servers"]["remote"]
    assert remote.keys() == {"command", "args", "env_vars", "startup_timeout_sec"}


@pytest.mark.parametrize("name", FILES)
def test_a_replay_keeps_no_address_and_no_secret(name, saved, tmp_path):
    path = saved(name, FILES[name])
    path.write_text(text := wrapped(path, "serve", tmp_path, [], faults=[], shared=[]))
    for each in "local", "remote":
        server = read_server(path, each)
        assert server.command[-2:] == ["serve", str(tmp_path / f"{each}.jsonl")]
        assert server.environment == {}
    assert not re.search(r"\b(k|Key|GIVEN|localhost|app)\b", text.replace("# The app.", ""))


def test_yaml_keeps_its_other_settings_and_its_hosts_words(saved, tmp_path):
    def replaying(text):
        path = saved("config.yaml", text + 'texts: ["08", "1e3", "no", "2026-01-01"]\n')
        output = wrapped(path, "serve", tmp_path, [], faults=[], shared=[])
        assert "- '08'\n- '1e3'\n- 'no'\n- '2026-01-01'\n" in output
        return yaml.safe_load(output)

    goose, mine = replaying(GOOSE), replaying(CONTINUE)
    remote = goose["extensions"]["remote"]
    assert (remote.keys(), remote["type"]) == ({"enabled", "type", "name", "cmd", "args"}, "stdio")
    assert (goose["GOOSE_TEMPERATURE"], goose["extensions"]["todo"]["type"]) == (0.5, "platform")
    assert (mine["version"], mine["mcpServers"][0]["connectionTimeout"]) == ("1.0", 500)
    assert mine["mcpServers"][1].keys() == {"name", "type", "command", "args"}


@pytest.mark.parametrize("name", ["goose/config.yaml", "intellij/mcp.json"])
def test_a_wrapped_server_gets_its_header(name, saved, tmp_path):
    with scripted_server(lambda http: http.reply(200, result({}))) as server:
        path = saved(name, FILES[name])
        path.write_text(path.read_text().replace(URL, server.url))
        path.write_text(wrapped(path, "proxy", tmp_path, [], faults=[], shared=[]))
        ours = read_server(path, "remote")
        with StdioClient(ours.command, env=ours.environment) as client:
            assert client.ask(call("a", **STATELESS)) == result({})
    assert {each.headers["key"] for each in server.seen} == {"k"}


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


def test_the_current_project_chooses(saved, tmp_path, monkeypatch):
    projects = {str(tmp_path / name): {"mcpServers": {"a": {"command": name}}} for name in "xy"}
    path = saved(".claude.json", {"projects": projects})
    with pytest.raises(UsageError, match="several projects"):
        read_server(path, "a")
    (tmp_path / "y/src").mkdir(parents=True)
    monkeypatch.chdir(tmp_path / "y/src")
    assert (read_server(path, "a").command, read_server(path, "a").folder.name) == (["y"], "y")
    recording = json.loads(run_cli("wrap", path, "--mode", "record").stdout)["projects"]
    assert len({str(each["mcpServers"]["a"]["args"][:-1]) for each in recording.values()}) == 2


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
