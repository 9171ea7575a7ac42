import json
import os

import pytest

from tests.support.http import scripted_server
from tests.support.messages import STATELESS, call, result
from tests.support.notes import notes, open_session
from tests.support.processes import StdioClient, run_cli


def wrap(config, *options):
    done = run_cli("wrap", config.name, *options, cwd=config.parent)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def ask_as_a_host(entry, tool):
    """Hosts start servers in a folder of their own, with hardly any environment."""
    environment = {"PATH": os.defpath} | entry.get("env", {})
    with StdioClient([entry["command"], *entry["args"]], cwd="/", env=environment) as client:
        answer = open_session(client)(tool)
        client.finish()
    return answer


@pytest.mark.slow
@pytest.mark.parametrize("key", ["mcpServers", "servers"])
def test_a_wrapped_server_is_recorded_and_then_served(tmp_path, key):
    config, log = tmp_path / "mcp.json", tmp_path / "log"
    program, *arguments = notes()
    entry = {"command": program, "args": arguments, "env": {"NOTES_LOG": str(log)}}
    original = json.dumps({key: {"notes": entry}, "theme": "dark"})
    config.write_text(original)

    recording = wrap(config, "--mode", "record")
    assert recording["theme"] == "dark"
    assert (config.read_text(), list(tmp_path.iterdir())) == (original, [config])
    live = ask_as_a_host(recording[key]["notes"], "clock")
    assert (tmp_path / "cassettes/notes.jsonl").exists()
    assert ask_as_a_host(wrap(config, "--mode", "serve")[key]["notes"], "clock") == live
    assert log.read_text().count("start") == 1


def test_an_http_server_keeps_its_variables_and_others_can_be_left_alone(tmp_path):
    config = tmp_path / "mcp.json"
    remote = {"url": "https://example.com/mcp", "headers": {"Authorization": "Bearer ${env:KEY}"}}
    config.write_text(json.dumps({"mcpServers": {"remote": remote, "other": {"command": "x"}}}))
    servers = wrap(config, "--mode", "proxy", "--faults", "hang", "--server", "remote")[
        "mcpServers"
    ]
    assert servers["other"] == {"command": "x"}
    words = " ".join(servers["remote"]["args"])
    assert all(part in words for part in (remote["url"], "hang"))
    assert list(servers["remote"]["env"].values()) == ["Bearer ${env:KEY}"]


def test_no_secret_is_an_argument_and_the_server_still_gets_it(tmp_path):
    headers = {"Authorization": "Bearer header-secret-1", "X-Team": "team-secret-1"}
    with scripted_server(lambda http: http.reply(200, result({}))) as server:
        remote = {"url": f"{server.url}?api_key=url-secret-1", "headers": headers}
        (config := tmp_path / "mcp.json").write_text(json.dumps({"mcpServers": {"a": remote}}))
        entry = wrap(config, "--mode", "record")["mcpServers"]["a"]
        assert "secret-1" not in str(entry["args"])
        with StdioClient([entry["command"], *entry["args"]], env=entry["env"]) as client:
            assert client.ask(call("a", **STATELESS)) == result({})
            client.finish()
    assert [each.rpc for each in server.seen] == ["ping", "tools/call"]  # The entry has no type.
    for seen in server.seen:
        assert seen.path == "/mcp?api_key=url-secret-1"
        assert {name: seen.headers[name.lower()] for name in headers} == headers
    recorded = (tmp_path / "cassettes/a.jsonl").read_text()
    assert "secret-1" not in recorded + client.stderr
    assert "Bearer <redacted:authorization>" in recorded


def test_a_fault_that_needs_http_is_warned_of(tmp_path):
    (config := tmp_path / "mcp.json").write_text('{"mcpServers": {"a": {"command": "a"}}}')
    done = run_cli("wrap", config, "--mode", "proxy", "--faults", "rate_limit", "--faults", "hang")
    [warning] = done.stderr.splitlines()
    assert "rate_limit" in warning


def test_a_wrapped_server_is_recorded_with_the_options_for_redaction(tmp_path):
    program, *arguments = notes()
    entry = {"command": program, "args": arguments, "env": {"WORD": "clock"}}
    (config := tmp_path / "mcp.json").write_text(json.dumps({"mcpServers": {"notes": entry}}))
    wrapped = wrap(config, "--mode", "record", "--redact-env", "WORD")
    ask_as_a_host(wrapped["mcpServers"]["notes"], "clock")
    recorded = (tmp_path / "cassettes/notes.jsonl").read_text()
    assert ("<redacted:WORD>" in recorded, "clock" in recorded) == (True, False)
