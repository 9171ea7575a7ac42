"""The pipeline stage that applies fault rules to the exchanges between listener and source."""

import asyncio
import functools
from collections.abc import Callable, Sequence

from mcp_replay.faults import declarations, firing
from mcp_replay.faults.call import FaultedCall, HeldReply, SessionState, SharedState
from mcp_replay.faults.counters import Counters
from mcp_replay.faults.scenario.format import Rule, ScenarioSource
from mcp_replay.faults.scenario.loading import load_scenario
from mcp_replay.faults.scenario.triggers import is_for_server, matches_any_part
from mcp_replay.faults.server.fault import ServerFault
from mcp_replay.journal import Journal
from mcp_replay.protocol import names
from mcp_replay.protocol.eras import cancelled_by
from mcp_replay.protocol.exchange import (
    STOPPED,
    Client,
    Ending,
    Exchange,
    Reply,
    Session,
    Source,
    answer,
)
from mcp_replay.protocol.http import MOVED, RESUME_HEADER
from mcp_replay.protocol.made_up_tasks import with_tasks
from mcp_replay.protocol.message import Message
from mcp_replay.protocol.rawjson import as_list, as_object
from mcp_replay.protocol.taps import ChangedReply, ClientTap, ReplyTap


class FaultInjector:
    """The faults of one process. `on_stdio` is None if it has clients of both sorts."""

    def __init__(
        self, sources: Sequence[ScenarioSource], journal: Journal, *, on_stdio: bool | None
    ) -> None:
        self.journal = journal
        self.counters = Counters(list(map(load_scenario, sources)), journal)
        self.counters.resume()
        for rule in self.counters.rules:
            if on_stdio and "stdio" not in rule.fault.transports:
                reason = rule.fault.misfit("stdio", None)
                self.counters.note_objection(rule, f"{reason}. Use --port")
            elif on_stdio is False and rule.fault.transports == ("stdio",):
                self.counters.note_objection(rule, "it needs stdio. Leave out --port")

    def may_have_restarted(self) -> bool:
        """Whether a fault may have ended an earlier stdio process of the same client."""
        rules = self.counters.rules
        if self.journal.path is None:
            return any(each.fault.may_end_connection("stdio") for each in rules)
        fired = [each.fault for each in set(rules) - self.counters.unfired().keys()]
        return any(each.is_harmful() or each.delay() > 0 for each in fired)

    def before(self, source: Source, shared: SharedState) -> Source:
        return functools.partial(FaultySession, source, self.counters, shared)


