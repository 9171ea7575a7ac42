"""Reads the files of other recorders, and sums up the events."""

import json

from mcp_replay.importing.events import HttpCall, LeftOut, Seen
from mcp_replay.importing.registry import format_of
from mcp_replay.importing.traffic_file import TrafficFile


def saved(folder, content, name="traffic.json"):
    path = folder / name
    path.write_text(content if isinstance(content, str) else json.dumps(content), encoding="utf-8")
    return path


def events_in(path, module):
    file = TrafficFile(path)
    assert format_of(file) is module
    return list(module.read(file))


def outline(events):
    """For a message: its sender, and its label or else its id. A loss is marked."""
    return [_outline_of(each) for each in events]


def _outline_of(event):
    if isinstance(event, LeftOut):
        return f"{event.place}: left out ({event.kind})"
    if isinstance(event, HttpCall):
        return f"{event.method} {event.status}"
    if event.loss:
        return f"{event.place}: lost"
    return f"{event.sender} {event.message.label or event.message.id.decode()}"


def contents(events):
    return [json.loads(e.message.raw) for e in events if isinstance(e, Seen) and e.message]
