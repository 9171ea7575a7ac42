"""`--update`: puts live answers in the place of recorded ones, and leaves every other line."""

import json
import shlex
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec

from mcp_replay.cassette.editing import Change, edit_lines, edited_lines
from mcp_replay.cassette.format import MADE_UP, Line
from mcp_replay.cassette.keeping import Facts, decide
from mcp_replay.cassette.take_summary import summaries_of
from mcp_replay.cassette.takes import lines_in
from mcp_replay.drift.comparison import Comparison
from mcp_replay.drift.contradictions import (
    hold_back_contradictions,
    hold_back_failed_writes,
    is_updatable,
)
from mcp_replay.drift.id_mapping import IdMapping
from mcp_replay.pipeline.pending import PendingRecording
from mcp_replay.protocol import rawjson
from mcp_replay.protocol.message import Message, batch
from mcp_replay.protocol.pointers import mapped
from mcp_replay.redaction.placeholders import RAW_MARK, hides
from mcp_replay.utils.files import write_whole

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
    return RAW_MARK in rawjson.canonical(content)


def update(path: Path, comparisons: Sequence[Comparison]) -> str | None:
    """Returns the message if the whole update is refused."""
    hold_back_failed_writes(comparisons)
    hold_back_contradictions(comparisons)
    _hold_back_new_errors(comparisons)
    updated = []
    by_line: dict[int, dict[bytes, Message]] = {}
    for each in comparisons:
        if each.status != "drift" or not each.is_chosen:
            continue
        new, old = each.replacement, each.recording.answered_at
        if isinstance(new, Message) and old:
            by_line.setdefault(old.line, {})[new.id_key] = new
            updated.append(each)
        else:
            why = new if isinstance(new, str) else "the answer has no line of its own"
            flags = shlex.join(word for name in each.needed_tools for word in ("--tool", name))
            retry = f"Add --allow-writes {flags} to the other options, or record"
            remedy = retry if flags else "Record"
            each.notes.append(f"not updated: {why}. {remedy} the cassette again")

    made_up_requests = {each.recording.event.line for each in updated if each.recording.is_made_up}

    def change(number: int, line: Line) -> None:
        held = line.held() if number in by_line else None
        if held is not None:
            parts = [by_line[number].get(part.id_key, part) for part in held.parts]
            line.hold(batch(parts) if held.items else parts[0])
            if isinstance(line.note, str) and MADE_UP in line.note:
                line.note = None
        elif number in made_up_requests:
            line.note = None

    if not updated:
        return None
    if refusal := _refusal(path, change):
        for each in updated:
            each.notes.append("not updated: the cassette would be worse than it is")
        return refusal
    edit_lines(path, change)
    for each in updated:
        each.status = "updated"
    return None


def _hold_back_new_errors(comparisons: Sequence[Comparison]) -> None:
    """In an outage, a request that was recorded with an error gets the outage's error."""
    if any(each.fails_now and not is_updatable(each) for each in comparisons):
        for each in comparisons:
            new = each.replacement
            if isinstance(new, Message) and new.has_failed and not each.fails_now:
                each.replacement = "other requests fail now too, so this may be an outage"


def _refusal(path: Path, change: Change) -> str | None:
    """Judge the updated cassette as a new recording, and set it aside if it is worse."""
    pending = PendingRecording.beside(path, "", replaces=False)
    write_whole(pending.path, edited_lines(path.read_bytes(), change))
    old, new = summaries_of(lines_in(path)), summaries_of(lines_in(pending.path))
    for take in old.keys() & new.keys():
        facts = Facts(new=new[take], replaced=[old[take]], has_client_passed=True)
        outcome, why = decide(facts)
        if outcome == "refuse" and new[take] != old[take]:
            whole = replace(pending, old_takes=frozenset(old))
            return f"{path} was not updated: {why}. {whole.advice(whole.set_aside())}"
    pending.path.unlink()
    return None
