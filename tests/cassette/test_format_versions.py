"""What a release stored opens in every later one. The fixtures are never rewritten."""

from tests.support.http import HttpSession
from tests.support.messages import call, result
from tests.support.processes import ROOT, listen, stdio

FORMAT_1 = ROOT / "tests/fixtures/format-1.jsonl"
ROOT_VAR = "--var", 'ROOT=/a "b"'


def test_format_1_on_stdio():
    with stdio("serve", FORMAT_1, *ROOT_VAR, "--read-only=login") as client:
        client.send(call("login", {"password": "any"}))
        assert [client.line(), client.line()] == [b"Starting", b"\xff\xfe"]
        assert client.receive() == result({"content": []})
        assert client.ask(call("busy"))["error"]["data"] == {"status": 503}
        client.send(call("die"))
        assert client.process.wait() == 7
    assert f"as recorded in {FORMAT_1}, the server exited with status 7" in client.stderr


def test_format_1_on_http():
    with listen("serve", FORMAT_1, *ROOT_VAR) as player:
        session = HttpSession(player.url)
        assert "redacted" not in session.id
        assert session.post(call("stream")).events() == [
            {"id": "e1", "retry": "5", "data": ""},
            {
                "id": "e2",
                "event": "message",
                "data": '{"jsonrpc":"2.0","id":1,"result":{"content":[]}}',
            },
        ]


def test_format_1_with_settings_and_variables():
    with stdio("serve", FORMAT_1, *ROOT_VAR) as client:
        answer = client.ask(call("read", {"path": '/a "b"/a', "now": 2}))
    assert answer == result({"uri": "file:///a%20%22b%22/a", "text": r'["/a \"b\""]'})
