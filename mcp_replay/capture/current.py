"""Which capture a connection belongs to, in whichever thread or task it is opened."""

import os
from contextvars import ContextVar
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from mcp_replay.capture.capture import Capture

# The latest gets the connections. With None, they go to the live servers, as the user has asked.
_captures: "list[Capture | None]" = []
# For `with` blocks that run side by side. A thread that one of them starts does not inherit it.
_own: "ContextVar[Capture | None]" = ContextVar("capture", default=None)
# A forked process is most often the test's server, and nobody would conclude its recordings.
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_captures.clear)


def current() -> "Capture | None":
    own = _own.get()
    return own if own is not None and own in _captures else next(reversed(_captures), None)


def is_recording() -> bool:
    """Whether the code that runs now may need its live servers. Without capture, it does."""
    capture = current()
    return capture is None or capture.needs_server()


def begin(capture: "Capture | None", *, is_for_this_task: bool = False) -> None:
    _captures.append(capture)
    if is_for_this_task:
        _own.set(capture)


def end(capture: "Capture | None") -> None:
    place = next((n for n in reversed(range(len(_captures))) if _captures[n] is capture), None)
    if place is not None:
        del _captures[place]
