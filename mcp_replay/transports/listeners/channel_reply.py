"""Replies on a channel: stdio and HTTP+SSE, which have one stream and no status for a request."""

from mcp_replay.protocol import names
from mcp_replay.protocol.exchange import Client, Ending
from mcp_replay.protocol.http import Head
from mcp_replay.protocol.message import Message, batch, error_response
from mcp_replay.protocol.sse import SseFields
from mcp_replay.utils import logs
from mcp_replay.utils.terminal import shorten


def carries_message(event: SseFields | None) -> bool:
    return event is None or event.event in (None, "", "message")


class ChannelReply:
    """Turns what only HTTP can express into JSON-RPC errors, so that no request is left waiting."""

    __slots__ = ("_body", "_client", "_head", "_request", "_unanswered", "congestion")

    def __init__(self, request: Message, client: Client) -> None:
        self._request = request
        self._client = client
        self.congestion = client.congestion
        self._unanswered = [part for part in request.parts if part.kind == "request"]
        self._head: Head | None = None
        self._body: Message | None = None

    def start(self, head: Head | None) -> None:
        self._head = head

    def send(self, message: Message | None, event: SseFields | None = None) -> None:
        if message is None or not carries_message(event):
            return
        head = self._head
        if head is not None and not head.is_stream and not self._is_addressed(message):
            self._body = self._body or message
            return
        if message.kind == "response" and (not self._request.items or message.id == b"null"):
            self._unanswered = []
        elif self._request.items:
            keys = message.response_keys
            self._unanswered = [part for part in self._unanswered if part.id_key not in keys]
        self._client.send(message)

    def finish(self, ending: Ending) -> None:
        is_refused = self._head is not None and not self._head.is_ok
        if not (self._unanswered or is_refused or ending.how == "failed"):
            return
        if ending.how == "stopped" or (ending.how == "exit" and self._client.transport == "stdio"):
            return
        if self._unanswered:
            errors = [self._error(part, ending) for part in self._unanswered]
            self._client.send(batch(errors) if self._request.items else errors[0])
        elif not self._request.request_keys:
            what = self._request.method or "a message"
            logs.warning(f"{what} was not accepted: {self._describe(ending)}")

    def _is_addressed(self, body: Message) -> bool:
        """Whether the client can tell what this HTTP body answers."""
        if body.method and self._head is not None and self._head.is_open:
            return True
        if self._request.kind == "noise":
            return body.kind == "response"
        return any(key in self._request.request_keys for key in body.response_keys)

    def _error(self, request: Message, ending: Ending) -> Message:
        error = self._body.error() if self._body else {}
        if isinstance(error.get("code"), int) and isinstance(error.get("message"), str):
            return error_response(request.id, error["code"], error["message"], error.get("data"))
        status = self._head.status if self._head else ending.status
        data = {"status": status} if status else None
        text = self._describe(ending)
        if request.method == "initialize" and self._head and status in (404, 405):
            text += ". Check the path of --url, and --transport"
        if self._head is not None:  # Other failures are logged when they end the session.
            logs.warning(f"{shorten(request.label, 200)}: {text}")
        return error_response(request.id, names.RELAY_FAILURE, f"mcp-replay: {text}", data)

    def _describe(self, ending: Ending) -> str:
        if self._head is None or self._head.is_stream or ending.how != "closed":
            return ending.describe()
        body = self._body.excerpt if self._body else ""
        return f"the server answered HTTP {self._head.status} {body}".strip()
