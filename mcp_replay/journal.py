"""The event log of a run. All processes that name the same file share one log.

The format is private. State that must outlive a process is rebuilt by reading the events.
"""

import contextlib
import os
import time
from collections.abc import Callable, Iterable, Iterator
from functools import reduce
from io import FileIO
from operator import or_
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from mcp_replay import system
from mcp_replay.errors import UsageError
from mcp_replay.protocol.eras import Era
from mcp_replay.protocol.exchange import Transport

_HEADER_START = b'{"mcp_replay_journal":'
_HEADER = _HEADER_START + b"2}\n"  # The number goes up whenever an event changes its meaning.


class Event(msgspec.Struct, tag_field="event", omit_defaults=True, kw_only=True, gc=False):
    """One line of a journal."""

    t: float = 0.0
    server: str = ""  # Set where a run has several, and the event is about one of them.


class Matched(Event, tag="matched"):
    """These fault rules counted a request. `rule`, if any, is due to fire on it."""

    rules: list[str] = []
    rule: str = ""


class Fired(Event, tag="fired"):
    """A fault rule fired on an exchange."""

    rule: str
    kind: str
    fault_class: str
    exchange: str = ""
    reached_server: bool = False


class NotApplied(Event, tag="not_applied"):
    """A fault rule was due, but does not apply to the request."""

    rule: str
    reason: str


class Withdrawn(NotApplied, tag="withdrawn"):
    """A fault rule was chosen, but could not fire after all, so the firing does not count."""


class Reset(Event, tag="reset"):
    """The fault counters and the replay start again."""


class Started(Event, tag="started"):
    """A run's server process began to serve."""

    pid: int
    on_stdio: bool = False
    launched: float = 0  # When it was started, which on a busy machine is long before `t`.


class Sent(Event, tag="sent"):
    """The client sent a message, or an HTTP request without one."""

    exchange: str
    era: Era
    method: str = ""
    label: str = ""
    text: str = ""  # The message, without its middle if it is long.
    whole: str = ""  # The full message, if the logger keeps full messages.
    key: str = ""  # Equal for repeats of the same request.
    session: str = ""  # A digest of the HTTP session id.
    is_request: bool = False
    connection: str = ""
    id: str = ""  # Of a request or an answer, as canonical JSON.
    cancels: str = ""  # The id of the request that it cancels.
    transport: Transport = "stdio"
    batch: tuple[tuple[str, str], ...] = ()  # The method and the id of each member.
    has_arguments: bool = False
    has_state: bool = False  # It carries a `requestState`.
    extensions: tuple[str, ...] = ()  # Those that a stateless request declares.

    @property
    def title(self) -> str:
        return f"{self.label} on {self.server}" if self.server else self.label

    @property
    def parts(self) -> list[tuple[str, str]]:
        """As `batch`, or else those of the message itself."""
        return list(self.batch) or [(self.method, self.id)]


class Received(Event, tag="received"):
    """What the client really got, after any fault: a message, an HTTP error or a failure."""

    exchange: str = ""  # Empty if the server sent it unprompted.
    method: str = ""
    text: str = ""
    whole: str = ""
    is_answer: bool = False
    status: int = 0
    retry_after: float = 0
    is_good: bool = False  # An answer that is a complete result, and no error.
    id: str = ""  # Of a request from the server.
    cancels: str = ""  # The id of the server's request that it cancels.
    source: str = ""  # Of an answer. See `AnswerSource`.


class ServerAnswered(Event, tag="server_answered"):
    """The server's own answer to an exchange, before a fault changed, delayed or dropped it."""

    exchange: str
    text: str
    whole: str = ""


class Written(Event, tag="written"):
    """The listener has stopped writing an answer that a fault has distorted, after `size` bytes."""

    exchange: str
    size: int


class Ended(Event, tag="ended"):
    """An exchange is over. `how` is copied from its `Ending`."""

    exchange: str
    how: str


class Disconnected(Event, tag="disconnected"):
    """A connection is over: either side closed it, or its process ended."""

    connection: str


class Exited(Event, tag="exited"):
    """The client's process has ended. Without a status, it was killed at its deadline."""

    status: int | None


class Noted(Event, tag="noted"):
    """Something that `chaos-server` did or saw, and that is no message."""

    text: str


class RuleBroken(Event, tag="rule_broken"):
    """What the client sent in an exchange breaks one of `protocol.client_rules.RULES`."""

    exchange: str
    rule: str
    text: str


class Played(Event, tag="played"):
    """The recording with this number was replayed."""

    number: int


class Retracted(Event, tag="retracted"):
    """That recording was begun, but the client's reply to its question did not fit it."""

    number: int


class Inexact(Event, tag="inexact"):
    """The answer to an exchange may not be what the live server would have said."""

    exchange: str
    text: str
    is_intended: bool = False  # The user has written it.


class AnswerAdded(Event, tag="answer_added"):
    """A test has added a written answer: a rule as JSON, and the function that goes with it."""

    rule: str
    place: str
    callback: tuple[int, str] | None = None
    tool: dict[str, Any] | None = None  # Its definition, if a function gives one.


