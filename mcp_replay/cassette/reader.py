"""Reads a cassette into takes, sessions and events."""

import codecs
from io import BytesIO, FileIO
from pathlib import Path
from typing import BinaryIO

import msgspec

from mcp_replay.cassette.format import (
    FORMAT_VERSION,
    HttpFields,
    Line,
    Sender,
    ServerDescription,
    TakeSettings,
    decode_line,
)
from mcp_replay.errors import CassetteError, explaining
from mcp_replay.protocol import rawjson
from mcp_replay.protocol.exchange import Ending
from mcp_replay.protocol.message import Message
from mcp_replay.protocol.sse import SseFields
from mcp_replay.utils import logs

_LONGEST_HEADER = 4096
_BUFFER = 2**18


class Take(msgspec.Struct, eq=False):
    """The part of a cassette that one recording command or test added."""

    number: int
    recorded: str | None = None
    server: ServerDescription | None = None
    settings: TakeSettings = msgspec.field(default_factory=TakeSettings)
    id: str = ""  # The same in each cassette of a folder that one run has recorded.


class RecordedSession(msgspec.Struct, eq=False):
    """One client's connection within a take."""

    number: int  # Counted through the whole cassette, from 1.
    take: Take


class RecordedEvent(msgspec.Struct, eq=False, gc=False):
    """One recorded line: a message, an HTTP head or an ending, from either side."""

    line: int
    session: RecordedSession
    t: float
    sender: Sender
    message: Message | None
    http: HttpFields | None
    sse: SseFields | None
    end: Ending | None
    # The client's event that this one answers, accompanies or ends.
    request: "RecordedEvent | None" = None
    note: str | None = None


class Cassette(msgspec.Struct):
    """A cassette file, loaded into memory."""

    path: Path
    takes: list[Take] = []
    sessions: list[RecordedSession] = []
    events: list[RecordedEvent] = []


def read_cassette(path: Path, *, is_outline: bool = False) -> Cassette:
    """An outline is checked like the whole, but has events only in takes with variables."""
    with (
        explaining(f"{path}: cannot be read", OSError, kind=CassetteError),
        path.open("rb", _BUFFER) as file,
    ):
        return _read(path, file, is_outline=is_outline)


def cassette_from(content: bytes, name: Path) -> Cassette:
    """For one that is in no file, such as an earlier revision."""
    return _read(name, BytesIO(content), is_outline=False)


def read_header(path: Path, file: BinaryIO | FileIO) -> int:
    """Check the header, and return its line number; 0 if the file holds nothing."""
    for number, raw in enumerate(iter(lambda: file.readline(_LONGEST_HEADER), b""), 1):
        if text := raw.removeprefix(codecs.BOM_UTF8).strip():
            header = rawjson.value(text) if Message(text).is_json else None
            version = rawjson.as_object(header).get("mcp_replay")
            _check_version(f"{path}:{number}", version)
            return number
    return 0


def cassette_of(events: list[Line]) -> Cassette:
    """Of event lines that are in no file. They are numbered from 1."""
    assembler = _Assembler(Cassette(Path()), is_outline=False)
    for number, line in enumerate(events, 1):
        assert line.sender is not None
        assembler.add_event(number, line.sender, line)
    return assembler.cassette


def _check_version(place: str, version: object) -> None:
    if type(version) is not int or version < 1:
        raise CassetteError(
            f"{place}: not an mcp-replay cassette. A cassette is UTF-8 text with one JSON object "
            f'a line, and begins with {{"mcp_replay": {FORMAT_VERSION}}}'
        )
    if version > FORMAT_VERSION:
        raise CassetteError(
            f"{place}: the cassette has format version {version}, and this mcp-replay reads up to "
            f"version {FORMAT_VERSION}. Upgrade mcp-replay"
        )


