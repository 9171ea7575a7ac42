"""What faults know about the session that they act in, and what they can do to it."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from mcp_replay.protocol.exchange import Client, Ending, Host
from mcp_replay.protocol.tools import ToolCatalogue
from mcp_replay.recent import Recent

if TYPE_CHECKING:
    from mcp_replay.faults.call import Call

_MOST_FOLLOW_UPS = 1024


@dataclass(slots=True)
class Shared:
    """Among all sessions."""

    host: Host
    tools: ToolCatalogue
    expired_sessions: set[str] = field(default_factory=set)
    # By the cursor, request state or event id that a fault gave out, and the client will send back.
    follow_ups: Recent[str, Callable[["Call"], None]] = field(
        default_factory=lambda: Recent(_MOST_FOLLOW_UPS)
    )


@dataclass(slots=True)
class Scene:
    shared: Shared
    client: Client
    drop: Callable[[Ending], None]  # Ends the session for the client, at once.
    close_streams: Callable[[], None]
    greeting: dict[str, Any] | None = None  # The result of `initialize`.
    log_level: str | None = None
    requests: int = 0
    pings: dict[bytes, asyncio.Event] = field(default_factory=dict)
    held: list["Call"] = field(default_factory=list)  # Answers that wait to be reversed.
