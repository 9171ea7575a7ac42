"""What a fault works with: the call that it fires on, and the state of the session around it."""

import asyncio
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from random import Random
from typing import Any

import msgspec

from mcp_replay.protocol import names
from mcp_replay.protocol.distorted import Distorted, Framing, Pieces
from mcp_replay.protocol.eras import era_of
from mcp_replay.protocol.exchange import (
    CLOSED,
    DISCARD,
    Client,
    Ending,
    Exchange,
    ListenerControl,
    Reply,
    Transport,
)
from mcp_replay.protocol.http import (
    EVENT_STREAM,
    SESSION_HEADER,
    STREAM_HEADERS,
    VERSION_HEADER,
    Head,
)
from mcp_replay.protocol.made_up_tasks import MadeUpTask
from mcp_replay.protocol.message import Message
from mcp_replay.protocol.rules.capabilities import declares
from mcp_replay.protocol.sse import SseFields
from mcp_replay.protocol.tools import ToolCatalogue
from mcp_replay.utils.recent import Recent

_MOST_FOLLOW_UPS = 1024

ToolListChange = Callable[[list[Any], bool], None]  # Gets the tools, and whether no page follows.


@dataclass(slots=True)
class SharedState:
    """What faults remember across all sessions."""

    server: str  # Its name, for `when.server`.
    listener: ListenerControl
    tools: ToolCatalogue
    on_server_answer: Callable[[Exchange, Message], None] | None  # Gets the unaltered answer.
    postponement: float  # Seconds by which each fault that is not harmless comes late.
    # Gets each exchange that a fault spoils, and whether the source has had it.
    on_fault: Callable[[Exchange, bool], None] | None = None
    live_transport: Transport | None = None  # The server's, if it is live.
    discover_result: dict[str, Any] | None = None  # As the client got it.
    # What changes each later page of the tool list in place, by a name that prevents repeats.
    tool_list_changes: dict[str, ToolListChange] = field(default_factory=dict)
    # What refuses the requests of a session, by its id.
    expired_sessions: dict[str, Callable[["FaultedCall"], None]] = field(default_factory=dict)
    # Handlers for later requests, by the cursor, request state, task or event id that a fault gave
    # out. `initialize` and an empty cursor are entered under their method.
    follow_ups: Recent[str, Callable[["FaultedCall"], None]] = field(
        default_factory=lambda: Recent(_MOST_FOLLOW_UPS)
    )
    tasks: deque[MadeUpTask] = field(default_factory=lambda: deque(maxlen=_MOST_FOLLOW_UPS))


@dataclass(slots=True)
class SessionState:
    """What faults know about one session, and what they can do to it."""

    shared: SharedState
    client: Client
    drop: Callable[[Ending], None]  # Ends the session for the client, at once.
    close_streams: Callable[[], None]
    initialize_result: dict[str, Any] | None = None  # As the client got it.
    log_level: str | None = None
    requests: int = 0
    pings: dict[bytes, asyncio.Event] = field(default_factory=dict)
    held: list["FaultedCall"] = field(default_factory=list)  # Answers that wait to be reversed.
    # The open `subscriptions/listen` requests for which the server has granted `toolsListChanged`.
    tool_subscriptions: dict[Exchange, Reply] = field(default_factory=dict)
    # For each open request under a fault that is aimed at the server, what abandons it.
    relayed: dict[Exchange, Callable[[], None]] = field(default_factory=dict)
    has_spent_id: bool = False  # A request that we renumbered and gave up may yet be answered.


