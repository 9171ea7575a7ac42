"""`--share-session`: clients that come one after another all get the same server session."""

import asyncio

from mcp_replay.protocol import names
from mcp_replay.protocol.exchange import (
    CLOSED,
    Client,
    Ending,
    Exchange,
    Reply,
    Session,
    Source,
    Transport,
    answer,
)
from mcp_replay.protocol.message import Message
from mcp_replay.protocol.sse import SseFields
from mcp_replay.protocol.taps import ReplyTap, SessionTap


class SharedSession:
    """A session that the first client opens. Unprompted messages go to the newest client."""

    transport: Transport = "http"

    def __init__(self, source: Source) -> None:
        self.headers: dict[str, str] = {}
        self._source = source
        self._session: Session | None = None
        self._is_over = asyncio.Event()
        self._members: dict[Session, Client] = {}
        self._initialize_answer: Message | None = None
        self._is_initialized = False

    def __call__(self, client: Client) -> Session:
        if self._session is None:
            self._is_over.clear()
            self._session = self._source(self)
        member = SessionTap(self._session, on_send=self._reply_for)
        member.close = member.stop = lambda: self._release(member, CLOSED)
        self._members[member] = client
        return member

    def _reply_for(self, exchange: Exchange, reply: Reply) -> Reply | None:
        if exchange.message is not None and exchange.method == "initialize":
            if self._initialize_answer is None:
                return ReplyTap(reply, on_message=self._note_initialize_answer)
            answer(reply, self._initialize_answer.with_id(exchange.message.id))
            return None
        if exchange.method == names.INITIALIZED:
            if self._is_initialized:
                answer(reply)
                return None
            self._is_initialized = True
        return reply

    def _release(self, member: Session, ending: Ending) -> None:
        if client := self._members.pop(member, None):
            client.ended(ending)

    async def aclose(self) -> None:
        if self._session is not None:
            self._session.stop()
            await self._is_over.wait()

    def send(self, message: Message | None, event: SseFields | None = None) -> None:
        if self._members:
            next(reversed(self._members.values())).send(message, event)

    def congestion(self) -> None:
        return None

    def ended(self, ending: Ending) -> None:
        self._session, self._initialize_answer, self._is_initialized = None, None, False
        self._is_over.set()
        for member in list(self._members):
            self._release(member, ending)

    def _note_initialize_answer(self, message: Message) -> None:
        if message.kind == "response" and not message.is_error:
            self._initialize_answer = message
