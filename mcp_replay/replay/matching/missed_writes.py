"""Writes that got a miss. The live server would have made them, so their objects are in doubt."""

from mcp_replay.cassette.placeholders import MARK
from mcp_replay.journal import MissedWrite, digest_of
from mcp_replay.protocol.message import Message
from mcp_replay.protocol.rawjson import as_object
from mcp_replay.replay.recording import Recording
from mcp_replay.utils.recent import Recent

_MOST_REMEMBERED = 100


def missed_write(call: Message, tool: str) -> MissedWrite:
    return MissedWrite(tool, digest_of([tool, call.param("arguments")]), sorted(_subjects(call)))


class MissedWrites:
    """A later call is in doubt if it shares a text argument, such as an id, with one of them."""

    def __init__(self) -> None:
        self._by_call = Recent[str, MissedWrite](_MOST_REMEMBERED)

    def add(self, missed: MissedWrite) -> None:
        self._by_call.add(missed.call, missed)

    def against(self, recording: Recording) -> MissedWrite | None:
        related = self._related(recording)
        # A call that was refused for a secret may be tried until it has the right one.
        may_correct = len(related) == 1 or MARK.encode() in recording.key
        is_correction = may_correct and all(each.tool == recording.tool for each in related)
        return related[0] if related and not is_correction else None

    def note_played(self, recording: Recording) -> None:
        """A call that the client has corrected is no longer in doubt."""
        for each in self._related(recording):
            if each.tool == recording.tool:
                del self._by_call[each.call]

    def _related(self, recording: Recording) -> list[MissedWrite]:
        if not self._by_call or recording.request is None:
            return []
        own = _subjects(recording.request)
        return [each for each in self._by_call.values() if own.intersection(each.subjects)]


def _subjects(call: Message) -> set[str]:
    arguments = as_object(call.param("arguments")).values()
    return {digest_of(each) for each in arguments if each and isinstance(each, str)}
