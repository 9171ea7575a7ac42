"""Refuses the stateless requests that a server must refuse, unless the recorded one did not."""

import functools
import re
from collections.abc import Callable, Sequence
from typing import Any

import msgspec

from mcp_replay.protocol import names, rawjson
from mcp_replay.protocol.envelope import id_problem, version_problem
from mcp_replay.protocol.eras import FIRST_STATELESS_VERSION, HANDSHAKE_VERSIONS, is_stateless_batch
from mcp_replay.protocol.exchange import Exchange, Reply, answer
from mcp_replay.protocol.http import HttpRequest, decode_mirrored, json_head
from mcp_replay.protocol.message import Message, error_response
from mcp_replay.protocol.rawjson import as_list, as_object
from mcp_replay.protocol.stateless_requests import Defect, defects_of
from mcp_replay.protocol.tools import ToolCatalogue
from mcp_replay.redaction.placeholders import RAW_MARK
from mcp_replay.replay.context import Context
from mcp_replay.replay.misses import Miss
from mcp_replay.replay.recording import Recording
from mcp_replay.replay.reports import Reports
from mcp_replay.utils.terminal import shorten

_IS_UNFINISHED = rb'"resultType"\s*:\s*"(input_required|task)"'


class Refusal(msgspec.Struct, frozen=True):
    """The error that the specification prescribes for a request."""

    code: int
    reason: str
    data: object = None


class Refusals:
    """Judges requests by the specification, and by what the recorded server has accepted."""

    def __init__(
        self,
        recordings: Sequence[Recording],
        tools: Callable[[], ToolCatalogue],
        reports: Reports,
        *,
        are_misses: bool,
    ) -> None:
        self._recordings, self._first_tools = recordings, tools
        self._reports, self._are_misses = reports, are_misses

    def send(self, refusal: Refusal, exchange: Exchange, reply: Reply) -> None:
        request, exchange.source = exchange.message, "miss"
        assert request is not None
        summary = f"{shorten(request.label, 200) or 'a batch'} is refused, as a server must"
        # A client may try a version, and then go on with one that the server offers.
        if self._are_misses and refusal.code != names.UNSUPPORTED_VERSION:
            self._reports.miss(Miss(summary, [refusal.reason]))
        else:
            self._reports.inexact(exchange, f"{summary}: {refusal.reason}")
        text = f"mcp-replay: the request is refused: {refusal.reason}"
        error = error_response(request.id, refusal.code, text, refusal.data)
        answer(reply, error, json_head(400) if exchange.http else None)

    @functools.cached_property
    def tools(self) -> ToolCatalogue:
        """Those that the client is told of."""
        return self._first_tools()

    def of(self, request: Message, http: HttpRequest | None) -> Refusal | None:
        problem = _refused_envelope(request)
        if problem and problem not in self._accepted_envelopes:
            return Refusal(names.INVALID_REQUEST, problem)
        if request.items:
            return None
        for defect in defects_of(request, http, self.tools):
            if defect not in self._accepted_defects:
                return Refusal(defect.code, defect.text)
        asked = request.meta.get(names.PROTOCOL_VERSION)
        if isinstance(asked, str) and self._recordings and asked not in self._versions:
            data = {"supported": self._versions, "requested": asked}
            reason = f"Unsupported protocol version. The server has {', '.join(self._versions)}"
            return Refusal(names.UNSUPPORTED_VERSION, reason, data)
        return None

    @functools.cached_property
    def _accepted(self) -> list[Recording]:
        """An older server refuses every probe, whatever is in it."""
        return [
            each
            for each in self._recordings
            if each.context.era == "stateless" and each.rejection is None and each.is_call
            if each.method != names.PROBE or each.has_result
        ]

    @functools.cached_property
    def _accepted_envelopes(self) -> set[str | None]:
        accepted = (each for each in self._recordings if each.answer and not each.answer.is_error)
        return {_refused_envelope(each.request) for each in accepted if each.request}

    @functools.cached_property
    def _accepted_defects(self) -> set[Defect]:
        found: set[Defect] = set()
        for each in self._accepted:
            assert each.request is not None
            http = each.event.http.as_request() if each.event.http else None
            for defect in defects_of(each.request, http, self.tools):
                # Redaction may have made a header differ from the body.
                header = decode_mirrored(http.headers.get(defect.subject, "")) if http else ""
                if not (header and RAW_MARK in each.request.raw + header.encode()):
                    found.add(defect)
        return found

    @functools.cached_property
    def _versions(self) -> list[str]:
        offered: list[Any] = []
        for each in self._recordings:
            if each.answer and (each.method == names.PROBE or each.rejection):
                offered += as_list(each.answer.result().get("supportedVersions"))
                if each.answer.error().get("code") == names.UNSUPPORTED_VERSION:
                    offered += as_list(as_object(each.answer.error().get("data")).get("supported"))
        offered = [each for each in offered if each not in HANDSHAKE_VERSIONS]
        used = {each.context.version for each in self._accepted}
        offered += [rawjson.value(each) for each in used if each]
        versions = {each for each in offered if isinstance(each, str)}
        return sorted(versions, reverse=True) or [FIRST_STATELESS_VERSION]


def _refused_envelope(request: Message) -> str | None:
    """A server overlooks more than `envelope_problem` does."""
    if request.items:
        return "a stateless server takes no batch" if is_stateless_batch(request) else None
    problem = version_problem(request) or id_problem(request)
    return f"it {problem}" if problem else None


def for_capabilities(recording: Recording, context: Context) -> Refusal | None:
    """The recorded answer may need a capability that its client had, and that this one lacks."""
    recorded = recording.context
    if context.era != "stateless" or recorded.capabilities == context.capabilities:
        return None
    if recording.answer is None or not re.search(_IS_UNFINISHED, recording.answer.raw):
        return None
    result = recording.answer.result()
    questions = as_object(result.get("inputRequests")).values()
    asked = [as_object(each).get("method") for each in questions]
    had, has = (
        as_object(rawjson.value(each.capabilities or b"{}")) for each in (recorded, context)
    )
    lacking: dict[str, Any] = {
        name: {}
        for method, name in names.QUESTION_CAPABILITIES.items()
        if method in asked and name in had and name not in has
    }
    had_tasks, has_tasks = (
        names.TASKS_EXTENSION in as_object(each.get("extensions")) for each in (had, has)
    )
    if result.get("resultType") == "task" and had_tasks and not has_tasks:
        lacking["extensions"] = {names.TASKS_EXTENSION: {}}
    if not lacking:
        return None
    reason = f"its answer needs the client capabilities {rawjson.encode(lacking).decode()}"
    return Refusal(names.MISSING_CAPABILITY, reason, {"requiredCapabilities": lacking})
