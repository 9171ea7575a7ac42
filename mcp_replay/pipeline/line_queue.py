"""Batches the recorder's writes to a cassette."""

import asyncio
import time
from collections.abc import Callable

from mcp_replay.cassette.format import Line
from mcp_replay.cassette.writer import CassetteWriter
from mcp_replay.errors import CassetteError
from mcp_replay.protocol.exchange import Ending

_TICKS_A_SECOND = 10_000
_LONGEST_WAIT_SECONDS = 0.005


class LineQueue:
    """Timestamps lines and writes them in order. After a failed write, it refuses all lines."""

    def __init__(
        self,
        writer: CassetteWriter,
        on_failure: Callable[[CassetteError], None],
        began: float | None,
    ) -> None:
        self.failure: Ending | None = None
        self._writer = writer
        self._on_failure = on_failure
        self._began = time.monotonic() if began is None else began
        self._waiting: list[Line] = []
        self._is_timer_set = False

    def write(self, line: Line, *, may_wait: bool) -> bool:
        """False if the line cannot be in the cassette, and so must not be passed on.

        With `may_wait`, the line is held briefly, so that it can share one write with the next.
        """
        if self.failure is not None:
            return False
        line.t = int((time.monotonic() - self._began) * _TICKS_A_SECOND) / _TICKS_A_SECOND
        self._waiting.append(line)
        if not may_wait:
            self._flush()
        elif not self._is_timer_set:
            self._is_timer_set = True
            asyncio.get_running_loop().call_later(_LONGEST_WAIT_SECONDS, self._on_timer)
        return self.failure is None

    def _on_timer(self) -> None:
        self._is_timer_set = False
        if self._waiting:
            self._flush()

    def _flush(self) -> None:
        lines, self._waiting = self._waiting, []
        try:
            self._writer.write(lines)
        except CassetteError as error:
            self.failure = Ending("failed", reason=f"the recording has stopped: {error}")
            self._on_failure(error)
