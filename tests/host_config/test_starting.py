"""A server starts where, and with what, its host would start it."""

import os

import pytest

from mcp_replay.host_config.host_servers import Address, HostServers
from mcp_replay.host_config.live_server import read_server
from tests.support.messages import call
from tests.support.processes import PUPPET, stdio


def seen_by_server(path, **variables):
    with stdio("proxy", "--config", path, env=os.environ | variables) as client:
        return client.ask(call("a", {}, ["inspect"]))["result"], client.stderr


def test_vs_code_starts_in_the_workspace_unsets_and_expands(saved, tmp_path):
    words = {"command": PUPPET[0], "args": [PUPPET[1], "~/x", "a~"]}
    entry = words | {"env": {"PUPPET": None}, "sandboxEnabled": True}
    path = saved(".vscode/mcp.json", {"servers": {"a": entry}})
    seen, log = seen_by_server(path, PUPPET="inherited", HOME="/home/me")
    assert (seen["cwd"], seen["env"], seen["argv"]) == (str(tmp_path), None, ["/home/me/x", "a~"])
    assert 'does not apply "sandboxEnabled"' in log


@pytest.mark.parametrize(("key", "start"), [("servers", "/bin" + os.pathsep), ("mcpServers", "")])
def test_only_vs_code_appends_to_the_path(saved, monkeypatch, key, start):
    monkeypatch.setenv("PATH", "/bin")
    path = saved("mcp.json", {key: {"a": {"command": "app", "env": {"PATH": "/mine"}}}})
    assert read_server(path, None).environment == {"PATH": start + "/mine"}


@pytest.mark.parametrize(
    ("name", "content"),
    [
        (".vscode/mcp.json", {"servers": {"a": {"command": "app", "cwd": "sub"}}}),
        (".continue/mcpServers/a.yaml", "mcpServers: [{name: a, command: app, cwd: sub}]"),
    ],
)
def test_a_relative_folder_is_in_the_workspace(saved, tmp_path, name, content):
    assert read_server(saved(name, content), None).folder == tmp_path / "sub"


def test_opencode_reads_a_file_from_its_own_folder(saved):
    entry = {"type": "local", "command": ["app"], "environment": {"A": "{file:./key}"}}
    key = saved(".opencode/key", "inner\n")
    path = saved(".opencode/opencode.json", {"mcp": {"a": entry}, "prompt": "{file:key}"})
    assert read_server(path, None).environment == {"A": "inner"}
    copy = HostServers.read(path).redirected({"a": Address("stdio", "ours")}, [])
    assert copy.content["prompt"] == f"{{file:{key.as_posix()}}}"


def test_continue_sends_its_key_from_a_secret(saved, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    saved(".continue/.env", "MINE=plainword")
    text = "mcpServers:\n- name: a\n  url: http://localhost:1/\n  apiKey: ${{ secrets.MINE }}"
    server = read_server(saved(".continue/config.yaml", text), None)
    assert server.headers == {"authorization": "Bearer plainword"}
    assert server.secrets == {"MINE": "plainword"}


@pytest.mark.parametrize(
    ("lists", "started"),
    [
        ({"excluded": ["a"]}, ["b", "c"]),
        ({"allowed": ["a", "b"], "excluded": ["b"]}, ["a"]),
        ({"allowed": []}, ["a", "b", "c"]),
    ],
)
def test_gemini_starts_only_what_its_lists_allow(saved, lists, started):
    servers = {name: {"command": name} for name in "abc"}
    path = saved(".gemini/settings.json", {"mcp": lists, "mcpServers": servers})
    assert HostServers.read(path).choose([], []) == started


def test_a_live_entry_means_the_same_in_a_copy_elsewhere(saved):
    entry = {"command": "app", "args": ["${workspaceFolder}/a", "${env:GIVEN}"], "envFile": ".env"}
    path = saved(".vscode/mcp.json", {"servers": {"a": entry | {"sandboxEnabled": True}}})
    text = HostServers.read(path).redirected({}, ["a"]).text()
    ours, copied = (read_server(each, "a") for each in (path, saved("far/away/mcp.json", text)))
    assert (copied.command, copied.folder) == (ours.command, ours.folder)
    assert copied.environment == {"A": "k"}
    assert "${env:GIVEN}" in text


def test_a_folder_of_a_workspace_file_is_known_by_its_name(saved, tmp_path):
    entry = {"command": "${workspaceFolder:api}", "args": ["${workspaceFolder:Site}"]}
    folders = [{"path": "x/../api"}, {"path": "web", "name": "Site"}]
    content = {"folders": folders, "settings": {"mcp": {"servers": {"a": entry}}}}
    server = read_server(saved("all.code-workspace", content), None)
    assert server.command == [str(tmp_path / "api"), str(tmp_path / "web")]
