"""No server stays live in a replay, and no setting is dropped, unless the user is told."""

import json
import tomllib

import pytest

import mcp_replay
from mcp_replay.host_config.host_servers import Address, HostServers
from tests.support.http import scripted_server
from tests.support.notes import notes, open_session
from tests.support.processes import StdioClient, run_cli

URL, SECRET = "http://localhost:1/real", "plum-tree-4"
REAL = {"command": "real", "args": [SECRET], "env": {"KEY": SECRET}}
HELPER = f'[mcp_servers.a]\nurl = "{URL}"\nhttp_headers_helper = "print-token {SECRET}"\n'


def wrap(path, mode):
    done = run_cli("wrap", path, "--mode", mode)
    assert done.returncode == 0, done.stderr
    return done.stdout.decode(), done.stderr


def test_servers_are_replaced_under_any_key_that_says_so(saved):
    content = {
        "mcpServers": {"a": REAL},
        "powers": {"mcpServers": {"b": REAL, "a": REAL | {"command": "real2"}}},
        "amp.mcpServers": {"c": {"url": URL, "headers": {"Key": SECRET}}},
        "agents": [{"url": "https://example.com", "mcp_servers": [REAL | {"name": "d"}]}],
    }
    path = saved("settings.json", content)
    listed = HostServers.read(path)
    assert sorted(listed.names) == ["a", "b", "c", "d", "powers.mcpServers.a"]
    copy = listed.redirected({name: Address("stdio", "ours") for name in listed.names}, []).text()
    for text in copy, wrap(path, "serve")[0]:
        assert [word for word in ('"real', URL, SECRET) if word in text] == []
        assert text.count('"command"') == 5


def test_what_may_be_a_server_is_named_and_a_hook_is_not(saved):
    content = {
        "mcpServers": {"a": REAL},
        "mcp": {"serverCommand": "real"},
        "toolsets": {"b": {"command": "real", "args": [], "env": {"KEY": SECRET}}},
        "hooks": {"Stop": [{"type": "command", "command": "say"}]},
    }
    text, log = wrap(saved(".gemini/settings.json", content), "serve")
    assert 'does not stand in for "mcp", "toolsets.b". If the host starts' in log
    assert (SECRET in text, json.loads(text)["hooks"]) == (False, content["hooks"])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("extensions:\n  b: {type: builtin}\n  a: {type: stdio, cmd: x}", '"extensions.b"'),
        ("mcpServers:\n- uses: owner/b\n- {name: a, command: x}", "'owner/b' is left out"),
    ],
)
def test_a_server_that_the_host_provides_is_named(saved, text, message):
    assert message in wrap(saved("config.yaml", text), "serve")[1]


def test_a_codex_header_helper_stays_only_with_its_url(saved):
    path = saved("config.toml", HELPER)
    text, log = wrap(path, "record")
    assert (text, "stays live" in log, "http_headers_helper" in log) == (HELPER, True, True)
    assert tomllib.loads(wrap(path, "serve")[0])["mcp_servers"]["a"].keys() == {"command", "args"}


@pytest.mark.parametrize("mode", ["record", "serve"])
def test_a_key_that_is_not_read_is_named(saved, mode):
    entry = {"url": URL, "bearer": SECRET, "requestOptions": {"proxy": f"http://me:{SECRET}@proxy"}}
    text, log = wrap(saved("mcp.json", {"mcpServers": {"a": entry | {"timeout": 5}}}), mode)
    assert 'does not read "bearer", "requestOptions.proxy", so' in log
    assert json.loads(text)["mcpServers"]["a"]["timeout"] == 5
    assert SECRET not in log + (text if mode == "serve" else "")


def test_a_replay_has_no_secret_of_any_entry(saved):
    servers = {
        "signed": {"url": f"{URL}?key={SECRET}", "oauth": {"clientSecret": SECRET}},
        "off": REAL | {"disabled": True},
        "off-elsewhere": {"disabled": True, "env": {"KEY": SECRET}},
        "socket": {"type": "ws", "url": "ws://localhost:1", "headers": {"Key": SECRET}},
        "extension": {"settings": {"word": SECRET}},
        "wrapped": {"command": "mcp-replay", "args": ["record", "x", "--", "real", SECRET]},
    }
    inputs = [{"id": "word", "password": True, "default": SECRET}]
    text, log = wrap(saved("mcp.json", {"servers": servers, "inputs": inputs}), "serve")
    assert SECRET not in text + log
    assert servers.keys() - json.loads(text)["servers"].keys() == {"extension"}


