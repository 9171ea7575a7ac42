"""Writes that got a miss. The live server would have made them, so their objects are in doubt."""

from mcp_replay.protocol import rawjson
from mcp_replay.protocol.message import Message
from mcp_replay.redaction.placeholders import RAW_MARK
from mcp_replay.replay.recording import Recording
from mcp_replay.utils.recent import Recent

_MOST_REMEMBERED = 100


class MissedWrites:
    """A later call is in doubt if it shares a text argument, such as an id, with one of them."""

    def __init__(self) -> None:
        self._by_call = Recent[int, tuple[str, set[int]]](_MOST_REMEMBERED)  # Tool and subjects.

    def add(self, call: Message) -> None:
        identity = hash((call.target, rawjson.canonical(call.param("arguments"))))
        self._by_call.add(identity, (call.target, _subjects(call)))

    def tool_against(self, recording: Recording) -> str | None:
        """The tool of a missed write that puts this recording in doubt."""
        if not self._by_call:
            return None
        tools = list(self._related(recording).values())
        # A call that was refused for a secret may be tried until it has the right one.
        may_correct = len(tools) == 1 or RAW_MARK in recording.key
        if not tools or (may_correct and set(tools) == {recording.tool}):
            return None
        return tools[0]

    def note_played(self, recording: Recording) -> None:
        """A call that the client has corrected is no longer in doubt."""
        for identity, tool in self._related(recording).items():
            if tool == recording.tool:
                del self._by_call[identity]

    def _related(self, recording: Recording) -> dict[int, str]:
        if not self._by_call or recording.request is None:
            return {}
        own = _subjects(recording.request)
        return {call: tool for call, (tool, subjects) in self._by_call.items() if own & subjects}


def _subjects(call: Message) -> set[int]:
    arguments = rawjson.as_object(call.param("arguments")).values()
    return {hash(each) for each in arguments if each and isinstance(each, str)}
