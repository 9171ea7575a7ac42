"""Notices a signal that the client's own code may catch, to end as if all were well."""

import signal
import threading
from collections.abc import Callable
from dataclasses import dataclass
from types import FrameType

from mcp_replay import system


class Interruption:
    """`number` is the signal that has come, or 0."""

    def __init__(self) -> None:
        self.number = 0
        self.is_watching = False

    def watch(self) -> None:
        """A signal that has no handler ends the process, and so needs no watching."""
        self.is_watching = True
        for number in _signals_of_this_thread():
            handler = signal.getsignal(number)
            if callable(handler):
                signal.signal(number, _NotingHandler(self, handler))

    def unwatch(self) -> None:
        """Runs may end in any order, so this also removes the handlers of those that are over."""
        self.is_watching = False
        for number in _signals_of_this_thread():
            handler = signal.getsignal(number)
            while isinstance(handler, _NotingHandler) and not handler.owner.is_watching:
                handler = handler.earlier
                signal.signal(number, handler)


@dataclass(frozen=True)
class _NotingHandler:
    owner: Interruption
    earlier: Callable[[int, FrameType | None], object]

    def __call__(self, number: int, frame: FrameType | None) -> None:
        if self.owner.is_watching:
            self.owner.number = number
        self.earlier(number, frame)


def _signals_of_this_thread() -> tuple[int, ...]:
    if threading.current_thread() is not threading.main_thread():
        return ()
    return signal.SIGINT, *system.STOP_SIGNALS
