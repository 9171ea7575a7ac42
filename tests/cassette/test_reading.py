import json

import pytest

from tests.support.messages import call, record_puppet, request
from tests.support.processes import run_cli, stdio

HEADER = b'{"mcp_replay":1}\n'
ASK = b'{"from":"client","message":{"jsonrpc":"2.0","id":1,"method":"x"}}\n'
ANSWER = b'{"from":"server","message":{"jsonrpc":"2.0","id":1,"result":{"by":"hand \xc3\xa9"}}}\n'
BY_HAND = HEADER + ASK + ANSWER


@pytest.mark.parametrize(
    "content",
    [
        BY_HAND,
        BY_HAND.replace(b"\n", b"\r\n"),
        b"\xef\xbb\xbf" + BY_HAND,
        b"\n" + BY_HAND.replace(b"\n", b"\n \n"),
        BY_HAND.rstrip(),
        HEADER + b'{"note":"why"}\n' + BY_HAND,
    ],
    ids=["clean", "crlf", "bom", "blank-lines", "no-last-newline", "joined"],
)
def test_a_cassette_as_people_save_it(cassette, content):
    cassette.write_bytes(content)
    done = run_cli("serve", cassette, stdin=json.dumps(request("x", id=7)).encode())
    assert done.stdout == '{"jsonrpc":"2.0","id":7,"result":{"by":"hand é"}}\n'.encode()
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "session.jsonl: no such cassette"),
        (b"", "session.jsonl: the file is empty"),
        (b"interactions:\n- request: {}\n", "session.jsonl:1: not an mcp-replay cassette"),
        (bytes(range(256)), "session.jsonl:1: not an mcp-replay cassette"),
        (BY_HAND.decode().encode("utf-16"), "A cassette is UTF-8"),
        (BY_HAND.replace(b"\n", b"\r"), "session.jsonl:1: not an mcp-replay cassette"),
        (b'{"mcp_replay":99}\n', "Upgrade mcp-replay"),
        (HEADER + b"<<<<<<< HEAD\n" + ASK, "session.jsonl:2: damaged line"),
        (HEADER + ASK[:30] + b"\n" + ANSWER, "session.jsonl:2: damaged line"),
        (HEADER + ASK.replace(b"message", b"mesage"), "unknown field `mesage`"),
        (HEADER + ASK.replace(b"client", b"me"), "Invalid enum value 'me'"),
        (BY_HAND.replace(b"\xc3\xa9", b"\xe9"), "session.jsonl:3: damaged line: it is not UTF-8"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_cassette_gets_one_message_and_exit_2(cassette, content, message):
    if content is not None:
        cassette.write_bytes(content)
    done = run_cli("serve", cassette)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, b"", 1)
    assert message in done.stderr


def test_a_cut_last_line_is_skipped_with_a_warning(cassette):
    cassette.write_bytes(BY_HAND + ASK[:30])
    with stdio("serve", cassette) as client:
        assert "result" in client.ask(request("x"))
        assert "session.jsonl:4: skipped the last line" in client.stderr


def test_an_edited_request_matches_as_edited(cassette):
    record_puppet(cassette, call("a", {"city": "Oslo"}))
    cassette.write_text(cassette.read_text().replace("Oslo", "Bergen"))
    with stdio("serve", cassette) as client:
        assert "Bergen" in str(client.ask(call("a", {"city": "Bergen"}))["result"])