def _read(path: Path, file: BinaryIO, *, is_outline: bool) -> Cassette:
    header_number = read_header(path, file)
    if not header_number:
        raise CassetteError(f"{path}: the file is empty. Record into it with 'mcp-replay record'")
    assembler = _Assembler(Cassette(path), is_outline=is_outline)
    for number, raw in enumerate(file, header_number + 1):
        try:
            line = decode_line(raw if raw.isascii() else raw.decode("utf-8-sig").encode())
            if not (line.sender and line.message):
                _check_shape(line)
        except rawjson.UNREADABLE as error:
            raw = raw.removeprefix(codecs.BOM_UTF8)
            if not raw.strip():
                continue
            if not raw.endswith(b"\n") and not Message(raw).is_json:
                logs.warning(f"{path}:{number}: skipped the last line, which is cut short")
                break
            cause = "it is not UTF-8" if isinstance(error, UnicodeError) else error
            raise CassetteError(
                f"{path}:{number}: damaged line: {cause}. Mend or delete the line, or record again"
            ) from None
        if line.mcp_replay is not None:  # Cassettes joined with `cat` repeat the header.
            _check_version(f"{path}:{number}", line.mcp_replay)
        elif line.sender is not None:
            assembler.add_event(number, line.sender, line)
        elif line.recorded is not None:
            assembler.begin_take(line)
    return assembler.cassette


def _check_shape(line: Line) -> None:
    if line.mcp_replay is not None or line.recorded is not None:
        return
    if line.sender is None:
        if line.note is not None and line == Line(note=line.note):
            return
        raise msgspec.ValidationError('it has no "from"')
    parts = line.text, line.base64, line.http, line.sse, line.end
    if not line.message and all(part is None for part in parts):
        raise msgspec.ValidationError('it has no "message"')


_Requests = dict[int | bytes, RecordedEvent]  # By the number of the exchange, or else by id.


class _Assembler:
    """Resolves the ids in lines to the takes, sessions and requests that they name."""

    def __init__(self, cassette: Cassette, *, is_outline: bool) -> None:
        self.cassette, self._is_outline = cassette, is_outline
        self._takes: dict[str, Take] = {}
        self._sessions: dict[tuple[str, int], tuple[RecordedSession, _Requests]] = {}

    def begin_take(self, line: Line) -> None:
        take = self._take(line.take)
        take.recorded, take.server = line.recorded, line.server
        take.settings = line.settings or take.settings

    def add_event(self, number: int, sender: Sender, line: Line) -> None:
        session, requests = self._sessions.get((line.take, line.session)) or self._begin(line)
        if self._is_outline and not session.take.settings.vars:
            return
        message = line.held()
        event = RecordedEvent(
            number, session, line.t, sender, message, http=line.http, sse=line.sse, end=line.end
        )
        if isinstance(line.note, str):
            event.note = line.note
        if sender == "client" and line.end is None:
            if line.exchange is not None:
                requests[line.exchange] = event
            elif message is not None:
                requests.update(dict.fromkeys(message.request_keys, event))
        elif line.exchange is not None:
            event.request = requests.get(line.exchange)
            if event.request is None:
                logs.warning(
                    f"{self.cassette.path}:{number}: skipped this line: "
                    f"no client line before it opens exchange {line.exchange}"
                )
                return
        elif message is not None and message.response_keys:
            # Lines written by hand may leave out `exchange`.
            event.request = requests.get(message.response_keys[0])
        self.cassette.events.append(event)

    def _take(self, take_id: str) -> Take:
        if take_id not in self._takes:
            self._takes[take_id] = Take(len(self._takes) + 1, id=take_id)
            self.cassette.takes.append(self._takes[take_id])
        return self._takes[take_id]

    def _begin(self, line: Line) -> tuple[RecordedSession, _Requests]:
        session = RecordedSession(len(self._sessions) + 1, self._take(line.take))
        self.cassette.sessions.append(session)
        return self._sessions.setdefault((line.take, line.session), (session, {}))
