"""A tally for every connection and process that shares a journal."""

import contextlib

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

    def note(self, number: int, *, is_unsure: bool) -> None:
        self._journal.write(Entry("played", number=number, is_unsure=is_unsure))

    def _hear(self, entry: Entry) -> None:
        if entry.event == "played":
            super().note(entry.number, is_unsure=entry.is_unsure)
        elif entry.event == "reset":
            self.clear()
