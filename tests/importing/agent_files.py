"""Reads an agent's transcript with the module of its format."""

import json
from typing import Any, NamedTuple

from mcp_replay.importing.events import LeftOut, Seen
from mcp_replay.importing.traffic_file import TrafficFile

HANG = "no answer"


class ReadCall(NamedTuple):
    server: str
    method: str
    params: dict[str, Any]
    answer: Any  # The result, {"error": ...}, or HANG.
    made_up: str


def events_in(module, path):
    file = TrafficFile(path)
    assert module.recognises(file)
    return [*module.read(file), *file.skipped]


def calls_in(module, path):
    """The calls in their order, and why each other thing was left out."""
    events, calls = events_in(module, path), {}
    for seen in (each for each in events if isinstance(each, Seen)):
        message = json.loads(seen.message.raw)
        if seen.sender == "client":
            call = ReadCall(seen.server.name, message["method"], message["params"], HANG, "")
        else:
            answer = message.get("result", {"error": message.get("error")})
            call = calls[seen.exchange]._replace(answer=answer, made_up=seen.made_up)
        calls[seen.exchange] = call
    return list(calls.values()), [each.why for each in events if isinstance(each, LeftOut)]


def said(*texts, **rest):
    return {"content": [{"type": "text", "text": each} for each in texts], **rest}


def spoilt(value):
    """Copies of `value`, each with one part of another type, or without it."""
    yield from (None, 7, "x", [], [None], {})
    if isinstance(value, dict):
        for key, part in value.items():
            yield {k: v for k, v in value.items() if k != key}
            yield from (value | {key: each} for each in spoilt(part))
    elif isinstance(value, list) and value:
        yield from ([each, *value[1:]] for each in spoilt(value[0]))
