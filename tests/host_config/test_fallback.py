"""A URL gets HTTP+SSE where its host would fall back to that."""

import json
import sys

import pytest

from mcp_replay.host_config.live_server import read_server
from mcp_replay.transports.live.server import Server
from tests.support.folders import agent, record
from tests.support.http import scripted_server
from tests.support.messages import lines_of
from tests.support.notes import notes, takes_of
from tests.support.processes import CLI, ROOT, run_cli, serving_on_http

URL = "http://localhost:1/x"
NO_SESSION = {"jsonrpc": "2.0", "id": None, "error": {"code": -32000, "message": "No session"}}


@pytest.mark.parametrize(
    ("name", "content", "may_fall_back"),
    [
        (".gemini/settings.json", {"mcpServers": {"a": {"url": URL}}}, True),
        (".gemini/settings.json", {"mcpServers": {"a": {"url": URL, "type": "http"}}}, False),
        (".gemini/settings.json", {"mcpServers": {"a": {"httpUrl": URL}}}, False),
        (".vscode/mcp.json", {"servers": {"a": {"url": URL, "type": "http"}}}, True),
        (".mcp.json", {"mcpServers": {"a": {"url": URL, "type": "http"}}}, False),
        ("config.yaml", f"mcpServers: [{{name: a, url: '{URL}'}}]", True),
        ("config.toml", f"[mcp_servers.a]\nurl = '{URL}'", False),
    ],
)
def test_which_entries_fall_back(saved, name, content, may_fall_back):
    server = read_server(saved(name, content), None)
    assert (server.transport, server.may_fall_back) == ("http", may_fall_back)


@pytest.mark.parametrize(
    ("refusal", "transport"),
    [((405,), "sse"), ((400, NO_SESSION), "http"), ((401,), "http")],
)
def test_a_stream_with_an_endpoint_counts_only_if_posts_are_not_taken(refusal, transport):
    def script(http):
        if http.command == "POST":
            return http.reply(*refusal)
        http.begin_stream()
        http.emit(b"/messages", event="endpoint")
        return http.wait_for_disconnect()

    with scripted_server(script) as server:
        guess = Server("http", url=server.url, may_fall_back=True)
        assert guess.with_probed_transport().transport == transport


def test_a_replay_does_not_ask_the_live_server(saved, tmp_path):
    saved("mcp.json", {"mcpServers": {"a": {"command": notes()[0], "args": notes()[1:]}}})
    record(tmp_path, client=agent("a/status"))
    with scripted_server(lambda http: http.reply(404)) as server:
        path = saved("mcp.json", {"mcpServers": {"a": {"url": server.url}}})
        lines = lines_of(cassette := tmp_path / "tapes/a.jsonl")
        lines[1]["server"] = {"transport": "sse", "url": server.url}
        cassette.write_text("".join(f"{json.dumps(each)}\n" for each in lines))
        assert b"glad" in record(tmp_path, "--listen", "stdio", client=agent("a/status"))
        options = "--config", path, "--record-mode", "once"
        assert run_cli("serve", cassette, *options).returncode == 0
    assert server.seen == []


@pytest.mark.slow
@pytest.mark.parametrize("transport", ["http", "sse"])
@pytest.mark.parametrize("host", [".gemini/settings.json", ".vscode/mcp.json"])
def test_an_sdk_server_is_reached_on_its_transport(saved, tmp_path, host, transport):
    run = "transport='sse', sse_path='/mcp'" if transport == "sse" else "'streamable-http'"
    code = f"from tests.support.servers.sdk_server import server; server.run({run}, port=0)"
    with serving_on_http(sys.executable, "-c", code) as url:
        content = {"mcpServers": {"a": {"url": url}}}
        if "vscode" in host:
            content = {"servers": {"a": {"url": url, "type": "http"}}}
        path = saved(host, content)
        direct = run_cli("tool", "list", "--config", path)
        assert (direct.returncode, b"change" in direct.stdout) == (0, True), direct.stderr

        client = *CLI, "tool", "list", "--config", "{config}"
        ran = run_cli("run", f"{tmp_path}/tapes/", "--config", path, "--", *client, cwd=ROOT)
        assert (ran.returncode, ran.stdout) == (0, direct.stdout), ran.stderr
        assert run_cli("check", tmp_path / "tapes", "--config", path).returncode == 0

        wrapped = saved("wrapped.json", run_cli("wrap", path, "--mode", "record").stdout.decode())
        assert run_cli("tool", "list", "--config", wrapped).stdout == direct.stdout
    for cassette in tmp_path / "tapes/a.jsonl", path.parent / "cassettes/a.jsonl":
        assert takes_of(lines_of(cassette))[0]["server"]["transport"] == transport
    ran = run_cli("run", f"{tmp_path}/tapes/", "--config", path, "--", *client, cwd=ROOT)
    assert (ran.returncode, ran.stdout) == (0, direct.stdout), ran.stderr
