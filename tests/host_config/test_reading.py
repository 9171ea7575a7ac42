import json
import os

import pytest

from mcp_replay.errors import UsageError
from mcp_replay.host_config.live_server import read_server
from tests.support.messages import call
from tests.support.processes import PUPPET, stdio


def test_a_vs_code_file_as_it_is_saved(tmp_path):
    entry = {
        "command": PUPPET[0],
        "args": [PUPPET[1], 8080, "${UNSET:-default}"],
        "env": {"PUPPET": "${env:GIVEN}"},
        "cwd": "${workspaceFolder}",
    }
    path = tmp_path / ".vscode/mcp.json"
    path.parent.mkdir()
    text = f'\ufeff{{ // mine\r\n"servers": {{"a": {json.dumps(entry)}, "b": {{}},}},\r\n}}'
    path.write_bytes(text.encode())
    with stdio(
        "proxy", "--config", path, "--server", "a", env=os.environ | {"GIVEN": "x"}
    ) as client:
        seen = client.ask(call("a", {}, ["inspect"]))["result"]
    assert (seen["argv"], seen["env"], seen["cwd"]) == (["8080", "default"], "x", str(tmp_path))


def test_an_http_entry(tmp_path):
    entry = {"type": "sse", "url": "http://localhost:1/x", "headers": {"X-Key": "k"}}
    (path := tmp_path / "c.json").write_text(json.dumps({"mcpServers": {"only": entry}}))
    server = read_server(path, None)
    assert (server.transport, server.url, server.headers) == ("sse", entry["url"], {"x-key": "k"})


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "not valid JSON"),
        ('{\n"mcpServers": ]', "not valid JSON: line 2"),
        ("[]", "it names no servers"),
        ('{"mcpServers": {"a": {}, "b": {}}}', "choose a server with --server. It has: a, b"),
        ('{"mcpServers": {"a": {}}}', 'needs either "command" or "url"'),
        ('{"mcpServers": {"a": {"command": "x", "args": "y"}}}', r"Expected `array`.*\$.args"),
        ('{"mcpServers": {"a": {"command": "${NOT_SET}"}}}', "NOT_SET} is not set"),
        ('{"servers": {"a": {"command": "${input:key}"}}}', "Set MCP_REPLAY_INPUT_KEY"),
    ],
)
def test_mistakes(tmp_path, text, message):
    (path := tmp_path / "c.json").write_text(text)
    with pytest.raises(UsageError, match=message):
        read_server(path, None)
