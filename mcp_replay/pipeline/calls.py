"""The calls that a client made, from the journal."""

from dataclasses import dataclass, field, replace
from typing import Any, cast

from mcp_replay.journal import Received, Sent
from mcp_replay.pipeline.exchanges import Exchanges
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
    order: int = field(default=0, compare=False)  # Its place among all servers' calls, from 0.


def calls_in(exchanges: Exchanges) -> list[Call]:
    """The calls that were logged whole. The rounds of one that asked for input count as one."""
    calls: list[Call] = []
    # By key: the calls that await a round, and since when.
    asking: dict[str, dict[int, float]] = {}
    unheard: set[int] = set()  # Refused for their version, which is no miss, but no call either.
    for exchange in list(exchanges.by_name.values()):  # A copy, since a thread may be adding.
        sent = exchange.sent
        if not sent.whole:
            continue
        waiting = asking.setdefault(sent.key, {})
        place = next((each for each, since in waiting.items() if since <= sent.t), len(calls))
        if place == len(calls):
            calls.append(_begun(sent, place))
        else:
            del waiting[place]
        if exchange.inexact and not calls[place].warning:
            calls[place] = replace(calls[place], warning=exchange.inexact.text)
        for event in exchange.received:
            answer = Message(event.whole.encode())
            if answer.asks_for_input:
                waiting[place] = event.t
            elif event.source:
                calls[place] = _answered(calls[place], event, answer)
                if event.source == "miss" and answer.error().get("code") == UNSUPPORTED_VERSION:
                    unheard.add(place)
    if not unheard:
        return calls
    heard = (each for each in calls if each.order not in unheard)
    return [replace(each, order=order) for order, each in enumerate(heard)]


def _begun(sent: Sent, order: int) -> Call:
    request = Message(sent.whole.encode())
    arguments, server = as_object(request.param("arguments")), sent.server or None
    return Call(request.method, request.target, arguments, server=server, time=sent.t, order=order)


def _answered(call: Call, event: Received, answer: Message) -> Call:
    call = replace(call, source=cast("AnswerSource", event.source), seconds=event.t - call.time)
    if event.status >= 400:
        return replace(call, error={"message": event.text})
    if answer.is_error:
        return replace(call, error=answer.error() or call.error)
    return replace(call, result=answer.result()) if event.whole else call
