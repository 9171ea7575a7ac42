"""The stage that notes the secrets in traffic which is neither recorded nor logged.

A miss report, a server's stderr or another server's cassette may quote them later.
"""

from mcp_replay.protocol.exchange import Client, Exchange, Reply, Session, Source
from mcp_replay.protocol.message import Message
from mcp_replay.protocol.taps import ClientTap, ReplyTap, SessionTap
from mcp_replay.redaction.redactor import Redactor


class SecretWatch:
    """A source that passes everything on. It skips answers of more than `largest_answer` bytes."""

    def __init__(self, source: Source, redactor: Redactor, *, largest_answer: int) -> None:
        self._source, self._redactor = source, redactor.for_learning()
        self._largest_answer = largest_answer

    def __call__(self, client: Client) -> Session:
        self._redactor.learn_headers(client.headers)
        if self._largest_answer:
            client = ClientTap(client, on_end=client.ended, on_message=self._note_answer)
        return SessionTap(self._source(client), on_send=self._note_request)

    def _note_request(self, exchange: Exchange, reply: Reply) -> Reply:
        if exchange.message is not None:
            self._redactor.learn_later(exchange.message.raw)
        return ReplyTap(reply, on_message=self._note_answer) if self._largest_answer else reply

    def _note_answer(self, message: Message) -> None:
        if len(message.raw) <= self._largest_answer:
            self._redactor.learn_later(message.raw)
