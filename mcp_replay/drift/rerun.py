"""The sending side of `check`."""

import asyncio
import itertools
import re
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any

from mcp_replay.client.link import Link, NoAnswerError, TimedOutError
from mcp_replay.drift.cancelling import CallToCancel, Pace
from mcp_replay.drift.comparison import CannotSend, Comparison
from mcp_replay.drift.contradictions import output_breaches
from mcp_replay.drift.id_mapping import IdMapping
from mcp_replay.drift.judging import DriftJudge
from mcp_replay.protocol import names
from mcp_replay.protocol.exchange import Source
from mcp_replay.protocol.message import Message, error_response, request_message, result_response
from mcp_replay.protocol.pointers import mapped
from mcp_replay.protocol.tasks import is_running, pause_after
from mcp_replay.protocol.tools import ToolCatalogue
from mcp_replay.redaction.placeholders import MARK, PLACEHOLDER, name_of, variable_for, variable_in
from mcp_replay.redaction.redactor import Redactor
from mcp_replay.replay.answer_view import AnswerView
from mcp_replay.replay.recording import Cancellation, Recording
from mcp_replay.utils import logs

_SAFE_METHODS = (
    *("initialize", names.PROBE, "logging/setLevel", "completion/complete", "prompts/get"),
    *("resources/read", "resources/subscribe", "resources/unsubscribe"),
    *("tasks/get", "tasks/result"),
)
_MOST_PAGES = 1000
_WHOLE = AnswerView(is_exact=True)


class Secrets:
    """Fills the placeholders in recorded requests from environment variables."""

    def __init__(self, environment: Mapping[str, str], redactor: Redactor) -> None:
        self._environment = environment
        self._redactor = redactor
        self._used: set[str] = set()

    def fill(self, content: Any) -> Any:
        def fill(_: object, leaf: Any) -> Any:
            is_marked = isinstance(leaf, str) and MARK in leaf
            return PLACEHOLDER.sub(self._value, leaf) if is_marked else leaf

        return mapped(content, fill)

    def _value(self, placeholder: re.Match[str]) -> str:
        if (name := variable_in(self._environment, placeholder[0])) is None:
            variable = variable_for(placeholder[0])
            raise CannotSend(f"it holds {placeholder[0]}: set {variable} to send it")
        secret = self._environment[name]
        if name not in self._used:
            self._used.add(name)
            self._redactor.placeholders.pin(secret, name_of(placeholder[0]))
            logs.info(f"sending the variable {name} for {placeholder[0]}")
        return secret


class _ToolRemovedError(CannotSend):
    pass


@dataclass(frozen=True, slots=True)
class Setup:
    """Where the requests of a cassette go, which of them are sent, and what judges the answers."""

    source: Source
    judge: DriftJudge
    allows_writes: bool
    timeout: float
    secrets: Secrets
    tools: Sequence[str] = ()  # Globs. With any, only these tools and their list are judged.
    read_only: Sequence[str] = ()  # Globs for the tools that the user says only read.

    def chooses(self, recording: Recording) -> bool:
        if not self.tools or recording.method == "tools/list":
            return True
        is_tool = recording.method == "tools/call"
        return is_tool and any(fnmatchcase(recording.target, each) for each in self.tools)