class FaultySession:
    def __init__(
        self, source: Source, counters: Counters, shared: SharedState, client: Client
    ) -> None:
        self._counters = counters
        self._shared = shared
        self._client = client
        self._state = SessionState(shared, client, self._drop, self._close_streams)
        self._open: dict[Exchange, tuple[FaultedCall, Rule]] = {}
        self._tasks: dict[FaultedCall, asyncio.Task[None]] = {}
        self._streams: dict[Exchange, Reply] = {}
        self._source_ending: Ending | None = None
        self._is_ended = False
        self._session: Session = source(ClientTap(client, on_end=self._on_source_end))
        self.congestion = self._session.congestion

    def send(self, exchange: Exchange, reply: Reply) -> None:
        message = exchange.message
        if self._is_ended or self._source_ending is not None:
            return reply.finish(self._source_ending or STOPPED)
        if message is not None and self._is_for_a_fault(message, cancelled_by(exchange)):
            return answer(reply)
        if exchange.request_keys:
            self._state.requests += 1
        if exchange.method in names.OPENINGS:
            reply = declarations.noting_opening(reply, exchange.method, self._state)
        elif exchange.method == names.LISTEN:
            reply = declarations.noting_subscription(reply, exchange, self._state)
        if follow_up := self._follow_up(exchange):
            exchange.source = "fault"
            if exchange.method == "tools/call":
                self._tell_source(exchange, reaches_server=False)
            return follow_up(FaultedCall(self._state, exchange, reply))
        if matching := self._matching(exchange):
            call = FaultedCall(self._state, exchange, reply)
            applies = functools.partial(firing.applies, call=call, counters=self._counters)
            if chosen := self._counters.choose(matching, applies):
                return self._fire(call, *chosen)
        if exchange.method == "GET":
            reply = ReplyTap(reply, on_end=lambda _: self._streams.pop(exchange, None))
            self._streams[exchange] = reply
        return self._forward(exchange, reply)

    def abandon(self, exchange: Exchange) -> None:
        self._streams.pop(exchange, None)
        self._state.tool_subscriptions.pop(exchange, None)
        if held := self._open.pop(exchange, None):
            held[0].leave()
            self._cancel(held[0])
        if abandon_relayed := self._state.relayed.get(exchange):
            abandon_relayed()
        else:
            self._session.abandon(exchange)

    def close(self) -> None:
        for call, rule in self._open.values():
            if rule.fault.awaits_cancellation and not call.cancelled.is_set():
                self._cancel(call)
        for replied in self._state.pings.values():  # No reply can come now.
            replied.set()
        if self._source_ending is None:
            self._session.close()

    def stop(self) -> None:
        for call in self._tasks:
            self._cancel(call)
        if self._source_ending is None:
            self._session.stop()

    def _matching(self, exchange: Exchange) -> Sequence[Rule]:
        if exchange.http is not None and exchange.http.target.startswith(MOVED):
            return ()  # It was counted before it was redirected.
        method, message = exchange.method, exchange.message
        self._counters.on_request(self._shared.server, method, message)
        return [rule for rule in self._own_rules() if matches_any_part(rule, method, message)]

    def _own_rules(self) -> list[Rule]:
        return [each for each in self._counters.rules if is_for_server(each, self._shared.server)]

    def _fire(self, call: FaultedCall, rule: Rule, count: int) -> None:
        if isinstance(rule.fault, ServerFault):
            firing.relay(rule, call, self._session, self._counters)
            return
        call.seed = f"{rule.seed}/{count}/{rule.fault.kind()}"
        self._open[call.exchange] = call, rule
        postponement = self._shared.postponement
        if postponement and rule.fault.is_harmful(call.era):
            asyncio.get_running_loop().call_later(postponement, self._apply, call, rule)
        else:
            self._apply(call, rule)

    def _apply(self, call: FaultedCall, rule: Rule) -> None:
        if call.is_finished:  # The client has given up on a postponed call.
            return
        # Whether a correct client may retry. A harmless delay can outlast its timeout.
        disturbs = rule.fault.is_harmful(call.era) or rule.fault.delay() > 0
        if not rule.fault.reaches_server:
            call.exchange.source = "fault"
            if disturbs:
                self._tell_source(call.exchange, reaches_server=False)
            firing.note(rule, call, self._counters)
            rule.fault.short_circuit(call)
            if call.is_finished:
                self._open.pop(call.exchange, None)
            elif call.transport != "http":
                call.open()  # An HTTP+SSE client's POST is accepted all the same.
            return
        self._tasks[call] = asyncio.create_task(firing.alter(rule, call, self._counters))
        self._tasks[call].add_done_callback(lambda _: self._on_task_done(call))
        self._forward(call.exchange, HeldReply(call, hides_event_ids=rule.fault.loses_answer))
        if disturbs:
            self._tell_source(call.exchange, reaches_server=True)

    def _tell_source(self, exchange: Exchange, *, reaches_server: bool) -> None:
        if self._shared.on_fault is not None:
            self._shared.on_fault(exchange, reaches_server)

    def _forward(self, exchange: Exchange, reply: Reply) -> None:
        method, request = exchange.method, exchange.message
        if request is not None and method in names.OPENINGS:
            faults = [rule.fault for rule in self._own_rules()]
            reply = declarations.with_capabilities(reply, request, faults)
        elif method == "tools/list":
            reply = declarations.with_changed_tools(reply, self._shared)
        elif method == "tasks/list" and self._shared.tasks:
            reply = ChangedReply(reply, lambda listing: with_tasks(listing, self._shared.tasks))
        elif request is not None and method == "logging/setLevel":
            self._state.log_level = request.param("level")
        self._session.send(exchange, reply)

    def _is_for_a_fault(self, message: Message, key: bytes | None) -> bool:
        """Whether the server must not get it: it answers our ping, or a fault waits for it."""
        if message.kind == "response" and message.id_key in self._state.pings:
            self._state.pings.pop(message.id_key).set()
            return True
        if key is None:
            return False
        subscriptions = self._state.tool_subscriptions
        for exchange in [each for each in subscriptions if key in each.request_keys]:
            del subscriptions[exchange]
        for call, rule in [each for each in self._open.values() if each[0].request.id_key == key]:
            call.cancelled.set()
            if rule.fault.awaits_cancellation:
                return True
            self._cancel(call)
            if call.transport != "http":  # Over HTTP, the client has yet to close the response.
                del self._open[call.exchange]
                call.leave()
        return False

    def _follow_up(self, exchange: Exchange) -> Callable[[FaultedCall], None] | None:
        http, message, follow_ups = exchange.http, exchange.message, self._shared.follow_ups
        if http and http.session_id in self._shared.expired_sessions:
            return self._shared.expired_sessions[http.session_id]
        if not follow_ups:
            return None
        if message is None:
            return follow_ups.get(http.headers.get(RESUME_HEADER, "")) if http else None
        added = follow_ups.get(message.label)
        if added and message.method in names.CALL_METHODS:
            return added  # A fault has added that tool or resource.
        token = _follow_up_token(message)
        return follow_ups.get(token) if isinstance(token, str) else None

    def _cancel(self, call: FaultedCall) -> None:
        if call in self._tasks:
            # Deferred, so that a task which has not started yet still records that it did not fire.
            asyncio.get_running_loop().call_soon(self._tasks[call].cancel)

    def _close_streams(self) -> None:
        for exchange, reply in list(self._streams.items()):
            self._session.abandon(exchange)
            reply.finish(STOPPED)

    def _drop(self, ending: Ending) -> None:
        self._is_ended = True
        self._client.ended(ending)
        self.stop()

    def _on_task_done(self, call: FaultedCall) -> None:
        task = self._tasks.pop(call)
        if call.is_finished:
            self._open.pop(call.exchange, None)
        if not task.cancelled():
            task.result()  # Re-raises a bug in a fault, which ends the run.
        self._end_if_idle()

    def _on_source_end(self, ending: Ending) -> None:
        self._source_ending = ending
        self.close()
        self._end_if_idle()

    def _end_if_idle(self) -> None:
        if self._source_ending is None or self._tasks or self._is_ended:
            return
        self._is_ended = True
        for call, _ in list(self._open.values()):
            call.finish(self._source_ending if self._source_ending.is_failure else STOPPED)
        self._client.ended(self._source_ending)


def _follow_up_token(request: Message) -> object:
    params = as_object(request.params())
    if request.method == "initialize" or params.get("cursor") == "":
        return request.method
    watched = as_list(as_object(params.get("notifications")).get("taskIds"))
    tokens = params.get("cursor"), params.get("requestState"), params.get("taskId"), *watched[-1:]
    return next(filter(None, tokens), None)
