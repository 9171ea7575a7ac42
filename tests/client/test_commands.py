import json
import signal
import subprocess

import pytest

from tests.support.client import ask, call, in_each_era, lawful, printed
from tests.support.http import scripted_server
from tests.support.http_scripts import in_session
from tests.support.messages import initialize, request, result
from tests.support.pairings import live
from tests.support.processes import cli, run_cli

TOOLS = ["echo", "give", "count", "task", "write", "fail", "ask", "hang"]


def test_a_list_is_the_protocols_result_with_all_its_pages():
    program, *rest = lawful()
    naming = "--transport", "stdio", "--cmd", program, "--args", ",".join(rest)
    listed = printed(run_cli("--porcelain", *naming, "tool", "list", "-f", "json"))
    assert [each["name"] for each in listed["tools"]] == TOOLS
    assert "nextCursor" not in listed


def test_a_list_that_loops_is_printed_once_and_fails():
    done = ask("tool", "list", "--porcelain", flaws=["loop"])
    assert (done.returncode, done.stdout.decode().split()) == (1, TOOLS)
    assert "go round in a loop" in done.stderr


def test_arguments_are_typed_by_the_tool():
    pairs = "count=1", "label=1", "on=true"
    done = ask(
        "tool",
        "call",
        "echo",
        *pairs,
        "--json-args",
        "-",
        "--porcelain",
        stdin=b'{"count": 0, "x": []}',
    )
    assert printed(done) == {"count": 1, "label": "1", "on": True, "x": []}


@pytest.mark.parametrize(
    ("name", "arguments", "message"),
    [
        ("fail", {}, "the tool reported an error"),
        ("count", {"count": "many"}, "structuredContent/count breaks the tool's outputSchema"),
        ("eco", {}, "Did you mean 'echo'?"),
    ],
)
def test_a_failed_call_is_printed_and_exits_1(name, arguments, message):
    done = call(name, arguments, "-f", "json")
    assert printed(done, 1).keys() & {"content", "error"}
    assert message in done.stderr


@pytest.mark.parametrize("form", ["text", "json"])
def test_no_control_character_of_a_server_is_printed(form):
    nasty = "a\x1b[2J\x9b\x07\r\u202eb"
    given = {
        "content": [{"type": "text", "text": f"{nasty}\n\tc"}],
        "structuredContent": {nasty: 1},
    }
    done = call("give", given, "-f", form, flaws=["colours"])
    assert not set(done.stdout.decode() + done.stderr) & set("\x1b\x9b\x07\r\u202e")
    assert "ready" in done.stderr
    if form == "json":
        assert printed(done).items() >= given.items()
    else:
        assert b"b\n\tc\nstructuredContent:\n" in done.stdout


def test_a_resource_can_be_saved_as_it_is(tmp_path):
    assert ask("resource", "read", "file:///a", "-o", tmp_path / "a").stdout == b""
    assert (tmp_path / "a").read_text() == "\x1b[2Jin file:///a\n"


def test_a_prompt_gets_text():
    assert printed(ask("prompt", "get", "needy", "n=1", "m:=2", "--porcelain")) == {
        "n": "1",
        "m": "2",
    }


@pytest.mark.parametrize(
    "flaw",
    [
        "only_handshake",
        "dies:server/discover",
        pytest.param("ignores:server/discover", marks=pytest.mark.slow),
    ],
)
def test_a_server_of_the_handshake_era_is_found(flaw):
    about = printed(ask("server", "-f", "json", flaws=[flaw]))
    assert (about["protocolVersion"], about["serverInfo"]["name"]) == ("2025-11-25", "lawful")


def test_a_pinned_version_is_not_given_up():
    done = ask("server", version="2026-07-28", flaws=["only_handshake"])
    assert (done.returncode, done.stdout) == (1, b"")


@in_each_era
def test_a_task_is_polled_to_its_end(version):
    assert printed(call("task", {}, "--porcelain", version=version)) == {"polls": 3}


@pytest.mark.slow
def test_tasks_that_ask_fail_or_never_end(notes_log):
    asked = call("task", {"ends": "input_required"}, "--porcelain", "--elicit-stub", '{"a": 1}')
    assert printed(asked)["heard"] == {"q": {"action": "accept", "content": {"a": 1}}}
    assert (
        printed(call("task", {"ends": "failed"}, "-f", "json"), 1)["error"]["message"] == "it broke"
    )
    assert call("task", {"ends": "working"}, "--timeout", "1s").returncode == 3
    assert notes_log()[-1] == "tasks/cancel"


@pytest.mark.slow
def test_a_timeout_cancels_the_call(notes_log):
    done = call("hang", {}, "--timeout", "1s")
    assert (done.returncode, notes_log()[-1]) == (3, "notifications/cancelled")
    assert "did not answer in 1s" in done.stderr


