"""Fits a recorded message to the live request."""

from mcp_replay.protocol import names, rawjson
from mcp_replay.protocol.message import Message, batch
from mcp_replay.protocol.names import LOG_LEVELS
from mcp_replay.replay.recording import Recording


def adapt(message: Message, recording: Recording, live: Message | None) -> Message | None:
    """The message with the live request's ids. None if that request has not asked for it."""
    recorded = recording.request
    if recorded is None or live is None:
        return message
    if recorded.items:
        return _adapt_for_batch(message, recorded, live)
    if message.method == names.PROGRESS:
        if "progressToken" not in recorded.meta:
            return message
        token = rawjson.canonical(message.param("progressToken"))
        if token != rawjson.canonical(recorded.meta["progressToken"]):
            return message
        if "progressToken" not in live.meta:
            return None
    elif message.method == names.LOG and not _wants_log(live, recorded, message.param("level")):
        return None
    return message.readdressed(recorded.id, live)


def _adapt_for_batch(message: Message, recorded: Message, live: Message) -> Message:
    ids = {old.id_key: new.id for old, new in zip(recorded.items, live.items, strict=False)}
    parts = [
        part.with_id(ids.get(part.id_key, part.id)) if part.kind == "response" else part
        for part in message.parts
    ]
    return batch(parts) if message.items else parts[0]


def _wants_log(live: Message, recorded: Message, level: object) -> bool:
    if names.PROTOCOL_VERSION not in live.meta:
        return True
    wanted = live.meta.get(names.LOG_LEVEL)
    if names.PROTOCOL_VERSION in recorded.meta and wanted == recorded.meta.get(names.LOG_LEVEL):
        return True
    return wanted in LOG_LEVELS and level not in LOG_LEVELS[: LOG_LEVELS.index(wanted)]
