"""Sends the members of a batch one by one, and gathers their replies into one."""

from mcp_replay.protocol.exchange import CLOSED, Ending, Exchange, Reply, Session
from mcp_replay.protocol.http import Head
from mcp_replay.protocol.message import Message, batch
from mcp_replay.protocol.sse import SseFields
from mcp_replay.replay.refusals import Refusals


def send_members(
    session: Session, exchange: Exchange, reply: Reply, refusals: Refusals, *, as_array: bool
) -> None:
    """A stateless batch is refused instead, since each member alone would pass."""
    assert exchange.message is not None
    if refusal := refusals.of(exchange.message, exchange.http):
        refusals.send(refusal, exchange, reply)
        return
    gathered = _BatchReply(reply, len(exchange.message.items), as_array=as_array)
    for item in exchange.message.items:
        session.send(Exchange(item, exchange.http), gathered)


class _BatchReply:
    """A `Reply` that all members of a batch share. It ends when the last member has."""

    def __init__(self, reply: Reply, members: int, *, as_array: bool) -> None:
        self._reply, self.congestion = reply, reply.congestion
        self._unfinished = members
        self._as_array = as_array
        self._head: Head | None = None
        self._is_started = False
        self._answers: list[Message] = []
        self._ending = CLOSED

    def start(self, head: Head | None) -> None:
        if self._head is None and head is not None and head.status == 200:
            self._head = head

    def send(self, message: Message | None, event: SseFields | None = None) -> None:
        is_stream = self._head is None or self._head.is_stream
        if message and message.kind == "response" and (self._as_array or not is_stream):
            self._answers.append(message)
        elif is_stream:
            self._start()
            self._reply.send(message, event)

    def finish(self, ending: Ending) -> None:
        self._unfinished -= 1
        self._ending = self._ending if ending == CLOSED else ending
        if self._unfinished:
            return
        self._start()
        if self._answers:
            self._reply.send(batch(self._answers))
        self._reply.finish(self._ending)

    def _start(self) -> None:
        if not self._is_started:
            self._is_started = True
            self._reply.start(self._head)
