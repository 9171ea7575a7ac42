"""The pipeline stage that gives written answers, in front of a cassette or a live server."""

from dataclasses import dataclass
from typing import Any

from mcp_replay.answers.choosing import WrittenAnswers
from mcp_replay.answers.format import Answer, Form
from mcp_replay.answers.listing_guard import list_tools
from mcp_replay.answers.results import breach_of, message_of
from mcp_replay.errors import CallbackError
from mcp_replay.protocol import names, rawjson
from mcp_replay.protocol.eras import Era, cancelled_by, era_of
from mcp_replay.protocol.exchange import (
    DISCARD,
    STOPPED,
    Client,
    Ending,
    Exchange,
    Reply,
    Session,
    Source,
    answer,
)
from mcp_replay.protocol.message import Message, error_response, request_message
from mcp_replay.protocol.rawjson import as_list, as_object
from mcp_replay.protocol.schemas import defaults_of
from mcp_replay.protocol.taps import ChangedReply, ClientTap
from mcp_replay.protocol.tools import ToolCatalogue
from mcp_replay.replay.batches import send_members
from mcp_replay.replay.eras.translation import in_era
from mcp_replay.replay.misses import Miss
from mcp_replay.replay.refusals import Refusals
from mcp_replay.replay.reports import Reports
from mcp_replay.utils.terminal import shorten
from mcp_replay.utils.threads import in_daemon_thread

_Outcome = tuple[Form, Any] | CallbackError


@dataclass
class AnswerStage:
    """One server's view of the written answers. It is a `Source`."""

    answers: WrittenAnswers
    source: Source
    server: str
    reports: Reports
    tools: ToolCatalogue
    refusals: Refusals
    is_replay: bool  # If so, the source is told of each answer, and does not answer it again.
    has_no_cassette: bool
    shares_answers: bool  # If so, a tool that an answer names may be another server's.
    has_listing: bool = False  # Whether `tools` holds all that the server lists.

    def __call__(self, client: Client) -> Session:
        return _Session(self, client)

    def written_tools(self) -> dict[str, dict[str, Any]]:
        return self.answers.tools_of(self.server, adds_named=self.has_no_cassette)

    def with_written_tools(self, listing: Message, era: Era) -> Message:
        """They go on the last page, and replace any tool of the same name."""
        result, written = listing.result(), self.written_tools()
        listed = as_list(result.get("tools"))
        self.tools.add(listed)
        is_last = not listing.is_error and result.get("nextCursor") is None
        self.has_listing |= is_last
        if era == "stateless":
            self.refusals.tools.add([*listed, *written.values()])
        if not written or listing.is_error:
            return listing
        kept = [each for each in listed if str(as_object(each).get("name")) not in written]
        added = [dict(each) for each in written.values()] if is_last else []
        added = in_era({"tools": added}, "tools/list", era, None)["tools"]
        return listing.with_value(("result", "tools"), rawjson.encode([*kept, *added]))

    def needs_listing(self) -> bool:
        """Whether a call could reach a live server for a name that is mistyped in an answer."""
        return not (self.is_replay or self.has_listing) and self.answers.names_tools(self.server)

    def objection(self) -> str | None:
        """Why no call but those with a written answer may go on to the source.

        A replay harms nothing, and in a folder another server may have the tool. There, only a
        name that is nearly a listed one counts.
        """
        if self.has_no_cassette:
            return None
        if self.needs_listing():
            return "the server did not list its tools, so the names in the answers are unchecked"
        for each in self.answers.unknown_tools(self.server, self.tools.by_name):
            is_shared = self.shares_answers and not each.answer.when.server
            if each.is_mistyped or not (self.is_replay or is_shared):
                return each.text
        return self.answers.unknown_argument(self.server, self.tools)

    def miss(self, exchange: Exchange, miss: Miss) -> Message:
        assert exchange.message is not None
        exchange.source = "miss"
        self.reports.miss(miss)
        text = self.reports.redact(f"mcp-replay: {miss.text}")
        return error_response(exchange.message.id, names.MISS, text)

    def params_of(self, request: Message) -> dict[str, Any]:
        """With the defaults of the arguments that are left out, as the server would see them."""
        params = as_object(request.params())
        if defaults := defaults_of(as_object(self._tool_of(request).get("inputSchema"))):
            params["arguments"] = defaults | as_object(params.get("arguments"))
        return params

    def _tool_of(self, request: Message) -> dict[str, Any]:
        tool = request.target if request.method == "tools/call" else ""
        return self.written_tools().get(tool) or self.tools.by_name.get(tool, {})

    def message_for(self, exchange: Exchange, written: Answer, outcome: _Outcome) -> Message:
        request = exchange.message
        assert request is not None
        name = f"written answer to {shorten(request.label, 200)} ({written.place})"
        if isinstance(outcome, CallbackError):
            return self.miss(exchange, Miss(f"the {name} failed", [str(outcome)]))
        exchange.source = "written"
        schema = as_object(self._tool_of(request).get("outputSchema"))
        message = message_of(*outcome, request, era_of(exchange), schema)
        if breach := breach_of(schema, message, era_of(exchange)):
            self.reports.inexact(exchange, f"the {name} {breach}")
        else:
            self.reports.inexact(exchange, name, is_intended=True)
        return message


