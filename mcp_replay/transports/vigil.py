"""Keeps the event loop from sleeping between the messages of a burst.

Waking an idle core can take longer than relaying a message, most of all in a virtual machine.
"""

import asyncio
import time

_BURST_GAP_SECONDS = 0.0005
# The peer may have been waiting for our core. A rest keeps such waste to a tenth of the time.
_REST_SECONDS = 10 * _BURST_GAP_SECONDS


class Vigil:
    def __init__(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._deadline = self._rest_end = 0.0
        self._is_kept = False

    def note_message(self) -> None:
        now = time.monotonic()
        if not self._is_kept and self._rest_end < now < self._deadline:
            self._is_kept = True
            self._loop.call_soon(self._keep)
        self._deadline = now + _BURST_GAP_SECONDS

    def _keep(self) -> None:
        """A loop with a callback to run polls its descriptors, and does not wait for them."""
        now = time.monotonic()
        if now < self._deadline:
            self._loop.call_soon(self._keep)
        else:
            self._is_kept, self._rest_end = False, now + _REST_SECONDS
