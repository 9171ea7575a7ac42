"""The writes that a client is not to blame for, since a fault or a written answer came between."""

from collections import Counter

from mcp_replay.replay.recording import Recording


class Excuses:
    """They hold for all connections, since a client may go on in a new one after a fault."""

    def __init__(self) -> None:
        self.is_restart = False  # If so, a process that a fault has ended may have had any write.
        self.rewind()

    def rewind(self) -> None:
        self.faults = 0
        self.replaced: set[bytes] = set()  # The keys of recorded writes.
        self.unrecorded: Counter[str] = Counter()  # The calls of each tool that have no recording.

    def note_replaced(self, tool: str, recorded: Recording | None) -> None:
        """Something has answered a write in the cassette's place."""
        if recorded is None:
            self.unrecorded[tool] += 1
        else:
            self.replaced.add(recorded.key)