class _Session:
    def __init__(self, stage: AnswerStage, client: Client) -> None:
        self._stage, self._client = stage, client
        self._running: dict[Exchange, Reply] = {}  # Those that wait for a function or a listing.
        self._unchecked: list[Exchange] = []
        self._is_closing = False
        self._session = stage.source(ClientTap(client, on_end=self._on_end))
        self.congestion, self.stop = self._session.congestion, self._session.stop

    def send(self, exchange: Exchange, reply: Reply) -> None:
        stage, message = self._stage, exchange.message
        if message is None or not (stage.answers.answers or message.method == "tools/list"):
            return self._session.send(exchange, reply)
        could_answer = stage.answers.could_answer
        has_call = any(each.method == "tools/call" for each in message.parts)
        is_guarded = has_call and (stage.needs_listing() or stage.objection() is not None)
        if message.items and (is_guarded or could_answer(stage.server, message.items)):
            # Sent whole, it would take a written call to the server.
            return send_members(self, exchange, reply, stage.refusals, as_array=True)
        if message.kind == "request":
            params = stage.params_of(message)
            filled = request_message(message.id, message.method, params)
            # Only a request with a written answer is judged here. The source judges the others.
            is_judged = era_of(exchange) == "stateless" and could_answer(stage.server, [filled])
            malformed = stage.refusals.of(message, exchange.http) if is_judged else None
            if malformed:
                return stage.refusals.send(malformed, exchange, reply)
            if written := stage.answers.choose(stage.server, filled):
                return self._begin(exchange, reply, written, params)
        if is_guarded:
            return self._guard(exchange, reply)
        if message.method == "tools/list":
            era = era_of(exchange)
            reply = ChangedReply(reply, lambda each: stage.with_written_tools(each, era))
        for each in [e for e in self._running if cancelled_by(exchange) in e.request_keys]:
            self._running.pop(each).finish(STOPPED)
        return self._session.send(exchange, reply)

    def abandon(self, exchange: Exchange) -> None:
        self._running.pop(exchange, None)
        self._session.abandon(exchange)

    def close(self) -> None:
        self._is_closing = bool(self._running)
        if not self._running:
            self._session.close()

    def _guard(self, exchange: Exchange, reply: Reply) -> None:
        self._running[exchange] = reply
        self._unchecked.append(exchange)
        if not self._stage.needs_listing():
            self._on_listing(has_come=False)
        elif len(self._unchecked) == 1:
            list_tools(self._session, exchange, self._stage.tools, self._on_listing)

    def _on_listing(self, has_come: bool) -> None:
        stage = self._stage
        stage.has_listing |= has_come
        unchecked, self._unchecked = self._unchecked, []
        for exchange in unchecked:
            if (reply := self._running.pop(exchange, None)) is None:
                continue
            if objection := stage.objection():
                assert exchange.message is not None
                summary = f"{shorten(exchange.message.label, 200)} was not passed on"
                answer(reply, stage.miss(exchange, Miss(summary, [objection])))
            else:
                self._session.send(exchange, reply)
        if self._is_closing:
            self.close()

    def _begin(
        self, exchange: Exchange, reply: Reply, written: Answer, params: dict[str, Any]
    ) -> None:
        def produce() -> _Outcome:
            try:
                return written.produce(params)
            except CallbackError as error:
                return error

        self._running[exchange] = reply
        if written.is_function:
            in_daemon_thread(produce, lambda outcome: self._finish(exchange, written, outcome))
        else:
            self._finish(exchange, written, produce())

    def _finish(self, exchange: Exchange, written: Answer, outcome: _Outcome) -> None:
        message = self._stage.message_for(exchange, written, outcome)
        if (reply := self._running.pop(exchange, None)) is not None:
            if self._stage.is_replay and exchange.source == "written":
                exchange.was_refused = message.has_failed
                self._session.send(exchange, DISCARD)
            answer(reply, message)
        if self._is_closing:
            self.close()

    def _on_end(self, ending: Ending) -> None:
        self._is_closing = False
        while self._running:
            self._running.popitem()[1].finish(ending if ending.is_failure else STOPPED)
        self._client.ended(ending)
