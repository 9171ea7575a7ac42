"""Asks the sources of answers in their order, and makes a miss of what none can answer."""

import asyncio
import itertools
from collections.abc import Callable, Iterable
from typing import Any

import msgspec

from mcp_replay.errors import CallbackError, NotGeneratedError
from mcp_replay.protocol import names
from mcp_replay.protocol.exchange import STOPPED, Ending, Exchange, Reply, answer
from mcp_replay.protocol.message import Message, error_response, result_response
from mcp_replay.protocol.taps import StartedReply
from mcp_replay.protocol.tools import text_result
from mcp_replay.replay.answerers import Answerer, answer_by_default, refuse_as_http
from mcp_replay.replay.context import Context
from mcp_replay.replay.cursor import Candidates, Cursor, Found
from mcp_replay.replay.eras.requests import EraRequests
from mcp_replay.replay.eras.translation import in_era
from mcp_replay.replay.loaded import LoadedCassette
from mcp_replay.replay.matching.effects import DATA_METHODS
from mcp_replay.replay.misses import Miss
from mcp_replay.replay.playback import Playback
from mcp_replay.replay.recording import Recording
from mcp_replay.replay.refusals import for_capabilities
from mcp_replay.replay.waiting import OVER, Held, WaitingRequests, may_be_under_way
from mcp_replay.utils.terminal import shorten

_WHY_NOT_LIVE = (
    "only a read goes to the live server, and a tool is one only if it has readOnlyHint "
    "or is named as read-only"
)


class _Attempt(msgspec.Struct):
    """What the answerers have learned about the request that is being answered."""

    overtakers: list[Recording]
    deadline: float | None = None  # Set if it has been held before.
    is_held: bool = False
    refused: Found | None = None  # Its recording, which does not fit the state.
    unsent: Recording | None = None  # The write that keeps it from the live server.
    not_generated: str = ""  # Why not.


