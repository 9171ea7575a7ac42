"""The results of `check`."""

from dataclasses import dataclass, field
from typing import Any, Literal

from mcp_replay.protocol.message import Message
from mcp_replay.replay.recording import Recording

Status = Literal["same", "drift", "updated", "skipped", "failed"]


@dataclass(slots=True, eq=False)
class Finding:
    """How one recorded request compared with the live server."""

    recording: Recording
    status: Status
    details: list[str] = field(default_factory=list)
    # The live answer as the cassette would hold it, or why it cannot take the recorded one's place.
    replacement: Message | str = "there is no live answer"
    # The tools that must be called too, for the answer to be updated.
    needed_tools: list[str] = field(default_factory=list)
    is_chosen: bool = True  # False where `--tool` leaves it out.
    is_write: bool = False  # True only if the write was sent.
    may_have_drifted: bool = False  # Skipped, though its answer differs.

    def as_json(self) -> dict[str, Any]:
        recording = self.recording
        return {
            "line": recording.event.line,
            "method": recording.method,
            "name": recording.target or None,
            "status": self.status,
            "details": self.details,
        }


class Skip(Exception):
    """Raised, with the reason, when a request cannot be sent to the live server."""