def test_a_secret_that_the_host_itself_needs_is_pointed_out(saved):
    text = (
        "models:\n- apiKey: sk-ant-api03-Zq8xK2mPv7Lr4Tn9Wb3Y\nmcpServers: [{name: a, command: x}]"
    )
    assert "may still hold a secret, in line 2" in wrap(saved("config.yaml", text), "serve")[1]


def test_a_secret_in_a_comment_is_removed(saved):
    text = f'# Mine.\n[mcp_servers.a]\ncommand = "x"\n# env = {{ API_TOKEN = "{SECRET}" }}\n'
    text, log = wrap(saved("config.toml", text), "serve")
    assert (SECRET in text, "# Mine." in text, "may still" in log) == (False, True, False)


def test_a_kiro_power_is_recorded_and_not_started_again(saved, tmp_path, notes_log):
    entry = {"command": notes()[0], "args": notes()[1:]}
    path = saved("mcp.json", {"mcpServers": {}, "powers": {"mcpServers": {"a": entry}}})
    for starts in 1, 0:
        with mcp_replay.serve(f"{tmp_path}/tapes/", config=path, record_mode="once") as replay:
            given = json.loads(replay.config.read_text())["powers"]["mcpServers"]["a"]
            with StdioClient([given["command"], *given["args"]]) as client:
                assert open_session(client)("status")["mood"] == "glad"
                client.finish()
        assert notes_log().count("start") == starts


def test_a_live_server_that_was_given_as_a_command_or_a_url_is_reached(tmp_path):
    with scripted_server(lambda http: http.reply(404)) as remote:
        servers = {"a": notes(), "b": notes("sad"), "c": remote.url}
        with mcp_replay.serve(f"{tmp_path}/tapes/", servers=servers, live=["b", "c"]) as replay:
            entry = replay.mcp_servers["b"]
            with StdioClient([entry["command"], *entry["args"]]) as client:
                assert open_session(client)("status")["mood"] == "sad"
            assert replay.mcp_servers["c"] == {"type": "http", "url": remote.url}


def test_a_secret_among_another_server_s_arguments_is_named(saved):
    servers = {"a": {"command": "a"}, "b": {"command": "b", "args": ["--api-key", SECRET]}}
    path = saved("mcp.json", {"mcpServers": servers})
    done = run_cli("wrap", path, "--mode", "serve", "--server", "a")
    lines = done.stdout.decode().splitlines()
    number = next(number for number, line in enumerate(lines, 1) if SECRET in line)
    assert f"may still hold a secret, in line {number}\n" in done.stderr


@pytest.mark.parametrize("mode", ["serve", "record"])
@pytest.mark.parametrize(
    "text",
    [
        f'[mcp_servers.a]\nurl = "{URL}"\n[other]\nb = 1\n[mcp_servers.a.tools.c]\nenabled = true',
        f'[mcp_servers.a]\nurl = "{URL}"\n[other]\nb = 1\n[mcp_servers.a.http_headers]\nK = "v"',
        f'other.b = 1\n[mcp_servers]\na.url = "{URL}"\na.bearer_token_env_var = "TOKEN"',
    ],
)
def test_toml_in_any_layout_stays_valid(saved, text, mode):
    content = tomllib.loads(wrap(saved("config.toml", text), mode)[0])
    entry = content["mcp_servers"]["a"]
    assert (content["other"], mode in entry["args"]) == ({"b": 1}, True)
    assert entry.keys().isdisjoint(["url", "http_headers", "bearer_token_env_var"])


def test_an_unknown_host_s_entries_keep_their_shape(saved):
    servers = {"a": {"type": "stdio", "command": "app"}, "b": {"type": "http", "url": URL}}
    wrapped = json.loads(wrap(saved("other.json", {"mcp": servers}), "record")[0])["mcp"]
    assert [(each["type"], type(each["command"])) for each in wrapped.values()] == [
        ("stdio", str)
    ] * 2
