"""The calls that a client made, from the journal."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any

from mcp_replay.journal import Entry
from mcp_replay.protocol.message import Message
from mcp_replay.protocol.rawjson import as_object


@dataclass(frozen=True, slots=True)
class Call:
    """A tools/call, resources/read or prompts/get, with its secrets removed."""

    method: str
    name: str  # Of the tool or prompt; for a resource, its URI.
    arguments: dict[str, Any]
    result: dict[str, Any] | None = None
    error: dict[str, Any] | None = None
    # Why the answer is not the recording of this very request in this state, if it is not.
    warning: str | None = field(default=None, compare=False)


def calls_in(entries: Iterable[Entry], warning: str | None) -> list[Call]:
    """`warning` holds for every call."""
    calls: list[Call] = []
    places: dict[str, int] = {}
    asking: dict[str, int] = {}  # The calls whose next round is to come, by key.
    keys: dict[str, str] = {}
    for entry in entries:
        if entry.event == "inexact" and (place := places.get(entry.exchange)) is not None:
            calls[place] = replace(calls[place], warning=calls[place].warning or entry.text)
        if not entry.whole:
            continue
        message = Message(entry.whole.encode())
        if entry.event == "sent":
            keys[entry.exchange], places[entry.exchange] = entry.key, len(calls)
            if entry.key in asking:
                places[entry.exchange] = asking.pop(entry.key)
            else:
                arguments = as_object(message.param("arguments"))
                calls.append(Call(message.method, message.target, arguments, warning=warning))
        elif (place := places.get(entry.exchange)) is not None:
            if message.result().get("resultType") == "input_required":
                asking[keys[entry.exchange]] = place
            elif message.is_error:
                calls[place] = replace(calls[place], error=message.error())
            else:
                calls[place] = replace(calls[place], result=message.result())
    return calls
