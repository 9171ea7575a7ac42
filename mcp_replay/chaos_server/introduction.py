"""Meets the server with our ordinary client, to sign in and to learn which tools it has."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from mcp_replay.client.link import NoAnswerError, TimedOutError
from mcp_replay.client.listing import list_all
from mcp_replay.client.questions import QuestionAnswerer, Stubs
from mcp_replay.client.session import ClientSession, ClientSettings
from mcp_replay.client.unwrapping import RefusedError
from mcp_replay.protocol.eras import FIRST_STATELESS_VERSION
from mcp_replay.protocol.exchange import Source
from mcp_replay.protocol.names import LIST_ITEMS

_START_SECONDS = 60


@dataclass(frozen=True, slots=True)
class Introduction:
    version: str  # Of the handshake era, if the server speaks that and no other is asked for.
    tools: list[dict[str, Any]]
    listing: str  # The method of a list that it has.


async def introduce(
    source: Source,
    stubs: Stubs,
    capabilities: dict[str, Any],
    version: str | None,
    timeout: float,
    before_leaving: Callable[[], None],
) -> Introduction:
    """The handshake comes first, since a probe kills some old servers."""
    answerer = QuestionAnswerer(stubs, None)
    answerer.capabilities = capabilities

    async def meet(pinned: str | None) -> Introduction:
        settings = ClientSettings(
            timeout + _START_SECONDS, answerer, lambda _: None, version=pinned, may_probe=False
        )
        session = ClientSession(source, settings)
        try:
            await session.open()
            declared = [e for e in LIST_ITEMS if session.opening.declares(e.partition("/")[0])]
            listing = next(iter(declared), "tools/list")
            tools = (await list_all(session, listing)).items if listing == "tools/list" else []
            return Introduction(session.opening.version, tools, listing)
        finally:
            before_leaving()
            await asyncio.shield(session.link.close(0.5))

    try:
        return await meet(version)
    except TimedOutError:
        raise
    except (RefusedError, NoAnswerError) as refusal:
        if version is not None:
            raise
        try:
            return await meet(FIRST_STATELESS_VERSION)
        except (RefusedError, NoAnswerError):
            raise refusal from None
