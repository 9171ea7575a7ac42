"""`new_episodes`: the player answers what it can, and a live server is recorded for the rest."""

import functools
from asyncio import Future
from collections import deque
from collections.abc import Callable

from mcp_replay.errors import McpReplayError
from mcp_replay.protocol import names
from mcp_replay.protocol.exchange import (
    DISCARD,
    STOPPED,
    Client,
    Ending,
    Exchange,
    Reply,
    Session,
    Source,
)
from mcp_replay.protocol.http import SESSION_HEADER, Head
from mcp_replay.protocol.message import Message
from mcp_replay.protocol.sse import SseFields
from mcp_replay.protocol.taps import ClientTap, ReplyTap
from mcp_replay.replay.context import Context
from mcp_replay.replay.player import Player
from mcp_replay.transports.live.server import Server
from mcp_replay.utils import logs
from mcp_replay.utils.terminal import shorten

# These set a session up, so they must be sent to the live server too.
_SETTING_UP = (
    *("initialize", names.INITIALIZED, "notifications/roots/list_changed", "logging/setLevel"),
    *("resources/subscribe", "resources/unsubscribe"),
)
# With `--on-miss live`, only these and the calls of read-only tools go to the live server.
_READING = (
    *(*_SETTING_UP, *names.LIST_ITEMS, names.PROBE, names.LISTEN),
    *("resources/read", "prompts/get", "completion/complete"),
)


def new_episodes(
    player: Player, server: Server, connect: Callable[[], Source], *, only_reads: bool
) -> Source:
    """`connect` returns the live server behind a recorder. It is called at the first miss."""

    def reach() -> Source:
        server.check()
        return connect()

    once = functools.cache(reach)
    return lambda client: _Session(client, player, once, only_reads)


class _Session:
    def __init__(
        self, client: Client, player: Player, reach: Callable[[], Source], only_reads: bool
    ) -> None:
        self._only_reads, self._reports = only_reads, player.loaded.reports
        self._client = client
        self._reach = reach
        self._effects = player.loaded.effects
        self._live: Session | None = None
        self._setting_up: deque[Exchange] = deque()  # Not yet sent to the live server.
        self._waiting: deque[tuple[Exchange, Reply]] = deque()
        self._is_setting_up = self._is_closing = False
        self._sent_live: set[Exchange] = set()
        self._questions: set[bytes] = set()  # The ids of the live server's open questions.
        self._last_sent_live: Exchange | None = None
        self._open_sides = 1
        self._ending: Ending | None = None
        self._replayed = player(ClientTap(client, on_end=self._on_end), self._answer_live)

    def send(self, exchange: Exchange, reply: Reply) -> None:
        message = exchange.message
        if self._live is not None and message is not None and self._is_for_live(message):
            if message.kind != "response":
                return self._queue(exchange, reply)
            self._questions.discard(message.id_key)
            return self._live.send(exchange, _LiveReply(reply, on_message=self._note))
        self._replayed.send(exchange, reply)
        if exchange.method in _SETTING_UP and exchange is not self._last_sent_live:
            self._setting_up.append(Exchange(message))
            self._proceed()
        return None

    def abandon(self, exchange: Exchange) -> None:
        self._waiting = deque(each for each in self._waiting if each[0] is not exchange)
        if self._live is not None and exchange in self._sent_live:
            self._sent_live.remove(exchange)
            self._live.abandon(exchange)
        self._replayed.abandon(exchange)

    def close(self) -> None:
        self._replayed.close()  # First, since it may send on a request that it has held.
        self._is_closing = True
        self._proceed()

    def stop(self) -> None:
        self._replayed.stop()
        if self._live is not None:
            self._live.stop()

    def congestion(self) -> Future[None] | None:
        return self._replayed.congestion() or (self._live.congestion() if self._live else None)

    def _is_for_live(self, message: Message) -> bool:
        if message.kind == "response":
            return message.id_key in self._questions
        key = message.cancelled_key
        return key is not None and any(key in each.request_keys for each in self._sent_live)

    def _answer_live(self, exchange: Exchange, reply: Reply, _: Context) -> bool:
        if self._only_reads and not self._is_read(exchange):
            return False
        if self._live is None:
            try:
                source = self._reach()
            except McpReplayError as error:
                logs.error(f"a new episode cannot be recorded: {error}")
                return False
            self._open_sides += 1
            self._live = source(self._as_channel())
        exchange.source = "live"
        self._note_caveat(exchange)
        self._last_sent_live = exchange
        self._queue(exchange, reply)
        return True

    def _is_read(self, exchange: Exchange) -> bool:
        if exchange.method == "tools/call" and exchange.message is not None:
            return self._effects.tools.is_read_only(exchange.message.target)
        return exchange.method in _READING

    def _note_caveat(self, exchange: Exchange) -> None:
        if exchange.warning:
            self._reports.inexact(exchange, exchange.warning)
        elif self._only_reads and exchange.message is not None:
            label = shorten(exchange.message.label, 200)
            self._reports.inexact(exchange, f"live answer to {label}", is_intended=True)

    def _as_channel(self) -> Client:
        """The client as the live server sees it, without the HTTP session of the player."""
        channel = ClientTap(self._client, on_end=self._on_end, on_message=self._note)
        channel.transport = "stdio" if channel.transport == "http" else channel.transport
        channel.headers = {k: v for k, v in channel.headers.items() if not k.startswith("mcp-")}
        return channel

    def _queue(self, exchange: Exchange, reply: Reply) -> None:
        self._sent_live.add(exchange)
        ended = ReplyTap(reply, on_end=lambda _: self._sent_live.discard(exchange))
        self._waiting.append((exchange, _LiveReply(ended, on_message=self._note)))
        self._proceed()

    def _proceed(self) -> None:
        if self._live is None or self._is_setting_up:
            return
        if self._setting_up:
            self._is_setting_up = True
            self._live.send(self._setting_up.popleft(), ReplyTap(DISCARD, on_end=self._on_set_up))
            return
        while self._waiting:
            self._live.send(*self._waiting.popleft())
        if self._is_closing:
            self._is_closing = False
            self._live.close()

    def _on_set_up(self, _: Ending) -> None:
        self._is_setting_up = False
        self._proceed()

    def _note(self, message: Message) -> None:
        if message.kind == "request":
            self._questions.add(message.id_key)

    def _on_end(self, ending: Ending) -> None:
        """When one side fails, the session ends as a whole."""
        if self._ending is None or (ending.is_failure and not self._ending.is_failure):
            self._ending = ending
        self._open_sides -= 1
        if not self._open_sides:
            while self._waiting:
                self._waiting.popleft()[1].finish(STOPPED)
            self._client.ended(self._ending)
        elif ending.how != "closed":
            self.stop()


class _LiveReply(ReplyTap):
    """Drops the live server's session id and event ids, since the client uses the player's."""

    def start(self, head: Head | None) -> None:
        if head is not None and SESSION_HEADER in head.headers:
            head = Head(head.status, head.headers | {SESSION_HEADER: ""})
        super().start(head)

    def send(self, message: Message | None, event: SseFields | None = None) -> None:
        if message is not None:
            super().send(message)