class Rerun:
    """Sends one recorded session's requests to the live server, and judges the answers."""

    def __init__(
        self,
        session: list[Recording],
        setup: Setup,
        ids: IdMapping,
        skipped: list[Recording],
        pace: Pace,
    ) -> None:
        self._pace = pace
        self._to_cancel: dict[Recording, CallToCancel] = {}
        self._setup, self._judge, self._id_mapping = setup, setup.judge, ids
        self._skipped_writes = skipped  # Of the whole take, whose sessions may share state.
        self._usual_answers = dict(pair for each in session for pair in each.answers_given())
        self._last_polls = {each.target: each for each in session if each.method == "tasks/get"}
        self._answers: list[tuple[str, Message]] = []
        self._questions: list[Message] = []
        self._tools = ToolCatalogue(setup.read_only)
        self._is_listed = False
        said = (message.method for each in session for message in each.said())
        self._has_changing_tools = "notifications/tools/list_changed" in said
        self._ids = (b"%d" % number for number in itertools.count(1))
        self._skip_reason: str | None = None
        self._link = Link(setup.source, self._answer_question)

    async def send(self, recording: Recording) -> Comparison | None:
        """None if there is nothing to judge, or not until the request has been cancelled."""
        request = recording.request
        assert request is not None
        if not recording.is_call:
            await self._link.notify(request, self._setup.timeout)
            return None
        if recording.method == "tasks/get" and self._last_polls[recording.target] is not recording:
            return None  # How often a task is polled is a matter of timing.
        try:
            params = await self._params_for(recording, request)
            await self._pace.wait_until(recording.event.t)
            self._answers, self._questions = recording.answers_given(), []
            if recording.cancellation is not None:
                return await self._begin_cancelled(recording, recording.cancellation, params)
            live = await self._ask(recording, params)
        except CannotSend as problem:
            self._id_mapping.mark_missing(recording, _recorded_view(recording))
            self._note_skipped(recording)
            if isinstance(problem, _ToolRemovedError):
                detail = "the server no longer lists the tool (breaking)"
                return Comparison(recording, "drift", [detail])
            return self._judge_unsent(recording, str(problem))
        except NoAnswerError as problem:
            return self._failed(recording, str(problem))
        return self._judge_answer(recording, live, self._questions)

    async def cancel(self, recording: Recording) -> None:
        if call := self._to_cancel.get(recording):
            await call.cancel(self._link)
            self._pace.keep_from(call.cancellation.event.t)

    async def judge_cancelled(self, recording: Recording) -> Comparison | None:
        """None if the request was not sent, or if its earlier comparison stands."""
        call = self._to_cancel.get(recording)
        if call is None:
            return None
        await call.settle()
        del self._to_cancel[recording]
        try:
            early = None if call.was_running else call.sent.answer()
        except NoAnswerError as problem:
            return self._failed(recording, str(problem))
        try:
            await self._link.check_alive(self._harmless_request(recording), self._setup.timeout)
        except NoAnswerError as problem:
            if isinstance(problem, TimedOutError) and not call.sent.has_answer:
                self._note_skipped(recording)
                why = f"the server is stuck, or still busy with the cancelled call: {problem}"
                return Comparison(recording, "skipped", [why])
            self._skip_reason = "its session has failed"
            return self._failed(recording, f"after its cancellation, {problem}")
        if call.cancellation.is_late:
            return None
        comparison = self._judge_interrupted(call, early)
        comparison.is_write = self._is_write(recording)
        return comparison

    async def _begin_cancelled(
        self, recording: Recording, cancellation: Cancellation, params: Any
    ) -> Comparison | None:
        sent = self._link.begin(request_message(next(self._ids), recording.method, params))
        call = CallToCancel(recording, cancellation, sent, self._setup.timeout)
        if not cancellation.is_late:
            self._id_mapping.mark_missing(recording, _recorded_view(recording))
            self._to_cancel[recording] = call
            self._pace.keep_from(recording.event.t, self._setup.timeout)
            return None
        live = (await self._link.wait(sent, self._setup.timeout)).answer()
        self._to_cancel[recording] = call
        return self._judge_answer(recording, live, self._questions)

    def _judge_interrupted(self, call: CallToCancel, early: Message | None) -> Comparison:
        """An error or no answer both mean that a call was stopped, and a client ignores either."""
        recording = call.recording
        live = call.sent.answer() if call.sent.has_answer else None
        had_finished = recording.answer is not None and not recording.answer.has_failed
        if live is not None and had_finished and (early or not live.has_failed):
            return self._judge_answer(recording, live, call.questions)
        if early is not None and early.has_failed:
            if recording.answer is not None:  # The recorded call may have failed by itself too.
                comparison = self._judge_answer(recording, early, call.questions)
                if comparison.status in ("same", "compatible"):
                    return comparison
            self._note_skipped(recording)
            excerpt = self._judge.redactor.message(early).excerpt
            detail = f"it fails before it can be cancelled: {excerpt}"
            why = "the recorded call was cancelled"
            return Comparison(recording, "drift", [detail], why, fails_now=True)
        if early is not None:
            self._note_skipped(recording)  # It has done more than the recorded one.
            return Comparison(recording, "skipped", ["it ended before it could be cancelled"])
        if had_finished:
            why = "only the recorded call gave a result after its cancellation"
            return Comparison(recording, "skipped", [why])
        if live is not None and not live.has_failed:
            why = "only the live call gave a result after its cancellation"
            return Comparison(recording, "skipped", [why])
        return Comparison(recording, "same")

    def _harmless_request(self, recording: Recording) -> Message:
        if recording.request is None or recording.context.era == "handshake":
            return request_message(next(self._ids), "ping", {})
        return request_message(next(self._ids), names.PROBE, _introduction(recording.request))

    def _failed(self, recording: Recording, problem: str) -> Comparison:
        self._id_mapping.mark_missing(recording, _recorded_view(recording))
        self._note_skipped(recording)
        if self._link.ending.done() or recording.method == "initialize":
            self._skip_reason = "its session has failed"
        return Comparison(recording, "failed", [self._judge.redactor.text(problem)])

    def _judge_answer(
        self, recording: Recording, live: Message, questions: Sequence[Message]
    ) -> Comparison:
        if recording.method == "initialize" and live.is_error:
            self._skip_reason = "the server refused to open the session"
        recorded = _recorded_view(recording)
        self._id_mapping.learn(recording, recorded, _WHOLE.of(live, recording.method))
        skipped = self._skipped_writes[0] if self._skipped_writes else None
        is_write = self._is_write(recording)
        is_named = is_write and bool(self._setup.tools)
        comparison = self._judge(
            recording, live, questions, self._id_mapping, skipped, is_named_write=is_named
        )
        comparison.is_write = is_write
        return comparison

    def _is_write(self, recording: Recording) -> bool:
        return recording.method == "tools/call" and not self._tools.is_read_only(recording.target)

    def _judge_unsent(self, recording: Recording, why: str) -> Comparison:
        """The live schema can show that an answer is out of date, without a call."""
        tool = self._tools.by_name.get(recording.target, {})
        answer = recording.answer and self._judge.redactor.message(recording.answer)
        if breaches := output_breaches(tool, recording, answer):
            text = f"the recorded answer breaks the tool's outputSchema: {min(breaches)}"
            needed = [] if self._setup.allows_writes else [recording.tool]
            return Comparison(recording, "drift", [text, why], "it was not sent", needed)
        return Comparison(recording, "skipped", [why])

    async def close(self) -> None:
        await self._link.close()

    async def _params_for(self, recording: Recording, request: Message) -> Any:
        if self._skip_reason is not None:
            raise CannotSend(self._skip_reason)
        answer = recording.answer
        if not (answer or recording.cancellation) or recording.method == names.LISTEN:
            raise CannotSend("the cassette holds no answer to compare")
        code = answer.error().get("code") if answer else None
        if recording.rejection and code != names.INVALID_PARAMS:
            raise CannotSend(f"it was rejected for its {recording.rejection.cause}")
        may_write = self._setup.allows_writes and self._setup.chooses(recording)
        if not may_write and not await self._is_read(recording, request):
            is_unlisted = recording.method == "tools/call" and not self._tools.knows(request.target)
            if is_unlisted and self._is_listed and self._should_be_listed(recording):
                raise _ToolRemovedError
            why = "the server does not list the tool" if is_unlisted else "it may write"
            remedy = "--allow-writes sends it"
            if recording.tool and not (is_unlisted or self._tools.hints(recording.tool)):
                tool = shlex.quote(recording.tool)
                remedy += f", and so does --read-only {tool} if it only reads"
            raise CannotSend(f"{why}: {remedy}")
        params = self._setup.secrets.fill(self._id_mapping.forward(request.params()))
        if source := self._id_mapping.missing_source(request.params()):
            origin = f"{source.tool or source.method} in line {source.event.line}"
            raise CannotSend(f"it needs an id that {origin} did not bring")
        return params

    async def _is_read(self, recording: Recording, request: Message) -> bool:
        """Whether the request is read-only. Asks the live server, since a tool may have changed."""
        if recording.method != "tools/call":
            return _is_safe(recording.method)
        params = _introduction(request)
        for _ in range(_MOST_PAGES):
            if self._tools.knows(request.target):
                break
            page = await self._request("tools/list", params)
            self._tools.learn(page)
            self._is_listed = not page.is_error
            cursor = page.result().get("nextCursor")
            if cursor in (None, params.get("cursor")):
                break
            params["cursor"] = cursor
        return self._tools.is_read_only(request.target)

    def _should_be_listed(self, recording: Recording) -> bool:
        """False if the list is known to change, and a skipped write may have added the tool."""
        has_worked = recording.answer and not recording.answer.has_failed
        is_awaited = self._has_changing_tools and self._skipped_writes
        return bool(has_worked and not is_awaited)

    def _note_skipped(self, recording: Recording) -> None:
        is_tool = recording.method == "tools/call"
        is_read_only_tool = is_tool and self._tools.is_read_only(recording.target)
        is_safe = _is_safe(recording.method) or recording.method == names.LISTEN
        if not (is_read_only_tool or is_safe):
            self._skipped_writes.append(recording)

    async def _ask(self, recording: Recording, params: Any) -> Message:
        live = await self._request(recording.method, params)
        had_ended = recording.answer and not is_running(recording.answer.result())
        deadline = asyncio.get_running_loop().time() + self._setup.timeout
        while recording.method == "tasks/get" and had_ended and is_running(live.result()):
            if asyncio.get_running_loop().time() > deadline:
                break
            await asyncio.sleep(pause_after(live.result()))
            live = await self._request(recording.method, params)
        return live

    async def _request(self, method: str, params: Any) -> Message:
        request = request_message(next(self._ids), method, params)
        return await self._link.request(request, self._setup.timeout)

    async def _answer_question(self, question: Message) -> Message:
        if question.method == "ping":
            return result_response(question.id, {})
        asker = next((each for each in self._to_cancel.values() if each.claims(question)), None)
        if asker is None:
            self._questions.append(question)
        answers = asker.answers if asker else self._answers
        own = next((pair for pair in answers if pair[0] == question.method), None)
        if own is not None:
            answers.remove(own)
        elif asker is not None:  # The client cancelled the call in place of an answer.
            await asyncio.Event().wait()
        answer = own[1] if own else self._usual_answers.get(question.method)
        try:
            if answer is None:
                raise CannotSend("the cassette holds no answer to this question")
            if answer.is_error:
                return answer.with_id(question.id)
            return result_response(question.id, self._setup.secrets.fill(answer.result()))
        except CannotSend as problem:
            return error_response(question.id, names.MISS, f"mcp-replay: {problem}")


def _recorded_view(recording: Recording) -> Any:
    return _WHOLE.of(recording.answer, recording.method) if recording.answer else {}


def _introduction(request: Message) -> dict[str, Any]:
    """The parameters with which a request of our own speaks for the same client."""
    meta = {name: part for name, part in request.meta.items() if name != "progressToken"}
    return {"_meta": meta} if meta else {}


def _is_safe(method: str) -> bool:
    return method in _SAFE_METHODS or method.endswith("/list")
