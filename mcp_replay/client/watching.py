"""Asks a server for its notifications, and shows them."""

import contextlib
from typing import Literal

from mcp_replay.client.link import SentCall
from mcp_replay.client.opening import Opening
from mcp_replay.client.session import ClientSession
from mcp_replay.client.unwrapping import RefusedError
from mcp_replay.protocol import names, rawjson
from mcp_replay.protocol.message import Message
from mcp_replay.utils import logs

_MOST_WARNINGS = 3
_ACKNOWLEDGE_SECONDS = 1

Shown = Literal["nothing", "progress", "all"]


class Watcher:
    """Logs the messages that are not answers: notifications, progress and stray output."""

    def __init__(self, shown: Shown) -> None:
        self._shown = shown
        self._warnings = 0

    def __call__(self, message: Message) -> None:
        complaint = problem_with(message)
        if complaint and self._warnings < _MOST_WARNINGS:
            self._warnings += 1
            logs.warning(f"ignored {complaint}")
        elif message.kind == "notification" and self._shown == "all":
            logs.info(f"{message.method} {rawjson.canonical(message.params()).decode()}")
        elif message.method == names.PROGRESS and self._shown == "progress":
            parts = (message.param(name) for name in ("progress", "total"))
            count = "/".join(str(each) for each in parts if each is not None)
            logs.info(f"progress {count} {message.param('message') or ''}".strip())


def problem_with(message: Message) -> str | None:
    """What is wrong, if anything, with a message that answers no running call."""
    if message.kind == "response":
        return f"an answer whose id no open request has: {message.excerpt}"
    is_noise = message.kind == "noise" and message.raw.strip()
    return f"output that is not JSON-RPC: {message.excerpt}" if is_noise else None


async def ask_for_notifications(session: ClientSession) -> None:
    """Subscribe to list changes in the stateless era, or to logs in the handshake era."""
    await subscribe_to_changes(session)
    if not session.opening.is_stateless and session.opening.declares("logging"):
        with contextlib.suppress(RefusedError):
            await session.result("logging/setLevel", {"level": "debug"})


async def subscribe_to_changes(session: ClientSession) -> SentCall | None:
    """None in the handshake era, where they come unasked, or if the server offers none."""
    wanted = changes_offered(session.opening)
    if not (session.opening.is_stateless and wanted):
        return None
    call = session.link.begin(session.request(names.LISTEN, {"notifications": wanted}))
    await call.until_heard(_ACKNOWLEDGE_SECONDS)
    return call


def changes_offered(opening: Opening) -> dict[str, bool]:
    kinds = ("tools", "prompts", "resources")
    return {f"{kind}ListChanged": True for kind in kinds if opening.declares(kind, "listChanged")}
