"""The calls that a client made, from the journal."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any, cast

from mcp_replay.journal import Event, Inexact, Received, Sent
from mcp_replay.protocol.answer_sources import AnswerSource
from mcp_replay.protocol.message import Message
from mcp_replay.protocol.names import UNSUPPORTED_VERSION
from mcp_replay.protocol.rawjson import as_object


@dataclass(frozen=True, slots=True)
class Call:
    """A tools/call, resources/read or prompts/get, with its secrets removed."""

    method: str
    name: str  # The name of the tool or prompt, or the URI of the resource.
    arguments: dict[str, Any]
    result: dict[str, Any] | None = None
    error: dict[str, Any] | None = None
    # Set if the answer is inexact: it was recorded for another request or state.
    warning: str | None = field(default=None, compare=False)
    server: str | None = None  # Its name, where the cassette is one of a folder.
    source: AnswerSource | None = field(default=None, compare=False)  # None until it is answered.
    time: float = field(default=0, compare=False)  # When it was made, as `time.time()` gives it.
    seconds: float | None = field(default=None, compare=False)  # How long its answer took.
    order: int = field(
        default=0, compare=False
    )  # Its place among the calls of all servers, from 0.


def calls_in(events: Iterable[Event]) -> list[Call]:
    """The calls in a journal."""
    calls: list[Call] = []
    places: dict[str, int] = {}
    asking: dict[str, int] = {}  # The calls that await another round of input, by key.
    keys: dict[str, str] = {}
    unheard: set[int] = set()  # Refused for their version, which is no miss, but no call either.
    for event in events:
        match event:
            case Sent() if event.whole:
                keys[event.exchange] = event.key
                places[event.exchange] = asking.pop(event.key, len(calls))
                if places[event.exchange] == len(calls):
                    request = Message(event.whole.encode())
                    arguments = as_object(request.param("arguments"))
                    call = Call(request.method, request.target, arguments, order=len(calls))
                    calls.append(replace(call, server=event.server or None, time=event.t))
            case Inexact() if (place := places.get(event.exchange)) is not None:
                calls[place] = replace(calls[place], warning=calls[place].warning or event.text)
            case Received() if (place := places.get(event.exchange)) is not None:
                answer = Message(event.whole.encode())
                if answer.result().get("resultType") == "input_required":
                    asking[keys[event.exchange]] = place
                elif event.source:
                    calls[place] = _answered(calls[place], event, answer)
                    if event.source == "miss" and answer.error().get("code") == UNSUPPORTED_VERSION:
                        unheard.add(place)
    if not unheard:
        return calls
    heard = (each for each in calls if each.order not in unheard)
    return [replace(each, order=order) for order, each in enumerate(heard)]


def _answered(call: Call, event: Received, answer: Message) -> Call:
    call = replace(call, source=cast("AnswerSource", event.source), seconds=event.t - call.time)
    if event.status >= 400:
        return replace(call, error={"message": event.text})
    if answer.is_error:
        return replace(call, error=answer.error() or call.error)
    return replace(call, result=answer.result()) if event.whole else call
