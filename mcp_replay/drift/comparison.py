"""The results of `check`."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from mcp_replay.compare.details import abridged
from mcp_replay.protocol.message import Message
from mcp_replay.protocol.names import CALL_METHODS
from mcp_replay.replay.recording import Recording

Status = Literal["same", "compatible", "drift", "updated", "skipped", "failed"]
DEPENDS_ON_STATE = (*CALL_METHODS, "resources/list", "tasks/list", "completion/complete")


@dataclass(slots=True, eq=False)
class Comparison:
    """How one recorded request compared with the live server."""

    recording: Recording
    status: Status
    details: list[str] = field(default_factory=list)
    # The live answer as the cassette would hold it, or why it cannot take the recorded one's place.
    replacement: Message | str = "there is no live answer"
    # The tools that must be called too, for the answer to be updated.
    needed_tools: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # Advice, which is never abridged.
    is_chosen: bool = True  # False where `--tool` leaves it out.
    is_write: bool = False  # True only if the write was sent.
    fails_now: bool = False  # The live answer is an error, and the recorded one is not.
    may_have_drifted: bool = False  # Skipped, though its answer differs.

    def abridged(self) -> list[str]:
        return abridged(self.details) + self.notes

    def as_json(self) -> dict[str, Any]:
        recording = self.recording
        return {
            "line": recording.event.line,
            "method": recording.method,
            "name": recording.target or None,
            "status": self.status,
            "details": self.details + self.notes,
        }


def why_unjudged(comparisons: Sequence[Comparison]) -> str | None:
    """Why the check of a cassette proves nothing, if it does not."""
    calls = [each for each in comparisons if each.recording.method == "tools/call"]
    relevant = calls or comparisons
    if not relevant:
        return "it holds no request, so nothing was checked"
    if any(each.status != "skipped" for each in relevant):
        return None
    subject = "tool call" if calls else "answer"
    return f"no {subject} was judged. The first was skipped, since {relevant[0].details[0]}"


class CannotSend(Exception):
    """Raised, with the reason, when a request cannot be sent to the live server."""