class Missed(Event, tag="missed"):
    """The cassette could not answer a request. `text` is the miss report."""

    text: str


class RecorderFailed(Event, tag="recorder_failed"):
    """A recorder could not write to the shared take."""

    reason: str


class RepeatableTools(Event, tag="repeatable_tools"):
    """These tools are marked read-only or idempotent."""

    names: list[str]


class ListedTools(Event, tag="listed_tools"):
    """A server has these tools, with these input schemas."""

    schemas: dict[str, dict[str, Any]]


_DECODER = msgspec.json.Decoder(reduce(or_, [*Event.__subclasses__(), Withdrawn]))
E = TypeVar("E", bound=Event)


def of_type(kind: type[E], events: Iterable[Event]) -> list[E]:
    return [each for each in events if isinstance(each, kind)]


def seal_of(journal: Path) -> Path:
    """A file that a reader may create, and that a process deletes if it cannot add its event.

    Deleting needs no space, so this works on a full disk.
    """
    return journal.with_name(f"{journal.name}.whole")


class Journal:
    """An event log that calls its followers for each event, whichever process wrote it."""

    def __init__(self, path: Path | None = None) -> None:
        self.path, self.server = path, ""
        self._followers: list[Callable[[Event], object]] = []
        self._file: FileIO | None = None
        self._position = 0
        self._is_locked = False
        self._is_line_cut = False  # The last line is unfinished, since its writer was stopped.

    def of_server(self, name: str) -> "Journal":
        """A view that writes and follows the events of one server among several."""
        return _ServerJournal(self, name) if name else self

    def follow(self, follower: Callable[[Event], object]) -> None:
        """Register a callback. To get every event, do so before the journal is first locked."""
        self._followers.append(follower)

    def write(self, event: Event) -> None:
        event.t = time.time()
        with self.locked():
            if self._file is not None:
                self._append(self._file, msgspec.json.encode(event) + b"\n")
            self._notify(event)

    def locked(self) -> contextlib.AbstractContextManager[None]:
        """Lock the file against other processes, and pass their new events to the followers."""
        return self._locked()

    @contextlib.contextmanager
    def _locked(self) -> Iterator[None]:
        if self.path is None or self._is_locked:
            yield
            return
        try:
            if self._file is None:
                self.path.parent.mkdir(parents=True, exist_ok=True)
                self._file = system.open_shared(self.path, "a+")
            system.begin_writing(self._file.fileno())
            self._is_locked = True
            try:
                self._catch_up(self._file)
                yield
            finally:
                self._is_locked = False
                system.end_writing(self._file.fileno())
        except OSError as error:
            with contextlib.suppress(OSError):
                seal_of(self.path).unlink()
            raise UsageError(f"{self.path}: cannot be the journal: {error.strerror}") from None

    def close(self) -> None:
        if self._file is not None:
            self._file.close()
        self._file = self.path = None

    def _catch_up(self, file: FileIO) -> None:
        size = os.fstat(file.fileno()).st_size
        if size == 0:
            self._position, self._is_line_cut = 0, False
            self._append(file, _HEADER)
        elif size > self._position:
            self._read_new(file, size)

    def _read_new(self, file: FileIO, size: int) -> None:
        file.seek(self._position)
        if self._position == 0:
            self._check_header(file.read(len(_HEADER)))
        self._position = size
        with open(file.fileno(), "rb", closefd=False) as lines:
            for line in lines:
                self._is_line_cut = not line.endswith(b"\n")
                if not self._is_line_cut:
                    with contextlib.suppress(msgspec.DecodeError, UnicodeError):
                        self._notify(_DECODER.decode(line))

    def _check_header(self, header: bytes) -> None:
        if not header.startswith(_HEADER_START):
            raise UsageError(f"{self.path}: not a journal. Give --journal the name of a new file")
        if header != _HEADER:
            raise UsageError(
                f"{self.path}: another version of mcp-replay wrote this journal. "
                "Delete it, and the fault counters start afresh"
            )

    def _append(self, file: FileIO, data: bytes) -> None:
        if self._is_line_cut:
            data = b"\n" + data
        self._is_line_cut = True
        while data:
            written = file.write(data)
            self._position += written
            data = data[written:]
        self._is_line_cut = False

    def _notify(self, event: Event) -> None:
        for follower in self._followers:
            follower(event)


class _ServerJournal(Journal):
    def __init__(self, whole: Journal, server: str) -> None:
        super().__init__(whole.path)
        self._whole, self.server = whole, server

    def follow(self, follower: Callable[[Event], object]) -> None:
        def follow_own(event: Event) -> None:
            if event.server == self.server:
                follower(event)

        self._whole.follow(follow_own)

    def write(self, event: Event) -> None:
        event.server = self.server
        self._whole.write(event)

    def locked(self) -> contextlib.AbstractContextManager[None]:
        return self._whole.locked()
