"""The values that a client sends where the cassette has a placeholder."""

from collections.abc import Iterator

from mcp_replay.protocol.message import Message
from mcp_replay.protocol.pointers import differences
from mcp_replay.redaction.placeholders import PLACEHOLDER, RAW_MARK
from mcp_replay.replay.matching.history import History
from mcp_replay.replay.matching.index import Index
from mcp_replay.replay.matching.placeholder_index import fills
from mcp_replay.replay.recording import Recording


class Dummies:
    """The first value that matches a placeholder stands for it for the rest of the run."""

    def __init__(self, index: Index) -> None:
        self._index = index
        self._placeholders: dict[int, tuple[list[Recording], set[str]]] = {}

    def clash(
        self, request: Message, rivals: list[Recording], history: History, recording: Recording
    ) -> str | None:
        """A placeholder of the recording for which the request has the wrong value."""
        given: dict[str, str] = {}
        for placeholder, value in self._values(recording, request):
            if value == placeholder:  # The client got the placeholder in an answer.
                continue
            known = history.dummies.get(placeholder) or given.setdefault(placeholder, value)
            if known != value:
                return placeholder
            # One dummy may serve for several secrets, but not where they tell recordings apart.
            others = () if placeholder in history.dummies else self._placeholders_in(rivals)
            own = PLACEHOLDER.findall(recording.key.decode()) if others else ()
            if any(history.dummies.get(each) == value for each in others if each not in own):
                return placeholder
        return None

    def note(self, recording: Recording, request: Message | None, history: History) -> None:
        """A secret that an answer gives out first is known to the client as its placeholder."""
        if not self._index.has_placeholders:
            return
        found = list(self._values(recording, request))
        if recording.answer is not None and RAW_MARK in recording.answer.raw:
            given_out = PLACEHOLDER.findall(recording.answer.raw.decode(errors="replace"))
            found += [(each, each) for each in given_out]
        for placeholder, value in found:
            history.dummies.setdefault(placeholder, value)

    def _values(self, recording: Recording, request: Message | None) -> Iterator[tuple[str, str]]:
        if RAW_MARK not in recording.key:
            return
        keys = self._index.keys_of(recording)
        recorded, live = keys.params(recording.request), keys.params(request)
        for _, ours, theirs in differences(recorded, live, lambda *_: False):
            for placeholder, content in fills(ours, theirs) or ():
                yield placeholder, str(content)

    def _placeholders_in(self, recordings: list[Recording]) -> set[str]:
        if id(recordings) not in self._placeholders:
            keys = {each.key for each in recordings}
            found = {one for key in keys for one in PLACEHOLDER.findall(key.decode())}
            self._placeholders[id(recordings)] = recordings, found
        return self._placeholders[id(recordings)][1]
