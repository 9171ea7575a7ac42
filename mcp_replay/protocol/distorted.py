"""A message that is routed as the original, and written as other bytes."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from mcp_replay.protocol.message import Message

Pieces = Iterable[bytes | float]  # A number is a pause. Listeners take each piece as they can.


class Framing(NamedTuple):
    """What the client's transport puts around a message."""

    before: bytes = b""
    after: bytes = b""

    def around(self, raw: bytes) -> bytes:
        return self.before + raw + self.after


class Distorted(Message):
    __slots__ = ("render",)

    def __init__(self, original: Message, render: Callable[[Framing], Pieces]) -> None:
        super().__init__(original.raw)
        self.render = render
