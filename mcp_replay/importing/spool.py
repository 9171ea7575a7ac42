"""Holds one server's redacted lines on disk, until the whole file has been read."""

import tempfile
from collections.abc import Iterator

import msgspec

from mcp_replay.cassette.format import MADE_UP, HttpFields, Line, decode_line
from mcp_replay.cassette.headers import IN_REQUEST, IN_RESPONSE, kept_headers
from mcp_replay.errors import CassetteError, explaining
from mcp_replay.importing.events import Seen
from mcp_replay.protocol.http import is_token
from mcp_replay.protocol.message import Message
from mcp_replay.redaction.redactor import Redactor


class Spool:
    """A temporary file without a name. `began` is the time that counts as 0."""

    def __init__(self, redactor: Redactor) -> None:
        self.began: float | None = None
        self._redactor = redactor
        self._t = 0.0
        self._withdrawn: set[tuple[int, int | None]] = set()
        self._file = tempfile.TemporaryFile()  # noqa: SIM115

    def add(self, line: Line, seen: Seen | None = None) -> None:
        if seen is not None:
            self._fill(line, seen)
        line.t = self._t
        with explaining("the temporary folder cannot be written", OSError, kind=CassetteError):
            self._file.write(msgspec.json.encode(line) + b"\n")

    def withdraw(self, session: int, exchange: int) -> None:
        self._withdrawn.add((session, exchange))

    def lines(self) -> Iterator[Line]:
        self._file.seek(0)
        for line in map(decode_line, self._file):
            if (line.session, line.exchange) not in self._withdrawn:
                yield line

    def exchanges(self) -> Iterator[tuple[Message, Message | None, Line]]:
        """Each request when it is sent, and again with its answer, each time with that line."""
        waiting: dict[tuple[int, int | None], dict[bytes, Message]] = {}
        for line in self.lines():
            place, message = (line.session, line.exchange), line.held()
            for part in message.parts if message else ():
                if line.sender == "client" and part.kind == "request":
                    waiting.setdefault(place, {})[part.id_key] = part
                    yield part, None, line
                elif line.sender == "server" and part.kind == "response" and place in waiting:
                    requests = waiting[place]
                    request = requests.pop(part.id_key, None) or requests.popitem()[1]
                    if not requests:
                        del waiting[place]
                    yield request, part, line

    def close(self) -> None:
        self._file.close()

    def _fill(self, line: Line, seen: Seen) -> None:
        redactor = self._redactor
        if seen.t is not None and self.began is not None:
            self._t = max(self._t, round(seen.t - self.began, 4))
        if line.http is not None:
            headers = line.http.as_request().headers
            redactor.learn_headers(headers)
            kept = kept_headers(headers, IN_REQUEST if line.sender == "client" else IN_RESPONSE)
            valid = {k: v for k, v in kept.items() if is_token(k) and v.isprintable()}
            line.http = HttpFields(line.http.method, line.http.status, redactor.headers(valid))
        if seen.message is not None:
            line.hold(redactor.message(seen.message))
        if line.end is not None and line.end.reason:
            line.end = msgspec.structs.replace(line.end, reason=redactor.text(line.end.reason))
        if seen.made_up:
            line.note = f"{MADE_UP}: {seen.made_up}"
