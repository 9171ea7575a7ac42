"""Results and messages for the page. JSON goes as text, which keeps large numbers exact."""

from collections.abc import Callable
from typing import Any

from mcp_replay.client.plans import steps_in
from mcp_replay.client.recorded_calls import RecordedCall
from mcp_replay.errors import BadAnswerError
from mcp_replay.protocol import rawjson
from mcp_replay.protocol.rawjson import as_list, as_object
from mcp_replay.protocol.tools import ToolCatalogue
from mcp_replay.ui.explorer_session import ExplorerCall

_MOST_BLOCKS = 200
_PROBES = "mcp-replay-no-such-", "mcp-replay://no-such-"  # What `conform` asks for.
_MOST_OFFERED = 20


def run_view(run: ExplorerCall, tools: ToolCatalogue, hide: Callable[[Any], Any]) -> dict[str, Any]:
    result = hide(run.result or {})
    structured = result.get("structuredContent")
    if run.method == "prompts/get":
        blocks = [
            as_object(each.get("content")) | {"role": each.get("role")}
            for each in as_list(result.get("messages"))
        ]
    else:
        blocks = as_list(result.get("content" if run.method == "tools/call" else "contents"))
    if structured is not None:  # Servers repeat it as text.
        blocks = [
            each for each in blocks if rawjson.value(str(each.get("text")).encode()) != structured
        ]
    return {
        "arguments": rawjson.encode(hide(run.arguments)).decode()[:2000],
        "failure": hide(run.failure),
        "errorData": None if run.error_data is None else as_text(hide(run.error_data)),
        "blocks": blocks[:_MOST_BLOCKS],
        "moreBlocks": max(0, len(blocks) - _MOST_BLOCKS),
        "structured": None if structured is None else as_text(structured),
        "plan": _plan(result, tools),
        "hasResult": run.result is not None,
    }


def offers(calls: list[RecordedCall]) -> list[dict[str, Any]]:
    """A cassette's distinct calls, a few for each tool, prompt or resource."""
    by_target: dict[tuple[str, str], dict[bytes, RecordedCall]] = {}
    for call in calls:
        if call.target.startswith(_PROBES):
            continue
        same = by_target.setdefault((call.method, call.target), {})
        if len(same) < _MOST_OFFERED:
            same[rawjson.canonical(call.arguments)] = call
    return [
        {
            "method": call.method,
            "target": call.target,
            "arguments": as_text(call.arguments),
            "answers": as_text(call.answers),
        }
        for same in by_target.values()
        for call in same.values()
    ]


def as_text(content: object) -> str:
    return indented(rawjson.encode(content))


def indented(raw: bytes) -> str:
    try:
        is_too_deep = rawjson.is_deeper_than(raw, rawjson.DEEPEST)
        return (raw if is_too_deep else rawjson.indented(raw, 2)).decode()
    except rawjson.UNREADABLE:
        return raw.decode(errors="replace")


def _plan(result: dict[str, Any], tools: ToolCatalogue) -> list[dict[str, Any]]:
    try:
        steps = steps_in(result, 1)
    except BadAnswerError:
        return []
    return [
        {
            **{name: getattr(step, name) for name in ("id", "tool", "needs", "status", "reason")},
            "arguments": rawjson.encode(step.args).decode(),
            "isReadOnly": tools.is_read_only(step.tool or ""),
        }
        for step in steps
    ]
