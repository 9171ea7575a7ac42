"""Lets live traffic be compared with a cassette, though the server makes up new ids each time."""

import re

from msgspec.structs import replace

from mcp_replay.cassette.format import Line
from mcp_replay.cassette.reader import Cassette, RecordedEvent
from mcp_replay.pipeline.merging.entries import Meaning, TakeLine
from mcp_replay.pipeline.merging.pairing import pair_lines
from mcp_replay.pipeline.merging.passed_on import IgnoredChanges
from mcp_replay.protocol.message import Message
from mcp_replay.protocol.pointers import leaves

# A shorter value, or a number, could be the same as another by chance.
_IS_ID = re.compile(r"(?=.*[A-Za-z])[\w.:/@+=-]{8,}", re.ASCII).fullmatch


def with_recorded_ids(recorded: Cassette, live: Cassette) -> Cassette:
    """Where the client sends back an ignored value of an answer, the recorded one stands for it."""
    if not (live.takes and live.takes[-1].settings.ignore_result):
        return live
    meaning = Meaning(live.takes[-1].settings)
    new = _entries(live, meaning)
    requests = (each.message for each in new if each.message and each.line.sender == "client")
    sent = {leaf for each in requests for _, leaf in leaves(each.params()) if type(leaf) is str}
    ids: dict[bytes, bytes] = {}
    for ours, theirs in pair_lines(_entries(recorded, meaning), new).items():
        is_alike = ours.gist == theirs.gist and ours.line.sender == "server"
        if is_alike and ours.message and theirs.message:
            for before, now in IgnoredChanges(theirs.message, ours.message).pairs:
                if now in sent and _IS_ID(now) and _IS_ID(before):
                    ids.setdefault(now.encode(), before.encode())
    if not ids:
        return live
    pattern = re.compile(b"|".join(map(re.escape, sorted(ids, key=len, reverse=True))))
    copies: dict[RecordedEvent, RecordedEvent] = {}
    for event in live.events:
        raw = event.message and pattern.sub(lambda found: ids[found[0]], event.message.raw)
        request = event.request and copies[event.request]
        copies[event] = replace(event, message=Message(raw) if raw else None, request=request)
    return replace(live, events=list(copies.values()))


def _entries(cassette: Cassette, meaning: Meaning) -> list[TakeLine]:
    entries = []
    for place, event in enumerate(cassette.events):
        opens = event.sender == "client" and event.end is None
        opener = event if opens else event.request
        line = Line(session=event.session.number, sender=event.sender, end=event.end)
        line.exchange = opener.line if opener else None
        if event.message is not None:
            line.hold(event.message)
        entries.append(TakeLine(b"", line, place, event.message))
        entries[-1].gist = meaning.gist(entries[-1])
    return entries
