"""Lets a fault change the bytes and timing with which a message is written."""

from collections.abc import Callable, Iterable

import msgspec

from mcp_replay.protocol.message import Message

Pieces = Iterable[bytes | float]  # Bytes to write, or seconds to pause. Consumed lazily.


class Framing(msgspec.Struct, frozen=True):
    """What the client's transport puts around a message."""

    before: bytes = b""
    after: bytes = b""

    def around(self, raw: bytes) -> bytes:
        return self.before + raw + self.after


class Distorted(Message):
    """A message that is routed like the original, but written as `render` says."""

    __slots__ = ("render",)

    def __init__(self, original: Message, render: Callable[[Framing], Pieces]) -> None:
        super().__init__(original.raw)
        self.render = render
