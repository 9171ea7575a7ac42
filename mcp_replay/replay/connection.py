"""Routes a client's messages to the recordings and other answerers that handle them."""

import asyncio
import itertools

from mcp_replay.cassette.reader import RecordedSession
from mcp_replay.protocol import names
from mcp_replay.protocol.eras import Era, cancelled_by
from mcp_replay.protocol.exchange import CLOSED, STOPPED, Client, Ending, Exchange, Reply, answer
from mcp_replay.protocol.http import RESUME_HEADER
from mcp_replay.protocol.message import Message
from mcp_replay.replay.answerers import Answerer
from mcp_replay.replay.answering import Answering
from mcp_replay.replay.batches import send_members
from mcp_replay.replay.context import UNINITIALIZED, Context, context_of
from mcp_replay.replay.cursor import Cursor
from mcp_replay.replay.eras.requests import EraRequests
from mcp_replay.replay.loaded import LoadedCassette
from mcp_replay.replay.playback import Playback
from mcp_replay.replay.recording import PlaybackStep, Recording
from mcp_replay.utils.recent import Recent

_MOST_REMEMBERED = 1024  # The limit on event ids to resume from, and on unanswered questions.
_FIRST_FRESH_ID = 1_000_000


class Connection:
    """One client's session with the player."""

    def __init__(
        self,
        client: Client,
        loaded: LoadedCassette,
        connections: dict["Connection", None],
        live: Answerer | None,
    ) -> None:
        self.loop = asyncio.get_running_loop()
        self.speed = loaded.config.speed
        self.is_http = client.transport == "http"
        self.client_left = False
        self.warn_inexact = loaded.warn_inexact
        self._client = client
        self._loaded = loaded
        self._era_requests = EraRequests(client, loaded.openings)
        self._answering = Answering(
            loaded, self._era_requests, live, self._play, is_http=self.is_http
        )
        self.reconsider = self._answering.reconsider
        self._connections = connections
        self._context = UNINITIALIZED
        self._recorded_session: RecordedSession | None = None
        self._playbacks: dict[Playback, None] = {}
        self._questions = Recent[bytes, Playback](_MOST_REMEMBERED)
        self._used_ids: set[bytes] = set()
        self._fresh_ids = itertools.count(_FIRST_FRESH_ID)
        self._marks = Recent[str, tuple[Playback, int]](_MOST_REMEMBERED)
        connections[self] = None

    def send(self, exchange: Exchange, reply: Reply) -> None:
        message = exchange.message
        if self not in self._connections:
            reply.finish(STOPPED)
        elif message is None:
            if not self._resume(exchange, reply):
                self._replay(exchange, reply)
        elif message.kind == "response" and (message.id_key in self._questions or message.is_json):
            # Any other may be a request that was cut short before its method.
            answer(reply)
            if playback := self._questions.pop(message.id_key, None):
                playback.answered(message)
        elif message.kind == "batch":
            self._replay_batch(exchange, message, reply)
        else:
            self._replay(exchange, reply)
            if message.method == names.CANCELLED:
                self._cancel(cancelled_by(exchange))

    def abandon(self, exchange: Exchange) -> None:
        self._era_requests.abandon(exchange)
        self._answering.abandon(exchange)
        for playback in [playback for playback in self._playbacks if playback.exchange is exchange]:
            playback.abandon()

    def close(self) -> None:
        self._answering.close()
        self.client_left = True
        for playback in list(self._playbacks):
            playback.notice_client_left()
        if not self._playbacks:
            self.end(CLOSED)

    def stop(self) -> None:
        self.end(STOPPED)

    def congestion(self) -> asyncio.Future[None] | None:
        return None if self.is_http else self._client.congestion()

    def rewind(self) -> None:
        self._answering.cursor = Cursor(self._loaded)

    def ask(self, playback: Playback, question: Message) -> Message:
        """Register a question. It gets a new id if its recorded one was used in this session."""
        if question.id_key in self._used_ids:
            question = question.with_id(b"%d" % next(self._fresh_ids))
        else:
            self._used_ids.add(question.id_key)
        if forgotten := self._questions.add(question.id_key, playback):
            forgotten.halt(STOPPED)
        return question

    def mark(self, playback: Playback, event_id: str, position: int) -> str:
        """Note where a stream resumes after this event, and return the id to give it."""
        if event_id in self._marks and self._marks[event_id][0] is not playback:
            event_id = f"{event_id}-{next(self._fresh_ids)}"
        self._marks.add(event_id, (playback, position))
        return event_id

    def announce(self, message: Message, step: PlaybackStep) -> None:
        if step.audience is None:
            return self._client.send(message, step.sse)
        for connection in list(self._connections):
            if connection._recorded_session is step.audience:
                connection._client.send(message, step.sse)
        return None

    def deliver(self, cause: Recording, step: PlaybackStep) -> None:
        target = step.target
        assert target is not None
        audience = [self] if target.session is cause.session else self._connections
        playbacks = [playback for connection in audience for playback in connection._playbacks]
        targets = {each.target for each in cause.steps}
        for playback in playbacks:
            recording = playback.recording
            if recording is target or (recording.key == target.key and recording not in targets):
                playback.say(step)
                if step.ending or (step.message and step.message.kind == "response"):
                    playback.halt(step.ending or CLOSED)

    def publish(self, change: Message, cause: Recording) -> None:
        era: Era = "handshake" if cause.context.era == "stateless" else "stateless"
        audience = list(self._connections) if self.is_http else [self]
        for connection in audience:
            if (connection._context != UNINITIALIZED) == (era == "handshake"):
                connection._era_requests.publish(change, era)

    def release(self, playback: Playback) -> None:
        self._playbacks.pop(playback, None)
        if self.client_left and not self._playbacks:
            self.end(CLOSED)

    def end(self, ending: Ending) -> None:
        if self not in self._connections:
            return
        del self._connections[self]
        for playback in list(self._playbacks):
            playback.halt(ending)
        self._era_requests.cancel()
        self._answering.end(ending)
        self._client.ended(ending)

    def _replay(self, exchange: Exchange, reply: Reply) -> None:
        context = context_of(exchange, self._context)
        if exchange.method == "initialize" and context.era == "handshake":
            self._context = context
        self._answering.answer(exchange, reply, context)

    def _play(
        self, recording: Recording, exchange: Exchange, reply: Reply, context: Context
    ) -> None:
        if recording.method == "initialize":
            self._recorded_session = recording.session
        playback = Playback(self, recording, exchange, context, reply)
        self._playbacks[playback] = None
        playback.advance()

    def _replay_batch(self, exchange: Exchange, message: Message, reply: Reply) -> None:
        context = context_of(exchange, self._context)
        cursor = self._answering.cursor
        candidates = next(cursor.find(exchange, context), None)
        whole = candidates.preferred[0] if candidates else None
        if whole and (message.request_keys or whole.answer or whole.status >= 300):
            self._answering.answer(exchange, reply, context)
            return
        members = [Exchange(item, exchange.http) for item in message.items]
        found = [next(cursor.find(member, context), None) for member in members]
        as_array = not any(each and each.preferred[0].was_unbatched for each in found)
        send_members(self, exchange, reply, self._loaded.refusals, as_array=as_array)

    def _resume(self, exchange: Exchange, reply: Reply) -> bool:
        last_seen = exchange.http.headers.get(RESUME_HEADER, "") if exchange.http else ""
        if exchange.method != "GET" or last_seen not in self._marks:
            return False
        playback, position = self._marks[last_seen]
        self._playbacks[playback] = None
        playback.resume(exchange, reply, position)
        return True

    def _cancel(self, key: bytes | None) -> None:
        self._era_requests.cancel(key)
        self._answering.cancel(key)
        for playback in list(self._playbacks):
            if playback.request is not None and key in playback.request.request_keys:
                playback.cancel()
