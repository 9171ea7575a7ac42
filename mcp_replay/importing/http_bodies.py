"""The messages in the body of a saved HTTP response."""

import re
from dataclasses import dataclass, field

from mcp_replay.importing.events import HttpCall
from mcp_replay.protocol.http import EVENT_STREAM, Head
from mcp_replay.protocol.message import Message
from mcp_replay.protocol.sse import SseParser

_ALWAYS_SENT = ("content-type", "content-length", "transfer-encoding", "date")  # One, at least.


@dataclass(slots=True)
class ResponseBody:
    """One message, or those of an event stream."""

    messages: list[Message] = field(default_factory=list)
    endpoint: str | None = None  # Where an HTTP+SSE client is to send its messages.
    is_cut: bool = False  # The stream ends inside a message.


def unsaved_type_of(call: HttpCall) -> str:
    """The type that the body shows, if the file lacks the headers. A client needs one."""
    if not call.response_body or not call.response_headers.keys().isdisjoint(_ALWAYS_SENT):
        return ""
    if re.match(rb"\s*(?:event|data|id|retry)?:", call.response_body):
        return EVENT_STREAM
    return "application/json" if Message(call.response_body).is_json else ""


def response_body_of(call: HttpCall) -> ResponseBody:
    content = call.response_body or b""
    if not Head(call.status, call.response_headers).is_stream:
        return ResponseBody([Message(content)] if content.strip() else [])
    body, parser = ResponseBody(), SseParser(len(content))
    events = list(parser.feed(content))
    # A tool that strips white space takes the end off the last event.
    for last in parser.feed(b"\n\n"):
        body.is_cut = bool(last[1]) and last[0].event != "endpoint" and not Message(last[1]).is_json
        events += [] if body.is_cut else [last]
    for fields, data in events:
        if fields.event == "endpoint":
            body.endpoint = data.decode(errors="replace").strip()
        elif data and fields.event in (None, "", "message") and Message(data).kind != "noise":
            body.messages.append(Message(data))
    return body