class Answering:
    """Answers the requests of one connection. `play` starts the playback of a recording."""

    def __init__(
        self,
        loaded: LoadedCassette,
        era_requests: EraRequests,
        live: Answerer | None,
        play: Callable[[Recording, Exchange, Reply, Context], None],
        *,
        is_http: bool,
    ) -> None:
        self._loaded, self._live, self._play, self._is_http = loaded, live, play, is_http
        self.cursor = Cursor(loaded)
        self._waiting = WaitingRequests(self._try_again, loaded.waiting)
        self._attempt = _Attempt([])
        self._answerers: list[Answerer] = [
            self._refuse_if_malformed,
            self._answer_probe,
            self._answer_from_cassette,
            answer_by_default,
            era_requests,
            self._answer_from_near_match,
            self._answer_live,
            self._answer_by_generating,
            self._answer_with_miss,
        ]

    def answer(self, exchange: Exchange, reply: Reply, context: Context) -> None:
        if exchange.method == names.PROBE and self.cursor.may_start_again():
            self.cursor.conclude()
            self.cursor = Cursor(self._loaded)
        overtakers = self.cursor.arrive(exchange.message) if exchange.message else []
        if exchange.source == "written":
            self.cursor.note_other_answer(exchange, context)
            self._count(exchange)
        else:
            self._answer(exchange, reply, context, _Attempt(overtakers))

    def reconsider(self, playback: Playback, difference: str) -> bool:
        """Go on with a recording that has the client's reply, or miss. False to do neither."""
        loaded, played, (exchange, context) = self._loaded, playback.recording, playback.asked
        other = self.cursor.retake(played, exchange, context, playback.could_go_on_as)
        if other is not None:
            playback.go_on_as(other)
        elif loaded.allows_inexact:
            return False
        else:
            miss = loaded.explainer.unfit(played, [difference, loaded.explainer.leniency_advice])
            playback.fail(self._refusal(miss, exchange, context, is_recorded=True))
        return True

    def abandon(self, exchange: Exchange) -> None:
        if exchange in self._waiting.held:
            self._loaded.reports.miss(self._waiting.release(exchange).miss)

    def cancel(self, key: bytes | None) -> None:
        self._stop_waiting([e for e in self._waiting.held if key in e.request_keys], STOPPED)

    def close(self) -> None:
        """No write can come now, so no request need wait for one."""
        self._waiting.give_up()

    def end(self, ending: Ending) -> None:
        self._stop_waiting(list(self._waiting.held), ending)
        self.cursor.conclude()
        # These are reference cycles. Without them, the connection is freed at once.
        del self._answerers, self._play, self._waiting.retry

    def _answer(
        self, exchange: Exchange, reply: Reply, context: Context, attempt: _Attempt
    ) -> None:
        self._attempt, exchange.source = attempt, "recorded"
        for answerer in self._answerers:
            if answerer(exchange, reply, context):
                break
        if not attempt.is_held:
            self._count(exchange)

    def _count(self, exchange: Exchange) -> None:
        if exchange.method in names.CALL_METHODS:
            self._loaded.sources[exchange.source] += 1
        if exchange.method == "tools/call":
            for waiting in self._loaded.waiting:
                asyncio.get_running_loop().call_soon(waiting.try_again)

    def _try_again(self, held: Held) -> None:
        self._answer(held.exchange, held.reply, held.context, _Attempt([], held.deadline))

    def _stop_waiting(self, exchanges: list[Exchange], ending: Ending) -> None:
        for exchange in exchanges:
            held = self._waiting.release(exchange)
            self._loaded.reports.miss(held.miss)
            held.reply.finish(ending)

    def _refuse_if_malformed(self, exchange: Exchange, reply: Reply, context: Context) -> bool:
        loaded, request = self._loaded, exchange.message
        if request is None or not loaded.openings.judges_as_stateless(request, context):
            return False
        refusal = loaded.refusals.of(request, exchange.http)
        if refusal is None:
            return False
        found = self.cursor.select(self.cursor.find(exchange, context), exchange, context.era, [])
        if found is not None and found.pick.recording.rejection:
            return False  # The server's own words come next.
        if not self._answer_live(exchange, reply, context):
            loaded.refusals.send(refusal, exchange, reply)
        return True

    def _answer_probe(self, exchange: Exchange, reply: Reply, context: Context) -> bool:
        if exchange.method != names.PROBE or not self._loaded.openings.answers_probe():
            return False
        assert exchange.message is not None
        answer(reply, self._loaded.openings.answer(exchange.message))
        return True

    def _answer_from_cassette(self, exchange: Exchange, reply: Reply, context: Context) -> bool:
        return self._answer_from(self.cursor.find(exchange, context), exchange, reply, context)

    def _answer_from_near_match(self, exchange: Exchange, reply: Reply, context: Context) -> bool:
        if self._attempt.refused is not None:
            return False
        try:
            nearest = list(itertools.islice(self.cursor.find_near(exchange, context), 1))
        except CallbackError as error:
            miss = Miss("the match function failed", [str(error)])
            answer(reply, self._refusal(miss, exchange, context))
            return True
        return bool(nearest) and self._answer_from(nearest, exchange, reply, context)

    def _answer_from(
        self, candidates: Iterable[Candidates], exchange: Exchange, reply: Reply, context: Context
    ) -> bool:
        cursor, attempt = self.cursor, self._attempt
        found = cursor.select(candidates, exchange, context.era, attempt.overtakers)
        if found is None:
            return False
        if refuse_as_http(found.pick.recording, exchange, reply, context):
            return True
        if refusal := for_capabilities(found.pick.recording, context):
            self._loaded.refusals.send(refusal, exchange, reply)
        elif miss := cursor.breach_of_order(found, context.era):
            answer(reply, self._refusal(miss, exchange, context))
        elif found.pick.mismatches and not self._loaded.allows_inexact:
            attempt.refused = found
            return self._hold(found, exchange, reply, context)
        else:
            exchange.source = "near" if found.among.is_near else "recorded"
            self._play(cursor.take(found, exchange, context.era), exchange, reply, context)
        return True

    def _hold(self, found: Found, exchange: Exchange, reply: Reply, context: Context) -> bool:
        """Let the request wait for the writes that it lacks, if they may be on their way."""
        history, attempt = self.cursor.history, self._attempt
        awaited = found.pick.mismatches[0].write
        if attempt.deadline == OVER:
            history.awaited.add(awaited)
        if awaited in history.awaited or not may_be_under_way(found.pick):
            return False
        if attempt.deadline is None and not self._is_http:
            reply = StartedReply(reply)  # On HTTP+SSE, the next POST may wait for this one.
        miss = self._loaded.state_explainer.miss(found.pick)
        self._waiting.hold(Held(exchange, reply, context, miss, attempt.deadline))
        attempt.is_held = True
        return True

    def _answer_live(self, exchange: Exchange, reply: Reply, context: Context) -> bool:
        if self._live is None:
            return False
        loaded, history = self._loaded, self.cursor.history
        needs_state = exchange.method in DATA_METHODS or self._attempt.refused
        unsent = history.replayed_write if needs_state else None
        if unsent is not None and not loaded.allows_inexact:
            self._attempt.unsent = unsent
            return False
        if unsent is not None:
            exchange.warning = loaded.state_explainer.unsent(unsent)
        elif needs_state:
            exchange.warning = loaded.state_explainer.unsent_guess(history)
        if not self._live(exchange, reply, context):
            exchange.warning = ""
            return False
        if exchange.message is not None and loaded.may_write(exchange.message):
            history.live_write = history.live_write or shorten(exchange.message.label, 200)
        return True

    def _answer_by_generating(self, exchange: Exchange, reply: Reply, context: Context) -> bool:
        loaded, request = self._loaded, exchange.message
        if loaded.generator is None or exchange.method != "tools/call":
            return False
        if request is None or request.kind != "request":
            return False
        try:
            result = loaded.generator.result_for(request)
        except NotGeneratedError as error:
            self._attempt.not_generated = f"nothing was generated: {error}"
            return False
        exchange.source = "generated"
        self.cursor.note_other_answer(exchange, context)
        loaded.reports.inexact(exchange, f"generated answer to {shorten(request.label, 200)}")
        answer(reply, self._made_up(request, result, context))
        return True

    def _made_up(self, request: Message, result: dict[str, Any], context: Context) -> Message:
        server_info = self._loaded.openings.server_info
        return result_response(request.id, in_era(result, request.method, context.era, server_info))

    def _answer_with_miss(self, exchange: Exchange, reply: Reply, context: Context) -> bool:
        request = exchange.message
        assert request is not None  # A GET or DELETE always has a default answer.
        attempt, explainer = self._attempt, self._loaded.state_explainer
        if attempt.refused is not None:
            miss = explainer.miss(attempt.refused.pick)
        else:
            miss = self.cursor.explain(exchange, request, context)
        if attempt.unsent is not None:
            added = explainer.kept_from_live(attempt.unsent)
            miss.details.extend(each for each in added if each not in miss.details)
        elif attempt.not_generated:
            miss.details.append(attempt.not_generated)
        elif self._loaded.config.on_miss == "live":
            miss.details.append(_WHY_NOT_LIVE)
        is_recorded = attempt.refused is not None
        is_told_to_go_on = self._loaded.config.on_miss == "tool-error"
        if self._loaded.may_write(request) and not is_told_to_go_on:
            self.cursor.history.missed_writes.add(request)
        answer(reply, self._refusal(miss, exchange, context, is_recorded=is_recorded))
        return True

    def _refusal(
        self, miss: Miss, exchange: Exchange, context: Context, *, is_recorded: bool = False
    ) -> Message:
        """Report the miss. Returns the answer that tells the client of it."""
        loaded, request = self._loaded, exchange.message
        exchange.source = "miss"
        assert request is not None
        loaded.reports.miss(miss)
        if loaded.config.on_miss == "tool-error" and request.method == "tools/call" and request.id:
            if is_recorded:
                text = f"This call has no recorded answer at this point: {miss.details[1]}"
            else:
                text = loaded.explainer.for_a_model(request)
            result = text_result(loaded.redactor.text(text), is_error=True)
            return self._made_up(request, result, context)
        code = names.MISS if request.kind == "request" else names.PARSE_ERROR
        return error_response(request.id, code, loaded.redactor.text(f"mcp-replay: {miss.text}"))
