"""Sums up a run's traffic as it is read, so that a long run does not fill its parent's memory."""

from collections import Counter

from mcp_replay.journal import (
    Disconnected,
    Ended,
    Event,
    Received,
    RuleBroken,
    Sent,
    ServerAnswered,
)
from mcp_replay.pipeline.exchanges import Exchanges
from mcp_replay.protocol.names import CALL_METHODS


class TrafficSummary:
    """Keeps the calls that were logged whole. Any other is counted once it is over."""

    def __init__(self) -> None:
        self.calls = Exchanges()
        self._counted: Counter[str] = Counter()
        self._kinds_sent: set[tuple[str, str, str, bool]] = set()

    def add(self, event: Event) -> bool:
        """Returns whether the run still needs the event itself."""
        is_call = not isinstance(event, Sent) or event.method in CALL_METHODS
        call = self.calls.add(event) if is_call else None
        if call and call.sent.whole:
            return True
        if call and call.ended and call.source:  # A distorted answer is logged after the end.
            self._counted[call.source] += 1
            self.calls.forget(call)
        if isinstance(event, Sent):  # The first of its kind shows which servers and eras were used.
            kind = event.server, event.era, event.method, event.is_request
            is_first = kind not in self._kinds_sent
            self._kinds_sent.add(kind)
            return is_first
        return not isinstance(event, Received | ServerAnswered | Ended | RuleBroken | Disconnected)

    def sources(self) -> Counter[str]:
        """How many calls were answered from each source."""
        kept = Counter(each.source for each in self.calls.by_name.values() if each.source)
        return self._counted + kept
