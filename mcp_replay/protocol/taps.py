"""Wrappers that forward messages and report each one to a callback."""

from collections.abc import Callable

from mcp_replay.protocol.exchange import Client, Ending, Exchange, Reply, Session
from mcp_replay.protocol.http import Head
from mcp_replay.protocol.message import Message
from mcp_replay.protocol.sse import SseFields


def _ignore(_: object) -> None:
    pass


class ReplyTap:
    """A `Reply` that calls back with its head, each message and its ending."""

    def __init__(
        self,
        reply: Reply,
        *,
        on_head: Callable[[Head | None], object] = _ignore,
        on_message: Callable[[Message], object] = _ignore,
        on_end: Callable[[Ending], object] = _ignore,
    ) -> None:
        self._reply = reply
        self._on_head, self._on_message, self._on_end = on_head, on_message, on_end
        self.congestion = reply.congestion

    def start(self, head: Head | None) -> None:
        self._on_head(head)
        self._reply.start(head)

    def send(self, message: Message | None, event: SseFields | None = None) -> None:
        if message is not None:
            self._on_message(message)
        self._reply.send(message, event)

    def finish(self, ending: Ending) -> None:
        self._on_end(ending)
        self._reply.finish(ending)


class ClientTap:
    """A `Client` whose `ended` goes only to `on_end`, so that a stage can delay the end."""

    def __init__(
        self,
        client: Client,
        *,
        on_end: Callable[[Ending], None],
        on_message: Callable[[Message], object] = _ignore,
    ) -> None:
        self.transport, self.headers = client.transport, client.headers
        self._client = client
        self._on_message = on_message
        self.ended, self.congestion = on_end, client.congestion

    def send(self, message: Message | None, event: SseFields | None = None) -> None:
        if message is not None:
            self._on_message(message)
        self._client.send(message, event)


class SessionTap:
    """A `Session` whose `on_send` returns each exchange's reply, or None if it has answered."""

    def __init__(
        self, session: Session, *, on_send: Callable[[Exchange, Reply], Reply | None]
    ) -> None:
        self._send, self._on_send = session.send, on_send
        self.abandon, self.congestion = session.abandon, session.congestion
        self.close, self.stop = session.close, session.stop

    def send(self, exchange: Exchange, reply: Reply) -> None:
        tapped = self._on_send(exchange, reply)
        if tapped is not None:
            self._send(exchange, tapped)


class ChangedReply(ReplyTap):
    """Passes everything on, but puts the answer through a function."""

    def __init__(self, reply: Reply, change: Callable[[Message], Message]) -> None:
        super().__init__(reply)
        self._change = change

    def send(self, message: Message | None, event: SseFields | None = None) -> None:
        is_answer = message is not None and message.kind == "response"
        super().send(self._change(message) if message and is_answer else message, event)


class StartedReply(ReplyTap):
    """Starts a reply that needs no HTTP head now, and not when its answer is known."""

    def __init__(self, reply: Reply) -> None:
        super().__init__(reply)
        reply.start(None)

    def start(self, head: Head | None) -> None:
        pass