class FaultedCall:
    """One exchange on which a fault fires. The fault sends the client what it likes through it."""

    def __init__(self, session: SessionState, exchange: Exchange, reply: Reply) -> None:
        loop = asyncio.get_running_loop()
        self.session, self.shared = session, session.shared
        self.exchange = exchange
        self.request = exchange.message or Message(b"")
        self.headers = exchange.http.headers if exchange.http else {}
        self.transport = session.client.transport
        self.era = era_of(exchange)
        self.number = session.requests
        self.began = loop.time()
        self.seed = ""  # Depends only on the rule and its count, so that runs repeat exactly.
        self.cancelled = asyncio.Event()
        self.answer: asyncio.Future[Message | None] = loop.create_future()
        self.head: Head | None = None
        self.answer_event: SseFields | None = None
        self.source_ending = CLOSED
        self.progress: float = 0  # The highest progress value sent to the client.
        self._reply = reply
        self._is_open = False

    @property
    def is_finished(self) -> bool:
        return self._reply is DISCARD

    @property
    def version(self) -> str:
        """The protocol version of a handshake-era session."""
        agreed = (self.session.initialize_result or {}).get("protocolVersion")
        return str(agreed or self.headers.get(VERSION_HEADER, ""))

    @property
    def takes_streams(self) -> bool:
        accepted = self.headers.get("accept", "*").lower()
        return EVENT_STREAM in accepted or "*" in accepted

    def lacks_capability(self, *path: str) -> bool:
        """Whether the client has had an opening that does not declare it."""
        is_stateless = self.era == "stateless"
        opening = self.shared.discover_result if is_stateless else self.session.initialize_result
        return opening is not None and not declares(opening.get("capabilities"), *path)

    def random(self) -> Random:
        return Random(self.seed)

    def token(self, purpose: str) -> str:
        """An id or cursor that no server and no other firing uses."""
        # Hex digits would look like a secret, and the scanner for those takes long to load.
        return f"mcp-replay-{purpose}-{self.random().getrandbits(48)}"

    def open(self, *, as_stream: bool = False) -> None:
        if self._is_open:
            return
        self._is_open, head = True, self.head
        if as_stream and self.transport == "http":
            headers = head.headers if head else {}
            if head is None and self.request.method == "initialize":
                headers = {SESSION_HEADER: ""}
            head = Head(200, headers | STREAM_HEADERS)
        self._reply.start(head)

    def send(self, message: Message | None, event: SseFields | None = None) -> None:
        self.open()
        if message is not None and message.method == names.PROGRESS:
            told = message.param("progress")
            self.progress = max(self.progress, told if isinstance(told, int | float) else 0)
        if self.head is not None and self.head.is_open and type(message) is Message:
            is_ended = message.kind == "noise" or message.raw.endswith(b"\n")
            message = message if is_ended else Message(message.raw + b"\n")
        self._reply.send(message, event)

    def send_answer(self, message: Message) -> None:
        self.send(message, self.answer_event)

    def send_as(self, answer: Message, render: Callable[[Framing], Pieces]) -> None:
        """Send the bytes and pauses that `render` yields, instead of the answer."""
        self.send_answer(Distorted(answer, render))

    def send_bytes(self, answer: Message, raw: bytes) -> None:
        self.send_as(answer, lambda framing: [framing.around(raw)])

    def reply_with(self, message: Message | None, head: Head | None = None) -> None:
        """Send a complete reply instead of the server's, and finish the call."""
        self.head = head
        self.open()
        if message is not None:
            self.send(message)
        self.finish()

    def refuse(self, status: int, body: bytes, headers: dict[str, str]) -> None:
        self.reply_with(Message(body) if body else None, Head(status, headers, is_forced=True))

    def finish(self, ending: Ending = CLOSED) -> None:
        if ending == CLOSED or self.head is not None:
            self.open()
        self.leave().finish(ending)

    def leave(self) -> Reply:
        """Detach and return the reply, so that nothing more reaches the client."""
        reply, self._reply = self._reply, DISCARD
        return reply

    def congestion(self) -> asyncio.Future[None] | None:
        return self._reply.congestion()


class HeldReply:
    """The reply that the source is given: it holds the answer back, and passes on the rest."""

    def __init__(self, call: FaultedCall, *, hides_event_ids: bool) -> None:
        self._call = call
        self._hides_event_ids = hides_event_ids
        self.congestion = call.congestion

    def start(self, head: Head | None) -> None:
        self._call.head = head
        if (head is not None and head.is_stream) or self._call.transport != "http":
            self._call.open()

    def send(self, message: Message | None, event: SseFields | None = None) -> None:
        call = self._call
        if event is not None and self._hides_event_ids:
            event = msgspec.structs.replace(event, id=None, retry=None)
            if message is None:
                return
        if message is not None and message.kind == "response" and not call.answer.done():
            call.answer_event = event
            call.answer.set_result(message)
        else:
            call.send(message, event)

    def finish(self, ending: Ending) -> None:
        if not self._call.answer.done():
            self._call.source_ending = ending
            self._call.answer.set_result(None)
