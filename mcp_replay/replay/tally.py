"""What has been replayed so far. Recordings are named by their numbers."""

import contextlib
from collections import Counter

from mcp_replay.journal import Entry, Journal


class Tally:
    def __init__(self) -> None:
        self.turns: Counter[int] = Counter()  # By the first of equal requests.
        self.tool_calls: list[int] = []

    def held(self) -> contextlib.AbstractContextManager[None]:
        """Meanwhile, nobody else plays."""
        return contextlib.nullcontext()

    def note(self, first_of_equals: int, *, is_new_tool_call: bool) -> None:
        self.turns[first_of_equals] += 1
        if is_new_tool_call:
            self.tool_calls.append(first_of_equals)


class SharedTally(Tally):
    """One for every connection and process that shares a journal.

    A client that restarts its server goes on where it was, as with a server that keeps state.
    """

    def __init__(self, journal: Journal) -> None:
        super().__init__()
        self._journal = journal
        journal.follow(self._hear)

    def held(self) -> contextlib.AbstractContextManager[None]:
        return self._journal.held()

    def note(self, first_of_equals: int, *, is_new_tool_call: bool) -> None:
        self._journal.write(Entry("played", number=first_of_equals, is_request=is_new_tool_call))

    def _hear(self, entry: Entry) -> None:
        if entry.event == "played":
            super().note(entry.number, is_new_tool_call=entry.is_request)
        elif entry.event == "reset":
            self.turns, self.tool_calls = Counter(), []
