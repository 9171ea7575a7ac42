"""What must hold of each parser, whatever bytes it is given. A failure is any exception."""

import asyncio
import contextlib
import json
import tempfile
from pathlib import Path

from mcp_replay.cassette.reader import read_cassette
from mcp_replay.cassette.timeline import as_json, timeline
from mcp_replay.errors import McpReplayError, MessageTooLargeError
from mcp_replay.faults.scenario.loading import load_scenario
from mcp_replay.journal import Journal
from mcp_replay.protocol.exchange import Exchange
from mcp_replay.protocol.lines import LineSplitter
from mcp_replay.protocol.message import Message
from mcp_replay.protocol.sse import SseParser, encode_event
from mcp_replay.redaction.redactor import Redactor
from mcp_replay.replay.config import ReplayConfig
from mcp_replay.replay.loaded import LoadedCassette
from mcp_replay.replay.player import Player
from mcp_replay.replay.reports import Reports

ROOT = Path(__file__).parents[2]
_FOLDER = tempfile.TemporaryDirectory()
_FILE = Path(_FOLDER.name, "input")
_LIMIT = 300


def _framed(parser, data, size):
    found = []
    try:
        for start in range(0, len(data), size):
            for each in parser.feed(data[start : start + size]):
                found.append(each)
    except MessageTooLargeError:
        found.append("too large")
    return found


def _framed_alike(parser_type, data):
    """However the bytes are cut into chunks."""
    whole = _framed(parser_type(_LIMIT), data, len(data) + 1)
    for size in (1, 7):
        assert _framed(parser_type(_LIMIT), data, size) == whole
    return [each for each in whole if each != "too large"]


def lines(data):
    found = _framed_alike(LineSplitter, data)
    assert data.startswith(b"".join(line + b"\n" for line in found))
    for message in map(Message, found):
        for part in Redactor().message(message).parts:
            assert isinstance(part.label, str)
            assert isinstance(part.meta, dict)
            assert isinstance(part.result() | part.error(), dict)
        if message.is_json and message.id not in (b"", b"null"):
            assert json.loads(message.with_id(b'"new"').raw)["id"] == "new"


def sse(data):
    for fields, content in _framed_alike(SseParser, data):
        if content or fields.id or fields.event or fields.comment:
            assert list(SseParser(_LIMIT).feed(encode_event(fields, content))) == [
                (fields, content)
            ]


class _Nobody:
    """A client, and its replies, that take anything."""

    transport, headers = "stdio", {}

    def __getattr__(self, _):
        return lambda *_, **__: None


def cassette(data):
    """It is refused in words; or else it can be shown, and its requests can be sent to it."""
    _FILE.write_bytes(b'{"mcp_replay": 1}\n' + data)
    try:
        read = read_cassette(_FILE)
    except McpReplayError:
        return
    as_json(read, timeline(read, (), (), ()))
    asyncio.run(_replay(read))


async def _replay(read):
    reports = Reports(Journal(), str, logs_misses=True)
    session = Player(LoadedCassette(read, str(_FILE), ReplayConfig(), Redactor(), reports))(
        _Nobody()
    )
    for event in read.events:
        if event.sender == "client" and event.message:
            session.send(Exchange(event.message, event.http and event.http.as_request()), _Nobody())
    session.stop()


def scenario(data):
    _FILE.write_bytes(data)
    with contextlib.suppress(McpReplayError):
        assert load_scenario(str(_FILE)).rules


def _recorded():
    for path in (ROOT / "tests/fixtures/format-1.jsonl", ROOT / "cassettes/demo.jsonl"):
        yield [line for line in path.read_bytes().splitlines(keepends=True)[1:] if len(line) < 900]


def _messages():
    for line in (json.loads(line) for each in _recorded() for line in each):
        if "message" in line:
            yield json.dumps(line["message"], separators=(",", ":")).encode()


SEEDS = {
    lines: lambda: (b"%s\r\n[%s]\n" % (each, each) for each in _messages()),
    sse: lambda: (
        b": hi\nid: 1\r\nretry: 5\revent: e\ndata: %s\n\n" % each for each in _messages()
    ),
    cassette: lambda: (
        b"".join(each[start : start + 8]) for each in _recorded() for start in range(len(each))
    ),
    scenario: lambda: map(Path.read_bytes, ROOT.glob("faults/*.yaml")),
}
