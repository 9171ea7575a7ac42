"""The lines of a cassette. docs/cassettes.md describes them for users."""

from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Raw

from mcp_replay.protocol import rawjson
from mcp_replay.protocol.exchange import Ending, Transport
from mcp_replay.protocol.http import Head, HttpRequest
from mcp_replay.protocol.lines import one_line
from mcp_replay.protocol.message import Message
from mcp_replay.protocol.sse import SseFields
from mcp_replay.protocol.text_patterns import PATTERN_MARK, pattern_in
from mcp_replay.utils.surrogates import with_escapes, with_stand_ins

FORMAT_VERSION = 1
HEADER = b'{"mcp_replay":%d}\n' % FORMAT_VERSION

# Deeper messages are stored as text, so that jq and every Python version can read every line.
MAX_DEPTH = 120

# The note of a line that `import` has made up. If it made up only a part, that follows a colon.
MADE_UP = "made up by import"

Sender = Literal["client", "server"]

_NO_MESSAGE = Raw()
_Pointer = Annotated[str, Meta(pattern=r"\A/")]
_PointerOrPattern = Annotated[str, Meta(pattern=rf"\A(/|{PATTERN_MARK})")]
_HeaderName = Annotated[str, Meta(pattern=r"\A[!#-'*+.0-9A-Z^-z|~-]+\Z")]
_HeaderValue = Annotated[str, Meta(pattern=r"\A[^\x00-\x08\x0a-\x1f\x7f]*\Z")]


class ServerDescription(msgspec.Struct, omit_defaults=True, forbid_unknown_fields=True):
    """The command or URL of the server that a take was recorded from."""

    transport: Transport
    command: list[str] = []
    url: str | None = None
    headers: dict[str, str] = {}
    config: tuple[str, str] | None = None  # What was given to --config, and the server's name.


class TakeSettings(msgspec.Struct, omit_defaults=True, forbid_unknown_fields=True):
    """Options given while recording. No value that may be a secret is among them."""

    ignore: list[_Pointer] = []
    ignore_result: list[_PointerOrPattern] = []
    vars: list[str] = []
    redact_env: list[str] = []
    redact: bool = False  # Whether there were patterns, which may spell the secret itself.
    keep: list[str] = []
    read_only: list[str] = []
    oauth: bool = False  # The client signed in by itself, so challenges are not replayed.
    imported: bool = False  # It is another program's traffic, and stands for any client's.
    test: str = ""  # The test that made the take, in a cassette that tests may share.
    name: str = ""  # The server's name in a folder, if a file cannot have that name.
    position: int = 0  # Its place among the servers of a folder, from 1.
    traits: list[str] = []  # They tell a captured server from another with the same command or URL.

    def __post_init__(self) -> None:
        for each in self.ignore_result:
            pattern_in(each)  # So that a bad one is reported with its line.


class HttpFields(msgspec.Struct, omit_defaults=True, forbid_unknown_fields=True):
    """The HTTP part of an event: a request's method or a response's status, and headers."""

    method: str | None = None
    status: Annotated[int, Meta(ge=200, le=999)] | None = None
    headers: dict[_HeaderName, _HeaderValue] = {}

    def as_request(self) -> HttpRequest:
        return HttpRequest(self.method or "POST", self._lower_case_headers())

    def as_head(self) -> Head:
        return Head(self.status or 200, self._lower_case_headers())

    def _lower_case_headers(self) -> dict[str, str]:
        return {name.lower(): content for name, content in self.headers.items()}


class Line(msgspec.Struct, omit_defaults=True, forbid_unknown_fields=True, gc=False):
    """One line: the header (has `mcp_replay`), a take's start (`recorded`) or an event (`from`)."""

    mcp_replay: int | None = None
    take: str = ""
    recorded: str | None = None
    server: ServerDescription | None = None
    settings: TakeSettings | None = None
    session: int = 0
    t: Annotated[float, Meta(ge=0)] = 0.0
    sender: Sender | None = msgspec.field(default=None, name="from")
    exchange: int | None = None
    http: HttpFields | None = None
    sse: SseFields | None = None
    end: Ending | None = None
    message: Raw = _NO_MESSAGE
    text: str | None = None
    base64: bytes | None = None
    note: Any = None

    def hold(self, message: Message) -> None:
        """Embed the message as JSON, or failing that as text, or failing that as base64."""
        self.message, self.text, self.base64 = _NO_MESSAGE, None, None
        if message.is_json and not rawjson.is_deeper_than(message.raw, MAX_DEPTH):
            self.message = Raw(one_line(message.raw.strip()).replace(b"\r", b" "))
            return
        try:
            self.text = message.raw.decode()
        except UnicodeDecodeError:
            self.base64 = message.raw

    def held(self) -> Message | None:
        if self.message:
            return Message(bytes(self.message))
        if self.text is not None:
            return Message(self.text.encode())
        return None if self.base64 is None else Message(self.base64)


_LINE = msgspec.json.Decoder(Line)


def decode_line(raw: bytes) -> Line:
    try:
        return _LINE.decode(raw)
    except msgspec.DecodeError:
        line = _LINE.decode(with_stand_ins(raw))
    line.message = Raw(with_escapes(bytes(line.message))) if line.message else _NO_MESSAGE
    return line
