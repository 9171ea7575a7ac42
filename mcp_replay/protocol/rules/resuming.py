"""The rule of revision 2025-11-25 for when an event stream may be resumed."""

import time
from collections.abc import Iterator

from mcp_replay.protocol.exchange import Exchange
from mcp_replay.protocol.rules import Breach
from mcp_replay.protocol.sse import SseFields
from mcp_replay.utils.recent import Recent

_MOST_KEPT = 1000
_TIMER_SLACK = 0.02


class Streams:
    """The `retry` fields that one session's streams have had."""

    def __init__(self) -> None:
        self._latest = Recent[Exchange, tuple[str | None, int | None]](_MOST_KEPT)
        self._earliest = Recent[str, float](_MOST_KEPT)  # When to resume, by event id.

    def note(self, event: SseFields, exchange: Exchange) -> None:
        event_id, retry = self._latest.get(exchange, (None, None))
        event_id, retry = event.id or event_id, retry if event.retry is None else event.retry
        self._latest.add(exchange, (event_id, retry))
        if event_id and retry:
            self._earliest.add(event_id, time.monotonic() + retry / 1000)

    def check(self, last_event_id: str) -> Iterator[Breach]:
        if time.monotonic() + _TIMER_SLACK < self._earliest.get(last_event_id, 0):
            yield "reconnect", "resumes a stream sooner than its retry field allows"
