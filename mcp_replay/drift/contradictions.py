"""Keeps `--update` from writing an answer that contradicts the rest of the cassette."""

from collections.abc import Iterator, Sequence
from typing import Any

from mcp_replay.drift.comparison import DEPENDS_ON_STATE, Comparison
from mcp_replay.protocol import rawjson
from mcp_replay.protocol.message import Message
from mcp_replay.protocol.tools import ToolCatalogue
from mcp_replay.protocol.validation import known_errors
from mcp_replay.redaction.placeholders import MARK
from mcp_replay.replay.recording import Recording

_Tools = dict[str, dict[bytes, None]]  # By name, each description that a list gives, as JSON.


def hold_back_contradictions(comparisons: Sequence[Comparison]) -> None:
    """Cancel each update that would make a tool's listing and its calls disagree."""
    listings = [each for each in comparisons if each.recording.method == "tools/list"]
    calls = [each for each in comparisons if each.recording.method == "tools/call"]
    before = _tools_in([each.recording.answer for each in listings])
    while True:
        after = _tools_in([_answer_after(each) for each in listings])
        found = {each: _new_conflicts(each, before, after) for each in calls}
        broken = {each: conflicts for each, conflicts in found.items() if conflicts}
        # An outdated call blocks the list's update, which then blocks calls that need the new list.
        held = list(filter(is_updatable, listings)) or list(filter(is_updatable, broken))
        if not (broken and held):
            return
        first, conflicts = next(iter(broken.items()))
        for each in held:
            call, conflict = (each, broken[each]) if each in broken else (first, conflicts)
            each.replacement = (
                f"the cassette would contradict itself, since {call.recording.tool} in line "
                f"{call.recording.event.line} {min(conflict)}"
            )
            unsent = (one.recording.tool for one in broken if not _is_judged(one))
            each.needed_tools = [name for name in dict.fromkeys(unsent) if name in after]


def hold_back_failed_writes(comparisons: Sequence[Comparison]) -> None:
    """After a write that fails now, the cassette and the live server are in different states."""
    for place, each in enumerate(comparisons):
        if not (each.is_write and each.fails_now):
            continue
        session, line = each.recording.session, each.recording.event.line
        following = [one for one in comparisons[place + 1 :] if one.recording.session is session]
        if stale := [one.recording.event.line for one in following if not _is_judged(one)]:
            each.replacement = f"the write fails now, and line {stale[0]} may show its effect"
        if is_updatable(each):
            continue
        for later in comparisons[place + 1 :]:
            is_same_take = later.recording.session.take is session.take
            if is_same_take and is_updatable(later) and later.recording.method in DEPENDS_ON_STATE:
                later.replacement = f"the write in line {line} fails now"


def is_updatable(comparison: Comparison) -> bool:
    is_due = comparison.status == "drift" and comparison.is_chosen
    return is_due and isinstance(comparison.replacement, Message)


def output_breaches(tool: dict[str, Any], call: Recording, answer: Message | None) -> set[str]:
    """Why a client that checks results would refuse this one."""
    schema, result = tool.get("outputSchema"), _result_of(call, answer)
    if not isinstance(schema, dict) or result is None:
        return set()
    if "structuredContent" not in result:
        return {"it has no structuredContent"}
    return set(_breaches(schema, result["structuredContent"]))


def _new_conflicts(call: Comparison, before: _Tools, after: _Tools) -> set[str]:
    recording, name, answer = call.recording, call.recording.tool, _answer_after(call)
    if answer is recording.answer and before.get(name) == after.get(name):
        return set()
    old = set(_conflicts(before, call, recording.answer))
    new = set(_conflicts(after, call, answer))
    is_gone = name in before and name not in after
    if is_gone and not _is_judged(call) and _result_of(recording, answer) is not None:
        new.add("would answer for a tool that is no longer listed")
    return new - old


def _conflicts(tools: _Tools, call: Comparison, answer: Message | None) -> Iterator[str]:
    recording, request = call.recording, call.recording.request
    for tool in map(rawjson.value, tools.get(recording.tool, ())):
        for breach in output_breaches(tool, recording, answer):
            yield f"would break its outputSchema: {breach}"
        # If the live server accepted the arguments, its schema is just stricter than its code.
        if request and not _is_judged(call) and _result_of(recording, answer) is not None:
            schema = rawjson.as_object(tool.get("inputSchema"))
            for breach in _breaches(schema, request.param("arguments") or {}):
                yield f"would accept arguments that break its inputSchema: {breach}"


def _breaches(schema: dict[str, Any], content: object) -> Iterator[str]:
    for error in known_errors(schema, content):
        text = error.instance if isinstance(error.instance, str) else ""
        if MARK not in text and "<var:" not in text:
            place = "".join(f"/{part}" for part in error.absolute_path)
            yield f"{place}: {error.message[:200]}".removeprefix(": ")


def _result_of(call: Recording, answer: Message | None) -> dict[str, Any] | None:
    """None unless it is the final result of a tool that has worked."""
    if call.method != "tools/call" or answer is None or answer.has_failed:
        return None
    result = answer.result()
    is_final = result.get("resultType", "complete") == "complete" and "task" not in result
    return result if is_final else None


def _is_judged(call: Comparison) -> bool:
    """Whether the cassette will hold what the live server answers."""
    return call.status == "same" or is_updatable(call)


def _answer_after(comparison: Comparison) -> Message | None:
    new = comparison.replacement
    if is_updatable(comparison) and isinstance(new, Message):
        return new
    return comparison.recording.answer


def _tools_in(listings: Sequence[Message | None]) -> _Tools:
    tools: _Tools = {}
    for listing in filter(None, listings):
        catalogue = ToolCatalogue()
        catalogue.learn(listing)
        for name, tool in catalogue.by_name.items():
            tools.setdefault(name, {})[rawjson.canonical(tool)] = None
    return tools
