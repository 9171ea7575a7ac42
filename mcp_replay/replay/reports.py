"""Writes misses and inexact answers to the log and to the journal."""

from collections import Counter
from collections.abc import Callable
from typing import TYPE_CHECKING

from mcp_replay.journal import Inexact, Journal, Missed
from mcp_replay.protocol.answer_sources import SOURCES
from mcp_replay.protocol.exchange import Exchange
from mcp_replay.utils import logs

if TYPE_CHECKING:
    from mcp_replay.replay.misses import Miss

# Limited, so that the pipe cannot fill up if the client does not read our stderr.
_MOST_WARNINGS = 100


class Reports:
    """The misses and warnings of one server."""

    def __init__(
        self, journal: Journal, redact: Callable[[str], str], *, logs_misses: bool
    ) -> None:
        self.journal, self.misses = journal, 0
        self.redact, self._logs_misses = redact, logs_misses
        self._warned: set[str] = set()
        self._unlogged = 0

    def miss(self, miss: "Miss") -> None:
        self.misses += 1
        self.journal.write(Missed(self.redact(miss.text)))
        if self._logs_misses:
            logs.error(f"miss: {miss.summary}", miss.details)

    def inexact(self, exchange: Exchange, text: str, *, is_intended: bool = False) -> None:
        event = Inexact(exchange.name, self.redact(text), is_intended)
        self.journal.write(event)
        exchange.warning = exchange.warning or event.text
        if text not in self._warned and len(self._warned) < _MOST_WARNINGS:
            self._warned.add(text)
            log = logs.info if is_intended else logs.warning
            log(text)
        elif text not in self._warned:
            self._unlogged += 1

    def rewind(self) -> None:
        self._warned.clear()

    def conclude(self) -> None:
        if self._unlogged:
            logs.warning(f"further inexact answers, which were not logged: {self._unlogged}")


def tally(sources: Counter[str], misses: int) -> str:
    """The last line of a run. `sources` counts the answers to calls."""
    counts = [f"{sources[name]} {name}" for name, each in SOURCES.items() if each.is_counted]
    return f"answers: {', '.join(counts)}, {misses} missed"
