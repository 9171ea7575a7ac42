"""Tests whether a new recording would replay exactly like the cassette that it replaces."""

from collections import Counter
from itertools import pairwise
from pathlib import Path
from typing import Any

from mcp_replay.cassette.reader import RecordedSession, Take, read_cassette
from mcp_replay.compare.differences import map_opaque
from mcp_replay.errors import McpReplayError
from mcp_replay.protocol import names, rawjson
from mcp_replay.protocol.message import Message
from mcp_replay.replay.answer_view import AnswerView
from mcp_replay.replay.matching.keys import Keys
from mcp_replay.replay.recording import Recording
from mcp_replay.replay.recording_builder import build_recordings

# A client kills its stdio server a few seconds after the end, and the swap must be done by then.
_LARGEST = 16 * 2**20

# Identifies a call: its key, and its position among the calls with that key.
_CallId = tuple[bytes, int]


def are_equivalent(old: Path, new: Path) -> bool:
    try:
        if max(old.stat().st_size, new.stat().st_size) > _LARGEST:
            return False
        ours, theirs = _sessions(old), _sessions(new)
    except (McpReplayError, OSError, RecursionError):
        return False
    return len(ours) == len(theirs) and all(map(_Session.is_like, ours, theirs))


class _Session:
    def __init__(self, take: Take, recordings: list[Recording], opaque_values: set[bytes]) -> None:
        """`opaque_values` collects the cursors and task ids that the take's server generated."""
        self.test = take.settings.test
        self._opaque_values = opaque_values
        self._keys = Keys(take.settings.ignore)
        ignored = take.settings.ignore_result
        # A client gets a text as it is, so JSON in it is read only for a pointer to reach into.
        self._view = AnswerView(ignored, is_exact=True, reads_text=bool(ignored))
        self._setting = take.settings, take.server and take.server.transport
        self.calls: dict[_CallId, Recording] = {}
        self._outcomes: dict[_CallId, bytes] = {}
        turns: Counter[bytes] = Counter()
        for each in recordings:
            if each.is_call and each.method != "ping":
                key = self._key(each)
                turns[key] += 1
                self.calls[key, turns[key]] = each
                self._outcomes[key, turns[key]] = self._outcome(each)
        # Which request these follow is a matter of timing.
        self._unprompted = Counter(
            rawjson.canonical(self._said(step.message, ""))
            for each in recordings
            for step in each.steps
            if step.action in ("announce", "deliver") and step.message
        )

    def is_like(self, other: "_Session") -> bool:
        ours = self._setting, self._outcomes, self._unprompted
        if ours != (other._setting, other._outcomes, other._unprompted):
            return False
        return not any(
            _precedes(self.calls[first], self.calls[second])
            and _precedes(other.calls[second], other.calls[first])
            for first, second in pairwise(self.calls)
        )

    def _key(self, recording: Recording) -> bytes:
        asked = map_opaque(
            self._keys.params(recording.request),
            lambda value: "..." if rawjson.canonical(value) in self._opaque_values else value,
        )
        return rawjson.canonical([recording.method, asked, *map(repr, recording.context)])

    def _outcome(self, recording: Recording) -> bytes:
        said = [self._said(message, recording.method) for message in recording.said()]
        ends = [step.ending for step in recording.steps if step.action in ("end", "die")]
        is_stream = recording.head and recording.head.is_stream
        return rawjson.canonical([recording.status, is_stream, said, ends])

    def _said(self, message: Message, method: str) -> Any:
        if message.kind == "response":
            content = self._view.of(message, method)
        elif message.method:
            content = rawjson.as_object(message.params()) | {"method": message.method}
        else:
            return message.raw
        for holder in (content, rawjson.as_object(content.get("_meta"))):
            for name in ("progressToken", names.SUBSCRIPTION_ID):
                holder.pop(name, None)
        return map_opaque(content, lambda value: self._opaque_values.add(rawjson.canonical(value)))


def _sessions(path: Path) -> list[_Session]:
    by_take: dict[Take, dict[RecordedSession, list[Recording]]] = {}
    for each in build_recordings(read_cassette(path)).recordings:
        by_take.setdefault(each.session.take, {}).setdefault(each.session, []).append(each)
    takes = []
    for take, own in by_take.items():
        opaque_values: set[bytes] = set()
        takes.append([_Session(take, part, opaque_values) for part in own.values()])
    # Tests that share a cassette add their takes in any order.
    takes.sort(key=lambda sessions: [(each.test, sorted(each.calls)) for each in sessions])
    return [session for sessions in takes for session in sessions]


def _precedes(first: Recording, second: Recording) -> bool:
    return first.answered_at is not None and first.answered_at.line < second.event.line