def test_ctrl_c_cancels_the_call(notes_log):
    with subprocess.Popen(
        cli("tool", "call", "hang", "--", *lawful()), stderr=subprocess.PIPE
    ) as client:
        assert client.stderr.readline() == b"hanging\n"
        client.send_signal(signal.SIGINT)
        assert (client.stderr.read(), client.wait()) == (b"", 130)
    assert notes_log()[-1] == "notifications/cancelled"


def test_an_expired_session_is_opened_again_and_a_rate_limit_awaited():
    statuses = [404, 429]

    def script(http):
        if http.rpc != "prompts/list":
            return http.reply(405)
        if statuses:
            return http.reply(statuses.pop(0), None, {"retry-after": "0"})
        return http.reply(200, result({"prompts": []}, http.message["id"]))

    with scripted_server(in_session(script)) as server:
        done = run_cli("prompt", "list", "-f", "json", "--url", server.url, "--header", "X-Key=a:b")
    assert printed(done) == {"prompts": []}
    assert [each.rpc for each in server.seen].count("initialize") == 2
    assert {each.headers["x-key"] for each in server.seen} == {"a:b"}


@pytest.mark.slow
def test_many_commands_record_into_one_cassette_at_once(cassette):
    commands = [
        cli("tool", "call", "echo", f"count={n}", "--record", cassette, "--", *lawful())
        for n in range(8)
    ]
    running = [subprocess.Popen(each, stdout=subprocess.DEVNULL) for each in commands]
    assert [each.wait() for each in running] == [0] * 8
    for n in range(8):
        done = run_cli("tool", "call", "echo", f"count={n}", "--cassette", cassette, "--porcelain")
        assert printed(done) == {"count": n}


def test_a_miss_is_reported_once():
    done = run_cli("tool", "call", "add_task", "title=Other", "--cassette", "demo")
    assert (done.returncode, done.stderr.count("no recording of tools/call add_task")) == (1, 1)
    assert "\n  nearest: " in done.stderr


@pytest.mark.slow
@pytest.mark.parametrize(
    ("flavour", "version"),
    [
        ("stdio", "2026-07-28"),
        ("stdio", "2025-06-18"),
        ("http", "2026-07-28"),
        ("http", "2025-11-25"),
        ("sse", "2025-11-25"),
    ],
)
def test_with_the_sdk_server(flavour, version, cassette):
    stubs = "--elicit-stub", '{"name": "Ada"}', "--sampling-stub", "word", "--root", "r=/srv"
    expected = {"greet": "Hello, Ada", "sample": "word", "roots": "file:///srv", "work": "worked"}
    options = *stubs, "--protocol-version", version, "--porcelain", "--watch-notifications"
    with live(flavour) as (_, naming):
        for name, text in expected.items():
            done = run_cli("tool", "call", name, *options, "--record", cassette, *naming)
            assert done.stdout.decode() == f"{text}\n", done.stderr
        assert (
            run_cli("tool", "call", "locate", "region=é", *options, *naming).stdout
            == "in é\n".encode()
        )
    assert (
        done.stderr.count("notifications/progress")
        == done.stderr.count("notifications/message")
        == 3
    )
    for name, text in expected.items():
        assert (
            run_cli("tool", "call", name, *options, "--cassette", cassette).stdout.decode()
            == f"{text}\n"
        )


def test_a_description_has_each_arguments_type_or_choices_and_its_default(cassette):
    schema = {
        "required": ["title"],
        "properties": {
            "title": {"type": "string", "description": "What to do."},
            "size": {"$ref": "#/$defs/size", "default": "S"},
            "note": {},
        },
        "$defs": {"size": {"enum": ["S", "L\x1b"]}},
    }
    listing = {"tools": [{"name": "add", "inputSchema": schema}]}
    exchanges = [
        (initialize(), result({"protocolVersion": "2025-11-25"}, id=0)),
        (request("tools/list"), result(listing)),
    ]
    lines = [
        {"from": sender, "message": message}
        for pair in exchanges
        for sender, message in zip(("client", "server"), pair, strict=True)
    ]
    cassette.write_text("\n".join(map(json.dumps, [{"mcp_replay": 1}, *lines])))
    done = run_cli("tool", "describe", "add", "--cassette", cassette)
    assert done.stdout.decode().splitlines()[:6] == [
        "add",
        "",
        "Arguments:",
        "  title  string           required     What to do.",
        '  size   "S" | "L\\u001b"  default "S"',
        "  note   any              optional",
    ]
    mistyped = run_cli("tool", "describe", "ad", "--cassette", cassette)
    assert (mistyped.returncode, "Did you mean 'add'?" in mistyped.stderr) == (1, True)
