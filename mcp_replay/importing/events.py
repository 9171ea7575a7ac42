"""What the module of a format yields. Nothing here is paired or redacted yet."""

from typing import Literal

from msgspec import Struct, field

from mcp_replay.cassette.format import HttpFields, Sender
from mcp_replay.protocol.exchange import Ending, Transport
from mcp_replay.protocol.message import Message
from mcp_replay.protocol.sse import SseFields

# payload: it is MCP, but its content was not saved. damage: it cannot be read.
LeftOutKind = Literal["other", "payload", "damage"]


class SeenServer(Struct, frozen=True):
    """A server, as far as the file tells. Each one gets a cassette."""

    name: str = ""
    transport: Transport = "stdio"
    url: str = ""
    command: tuple[str, ...] = ()


class Seen(Struct, kw_only=True):
    """One message, or the head or the end of a response. They are yielded in their order."""

    place: str  # Such as "line 12", for the report.
    server: SeenServer = SeenServer()
    # Any text that tells the server's connections apart. Each `initialize` also begins a session.
    session: str = ""
    sender: Sender | None = None  # If the file does not say, the method does.
    message: Message | None = None
    # Any text that a request shares with what came back for it. Without it, ids pair the two.
    exchange: str = ""
    t: float | None = None  # In seconds, on any one clock.
    http: HttpFields | None = None
    sse: SseFields | None = None
    end: Ending | None = None
    # Why the exchange must be left out, such as "the file has only a part of the answer".
    # `message` then needs no more than its id, and its method if it is a request.
    loss: str = ""
    made_up: str = ""  # What the message holds and the file does not, such as "the error's code".


class HttpCall(Struct, kw_only=True):
    """An HTTP request to any host, with its response. Shared code finds the MCP in it."""

    place: str
    method: str
    url: str
    request_headers: dict[str, str] = field(default_factory=dict)  # From `headers_from`.
    # A body is without its content encoding. It is None if there was one, and it was not saved.
    request_body: bytes | None = b""
    status: int = 0  # 0 if no response came.
    response_headers: dict[str, str] = field(default_factory=dict)
    response_body: bytes | None = b""
    # When the request was sent, the response began and it ended, on one clock.
    began: float | None = None
    answered: float | None = None
    ended: float | None = None


class LeftOut(Struct):
    """Something in the file that is not imported, and that the user should know about."""

    why: str  # A phrase that is the same for all of its kind. It quotes nothing from the file.
    place: str
    kind: LeftOutKind = "other"


class DroppedHeaders(Struct):
    """Headers that are not kept, but whose secrets a message may repeat."""

    headers: dict[str, str]


TrafficEvent = Seen | HttpCall | LeftOut | DroppedHeaders

NO_ANSWER_SAVED = "the file lacks the content of the answer"
PART_SAVED = "the file has only a part of the message"
