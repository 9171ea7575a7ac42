"""The calls that a client made, from the journal."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from mcp_replay.journal import Event, Inexact, Received, Sent
from mcp_replay.protocol.message import Message
from mcp_replay.protocol.rawjson import as_object


@dataclass(frozen=True, slots=True)
class Call:
    """A tools/call, resources/read or prompts/get, with its secrets removed."""

    method: str
    name: str  # The name of the tool or prompt, or the URI of the resource.
    arguments: dict[str, Any]
    result: dict[str, Any] | None = None
    error: dict[str, Any] | None = None
    # Set if the answer is inexact: it was recorded for another request, state or server.
    warning: str | None = field(default=None, compare=False)
    server: str | None = None  # Its name, where the cassette is one of a folder.


def calls_in(events: Iterable[Event], warnings: Mapping[str, str | None]) -> list[Call]:
    """The calls in a journal. A server's warning, if any, is attached to all of its calls."""
    calls: list[Call] = []
    places: dict[str, int] = {}
    asking: dict[str, int] = {}  # The calls that await another round of input, by key.
    keys: dict[str, str] = {}
    for event in events:
        match event:
            case Sent() if event.whole:
                keys[event.exchange] = event.key
                places[event.exchange] = asking.pop(event.key, len(calls))
                if places[event.exchange] == len(calls):
                    request = Message(event.whole.encode())
                    arguments = as_object(request.param("arguments"))
                    call = Call(
                        request.method, request.target, arguments, server=event.server or None
                    )
                    calls.append(replace(call, warning=warnings.get(event.server)))
            case Inexact() if (place := places.get(event.exchange)) is not None:
                calls[place] = replace(calls[place], warning=calls[place].warning or event.text)
            case Received() if (
                event.status >= 400 and (place := places.get(event.exchange)) is not None
            ):
                calls[place] = replace(calls[place], error={"message": event.text})
            case Received() if event.whole and (place := places.get(event.exchange)) is not None:
                answer = Message(event.whole.encode())
                if answer.result().get("resultType") == "input_required":
                    asking[keys[event.exchange]] = place
                elif answer.is_error:
                    calls[place] = replace(calls[place], error=answer.error() or calls[place].error)
                else:
                    calls[place] = replace(calls[place], result=answer.result())
    return calls
