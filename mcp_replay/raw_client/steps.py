"""A request that the server accepts, and what the clean runs have shown about it."""

from dataclasses import dataclass, field, replace
from typing import Any

from mcp_replay.protocol import names, rawjson
from mcp_replay.protocol.message import Message, target_of
from mcp_replay.protocol.rawjson import as_object


@dataclass(eq=False, slots=True)
class Step:
    """Its params lack what an era adds to each request."""

    method: str
    params: dict[str, Any] = field(default_factory=dict)
    tool: dict[str, Any] = field(default_factory=dict)  # The definition of the tool that it calls.
    is_read: bool = True
    looks_like_read: bool = True  # It is one, or its name says so.
    is_named: bool = False  # By `--tool`.
    position: int = 0  # In the script.
    # The rest is from the clean runs.
    succeeds: bool = False  # Every time, also when it is sent again.
    succeeds_elsewhere: bool = False  # Also in a session that has not made the earlier requests.
    content: bytes | None = None  # As `content_of` gives it, if it is the same every time.
    shortest: float = 0
    longest: float = 0  # Before them, a guess.
    asks: bool = False  # The server asks the client a question.

    @property
    def label(self) -> str:
        return f"{self.method} {target_of(self.params)}".strip()

    @property
    def is_opening(self) -> bool:
        return self.method in names.OPENINGS

    @property
    def arguments(self) -> dict[str, Any]:
        return as_object(self.params.get("arguments"))

    @property
    def is_repeatable(self) -> bool:
        """Whether it may be sent many times, and should succeed each time."""
        is_harmless = self.is_read or self.is_named or self.content is not None
        return self.succeeds and is_harmless and not self.is_opening

    @property
    def may_be_changed(self) -> bool:
        """With other arguments, a destructive tool could destroy what it was never given."""
        is_destructive = as_object(self.tool.get("annotations")).get("destructiveHint") is True
        return self.is_read or self.is_named or not is_destructive

    def in_another_session(self) -> "Step":
        return replace(self, succeeds=self.succeeds_elsewhere, content=None)


def content_of(answer: Message) -> bytes:
    """Equal for two answers that say the same."""
    result = {name: part for name, part in answer.result().items() if name != "_meta"}
    return rawjson.canonical(result or answer.error())
