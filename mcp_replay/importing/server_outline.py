"""A server's opening and lists from somewhere else than the file: its cassette, or itself."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from mcp_replay.cassette.format import MADE_UP
from mcp_replay.cassette.takes import lines_in
from mcp_replay.client.listing import list_all
from mcp_replay.client.questions import QuestionAnswerer, Stubs
from mcp_replay.client.running import run_on
from mcp_replay.client.session import ClientSession, ClientSettings
from mcp_replay.client.unwrapping import RefusedError
from mcp_replay.errors import BadAnswerError
from mcp_replay.pipeline.builder import Pipeline
from mcp_replay.pipeline.config import PipelineConfig
from mcp_replay.protocol import names, rawjson
from mcp_replay.protocol.eras import Era
from mcp_replay.protocol.exchange import Source
from mcp_replay.protocol.message import Message

Items = list[dict[str, Any]]


@dataclass
class ServerOutline:
    """By method: the opening's result, each list's items, and the note that marks their lines."""

    opening: dict[str, Any] = field(default_factory=dict)
    lists: dict[str, Items] = field(default_factory=dict)
    notes: dict[str, str] = field(default_factory=dict)  # That of the opening is under "".
    is_live: bool = False


def outline_in(cassette: Path) -> ServerOutline:
    """The newest take answers first, so one that made up less than this would hide it."""
    found = ServerOutline()
    waiting: dict[tuple[str, int, bytes], Message] = {}
    for line in lines_in(cassette):
        message = line.held()
        if message is None:
            continue
        place = line.take, line.session, message.id_key
        if line.sender == "client" and message.method in (*names.OPENINGS, *names.LIST_ITEMS):
            waiting[place] = message
        elif line.sender == "server" and message.kind == "response" and place in waiting:
            request = waiting.pop(place)
            if not message.is_error:
                _take_over(found, request, message.result(), line.note)
    return found


def _take_over(
    found: ServerOutline, request: Message, result: dict[str, Any], note: object
) -> None:
    method = "" if request.method in names.OPENINGS else request.method
    is_made_up = isinstance(note, str) and MADE_UP in note
    found.notes[method] = str(note) if is_made_up else "from an earlier take"
    if not method:
        found.opening = result
        return
    items = list(map(rawjson.as_object, rawjson.as_list(result.get(names.LIST_ITEMS[method]))))
    earlier = found.lists.get(method, []) if request.param("cursor") is not None else []
    found.lists[method] = earlier + items


def live_outline(config: PipelineConfig, era: Era, timeout: float) -> ServerOutline:
    """Opens a session, in the file's era if the server has that, and only asks for lists."""
    assert config.server is not None
    may_probe = config.server.transport != "sse"

    async def ask(source: Source, *, probes: bool) -> ServerOutline:
        answerer = QuestionAnswerer(Stubs(), None)
        settings = ClientSettings(timeout, answerer, lambda _: None, may_probe=probes)
        session = ClientSession(source, settings)
        try:
            await session.open()
            lists = await _lists_of(session)
        finally:
            await session.close()
        notes = dict.fromkeys(("", *lists), "from the live server")
        return ServerOutline(session.opening.result, lists, notes, is_live=True)

    async def work(source: Source) -> ServerOutline:
        try:
            return await ask(source, probes=may_probe and era == "stateless")
        except RefusedError:
            if era == "stateless" or not may_probe:
                raise
        return await ask(source, probes=True)

    return run_on(Pipeline(config), work)


async def _lists_of(session: ClientSession) -> dict[str, Items]:
    lists = {}
    for method in names.LIST_ITEMS:
        if not session.opening.declares(method.partition("/")[0]):
            continue
        try:
            listing = await list_all(session, method)
        except RefusedError as refusal:
            if refusal.code != names.METHOD_NOT_FOUND:
                raise
            continue
        if listing.problem:
            raise BadAnswerError(listing.problem)
        lists[method] = listing.items
    return lists
