"""What happened in a run. In a file, it is shared by every process that names that file.

The format is private. State that must outlive a process is whatever its followers make of it.
"""

import contextlib
import os
import time
from collections.abc import Callable, Iterator
from io import FileIO
from pathlib import Path
from typing import Literal

import msgspec

from mcp_replay import system
from mcp_replay.errors import UsageError

_HEADER = b'{"mcp_replay_journal":1}\n'


EventName = Literal[
    "matched",  # `rules` counted a request, and `rule`, if any, is to fire.
    "fired",  # `rule`, of the kind `label` and the class `text`, fired on `exchange`.
    "declined",  # It could not after all, for the reason `text`.
    "objected",  # It was due, but does not apply.
    "reset",
    "started",  # A process, `pid`, began to serve on `text`: stdio or a port.
    "sent",  # By the client.
    "received",  # By the client.
    "ended",  # An exchange, in the way `text`. Only where all is kept.
    "played",  # The recording `number` has answered.
    "inexact",  # The answer to `exchange` may not be the live server's, for the reason `text`.
    "session",  # A recorder has taken the next number for a session.
    "miss",
    "repeatable",  # The tools in `names` are read-only or idempotent.
]


class Entry(msgspec.Struct, omit_defaults=True):
    event: EventName
    t: float = 0.0
    rules: list[str] = []
    rule: str = ""
    text: str = ""
    whole: str = ""  # The message, where `text` is only its beginning.
    names: list[str] = []
    pid: int = 0
    number: int = 0
    exchange: str = ""
    session: str = ""  # A digest of the HTTP session id.
    era: str = ""
    method: str = ""
    label: str = ""
    key: str = ""  # Equal for requests that ask the same.
    is_request: bool = False
    is_answer: bool = False
    is_unsure: bool = False
    reached_server: bool = False
    status: int = 0
    retry_after: float = 0


_ENTRY = msgspec.json.Decoder(Entry)


class Journal:
    def __init__(self, path: Path | None = None) -> None:
        self.path = path
        self._followers: list[Callable[[Entry], None]] = []
        self._file: FileIO | None = None
        self._position = 0
        self._is_held = False

    def follow(self, follower: Callable[[Entry], None]) -> None:
        """Call before the journal is first held, to hear all of it."""
        self._followers.append(follower)

    def write(self, entry: Entry) -> None:
        entry.t = time.time()
        with self.held():
            if self._file is not None:
                self._append(self._file, msgspec.json.encode(entry) + b"\n")
            self._tell(entry)

    @contextlib.contextmanager
    def held(self) -> Iterator[None]:
        """Meanwhile, followers have heard everything, and no other process writes."""
        if self.path is None or self._is_held:
            yield
            return
        try:
            if self._file is None:
                self.path.parent.mkdir(parents=True, exist_ok=True)
                self._file = system.open_shared(self.path, "a+")
            system.begin_writing(self._file.fileno())
            self._is_held = True
            try:
                self._catch_up(self._file)
                yield
            finally:
                self._is_held = False
                system.end_writing(self._file.fileno())
        except OSError as error:
            raise UsageError(f"{self.path}: cannot be the journal: {error.strerror}") from None

    def close(self) -> None:
        if self._file is not None:
            self._file.close()
        self._file = self.path = None

    def _catch_up(self, file: FileIO) -> None:
        size = os.fstat(file.fileno()).st_size
        if size == 0:
            self._position = 0
            return self._append(file, _HEADER)
        if size <= self._position:
            return None
        file.seek(self._position)
        if self._position == 0 and file.read(len(_HEADER)) != _HEADER:
            raise UsageError(f"{self.path}: not a journal. Give --journal the name of a new file")
        *lines, cut = file.readall().split(b"\n")
        self._position = size
        if cut:  # Its writer was killed.
            self._append(file, b"\n")
        for line in lines:
            with contextlib.suppress(msgspec.DecodeError, UnicodeError):
                self._tell(_ENTRY.decode(line))
        return None

    def _append(self, file: FileIO, data: bytes) -> None:
        while data:
            written = file.write(data)
            self._position += written
            data = data[written:]

    def _tell(self, entry: Entry) -> None:
        for follower in self._followers:
            follower(entry)
