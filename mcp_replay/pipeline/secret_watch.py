"""The stage that notes the secrets in traffic which is neither recorded nor logged.

A miss report, a server's stderr or another server's cassette may quote them later.
"""

from mcp_replay.cassette.redaction.redactor import Redactor
from mcp_replay.protocol.exchange import Client, Exchange, Reply, Session, Source
from mcp_replay.protocol.message import Message
from mcp_replay.protocol.taps import ClientTap, ReplyTap


class SecretWatch:
    """A source that passes everything on. It skips answers of more than `largest_answer` bytes."""

    def __init__(self, source: Source, redactor: Redactor, *, largest_answer: int) -> None:
        self._source, self.redactor = source, redactor.for_learning()
        self.largest_answer = largest_answer

    def __call__(self, client: Client) -> Session:
        self.redactor.learn_headers(client.headers)
        if self.largest_answer:
            client = ClientTap(client, on_end=client.ended, on_message=self.note_answer)
        return _WatchedSession(self, self._source(client))

    def note_answer(self, message: Message) -> None:
        if len(message.raw) <= self.largest_answer:
            self.redactor.learn_later(message.raw)


class _WatchedSession:
    def __init__(self, watch: SecretWatch, session: Session) -> None:
        self._watch, self._send = watch, session.send
        self.abandon, self.congestion = session.abandon, session.congestion
        self.close, self.stop = session.close, session.stop

    def send(self, exchange: Exchange, reply: Reply) -> None:
        watch = self._watch
        if exchange.message is not None:
            watch.redactor.learn_later(exchange.message.raw)
        if watch.largest_answer:
            reply = ReplyTap(reply, on_message=watch.note_answer)
        self._send(exchange, reply)
