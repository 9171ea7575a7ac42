import pytest

from mcp_replay.client.calls_file import read_calls
from mcp_replay.errors import UsageError
from tests.support.client import ask, printed
from tests.support.processes import PLANNER, ROOT, cli, run_cli
from tests.support.written import release, serving, text


def test_a_snapshot_holds_what_can_be_read_and_the_named_calls(cassette, notes_log):
    calls = ROOT / "tests/fixtures/calls-1.yaml"
    results = printed(ask("snapshot", cassette, "--calls", calls, "-f", "json"))["results"]
    assert [each["request"] for each in results if each["status"] != "recorded"] == [
        "prompts/get needy"
    ]
    assert [each for each in notes_log() if "/call" in each] == ["tools/call:echo"]
    events = printed(run_cli("export", cassette, "--as", "json"))
    sent = [each["message"]["params"] for each in events if each["kind"] == "request"]
    assert [each.get("uri") or each.get("arguments") for each in sent[-5:]] == [
        "file:///a",
        {},
        {"count": 2, "label": "1.10"},
        {"n": "007"},
        "file:///b",
    ]


@pytest.mark.parametrize(
    ("answer", "status"),
    [
        (text("no") | {"isError": True}, 0),
        ({"code": -32602, "message": "no"}, 0),
        (text("yes"), 1),
        ({"content": "malformed"}, 1),
    ],
)
def test_a_call_may_expect_an_error(cassette, tmp_path, answer, status):
    (calls := tmp_path / "calls.yaml").write_text("- {tool: find, expect: error}")
    done = run_cli("snapshot", cassette, "--calls", calls, "--", *serving(release(find=answer)))
    assert (done.returncode, b"recorded tools/call find" in done.stdout) == (status, not status)
    assert b'"tools/call"' in cassette.read_bytes()


def test_the_help_offers_no_option_that_is_refused(cassette):
    offered = run_cli("snapshot", "--help").stdout.decode()
    assert "--overwrite" in offered
    for option in ("--cassette", "--record"):
        assert option not in offered
        assert f"takes no {option}" in ask("snapshot", cassette, option, cassette).stderr


@pytest.mark.slow
def test_a_snapshot_that_breaks_off_replaces_nothing(cassette):
    first = ask("snapshot", cassette)
    assert (first.returncode, "no tool was called" in first.stderr) == (0, True)
    before = cassette.read_bytes()
    done = ask("snapshot", cassette, "--overwrite", flaws=["dies:resources/read"])
    assert (done.returncode, cassette.read_bytes()) == (3, before)
    assert b"recorded prompts/get plain" in done.stdout


@pytest.mark.slow
@pytest.mark.parametrize("era", ["handshake", "stateless"])
def test_an_sdk_client_can_use_a_snapshot(cassette, era):
    import asyncio

    from mcp import Client, StdioServerParameters

    assert run_cli("snapshot", cassette, "--", *PLANNER).returncode == 0
    command, *arguments = cli("serve", cassette)

    async def use():
        server = StdioServerParameters(command=command, args=arguments)
        async with Client(server, mode="legacy" if era == "handshake" else "auto") as client:
            prompt = await client.get_prompt("status_report")
            return len((await client.list_tools()).tools), prompt.messages[0].content.text[:5]

    assert asyncio.run(use()) == (5, "Write")


@pytest.mark.parametrize(
    ("written", "message"),
    [
        ("", "1: the file is empty"),
        ("- echo", "1: a call must hold keys and values"),
        ("- tool: a\n  argumnets: {}", "2: a call has no 'argumnets'. Did you mean 'arguments'"),
        ("- {tool: a, prompt: b}", "1: a call has one of"),
        ("- tool:", "1: tool: it has no value"),
        ("- {tool: a, arguments: [1]}", "1: arguments must hold keys and values"),
        ("version: 2\nsteps: []", "1: .* Upgrade mcp-replay"),
        ("- {tool: a, expect: true}", "1: expect: write 'error'"),
        ("tool: a", "1: this is no list"),
    ],
)
def test_a_mistake_in_the_calls_is_named_with_its_line(tmp_path, written, message):
    (path := tmp_path / "calls.yaml").write_text(written)
    with pytest.raises(UsageError, match=f"calls.yaml:{message}"):
        read_calls(path)
