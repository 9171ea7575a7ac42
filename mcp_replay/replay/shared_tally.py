"""A tally for every connection and process that shares a journal."""

import contextlib
from collections import Counter

from mcp_replay.journal import Entry, Journal
from mcp_replay.replay.tally import Tally


class SharedTally(Tally):
    """A client that restarts its server goes on where it was, as if that kept state."""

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
