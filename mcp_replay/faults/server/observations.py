"""What faults have seen that the traffic alone does not tell. The checks judge it."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from mcp_replay.faults.server.growth import Growth
from mcp_replay.journal import Event
from mcp_replay.raw_client.call import RawCall


@dataclass(slots=True)
class Group:
    """Calls whose answers a server may mix up."""

    calls: list[RawCall]
    markers: dict[RawCall, str]  # A word that only this call has in its arguments.
    # Where an answer was not the usual one: the same request, sent afterwards by itself.
    alone: dict[RawCall, RawCall] = field(default_factory=dict)

    def foreign_markers(self, call: RawCall, sending: RawCall) -> list[RawCall]:
        """The other calls whose markers are in the answer to a sending of `call`, not its own."""
        text = sending.answer.raw.lower() if sending.answer else b""
        found = [each for each, word in self.markers.items() if word and word.encode() in text]
        return [] if call in found else found


@dataclass(frozen=True, slots=True)
class LostWrites:
    """Writes that were acknowledged, and that a read lacks."""

    lost: int
    writes: Sequence[RawCall]
    read: RawCall
    known: Sequence[RawCall] = ()  # The lost ones, if we can tell them from the others.


@dataclass(slots=True)
class Observations:
    groups: list[Group] = field(default_factory=list)
    growths: list[tuple[Growth, Event]] = field(default_factory=list)
    lost_writes: list[LostWrites] = field(default_factory=list)
    # Requests in a session that the server has ended, or does not know.
    without_session: list[RawCall] = field(default_factory=list)
    # Calls that were answered after their cancellation, though the server can cancel them.
    uncancelled: list[RawCall] = field(default_factory=list)
    # If so, the server's data differs from the clean run's, and a later call may rightly fail.
    has_changed_data: bool = False
