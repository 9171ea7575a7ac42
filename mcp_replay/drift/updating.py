"""`--update`: puts live answers in the place of recorded ones, and leaves every other line."""

import json
import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import msgspec

from mcp_replay.cassette.editing import edit_lines
from mcp_replay.cassette.format import Line
from mcp_replay.cassette.placeholders import MARK, hides
from mcp_replay.drift.contradictions import hold_back_contradictions, hold_back_failed_writes
from mcp_replay.drift.findings import Finding
from mcp_replay.drift.id_mapping import IdMapping
from mcp_replay.protocol import rawjson
from mcp_replay.protocol.message import Message, batch
from mcp_replay.protocol.pointers import mapped

_WOULD_REVEAL = "a redacted value has moved, and could be revealed"


class _UnsafeUpdateError(Exception):
    """The live answer cannot replace the recorded one. The message says why."""


def as_recorded(live: Message, recorded: Message, id_mapping: IdMapping) -> Message | str:
    """The live answer with the recorded ids, which later requests use, or why that fails."""

    def check_ids(content: Any) -> None:
        if id_mapping.would_collide(content):
            raise _UnsafeUpdateError("the live server gives a recorded id to something else")

    def in_text(name: str | None, leaf: Any) -> Any:
        if name != "text" or not isinstance(leaf, str) or not Message(leaf.encode()).is_json:
            return leaf
        content = rawjson.value(leaf.encode())
        check_ids(content)
        changed = id_mapping.backward(content)
        if changed == content:
            return leaf
        return json.dumps(changed, indent=2 if "\n" in leaf else None, ensure_ascii=False)

    part = "error" if live.is_error else "result"
    try:
        answer = live.error() or live.result()
        check_ids(answer)
        content = id_mapping.backward(mapped(answer, in_text))
        content = _still_hidden(recorded.error() or recorded.result(), content)
    except _UnsafeUpdateError as error:
        return str(error)
    envelope = {"jsonrpc": "2.0", "id": msgspec.Raw(recorded.id or b"null"), part: content}
    return Message(rawjson.encode(envelope))


def _still_hidden(recorded: Any, live: Any) -> Any:
    """Keep the recorded placeholders, which may come from a manual edit or an unknown rule."""
    if isinstance(recorded, dict) and isinstance(live, dict):
        removed = {name: part for name, part in recorded.items() if name not in live}
        added = {name: part for name, part in live.items() if name not in recorded}
        if added and _has_placeholder(removed) and not _has_placeholder(added):
            raise _UnsafeUpdateError(_WOULD_REVEAL)
        return {name: _still_hidden(recorded.get(name), part) for name, part in live.items()}
    if isinstance(recorded, list) and isinstance(live, list) and len(recorded) == len(live):
        return list(map(_still_hidden, recorded, live))
    if hides(recorded, live):
        return recorded
    if _has_placeholder(recorded) and not _has_placeholder(live):
        raise _UnsafeUpdateError(_WOULD_REVEAL)
    return live


def _has_placeholder(content: Any) -> bool:
    return MARK.encode() in rawjson.canonical(content)


def update(path: Path, findings: Sequence[Finding]) -> None:
    hold_back_failed_writes(findings)
    hold_back_contradictions(findings)
    by_line: dict[int, dict[bytes, Message]] = {}
    for each in findings:
        if each.status != "drift" or not each.is_chosen:
            continue
        if isinstance(new := each.replacement, Message) and (old := each.recording.answered_at):
            by_line.setdefault(old.line, {})[new.id_key] = new
            each.status = "updated"
        else:
            why = new if isinstance(new, str) else "the answer has no line of its own"
            flags = shlex.join(word for name in each.needed_tools for word in ("--tool", name))
            retry = f"Add --allow-writes {flags} to the other options, or record"
            remedy = retry if flags else "Record"
            each.details.append(f"not updated: {why}. {remedy} the cassette again")

    def change(number: int, line: Line) -> None:
        if number in by_line and (held := line.held()) is not None:
            parts = [by_line[number].get(part.id_key, part) for part in held.parts]
            line.hold(batch(parts) if held.items else parts[0])

    edit_lines(path, change)
